"""The rules that `cxreval.toml` asks for: rubric, lexicons, checker, reader and second judge."""

from typing import TYPE_CHECKING

from cxreval.domain.runs import Scoring
from cxreval.lexicon import lexicon_from_sources
from cxreval.runner.scoring import Rules
from cxreval.scoring import Rubric, Scorer
from cxreval.store import versions
from cxreval.store.versions import VersionKind
from cxreval.workspace.home import Home
from cxreval.workspace.texts import RubricChoice, configured_scorer

if TYPE_CHECKING:
    from cxreval.workspace import Workspace


def stored_scorer(home: Home, scoring: Scoring) -> Scorer:
    with home.database.read() as connection:
        rubric = versions.load(connection, VersionKind.RUBRIC, scoring.rubric_version, Rubric)
        sources = versions.load(connection, VersionKind.LEXICON, scoring.lexicon_version, list[str])
    return Scorer(rubric, lexicon_from_sources(tuple(sources)))


def configured_rules(workspace: Workspace, rubric: RubricChoice) -> Rules:
    scorer = configured_scorer(workspace.home, rubric)
    reader = None
    if name := workspace.home.config.scoring.reader:
        reader = workspace.readers.load(name, scorer.lexicon)
    return Rules(scorer, workspace.compliance.checker(), reader, workspace.compliance.judge())
