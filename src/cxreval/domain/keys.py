"""Keyed hashes: stable within a workspace, and useless to anyone without its key."""

import hmac
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class WorkspaceKey:
    secret: bytes = field(repr=False)

    def digest(self, purpose: str, value: str) -> bytes:
        """32 bytes. `purpose` keeps the hashes of one value unlinkable across uses."""
        message = f"{purpose}\0{value}".encode("utf-8", "surrogatepass")
        return hmac.digest(self.secret, message, "sha256")

    def pseudonym(self, purpose: str, value: str) -> str:
        """A stand-in such as `patient-3fa94c1e07b2d658`."""
        return f"{purpose}-{self.digest(purpose, value)[:8].hex()}"
