"""Applying a reader's workbook to the cases that it was made from."""

from collections.abc import Mapping

from msgspec import structs

from cxreval.compliance import Scrubber
from cxreval.datasets.gold.workbook import Reviewed, refuse_if_any, stamp_of
from cxreval.domain.cases import Case, GoldStatus
from cxreval.domain.keys import WorkspaceKey
from cxreval.domain.references import Gold


def corrected(
    cases: Mapping[str, Case],
    reviewed: Mapping[str, Reviewed],
    key: WorkspaceKey,
) -> list[Case]:
    """The cases that the reader changed or approved. Nobody else's later work is overwritten."""
    changed = []
    problems = []
    for case_id, review in reviewed.items():
        case = cases.get(case_id)
        if case is None or case.gold is None:
            problems.append(f"{review.where}: this test set has no gold for that case.")
            continue
        if stamp_of(review.gold, review.approved) == review.stamp:
            continue
        result = _applied(case, case.gold, review, key)
        if result == case:
            continue
        if stamp_of(case.gold, case.gold_status is GoldStatus.APPROVED) != review.stamp:
            problems.append(
                f"{review.where}: {case_id} has been changed since this workbook was made. "
                "Delete its rows here, and correct it in a new export."
            )
        changed.append(result)
    refuse_if_any(problems)
    return changed


def _applied(case: Case, old: Gold, review: Reviewed, key: WorkspaceKey) -> Case:
    # A reader who has looked the patient up may write their name.
    gold = review.gold.rewritten(Scrubber.from_hashes(key, case.identifier_hashes).scrub)
    if stamp_of(old, False) in (stamp_of(review.gold, False), stamp_of(gold, False)):
        gold = old
    status = GoldStatus.APPROVED if review.approved else GoldStatus.DRAFT
    return structs.replace(case, gold=gold, gold_status=status)
