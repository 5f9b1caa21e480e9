"""Small test sets, and the real command, for tests of runs."""

import json
import os
import subprocess
import sys
import time

from cxreval.domain.cases import Case, Picture
from cxreval.store import datasets

REFERENCE = "Small left pleural effusion."


def make_cases(workspace, count, **fields):
    """Each has a picture of its own, which a mock server can tell by its last bytes."""
    return [
        Case(
            **{
                "id": f"c{number}",
                "patient": f"p{number}",
                "report": REFERENCE,
                "pictures": (Picture(workspace.home.images.put(picture(number), "png")),),
                **fields,
            }
        )
        for number in range(count)
    ]


def picture(number):
    return b"\x89PNG\r\n\x1a\n%d" % number


def number_of(call):
    """Which case a mock server's call is about."""
    return int(call.images[0][8:])


def save_cases(workspace, cases, name="chest"):
    with workspace.home.database.write() as connection:
        return datasets.save_version(connection, name, cases)


def configure(workspace, *tables):
    (workspace.root / "cxreval.toml").write_text("\n".join(tables), encoding="utf-8")


def record(workspace, answers, name="m"):
    """Write recorded answers, and give the table that names them."""
    lines = (json.dumps({"id": case, "text": text}) + "\n" for case, text in answers.items())
    (workspace.root / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
    return f"[models.{name}]\nprovider = 'recorded'\npath = '{name}.jsonl'\n"


def start_command(workspace, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "cxreval", *map(str, arguments)],
        env=os.environ | {"CXREVAL_WORKSPACE": str(workspace.root)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def command(workspace, *arguments):
    return finish(start_command(workspace, *arguments))


def finish(process):
    out, err = process.communicate(timeout=600)
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
