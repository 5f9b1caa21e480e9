"""The names and defaults of experiments on a model."""

from enum import StrEnum

PROBE_CASES = 100
SEARCH_CALLS = 600


class Variant(StrEnum):
    """No flip and no crop: either would change what the film shows."""

    EXPOSURE = "exposure"
    NOISE = "noise"
    BLUR = "blur"
    RESOLUTION = "resolution"
    COMPRESSION = "compression"
    ROTATION = "rotation"


class Control(StrEnum):
    BLANK = "blank"
    SWAPPED = "swapped"
