"""Films as another machine or another day would have made them. The findings stay visible."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec import structs
from PIL import Image, ImageFilter

from cxreval.domain.cases import Case, Picture
from cxreval.domain.experiments import Variant
from cxreval.domain.facts import Box
from cxreval.domain.versions import content_hash
from cxreval.store.images import ImageStore

TAG = "variant"
ORIGINAL = "original"

_GAMMA = (1.25, 1.5)
_NOISE_GREY_LEVELS = (4.0, 8.0)
_BLUR_SHARE_OF_SIDE = (0.001, 0.002)
_RESOLUTION = (0.4, 0.6)
_JPEG_QUALITY = (30, 50)
_DEGREES = (2.0, 5.0)


def derived_id(case_id: str, kind: str) -> str:
    return f"{case_id}~{kind}"


def derived(case: Case, kind: str, pictures: tuple[Picture, ...], **tags: str) -> Case:
    """It keeps its patient, so that no split parts them and no interval counts them twice."""
    tagged = case.tags | {TAG: kind} | tags
    return structs.replace(case, id=derived_id(case.id, kind), pictures=pictures, tags=tagged)


def is_derived(case: Case) -> bool:
    return case.id.endswith(derived_id("", case.tags.get(TAG, ORIGINAL)))


def as_original(case: Case) -> Case:
    """Under its own id, so that the reply that is stored for it serves again."""
    return structs.replace(case, tags=case.tags | {TAG: ORIGINAL})


def load(images: ImageStore, picture: Picture) -> Image.Image:
    return Image.open(io.BytesIO(images.get(picture.name)))


def keep(images: ImageStore, image: Image.Image, like: Picture) -> Picture:
    """In the format of the original, which the model is known to accept."""
    extension, data = like.name.rpartition(".")[2], io.BytesIO()
    if extension == "png":
        image.save(data, "PNG", compress_level=1)
    else:
        image.save(data, "JPEG", quality=95)
    return Picture(images.put(data.getvalue(), extension), like.view)


@dataclass(frozen=True)
class Varier:
    images: ImageStore
    kinds: tuple[Variant, ...]
    seed: int

    def __call__(self, case: Case) -> list[Case]:
        films = [load(self.images, picture) for picture in case.pictures]
        return [self._varied(case, films, kind) for kind in self.kinds]

    def _varied(self, case: Case, films: list[Image.Image], kind: Variant) -> Case:
        chance = np.random.default_rng(int(content_hash((self.seed, case.id, kind)), 16))
        if kind is Variant.ROTATION:
            degrees = _either_way(chance) * chance.uniform(*_DEGREES)
            varied = [_rotated(film, degrees) for film in films]
            case = _with_boxes(case, lambda box: _rotated_box(box, films[0].size, degrees))
        else:
            varied = [_CHANGES[kind](film, chance) for film in films]
        kept = (keep(self.images, *both) for both in zip(varied, case.pictures, strict=True))
        return derived(case, kind.value, tuple(kept))


def _either_way(chance: np.random.Generator) -> int:
    return 1 if chance.random() < 0.5 else -1


def _exposed(film: Image.Image, chance: np.random.Generator) -> Image.Image:
    """A change of gamma, which unlike a gain clips nothing."""
    gamma = chance.uniform(*_GAMMA) ** _either_way(chance)
    return film.point(lambda level: round(255 * (level / 255) ** gamma))


def _noisy(film: Image.Image, chance: np.random.Generator) -> Image.Image:
    pixels = np.asarray(film, np.float32)
    noise = chance.standard_normal(pixels.shape, np.float32) * chance.uniform(*_NOISE_GREY_LEVELS)
    return Image.fromarray((pixels + noise).round().clip(0, 255).astype(np.uint8))


def _blurred(film: Image.Image, chance: np.random.Generator) -> Image.Image:
    radius = max(film.size) * chance.uniform(*_BLUR_SHARE_OF_SIDE)
    return film.filter(ImageFilter.GaussianBlur(radius))


def _coarser(film: Image.Image, chance: np.random.Generator) -> Image.Image:
    scale = chance.uniform(*_RESOLUTION)
    size = math.ceil(film.width * scale), math.ceil(film.height * scale)
    return film.resize(size, Image.Resampling.LANCZOS)


def _compressed(film: Image.Image, chance: np.random.Generator) -> Image.Image:
    film.save(data := io.BytesIO(), "JPEG", quality=int(chance.integers(*_JPEG_QUALITY)))
    return Image.open(data)


_CHANGES = {
    Variant.EXPOSURE: _exposed,
    Variant.NOISE: _noisy,
    Variant.BLUR: _blurred,
    Variant.RESOLUTION: _coarser,
    Variant.COMPRESSION: _compressed,
}


def _rotated(film: Image.Image, degrees: float) -> Image.Image:
    """Shrunk back into its frame, so that no apex or costophrenic angle is cut off."""
    turned = film.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    turned.thumbnail((max(film.size),) * 2, Image.Resampling.LANCZOS)
    return turned


def _rotated_box(box: Box, size: tuple[int, int], degrees: float) -> Box:
    """The upright box around the turned one. Positive is anticlockwise, and y points down."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn = np.array([[cos, sin], [-sin, cos]])
    corners = (np.array([(x, y) for x in box[::2] for y in box[1::2]]) - 0.5) * size
    placed = (corners @ turn.T / (np.abs(turn) @ size) + 0.5).clip(0, 1).round(6)
    x0, y0, x1, y1 = map(float, (*placed.min(axis=0), *placed.max(axis=0)))
    return x0, y0, x1, y1


def _with_boxes(case: Case, move: Callable[[Box], Box]) -> Case:
    gold, labels = case.gold, case.labels
    if gold:
        moved = (structs.replace(one, bbox=one.bbox and move(one.bbox)) for one in gold.findings)
        gold = structs.replace(gold, findings=tuple(moved))
    if labels:
        boxed = (structs.replace(one, bbox=one.bbox and move(one.bbox)) for one in labels.labels)
        labels = structs.replace(labels, labels=tuple(boxed))
    return structs.replace(case, gold=gold, labels=labels)
