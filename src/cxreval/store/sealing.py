"""Encryption of models' text at rest, under the workspace's key."""

import os
from dataclasses import dataclass
from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from cxreval.domain.errors import InputError
from cxreval.domain.keys import WorkspaceKey

_NONCE_BYTES = 12


@dataclass(frozen=True, slots=True)
class Sealer:
    """AES-256-GCM, with a random nonce in front of each text."""

    key: WorkspaceKey

    def seal(self, text: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + _cipher(self.key).encrypt(nonce, text.encode("utf-8", "replace"), None)

    def unseal(self, sealed: bytes) -> str:
        nonce, body = sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:]
        try:
            return _cipher(self.key).decrypt(nonce, body, None).decode()
        except InvalidTag, ValueError:
            raise InputError(
                "A stored reply is damaged or was edited. Restore a backup, or run with --fresh."
            ) from None


@lru_cache(maxsize=8)
def _cipher(key: WorkspaceKey) -> AESGCM:
    return AESGCM(key.digest("seal", ""))
