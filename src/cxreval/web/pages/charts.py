"""What `static/charts.js` draws: points with intervals, each leading somewhere."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from cxreval.analysis import figures
from cxreval.analysis.records import Baseline, Comparison, Estimate, Metric, Summary, Trend
from cxreval.web.rendering import Page, link


class Point(Struct, frozen=True):
    x: float
    y: float
    low: float
    high: float
    caption: str
    href: str
    comparable: bool = True
    """With the point before it. If not, the line between them is dashed."""


class Series(Struct, frozen=True):
    label: str
    colour: int
    points: list[Point]


class Chart(Struct, frozen=True, kw_only=True):
    title: str
    x_title: str
    y_title: str
    series: list[Series]
    percent: bool = False
    ordinal: bool = False
    """x counts versions, from 1."""
    floor: tuple[str, float] | None = None
    """A baseline's name and figure."""


def trade_offs(comparison: Comparison, page: Page) -> list[Chart]:
    """The total against cost, a chart a currency, and against latency, wherever those are known."""

    def against(title: str, x_title: str, x_of: Callable[[Summary], float | None]) -> Chart:
        series = [
            Series(page.names.subject(row.subject), colour, [_point(x, total, Metric.TOTAL, row)])
            for colour, row in enumerate(comparison.rows)
            if (x := x_of(row)) is not None and (total := row.metrics[Metric.TOTAL])
        ]
        return Chart(
            title=page.text(title),
            x_title=x_title,
            y_title=page.names(Metric.TOTAL),
            series=series,
            floor=(page.names(Baseline.ALWAYS_NORMAL), blind.value) if blind else None,
        )

    def by_cost(currency: str) -> Chart:
        return against(
            "compare.by_cost",
            f"{page.text('cost')} ({currency})",
            lambda row: row.cost_per_case if row.currency == currency else None,
        )

    by_baseline = {row.subject.baseline: row for row in comparison.rows}
    blind = by_baseline[Baseline.ALWAYS_NORMAL].metrics[Metric.TOTAL]
    currencies = sorted({row.currency for row in comparison.rows if row.currency})
    by_speed = against(
        "compare.by_latency", page.text("compare.latency"), lambda row: row.latency_median_s
    )
    return [chart for chart in (*map(by_cost, currencies), by_speed) if chart.series]


def trend(lines: Sequence[Trend], metric: Metric, page: Page) -> Chart:
    series = [
        Series(
            line.model,
            colour,
            [
                _point(number, found, metric, point.summary, comparable=point.comparable)
                for number, point in enumerate(line.points, 1)
                if (found := point.summary.metrics[metric])
            ],
        )
        for colour, line in enumerate(lines)
    ]
    return Chart(
        title=page.names(metric),
        x_title=page.text("trends.axis"),
        y_title=page.names(metric),
        series=series,
        percent=metric.is_rate,
        ordinal=True,
    )


def _point(
    x: float, found: Estimate, metric: Metric, row: Summary, *, comparable: bool = True
) -> Point:
    caption = f"{figures.figure(metric, found.value)} ({figures.interval(metric, found)})"
    href = link("/cases", run=row.subject.ref, metric=metric)
    return Point(x, found.value, found.low, found.high, caption, href, comparable)
