"""A lexicon, ready to scan with."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from cxreval.lexicon import roles
from cxreval.lexicon.automaton import Automaton
from cxreval.lexicon.entries import Concept, Section
from cxreval.lexicon.folding import fold
from cxreval.lexicon.layering import Table, Vocabulary, Words
from cxreval.lexicon.roles import Term
from cxreval.lexicon.spelling import forms, plurals, respellings

GAP_MARK = "\x1f"
"""Stands for a space between Chinese characters, which many writers use as a comma."""
STOP_MARK = "\x1e"
"""Stands between the members of a JSON object, and between the cells of a table."""

_PUNCTUATION = {
    ",": roles.COMMA,
    "(": roles.COMMA,
    ")": roles.COMMA,
    ":": roles.COLON,
    "、": roles.LIST,
    "/": roles.OR,
    GAP_MARK: roles.GAP,
    STOP_MARK: roles.STOP,
}
_NOUNS = roles.FINDING | roles.ANATOMY | roles.REGION | roles.THING | roles.UNIT
_ENTRY_ROLES = {
    "concepts": roles.FINDING,
    "anatomy": roles.ANATOMY,
    "states": roles.STATE,
    "regions": roles.REGION,
    "descriptors": roles.DESCRIPTOR,
    "levels": roles.LEVEL,
}
_VALUE_ROLES = {
    "hedges": roles.HEDGE,
    "sides": roles.SIDE,
    "other_sides": roles.OTHER_SIDE,
    "severities": roles.SEVERITY,
    "changes": roles.CHANGE,
    "trends": roles.TREND,
    "comparatives": roles.COMPARATIVE,
    "units": roles.UNIT,
}


class Lexicon:
    """The vocabulary, and the tables that the reader and the scorer look things up in."""

    def __init__(
        self, words: Vocabulary, layers: Sequence[Table], version: str, sources: tuple[str, ...]
    ) -> None:
        self.words = words
        self.version = version
        self.sources = sources
        """The text of each user's file."""
        self.concepts = words.concepts
        self.regions = words.regions
        self.descriptors = words.descriptors
        self.terms = Automaton(self._meanings(layers))
        self.headings: Automaton[Section] = Automaton(_by_form(words.headings))
        self.plain = frozenset(forms(words.plain["words"])).union(*forms(words.plain["characters"]))

    def __reduce__(self) -> tuple[Any, ...]:
        from cxreval.lexicon import lexicon_from_sources

        return lexicon_from_sources, (self.sources,)

    @cached_property
    def lineage(self) -> dict[str, tuple[str, ...]]:
        """Each concept, then its ancestors."""
        return {key: _lineage(key, self.concepts) for key in self.concepts}

    @cached_property
    def formed(self) -> dict[tuple[str, str], Concept]:
        """The finding that an anatomy in a state amounts to. A part falls back on its whole."""
        own = {
            (part, state): concept
            for concept in self.concepts.values()
            for part, states in concept.formed.items()
            for state in states
        }
        return {
            (part, state.id): own[whole, state.like or state.id]
            for part in self.words.anatomy
            for whole in reversed(_lineage(part, self.words.anatomy))
            for state in self.words.states.values()
            if (whole, state.like or state.id) in own
        }

    @cached_property
    def signs(self) -> dict[str, frozenset[str]]:
        """What each concept can explain. A sign of the same category stands for its kinds too."""
        kinds: dict[str, set[str]] = {key: set() for key in self.concepts}
        for key, lineage in self.lineage.items():
            for ancestor in lineage:
                if self.concepts[ancestor].category is self.concepts[key].category:
                    kinds[ancestor].add(key)
        return {
            key: frozenset(kind for sign in concept.signs for kind in kinds[sign]) - kinds[key]
            for key, concept in self.concepts.items()
        }

    def shaped(self, descriptors: Iterable[str]) -> list[str]:
        """The findings that a shadow with these descriptors is."""
        shapes = [shape for key in descriptors if (shape := self.descriptors[key]).concept]
        clear = [shape for shape in shapes if not shape.vague] or shapes
        return list(dict.fromkeys(shape.concept for shape in clear if shape.concept))

    def contexts(self, indication: str) -> frozenset[str]:
        """The clinical settings that an indication names, such as trauma."""
        return frozenset(context for context, _, _ in self._contexts.find(fold(indication)))

    @cached_property
    def questions(self) -> Automaton[str]:
        return Automaton(_by_form(self.words.questions))

    @cached_property
    def _contexts(self) -> Automaton[str]:
        return Automaton(_by_form(self.words.contexts))

    def _meanings(self, layers: Sequence[Table]) -> dict[str, Term]:
        """A later file wins a term, and a written form wins over a derived one."""
        written = {mark: Term(role) for mark, role in _PUNCTUATION.items()}
        derived: dict[str, Term] = {}
        for layer in layers:
            for term, spelled in meanings(layer, self.words):
                if term.role == roles.SIDE:
                    written.update({form: _with_side(written.get(form), term) for form in spelled})
                else:
                    written.update(dict.fromkeys(spelled, term))
                if term.role & _NOUNS:
                    plural = Term(term.role, term.value, plural=True)
                    derived.update({many: plural for one in spelled for many in plurals(one)})
        known = derived | written
        spellings = {usual: others[0] for usual, others in self.words.spellings.items() if others}
        return {new: known[old] for new, old in respellings(known, spellings).items()} | known


def meanings(layer: Table, words: Vocabulary) -> Iterator[tuple[Term, list[str]]]:
    """Each meaning that one file gives words to, with those words."""
    for kind, role in _ENTRY_ROLES.items():
        for key, entry in layer.get(kind, {}).items():
            names = entry.get("names", ()) if role == roles.FINDING else ()
            yield Term(role, getattr(words, kind)[key]), forms([*names, *entry.get("terms", ())])
    for kind, role in _VALUE_ROLES.items():
        for value in getattr(words, kind):
            yield Term(role, value), forms(layer.get(kind, {}).get(value, ()))
    for key, terms in layer.get("numbers", {}).items():
        yield Term(roles.NUMBER, (float(key),)), forms(terms)
    for key, terms in layer.get("cues", {}).items():
        yield Term(roles.CUES[key], plural=key == "plural_verb"), forms(terms)


def _with_side(earlier: Term | None, side: Term) -> Term:
    if earlier is None or not earlier.role & (roles.REGION | roles.ANATOMY):
        return side
    return Term(earlier.role, earlier.value, side=side.value)


def _by_form(table: Mapping[Any, Words]) -> dict[str, Any]:
    return {form: key for key, terms in table.items() for form in forms(terms)}


def _lineage(key: str, entries: Mapping[str, Any]) -> tuple[str, ...]:
    line = [key]
    while (parent := entries[line[-1]].parent) and parent not in line:
        line.append(parent)
    return tuple(line)
