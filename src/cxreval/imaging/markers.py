"""Side markers, which stay on the film even where they touch text that goes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cxreval.imaging.pixels import Grey
from cxreval.imaging.text_models import recognise
from cxreval.imaging.text_search import Bounds, Line

_SIDE = r"(?:[LR]T?|LEFT|RIGHT|[左右]侧?)"
_POSITION = (
    r"(?:AP|PA|LAT(?:ERAL)?|PORT(?:ABLE)?|MOBILE|SUPINE|SEMI|ERECT|UPRIGHT|SITTING|"
    r"[立卧坐正侧]位|床[旁边])"
)
MARKER = re.compile(rf"\W*(?:{_POSITION}\W*)*{_SIDE}(?:\W*{_POSITION})*(?: \d{{1,3}})?\W*")
"""A whole line, in capitals, that gives the side and nothing that could name anyone."""
MARKER_START = re.compile(rf"\W*(?:{_SIDE}\W*)?{_POSITION}")

INITIALS = re.compile(r"\W*[A-Z\d ]{1,5}\W*")
_SIDE_THEN_INITIALS = re.compile(r"[LR] [A-Z]{2,3}")
_LARGER_THAN_INITIALS = 1.25
_VIEW = 160
_LIKELY_POSES = 4


class _Glyph(NamedTuple):
    bounds: Bounds
    size: float
    ink: Grey


def letter_of(marker: Line, grey: Grey) -> Bounds:
    """The ink of a marker that was found on its own, without the detector's margin."""
    glyphs = _glyphs(grey, marker, 0.0) if marker.length < 1.6 * marker.height else []
    return glyphs[0].bounds if glyphs else marker.bounds()


def lead_letter(line: Line, text: str, grey: Grey) -> Bounds | None:
    """The L or R of a lead marker, which the detector often joins to a radiographer's initials."""
    if not INITIALS.fullmatch(text) or line.length > 4 * line.height:
        return None
    if _SIDE_THEN_INITIALS.fullmatch(text) and abs(line.angle) < 10:
        return letter_of(line.part(0, 0.9 * line.height), grey)
    glyphs = _glyphs(grey, line, 0.7)
    if len(glyphs) < 2 or glyphs[0].size < _LARGER_THAN_INITIALS * glyphs[1].size:
        return None
    return glyphs[0].bounds if _is_side(glyphs[0]) else None


def turned_letter(mark: Line, grey: Grey) -> Bounds | None:
    """A lone mark that reads as L or R only once it is turned or mirrored."""
    glyphs = _glyphs(grey, mark, 0.0)
    return glyphs[0].bounds if glyphs and _is_side(glyphs[0]) else None


def _is_side(glyph: _Glyph) -> bool:
    poses = sorted(_poses(glyph.ink), key=_stem, reverse=True)
    readings = map(recognise, poses[:_LIKELY_POSES])
    return any(words.text in ("L", "R") and words.confidence > 0.8 for words in readings)


def _stem(pose: Grey) -> int:
    """Upright, both letters have a stroke from top to bottom on their left."""
    ink = pose > 127
    left, _, width, _ = cv2.boundingRect(ink.astype(np.uint8))
    return int(ink[:, left : left + width // 3 + 1].sum(axis=0).max())


def _glyphs(grey: Grey, line: Line, reach: float) -> list[_Glyph]:
    """Separate bright marks within `reach` line heights of a line, the largest first."""
    x0, y0, x1, y1 = line.bounds()
    margin = reach * line.height
    left, top = max(int(x0 - margin), 0), max(int(y0 - margin), 0)
    area = grey[top : int(y1 + margin) + 1, left : int(x1 + margin) + 1]
    if min(area.shape) < 4:
        return []
    scale = _VIEW / max(area.shape)
    view = cv2.resize(area, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    stroke = np.ones((max(round(0.4 * line.height * scale), 3),) * 2, np.uint8)
    relief = cv2.morphologyEx(view, cv2.MORPH_TOPHAT, stroke)
    _, ink = cv2.threshold(relief, 0.55 * float(relief.max()), 255, cv2.THRESH_BINARY)
    glyphs = []
    for outline in cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        alone = np.zeros_like(ink)
        cv2.drawContours(alone, [outline], 0, 255, cv2.FILLED)
        edge = 1 + 0.06 * max(width, height) / scale
        bounds = (
            left + x / scale - edge,
            top + y / scale - edge,
            left + (x + width) / scale + edge,
            top + (y + height) / scale + edge,
        )
        # Small initials run together, but that makes them longer and no thicker.
        thickness = min(cv2.minAreaRect(outline)[1])
        own = np.asarray(cv2.bitwise_and(alone, ink), np.uint8)[y : y + height, x : x + width]
        glyphs.append(_Glyph(bounds, thickness, own))
    return sorted(glyphs, key=lambda glyph: -glyph.size)


def _poses(ink: Grey) -> Iterator[Grey]:
    """A marker is stuck on at any angle, and on either face of the detector."""
    side = round(1.5 * max(ink.shape))
    square = np.pad(ink, [((side - n) // 2, (side - n + 1) // 2) for n in ink.shape])
    soft = cv2.GaussianBlur(square, (0, 0), 1.5)
    gradient = cv2.Sobel(soft, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(soft, cv2.CV_32F, 0, 1)
    # The strokes of both letters mostly meet at right angles, and a fourth power aligns those.
    tilt = float(np.degrees(np.angle((gradient.astype(np.complex128) ** 4).sum())) / 4)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), tilt, 1)
    level = np.asarray(cv2.warpAffine(square, turn, (side, side)), np.uint8)
    for face in (level, level[:, ::-1]):
        yield from (np.ascontiguousarray(np.rot90(face, quarter)) for quarter in range(4))
