"""Which candidates are burned-in text, which are side markers, and which are anatomy."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from cxreval.domain.facts import Box
from cxreval.imaging.markers import (
    INITIALS,
    MARKER,
    MARKER_START,
    lead_letter,
    letter_of,
    turned_letter,
)
from cxreval.imaging.pixels import Grey
from cxreval.imaging.text_models import Words, recognise
from cxreval.imaging.text_search import Bounds, Line, find_lines

_THICKEST = 0.14
"""Of the long side. The detector sometimes takes a whole rib cage for a line."""
_THINNEST = 6
"""Pixels, margin included. Nothing smaller can be read."""
_SAMPLE = 4
"""Reading is slow, and this many line heights tell print from a row of staples."""
_SQUARE = 1.3
"""Up to this many heights long, a line is one character."""
_FARTHEST_END = 6
"""In line heights."""
_SURE = 0.85
_SURE_OF_SHAPES = 0.95
_HAN = re.compile(r"[\u4e00-\u9fff]")
_PLAIN_HAN = (
    "一二三十丨人入八口〇丁厂乙了工土士上下大小山川千个中日曰目田回品白米木又力七九卜心立卧"
)
_LABEL = re.compile(r"(?:姓名|\w{1,3}号|NAME|MRN|DOB|ID)\W*")
_LABELLED_LENGTH = 6
"""In line heights."""
_NOT_A_LETTER = re.compile(r"[\W_]")
# What wires, clips, staples and electrodes are read as.
_SHAPES = re.compile(r"[01689CIJOSVXcijlosvx一二三十丨人入八口〇]*")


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


def _text_on(grey: Grey) -> list[Bounds]:
    text: dict[Line, str] = {}
    markers: list[Line] = []
    others: dict[Line, Words] = {}
    for line in _candidates(grey):
        # A large marker's box can hold a whole line of smaller print.
        alike = (marker for marker in markers if line.height > marker.height / 2)
        if any(_repeats(line, known) for known in (*text, *alike)):
            continue
        words = _read(line, grey)
        if _is_marker(line, words, grey):
            markers.append(line)
        elif _is_text(line, words, grey):
            text[_with_value(_completed(line, grey), words)] = words.text
        else:
            others[line] = words
    # A Chinese name is often spaced out, whereas a clip that looks like a character stands alone.
    lone = [line for line, w in others.items() if _HAN.fullmatch(w.text) and w.confidence > _SURE]
    text |= {line: "" for line in lone if any(_in_a_row(line, it) for it in (*text, *lone))}
    text |= {arm: "" for line in lone if line not in text for arm in _around(line, others[line])}
    text |= {line: "" for line in markers if not _stands_apart(line, text)}
    return _boxes(text, markers, others, grey)


def _boxes(
    text: dict[Line, str], markers: Collection[Line], others: Collection[Line], grey: Grey
) -> list[Bounds]:
    """Cover each line of text, given with its reading, and cut the side markers back out."""
    letters = [
        *(lead_letter(line, words, grey) for line, words in text.items()),
        *(letter_of(line, grey) for line in markers if line not in text),
        *(turned_letter(line, grey) for line in others if _is_grazed(line, text)),
    ]
    boxes = [box for line in text for box in _cover(line)]
    for letter in filter(None, letters):
        boxes = [piece for box in boxes for piece in _without(box, letter)]
    # Where a marker lies across a name, the name matters more.
    names = (line for line, words in text.items() if not INITIALS.fullmatch(words))
    cores = (box for line in names for box in _staircase(replace(line, height=0.7 * line.height)))
    return boxes + [box for box in cores if any(_overlap(box, it) for it in letters if it)]


def _candidates(grey: Grey) -> list[Line]:
    """A faint lone mark is not even read."""
    lines = [it for it in find_lines(grey) if _THINNEST <= it.height <= _THICKEST * max(grey.shape)]

    def has_company(mark: Line) -> bool:
        return any(
            _in_a_row(mark, it)
            or (
                (along > it.length / 2 or across > it.height / 2)
                and along < it.length / 2 + 1.5 * mark.height
                and across < it.height / 2 + 1.5 * mark.height
            )
            for it in lines
            for along, across in [it.offset(mark)]
        )

    wanted = (
        line
        for line in lines
        if line.length > 1.1 * line.height or line.score > 0.8 or has_company(line)
    )
    return [line for line in wanted if not _is_smooth(line, grey)]


def _is_smooth(line: Line, grey: Grey) -> bool:
    """A rib's end or a fold of skin: its corners are faint, and faint for its range of greys."""
    if line.length > 2.5 * line.height:
        return False
    size = max(round(24 * line.length / line.height), 1), 24
    method = cv2.INTER_AREA if line.height > 24 else cv2.INTER_LINEAR
    small = cv2.resize(line.crop(grey).astype(np.float32), size, interpolation=method)
    corners = np.percentile(cv2.cornerMinEigenVal(small, 5), 90)
    return bool(corners < min(7, 0.06 * np.ptp(small)) ** 2)


def _repeats(line: Line, known: Line) -> bool:
    along, across = known.offset(line)
    within = along + line.length / 2 < known.length / 2 + 0.35 * line.height
    return within and across + 0.33 * line.height < 0.55 * known.height


def _in_a_row(line: Line, other: Line) -> bool:
    gap = abs(line.x - other.x) - (line.length + other.length) / 2
    beside = -0.5 * line.height < gap < 4 * line.height
    return beside and abs(line.y - other.y) < 0.3 * line.height


def _stands_apart(letter: Line, text: Collection[Line]) -> bool:
    """The L of `JOHN L SMITH` is no marker."""
    for line in text:
        along, across = line.offset(letter)
        in_line = along < line.length / 2 + 0.7 * line.height and across < line.height / 4
        if in_line and line.length > 2 * line.height and letter.height < 1.3 * line.height:
            return False
    return True


def _is_grazed(mark: Line, text: Collection[Line]) -> bool:
    """Whether a lone mark lies outside every line, and yet would lose a part to the mask."""
    if mark.length > _SQUARE * mark.height or not _stands_apart(mark, text):
        return False
    boxes = (box for line in text for box in _cover(line))
    return any(_overlap(box, mark.bounds()) for box in boxes)


def _completed(line: Line, grey: Grey) -> Line:
    """Follow a line's strokes past its ends, where it can fade into bone or air."""
    height, reach = line.height, _FARTHEST_END * line.height
    if line.length < 1.8 * height:
        return line
    strip = replace(line, length=line.length + 2 * reach, height=2 * height).crop(grey)
    step = 16
    size = round(strip.shape[1] * step / height), 2 * step
    small = cv2.resize(strip.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    strokes = cv2.blur(np.abs(cv2.Sobel(small, cv2.CV_32F, 2, 0, ksize=1)), (step // 2, 1))
    beside = np.maximum(strokes[2:7].mean(axis=0), strokes[-7:-2].mean(axis=0))
    inked = strokes[11:21].mean(axis=0) > 1.6 * beside + 0.6
    end = _FARTHEST_END * step
    before, after = (_run(side, 5 * step // 2) / step for side in (inked[:end][::-1], inked[-end:]))
    return line.part(-before * height, line.length + after * height)


def _with_value(line: Line, words: Words) -> Line:
    """Where only a label could be read, what it announces has faded into the background."""
    if abs(line.angle) < 10 and _LABEL.fullmatch(words.text.upper()):
        return line.part(0, max(line.length, _LABELLED_LENGTH * line.height))
    return line


def _around(line: Line, character: Words) -> Iterator[Line]:
    """No clip reads as an intricate character, so the rest of a name lies to one of its sides."""
    if character.confidence > 0.99 and character.text not in _PLAIN_HAN:
        yield from (replace(line, length=4 * line.height, angle=angle) for angle in (0, 90))


def _run(inked: NDArray[np.bool_], gap: int) -> int:
    """How far the ink goes on, with no break wider than `gap`."""
    reached = 0
    for place in np.flatnonzero(inked).tolist():
        if place - reached > gap:
            break
        reached = place
    return reached


def _is_marker(line: Line, words: Words, grey: Grey) -> bool:
    if line.length > _SAMPLE * line.height:
        if not MARKER_START.match(words.text.upper()):
            return False
        words = recognise(line.crop(grey))
    return words.confidence > 0.6 and bool(MARKER.fullmatch(words.text.upper()))


def _is_text(line: Line, words: Words, grey: Grey) -> bool:
    """Over the chest, where a mistake hides a finding, text has to be legible as text."""
    # The character for "one" is often read as a dash.
    text = words.text.replace("—", "一") if _HAN.search(words.text) else words.text
    letters = _NOT_A_LETTER.sub("", text)
    if 0.12 < line.x / grey.shape[1] < 0.88 and 0.12 < line.y / grey.shape[0] < 0.85:
        if _SHAPES.fullmatch(letters):
            return len(letters) >= 3 and words.confidence > _SURE_OF_SHAPES
        intricate = len(letters) > 3 or len(_HAN.findall(letters)) > 1
        return len(letters) >= 2 and words.confidence > (
            0.55 if intricate and line.score > 0.75 else 0.8
        )
    legible = len(letters) >= 2 and words.confidence > 0.6
    # A script that the reader does not know comes out as nonsense, but as several letters of it.
    return legible or (len(letters) >= 3 and line.score > 0.8 and line.length > 2.5 * line.height)


def _read(line: Line, grey: Grey) -> Words:
    """The best reading, whichever way up the line is. A film can be mirrored, too."""
    crop = line.part(0, min(line.length, _SAMPLE * line.height)).crop(grey)
    crop = np.asarray(cv2.normalize(crop, crop, 0, 255, cv2.NORM_MINMAX), np.uint8)
    if line.length <= _SQUARE * line.height:
        turns = [np.rot90(crop, -1) if line.angle > 45 else crop]
    elif line.angle > 45:
        turns = [crop, crop[::-1, ::-1], _unstacked(crop)]
    else:
        turns = [crop, crop[::-1, ::-1], crop[:, ::-1]]
    best = Words("", 0.0)
    for tried, turn in enumerate(turns):
        words = recognise(np.ascontiguousarray(turn))
        best = max(best, words, key=lambda w: w.confidence * min(len(w.text), 2))
        # Upside down, a number still reads as digits, but as those that a row of clips gives.
        sure = _SURE_OF_SHAPES if _SHAPES.fullmatch(best.text) else _SURE
        if best.confidence > sure and (len(best.text) > 1 or best.text in "LR"):
            break
        # Mirrored or stacked print gives some letters, if wrong ones, one way up or the other.
        if tried and len(best.text) < 2 and line.length < 2.5 * line.height:
            break
    return best


def _unstacked(crop: Grey) -> Grey:
    """Chinese can run downwards with each character upright."""
    count = max(round(crop.shape[1] / crop.shape[0] * 1.2), 1)
    width = crop.shape[1] // count
    return np.hstack([np.rot90(crop[:, n * width : (n + 1) * width], -1) for n in range(count)])


def _cover(line: Line) -> Iterator[Bounds]:
    return _staircase(replace(line, length=line.length + line.height, height=1.1 * line.height))


def _staircase(line: Line) -> Iterator[Bounds]:
    """One box for a level line, and several for a slanting one."""
    steps = max(math.ceil(2 * line.length * min(map(abs, line.direction)) / line.height), 1)
    for step in range(steps):
        yield line.part(line.length * step / steps, line.length * (step + 1) / steps).bounds()


def _overlap(box: Bounds, other: Bounds) -> Bounds | None:
    left, top = max(box[0], other[0]), max(box[1], other[1])
    right, bottom = min(box[2], other[2]), min(box[3], other[3])
    return (left, top, right, bottom) if left < right and top < bottom else None


def _without(box: Bounds, hole: Bounds) -> list[Bounds]:
    if (inside := _overlap(box, hole)) is None:
        return [box]
    (x0, y0, x1, y1), (left, top, right, bottom) = box, inside
    around = (
        (x0, y0, x1, top),
        (x0, bottom, x1, y1),
        (x0, top, left, bottom),
        (right, top, x1, bottom),
    )
    return [piece for piece in around if piece[0] < piece[2] and piece[1] < piece[3]]
