"""`cxreval worker`."""

import logging
import signal
import threading
from typing import Annotated

import typer

app = typer.Typer()

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@app.command()
def worker(
    model: Annotated[
        list[str] | None, typer.Option(help="Call only this model. May be repeated.")
    ] = None,
) -> None:
    """Do the work of `run --queue`. SIGTERM or Ctrl-C stores the calls in flight, and then ends."""
    from cxreval.worker import work
    from cxreval.workspace import Workspace

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("cxreval").setLevel(logging.INFO)
    # These repeat, many times over, the one line that we log for an outage.
    for name in ("psycopg.pool", "procrastinate"):
        logging.getLogger(name).setLevel(logging.ERROR)
    stopping = threading.Event()

    def stop(*_: object) -> None:
        stopping.set()
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)  # A second one does not wait.

    for number in _SIGNALS:
        signal.signal(number, stop)
    with Workspace() as workspace:
        work(workspace, stopping, model or ())
