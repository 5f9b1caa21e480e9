"""The manual's pages, read for their examples. docs/contributing.md gives the convention."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]

_MARKDOWN = MarkdownIt().enable("table")
_DIRECTIVE = re.compile(r"<!-- (?:save as (?P<file>\S+)|not run: (?P<excuse>.+?)) -->")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    file: str | None
    excuse: str | None


@cache
def _tokens(page):
    return _MARKDOWN.parse(page.read_text(encoding="utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page):
    tokens = _tokens(page)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("fence", "code_block"):
            above = before.content if before and before.type == "html_block" else ""
            directive = _DIRECTIVE.search(above)
            file, excuse = directive.groups() if directive else (None, None)
            yield Block(f"{page.name}:{token.map[0] + 1}", token.info, token.content, file, excuse)


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    """Where its links and pictures point."""
    return [
        token.attrs[key] for token in _inline(page) for key in token.attrs.keys() & {"href", "src"}
    ]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = _tokens(page)
    titles = (tokens[at + 1].content for at, one in enumerate(tokens) if one.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def command_lines(block):
    return [line for line in block.text.replace("\\\n", " ").splitlines() if line.strip()]
