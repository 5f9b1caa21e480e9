"""Saving and reading test sets. The caller owns the transaction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, Select, func, insert, select

from cxreval.domain.cases import Case, DatasetVersion, GoldStatus, Origin
from cxreval.domain.errors import InputError, NotFoundError, UsageError
from cxreval.domain.versions import content_hash
from cxreval.store.sql import note_growth
from cxreval.store.tables.datasets import case_contents, dataset_cases, dataset_tags, datasets

_PAGE = 500
_NAME = re.compile(r"\w[\w. -]{0,99}(?<! )")
_LABEL = re.compile(r"(.*)@([0-9]{1,9})")
_decode_case = msgspec.json.Decoder(Case).decode


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot name a test set. Use up to 100 letters, digits, spaces, "
            "'.', '-' and '_', starting with a letter or digit."
        )


def save_version(
    connection: Connection,
    name: str,
    cases: Iterable[Case],
    *,
    origin: Origin | None = None,
    note: str = "",
    parent_id: int | None = None,
) -> DatasetVersion:
    """Freeze the cases as the next version, unless the newest one holds exactly these."""
    check_name(name)
    members = _hashed(name, cases)
    digest = content_hash(sorted(case_hash for case_hash, _ in members))
    earlier = list_versions(connection, name)
    if earlier and earlier[-1].hash == digest:
        return earlier[-1]
    row = {
        "name": name,
        "number": earlier[-1].number + 1 if earlier else 1,
        "hash": digest,
        "size": len(members),
        "created_at": datetime.now(UTC),
        "note": note,
        "parent_id": parent_id,
        "origin": msgspec.json.encode(origin or Origin()).decode(),
    }
    dataset_id = connection.execute(insert(datasets).returning(datasets.c.id), row).scalar_one()
    for number, page in enumerate(_pages(members)):
        _insert_contents(connection, page)
        _insert_members(connection, dataset_id, number * _PAGE, page)
    note_growth(connection, len(members), dataset_cases, case_contents)
    return version_by_id(connection, dataset_id)


def _hashed(name: str, cases: Iterable[Case]) -> list[tuple[str, Case]]:
    members: dict[str, tuple[str, Case]] = {}
    for case in cases:
        if case.id in members:
            raise InputError(f"Test set {name} would hold the id {case.id!r} twice.")
        members[case.id] = (content_hash(case), case)
    if not members:
        raise InputError(f"Test set {name} would hold no case, so nothing was saved.")
    return list(members.values())


def _pages[Item](items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while page := list(islice(remaining, _PAGE)):
        yield page


def _insert_contents(connection: Connection, page: Sequence[tuple[str, Case]]) -> None:
    query = select(case_contents.c.hash).where(case_contents.c.hash.in_([h for h, _ in page]))
    stored = set(connection.scalars(query))
    rows = [
        {"hash": digest, "patient": case.patient, "content": msgspec.json.encode(case).decode()}
        for digest, case in page
        if digest not in stored
    ]
    if rows:
        connection.execute(insert(case_contents), rows)


def _insert_members(
    connection: Connection, dataset_id: int, start: int, page: Sequence[tuple[str, Case]]
) -> None:
    rows = [
        {
            "dataset_id": dataset_id,
            "position": position,
            "case_id": case.id,
            "case_hash": digest,
            "patient": case.patient,
            "age": case.age,
            "sex": case.sex and case.sex.value,
            "view": case.view,
            "gold_status": case.gold_status.value,
        }
        for position, (digest, case) in enumerate(page, start)
    ]
    connection.execute(insert(dataset_cases), rows)
    tags = [
        {"dataset_id": dataset_id, "case_id": case.id, "name": name, "value": value}
        for _, case in page
        for name, value in case.tags.items()
    ]
    if tags:
        connection.execute(insert(dataset_tags), tags)


def _version(row: Row[Any]) -> DatasetVersion:
    fields = dict(row._mapping)
    # SQLite keeps no zone; the time was written in UTC.
    fields["created_at"] = row.created_at.replace(tzinfo=row.created_at.tzinfo or UTC)
    fields["origin"] = msgspec.json.decode(row.origin, type=Origin)
    return DatasetVersion(**fields)


def list_versions(connection: Connection, name: str | None = None) -> list[DatasetVersion]:
    """By name, oldest first."""
    query = select(datasets).order_by(datasets.c.name, datasets.c.number)
    if name is not None:
        query = query.where(datasets.c.name == name)
    return [_version(row) for row in connection.execute(query)]


def version_by_id(connection: Connection, dataset_id: int) -> DatasetVersion:
    return _version(connection.execute(select(datasets).where(datasets.c.id == dataset_id)).one())


def find_version(connection: Connection, label: str) -> DatasetVersion:
    """`name` is the newest version, and `name@2` the second."""
    numbered = _LABEL.fullmatch(label)
    name = numbered[1] if numbered else label
    versions = list_versions(connection, name)
    if not versions:
        names = connection.scalars(select(datasets.c.name).distinct().order_by(datasets.c.name))
        known = ", ".join(names)
        hint = f"There are: {known}." if known else "Add one with `cxreval dataset import`."
        raise NotFoundError(f"No test set is named {name!r}. {hint}")
    for version in reversed(versions):
        if not numbered or version.number == int(numbered[2]):
            return version
    raise NotFoundError(f"There is no {label}. The newest version is {versions[-1].label}.")


def _contents(dataset_id: int) -> Select[Any]:
    return (
        select(case_contents.c.content)
        .join_from(dataset_cases, case_contents)
        .where(dataset_cases.c.dataset_id == dataset_id)
    )


def case_page(connection: Connection, dataset_id: int, start: int, count: int) -> list[Case]:
    position = dataset_cases.c.position
    query = _contents(dataset_id).where(position >= start, position < start + count)
    return [_decode_case(content) for content in connection.scalars(query.order_by(position))]


def iter_cases(
    connection: Connection, dataset_id: int, *, limit: int | None = None
) -> Iterator[Case]:
    """In the order in which they were saved, a page at a time, with no cursor left open."""
    last = select(func.max(dataset_cases.c.position)).where(
        dataset_cases.c.dataset_id == dataset_id
    )
    starts = range(0, (connection.scalar(last) or 0) + 1, _PAGE)
    cases = (case for start in starts for case in case_page(connection, dataset_id, start, _PAGE))
    return islice(cases, limit)


def get_cases(connection: Connection, dataset_id: int, case_ids: Iterable[str]) -> dict[str, Case]:
    """Those of the ids that the version holds."""
    cases = (
        _decode_case(content)
        for page in _pages(case_ids)
        for content in connection.scalars(
            _contents(dataset_id).where(dataset_cases.c.case_id.in_(page))
        )
    )
    return {case.id: case for case in cases}


def get_case(connection: Connection, dataset_id: int, case_id: str) -> Case:
    case = get_cases(connection, dataset_id, [case_id]).get(case_id)
    if case is None:
        label = version_by_id(connection, dataset_id).label
        raise NotFoundError(f"Test set {label} has no case {case_id!r}.")
    return case


def all_cases(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[Case]:
    """Every stored state of every case, in any test set."""
    query = select(case_contents.c.content).where(*conditions)
    return map(_decode_case, connection.scalars(query.execution_options(yield_per=_PAGE)))


def gold_status_counts(connection: Connection, dataset_id: int) -> dict[GoldStatus, int]:
    status = dataset_cases.c.gold_status
    query = (
        select(status, func.count())
        .where(dataset_cases.c.dataset_id == dataset_id)
        .group_by(status)
    )
    counts = {GoldStatus(value): count for value, count in connection.execute(query)}
    return dict.fromkeys(GoldStatus, 0) | counts
