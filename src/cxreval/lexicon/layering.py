"""Laying lexicon files over one another, and checking the result."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from cxreval.domain.errors import UsageError
from cxreval.domain.facts import Assertion, Change, Severity, Side
from cxreval.files.settings import parse_toml
from cxreval.lexicon import roles
from cxreval.lexicon.entries import (
    INHERITED,
    Anatomy,
    Attribute,
    Concept,
    Level,
    Section,
    State,
    System,
)

Words = tuple[str, ...]
Table = dict[str, Any]

_SEPARATOR = re.compile(r"[,，、\n]")
_ENTRY_TABLES = ("concepts", "anatomy", "states", "regions", "descriptors", "levels")
_LISTS = ("terms", "includes", "signs", "same", "near", "normal", "right_sites", "wrong_sites")


class Vocabulary(Struct, frozen=True, forbid_unknown_fields=True):
    """Every file's tables, merged."""

    concepts: dict[str, Concept]
    anatomy: dict[str, Anatomy]
    states: dict[str, State]
    regions: dict[str, Attribute]
    descriptors: dict[str, Attribute]
    levels: dict[str, Level]
    cues: dict[str, Words]
    hedges: dict[Assertion, Words]
    sides: dict[Side, Words]
    other_sides: dict[str, Words]
    severities: dict[Severity, Words]
    changes: dict[Change, Words]
    trends: dict[Change, Words]
    comparatives: dict[Change, Words]
    units: dict[str, Words]
    numbers: dict[int, Words]
    headings: dict[Section, Words]
    questions: dict[str, Words]
    contexts: dict[str, Words]
    plain: dict[str, Words]
    spellings: dict[str, Words]


def parse(text: str, source: str) -> Table:
    """One file's tables, with every list of words as a list."""
    tables = parse_toml(text, dict[str, dict[str, Any]], source)
    for kind, table in tables.items():
        for key, value in table.items():
            if kind not in _ENTRY_TABLES:
                table[key] = _words(value)
            elif isinstance(value, dict):
                value.update(
                    {name: _words(value[name]) for name in _LISTS if name in value}, id=key
                )
                if isinstance(formed := value.get("formed"), dict):
                    value["formed"] = {part: _words(states) for part, states in formed.items()}
    return tables


def _words(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [word for part in _SEPARATOR.split(value) if (word := part.strip())]


def merge(layers: Iterable[Table]) -> Vocabulary:
    """Later layers add to lists, and replace anything else."""
    merged: Table = {}
    for layer in layers:
        merged = _overlay(merged, layer)
    concepts = merged["concepts"]
    merged["concepts"] = {key: _inherit(key, concepts, ()) for key in concepts}
    try:
        vocabulary = msgspec.convert(merged, Vocabulary, strict=False, str_keys=True)
    except msgspec.ValidationError as error:
        raise UsageError(_name_the_entry(merged) or str(error)) from None
    for problem in _dangling(vocabulary):
        raise UsageError(problem)
    return vocabulary


def _overlay(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {
            key: value if key == "names" else _overlay(below.get(key), value)
            for key, value in above.items()
        }
    return below + above if isinstance(below, list) and isinstance(above, list) else above


def _inherit(key: str, concepts: Mapping[str, Any], children: tuple[str, ...]) -> Any:
    entry = concepts[key]
    if not isinstance(entry, dict) or not isinstance(parent := entry.get("parent"), str):
        return entry
    if parent not in concepts or parent in children:
        raise UsageError(f"[concepts.{key}]: its parent {parent!r} is unknown, or its own child.")
    above = _inherit(parent, concepts, (*children, key))
    return {name: above[name] for name in INHERITED if name in above} | entry


def _name_the_entry(merged: Table) -> str | None:
    """msgspec says what is wrong, but not under which key."""
    for field in msgspec.structs.fields(Vocabulary):
        for key, value in merged[field.name].items():
            try:
                msgspec.convert({key: value}, field.type, strict=False, str_keys=True)
            except msgspec.ValidationError as error:
                return f"[{field.name}.{key}]: {str(error).replace('$[...].', '')}."
    return None


def _dangling(words: Vocabulary) -> Iterator[str]:
    """References to entries that do not exist."""
    for kind, key, targets, known in _references(words):
        for target in targets:
            if target is not None and target not in known:
                yield f"[{kind}.{key}]: {target!r} is not defined. Check its spelling."


def _references(words: Vocabulary) -> Iterator[tuple[str, str, Iterable[str | None], Any]]:
    concepts, descriptors = words.concepts, words.descriptors
    conditions = {*descriptors, *words.regions, *words.anatomy, *System}
    for key, c in concepts.items():
        related = (*c.includes, *c.signs, *c.same, *c.near, *c.becomes.values(), c.misplaced)
        yield "concepts", key, (*related, *c.beside, *c.beside.values()), concepts
        yield "concepts", key, c.formed, words.anatomy
        yield "concepts", key, (s for states in c.formed.values() for s in states), words.states
        yield "concepts", key, c.becomes, conditions
        yield "concepts", key, c.right_sites + c.wrong_sites, descriptors
    for key, part in words.anatomy.items():
        yield "anatomy", key, part.normal, concepts
        yield "anatomy", key, (part.parent,), words.anatomy
        yield "anatomy", key, (part.region,), words.regions
        yield "anatomy", key, (part.site,), descriptors
    for key, state in words.states.items():
        yield "states", key, (state.alone,), concepts
        yield "states", key, (state.like,), words.states
        yield "states", key, (state.descriptor,), descriptors
    for kind, table in (("regions", words.regions), ("descriptors", descriptors)):
        for key, attribute in table.items():
            yield kind, key, attribute.same + attribute.near, table
            yield kind, key, (attribute.concept,), concepts
    for key, level in words.levels.items():
        yield "levels", key, (level.lobe, level.zone), words.regions
    for key in words.cues:
        yield "cues", key, (key,), roles.CUES
    for key in words.units:
        yield "units", key, (key,), roles.UNITS
