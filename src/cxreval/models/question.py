"""What a model is sent. It has no room for a reference."""

from msgspec import Struct

from cxreval.domain.references import PatientContext


class Question(Struct, frozen=True, gc=False):
    text: str
    system: str = ""
    images: tuple[bytes, ...] = ()
    """PNG or JPEG."""
    case_id: str = ""
    """For finding a recorded answer. It is never sent."""
    context: PatientContext = PatientContext()


def media_type(image: bytes) -> str:
    return "image/jpeg" if image.startswith(b"\xff\xd8") else "image/png"
