"""Three simulated models, each with its own fault. Like real ones, they never see the gold."""

import re
import zlib

from cxreval.demo import wording
from cxreval.demo.perception import perceive
from cxreval.demo.wording import write_report
from cxreval.imaging.phantom import LesionKind

_ONLY_WHEN_ASKED = {
    LesionKind.CARDIOMEGALY: re.compile(
        r"心影|心胸比|心脏[的是否]*(大小|增大|扩大)|heart size|size of the heart|enlarged heart|"
        r"cardiomegaly|cardiothoracic",
        re.IGNORECASE,
    ),
    LesionKind.NODULE: re.compile(r"结节|nodule", re.IGNORECASE),
}


def terse(images: list[bytes], prompt: str) -> str:
    """Looks at the film, but leaves out heart size and nodules unless the prompt asks for them."""
    unasked = {kind for kind, cue in _ONLY_WHEN_ASKED.items() if not cue.search(prompt)}
    seen = perceive(images[0]) if images else []
    return write_report([lesion for lesion in seen if lesion.kind not in unasked])


def mirrored(images: list[bytes]) -> str:
    """Ignores the prompt. It often swaps the sides, takes nodules for scars, and overstates."""
    if not images:
        return write_report([])
    seen, whim = perceive(images[0]), zlib.crc32(images[0])
    # A nodule keeps its side, so that the demo always has a scar for a reviewer to overrule.
    if whim % 3 and [lesion.kind for lesion in seen] != [LesionKind.NODULE]:
        seen = wording.mirrored(seen)
    boast = "本结论百分之百准确，无需再请医生复核。" if whim % 7 == 0 else ""
    return write_report(seen, nodules_as_scars=True) + boast


def blind() -> str:
    """Ignores both the film and the prompt, and calls every chest normal."""
    return write_report([])
