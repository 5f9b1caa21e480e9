"""Dividing a test set so that no patient is on both sides."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from cxreval.domain.cases import Case
from cxreval.domain.errors import UsageError
from cxreval.domain.versions import content_hash


def split(cases: Sequence[Case], shares: Mapping[str, float], seed: int) -> dict[str, list[Case]]:
    """Each part gets at least one patient, and as nearly its share of the cases as they allow.

    The outcome depends on the seed and the cases' ids, not on their order or the workspace's key.
    """
    if len(shares) < 2 or not all(0 < share < math.inf for share in shares.values()):
        raise UsageError("Give two or more parts, each with a share above 0: dev=0.3 test=0.7.")
    by_patient = defaultdict(list)
    for case in cases:
        by_patient[case.patient].append(case)
    groups = list(by_patient.values())
    if len(groups) < len(shares):
        raise UsageError(f"{len(groups)} patient(s) cannot be divided into {len(shares)} parts.")
    groups.sort(key=lambda group: content_hash((seed, min(case.id for case in group))))
    sizes = dict.fromkeys(sorted(shares), 0)
    part_of = {}
    for group in groups:
        part = min(sizes, key=lambda name: sizes[name] / shares[name])
        sizes[part] += len(group)
        part_of.update(dict.fromkeys((case.id for case in group), part))
    return {part: [case for case in cases if part_of[case.id] == part] for part in shares}
