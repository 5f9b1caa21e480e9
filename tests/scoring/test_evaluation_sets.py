"""The sets in `evaluation/` have been tuned on. They guard against a change that undoes that."""

from cxreval import extract, score
from tests.support.reports import written


def test_findings_and_sides():
    hits = labelled = said = sided = right_side = 0
    for row in written():
        facts = [fact for fact in extract(row["text"]).facts if fact.assertion != "absent"]
        found = {fact.category for fact in facts} - {"other"}
        wanted = {fact["category"]: fact["side"] for fact in row["facts"]}
        said, labelled = said + len(found), labelled + len(wanted.keys() - {"other"})
        for category in found & wanted.keys():
            sides = {fact.side for fact in facts if fact.category == category} - {None}
            hits, sided = hits + 1, sided + bool(wanted[category])
            right_side += wanted[category] in ({"bilateral"} if len(sides) > 1 else sides)
    assert 2 * hits / (said + labelled) > 0.97
    assert right_side / sided > 0.97


def test_pairs():
    def passes(row):
        better, worse = (score(row["reference"], row[role]).total for role in ("better", "worse"))
        return abs(better - worse) <= 0.06 if row["relation"] == "equal" else better > worse + 0.005

    assert [row["id"] for row in written("pairs") if not passes(row)] == []
