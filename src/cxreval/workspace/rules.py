"""The rules that `cxreval.toml` asks for: rubric, lexicons, checker, reader and second judge."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from cxreval.domain.runs import Scoring
from cxreval.lexicon import lexicon_from_sources, load_lexicon
from cxreval.runner.scoring import Rules
from cxreval.scoring import Rubric, Scorer, load_rubric
from cxreval.store import versions
from cxreval.store.versions import VersionKind
from cxreval.workspace.home import Home

if TYPE_CHECKING:
    from cxreval.workspace import Workspace

RubricChoice = str | Path | Scorer | None
"""A built-in rubric's name, a TOML file, a ready scorer, or None for the configured rubric."""


def configured_scorer(home: Home, rubric: RubricChoice) -> Scorer:
    if isinstance(rubric, Scorer):
        return rubric
    config = home.config
    settings = config.scoring
    name = str(rubric or settings.rubric)
    # A path on the command line is relative to the caller, and one in the file to the file.
    in_workspace = config.resolve(name)
    if in_workspace.is_file() and (rubric is None or not Path(name).is_file()):
        name = str(in_workspace)
    return Scorer(load_rubric(name), load_lexicon(*map(config.resolve, settings.lexicons)))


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
