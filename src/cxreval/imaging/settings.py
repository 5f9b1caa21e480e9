"""How a radiograph becomes the picture that a model is sent."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, structs

from cxreval.domain.errors import UsageError
from cxreval.domain.versions import content_hash

# Raise this whenever the same file and settings would give another picture.
_ENGINE = 2
_LARGEST = 16_384


class Window(StrEnum):
    FILE = "file"
    """The file's own VOI LUT or first window; `auto` where it has neither."""
    AUTO = "auto"
    """From the darkest to the brightest value, leaving out isolated outliers."""
    PERCENTILE = "percentile"
    """From the 0.5th to the 99.5th percentile."""


class Denoise(StrEnum):
    NONE = "none"
    MEDIAN = "median"
    BILATERAL = "bilateral"


class PictureFormat(StrEnum):
    PNG = "png"
    JPEG = "jpeg"


class RenderSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[render]` table of `cxreval.toml`."""

    size: Annotated[int, Meta(ge=0, le=_LARGEST)] = 1024
    """The most pixels on the long side. A smaller image is not enlarged; 0 keeps the full size."""
    pad: bool = False
    """Centre the image on a black square, `size` pixels wide."""
    window: Window | tuple[float, Annotated[float, Meta(ge=1)]] = Window.FILE
    """A named choice, or a centre and a width."""
    clahe: Annotated[float, Meta(ge=0, le=40)] = 0.0
    """The clip limit of contrast-limited histogram equalisation; 0 is off."""
    denoise: Denoise = Denoise.NONE
    format: PictureFormat = PictureFormat.PNG
    quality: Annotated[int, Meta(ge=1, le=100)] = 95
    """For JPEG."""

    def resized(self, size: int) -> RenderSettings:
        if not 0 <= size <= _LARGEST:
            raise UsageError(f"The size is {size}. Give 1 to {_LARGEST}, or 0 for the full size.")
        return structs.replace(self, size=size)

    @property
    def version(self) -> str:
        return content_hash((_ENGINE, self))

    @property
    def extension(self) -> str:
        return "png" if self.format == PictureFormat.PNG else "jpg"
