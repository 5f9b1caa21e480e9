"""Where lines of text may lie on a film.

The detector is slow on a whole film at a size that shows small print. So it sees the whole film
small, and then, enlarged and packed into one mosaic, only the places that have sharp corners.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cxreval.imaging.pixels import Grey
from cxreval.imaging.text_models import STRIDE, detect

# A larger film can hold finer print. These are the long sides at which each is searched.
_FILM_SIDES = (32, 512, 1024, 2560)
_CORNER_SIDES = (64, 896, 1024, 1536)
_OVERVIEW_SIDES = (32, 320, 416, 608)
_CELL = 4
_CLOSE_UP_SIDES = (1024, 1600)
_READABLE_HEIGHT = 30
_MOST_ENLARGED = 1.75
_MARGIN = 8
_MOSAIC_SIDE = 640
_ON_A_LINE = 0.25
_LEAST_SCORE = 0.35

Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom, in the film's pixels."""


@dataclass(frozen=True, slots=True)
class Line:
    """A rotated rectangle in the film's pixels."""

    x: float
    y: float
    length: float
    height: float
    angle: float
    """Degrees clockwise from the horizontal, from -45 to 135."""
    score: float

    @property
    def direction(self) -> tuple[float, float]:
        return math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))

    def part(self, start: float, end: float) -> Line:
        """The stretch between two distances from the line's beginning."""
        along, (dx, dy) = (start + end - self.length) / 2, self.direction
        x, y = self.x + along * dx, self.y + along * dy
        return Line(x, y, end - start, self.height, self.angle, self.score)

    def offset(self, other: Line) -> tuple[float, float]:
        """How far the other's centre is from this one's, along this line and across it."""
        (dx, dy), x, y = self.direction, other.x - self.x, other.y - self.y
        return abs(x * dx + y * dy), abs(y * dx - x * dy)

    def bounds(self) -> Bounds:
        dx, dy = map(abs, self.direction)
        across = (self.length * dx + self.height * dy) / 2
        down = (self.length * dy + self.height * dx) / 2
        return self.x - across, self.y - down, self.x + across, self.y + down

    def crop(self, grey: Grey) -> Grey:
        """The line, levelled."""
        (dx, dy), size = self.direction, (max(round(self.length), 1), max(round(self.height), 1))
        left, top = (size[0] - 1) / 2, (size[1] - 1) / 2
        origin = (self.x - 0.5 - left * dx + top * dy, self.y - 0.5 - left * dy - top * dx)
        matrix = np.array([[dx, -dy, origin[0]], [dy, dx, origin[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        level = cv2.warpAffine(grey, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(level, np.uint8)


class _Patch(NamedTuple):
    picture: Grey
    left: float
    top: float
    scale: float
    turned: bool = False
    """By a quarter, since the detector often breaks up a line that runs up or down."""


def find_lines(grey: Grey) -> list[Line]:
    """Every candidate, those seen close up first. One line may be there twice."""
    side = max(grey.shape)
    reduced = _resized(grey, float(np.interp(side, _FILM_SIDES, _CORNER_SIDES)) / side)
    places = _busy_places(reduced, grey.shape)
    close_ups = [view for place in places for view in _views(_close_up(grey, *place))]
    small = _resized(
        reduced, float(np.interp(side, _FILM_SIDES, _OVERVIEW_SIDES)) / max(reduced.shape)
    )
    overview = _Patch(_flattened(small, 21), 0, 0, max(small.shape) / max(grey.shape))
    lines = [line for mosaic in _pack(close_ups) for line in _search(mosaic)]
    return [*lines, *_lines(detect(overview.picture), overview)]


def _resized(grey: Grey, scale: float) -> Grey:
    size = max(round(grey.shape[1] * scale), 1), max(round(grey.shape[0] * scale), 1)
    # Halving is many times quicker than averaging over a fractional area.
    while grey.shape[1] >= 2 * size[0] and grey.shape[0] >= 2 * size[1]:
        half = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        grey = np.asarray(half, np.uint8)
    method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, size, interpolation=method), np.uint8)


def _flattened(grey: Grey, reach: int) -> Grey:
    """Fine detail on mid-grey, so that text looks alike over lung, bone and air."""
    detail = cv2.subtract(grey, cv2.medianBlur(grey, reach), dtype=cv2.CV_16S)
    strongest = np.percentile(np.abs(detail[::2, ::2]), 98)
    gain = np.clip(110 / max(strongest, 1), 1.5, 5)
    return np.asarray(np.clip(128 + np.float32(gain) * detail, 0, 255), np.uint8)


def _corners(grey: Grey) -> NDArray[np.float32]:
    """For each cell, the contrast in its weakest direction: high on print, low on ribs or tubes."""
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, x, 1 - x, ksize=1) for x in (1, 0))
    cells = max(grey.shape[1] // _CELL, 1), max(grey.shape[0] // _CELL, 1)
    whole = np.s_[: cells[1] * _CELL, : cells[0] * _CELL]
    xx, yy, xy = (
        cv2.blur(cv2.resize((a * b)[whole], cells, interpolation=cv2.INTER_AREA), (3, 3))
        for a, b in ((dx, dx), (dy, dy), (dx, dy))
    )
    weakest = (xx + yy) / 2 - np.sqrt(((xx - yy) / 2) ** 2 + xy**2)
    return np.asarray(np.sqrt(np.maximum(weakest, 0)), np.float32)


def _prominence(grey: Grey) -> NDArray[np.floating]:
    """Above 1 where there are clearly more corners than usual for that part of the film."""
    corners = _corners(grey)
    usual = cv2.medianBlur(np.minimum(8 * corners, 255).astype(np.uint8), 25) / np.float32(8)
    # Inside a block of print, print is what is usual.
    usual = np.minimum(usual, 2 * np.median(corners) + 2)
    return np.asarray(corners / (2.5 * usual + 2.2))


def _busy_places(reduced: Grey, shape: tuple[int, ...]) -> Iterator[tuple[int, int, int, int]]:
    """Left, top, right and bottom, in a film of that shape."""
    prominence = _prominence(reduced)
    if max(shape) > max(reduced.shape):
        # Large faint print is lost in a detector's noise until the noise is averaged away.
        coarse = _prominence(_resized(reduced, 0.5))
        prominence = np.maximum(prominence, 0.75 * cv2.resize(coarse, prominence.shape[::-1]))
    busy, sure = (prominence > 0.64).astype(np.uint8), prominence > 1
    joined = cv2.bitwise_or(
        cv2.morphologyEx(busy, cv2.MORPH_CLOSE, np.ones((1, 7), np.uint8)),
        cv2.morphologyEx(busy, cv2.MORPH_CLOSE, np.ones((5, 1), np.uint8)),
    )
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    cell = _CELL * max(shape) / max(reduced.shape)
    clusters = (
        np.argwhere(labels[y : y + height, x : x + width] == label) + np.array([y, x])
        for label in np.flatnonzero(np.bincount(labels[sure].astype(np.intp)) >= 4)
        for x, y, width, height, _ in [stats[label]]
    )
    for y, x, height, width in (block for cluster in clusters for block in _blocks(cluster)):
        # The ends of a faint line may not stand out.
        reach = min(width, height, 8)
        across, down = (reach, 1) if width >= height else (2, reach)
        yield (
            max(int((x - across) * cell), 0),
            max(int((y - down) * cell), 0),
            min(math.ceil((x + width + across) * cell), shape[1]),
            min(math.ceil((y + height + down) * cell), shape[0]),
        )


def _blocks(cells: NDArray[np.intp]) -> Iterator[list[int]]:
    """Top, left, height and width of rectangles that hold the cells, and are not mostly empty.

    A ruler or a dashed border round the film would otherwise enclose all of it.
    """
    start, size = cells.min(axis=0), np.ptp(cells, axis=0) + 1
    if size.min() < 24 or len(cells) > size.prod() / 4:
        yield [*start.tolist(), *size.tolist()]
        return
    axis = size.argmax()
    first = cells[:, axis] < start[axis] + size[axis] // 2
    yield from _blocks(cells[first])
    yield from _blocks(cells[~first])


def _close_up(grey: Grey, left: int, top: int, right: int, bottom: int) -> _Patch:
    side, thickness = max(grey.shape), min(right - left, bottom - top)
    least, most = _CLOSE_UP_SIDES
    if thickness < side / 16:
        scale = float(np.clip(1.5 * _READABLE_HEIGHT / thickness, 0.75 * least / side, 2400 / side))
    else:
        scale = float(np.clip(side, least, most)) / side
    scale = min(scale, _MOST_ENLARGED)
    picture = _flattened(_resized(grey[top:bottom, left:right], scale), 31)
    return _Patch(picture, left, top, max(picture.shape) / max(right - left, bottom - top))


def _views(patch: _Patch) -> Iterator[_Patch]:
    """A tall patch may be a stack of short lines, or one that runs up. A very tall one is that."""
    rows, columns = patch.picture.shape
    if rows < 10 * columns:
        yield patch
    if rows > 3 * columns:
        yield patch._replace(picture=np.rot90(patch.picture), turned=True)


_Placed = tuple[int, int, _Patch]


def _pack(patches: list[_Patch]) -> list[list[_Placed]]:
    """A few very long patches would leave their shelves mostly empty, so they go apart."""
    groups: dict[tuple[bool, bool], list[_Patch]] = defaultdict(list)
    for patch in patches:
        rows, columns = patch.picture.shape
        groups[rows > _MOSAIC_SIDE / 3, columns > _MOSAIC_SIDE].append(patch)
    apart = [mosaic for group in groups.values() for mosaic in _tightest(group)]
    return min(_tightest(patches), apart, key=_area) if len(groups) > 1 else apart


def _tightest(patches: list[_Patch]) -> list[list[_Placed]]:
    """In whichever width leaves the detector the least to look at."""
    widest = max(patch.picture.shape[1] for patch in patches) + 2 * _MARGIN
    widths = range(widest, max(widest, _MOSAIC_SIDE) + 1, STRIDE)
    return min((list(_shelves(patches, width)) for width in widths), key=_area)


def _area(mosaics: list[list[_Placed]]) -> int:
    return sum(math.prod(_shape(mosaic)) for mosaic in mosaics)


def _shape(mosaic: list[_Placed]) -> list[int]:
    ends = np.max([np.add((y, x), patch.picture.shape) for x, y, patch in mosaic], axis=0)
    return [max(math.ceil((end + _MARGIN) / STRIDE), 2) * STRIDE for end in ends]


def _shelves(patches: list[_Patch], width: int) -> Iterator[list[_Placed]]:
    """Tallest first, in mosaics of bounded size."""
    mosaic: list[_Placed] = []
    x = y = bottom = _MARGIN
    for patch in sorted(patches, key=lambda patch: -len(patch.picture)):
        rows, columns = patch.picture.shape
        if x + columns + _MARGIN > width:
            x, y = _MARGIN, bottom
        if y > _MOSAIC_SIDE:
            yield mosaic
            mosaic, y, bottom = [], _MARGIN, _MARGIN
        mosaic.append((x, y, patch))
        x, bottom = x + columns + 3 * _MARGIN, max(bottom, y + rows + _MARGIN)
    if mosaic:
        yield mosaic


def _search(mosaic: list[_Placed]) -> Iterator[Line]:
    places = [
        np.s_[y : y + patch.picture.shape[0], x : x + patch.picture.shape[1]]
        for x, y, patch in mosaic
    ]
    canvas = np.full(_shape(mosaic), 128, np.uint8)
    for place, (_, _, patch) in zip(places, mosaic, strict=True):
        canvas[place] = patch.picture
    chances = detect(canvas)
    for place, (_, _, patch) in zip(places, mosaic, strict=True):
        yield from _lines(np.rot90(chances[place], -patch.turned), patch)


def _lines(chances: NDArray[np.float32], patch: _Patch) -> Iterator[Line]:
    cores = np.ascontiguousarray(chances > _ON_A_LINE, np.uint8)
    for outline in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, columns, rows = cv2.boundingRect(outline)
        inside = chances[top : top + rows, left : left + columns]
        score = float(inside[inside > _ON_A_LINE].mean())
        if score < _LEAST_SCORE or columns * rows < 12:
            continue
        (x, y), (length, height), angle = cv2.minAreaRect(outline)
        if (length + 1) * (height + 1) > 0.75 * columns * rows:
            x, y, angle = left + (columns - 1) / 2, top + (rows - 1) / 2, 0
            length, height = columns - 1, rows - 1
        length, height = length + 1, height + 1
        if height > length:
            length, height, angle = height, length, angle + 90
        # The detector is trained to mark a line shrunk by about this much on every side.
        shrunk = 1.7 * length * height / (2 * (length + height))
        yield Line(
            patch.left + (x + 0.5) / patch.scale,
            patch.top + (y + 0.5) / patch.scale,
            (length + 2 * shrunk) / patch.scale,
            (height + 2 * shrunk) / patch.scale,
            (angle + 45) % 180 - 45,
            score,
        )
