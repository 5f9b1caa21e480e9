"""A run's answers as the rows that users take away."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import BinaryIO

import msgspec

from cxreval.domain.cases import Case
from cxreval.domain.references import reference_text
from cxreval.domain.replies import Usage
from cxreval.domain.runs import Run, ScoredAnswer, Scoring
from cxreval.domain.scores import Dimensions
from cxreval.files.tables import TableFormat, write_table
from cxreval.store import answers, datasets
from cxreval.store.items import PAGE
from cxreval.workspace.home import Home

SHEET_COLUMNS = (
    *("case", "outcome", "text", "total", *Dimensions.__struct_fields__),
    *("errors", "flags", "reference", "gold_status", "detail", "repeat", "latency_s"),
    *(*Usage.__struct_fields__, "cost", "currency", "served_model", "run", "model", "simulated"),
)


def pages(home: Home, scoring: Scoring, case: str | None = None) -> Iterator[list[ScoredAnswer]]:
    with home.database.read() as connection:
        positions = answers.positions(connection, scoring, case)
    for some in batched(positions, PAGE, strict=False):
        with home.database.read() as connection:
            page = answers.read(connection, home.key, scoring, some)
        yield page


def export(
    home: Home, run: Run, scoring: Scoring, target: Path | BinaryIO, form: TableFormat | None
) -> int:
    form = form or (TableFormat.of(target) if isinstance(target, Path) else TableFormat.JSONL)
    make_row = json_row if form is TableFormat.JSONL else sheet_row

    def rows() -> Iterator[dict[str, object]]:
        for page in pages(home, scoring):
            with home.database.read() as connection:
                ids = {answer.case for answer in page}
                cases = datasets.get_cases(connection, scoring.dataset_id, ids)
            yield from (make_row(run, answer, cases[answer.case]) for answer in page)

    home.audit("run.export", run=run.name, format=form)
    return write_table(rows(), SHEET_COLUMNS, target, form)


def json_row(run: Run, answer: ScoredAnswer, case: Case) -> dict[str, object]:
    return {
        "case": answer.case,
        "outcome": answer.outcome,
        "text": answer.text,
        "total": answer.score.total,
        "dimensions": answer.score.dimensions,
        "errors": answer.score.errors,
        "verdicts": answer.score.verdicts,
        "flags": answer.flags,
        "reference": reference_text(case.reference),
        "gold_status": case.gold_status,
        "detail": answer.detail,
        "repeat": answer.repeat,
        "latency_s": answer.latency_s,
        **{name: answer.usage and getattr(answer.usage, name) for name in Usage.__struct_fields__},
        "cost": answer.cost,
        "currency": answer.currency,
        "served_model": answer.served_model,
        "run": run.name,
        "model": run.model,
        "simulated": run.simulated,
    }


def sheet_row(run: Run, answer: ScoredAnswer, case: Case) -> dict[str, object]:
    """For people: a column a dimension, and deductions and flags in words."""
    errors = (f"{e.message} ({e.rule}, -{e.points:.2f})" for e in answer.score.errors)
    flags = (f"{flag.kind}: {flag.reason}" for flag in answer.flags)
    return {
        **json_row(run, answer, case),
        **msgspec.structs.asdict(answer.score.dimensions),
        "errors": "\n".join(errors),
        "flags": "\n".join(flags),
    }
