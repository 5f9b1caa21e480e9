"""What a corpus says that the lexicon lacks."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from cxreval.domain.facts import Reading
from cxreval.lexicon.folding import fold


class UnreadClause(Struct, frozen=True):
    text: str
    reports: int
    looks_abnormal: bool


class Coverage(Struct, frozen=True):
    reports: int
    unread_share: float
    clauses: list[UnreadClause]
    """Those that look abnormal first, and then by the number of reports that have them."""


def rank_unread(readings: Iterable[tuple[str, Reading]]) -> Coverage:
    counts: Counter[str] = Counter()
    abnormal: set[str] = set()
    reports = characters = unread = 0
    for text, reading in readings:
        clauses = {span: " ".join(fold(text[slice(*span)]).split()) for span in reading.unread}
        counts.update(set(clauses.values()))
        abnormal.update(clauses[span] for span in reading.suspect)
        reports += 1
        characters += len(text)
        unread += sum(end - start for start, end in reading.unread)
    order = sorted(counts, key=lambda clause: (clause not in abnormal, -counts[clause], clause))
    ranked = [UnreadClause(clause, counts[clause], clause in abnormal) for clause in order]
    return Coverage(reports, unread / max(characters, 1), ranked)
