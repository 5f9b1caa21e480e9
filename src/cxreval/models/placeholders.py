"""`{{ name }}` in prompts and request bodies. There is no logic, so a template can run nothing."""

import re
from collections.abc import Collection, Mapping

PLACEHOLDER = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")


def check_placeholders(template: str, known: Collection[str]) -> None:
    for name in PLACEHOLDER.findall(template):
        if name not in known:
            raise ValueError(f"{{{{ {name} }}}} is not available. Choose from: {', '.join(known)}")


def fill(template: str, values: Mapping[str, str]) -> str:
    """One pass: a value that looks like a placeholder stays text."""
    return PLACEHOLDER.sub(lambda match: values[match[1]], template)
