"""Tells you whether a model that writes chest X-ray reports may ship, and why not.

`extract`, `score` and `check` need no workspace. `Workspace` does everything that the commands do.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cxreval.api import extract, score
    from cxreval.compliance import check
    from cxreval.domain.errors import CxrevalError
    from cxreval.workspace import Workspace

__all__ = ["CxrevalError", "Workspace", "check", "extract", "score"]

_HOMES = {
    "CxrevalError": "cxreval.domain.errors",
    "Workspace": "cxreval.workspace",
    "check": "cxreval.compliance",
    "extract": "cxreval.api",
    "score": "cxreval.api",
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that a command pays only for what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'cxreval' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value
