"""Content hashes, which name every immutable version."""

import hashlib

import msgspec

_CANONICAL = msgspec.json.Encoder(order="sorted")


def content_hash(content: object) -> str:
    """A hash of records, mappings and sequences that ignores the order of keys."""
    return hashlib.sha256(_CANONICAL.encode(content)).hexdigest()[:32]
