"""What an HTTP error means: wait and retry, stop the run, or give up on this one case."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from cxreval.domain.replies import Outcome, Reply
from cxreval.models.failures import ModelUnusableError, Setback, TransientError
from cxreval.models.keys import without_key

_QUOTED = 400
_LEGALLY_BLOCKED = 451

# Vendors' codes and phrases. They are searched for in any provider's errors, because gateways
# pass one vendor's errors on in another's format.
_BLOCKED = re.compile(
    r"content_filter|content_policy_violation|ResponsibleAIPolicyViolation|"  # OpenAI, Azure
    r"data_?inspection_?failed|"  # DashScope
    r"content filtering policy",  # Anthropic
    re.IGNORECASE,
)
_WRONG_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")  # Gemini, with HTTP 400
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_hard_limit_reached|billing_not_active|"  # OpenAI
    r"Arrearage|"  # DashScope
    r"credit balance is too low|spend_limit_reached|specified (\w+ )?API usage limits"  # Anthropic
)
_DAILY_QUOTA = re.compile(r'"quotaId":\s*"[^"]*PerDay')  # Gemini
# DashScope says `insufficient_quota` of a passing throttle.
_DASHSCOPE = re.compile(r"aliyun|alibabacloud|Allocated quota exceeded")
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')  # Gemini


class Rejection(msgspec.Struct, frozen=True):
    """A response whose status is not 2xx."""

    url: str
    status: int
    headers: Mapping[str, str]
    body: str

    def as_reply(self, key_variable: str | None, key: str | None) -> Reply:
        """The case's reply, unless the fault is passing or lies with every case."""
        # The key goes before the text is cut, or half of it could stay.
        said = f"HTTP {self.status}: {without_key(_message(self.body), key)[:_QUOTED]}"
        said = said.rstrip(".: ")
        if self.status == _LEGALLY_BLOCKED or (self.status < 500 and _BLOCKED.search(self.body)):
            return Reply(Outcome.BLOCKED, detail=said)
        if fix := self._fix(said, key_variable):
            raise ModelUnusableError(fix)
        if self.status == 429:
            raise TransientError(said, Setback.THROTTLED, self._retry_after())
        if self.status in (408, 409) or self.status >= 500:
            raise TransientError(said, Setback.FAILED, self._retry_after())
        return Reply(Outcome.ERROR, detail=said)

    def _fix(self, said: str, key_variable: str | None) -> str | None:
        if self.status < 400:
            return (
                f"{self.url} redirects (HTTP {self.status}), and redirects are never followed. "
                "Set base_url to the final address."
            )
        if self.status == 401 or _WRONG_KEY.search(self.body):
            # Not quoted: vendors repeat the two ends of the key.
            return f"the server turned down the API key (HTTP {self.status}). " + (
                f"Put a valid key in the environment variable {key_variable}."
                if key_variable
                else "None was sent: put it in an environment variable named by api_key_env."
            )
        throttle = self.status == 429 and _DASHSCOPE.search(self.url + self.body)
        if self.status == 402 or (_NO_CREDIT.search(self.body) and not throttle):
            return f"{said}. The account's quota is used up. Add credit or raise its limit."
        if _DAILY_QUOTA.search(self.body):
            return f"{said}. Today's quota is used up. Raise it, or run again tomorrow."
        if self.status in (403, 407):
            return f"{said}. Check that the key in api_key_env may use this model from here."
        if self.status in (404, 405):
            return f"{said}. Check `model` and base_url; the request went to {self.url}"
        return None

    def _retry_after(self) -> float | None:
        hint = self.headers.get("retry-after", "")
        delay = _RETRY_DELAY.search(self.body)
        for text, unit in (
            (self.headers.get("retry-after-ms", ""), 0.001),
            (hint, 1),
            (delay[1] if delay else "", 1),
        ):
            with suppress(ValueError):
                if math.isfinite(seconds := float(text) * unit):
                    return seconds
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(hint)
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
        return None


def _message(body: str) -> str:
    """The sentence inside the usual error objects, or else the whole body."""
    try:
        value: Any = msgspec.json.decode(body)
    except msgspec.DecodeError, RecursionError:
        return body
    for name in ("error", "detail", "message"):
        if isinstance(value, dict):
            value = value.get(name, value)
    return value if isinstance(value, str) else body
