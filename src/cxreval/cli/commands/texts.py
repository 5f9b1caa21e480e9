"""`cxreval extract` and `cxreval score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cxreval.cli.output import (
    JsonOption,
    TextArgument,
    TextsOption,
    as_typed,
    console,
    emit,
    printable,
)
from cxreval.domain.errors import InputError, UsageError

if TYPE_CHECKING:
    from cxreval.files.rows import Row
    from cxreval.workspace.texts import Pair

app = typer.Typer()

ReaderOption = Annotated[
    str | None, typer.Option(help="A configured model to read with, or 'rules'.")
]


@app.command()
def extract(
    text: TextArgument = None,
    source: TextsOption = None,
    reader: ReaderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the findings that a report states, hedges or denies."""
    from cxreval.cli.batches import Batch
    from cxreval.workspace import Workspace

    batch: Batch[str] = Batch()
    texts = batch.texts(text, source)
    with Workspace() as workspace:
        for name, report, reading in batch.results(workspace.texts.extract(texts, reader=reader)):
            if as_json:
                emit({"id": name, "facts": reading.facts, "unread": reading.unread})
            else:
                from cxreval.cli.explaining import show_reading

                _title(name)
                show_reading(console(), report, reading)


@app.command()
def score(
    reference: Annotated[
        str | None, typer.Argument(callback=as_typed, help="A report, or a gold object.")
    ] = None,
    candidate: Annotated[
        str | None, typer.Argument(callback=as_typed, help="The report to score.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--input", help="Rows with id, reference and candidate, or - for standard input."
        ),
    ] = None,
    age: Annotated[
        str | None, typer.Option(callback=as_typed, help="Such as 61, 072Y or 3月.")
    ] = None,
    sex: Annotated[str | None, typer.Option(callback=as_typed, help="F or M.")] = None,
    indication: Annotated[
        str, typer.Option(callback=as_typed, help="Why the film was taken.")
    ] = "",
    rubric: Annotated[str | None, typer.Option(help="clinical, classic or a TOML file.")] = None,
    reader: ReaderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a report against a reference, and explain every lost point."""
    from cxreval.cli.batches import Batch
    from cxreval.domain.references import reference_text
    from cxreval.files.rows import AGE, CANDIDATE, INDICATION, REFERENCE, SEX, Row
    from cxreval.workspace import Workspace

    if (reference is not None) if source else (candidate is None):
        raise UsageError("Give either a reference and a candidate, or --input FILE.")
    given = {"age": age, "sex": sex, "indication": indication}
    batch: Batch[Pair] = Batch()
    if source:
        if any(given.values()):
            raise UsageError("With --input, give age, sex and indication as columns of the file.")
        pairs = batch.rows(source, [REFERENCE, CANDIDATE, AGE, SEX, INDICATION], _pair)
    else:
        try:
            values = {"reference": reference, "candidate": candidate, **given}
            pairs = iter(batch.one(_pair(Row("arguments", "pair", 1, values, {}))))
        except InputError as error:
            raise UsageError(str(error).partition(": ")[2]) from None
    with Workspace() as workspace:
        results = workspace.texts.score(pairs, rubric=rubric, reader=reader)
        for name, pair, result in batch.results(results):
            if as_json:
                emit(
                    {"id": name, **{key: getattr(result, key) for key in result.__struct_fields__}}
                )
            else:
                from cxreval.cli.explaining import show_score

                _title(name)
                show_score(console(), reference_text(pair.reference), pair.candidate, result)


def _pair(row: Row) -> Pair:
    from cxreval.files.values import parse_context, parse_reference
    from cxreval.workspace.texts import Pair

    return Pair(row.parse("reference", parse_reference), row.text("candidate"), parse_context(row))


def _title(name: object) -> None:
    if name is not None:
        console().rule(printable(str(name)))
