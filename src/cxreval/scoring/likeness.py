"""How far one concept, region or wording can stand for another."""

import re
from collections.abc import Callable, Iterable, Mapping

from cxreval.domain.facts import Category
from cxreval.lexicon import Lexicon
from cxreval.lexicon.entries import Attribute, Concept
from cxreval.lexicon.folding import fold
from cxreval.scoring.rubric import Rubric

_MIXED = (Category.OTHER, Category.DEVICE)
_NOT_A_LETTER = re.compile(r"[\W\d_]+")


class _OnDemand[Value](dict[str, Value]):
    def __init__(self, work_out: Callable[[str], Value]) -> None:
        self._work_out = work_out

    def __missing__(self, key: str) -> Value:
        value = self[key] = self._work_out(key)
        return value


class Likeness:
    """Each concept's relations are worked out when it is first met."""

    def __init__(self, rubric: Rubric, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self._credits = rubric.concepts
        self._distinct = self._with_kinds(rubric.concepts.distinct_pairs)
        self._equivalent = {frozenset(pair) for pair in rubric.concepts.equivalent_pairs}
        self.credits = _OnDemand(self._row)
        """What each concept earns where the reference has this one. The rest earn nothing."""
        self.kin = _OnDemand(self._kin)
        """The concepts that, in one report, are other words for this one."""
        self.signs = _OnDemand(self._signs)

    def _row(self, reference: str) -> dict[str, float]:
        concepts = self.lexicon.concepts
        credited = (
            (key, self._credit(concepts[reference], said)) for key, said in concepts.items()
        )
        return {key: credit for key, credit in credited if credit}

    def _kin(self, key: str) -> frozenset[str]:
        return frozenset(
            other
            for other, credit in self.credits[key].items()
            if credit >= self._credits.equivalent or other in self.lexicon.lineage[key]
        )

    def _signs(self, key: str) -> frozenset[str]:
        signs = self.lexicon.signs[key]
        return frozenset(sign for sign in signs if frozenset((key, sign)) not in self._distinct)

    def _with_kinds(self, pairs: Iterable[tuple[str, str]]) -> set[frozenset[str]]:
        lineage = self.lexicon.lineage
        return {
            frozenset((one, other))
            for first, second in pairs
            for one in lineage
            if first in lineage[one] and (one == first or second not in lineage[one])
            for other in lineage
            if second in lineage[other] and (other == second or first not in lineage[other])
        }

    def _credit(self, truth: Concept, said: Concept) -> float:
        pair = frozenset((truth.id, said.id))
        if truth is said or pair in self._equivalent:
            return 1.0
        if pair in self._distinct:
            return 0.0
        rates, lineage = self._credits, self.lexicon.lineage
        above_truth, above_said = lineage[truth.id], lineage[said.id]
        if truth.id in above_said:
            return rates.more_specific
        if said.id in truth.same or truth.id in said.same:
            return rates.equivalent
        if said.id in above_truth:
            return (
                rates.sign_for_diagnosis if said.group and said.category in _MIXED else rates.vaguer
            )
        return max(self._by_sign(truth, said), self._by_family(truth, said))

    def _by_sign(self, truth: Concept, said: Concept) -> float:
        signs = self.lexicon.signs
        if said.id in signs[truth.id]:
            return self._credits.sign_for_diagnosis
        if truth.id not in signs[said.id]:
            return 0.0
        # An effusion can look like an opacity, but a reference that meant one would have said so.
        plausible = truth.system is said.system or truth.category is Category.OTHER
        return self._credits.diagnosis_for_sign if plausible else self._credits.neighbouring

    def _by_family(self, truth: Concept, said: Concept) -> float:
        concepts, lineage, rates = self.lexicon.concepts, self.lexicon.lineage, self._credits
        above_truth = [concepts[key] for key in lineage[truth.id]]
        above_said = [concepts[key] for key in lineage[said.id]]
        shared = next((above for above in above_truth if above.id in lineage[said.id]), None)
        if shared is not None and shared.group:
            listed = said.id in truth.near or truth.id in said.near
            return rates.neighbouring if listed or shared.category not in _MIXED else 0.0
        if shared is not None:
            return rates.sibling
        for relation, credit in (("same", rates.sibling), ("near", rates.neighbouring)):
            for line, others in ((above_truth, lineage[said.id]), (above_said, lineage[truth.id])):
                if any(key in others for above in line for key in getattr(above, relation)):
                    return credit
        return 0.0


def agreement(
    one: str, other: str, table: Mapping[str, Attribute], same: float, near: float
) -> float:
    """Of two regions, or two descriptors."""
    if one == other:
        return 1.0
    first, second = table.get(one), table.get(other)
    if first is None or second is None:
        return 0.0
    if other in first.same or one in second.same:
        return same
    return near if other in first.near or one in second.near else 0.0


def pieces(text: str) -> frozenset[str]:
    """Runs of three letters, or of two characters, by which unread clauses are compared."""
    letters = _NOT_A_LETTER.sub("", fold(text))
    length = 3 if letters.isascii() else 2
    runs = zip(*[letters[at:] for at in range(length)], strict=False)
    return frozenset(map("".join, runs)) or frozenset((letters,))


def shared_wording(one: frozenset[str], other: frozenset[str]) -> float:
    """Dice's coefficient."""
    return 2 * len(one & other) / (len(one) + len(other))
