"""Why an image is refused, and the limits past which it is."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from cxreval.domain.errors import CxrevalError, InputError

MAX_FILE_BYTES = 512 * 2**20
MAX_PIXELS = 80_000_000
"""Four times what the largest chest detectors give."""

Source = bytes | Path


class Refusal(StrEnum):
    MISSING = "missing image"
    NOT_AN_IMAGE = "not an image"
    UNDECODABLE = "undecodable image"
    BLANK = "blank image"
    OVERSIZED = "oversized image"


class ImageError(InputError):
    """Only `name` can hold an identifier: `detail` quotes no text from the file."""

    def __init__(self, name: str, reason: Refusal, detail: str) -> None:
        super().__init__(name, reason, detail)
        self.name = name
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}. {self.detail}"


def damaged(name: str, what: str = "The file is damaged or cut short") -> ImageError:
    return ImageError(name, Refusal.UNDECODABLE, f"{what}. Export it again.")


def check_pixels(name: str, columns: int, rows: int) -> None:
    if columns * rows > MAX_PIXELS:
        limit = f"the limit is {MAX_PIXELS // 10**6} million"
        raise ImageError(name, Refusal.OVERSIZED, f"It claims {columns} x {rows} pixels; {limit}.")
    if columns < 1 or rows < 1:
        raise damaged(name, "It claims to have no rows or no columns")


def check_bytes(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        detail = f"It holds more than the limit of {MAX_FILE_BYTES // 2**20} MB."
        raise ImageError(name, Refusal.OVERSIZED, detail)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a parser raises into a refusal, and keep the parser quiet.

    Its exceptions, warnings and log lines quote the values that it dislikes, which are often the
    patient's name or number, so none of them is passed on.
    """

    def drop(record: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("pydicom")
    logger.addFilter(drop)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except CxrevalError, MemoryError:
        raise
    except FileNotFoundError, NotADirectoryError:
        raise ImageError(name, Refusal.MISSING, "There is no such file.") from None
    except (PermissionError, IsADirectoryError) as error:
        raise ImageError(name, Refusal.MISSING, f"{error.strerror}.") from None
    except Exception:
        raise damaged(name) from None
    finally:
        logger.removeFilter(drop)
