"""Tiny films whose finding is a bright band, and simulated models that read them or do not."""

import io
import random

import numpy as np
from PIL import Image

from cxreval.domain.cases import Case, Picture
from tests.support.runs import save_cases

NORMAL = "No acute cardiopulmonary abnormality."
EFFUSION = "Small left pleural effusion."
HEART = "Mild cardiomegaly."
CRITICAL = "Large right pneumothorax."
REPORTS = (NORMAL, EFFUSION, HEART, CRITICAL)

SIZE = 64
_BAND = SIZE // len(REPORTS)


def film(number):
    pixels = np.random.default_rng(number).integers(60, 70, (SIZE, SIZE), np.uint8)
    start = number % len(REPORTS) * _BAND
    pixels[:, start : start + _BAND] += 120
    Image.fromarray(pixels).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def save_clinic(workspace, numbers, name="chest", vary=lambda number: {}):
    """Case `cN` has the report `REPORTS[N % 4]`, and a film that shows it."""
    cases = [
        Case(
            **{
                "id": f"c{number}",
                "patient": f"p{number}",
                "report": REPORTS[number % len(REPORTS)],
                "pictures": (Picture(workspace.home.images.put(film(number), "png")),),
                **vary(number),
            }
        )
        for number in numbers
    ]
    return save_cases(workspace, cases, name)


def sighted(call):
    image = Image.open(io.BytesIO(call.images[0])).convert("L").resize((len(REPORTS), 1))
    return REPORTS[int(np.argmax(np.asarray(image)))]


def terse(call):
    """Says nothing of the heart unless the prompt asks for its size."""
    seen = sighted(call)
    return NORMAL if seen == HEART and "heart size" not in call.text else seen


def guessing(call):
    """Reads nothing, yet its answer varies with the film and the prompt, as a sampled one would."""
    return random.Random(call.fingerprint).choice(REPORTS)
