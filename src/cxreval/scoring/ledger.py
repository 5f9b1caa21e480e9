"""The rubric's formula, kept so that every lost point can be traced to its cause."""

from math import prod
from operator import attrgetter

from msgspec import Struct

from cxreval.domain.facts import Priority, Span
from cxreval.domain.scores import Deduction, Dimension, Dimensions
from cxreval.scoring.detail import FALSE_DETAILS, Fault
from cxreval.scoring.findings import PRIORITY
from cxreval.scoring.logic import CHECKS, Check
from cxreval.scoring.reports import Report
from cxreval.scoring.rubric import Rubric

type _Three = tuple[float, float, float]

_CONTENT = (Dimension.DETECTION, Dimension.LOCALISATION, Dimension.DESCRIPTION)
_NEGLIGIBLE = 1e-9
_WEIGHTS, _POINTS = attrgetter("weights"), attrgetter("points")


class Subject(Struct, frozen=True, gc=False):
    """The finding that a loss is about."""

    label: str
    concept: str | None = None
    priority: Priority | None = None
    reference_span: Span | None = None
    candidate_span: Span | None = None


class _Loss(Struct, gc=False):
    rule: str
    dimension: Dimension
    subject: Subject
    message: str
    weights: _Three = (0.0, 0.0, 0.0)
    """The priority weight lost in each of the first three dimensions."""
    charged: _Three = (0.0, 0.0, 0.0)
    """The same, as it counts in the total."""
    invented: float = 0.0
    serious: float = 0.0
    factor: float = 1.0
    points: float = 0.0


class Ledger:
    def __init__(self, rubric: Rubric) -> None:
        self._rubric = rubric
        self._losses: list[_Loss] = []
        self._reference = self._detectable = self._matched = 0.0
        self._checks: list[Check] = []

    def missed(
        self, subject: Subject, weight: float, rule: str, message: str, factor: float = 1.0
    ) -> None:
        """`factor` multiplies the total, for a grave finding."""
        counted = self._count(subject, weight)
        lost = (counted, weight, weight)
        self._losses.append(
            _Loss(rule, Dimension.DETECTION, subject, message, lost, lost, factor=factor)
        )

    def matched(
        self,
        subject: Subject,
        weight: float,
        overall: list[Fault],
        place: list[Fault],
        look: list[Fault],
    ) -> None:
        """`overall` faults cost in all three dimensions, and the others in their own.

        A false detail misleads, so in the total it also costs part of the other dimensions.
        """
        measured = charged = (self._count(subject, weight), weight, weight)
        self._matched += weight
        spreads = self._rubric.total.false_detail_costs
        for dimension, faults in zip(_CONTENT, (overall, place, look), strict=True):
            for rule, keeps, message in faults:
                own = Dimension.LOCALISATION if rule == "wrong_side" else dimension
                shares = _shares(dimension, rule, 1 - keeps, 0.0)
                lost, measured = _take(measured, shares)
                if rule in FALSE_DETAILS:
                    shares = _shares(dimension, rule, 1 - keeps, spreads)
                cost, charged = _take(charged, shares)
                self._losses.append(_Loss(rule, own, subject, message, lost, cost))

    def invented(
        self, subject: Subject, weight: float, rule: str, message: str, serious: float
    ) -> None:
        loss = _Loss(
            rule, Dimension.HALLUCINATION, subject, message, invented=weight, serious=serious
        )
        self._losses.append(loss)

    def checked(self, check: Check, subject: Subject | None) -> None:
        self._checks.append(check)
        if subject is not None:
            weights = self._rubric.weights
            points = weights.logic / self._all_weights * (1 - check.credit) / CHECKS
            self._losses.append(
                _Loss(check.rule, Dimension.LOGIC, subject, check.message, points=points)
            )

    def close(
        self, truth: Report, answer: Report
    ) -> tuple[float, Dimensions, tuple[Deduction, ...]]:
        totals = (self._detectable, self._reference, self._reference)
        logic = (
            sum(check.credit for check in self._checks) / len(self._checks)
            if self._checks
            else None
        )
        if not self._losses:
            detection, place, look = (1.0 if total else None for total in totals)
            return 1.0, Dimensions(detection, place, look, logic, 0.0), ()
        lost = map(sum, zip(*map(_WEIGHTS, self._losses), strict=True))
        detection, place, look = map(_kept, lost, totals, strict=True)
        total = self._charge_content(totals)
        total, hallucination = self._charge_inventions(total)
        total = self._charge_grave_misses(total)
        dimensions = Dimensions(detection, place, look, logic, hallucination)
        return max(0.0, round(total, 9)), dimensions, self._deductions(truth, answer)

    @property
    def _all_weights(self) -> float:
        weights = self._rubric.weights
        return weights.detection + weights.localisation + weights.description + weights.logic

    def _count(self, subject: Subject, weight: float) -> float:
        """Add a reference finding, and return what it weighs for detection."""
        floor = PRIORITY[self._rubric.total.detection_from]
        counted = weight if PRIORITY[subject.priority or Priority.LOW] >= floor else 0.0
        self._reference += weight
        self._detectable += counted
        return counted

    def _charge_content(self, totals: tuple[float, float, float]) -> float:
        weights, rest = self._rubric.weights, self._rubric.total.rest_of_film
        own = (weights.detection, weights.localisation, weights.description)
        first, second, third = (
            weight / self._all_weights / (total + rest) if total else 0.0
            for weight, total in zip(own, totals, strict=True)
        )
        for loss in self._losses:
            loss.points += (
                first * loss.charged[0] + second * loss.charged[1] + third * loss.charged[2]
            )
        return 1 - sum(map(_POINTS, self._losses))

    def _charge_inventions(self, total: float) -> tuple[float, float]:
        rules = self._rubric.invention
        inventions = [loss for loss in self._losses if loss.invented]
        if not inventions:
            return total, 0.0
        share = 0.0
        if rules.proportional:
            weights = [self._below_a_miss(loss.invented) for loss in inventions]
            share = sum(weights) / (self._matched + rules.cushion + sum(weights))
            _spread(total * share, inventions, weights)
            total *= 1 - share
        if not rules.each:
            return total, round(share, 9)
        flat = min(rules.cap, rules.each * sum(loss.serious for loss in inventions))
        _spread(min(flat, total), inventions, [loss.serious for loss in inventions])
        return max(0.0, total - flat), min(1.0, round(share + flat, 9))

    def _below_a_miss(self, weight: float) -> float:
        """In a long report the formula would make an invention dearer than a miss."""
        rubric = self._rubric
        content = 1 - rubric.weights.logic / self._all_weights
        miss = 0.98 * content * weight / (max(self._reference, weight) + rubric.total.rest_of_film)
        if self._reference < 1 or miss >= 1:
            return weight
        return min(weight, miss / (1 - miss) * (self._reference + rubric.invention.cushion))

    def _charge_grave_misses(self, total: float) -> float:
        misses = [loss for loss in self._losses if loss.factor < 1]
        if not misses:
            return total
        kept = prod(loss.factor for loss in misses)
        _spread(total * (1 - kept), misses, [1 - loss.factor for loss in misses])
        return total * kept

    def _deductions(self, truth: Report, answer: Report) -> tuple[Deduction, ...]:
        """The two halves of a bilateral finding give one deduction."""
        merged: dict[tuple[str, Subject, str], _Loss] = {}
        for loss in self._losses:
            if (
                first := merged.setdefault((loss.rule, loss.subject, loss.message), loss)
            ) is not loss:
                first.points += loss.points
        return tuple(
            Deduction(
                loss.rule,
                loss.dimension,
                round(loss.points, 9),
                f"{loss.subject.label}: {loss.message}",
                loss.subject.concept,
                loss.subject.priority,
                loss.subject.reference_span,
                truth.quote(loss.subject.reference_span),
                loss.subject.candidate_span,
                answer.quote(loss.subject.candidate_span),
            )
            for loss in sorted(merged.values(), key=_POINTS, reverse=True)
            if loss.points > _NEGLIGIBLE
        )


def _shares(dimension: Dimension, rule: str, share: float, spreads: float) -> _Three:
    """What a fault takes of a finding in each of the first three dimensions."""
    if dimension is Dimension.DETECTION:
        return share, 1.0 if rule == "wrong_side" else share, share
    other = share * spreads
    return (other, share, other) if dimension is Dimension.LOCALISATION else (other, other, share)


def _take(left: _Three, shares: _Three) -> tuple[_Three, _Three]:
    """What is taken, and what is then left."""
    first, second, third = left[0] * shares[0], left[1] * shares[1], left[2] * shares[2]
    return (first, second, third), (left[0] - first, left[1] - second, left[2] - third)


def _kept(lost: float, total: float) -> float | None:
    return max(0.0, round(1 - lost / total, 9)) if total else None


def _spread(points: float, losses: list[_Loss], weights: list[float]) -> None:
    if whole := sum(weights):
        for loss, weight in zip(losses, weights, strict=True):
            loss.points += points * weight / whole
