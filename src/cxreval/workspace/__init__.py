"""The Python API: everything that the commands do, through one facet a noun."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cxreval.workspace.home import Home

if TYPE_CHECKING:
    from cxreval.workspace.accounts import Accounts
    from cxreval.workspace.analysis import Analysis
    from cxreval.workspace.audit import Audit
    from cxreval.workspace.backups import Backups
    from cxreval.workspace.coaching import Coaching
    from cxreval.workspace.compliance import Compliance
    from cxreval.workspace.datasets import Datasets
    from cxreval.workspace.drafts import Drafts
    from cxreval.workspace.gold import GoldStandards
    from cxreval.workspace.images import Images
    from cxreval.workspace.models import Models
    from cxreval.workspace.monitoring import Monitoring
    from cxreval.workspace.patients import Patients
    from cxreval.workspace.probes import Probes
    from cxreval.workspace.prompts import Prompts
    from cxreval.workspace.readers import Readers
    from cxreval.workspace.regression import RegressionSets
    from cxreval.workspace.review import Reviews
    from cxreval.workspace.rubrics import Rubrics
    from cxreval.workspace.rule_changes import RuleChanges
    from cxreval.workspace.runs import Runs
    from cxreval.workspace.sign_in import SignIn
    from cxreval.workspace.storage import Storage
    from cxreval.workspace.texts import Texts


class Workspace:
    """A folder with `cxreval.toml`: the given one, `CXREVAL_WORKSPACE`, or the current one.

    Facets load on first use, so that a command pays only for the libraries that it needs.
    """

    def __init__(self, root: str | os.PathLike[str] | Home | None = None) -> None:
        self.home = root if isinstance(root, Home) else Home(root)

    @property
    def root(self) -> Path:
        return self.home.root

    @cached_property
    def models(self) -> Models:
        from cxreval.workspace.models import Models

        return Models(self.home)

    @cached_property
    def prompts(self) -> Prompts:
        from cxreval.workspace.prompts import Prompts

        return Prompts(self.home)

    @cached_property
    def rubrics(self) -> Rubrics:
        from cxreval.workspace.rubrics import Rubrics

        return Rubrics(self.home)

    @cached_property
    def readers(self) -> Readers:
        from cxreval.workspace.readers import Readers

        return Readers(self.home)

    @cached_property
    def images(self) -> Images:
        from cxreval.workspace.images import Images

        return Images(self.home)

    @cached_property
    def datasets(self) -> Datasets:
        from cxreval.workspace.datasets import Datasets

        return Datasets(self.home)

    @cached_property
    def gold(self) -> GoldStandards:
        from cxreval.workspace.gold import GoldStandards

        return GoldStandards(self.home)

    @cached_property
    def compliance(self) -> Compliance:
        from cxreval.workspace.compliance import Compliance

        return Compliance(self.home)

    @cached_property
    def runs(self) -> Runs:
        from cxreval.workspace.runs import Runs

        return Runs(self)

    @cached_property
    def analysis(self) -> Analysis:
        from cxreval.workspace.analysis import Analysis

        return Analysis(self)

    @cached_property
    def texts(self) -> Texts:
        from cxreval.workspace.texts import Texts

        return Texts(self.home)

    @cached_property
    def accounts(self) -> Accounts:
        from cxreval.workspace.accounts import Accounts

        return Accounts(self.home)

    @cached_property
    def sign_in(self) -> SignIn:
        from cxreval.workspace.sign_in import SignIn

        return SignIn(self.home)

    @cached_property
    def audit(self) -> Audit:
        from cxreval.workspace.audit import Audit

        return Audit(self.home)

    @cached_property
    def storage(self) -> Storage:
        from cxreval.workspace.storage import Storage

        return Storage(self.home)

    @cached_property
    def review(self) -> Reviews:
        from cxreval.workspace.review import Reviews

        return Reviews(self)

    @cached_property
    def drafts(self) -> Drafts:
        from cxreval.workspace.drafts import Drafts

        return Drafts(self.home)

    @cached_property
    def regression(self) -> RegressionSets:
        from cxreval.workspace.regression import RegressionSets

        return RegressionSets(self)

    @cached_property
    def probes(self) -> Probes:
        from cxreval.workspace.probes import Probes

        return Probes(self)

    @cached_property
    def rule_changes(self) -> RuleChanges:
        from cxreval.workspace.rule_changes import RuleChanges

        return RuleChanges(self)

    @cached_property
    def coaching(self) -> Coaching:
        from cxreval.workspace.coaching import Coaching

        return Coaching(self)

    @cached_property
    def patients(self) -> Patients:
        from cxreval.workspace.patients import Patients

        return Patients(self.home)

    @cached_property
    def backups(self) -> Backups:
        from cxreval.workspace.backups import Backups

        return Backups(self.home)

    @cached_property
    def monitoring(self) -> Monitoring:
        from cxreval.workspace.monitoring import Monitoring

        return Monitoring(self.home)

    def close(self) -> None:
        self.home.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
