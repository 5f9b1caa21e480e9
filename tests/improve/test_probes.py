import io

import numpy as np
import pytest
from msgspec import structs
from PIL import Image

from cxreval.analysis.records import Direction, Metric
from cxreval.demo.perception import perceive
from cxreval.domain.cases import Case, Picture
from cxreval.domain.errors import UsageError
from cxreval.domain.experiments import Variant
from cxreval.domain.facts import Side
from cxreval.domain.references import Gold, GoldFinding
from cxreval.imaging.phantom import Lesion, LesionKind, draw_chest
from cxreval.improve.losses import Sight
from cxreval.improve.variants import Varier, load
from tests.support.clinic import NORMAL, SIZE, guessing, save_clinic, sighted
from tests.support.model_server import Act
from tests.support.runs import rows
from tests.support.studies import run_model, save_studies


def run_on(workspace, cases, **options):
    save_clinic(workspace, range(cases), **options)
    return workspace.runs.run("chest", "m").run.name


def width(call):
    return Image.open(io.BytesIO(call.images[0])).width


def case_with(images, png, **fields):
    return Case(id="c", patient="p", pictures=(Picture(images.put(png, "png")),), **fields)


def test_the_controls_clear_a_model_that_uses_the_film(each_database, workspace, model, cli):
    run_on(workspace, 12)
    done = cli("controls", "m")
    assert (done.returncode, "LOOKS AT THE FILM" in done.stdout) == (0, True)
    (probe,) = workspace.probes.results()
    assert [(loss.kind, loss.cases) for loss in probe.losses] == [("blank", 12), ("swapped", 12)]
    assert {loss.total.direction for loss in probe.losses} == {Direction.WORSE}
    assert len(model.calls) == 12 * 3
    assert rows(cli("controls", "m", "--json"))[0]["sight"] == "looks"
    assert len(model.calls) == 12 * 3
    assert [run.name for run in workspace.runs.list()] == [probe.run]


def test_the_controls_expose_a_model_that_ignores_the_film(workspace, model, cli):
    model.answer = NORMAL
    run_on(workspace, 12)
    done = cli("controls", "m")
    assert (done.returncode, "IGNORES THE FILM" in done.stdout) == (1, True)


def test_a_model_that_scores_well_from_the_indication_alone_is_exposed(workspace, model):
    model.answer = lambda call: call.text.partition("Suspected: ")[2].splitlines()[0]
    hints = ("Normal chest.", "Left effusion.", "Cardiomegaly.", "Right pneumothorax.")
    run_on(workspace, 12, vary=lambda n: {"indication": f"Suspected: {hints[n % 4]}"})
    assert workspace.runs.status("m").total > 0.8
    assert workspace.probes.controls("m").sight is Sight.IGNORES


def test_a_model_that_guesses_is_never_cleared_and_enough_cases_expose_it(workspace, model, cli):
    model.answer = guessing
    run_on(workspace, 240)
    assert cli("controls", "m", "--cases", 12).returncode == 3
    assert workspace.probes.controls("m", cases=240).sight is Sight.IGNORES


def test_the_wrong_film_is_of_another_patient_with_other_findings(workspace, model):
    run_on(workspace, 16, vary=lambda number: {"patient": f"p{number // 2}"})
    cases = list(workspace.datasets.cases(workspace.probes.controls("m").dataset))
    owners = {case.pictures: case for case in cases if case.tags["variant"] == "original"}
    swapped = [case for case in cases if case.tags["variant"] == "swapped"]
    assert len(swapped) == 16
    for case in swapped:
        assert owners[case.pictures].patient != case.patient
        assert owners[case.pictures].reference != case.reference


def test_probes_refuse_what_they_could_not_judge(workspace, model):
    run_on(workspace, 4, vary=lambda number: {"report": NORMAL})
    with pytest.raises(UsageError, match="findings differ"):
        workspace.probes.controls("m")
    save_studies(workspace, [NORMAL], "texts")
    with pytest.raises(UsageError, match="only replays"):
        workspace.probes.variants(run_model(workspace, "recorded", [NORMAL], "texts"))


def test_the_loss_is_reported_for_each_variant(workspace, model, cli):
    model.answer = lambda call: sighted(call) if width(call) == SIZE else NORMAL
    run_on(workspace, 16)
    losses = {row["kind"]: row for row in rows(cli("variants", "m", "--json"))}
    assert list(losses) == list(Variant)
    coarse = losses.pop("resolution")
    assert (coarse["total"]["direction"], coarse["unchanged"]) == ("worse", 4)
    assert coarse["broken"] >= 4
    assert {(row["total"]["estimate"]["value"], row["unchanged"]) for row in losses.values()} == {
        (0, 16)
    }
    assert len(model.calls) == 16 * (1 + len(Variant))


def test_a_failed_call_is_no_loss_and_is_asked_again(workspace, model):
    run_on(workspace, 8)
    model.script(Act.BAD_REQUEST)
    (loss,) = workspace.probes.variants("m", [Variant.NOISE]).losses
    assert (loss.cases, loss.failed, loss.total.estimate.value) == (7, 1, 0)
    (loss,) = workspace.probes.variants("m", [Variant.NOISE]).losses
    assert (loss.cases, loss.failed) == (8, 0)


def test_variants_stay_with_their_patient_in_splits_and_intervals(workspace, model):
    run_on(workspace, 12, vary=lambda number: {"patient": f"p{number // 2}"})
    probe = workspace.probes.variants("m", [Variant.NOISE, Variant.ROTATION])
    assert {loss.total.estimate.patients for loss in probe.losses} == {6}
    total = workspace.analysis.summary(probe.trial).metrics[Metric.TOTAL]
    assert (total.n, total.patients) == (36, 6)
    first, second = (
        {case.id.partition("~")[0] for case in workspace.datasets.cases(part.label)}
        for part in workspace.datasets.split(probe.dataset, {"dev": 1, "test": 1})
    )
    assert (len(first), len(second), first & second) == (6, 6, set())


def test_variants_are_seeded_and_change_the_film_but_not_its_finding(home):
    lesion = Lesion(LesionKind.EFFUSION, Side.LEFT)
    case = case_with(home.images, draw_chest(0, [lesion], 384).png(), report="Left effusion.")
    made, again, other = (Varier(home.images, tuple(Variant), seed)(case) for seed in (0, 0, 1))
    assert made == again
    assert len({one.pictures for one in (case, *made, *other)}) == 1 + 2 * len(Variant)
    for one in made:
        assert one.reference == case.reference
        assert lesion in perceive(home.images.get(one.pictures[0].name)), one.id


@pytest.mark.parametrize("seed", range(4))
def test_a_box_turns_with_the_film_and_no_corner_is_cut_off(home, seed):
    pixels = np.zeros((400, 300), np.uint8)
    pixels[:40, :60] = 255
    Image.fromarray(pixels).save(png := io.BytesIO(), "PNG")
    gold = Gold((GoldFinding("right apex", "nodule", bbox=(0, 0, 0.2, 0.1)),))
    case = case_with(home.images, png.getvalue(), gold=gold)
    (turned,) = Varier(home.images, (Variant.ROTATION,), seed)(case)
    film = load(home.images, turned.pictures[0])
    bright = film.point(lambda level: 255 * (level > 127))
    seen = np.array(bright.getbbox()) / (film.size * 2)
    (finding,) = turned.gold.findings
    assert finding.bbox == pytest.approx(seen, abs=0.008)
    assert np.count_nonzero(bright) > 0.85 * 40 * 60
    assert structs.replace(finding, bbox=None) == GoldFinding("right apex", "nodule")
