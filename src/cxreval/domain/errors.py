"""Errors meant for users: each message names the file or case, and the fix."""

import errno

_MAKE_ROOM = (
    "Free some space where the workspace, the output or temporary files go, then try again."
)
_ADVICE: dict[int | None, str] = {
    errno.ENOSPC: _MAKE_ROOM,
    errno.EDQUOT: _MAKE_ROOM,
    errno.EROFS: "Work on a copy in a folder that can be written.",
    errno.EACCES: "Check that this user may read and write there, and that it is not read-only.",
}


class CxrevalError(Exception):
    """Base of every error that cxreval raises on purpose."""

    exit_status = 1


class InputError(CxrevalError):
    """A file, row or case could not be processed."""


class UsageError(CxrevalError):
    """A command, argument or setting is wrong."""

    exit_status = 2


class NotFoundError(UsageError):
    """No test set, run, model or other record has that name."""


class ConflictError(CxrevalError):
    """Someone else has changed it since the caller looked, so nothing was saved."""


class DatabaseError(CxrevalError):
    """The database could not be reached, read or written."""


class MissingExtraError(UsageError):
    """A feature needs an optional part of the installation."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return (
            f"{feature} needs the '{extra}' extra. "
            f'In the cxreval source folder, run: pip install ".[{extra}]"'
        )


def explained(error: OSError) -> str:
    """What the system refused, and the fix if it is a full disk or a missing right."""
    if advice := _ADVICE.get(error.errno):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. {advice}"
    return str(error)
