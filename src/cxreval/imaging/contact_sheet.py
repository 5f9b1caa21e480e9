"""Pages of small pictures on which a person can check what was masked, and what was not."""

import io
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from cxreval.domain.facts import Box
from cxreval.files.tables import replacing

_COLUMNS, _ROWS = 5, 4
_SIDE, _CAPTION, _GAP = 384, 20, 6
_OUTLINE = (255, 64, 64)


class ContactSheet:
    """It is given only masked pictures and pseudonyms, so it shows no more than they do."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tiles: list[Image.Image] = []
        self._pages: list[Path] = []
        self._font = ImageFont.load_default(12)

    def add(self, label: str, picture: bytes, masked: Sequence[Box]) -> None:
        image = Image.open(io.BytesIO(picture)).convert("RGB")
        image.thumbnail((_SIDE, _SIDE))
        width, height = image.size
        for x0, y0, x1, y1 in masked:
            corners = (x0 * width, y0 * height, x1 * width, y1 * height)
            ImageDraw.Draw(image).rectangle(corners, outline=_OUTLINE, width=2)
        tile = Image.new("RGB", (_SIDE, _SIDE + _CAPTION))
        tile.paste(image, ((_SIDE - width) // 2, (_SIDE - height) // 2))
        caption = f"masked: {label}" if masked else label
        ImageDraw.Draw(tile).text((4, _SIDE + 2), caption, "white", self._font)
        self._tiles.append(tile)
        if len(self._tiles) == _COLUMNS * _ROWS:
            self._write_page()

    def close(self) -> list[Path]:
        """Write the last page, and return them all."""
        if self._tiles:
            self._write_page()
        return self._pages

    def _write_page(self) -> None:
        across, down = _SIDE + _GAP, _SIDE + _CAPTION + _GAP
        columns, rows = min(len(self._tiles), _COLUMNS), -(-len(self._tiles) // _COLUMNS)
        page = Image.new("RGB", (columns * across + _GAP, rows * down + _GAP), "dimgrey")
        for index, tile in enumerate(self._tiles):
            row, column = divmod(index, _COLUMNS)
            page.paste(tile, (_GAP + column * across, _GAP + row * down))
        # The folder may hold the pages of an earlier batch, which are its only record.
        names = (self._folder / f"contact-sheet-{n:03}.png" for n in count(len(self._pages) + 1))
        self._pages.append(next(name for name in names if not name.exists()))
        with replacing(self._pages[-1]) as stream:
            page.save(stream, "PNG", compress_level=1)
        self._tiles.clear()
