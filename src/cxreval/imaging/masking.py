"""Which candidates are burned-in text, which are side markers, and which are anatomy."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto

import cv2
import numpy as np

from cxreval.domain.facts import Box
from cxreval.imaging.pixels import Grey
from cxreval.imaging.text_models import Words, recognise
from cxreval.imaging.text_search import Line, find_lines

_Bounds = tuple[float, float, float, float]

_THICKEST = 0.11
"""Of the long side. The detector sometimes takes a whole rib cage for a line."""
_SAMPLE = 6
"""Reading is slow, and this many line heights tell print from a row of staples."""
_SURE = 0.85
_SIDE = r"(?:[LR]T?|LEFT|RIGHT|[左右]侧?)"
_POSITION = r"(?:AP|PA|LAT|PORT(?:ABLE)?|SUPINE|ERECT|UPRIGHT|[立卧坐正侧]位|床旁)"
_MARKER = re.compile(rf"\W*(?:{_POSITION}\W*)*{_SIDE}(?:\W*{_POSITION})*\W*")
_HAN = re.compile(r"[\u4e00-\u9fff]")
# What a wire, a clip or an electrode is read as.
_SHAPES = re.compile(r"[\W_一二三十丨人入八口〇]")


class _Kind(Enum):
    TEXT = auto()
    MARKER = auto()
    ANATOMY = auto()


def find_text(shown: Grey) -> tuple[Box, ...]:
    """Boxes, in fractions of the film, that cover its text and spare its side markers."""
    rows, columns = shown.shape[:2]
    return tuple(
        (max(x0 / columns, 0.0), max(y0 / rows, 0.0), min(x1 / columns, 1.0), min(y1 / rows, 1.0))
        for plane in _planes(shown)
        for x0, y0, x1, y1 in _text_on(plane)
        if x1 > 0 and y1 > 0 and x0 < columns and y0 < rows
    )


def _planes(shown: Grey) -> Iterator[Grey]:
    if shown.ndim == 2:
        yield shown
        return
    yield np.asarray(cv2.cvtColor(shown, cv2.COLOR_RGB2GRAY), np.uint8)
    # Coloured print can be exactly as bright as what lies under it.
    red, green, blue = cv2.split(shown)
    colourfulness = np.maximum(cv2.absdiff(red, green), cv2.absdiff(green, blue))
    if colourfulness.max() > 100:
        yield np.asarray(colourfulness, np.uint8)


def _text_on(grey: Grey) -> list[_Bounds]:
    text: list[_Bounds] = []
    markers: list[_Bounds] = []
    for line in find_lines(grey):
        if line.height > _THICKEST * max(grey.shape):
            continue
        if sum(_share(line.bounds(), known) for known in text + markers) > 0.8:
            continue
        kind = _judge(line, grey)
        if kind == _Kind.TEXT:
            text.extend(_cover(line))
        elif kind == _Kind.MARKER:
            markers.append(line.bounds())
    return text


def _judge(line: Line, grey: Grey) -> _Kind:
    words = _read(line, grey)
    letters = _SHAPES.sub("", words.text)
    if _MARKER.fullmatch(words.text.upper()) and line.length < _SAMPLE * line.height:
        return _Kind.MARKER
    if len(letters) >= 2 and words.confidence > 0.7:
        return _Kind.TEXT
    if _HAN.match(letters) and words.confidence > _SURE:
        return _Kind.TEXT
    if line.score > 0.8 and line.length > 2.5 * line.height and not _over_the_chest(line, grey):
        return _Kind.TEXT
    return _Kind.ANATOMY


def _over_the_chest(line: Line, grey: Grey) -> bool:
    return 0.12 < line.x / grey.shape[1] < 0.88 and 0.1 < line.y / grey.shape[0] < 0.85


def _read(line: Line, grey: Grey) -> Words:
    """The best reading, whichever way up the line is. A film can be mirrored, too."""
    crop = line.part(0, min(line.length, _SAMPLE * line.height)).crop(grey)
    crop = np.asarray(cv2.normalize(crop, crop, 0, 255, cv2.NORM_MINMAX), np.uint8)
    turns = [crop, crop[::-1, ::-1], crop[:, ::-1]]
    if line.angle > 45 and line.length < 2 * line.height:
        turns = [np.rot90(crop, -1), np.rot90(crop, -1)[:, ::-1], *turns[:2]]
    best = Words("", 0.0)
    for turn in turns:
        words = recognise(np.ascontiguousarray(turn))
        if words.confidence > best.confidence and _SHAPES.sub("", words.text):
            best = words
        if best.confidence > _SURE:
            break
    return best


def _cover(line: Line) -> Iterator[_Bounds]:
    """One box for a level line, and a staircase of them for a slanting one."""
    line = replace(line, length=line.length + 0.5 * line.height, height=1.1 * line.height)
    steps = max(math.ceil(2 * line.length * min(map(abs, line.direction)) / line.height), 1)
    for step in range(steps):
        yield line.part(line.length * step / steps, line.length * (step + 1) / steps).bounds()


def _share(box: _Bounds, other: _Bounds) -> float:
    """How much of `box` lies inside `other`."""
    across = max(min(box[2], other[2]) - max(box[0], other[0]), 0)
    down = max(min(box[3], other[3]) - max(box[1], other[1]), 0)
    return across * down / ((box[2] - box[0]) * (box[3] - box[1]))
