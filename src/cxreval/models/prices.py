"""What a call costs. An unknown price or cost is None, never 0."""

from typing import Annotated

from msgspec import Meta, Struct

from cxreval.domain.replies import Usage
from cxreval.domain.versions import content_hash

Amount = Annotated[float, Meta(ge=0, le=1e12)]


class Price(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Token rates are for a million tokens."""

    input: Amount | None = None
    output: Amount | None = None
    cached_input: Amount | None = None
    """The same as `input` unless given."""
    call: Amount | None = None
    currency: Annotated[str, Meta(min_length=1, max_length=12)] = "USD"

    def __post_init__(self) -> None:
        if (self.input is None) != (self.output is None) or (self.input, self.call) == (None, None):
            raise ValueError("a price needs both `input` and `output`, or `call`")

    @property
    def version(self) -> str:
        return content_hash(self)

    def cost(self, usage: Usage | None) -> float | None:
        if self.input is None or self.output is None:
            return self.call
        if usage is None:
            return None
        cached = min(usage.cached_tokens, usage.input_tokens)
        tokens = (
            (usage.input_tokens - cached) * self.input
            + cached * (self.input if self.cached_input is None else self.cached_input)
            + usage.output_tokens * self.output
        )
        return tokens / 1e6 + (self.call or 0.0)


def list_price(model: str, *, vendor: str | None = None, url: str | None = None) -> Price | None:
    """Today's price in the table that genai-prices bundles, by vendor or by the vendor's URL."""
    import genai_prices
    from genai_prices.types import TieredPrices

    snapshot = genai_prices.data_snapshot.get_snapshot()
    try:
        listed = snapshot.calc(genai_prices.Usage(), model, vendor, url, None).model_price
    except LookupError:
        return None

    def rate(name: str) -> float | None:
        value = getattr(listed, name)
        # Higher tiers begin at prompts far longer than a few films.
        base = value.base if isinstance(value, TieredPrices) else value
        return None if base is None else float(base)

    if rate("input_mtok") is None or rate("output_mtok") is None:
        return None
    thousand_calls = rate("requests_kcount")
    return Price(
        input=rate("input_mtok"),
        output=rate("output_mtok"),
        cached_input=rate("cache_read_mtok"),
        call=None if thousand_calls is None else thousand_calls / 1000,
    )
