"""The loops as a radiologist walks them, with the keyboard wherever a page offers a key."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from cxreval.domain.cases import GoldStatus
from cxreval.domain.facts import Assertion, Category
from cxreval.domain.flags import FlagKind
from cxreval.domain.references import Gold, GoldFinding, Label, Labels
from cxreval.domain.reviews import Cause
from cxreval.improve.rulings import Correction, Decision
from tests.support.clinic import CRITICAL, HEART, NORMAL, film, save_clinic, sighted, terse
from tests.support.model_server import ModelServer
from tests.support.runs import configure
from tests.support.studies import run_model, save_studies
from tests.support.ward import SCRIPT
from tests.support.web import browsing
from tests.web.conftest import browser, server

__all__ = ["browser", "server"]

WRONG_GOLD = Gold((GoldFinding("left", "large pneumothorax", bbox=(0.1, 0.1, 0.4, 0.5)),))


def aside(work, *arguments, **options):
    """Playwright's thread cannot run a model."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments, **options).result()


def press(page, *keys):
    page.wait_for_load_state()
    for key in keys:
        page.keyboard.press(key)


def retype(page, text):
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def start_run(page, model, dataset):
    page.goto("/runs/new")
    page.select_option("[name=model]", model)
    page.select_option("[name=dataset]", dataset)
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".state").first).to_contain_text("Complete")


def test_from_a_run_to_a_gate_that_catches_a_regression(browser, workspace, server, model):
    def careless(call):
        return NORMAL if call.images[0] == film(3) else sighted(call)

    save_clinic(workspace, range(12), vary=lambda n: {"gold": WRONG_GOLD} if n == 3 else {})
    with ModelServer(careless) as successor, browsing(browser, server) as page:
        configure(workspace, model.toml("m"), successor.toml("next"))
        start_run(page, "m", "chest@1")
        page.get_by_role("link", name="Review").click()
        expect(page.locator(".cases tbody tr")).to_contain_text(["Critical miss"])
        press(page, "j")
        expect(page.locator("h1")).to_have_text("c3")

        press(page, "1", "p", "e")
        retype(page, "right")
        expect(page.locator("#read-as .badge")).to_have_text(["pneumothorax Right"])
        press(page, "Escape", "n")
        retype(page, "The marker says R.")
        press(page, "ControlOrMeta+Enter")
        expect(page.locator(".empty")).to_contain_text("No such answer")
        (review,) = workspace.review.history()
        assert (review.cause, review.note) == (Cause.LABEL, "The marker says R.")
        (finding,) = workspace.datasets.case("chest@2", "c3").gold.findings
        assert finding == GoldFinding("right", "large pneumothorax", bbox=(0.1, 0.1, 0.4, 0.5))

        page.get_by_role("button", name="Rescore").click()
        expect(page.get_by_role("button", name="Rescore")).to_have_count(0)
        assert (workspace.runs.status("m").total, len(model.calls)) == (1, 12)
        page.get_by_role("link", name="Harder tests").click()
        expect(page.locator("p", has_text="chest-regression@1")).to_contain_text("c3")

        start_run(page, "next", "chest@2")
        page.get_by_role("link", name="next", exact=True).click()
        page.select_option("[name=against]", label="m")
        guard = page.locator("tr", has_text="Regression-set cases")
        expect(guard).to_contain_text("Fail")
        expect(guard).to_contain_text("c3")


def test_verdicts_and_flags_are_overruled_and_the_rule_previewed_in_chinese(
    browser, workspace, server
):
    save_studies(workspace, ["右上肺陈旧性结节。", "心影增大。"])
    answers = ["右上肺纤维灶。本结论百分之百准确。小团子来过。", "心影增大。电话13812345678"]
    run = aside(run_model, workspace, "m", answers)
    with browsing(browser, server, "zh") as page:
        page.goto("/review")
        press(page, "j")
        expect(page.locator("#place")).to_have_text("第 1 / 2 例")
        page.goto(f"/review/answer?run={run}&case=c0")
        press(page, "d", "g")
        retype(page, "小团子")
        press(page, "Escape", "v")
        page.locator("[name=verdict]:focus").select_option("missed")
        page.get_by_label("评分规则有误").click()
        press(page, "s")
        expect(page.locator("h1")).not_to_have_text("c0")
        (review,) = workspace.review.history()
        assert [ruling.kind for ruling in review.verdicts] == ["missed"]
        assert [(flag.kind, flag.upheld) for flag in review.flags] == [
            (FlagKind.OVERCONFIDENT, False),
            (FlagKind.PHI, True),
        ]

        page.goto("/review/rules")
        page.get_by_label("发现一").select_option(label="纤维灶")
        page.get_by_label("发现二").select_option(label="陈旧性结节")
        page.get_by_role("button", name="预览").click()
        expect(page.locator("#agreement")).to_contain_text("0.0% → 100.0%")
        expect(page.locator("#preview pre")).to_contain_text("distinct_pairs")
        page.locator("#moves").get_by_role("link", name="c0").click()
        expect(page.locator("h1")).to_have_text("c0")
        assert "小团子" not in page.content()


def test_a_reviewer_who_comes_second_is_told_and_keeps_their_words(browser, workspace, server):
    save_studies(workspace, [CRITICAL])
    run = aside(run_model, workspace, "m", [NORMAL])
    with browsing(browser, server) as page:
        page.goto(f"/review/answer?run={run}&case=c0")
        press(page, "e")
        retype(page, HEART)
        press(page, "Escape", "u")
        workspace.review.decide(run, "c0", Decision(note=SCRIPT), Correction(NORMAL))
        press(page, "s")
        expect(page.locator("#outcome")).to_contain_text("reviewed this answer")
        expect(page.locator("[name=report]")).to_have_value(HEART)
        assert workspace.datasets.case("chest", "c0").reference == NORMAL
        asked_before_leaving, refusal = page.problems
        assert (asked_before_leaving, "409" in refusal) == ("", True)
        page.problems.clear()
        page.locator("[name=correct]").uncheck()
        page.reload()
        expect(page.locator(".decision q")).to_contain_text("<script>")


def test_drafts_are_corrected_and_approved(browser, workspace, server):
    save_studies(workspace, [CRITICAL, HEART, NORMAL])
    workspace.gold.draft("chest")
    with browsing(browser, server) as page:
        page.goto("/review/drafts")
        press(page, "j")
        expect(page.locator("#place")).to_have_text("1 of 3")
        press(page, "a")
        retype(page, "left")
        press(page, "Tab")
        retype(page, "pleural effusion")
        press(page, "ControlOrMeta+Enter")
        expect(page.locator("#place")).to_have_text("1 of 2")
        press(page, "u")
        page.get_by_label("c2").check()
        press(page, "s")
        expect(page.locator("tbody th")).to_have_text(["c1"])
    first, _, third = workspace.datasets.cases("chest")
    assert first.gold.findings[1] == GoldFinding("left", "pleural effusion")
    assert (first.gold_status, third.gold_status) == (GoldStatus.APPROVED,) * 2


def test_a_label_only_reference_is_corrected_by_category(browser, workspace, server):
    judged = (Category.EFFUSION, Category.CARDIOMEGALY)
    boxed = Label(Category.EFFUSION, bbox=(0.1, 0.6, 0.4, 0.9))
    save_studies(workspace, [None], vary=lambda _: {"labels": Labels((boxed,), judged)})
    run = aside(run_model, workspace, "m", [HEART])
    with browsing(browser, server) as page:
        page.goto(f"/review/answer?run={run}&case=c0")
        press(page, "e")
        page.select_option("[name=label_cardiomegaly]", "probable")
        press(page, "ControlOrMeta+Enter")
        expect(page.locator("h1")).to_have_text("Review")
    added = Label(Category.CARDIOMEGALY, Assertion.PROBABLE)
    assert workspace.datasets.case("chest@2", "c0").labels == Labels((boxed, added), judged)


def test_the_results_of_experiments_are_shown_in_both_languages(browser, workspace, server, model):
    model.answer = terse
    save_clinic(workspace, range(64))
    aside(workspace.runs.run, "chest", "m")
    aside(workspace.probes.controls, "m", cases=24)
    aside(workspace.coaching.optimise, "chest", "m", calls=200)
    for language, looks, gain in (
        ("en", "Looks at the film", "Significant gain"),
        ("zh", "模型确实看片", "有显著提升"),
    ):
        with browsing(browser, server, language) as page:
            page.goto("/review/prompts")
            expect(page.locator("tbody th")).to_contain_text(["describe the heart size"])
            expect(page.locator(".heading .badge")).to_have_text([gain])
            page.goto("/review/tests")
            expect(page.locator(".heading .badge")).to_have_text([looks])
            page.locator("tbody th a").first.click()
            expect(page.locator(".cases tbody tr")).to_have_count(24)
