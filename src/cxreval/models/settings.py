"""A `[models.NAME]` table. Each provider extends one of these records with its own settings."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta, Struct, field

from cxreval.models.prices import Price

Concurrency = Annotated[int, Meta(ge=1, le=1024)]


class ModelSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a model is called. None of this changes what it answers."""

    provider: str
    concurrency: Concurrency = 8
    requests_per_minute: Annotated[float, Meta(gt=0)] | None = None
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 180.0
    """Seconds for one attempt."""
    max_retries: Annotated[int, Meta(ge=0, le=100)] = 8
    backoff: Annotated[float, Meta(ge=0, le=60)] = 0.5
    """Seconds before the first retry. Each later wait is twice as long."""
    api_key_env: str | None = None
    external: bool = False
    simulated: bool = False
    price: Price | str | None = None
    """The user's own price, or the vendor whose list price applies."""


class HttpSettings(ModelSettings, frozen=True, kw_only=True):
    base_url: str
    model: str = ""

    def __post_init__(self) -> None:
        # No message quotes the URL, which may hold a password.
        try:
            parts = urlsplit(self.base_url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("base_url must look like http://127.0.0.1:8000/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError(
                "base_url is stored with each run, so it may hold no password, ? or #. "
                "Put the key in an environment variable, and name that in api_key_env"
            )


class ChatSettings(HttpSettings, frozen=True, kw_only=True):
    """What is not set is not sent, and the server's own default applies."""

    model: Annotated[str, Meta(min_length=1)]
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    extra_body: dict[str, Any] = field(default_factory=dict)
    """Merged into the request's JSON."""
