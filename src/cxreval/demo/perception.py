"""The simulated models' eyes: brightness, measured where the drawn findings can lie.

They know the drawn chest and nothing else. On a real film their answers mean nothing.
"""

import io
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cxreval.domain.facts import Side
from cxreval.imaging.phantom import Lesion, LesionKind

_SIZE = 192


class _Half:
    """One side of the chest, with x measured outwards from the spine."""

    def __init__(self, film: NDArray[np.float32], side: Side) -> None:
        self._pixels = (film if side == Side.LEFT else film[:, ::-1])[:, _SIZE // 2 :]

    def mean(self, x: float, y: float, reach: float) -> float:
        return float(_around(self._pixels, x, y, reach).mean())

    def roundest_spot(self, x: float, y: float, reach: float) -> float:
        """How far the best round spot stands above the ring around it."""
        pixels = np.ascontiguousarray(self._pixels)
        spot = cv2.erode(pixels, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
        return float(_around(spot - cv2.blur(pixels, (21, 21)), x, y, reach).max())


def _around[T: np.number](pixels: NDArray[T], x: float, y: float, reach: float) -> NDArray[T]:
    rows, columns = (slice(round((c - reach) * _SIZE), round((c + reach) * _SIZE)) for c in (y, x))
    return pixels[rows, columns]


def perceive(picture: bytes) -> list[Lesion]:
    """The findings in a rendered film, most urgent first."""
    image = Image.open(io.BytesIO(picture)).convert("L").resize((_SIZE, _SIZE))
    film = np.asarray(image, np.float32)
    air, bone = np.percentile(film, (2, 98))
    if bone - air < 16:
        return []
    film = ((film - air) / (bone - air)).astype(np.float32)
    halves = {side: _Half(film, side) for side in (Side.RIGHT, Side.LEFT)}
    signs: dict[LesionKind, Callable[[_Half], bool]] = {
        LesionKind.PNEUMOTHORAX: lambda half: half.mean(0.15, 0.225, 0.035) < 0.21,
        LesionKind.EFFUSION: lambda half: half.mean(0.32, 0.67, 0.015) > 0.58,
        LesionKind.CONSOLIDATION: lambda half: half.mean(0.225, 0.50, 0.03) > 0.43,
        LesionKind.NODULE: lambda half: half.roundest_spot(0.18, 0.305, 0.035) > 0.17,
    }
    seen = [
        Lesion(kind, side)
        for kind, shows in signs.items()
        for side, half in halves.items()
        if shows(half)
    ]
    if halves[Side.LEFT].mean(0.175, 0.565, 0.012) > 0.62:
        seen.append(Lesion(LesionKind.CARDIOMEGALY))
    return seen
