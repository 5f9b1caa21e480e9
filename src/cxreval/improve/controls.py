"""Two questions that a model can only get right by not looking: no film, and the wrong film."""

import random
from collections.abc import Sequence

from msgspec import structs
from PIL import Image

from cxreval.domain.cases import Case
from cxreval.domain.errors import UsageError
from cxreval.domain.experiments import Control
from cxreval.domain.facts import Priority
from cxreval.improve.variants import derived, keep, load
from cxreval.scoring import Scorer
from cxreval.store.images import ImageStore

FILM_OF = "film_of"
"""The tag that names the patient whose film a swapped case shows. A purge follows it."""

_GREY = "#808080"


def blank(case: Case, images: ImageStore) -> Case:
    """Of the film's own size, so that the model is sent as many tokens."""
    films = ((load(images, picture), picture) for picture in case.pictures)
    greys = (keep(images, Image.new(film.mode, film.size, _GREY), like) for film, like in films)
    return derived(case, Control.BLANK.value, tuple(greys))


def swapped(cases: Sequence[Case], scorer: Scorer, seed: int) -> list[Case]:
    """Each case with the films of another patient whose findings differ, where there is one.

    Swapping one normal film for another would cost nothing even to a model that looks.
    """
    findings = [_findings(case, scorer) for case in cases]
    uses = [0] * len(cases)
    order = random.Random(seed).sample(range(len(cases)), len(cases))
    result = []
    for case, own in zip(cases, findings, strict=True):
        donors = [at for at in order if findings[at] != own and cases[at].patient != case.patient]
        if donors:
            at = min(donors, key=lambda at: (cases[at].view != case.view, uses[at]))
            uses[at] += 1
            result.append(_with_films_of(case, cases[at]))
    if not result:
        raise UsageError(
            "The controls need patients whose findings differ, and these all have the same. "
            "Use more cases, or a more varied test set."
        )
    return result


def _findings(case: Case, scorer: Scorer) -> frozenset[tuple[str, str | None]]:
    found = scorer.findings(case.reference, case.context)
    return frozenset((f.category, f.side) for f in found if f.priority is not Priority.EXPECTED)


def _with_films_of(case: Case, donor: Case) -> Case:
    other = derived(case, Control.SWAPPED.value, donor.pictures, **{FILM_OF: donor.patient})
    # A name that the model reads off this film is the donor's.
    hashes = tuple(dict.fromkeys(case.identifier_hashes + donor.identifier_hashes))
    return structs.replace(other, identifier_hashes=hashes)
