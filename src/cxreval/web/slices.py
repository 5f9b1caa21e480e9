"""What the pages pick out of a run's weaknesses."""

from collections import Counter

from cxreval.analysis.records import Facet, HeatMap, HeatRow, Metric, Slice, Weaknesses
from cxreval.domain.scores import VerdictKind


def weakest(found: Weaknesses) -> list[Slice]:
    """A finding that makes up the whole of its disease is listed once, as the disease."""
    weak = [one for one in found.slices if one.shortfall > 0]
    diseases = [_content(one) for one in weak if one.facet is Facet.CATEGORY]
    return [one for one in weak if one.facet is not Facet.CONCEPT or _content(one) not in diseases]


def verdicts(found: Weaknesses) -> Counter[VerdictKind]:
    """Of the whole run: every finding has one priority."""
    by_priority = (Counter(one.verdicts) for one in found.slices if one.facet is Facet.PRIORITY)
    return sum(by_priority, Counter())


def measured(heat: HeatMap, metric: Metric) -> list[HeatRow]:
    """Rows with a figure to show: a disease that was only ever invented has no sensitivity."""
    return [
        row
        for row in heat.rows
        if any(cell and getattr(cell, metric) is not None for cell in row.cells)
    ]


def _content(one: Slice) -> tuple[object, ...]:
    return one.cases, one.total, one.verdicts
