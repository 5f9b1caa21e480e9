"""A run's answers as the rows that users take away."""

import msgspec

from cxreval.domain.cases import Case
from cxreval.domain.references import reference_text
from cxreval.domain.replies import Usage
from cxreval.domain.runs import Run, ScoredAnswer
from cxreval.domain.scores import Dimensions

SHEET_COLUMNS = (
    *("case", "outcome", "text", "total", *Dimensions.__struct_fields__),
    *("errors", "flags", "reference", "gold_status", "detail", "repeat", "latency_s"),
    *(*Usage.__struct_fields__, "cost", "currency", "served_model", "run", "model", "simulated"),
)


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
