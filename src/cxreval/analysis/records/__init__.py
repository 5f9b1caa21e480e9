"""What analysis hands to the commands, the pages and the REST API.

Every enum here has a Chinese and an English name in `names.toml`.
"""

from cxreval.analysis.records.cases import (
    Answer,
    CaseDetail,
    CaseFilter,
    CasePage,
    CaseRow,
    Neighbours,
    Order,
    Shift,
)
from cxreval.analysis.records.comparisons import Comparison, Difference, Direction, Pair
from cxreval.analysis.records.gates import Check, Criterion, Decision, Gate
from cxreval.analysis.records.slices import Confusion, Facet, HeatMap, HeatRow, Slice, Weaknesses
from cxreval.analysis.records.summaries import (
    Baseline,
    Estimate,
    Metric,
    Note,
    NoteKind,
    Subject,
    Summary,
    Trend,
    TrendPoint,
)

__all__ = [
    "Answer",
    "Baseline",
    "CaseDetail",
    "CaseFilter",
    "CasePage",
    "CaseRow",
    "Check",
    "Comparison",
    "Confusion",
    "Criterion",
    "Decision",
    "Difference",
    "Direction",
    "Estimate",
    "Facet",
    "Gate",
    "HeatMap",
    "HeatRow",
    "Metric",
    "Neighbours",
    "Note",
    "NoteKind",
    "Order",
    "Pair",
    "Shift",
    "Slice",
    "Subject",
    "Summary",
    "Trend",
    "TrendPoint",
    "Weaknesses",
]
