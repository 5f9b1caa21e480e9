"""What goes to a scoring process and what comes back. It needs no database library."""

import msgspec

from cxreval.domain.cases import Case, GoldStatus
from cxreval.domain.flags import Flag
from cxreval.domain.scores import Score, Verdict

Values = tuple[object, ...]

_decode_case = msgspec.json.Decoder(Case).decode


class Unscored(msgspec.Struct, frozen=True, gc=False):
    """An item as it is stored, so that the decoding falls to whichever process scores it."""

    position: int
    case_id: str
    repeat: int
    reply_key: str
    outcome: str
    content: str
    sealed: bytes | None
    latency_s: float | None
    cost: float | None
    currency: str | None

    @property
    def case(self) -> Case:
        return _decode_case(self.content)


class Marks(msgspec.Struct, frozen=True, gc=False):
    """An item's score as rows, ready to be saved."""

    figures: Values
    answer_hash: int | None
    details: str
    verdicts: tuple[Values, ...]
    flags: tuple[Flag, ...]

    @classmethod
    def of(
        cls, case: Case, score: Score, flags: tuple[Flag, ...], answer_hash: int | None
    ) -> Marks:
        # The quotes of the answer may hold identifiers. Its spans give them back on reading.
        errors = tuple(msgspec.structs.replace(e, candidate_quote="") for e in score.errors)
        details = msgspec.json.encode(msgspec.structs.replace(score, errors=errors)).decode()
        figures = (
            score.total,
            *msgspec.structs.astuple(score.dimensions),
            score.normal_reference,
            case.gold_status is GoldStatus.DRAFT,
            score.unread_share,
        )
        rows = tuple(map(_verdict_values, score.verdicts))
        return cls((case.patient, *figures), answer_hash, details, rows, flags)


def _verdict_values(verdict: Verdict) -> Values:
    return (
        verdict.kind.value,
        verdict.concept,
        verdict.category.value,
        verdict.priority.value,
        verdict.side and verdict.side.value,
        verdict.region,
        verdict.credit,
        verdict.serious,
        verdict.said_concept,
    )
