"""`cxreval lexicon` and `cxreval rubric`."""

from pathlib import Path
from typing import Annotated

import typer

from cxreval.cli.output import JsonOption, emit, printable, tell
from cxreval.domain.errors import UsageError

app = typer.Typer()
lexicon = typer.Typer(help="The vocabulary that reports are read with.", no_args_is_help=True)
app.add_typer(lexicon, name="lexicon")


@lexicon.command("list")
def list_concepts(as_json: JsonOption = False) -> None:
    """List the concepts, your own lexicons included."""
    from cxreval.workspace import Workspace

    fields = ("id", "category", "priority", "name_zh", "name")
    with Workspace() as workspace:
        for concept in workspace.texts.scorer().lexicon.concepts.values():
            row = {field: getattr(concept, field) for field in fields}
            if as_json:
                emit(row | {"parent": concept.parent})
            else:
                print(
                    printable("{id:32}{category:22}{priority:10}{name} / {name_zh}".format_map(row))
                )


@lexicon.command()
def unread(
    source: Annotated[Path, typer.Argument(help="Rows with a text, or - for standard input.")],
    top: Annotated[int, typer.Option(min=1, help="How many clauses to show.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """Rank the clauses of a corpus that could not be interpreted."""
    from cxreval.extraction.coverage import rank_unread
    from cxreval.files.rows import TEXT, read_rows
    from cxreval.workspace import Workspace

    with Workspace() as workspace:
        texts = (row.text("text") for row in read_rows(source, [TEXT]))
        coverage = rank_unread(workspace.texts.unread(texts))
    tell(
        f"{coverage.unread_share:.1%} of the characters in {coverage.reports:,} reports are unread."
    )
    for clause in coverage.clauses[:top]:
        if as_json:
            emit(clause)
        else:
            mark = "!" if clause.looks_abnormal else " "
            print(f"{clause.reports:7,} {mark} {printable(clause.text)}")


@app.command()
def rubric(name: Annotated[str, typer.Argument(help="clinical or classic.")] = "clinical") -> None:
    """Print a built-in rubric, to start your own from."""
    from cxreval.scoring.rubric import BUILT_IN, built_in_text

    if name not in BUILT_IN:
        raise UsageError(f"No built-in rubric {name!r}. Choose from: {', '.join(BUILT_IN)}.")
    print(built_in_text(name), end="")
