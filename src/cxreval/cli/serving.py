"""Running the server from a terminal."""

import threading
import webbrowser
from contextlib import suppress

from cxreval.cli.output import tell
from cxreval.web.server import Server


def run_server(server: Server, *, open_browser: bool) -> None:
    tell(f"Dashboard: {server.link}")
    tell(f"REST API:  {server.address}/api/docs")
    if not server.has_accounts:
        tell(f"Token:     {server.token}")
    if not server.is_local and server.address.startswith("http:"):
        tell("Passwords and films cross the network unencrypted. Add --certificate, or a proxy.")
    tell("Press Ctrl+C to stop.")
    if open_browser:
        # Some browsers hold their caller until they are closed.
        threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()
