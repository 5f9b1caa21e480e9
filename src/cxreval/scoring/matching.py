"""Which of the answer's findings stands for each of the reference's, and what is left over."""

from msgspec import Struct

from cxreval.domain.facts import Assertion, Category
from cxreval.scoring.findings import PRIORITY, URGENT, Finding, may_coincide
from cxreval.scoring.likeness import Likeness
from cxreval.scoring.rubric import Rubric


class Match(Struct, gc=False):
    truth: Finding
    said: Finding
    credit: float
    """For naming the finding, and with fitting certainty."""
    likeness: float
    """For naming it, whatever the certainty."""
    only_possible: bool
    """The answer merely allows what the reference is sure of."""
    wrong_side: bool


class Invention(Struct, gc=False):
    said: Finding
    diagnosis: str | None = None
    """Set where the finding is real, and only this name for it is unsupported."""
    plausible: bool = False
    """The diagnosis could explain the finding, but is stated as a fact."""


class Matcher:
    def __init__(self, rubric: Rubric, likeness: Likeness) -> None:
        self._likeness = likeness
        self._credits = rubric.concepts
        self._certainty = rubric.certainty

    def match(
        self, truths: list[Finding], answers: list[Finding]
    ) -> tuple[dict[int, Match], list[Invention]]:
        """Matches are keyed by the `id` of the reference's finding."""
        options = []
        for truth in truths:
            related = set().union(*map(self._likeness.credits.__getitem__, truth.names))
            for said in answers:
                if not related.isdisjoint(said.names) and (option := self._compare(truth, said)):
                    options.append(option)
        options.sort(key=self._preference, reverse=True)
        matches: dict[int, Match] = {}
        uses: dict[int, list[Match]] = {}
        for option in options:
            earlier = uses.get(id(option.said), ())
            if id(option.truth) not in matches and self._may_use(option, earlier):
                matches[id(option.truth)] = option
                uses.setdefault(id(option.said), []).append(option)
        inventions = []
        for said in answers:
            grounds = uses.get(id(said)) or [
                option for option in options if option.said is said and self._supports(option)
            ]
            if grounds:
                inventions += self._unsupported_names(said, grounds[0].truth, truths)
            else:
                inventions.append(Invention(said))
        return matches, inventions

    def _compare(self, truth: Finding, said: Finding) -> Match | None:
        seen = named = likeness = 0.0
        only_possible = False
        for name, certainty in truth.names.items():
            best, sure, possible = self._earned(name, certainty, said, name in truth.diagnoses)
            # Seeing the sign, and raising the right diagnosis, is better than either alone.
            credit = sure + (1 - sure) * possible if possible > sure / 2 else sure
            if name not in truth.diagnoses:
                seen = max(seen, credit)
                continue
            likeness = max(likeness, best)
            if credit > named:
                named = credit
                only_possible = certainty is Assertion.PRESENT and sure < self._credits.hit_from
                only_possible = only_possible and possible > 0
        if not (seen or named):
            return None
        # The less sure the reference is of its diagnosis, the more its sign counts.
        firmness = max(self._certainty.weight[truth.names[name]] for name in truth.diagnoses)
        if len(truth.names) == len(truth.diagnoses):
            seen = named
        credit = (
            firmness * named + (1 - firmness) * seen if named else seen * self._credits.neighbouring
        )
        likeness = max(likeness, credit)
        wrong_side = bool(truth.side and said.side and truth.side is not said.side)
        # Something else, somewhere else, is no match.
        if likeness < self._credits.hit_from and (
            wrong_side or not may_coincide(truth, said, self._likeness)
        ):
            return None
        return Match(truth, said, credit, likeness, only_possible, wrong_side)

    def _earned(
        self, name: str, certainty: Assertion, said: Finding, is_diagnosis: bool
    ) -> tuple[float, float, float]:
        """For one of the reference's names: at best, by the answer's sure names, by the rest."""
        earned, by_certainty = self._likeness.credits[name], self._certainty.credit[certainty]
        best = sure = possible = 0.0
        for other, assertion in said.names.items():
            if not (credit := earned.get(other)):
                continue
            vague = (
                credit < self._credits.equivalent or self._likeness.lexicon.concepts[other].generic
            )
            mere_sign = vague and other in self._likeness.signs[name]
            if is_diagnosis and mere_sign and other not in said.diagnoses:
                credit = min(credit, self._credits.sign_for_diagnosis)  # It is put down to another.
            best = max(best, credit)
            if assertion is Assertion.POSSIBLE:
                possible = max(possible, credit * by_certainty[assertion])
            else:
                sure = max(sure, credit * by_certainty[assertion])
        return best, sure, possible

    def _preference(self, option: Match) -> tuple[float, bool]:
        credit = option.credit * (0.49 if option.wrong_side else 1.0)
        coincide = may_coincide(option.truth, option.said, self._likeness)
        return credit * (1.0 if coincide else 0.8), option.truth.side is option.said.side

    def _may_use(self, option: Match, earlier: list[Match] | tuple[()]) -> bool:
        """One finding of the answer can cover two of the reference only if it really says both."""
        if not earlier:
            return True
        if option.wrong_side:
            return (
                all(match.wrong_side for match in earlier)
                and option.likeness >= self._credits.hit_from
            )
        if option.truth.twin is earlier[0].truth:
            return True
        if not may_coincide(option.truth, option.said, self._likeness):
            return False
        if option.truth.concept.category is Category.OTHER:
            return True
        if option.truth.concept.category is Category.DEVICE:
            return option.said.concept.group  # "Lines and tubes" stands for each of them.
        # The reference has this diagnosis too, and did not take it for the cause of this sign.
        signs = self._likeness.signs
        own = [name for name in option.said.names if option.truth.concept.id not in signs[name]]
        earned = [self._likeness.credits[name] for name in option.truth.diagnoses]
        return any(row.get(name, 0.0) >= self._credits.sibling for row in earned for name in own)

    def _supports(self, option: Match) -> bool:
        """Whether the reference accounts for a finding that another one matched better."""
        if option.wrong_side or not may_coincide(option.truth, option.said, self._likeness):
            return False
        if option.said.concept.category is Category.OTHER or option.said.concept.group:
            return True
        known = option.truth.names.keys()
        return (
            option.likeness >= self._credits.sign_for_diagnosis or option.said.concept.id in known
        )

    def _unsupported_names(
        self, said: Finding, truth: Finding, truths: list[Finding]
    ) -> list[Invention]:
        """A hedged differential is free, unless it leaves out the reference's own diagnosis."""
        graver = PRIORITY[said.priority] > PRIORITY[truth.priority] + 1
        if len(said.names) == 1:
            named = max(
                self._likeness.credits[name].get(said.concept.id, 0) for name in truth.names
            )
            alarming = graver and named < self._credits.vaguer
            return [Invention(said, said.concept.id)] if alarming else []
        likeness, concepts = self._likeness, self._likeness.lexicon.concepts
        own = {concepts[name].category for name in said.names}
        diagnosed = [
            concepts[name].category
            for name in truth.diagnoses
            if len(truth.names) > 1 or likeness.signs[name]
        ]
        of_another_kind = own.isdisjoint(concepts[name].category for name in truth.diagnoses)
        diagnosed = [category for category in diagnosed if category not in _SIGNS]
        leaves_out = bool(diagnosed) and own.isdisjoint(diagnosed)
        unsupported = []
        for name in said.diagnoses:
            best = max(
                likeness.credits[known].get(name, 0.0)
                for finding in truths
                for known in finding.diagnoses
            )
            known = any(name in finding.names for finding in truths)
            minor = (
                concepts[name].category is Category.OTHER
                and PRIORITY[concepts[name].priority] < URGENT
            )
            if known or minor or best >= self._credits.vaguer:
                continue
            plausible = not leaves_out and best >= self._credits.sibling and not graver
            offered = of_another_kind and not plausible and said.names[name] is Assertion.PROBABLE
            if leaves_out or offered or said.names[name] is Assertion.PRESENT:
                unsupported.append(Invention(said, name, plausible))
        return unsupported


_SIGNS = (Category.OPACITY, Category.NODULE, Category.MASS, Category.CAVITY, Category.OTHER)
