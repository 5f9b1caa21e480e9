import re

import pytest

from cxreval.analysis.names import Language
from cxreval.domain.errors import InputError, UsageError
from cxreval.improve.holdout import hold_out
from cxreval.improve.rewriting import rewritten
from cxreval.models.prompts import built_in_prompt, parse_prompt
from tests.support.clinic import (
    HEART,
    NORMAL,
    REPORTS,
    film,
    guessing,
    save_clinic,
    sighted,
    terse,
)
from tests.support.model_server import Act, ModelServer
from tests.support.runs import configure, rows
from tests.support.studies import run_model, save_studies

CASES, CALLS = 80, 300
OPTIMISE = ("prompt", "optimise", "--dataset", "chest", "--model", "m", "--calls", CALLS)


def optimise(workspace, **options):
    return workspace.coaching.optimise("chest", "m", calls=CALLS, **options)


def with_marker(number):
    """Words that no prompt could hold by chance."""
    return {"report": f"{REPORTS[number % 4]} Marker{number}x."}


def test_a_model_that_omits_heart_size_is_told_to_describe_it(workspace, model, cli):
    model.answer = terse
    save_clinic(workspace, range(12))
    total = workspace.runs.run("chest", "m").total
    (advice,) = rows(cli("prompt", "suggest", "m", "--save", "fuller", "--json"))
    assert "describe the heart size" in advice["addition"]
    assert (advice["cases"], advice["of"], advice["examples"]) == (3, 3, ["c2", "c6", "c10"])
    assert advice["points"] == pytest.approx(1 - total)
    assert len(model.calls) == 12
    assert workspace.runs.run("chest", "m", prompt="fuller").total == 1
    assert "Nothing to suggest" in cli("prompt", "suggest", "m").stderr


def test_suggestions_are_ranked_by_cost_and_written_in_the_prompts_language(workspace):
    save_studies(workspace, ["左侧气胸。"] * 3 + ["心肺未见异常。"] * 4)
    answers = ["右侧气胸。"] * 3 + ["心肺未见异常。电话13812345678"] * 2 + ["心影增大。", None]
    run = run_model(workspace, "m", answers)
    sides, identifiers = workspace.coaching.suggest(run)
    assert (sides.fault, sides.cases, sides.of) == ("Swaps left and right", 3, 6)
    assert "左右以患者为准" in sides.addition
    assert (identifiers.fault, identifiers.points) == ("Writes identifiers", 0)
    assert workspace.coaching.suggest(run, Language.ZH)[0].fault == "左右颠倒"


def test_the_search_finds_the_gain_within_its_budget_and_keeps_the_result(
    each_database, workspace, model, cli
):
    model.answer = terse
    save_clinic(workspace, range(CASES))
    (result,) = rows(cli(*OPTIMISE, "--json"))
    assert result["significant"]
    assert result["gain"]["after"] == 1
    assert result["gain"]["estimate"]["low"] > 0
    assert len(model.calls) == result["calls"] <= CALLS
    assert "SIGNIFICANT GAIN, with" in cli(*OPTIMISE, "--save", "found").stdout
    assert len(model.calls) == result["calls"]
    assert "heart size" in workspace.prompts.get("found").text
    assert workspace.runs.list() == []


@pytest.mark.parametrize(
    "answer", [lambda call: sighted(call).replace(HEART, NORMAL), guessing], ids=["same", "noisy"]
)
def test_a_model_that_ignores_its_prompt_shows_no_significant_gain(workspace, model, cli, answer):
    model.answer = answer
    save_clinic(workspace, range(CASES))
    done = cli(*OPTIMISE, "--save", "found")
    assert (done.returncode, "NO SIGNIFICANT GAIN" in done.stdout) == (0, True)
    (result,) = workspace.coaching.searches()
    assert len(result.candidates) > 1
    assert len(model.calls) <= CALLS
    assert "found" not in [prompt.name for prompt in workspace.prompts.list()]


def test_a_writer_finds_what_no_addition_does_and_held_out_cases_stay_untouched(workspace, model):
    def rewrite(call):
        return f"<prompt>{re.search('<prompt>(.*?)</prompt>', call.text, re.S)[1]} Voilà.</prompt>"

    model.answer = lambda call: sighted(call) if "Voilà" in call.text else NORMAL
    save_clinic(workspace, range(CASES), vary=with_marker)
    with ModelServer(rewrite) as writer:
        configure(workspace, model.toml("m"), writer.toml("writer"))
        result = optimise(workspace, writer="writer")
    assert result.significant
    assert "Voilà" in result.prompt
    assert len(model.calls) + len(writer.calls) == result.calls <= CALLS
    assert not any(call.images for call in writer.calls)
    assert not any("Marker" in call.text for call in (*model.calls, *writer.calls))

    held_out = {film(int(answer.case[1:])) for answer in workspace.runs.answers(result.runs[0])}
    searching, testing = model.calls[: -2 * len(held_out)], model.calls[-2 * len(held_out) :]
    assert not any(call.images[0] in held_out for call in searching)
    assert sorted(call.images[0] for call in testing) == sorted([*held_out] * 2)


def test_a_second_search_says_that_the_held_out_cases_were_used_before(workspace, model):
    model.answer = terse
    save_clinic(workspace, range(CASES))
    assert optimise(workspace).earlier_looks == 0
    assert optimise(workspace, rubric="classic").earlier_looks == 0
    workspace.prompts.add("short", "Write the report.")
    assert optimise(workspace, prompt="short").earlier_looks == 1


def test_a_search_that_an_outage_ended_goes_on_without_paying_twice(workspace, model):
    model.answer = lambda call: terse(call) if len(model.calls) <= 30 else Act.BAD_REQUEST
    save_clinic(workspace, range(CASES))
    with pytest.raises(InputError, match=r"failed|stopped early"):
        optimise(workspace)
    assert workspace.coaching.searches() == []
    model.answer = terse
    assert optimise(workspace).significant
    assert set(model.paid.values()) == {1}


def test_a_writer_that_fails_stops_the_search_and_one_that_rambles_does_not(workspace, model):
    model.answer = terse
    save_clinic(workspace, range(CASES))
    with ModelServer(Act.BAD_REQUEST) as writer:
        configure(workspace, model.toml("m"), writer.toml("writer"))
        with pytest.raises(InputError, match="The writer writer failed"):
            optimise(workspace, writer="writer")
        writer.answer = "Gladly!"
        result = optimise(workspace, writer="writer")
    assert result.significant
    assert result.unusable_rewrites >= 1


def test_no_patient_is_on_both_sides_and_a_quoted_one_is_not_held_out(workspace):
    save_clinic(workspace, range(CASES), vary=lambda n: with_marker(n) | {"patient": f"p{n // 2}"})
    cases, start = list(workspace.datasets.cases("chest")), built_in_prompt("en")
    plain = hold_out(cases, start, 1000)
    assert not {c.patient for c in plain.development} & {c.patient for c in plain.held_out}
    quoted = plain.held_out[0]
    example = parse_prompt("example", f"Write like this: {quoted.report.upper()}")
    holdout = hold_out(cases, example, 1000)
    assert holdout.quoted == 2
    assert quoted.patient not in {case.patient for case in holdout.held_out}
    for few, calls, message in ((cases, 10, "at least 60 calls"), (cases[:20], 99, "12 patients")):
        with pytest.raises(UsageError, match=message):
            hold_out(few, start, calls)


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("Here: <prompt>Age {{ age }}. Look twice.</prompt>", "Age {{ age }}. Look twice."),
        ("<prompt>Look twice.</prompt>", None),
        ("<prompt>{{ age }} {{ reference }}</prompt>", None),
        ("Age {{ age }}. Look twice.", None),
    ],
)
def test_a_rewrite_keeps_the_placeholders_or_is_dropped(reply, text):
    new = rewritten(parse_prompt("p", "Age {{ age }}. Look."), reply)
    assert (new and new.text) == text
