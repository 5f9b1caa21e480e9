"""From what a provider says of a reply to its outcome."""

import re
from collections.abc import Mapping

from msgspec import structs

from cxreval.domain.replies import Outcome, Reply, Usage
from cxreval.models.keys import without_key
from cxreval.models.refusals import is_refusal

_LONGEST_DETAIL = 900
_REASONS = {
    Outcome.OK: "stop end_turn stop_sequence eos eos_token",
    Outcome.TRUNCATED: "length max_tokens model_length model_context_window_exceeded",
    Outcome.REFUSED: "refusal",
    Outcome.BLOCKED: (
        "content_filter sensitive safety recitation blocklist prohibited_content spii "
        "image_safety image_prohibited_content image_recitation model_armor"
    ),
}
FINISH_REASONS: Mapping[str, Outcome] = {
    **{outcome.value: outcome for outcome in Outcome},
    **{reason: outcome for outcome, reasons in _REASONS.items() for reason in reasons.split()},
}
"""Every provider's words, in lower case. No two providers use one word for different things."""

_THINKING = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
# PostgreSQL cannot store the first, and UTF-8 cannot encode the others.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def finished(
    reason: str | None,
    text: str,
    usage: Usage | None = None,
    served_model: str | None = None,
    reasons: Mapping[str, Outcome] = FINISH_REASONS,
) -> Reply:
    """A reply that ended for this reason. An unknown reason may hide a cut, so it is an error."""
    outcome = reasons.get((reason or "").strip().lower())
    if outcome is None:
        return Reply(Outcome.ERROR, text, f"unknown finish reason: {reason}", usage, served_model)
    detail = "" if outcome is Outcome.OK else f"finish reason: {reason}"
    return Reply(outcome, text, detail, usage, served_model)


def settle(reply: Reply, key: str | None) -> Reply:
    """The reply as it may be stored. Providers call blank text and refusals in prose a success."""
    text = _UNSTORABLE.sub("\ufffd", without_key(reply.text, key))
    outcome, detail = reply.outcome, presentable(reply.detail, key)
    if outcome is Outcome.OK:
        answer = without_thinking(text)
        if not answer.strip():
            outcome, detail = Outcome.EMPTY, "the reply holds no answer"
        elif is_refusal(answer):
            outcome, detail = Outcome.REFUSED, "the reply declines, and reports nothing"
    served = reply.served_model and presentable(reply.served_model, key)
    return structs.replace(reply, outcome=outcome, text=text, detail=detail, served_model=served)


def without_thinking(text: str) -> str:
    thinking = _THINKING.match(text)
    return text[thinking.end() :] if thinking else text


def presentable(message: str, key: str | None) -> str:
    """A server's words as one short line, with no key and no control characters."""
    line = " ".join(without_key(message, key).split())[:_LONGEST_DETAIL]
    return line if line.isprintable() else "".join(filter(str.isprintable, line))
