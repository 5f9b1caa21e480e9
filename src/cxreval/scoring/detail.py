"""How well a matched finding is placed and described."""

from collections.abc import Iterator, Sequence

from cxreval.domain.facts import Box, Category, Change, Severity
from cxreval.lexicon import Lexicon
from cxreval.lexicon.entries import Laterality, System
from cxreval.scoring.findings import Finding
from cxreval.scoring.likeness import agreement
from cxreval.scoring.rubric import Rubric

Fault = tuple[str, float, str]
"""A rule, the share of the credit that it leaves, and what is wrong."""

FALSE_DETAILS = frozenset(
    (
        "wrong_region",
        "wrong_severity",
        "wrong_size",
        "wrong_change",
        "change_reversed",
        "wrong_descriptor",
    )
)
"""The rules for a detail that is stated wrongly, and not just left out."""

_STEPS = {Severity.TRACE: 0.5, Severity.MILD: 1.0, Severity.MODERATE: 2.0, Severity.SEVERE: 3.0}
_DIRECTION = {
    Change.NEW: 1,
    Change.WORSE: 1,
    Change.STABLE: 0,
    Change.BETTER: -1,
    Change.RESOLVED: -1,
}
_GOES_WITHOUT_SAYING = frozenset(
    ("well_placed", "acute", "single", "undisplaced", "too_deep", "too_shallow")
)


class Details:
    def __init__(self, rubric: Rubric, lexicon: Lexicon) -> None:
        self._place = rubric.localisation
        self._credits = rubric.description
        self._lexicon = lexicon
        self._lobes = {level.lobe for level in lexicon.words.levels.values()}

    def localisation(self, truth: Finding, said: Finding) -> Iterator[Fault]:
        place = self._place
        diffuse = Laterality.DIFFUSE in (truth.concept.laterality, said.concept.laterality)
        midline = Laterality.MIDLINE in (truth.concept.laterality, said.concept.laterality)
        if truth.side and not said.side and not midline and not (diffuse and truth.twin):
            minor = truth.concept.system not in (System.LUNG, System.PLEURA, System.BONE)
            kept = place.region_omitted if minor or diffuse or truth.twin else place.side_omitted
            yield "side_omitted", kept, f"no side is given, and it is on the {truth.side}"
        if truth.regions:
            yield from self._regions(
                truth, said, minor=diffuse or truth.concept.system is not System.LUNG
            )
        if truth.bbox and said.bbox:
            overlap = _overlap(truth.bbox, said.bbox)
            if overlap < place.box_overlap:
                kept = place.wrong_region + (1 - place.wrong_region) * overlap / place.box_overlap
                yield "box_overlap", kept, f"the boxes overlap by only {overlap:.0%}"

    def description(self, truth: Finding, said: Finding) -> Iterator[Fault]:
        if truth.severity and truth.severity is not said.severity:
            yield self._severity(truth.severity, said)
        # A device's size is how far its tip lies from a landmark, which its position sums up.
        measured = said.size_mm or truth.concept.system is not System.DEVICE
        if truth.size_mm and truth.size_mm != said.size_mm and measured:
            yield from self._size(truth.size_mm, said)
        if truth.change is not said.change:
            yield self._change(truth.change, said.change)
        if truth.descriptors:
            yield from self._descriptors(truth, said)
        if len(truth.names) > 1:
            yield from self._signs(truth, said)

    def _regions(self, truth: Finding, said: Finding, minor: bool) -> Iterator[Fault]:
        place, table = self._place, self._lexicon.regions
        axes = {key: self._axis(key) for key in truth.regions + said.regions}
        for axis in dict.fromkeys(axes[key] for key in truth.regions):
            wanted = [key for key in truth.regions if axes[key] == axis]
            given = [key for key in said.regions if axes[key] == axis]
            lesser = axis == "depth"
            if not given:
                if not lesser and axis is not None:
                    kept = place.minor_region_omitted if minor else place.region_omitted
                    yield (
                        "region_omitted",
                        kept,
                        f"it is not placed in the {_names(wanted, self._lexicon)}",
                    )
                continue
            # Zones overlap lobes, but where both name a lobe, the lobes decide.
            if self._lobes.intersection(wanted) and self._lobes.intersection(given):
                wanted, given = (
                    [key for key in keys if key in self._lobes] for keys in (wanted, given)
                )
            grid = [
                [
                    agreement(a, b, table, place.compatible_region, place.neighbouring_region)
                    for b in given
                ]
                for a in wanted
            ]
            found = sum(map(max, grid)) / len(wanted)
            right = sum(map(max, zip(*grid, strict=True))) / len(given)
            if (agreed := (found + right) / 2) < 1:
                floor = place.region_omitted if lesser else place.wrong_region
                rule = "wrong_region" if agreed < place.compatible_region else "other_region_name"
                where = f"{_names(given, self._lexicon)}, not {_names(wanted, self._lexicon)}"
                yield rule, floor + (1 - floor) * agreed, f"it is placed in the {where}"

    def _axis(self, region: str) -> str | None:
        """Ribs and vertebrae are numbered, and so are not in the lexicon."""
        known = self._lexicon.regions.get(region)
        return known.axis if known else "rib" if region.startswith("rib") else "vertebra"

    def _severity(self, wanted: Severity, said: Finding) -> Fault:
        rates = self._credits
        if said.severity is None:
            return "severity_omitted", rates.severity_omitted, f"it is not called {wanted}"
        gap = abs(_STEPS[wanted] - _STEPS[said.severity])
        steps = 0 if gap < 1 else 1 if gap == 1 else 2
        return (
            "wrong_severity",
            rates.severity_steps[steps],
            f"it is {wanted}, not {said.severity}",
        )

    def _size(self, wanted: float, said: Finding) -> Iterator[Fault]:
        rates, given = self._credits, said.size_mm
        if given is None:
            yield "size_omitted", rates.size_omitted, f"its size, {wanted:g} mm, is not given"
            return
        error = abs(wanted - given) / max(wanted, given)
        if error > rates.size_tolerance and abs(wanted - given) > rates.size_tolerance_mm:
            kept = 1 - (error - rates.size_tolerance) / (rates.size_limit - rates.size_tolerance)
            yield "wrong_size", max(kept, 0.0), f"it measures {wanted:g} mm, not {given:g} mm"

    def _change(self, wanted: Change | None, given: Change | None) -> Fault:
        rates = self._credits
        if wanted is None:
            kept = rates.change_minor if given is Change.STABLE else rates.change_unsupported
            return "change_unsupported", kept, f"the reference does not call it {given}"
        if given is None:
            kept = rates.change_minor if wanted is Change.STABLE else rates.change_omitted
            return "change_omitted", kept, f"it is not called {wanted}"
        gap = abs(_DIRECTION[wanted] - _DIRECTION[given])
        kept = (rates.change_minor, rates.change_wrong, rates.change_reversed)[gap]
        return (
            "change_reversed" if gap == 2 else "wrong_change",
            kept,
            f"it is {wanted}, not {given}",
        )

    def _descriptors(self, truth: Finding, said: Finding) -> Iterator[Fault]:
        rates, table = self._credits, self._lexicon.descriptors
        omitted = []
        for axis in dict.fromkeys(table[key].axis for key in truth.descriptors):
            if axis is None:
                continue
            wanted = [key for key in truth.descriptors if table[key].axis == axis]
            given = [key for key in said.descriptors if table[key].axis == axis]
            if not given:
                omitted += [key for key in wanted if key not in _GOES_WITHOUT_SAYING]
                continue
            near = rates.descriptor_neighbouring
            agreed = max(agreement(a, b, table, 1.0, near) for a in wanted for b in given)
            if agreed < 1:
                message = f"it is {table[wanted[0]].name}, not {table[given[0]].name}"
                yield "wrong_descriptor", agreed or rates.descriptor_wrong, message
        if omitted:
            names = ", ".join(table[key].name for key in omitted)
            yield (
                "descriptor_omitted",
                rates.descriptor_omitted,
                f"it is not described as {names}",
            )

    def _signs(self, truth: Finding, said: Finding) -> Iterator[Fault]:
        """A cavity is part of the tuberculosis that holds it, but worth a mention of its own."""
        concepts = self._lexicon.concepts
        given = {concepts[name].category for name in said.names}
        for name in truth.names:
            if name not in truth.diagnoses and concepts[name].category in _NOTABLE - given:
                yield (
                    "sign_omitted",
                    self._credits.descriptor_omitted,
                    f"its {concepts[name].name} is not mentioned",
                )
                return


_NOTABLE = {Category.CAVITY, Category.MASS, Category.NODULE, Category.HILAR_ENLARGEMENT}


def _names(regions: Sequence[str], lexicon: Lexicon) -> str:
    table = lexicon.regions
    return " and ".join(
        table[key].name if key in table else key.replace("_", " ") for key in regions
    )


def _overlap(one: Box, other: Box) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    height = min(one[3], other[3]) - max(one[1], other[1])
    shared = max(width, 0.0) * max(height, 0.0)
    union = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)) - shared
    return shared / union if union > 0 else 0.0
