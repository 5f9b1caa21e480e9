"""Facts to a score: gather findings, weigh, match, judge the details, and apply the formula."""

from cxreval.scoring.reports import Reader, Readings
from cxreval.scoring.rubric import Rubric, load_rubric
from cxreval.scoring.scorer import Scorer

__all__ = ["Reader", "Readings", "Rubric", "Scorer", "load_rubric"]
