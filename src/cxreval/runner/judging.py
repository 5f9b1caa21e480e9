"""A second judge's opinions on replies, each asked for once and then kept."""

from collections.abc import Iterator, Sequence

import msgspec

from cxreval.compliance import Judge
from cxreval.domain.errors import InputError
from cxreval.domain.flags import Flag
from cxreval.runner.marking import reply_text
from cxreval.runner.stores import Stores
from cxreval.store import scorings
from cxreval.store.marks import Marks, Unscored

# Opinions are stored after each batch, so this many at most are paid for again after a crash.
_BATCH = 64

Marked = tuple[Unscored, Marks]


def second_opinions(
    stores: Stores, judge: Judge, version: str, page: Sequence[Marked]
) -> Iterator[tuple[Unscored, Marks | InputError]]:
    """The marks with the judge's flags added. `version` covers the judge and the first checker."""
    for start in range(0, len(page), _BATCH):
        batch = page[start : start + _BATCH]
        with stores.database.read() as connection:
            kept = scorings.stored_judgements(connection, version, [i.reply_key for i, _ in batch])
        opinions: dict[str, tuple[Flag, ...] | InputError] = dict(kept)
        if new := [(i, marks) for i, marks in batch if i.sealed and i.reply_key not in kept]:
            opinions |= _ask(stores, judge, version, new)
        for item, marks in batch:
            flags = opinions.get(item.reply_key, marks.flags)
            if isinstance(flags, InputError):
                yield item, flags
            else:
                yield item, msgspec.structs.replace(marks, flags=flags)


def _ask(
    stores: Stores, judge: Judge, version: str, batch: Sequence[Marked]
) -> dict[str, tuple[Flag, ...] | InputError]:
    reviewed = judge.review([(reply_text(stores.key, item), marks.flags) for item, marks in batch])
    opinions = dict(zip((item.reply_key for item, _ in batch), reviewed, strict=True))
    with stores.database.write() as connection:
        for key, flags in opinions.items():
            if not isinstance(flags, InputError):
                scorings.save_judgement(connection, version, key, flags)
    return opinions
