"""Bytes to text, and text to JSON values."""

import io
import math
import re
import sys
from pathlib import Path
from typing import Any

import msgspec

from cxreval.domain.errors import InputError

MAX_FILE_BYTES = 1 << 30
STANDARD_INPUT = Path("-")

_CHINESE_FIRST = ["utf_8", "utf_16", "gb18030", "cp1252"]
_WESTERN_FIRST = ["utf_8", "utf_16", "cp1252", "gb18030"]
_HIGH_PAIR = re.compile(rb"[\xa1-\xfe]{2}")
_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_bytes(path: Path) -> bytes:
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
            size = len(data)
        else:
            size = path.stat().st_size
            data = path.read_bytes() if size <= MAX_FILE_BYTES else b""
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source_name(path)}: larger than 1 GiB. Split the file.")
    return data


def open_text(data: bytes, source: str) -> io.TextIOWrapper:
    """The text as a stream, with every kind of line end read as a line feed."""
    import charset_normalizer

    # The detector's own ranking misreads short or mixed files, valid UTF-8 among them. Chinese
    # comes in pairs of high bytes, where Western accents and quotes stand alone.
    order = _CHINESE_FIRST if _HIGH_PAIR.search(data) else _WESTERN_FIRST
    readings = charset_normalizer.from_bytes(data, cp_isolation=order, threshold=math.inf)
    best = min(readings, key=lambda reading: order.index(reading.encoding), default=None)
    if best is None or (best.encoding != "utf_16" and b"\0" in data[:64]):
        raise InputError(f"{source}: not text in a known encoding. Save it as UTF-8.")
    encoding = "utf_8_sig" if best.encoding == "utf_8" else best.encoding
    return io.TextIOWrapper(io.BytesIO(data), encoding=encoding)


def decode_text(data: bytes, source: str) -> str:
    return open_text(data, source).read()


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), source_name(path))


def without_fences(text: str) -> str:
    """Drop the code fence that comes along from a chat or a README. Line numbers are kept."""
    return _FENCE.sub("", text)


def parse_json5(text: str) -> Any:
    """JSON as people write it: comments and trailing commas are allowed."""
    import pyjson5

    text = without_fences(text)
    try:
        # The round trip turns NaN into null, and refuses halves of surrogate pairs.
        return msgspec.json.decode(msgspec.json.encode(pyjson5.decode(text)))
    except pyjson5.Json5NestingTooDeep:
        raise InputError("the JSON is nested more than 32 levels deep.") from None
    except UnicodeError:
        raise InputError("the JSON holds half of a \\u surrogate pair. Remove it.") from None
    except (pyjson5.Json5DecoderException, msgspec.MsgspecError) as error:
        advice = "Check the quotes, commas and brackets."
        if isinstance(error, pyjson5.Json5EOF):
            advice = "What opens there is never closed: the text may have been cut short."
        raise InputError(f"not valid JSON{_position(text, str(error))}. {advice}") from None


def _position(text: str, message: str) -> str:
    """The parser's own message quotes what it had read, which may name a patient."""
    near = re.search(r"near (\d+)", message)
    if near is None:
        return ""
    offset = int(near[1])
    line = text.count("\n", 0, offset) + 1
    return f" near line {line}" if "\n" in text.strip() else f" near character {offset}"
