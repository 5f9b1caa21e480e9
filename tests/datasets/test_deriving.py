"""Splits, composition, and versions made from other versions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from cxreval.datasets.splits import split
from cxreval.domain.cases import Case
from cxreval.domain.errors import InputError, NotFoundError, UsageError
from cxreval.domain.facts import Category
from cxreval.domain.references import Label, Labels
from tests.support.runs import command, make_cases, rows


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 4), min_size=3, max_size=60), st.integers(0, 99), st.randoms())
def test_a_split_is_a_fair_partition_by_patient(visits, seed, random):
    cases = [
        Case(id=f"{patient}-{visit}", patient=f"p{patient}")
        for patient, count in enumerate(visits)
        for visit in range(count)
    ]
    shares = {"a": 0.1, "b": 0.3, "c": 0.6}
    parts = split(cases, shares, seed)
    assert sorted(c.id for part in parts.values() for c in part) == sorted(c.id for c in cases)
    assert sum(len({case.patient for case in part}) for part in parts.values()) == len(visits)
    for name, part in parts.items():
        assert part
        assert len(part) - shares[name] * len(cases) <= max(visits)
    shuffled = split(random.sample(cases, len(cases)), shares, seed)
    assert {case.id for case in shuffled["a"]} == {case.id for case in parts["a"]}


def test_the_split_command(workspace):
    parent = workspace.datasets.save("all", make_cases(workspace, 20))
    made = rows(command(workspace, "dataset", "split", "all", "--json"))
    assert [(row["name"], row["cases"]) for row in made] == [("all-dev", 6), ("all-test", 14)]
    assert workspace.datasets.get("all-dev").parent_id == parent.id
    other = workspace.datasets.split("all", {"dev": 3, "test": 7}, seed=1)
    assert other[0].hash != made[0]["hash"]


@pytest.mark.parametrize(
    "shares", [{"a": 1}, {"a": 1, "b": 0}, {"a": 1, "b@": 1}, dict.fromkeys("abcd", 1)]
)
def test_an_impossible_split_saves_nothing(workspace, shares):
    workspace.datasets.save("all", make_cases(workspace, 3))
    with pytest.raises(UsageError):
        workspace.datasets.split("all", shares)
    assert len(workspace.datasets.list()) == 1


def test_a_revision_leaves_its_parent_frozen(each_database, workspace):
    cases = make_cases(workspace, 3)
    first = workspace.datasets.save("chest", cases)
    fixed = replace(cases[1], report="Normal.")
    second = workspace.datasets.revise("chest", [fixed], note="Corrected.")
    assert (second.label, second.parent_id, second.note) == ("chest@2", first.id, "Corrected.")
    assert list(workspace.datasets.cases("chest")) == [cases[0], fixed, cases[2]]
    assert workspace.datasets.case("chest@1", "c1") == cases[1]
    with pytest.raises(NotFoundError, match="no case 'x'"):
        workspace.datasets.revise("chest", [replace(fixed, id="x")], note="")
    with pytest.raises(InputError, match="twice"):
        workspace.datasets.save("other", [fixed, fixed])


def test_cases_come_back_in_order_across_pages(workspace):
    cases = [Case(id=str(number), patient="p", report="x") for number in range(1100, 0, -1)]
    workspace.datasets.save("long", cases)
    assert list(workspace.datasets.cases("long")) == cases
    assert list(workspace.datasets.cases("long", limit=2)) == cases[:2]


def test_show_counts_what_the_references_report(workspace):
    labels = Labels((Label(Category.EFFUSION),), (Category.EFFUSION, Category.MASS))
    cases = [
        Case(id="a", patient="p", report="左侧胸腔积液，未见气胸。", age=64.9, tags={"site": "A"}),
        Case(id="b", patient="p", report="No pneumothorax.", age=65),
        Case(id="c", patient="q", labels=labels),
    ]
    workspace.datasets.save("chest", cases)
    (row,) = rows(command(workspace, "dataset", "show", "chest", "--json"))
    assert (row["cases"], row["patients"], row["without_pictures"]) == (3, 2, 3)
    assert row["groups"]["finding"] == {"effusion": 2, "(none)": 1}
    assert row["groups"]["age"] == {"40-64": 1, "65-79": 1, "unknown": 1}
    assert row["groups"]["tag:site"] == {"A": 1}
    assert "effusion" in command(workspace, "dataset", "show", "chest").stdout
