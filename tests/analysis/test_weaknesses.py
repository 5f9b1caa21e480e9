import random

import msgspec
import pytest
from statsmodels.stats.proportion import proportion_confint

from cxreval.analysis.records import CaseFilter, Facet, Metric, Order
from cxreval.domain.errors import NotFoundError, UsageError
from cxreval.domain.references import Sex
from cxreval.domain.scores import VerdictKind
from cxreval.workspace import Workspace
from tests.support.runs import command, rows
from tests.support.studies import CRITICAL, EFFUSION, NORMAL, WRONG_SIDE, run_model, save_studies

NODULE, MASS = "A nodule in the right upper lobe.", "A mass in the right upper lobe."
SENTENCES = (CRITICAL, WRONG_SIDE, EFFUSION, NODULE, MASS, "Cardiomegaly.", "Rib fracture.")


def by_value(found, facet):
    return {one.value: one for one in found.slices if one.facet is facet}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    rng = random.Random(3)

    def report():
        return " ".join(rng.sample(SENTENCES, rng.randrange(3))) or NORMAL

    def patient(_):
        return {
            "patient": f"p{rng.randrange(60)}",
            "age": rng.choice([None, 0.25, 17.9, 18, 59, 80]),
            "sex": rng.choice([None, *Sex]),
            "view": rng.choice([None, "PA", "AP"]),
            "tags": rng.choice([{}, {"site": "A"}, {"site": "B", "ward": "ICU"}]),
        }

    with Workspace(tmp_path_factory.mktemp("mixed")) as workspace:
        truths = [report() for _ in range(120)]
        save_studies(workspace, truths, vary=patient)
        for model in "ab":
            run_model(workspace, model, [rng.choice([t, report(), report(), ""]) for t in truths])
        yield workspace


def test_every_slice_leads_to_exactly_its_cases(mixed):
    found = mixed.analysis.weaknesses("a")
    assert {one.facet for one in found.slices} == set(Facet)
    for one in found.slices:
        page = mixed.analysis.cases("a", CaseFilter(facet=one.facet, value=one.value), limit=120)
        assert page.count == one.cases
        assert sum(row.total for row in page.rows) / page.count == pytest.approx(one.total)
        missed = CaseFilter(facet=one.facet, value=one.value, verdict=VerdictKind.MISSED)
        assert bool(mixed.analysis.cases("a", missed).count) == bool(one.verdicts["missed"])


def test_the_slices_of_a_facet_add_up_to_the_run(mixed):
    found = mixed.analysis.weaknesses("a")
    for facet in set(Facet) - {Facet.TAG}:
        for metric in Metric.SENSITIVITY, Metric.PRECISION:
            rates = [r for one in by_value(found, facet).values() if (r := getattr(one, metric))]
            whole = found.summary.metrics[metric]
            assert sum(rate.n for rate in rates) == whole.n
            assert sum(rate.n * rate.value for rate in rates) == pytest.approx(
                whole.n * whole.value
            )
    assert set(by_value(found, Facet.AGE)) == {"", "0-17", "18-39", "40-59", "80+"}
    assert set(by_value(found, Facet.TAG)) == {"site=A", "site=B", "ward=ICU"}


def test_a_figures_faults_are_the_answers_that_lowered_it(mixed):
    answers = list(mixed.runs.answers("a"))
    for metric, at_fault in {
        Metric.TOTAL: lambda a: a.score.total < 1,
        Metric.FAILURES: lambda a: not a.text,
        Metric.HALLUCINATION: lambda a: a.score.dimensions.hallucination > 0,
        Metric.CRITICAL_SENSITIVITY: lambda a: any(
            v.priority == "critical" and v.kind not in ("matched", "invented")
            for v in a.score.verdicts
        ),
    }.items():
        page = mixed.analysis.cases("a", CaseFilter(metric=metric, faults=True), limit=120)
        assert {row.case for row in page.rows} == {a.case for a in answers if at_fault(a)} != set()


def test_pages_and_neighbours_follow_one_order(mixed):
    wanted = CaseFilter(faults=True, order=Order.BEST)
    assert msgspec.convert({"faults": "true", "order": "best"}, CaseFilter, strict=False) == wanted
    whole = mixed.analysis.cases("a", wanted, beside=["b"], limit=120).rows
    assert [row.total for row in whole] == sorted((row.total for row in whole), reverse=True)
    assert mixed.analysis.cases("a", wanted, ["b"], offset=7, limit=5).rows == whole[7:12]
    near = mixed.analysis.neighbours("a", whole[7].case, wanted)
    assert (near.previous, near.next, near.position) == (whole[6].case, whole[8].case, 8)
    assert mixed.analysis.neighbours("a", whole[-1].case, wanted).next is None
    assert mixed.analysis.neighbours("a", "nobody", wanted).position is None
    ours, theirs = mixed.analysis.case(whole[7].case, ["a", "b"]).answers
    assert (ours.score.total, theirs.score.total) == (whole[7].total, whole[7].totals["b"])
    assert mixed.analysis.cases("a", CaseFilter(search="C11")).count == 11


def test_a_baseline_leads_to_its_cases_too(mixed):
    baseline = mixed.analysis.compare(["a"]).rows[1].subject
    (worst,) = mixed.analysis.cases(baseline.ref, limit=1).rows
    (answer,) = mixed.analysis.case(worst.case, [baseline.ref]).answers
    assert answer.score.total == worst.total < 0.5


def test_bad_requests_are_named(mixed):
    for wanted in CaseFilter(facet=Facet.AGE), CaseFilter(shift="fixed"):
        with pytest.raises(UsageError, match="case filter"):
            mixed.analysis.cases("a", wanted)
    with pytest.raises(UsageError, match="up to 1,000"):
        mixed.analysis.cases("a", limit=10**9)
    with pytest.raises(NotFoundError, match="nobody"):
        mixed.analysis.case("nobody", ["a"])
    with pytest.raises(NotFoundError, match="no scoring 99"):
        mixed.analysis.summary("a~99")


def test_the_heat_map_has_a_cell_a_run_in_natural_order(mixed):
    heat = mixed.analysis.heat_map(["a", "b"], Facet.AGE)
    assert [row.value for row in heat.rows] == ["0-17", "18-39", "40-59", "80+", ""]
    assert heat.rows[0].cells[1] == by_value(mixed.analysis.weaknesses("b"), Facet.AGE)["0-17"]


def test_a_large_weak_slice_ranks_above_a_tiny_worse_one(workspace):
    truths = [EFFUSION] * 100 + [CRITICAL] * 40 + ["Rib fracture.", *[MASS] * 3]
    save_studies(workspace, truths)
    run_model(workspace, "m", truths[:120] + [WRONG_SIDE] * 20 + [NORMAL, *[NODULE] * 3])
    found = workspace.analysis.weaknesses("m")
    categories = by_value(found, Facet.CATEGORY)
    assert list(categories).index("pneumothorax") < list(categories).index("fracture")
    assert categories["pneumothorax"].shortfall > 0 > categories["fracture"].shortfall
    assert categories["pneumothorax"].verdicts[VerdictKind.WRONG_SIDE] == 20
    rate = categories["pneumothorax"].sensitivity
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(20, 40, method="beta"))
    (confusion,) = found.confusions
    assert ("mass" in confusion.concept, "nodule" in confusion.said, confusion.count) == (1, 1, 3)
    behind = CaseFilter(facet=Facet.CONCEPT, value=confusion.concept, said=confusion.said)
    assert workspace.analysis.cases("m", behind).count == 3
    assert "▼ Disease: Pneumothorax" in command(workspace, "weaknesses", "m").stdout
    (line,) = rows(command(workspace, "weaknesses", "m", "--by", "category", "--json"))
    assert [one["value"] for one in line["slices"]] == list(categories)


def test_a_slices_errors_add_up_to_what_it_did_not_find(workspace):
    truths = ["Degenerative changes of the spine.", "Left lower lobe opacity."] * 2
    save_studies(workspace, truths, vary=lambda number: {"age": (30, 85)[number // 2]})
    run_model(workspace, "m", [NORMAL, "Right lower lobe pneumonia."] * 2)
    found = workspace.analysis.weaknesses("m")
    spine = by_value(found, Facet.CATEGORY)["degeneration"]
    assert spine.verdicts[VerdictKind.MISSED] == spine.sensitivity.n == 1
    assert not found.confusions
