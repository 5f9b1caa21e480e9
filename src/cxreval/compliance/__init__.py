"""Leaked identifiers, improper wording and false certainty, in Chinese and English."""

from cxreval.compliance.checker import Checker, check, default_checker
from cxreval.compliance.judge import Judge
from cxreval.compliance.own_identifiers import OwnIdentifiers, identifier_hashes
from cxreval.compliance.phi import Scrubber, mask, redact

__all__ = [
    "Checker",
    "Judge",
    "OwnIdentifiers",
    "Scrubber",
    "check",
    "default_checker",
    "identifier_hashes",
    "mask",
    "redact",
]
