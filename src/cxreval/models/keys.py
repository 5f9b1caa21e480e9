"""API keys: read from the environment, and kept out of everything that is stored or shown."""

import os
import re

from cxreval.models.failures import ModelUnusableError

_USUAL_NAME = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|[A-Za-z_]{1,16}")
# Local servers take placeholders such as EMPTY or none, which a report may also contain.
_SHORTEST_SECRET = 7


def read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip().strip("\"'")
    if not key and not _USUAL_NAME.fullmatch(variable):
        # What stands there may be the key itself, so it is not quoted.
        raise ModelUnusableError(
            "api_key_env names no environment variable that is set. "
            "It takes the variable's name, such as QWEN_KEY, never the key."
        )
    if not key:
        raise ModelUnusableError(
            f"the environment variable {variable} is not set. Set it to the API key "
            f'(export {variable}=..., or in PowerShell $env:{variable}="..."), '
            "or remove api_key_env if the server needs no key."
        )
    if not (key.isascii() and key.isprintable()):
        raise ModelUnusableError(
            f"{variable} holds a line break or a character that no key has. Copy the key again."
        )
    return key


def without_key(text: str, key: str | None) -> str:
    """Servers quote the key in their errors."""
    return text.replace(key, "[key]") if key and len(key) >= _SHORTEST_SECRET else text
