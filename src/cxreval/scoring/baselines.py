"""Answers that never look at the film. A model has to beat them."""

from cxreval.domain.facts import Category
from cxreval.lexicon import Lexicon

ALWAYS_NORMAL = "The heart and lungs are normal. No acute cardiopulmonary abnormality."


def list_everything(lexicon: Lexicon) -> str:
    """A report of one finding from every category."""
    names = (lexicon.concepts[key].name for key in Category if key is not Category.OTHER)
    return " ".join(f"There is {name}." for name in names)
