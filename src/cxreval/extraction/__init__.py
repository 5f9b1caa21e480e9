"""Text to facts: clean, lay out, scan, split into phrases, settle cues, bind, link."""

from functools import cache

from cxreval.extraction.extractor import Extractor
from cxreval.lexicon import load_lexicon

__all__ = ["Extractor", "default_extractor"]


@cache
def default_extractor() -> Extractor:
    return Extractor(load_lexicon())
