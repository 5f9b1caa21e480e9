"""Finding burned-in text."""

from cxreval.domain.facts import Box
from cxreval.imaging.pixels import Grey
from cxreval.imaging.text_models import detect


def find_text(shown: Grey) -> tuple[Box, ...]:
    import cv2
    import numpy as np

    grey = shown if shown.ndim == 2 else shown.max(axis=2)
    small = cv2.resize(grey, (640, 640), interpolation=cv2.INTER_AREA)
    heat = detect(small)
    _, _, stats, _ = cv2.connectedComponentsWithStats((heat > 0.3).astype(np.uint8))
    return tuple(
        (
            max(x - h, 0) / 640,
            max(y - h, 0) / 640,
            min(x + w + h, 640) / 640,
            min(y + 2 * h, 640) / 640,
        )
        for x, y, w, h, _ in stats[1:].tolist()
        if w > 2 * h and h < 30
    )
