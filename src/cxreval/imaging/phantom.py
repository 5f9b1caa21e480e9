"""A drawn chest film with chosen findings, for trying a model or the pipeline with no patient."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cxreval.domain.facts import Box, Side

Layer = NDArray[np.floating[Any]]
Points = Sequence[tuple[float, float]] | NDArray[np.float64]

WHITE = 4095

# Outlines are fractions of the film, x measured outwards from the spine.
_LUNG = (
    *((0.045, 0.20), (0.08, 0.135), (0.15, 0.13), (0.235, 0.20), (0.305, 0.35), (0.345, 0.55)),
    *((0.365, 0.75), (0.365, 0.84), (0.355, 0.84), (0.31, 0.745), (0.20, 0.70), (0.09, 0.73)),
    *((0.04, 0.75), (0.04, 0.5)),
)
_BODY = (
    *((0.0, -0.2), (0.10, -0.2), (0.10, 0.04), (0.20, 0.09), (0.45, 0.12), (0.60, 0.22)),
    *((0.62, 0.50), (0.48, 0.42), (0.43, 0.36), (0.42, 0.6), (0.43, 1.2), (-0.3, 1.3), (-0.3, 0.0)),
)


class LesionKind(StrEnum):
    PNEUMOTHORAX = "pneumothorax"
    EFFUSION = "effusion"
    CONSOLIDATION = "consolidation"
    NODULE = "nodule"
    CARDIOMEGALY = "cardiomegaly"


@dataclass(frozen=True, slots=True)
class Lesion:
    kind: LesionKind
    side: Side | None = None
    """The patient's left or right. Cardiomegaly has none."""


@dataclass(frozen=True, slots=True)
class Phantom:
    pixels: NDArray[np.uint16]
    """12 bits, bone bright, the patient's left on the viewer's right."""
    boxes: tuple[Box, ...]
    """One for each lesion, in the order asked for."""

    def png(self) -> bytes:
        buffer = io.BytesIO()
        Image.fromarray((self.pixels >> 4).astype(np.uint8)).save(buffer, "PNG", compress_level=1)
        return buffer.getvalue()


def draw_chest(seed: int = 0, lesions: Sequence[Lesion] = (), size: int = 768) -> Phantom:
    """The same seed gives the same patient, whatever the lesions."""
    chest = _Chest(np.random.default_rng(seed), size)
    boxes = tuple(_bounds(chest.add(lesion)) for lesion in lesions)
    return Phantom(chest.expose(), boxes)


def _bounds(layer: Layer) -> Box:
    x, y, width, height = cv2.boundingRect((layer > 0.3 * layer.max()).astype(np.uint8))
    x0, y0, x1, y1 = (round(edge / len(layer), 3) for edge in (x, y, x + width, y + height))
    return x0, y0, x1, y1


def _rounded(points: Points, *, closed: bool) -> NDArray[np.float64]:
    """Chaikin's corner cutting."""
    curve = np.asarray(points, np.float64)
    for _ in range(3):
        start, end = (curve, np.roll(curve, -1, axis=0)) if closed else (curve[:-1], curve[1:])
        cut = np.stack([0.75 * start + 0.25 * end, 0.25 * start + 0.75 * end], 1).reshape(-1, 2)
        curve = cut if closed else np.vstack([curve[:1], cut, curve[-1:]])
    return curve


class _Chest:
    """Layers of tissue. Direction +1 is the patient's left, and -1 the right."""

    def __init__(self, rng: np.random.Generator, size: int) -> None:
        self.rng, self.size = rng, size
        self.scale = rng.uniform(0.975, 1.025, 2)
        self.centre = np.array([0.5, 0.0]) + rng.uniform(-0.008, 0.008, 2)
        steps = (np.arange(size, dtype=np.float32) + 0.5) / size
        self.x = ((steps - self.centre[0]) / self.scale[0]).astype(np.float32)[None, :]
        self.y = ((steps - self.centre[1]) / self.scale[1]).astype(np.float32)[:, None]
        # The liver holds the right dome higher than the left.
        lower = [(x, y + 0.025 * (y > 0.69)) for x, y in _LUNG]
        self.lungs = {1: self.shape(lower, 1, 0.004), -1: self.shape(_LUNG, -1, 0.004)}
        self.heart_width = rng.uniform(0.95, 1.05)
        self.vessels = self.vessel_tree()
        self.mottle = self.noise(0.005)
        self.shadows = self.blank()

    def blank(self) -> Layer:
        return np.zeros((self.size, self.size), np.float32)

    def blur(self, layer: NDArray[Any], width: float) -> Layer:
        reach = 2 * round(2 * width * self.size) + 1
        return np.asarray(cv2.stackBlur(layer.astype(np.float32), (reach, reach)), np.float32)

    def noise(self, grain: float) -> Layer:
        layer = self.blur(self.rng.standard_normal((self.size, self.size), np.float32), grain)
        return layer / np.float32(layer.std())

    def on_film(self, points: Points, direction: int) -> NDArray[np.int32]:
        placed = np.asarray(points) * (direction, 1) * self.scale + self.centre
        return np.asarray(np.rint(placed * self.size * 16), np.int32)

    def shape(self, outline: Points, direction: int, softness: float) -> Layer:
        canvas = np.zeros((self.size, self.size), np.uint8)
        points = self.on_film(_rounded(outline, closed=True), direction)
        cv2.fillPoly(canvas, [points], 255, cv2.LINE_AA, 4)
        return self.blur(canvas, softness) / 255

    def strokes(self, paths: Sequence[tuple[Points, float]]) -> Layer:
        """Each path at its width, on both sides of the spine."""
        canvas = np.zeros((self.size, self.size), np.uint8)
        for path, width in paths:
            lines = [self.on_film(_rounded(path, closed=False), side) for side in (1, -1)]
            cv2.polylines(
                canvas, lines, False, 255, max(round(width * self.size), 1), cv2.LINE_AA, 4
            )
        return self.blur(canvas, 0.002) / 255

    def oval(self, x: float, y: float, across: float, down: float, edge: float) -> Layer:
        distance = np.hypot((self.x - x) / across, (self.y - y) / down)
        return np.asarray(np.clip((1 - distance) / edge + 0.5, 0, 1), np.float32)

    def vessel_tree(self) -> Layer:
        canvas = np.zeros((self.size, self.size), np.uint8)
        for direction in (1, -1):
            hilum = np.array([0.08, 0.43 - 0.012 * direction])
            twigs = [(hilum, angle, 0.011) for angle in np.linspace(-1.25, 1.3, 7)]
            while twigs:
                start, angle, width = twigs.pop()
                angle += self.rng.normal(0, 0.14)
                end = start + self.rng.uniform(0.04, 0.08) * np.array(
                    [np.cos(angle), np.sin(angle)]
                )
                line = self.on_film([(start[0], start[1]), (end[0], end[1])], direction)
                thickness = width * self.size
                shade = min(255, round(70 + 17_000 * width))
                cv2.polylines(
                    canvas, [line], False, shade, max(round(thickness), 1), cv2.LINE_AA, 4
                )
                if width > 0.0025:
                    twigs += [(end, angle + turn, width * 0.64) for turn in (-0.3, 0.3)]
        return self.blur(canvas, 0.003) / 255

    def heart(self) -> Layer:
        w = self.heart_width
        outline = (
            *(
                (-0.05, 0.42),
                (-0.085 * w, 0.52),
                (-0.125 * w, 0.64),
                (-0.09 * w, 0.78),
                (0.1, 0.80),
            ),
            *((0.22 * w, 0.77), (0.205 * w, 0.64), (0.12 * w, 0.52), (0.065, 0.41)),
        )
        return self.shape(outline, 1, 0.005)

    def add(self, lesion: Lesion) -> Layer:
        """Draw a lesion, and return where it lies."""
        if lesion.kind == LesionKind.CARDIOMEGALY:
            self.heart_width *= 1.42
            return self.heart()
        direction = 1 if lesion.side == Side.LEFT else -1
        lung, outwards = self.lungs[direction], self.x * direction
        shift = self.rng.uniform(-0.012, 0.012)
        if lesion.kind == LesionKind.PNEUMOTHORAX:
            collapsed = self.oval(0.06 * direction, 0.58, 0.215 + shift, 0.31, 0.02)
            air = lung * (1 - collapsed) * np.clip((0.66 - self.y) / 0.15, 0, 1)
            pleura = 4 * collapsed * (1 - collapsed) * lung * (self.y < 0.62)
            self.vessels *= 1 - air
            self.shadows += 0.12 * pleura - 0.13 * air + 0.03 * collapsed * lung
            return np.asarray(air, np.float32)
        if lesion.kind == LesionKind.EFFUSION:
            meniscus = 0.665 + shift - 1.9 * np.clip(outwards - 0.12, 0, 1) ** 2
            fluid = np.clip((self.y - meniscus) / 0.035 + 0.5, 0, 1).astype(np.float32)
            self.lungs[direction] = lung * (1 - fluid)
            return np.asarray(lung * fluid, np.float32)
        if lesion.kind == LesionKind.CONSOLIDATION:
            patch = self.oval((0.225 + shift) * direction, 0.50, 0.08, 0.075, 0.9) * lung
            self.shadows += patch * (0.28 + 0.04 * self.noise(0.007))
            return patch
        nodule = self.oval((0.18 + shift) * direction, 0.305 + shift, 0.024, 0.024, 0.3)
        self.shadows += 0.30 * nodule
        return nodule

    def bones(self) -> Layer:
        behind, before = [], []
        for rib, reach in enumerate(
            (0.15, 0.225, 0.28, 0.32, 0.345, 0.36, 0.372, 0.38, 0.385, 0.385)
        ):
            y = 0.125 + 0.066 * rib
            turn = (reach + 0.008, y + 0.075 + 0.006 * rib)
            behind.append(
                ([(0.035, y + 0.012), (reach * 0.45, y - 0.02), (reach, y + 0.03), turn], 0.021)
            )
            before.append(([turn, (reach * 0.9, y + 0.15), (reach * 0.5, y + 0.21)], 0.022))
        clavicle = [(0.04, 0.225), (0.13, 0.205), (0.25, 0.15), (0.38, 0.145)]
        ribs = self.strokes(behind)
        cortex = np.clip(ribs - self.blur(ribs, 0.005), 0, 1)
        discs = np.clip(3 * np.abs(np.sin(self.y * 62)), 0, 1)
        spine = np.clip((0.036 - np.abs(self.x)) / 0.01, 0, 1) * (0.65 + 0.35 * discs)
        shoulders = sum(self.oval(0.46 * side, 0.215, 0.055, 0.06, 0.2) for side in (1, -1))
        front = self.strokes(before[:7]) * 0.035 + self.strokes([(clavicle, 0.024)]) * 0.11
        return np.asarray(0.075 * ribs + 0.09 * cortex + front + 0.09 * spine + 0.1 * shoulders)

    def expose(self) -> NDArray[np.uint16]:
        body = np.maximum(self.shape(_BODY, 1, 0.012), self.shape(_BODY, -1, 0.012))
        middle = np.maximum(self.heart(), self.oval(0.045, 0.32, 0.045, 0.045, 0.2))
        lungs = self.lungs[1] + self.lungs[-1]
        aerated = lungs * (1 - 0.88 * middle)
        depth = 0.55 + 0.45 * self.blur(lungs, 0.03)
        tissue = body * (0.50 + 0.24 * self.y - 0.9 * self.x**2) + 0.14 * self.oval(
            0, 0.6, 0.3, 0.6, 1
        )
        trachea = np.clip((0.016 - np.abs(self.x)) / 0.008, 0, 1) * np.clip(
            (0.38 - self.y) * 9, 0, 1
        )
        film = tissue + aerated * depth * (0.15 - tissue) + 0.03
        film += aerated * (0.15 * self.vessels + 0.008 * self.mottle) + self.shadows * (1 - middle)
        film += self.bones() * body * (0.5 + 0.5 * aerated) - 0.13 * trachea
        film -= 0.2 * self.oval(0.19, 0.80, 0.06, 0.03, 0.7)
        film += 0.006 * self.rng.standard_normal(film.shape, np.float32)
        cv2.putText(
            marker := np.zeros(film.shape, np.uint8),
            "L",
            (round(0.9 * self.size), round(0.075 * self.size)),
            cv2.FONT_HERSHEY_SIMPLEX,
            self.size / 600,
            255,
            max(self.size // 250, 1),
            cv2.LINE_AA,
        )
        return np.asarray(np.clip(np.maximum(film, marker / 270), 0, 1) * WHITE, np.uint16)
