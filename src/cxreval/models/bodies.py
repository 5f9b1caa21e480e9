"""A request's body. Pictures are encoded as they are sent, so that no call keeps a second copy."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import pybase64

from cxreval.models.question import media_type

# JSON writes this character as an escape, so no text can pass for the place of a picture.
_PICTURE = b"\0"


@dataclass(frozen=True)
class Body:
    data: bytes
    content_type: str = "application/json"
    pictures: tuple[bytes, ...] = ()
    """Each goes, in base64, where `json_body` left a place for it."""

    @property
    def size(self) -> int:
        encoded = sum((len(picture) + 2) // 3 * 4 for picture in self.pictures)
        return len(self.data) - len(self.pictures) + encoded

    async def parts(self) -> AsyncIterator[bytes]:
        *leading, last = self.data.split(_PICTURE, len(self.pictures))
        for text, picture in zip(leading, self.pictures, strict=True):
            yield text
            yield pybase64.b64encode(picture)
        yield last


class Base64:
    """A picture as a string among the fields of `json_body`."""

    def __init__(self, picture: bytes, prefix: str = "") -> None:
        self.picture = picture
        self.prefix = prefix


def data_url(picture: bytes) -> Base64:
    return Base64(picture, f"data:{media_type(picture)};base64,")


def json_body(fields: Mapping[str, Any]) -> Body:
    pictures = []

    def leave_a_place(string: Base64) -> msgspec.Raw:
        pictures.append(string.picture)
        return msgspec.Raw(b'"%s%s"' % (string.prefix.encode(), _PICTURE))

    data = msgspec.json.encode(fields, enc_hook=leave_a_place)
    return Body(data, pictures=tuple(pictures))


def merged(fields: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """At every depth. Fields that are None are left out."""
    result = {}
    for name, value in {**fields, **extra}.items():
        if isinstance(value, dict) and isinstance(fields.get(name), dict):
            value = merged(fields[name], extra.get(name, {}))
        if value is not None:
            result[name] = value
    return result
