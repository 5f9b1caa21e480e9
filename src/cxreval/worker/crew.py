"""What the parts of one worker share."""

import logging
import socket
from dataclasses import dataclass, field

from cxreval.domain.errors import CxrevalError, DatabaseError, UsageError
from cxreval.domain.runs import Run, Scoring
from cxreval.models.model import Model
from cxreval.runner import queueing
from cxreval.runner.budget import BudgetReachedError
from cxreval.runner.clerk import Clerk
from cxreval.runner.journal import Journal
from cxreval.runner.scoring import Rules
from cxreval.worker.consuming import Connector
from cxreval.workspace import Workspace, rules, run_plans

LOG = logging.getLogger("cxreval.worker")


@dataclass(frozen=True)
class Crew:
    workspace: Workspace
    clerk: Clerk
    journal: Journal
    connector: Connector
    _models: dict[str, Model] = field(default_factory=dict)

    def model_of(self, run: Run) -> Model:
        """From this machine's own settings, so the database cannot choose where a key is sent."""
        model = run_plans.model_of(self.workspace, run)
        known = self._models.get(model.name)
        # A local model's weights stay loaded from one run to the next.
        if known is None or (known.version, known.settings) != (model.version, model.settings):
            known = self._models[model.name] = model
        return known

    def rules_of(self, scoring: Scoring) -> Rules:
        """Exactly those that the run was queued with, or scores would depend on the worker."""
        found = rules.configured_rules(self.workspace, self.workspace.runs.scorer_of(scoring))
        if found.version != scoring.version:
            raise UsageError(
                "its scoring rules differ from those of the machine that queued the run. Give both "
                "the same cxreval version, cxreval.toml and compliance weights."
            )
        return found

    async def halt(self, ticket: str, error: Exception) -> None:
        """Stop the run on every worker, with the reason for whoever follows it."""
        if isinstance(error, DatabaseError):
            return  # No fault of the run's, which is taken up again when the database is back.
        reason, status = f"Worker on {socket.gethostname()}: {error}", 1
        if isinstance(error, BudgetReachedError):
            reason, status = str(error), 0
        elif isinstance(error, CxrevalError):
            status = error.exit_status
        LOG.warning("%s", reason, exc_info=None if isinstance(error, CxrevalError) else error)
        await self.clerk.do(queueing.halt, ticket, reason, status)
