"""Reading and scoring with no workspace."""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from cxreval.domain.facts import Reading
from cxreval.domain.references import PatientContext, Reference
from cxreval.domain.scores import Score
from cxreval.extraction import default_extractor
from cxreval.files.values import parse_age, parse_reference, parse_sex
from cxreval.lexicon import load_lexicon
from cxreval.scoring import Scorer, load_rubric


def extract(text: str) -> Reading:
    """The findings that a report states, hedges or denies, and what could not be read."""
    return default_extractor().read(text)


def score(
    reference: Reference | Mapping[str, Any],
    candidate: str,
    *,
    age: float | str | None = None,
    sex: str | None = None,
    indication: str = "",
    rubric: str | os.PathLike[str] = "clinical",
) -> Score:
    """Score a report against a reference: free text, or a gold object.

    A rubric file is read once a process. For your own lexicon, use `cxreval.scoring.Scorer`.
    """
    context = PatientContext(
        None if age is None else parse_age(age), None if sex is None else parse_sex(sex), indication
    )
    return _scorer(os.fspath(rubric)).score(parse_reference(reference), candidate, context)


@lru_cache(maxsize=16)
def _scorer(rubric: str) -> Scorer:
    return Scorer(load_rubric(rubric), load_lexicon())
