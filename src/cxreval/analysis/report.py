"""The release report: the evidence, and the one HTML file that shows it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

import jinja2
from msgspec import Struct, structs

from cxreval.analysis import decisions, figures, highlights
from cxreval.analysis.library import Library
from cxreval.analysis.names import Names
from cxreval.analysis.records import (
    CaseDetail,
    Comparison,
    Facet,
    Gate,
    HeatMap,
    Metric,
    Note,
    NoteKind,
    Summary,
    Weaknesses,
)
from cxreval.analysis.sources import Source
from cxreval.analysis.weaknesses import heat_map
from cxreval.domain.replies import Outcome
from cxreval.domain.scores import VerdictKind

_WORST_CASES = 3
_FAILED_CALLS = 10
_OF_REVIEWS = (NoteKind.RULED_FLAGS, NoteKind.OVERRULED_VERDICTS)


class RunEvidence(Struct, frozen=True):
    summary: Summary
    gate: Gate
    weaknesses: Weaknesses
    worst: list[CaseDetail]
    failed: list[CaseDetail]


class Evidence(Struct, frozen=True):
    comparison: Comparison
    runs: list[RunEvidence]
    subgroups: list[HeatMap]
    exclusions: dict[str, int]


def gather(
    library: Library, sources: Sequence[Source], against: Source | None, notes: tuple[Note, ...]
) -> Evidence:
    """The run `against` stands in the results for reference. It is not itself judged."""
    comparison = decisions.comparison(library, [against, *sources] if against else sources)
    rows = {row.subject.ref: row for row in comparison.rows}
    runs = [
        RunEvidence(
            summary=rows[source.ref],
            gate=decisions.gate(library, source, against),
            weaknesses=library.weaknesses(source),
            worst=library.worst(source, _WORST_CASES),
            failed=library.lowest(source, ~library.results(source).answered, _FAILED_CALLS),
        )
        for source in sources
    ]
    notes += tuple(note for run in runs for note in run.gate.notes if note.kind in _OF_REVIEWS)
    comparison = structs.replace(comparison, notes=comparison.notes + notes)
    found = [run.weaknesses for run in runs]
    subgroups = [heat_map(found, facet) for facet in Facet if facet is not Facet.CONCEPT]
    return Evidence(comparison, runs, subgroups, library.exclusions(sources[0]))


def render(evidence: Evidence, names: Names) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = "{:,}".format
    environment.globals.update(
        names=names,
        t=names.text,
        figures=figures,
        highlights=highlights,
        Facet=Facet,
        Metric=Metric,
        Outcome=Outcome,
        VerdictKind=VerdictKind,
    )
    return environment.get_template("report.html").render(
        evidence=evidence,
        date=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        version=version("cxreval"),
    )
