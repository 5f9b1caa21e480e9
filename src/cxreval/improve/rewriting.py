"""A model's rewrite of a prompt. It is told of the faults in our words, and sees no report."""

import re
from collections.abc import Sequence

from cxreval.domain.errors import UsageError
from cxreval.improve.suggestions import Suggestion
from cxreval.models.placeholders import PLACEHOLDER
from cxreval.models.prompts import Prompt, parse_prompt

_REQUEST = """\
A vision model writes chest X-ray reports from this prompt:

<prompt>
{prompt}
</prompt>

Compared with radiologists' reports, its answers had these faults, the costliest first:

{faults}

Rewrite the prompt so that the model makes fewer of these errors, and no new ones. Keep its \
language, every placeholder in double braces, and any [system] and [user] lines. Add no other \
placeholder, and do not tell the model what it will find. Reply with the whole new prompt between \
<prompt> and </prompt>."""
_FAULT = "- {0.fault}, in {0.cases} of {0.of} cases. One remedy: {0.addition}"
_REWRITE = re.compile(r".*<prompt>(.*?)</prompt>", re.DOTALL)
_MOST_FAULTS = 8


def request(prompt: Prompt, faults: Sequence[Suggestion]) -> str:
    listed = "\n".join(map(_FAULT.format, faults[:_MOST_FAULTS]))
    return _REQUEST.format(prompt=prompt.source, faults=listed)


def rewritten(prompt: Prompt, reply: str) -> Prompt | None:
    """None where the reply holds no usable prompt, or one that asks with other placeholders."""
    if not (found := _REWRITE.match(reply)):
        return None
    try:
        new = parse_prompt(prompt.name, found[1])
    except UsageError:
        return None
    same = set(PLACEHOLDER.findall(new.source)) == set(PLACEHOLDER.findall(prompt.source))
    return new if same else None
