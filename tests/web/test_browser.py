import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Act, ModelServer
from tests.support.runs import REFERENCE, configure, make_cases, save_cases
from tests.support.ward import BOX, EFFUSIONS, ODD_CASE, ODD_MODEL, PHONE, SCRIPT
from tests.support.web import browsing

WORDS = {
    "en": {
        "weak": "Where are they weak?",
        "effusion": "Pleural effusion",
        "missed": "is not reported",
        "place": "{} of 12",
        "empty": "No runs yet",
    },
    "zh": {
        "weak": "查看薄弱环节",
        "effusion": "胸腔积液",
        "missed": "胸腔积液：未报告",
        "place": "第 {} / 12 例",
        "empty": "还没有运行记录",
    },
}


@pytest.mark.parametrize("language", WORDS)
def test_from_the_matrix_to_a_weak_slice_to_a_case(browser, ward_server, language):
    words = WORDS[language]
    with browsing(browser, ward_server, language, sign_in=False) as page:
        page.goto(ward_server.link)
        found = page.locator("[data-metric=sensitivity] td b")
        expect(found).to_have_text(["0.0%", "100.0%", "62.5%", "0.0%", re.compile("%")])
        assert "token" not in page.url

        page.get_by_role("link", name=words["weak"]).click()
        row = page.locator(".heat tr", has_text=words["effusion"])
        expect(row.locator(".weak")).to_contain_text("0.0%")
        row.locator(".weak a").click()
        expect(page.locator("h1")).to_have_text("hasty")
        expect(page.locator(".cases tbody tr")).to_have_count(EFFUSIONS)

        page.locator(".cases tbody a").first.click()
        expect(page.locator("#place")).to_have_text(words["place"].format(1))
        expect(page.locator(".answer").first).to_contain_text(words["missed"])
        expect(page.locator(".reference mark.missed[title]:visible")).to_contain_text("effusion")
        page.locator(".answer", has_text="careful").hover()
        expect(page.locator(".reference mark.matched[title]:visible")).to_contain_text("effusion")

        for key, place in (("ArrowRight", 2), ("j", 3), ("ArrowLeft", 2)):
            page.wait_for_load_state()
            page.keyboard.press(key)
            expect(page.locator("#place")).to_have_text(words["place"].format(place))


def test_the_film_zooms_pans_and_windows_and_its_box_stays_on_the_finding(browser, ward_server):
    def box_on_film():
        film, box = image.bounding_box(), page.locator(".boxes rect").bounding_box()
        x, y = (box["x"] - film["x"]) / film["width"], (box["y"] - film["y"]) / film["height"]
        return x, y, x + box["width"] / film["width"], y + box["height"] / film["height"]

    def drag(button):
        page.mouse.move(300, 400)
        page.mouse.down(button=button)
        page.mouse.move(360, 350, steps=3)
        page.mouse.up(button=button)

    def settled():
        page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        return image.bounding_box()

    with browsing(browser, ward_server) as page:
        page.goto("/case?run=hasty&case=c00")
        image = page.locator(".plate img")
        start = settled()
        assert image.evaluate("film => film.naturalWidth") == 256
        assert box_on_film() == pytest.approx(BOX, abs=0.01)

        page.mouse.move(300, 400)
        page.mouse.wheel(0, -200)
        expect(page.locator(".plate")).not_to_have_css("--zoom", "1")
        zoomed = settled()
        assert zoomed["width"] > start["width"]
        drag("left")
        panned = settled()
        assert panned["x"] == pytest.approx(zoomed["x"] + 60, abs=2)
        assert box_on_film() == pytest.approx(BOX, abs=0.01)

        drag("right")
        assert settled() == panned
        expect(image).to_have_css("filter", re.compile(r"brightness\(1\.\d+\) contrast\(1\.\d+\)"))
        page.keyboard.press("b")
        expect(page.locator(".boxes")).to_be_hidden()
        page.keyboard.press("r")
        expect(image).to_have_css("filter", "invert(0) brightness(1) contrast(1)")
        assert settled() == pytest.approx(start)


def test_markup_stays_text_even_without_the_content_policy(browser, ward_server):
    odd = {"run": ODD_MODEL}
    pages = {
        f"/case?{urlencode(odd | {'case': ODD_CASE})}": SCRIPT,
        f"/cases?{urlencode(odd | {'search': SCRIPT})}": SCRIPT,
        f"/cases?{urlencode(odd | {'facet': 'tag', 'value': SCRIPT})}": SCRIPT,
        "/weaknesses?facet=tag&measure=total": SCRIPT,
        f"/run?{urlencode(odd)}": ODD_MODEL,
        **dict.fromkeys(("/compare", "/runs", "/runs/new", "/trends"), ODD_MODEL),
    }
    with browsing(browser, ward_server, bypass_csp=True) as page:
        for address, text in pages.items():
            page.goto(address)
            expect(page.locator("main")).to_contain_text(text)
            expect(page.locator("main script, [onerror], [onclick]")).to_have_count(0)
            assert PHONE not in page.content()
        page.goto("/score")
        page.fill("[name=reference]", f"Left {SCRIPT} pneumothorax.")
        page.fill("[name=candidate]", f"Right {SCRIPT} nodule.")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#scored .answer")).to_contain_text(SCRIPT)
        expect(page.locator("main script, [onerror]")).to_have_count(0)


def test_the_content_policy_stops_a_script_that_gets_in(browser, ward_server):
    with browsing(browser, ward_server) as page:
        page.goto("/score")
        with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
            page.evaluate("document.body.innerHTML = '<img src=data:, onerror=window.ran=1>'")
        assert page.evaluate("window.ran") is None
        page.problems.clear()


def test_a_point_on_the_cost_chart_leads_to_its_cases(browser, ward_server):
    with browsing(browser, ward_server) as page:
        page.goto("/compare")
        canvas = page.get_by_role("img", name="Cost against quality")
        [series] = json.loads(canvas.get_attribute("data-chart"))["series"]
        assert (series["label"], series["points"][0]["x"]) == ("careful", pytest.approx(0.02))
        point = "c => Chart.getChart(c).getDatasetMeta(0).data[0].getCenterPoint()"
        canvas.click(position=canvas.evaluate(point))
        expect(page.locator("h1")).to_have_text("careful")


def test_two_pasted_reports_are_scored_and_a_bad_field_is_named(browser, ward_server):
    with browsing(browser, ward_server, "zh") as page:
        page.goto("/score")
        page.fill("[name=reference]", "心影增大。\n左侧气胸。")
        page.fill("[name=candidate]", "心影增大。\n右侧气胸。")
        page.click("button.primary")
        expect(page.locator(".answer mark.wrong_side")).to_have_text("右侧气胸")
        expect(page.locator(".answer .ledger")).to_contain_text("气胸：左右侧错误")
        page.fill("[name=age]", "old")
        page.click("button.primary")
        expect(page.locator("#scored")).to_contain_text("age: not an age")
        assert all("422" in problem for problem in page.problems)
        page.problems.clear()


def test_a_run_is_started_followed_stopped_and_resumed(browser, workspace, server):
    with ModelServer(answer=REFERENCE) as model, browsing(browser, server) as page:
        price = {"call": 0.5, "currency": "USD"}
        configure(
            workspace, model.toml("m", concurrency=1, price=price, backoff=0.2, max_retries=99)
        )
        save_cases(workspace, make_cases(workspace, 6))
        model.script(REFERENCE, REFERENCE)
        model.answer = Act.THROTTLE
        page.goto("/")
        page.get_by_role("link", name="New run").click()
        page.get_by_role("button", name="Estimate the cost").click()
        expect(page.locator("#outcome")).to_contain_text("3.00 USD")
        assert model.calls == []

        page.get_by_role("button", name="Start").click()
        state = page.locator(".state")
        expect(state).to_contain_text("2 / 6")
        page.get_by_role("button", name="Stop").click()
        expect(state).to_contain_text("Stopped")
        model.answer = REFERENCE
        page.get_by_role("button", name="Resume").click()
        expect(state).to_contain_text("Complete")
        expect(page.locator(".estimate b").first).to_have_text("1.000")
        assert sorted(model.paid.values()) == [1] * 6


@pytest.mark.parametrize("language", WORDS)
def test_an_empty_workspace_says_what_to_do(browser, server, language):
    with browsing(browser, server, language) as page:
        page.goto("/")
        expect(page.locator("h1")).to_have_text(WORDS[language]["empty"])
        for address in ("/compare", "/weaknesses", "/trends"):
            page.goto(address)
            expect(page.locator(".empty a")).to_have_attribute("href", "/runs")
        page.goto("/runs/new")
        expect(page.locator("button.primary")).to_be_disabled()
        expect(page.locator("main")).to_contain_text("cxreval dataset import")


def test_the_api_can_be_tried_from_its_offline_documentation(browser, ward_server):
    with browsing(browser, ward_server) as page:
        page.goto("/api/docs")
        page.click("[data-path='/api/score']")
        page.get_by_role("button", name="Try it out").click()
        page.fill("textarea", json.dumps({"reference": REFERENCE, "candidate": REFERENCE}))
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"total": 1')
