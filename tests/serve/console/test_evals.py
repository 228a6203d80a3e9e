"""The pages of evals, in real Chromium."""

import re

import pytest
from support.console import press, press_and_reload
from support.shop import case, save_cases

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_report_says_what_failed_and_why(visit, shop):
    root = shop.client("root", "call", "admin")
    wrong = {"mark": "bad", "calls": [{"skill": "order_status", "arguments": {"order_id": "B-2", "events": 2}}]}
    for request, mark in (("Where is A-1?", {"mark": "good"}), ("<b>Where is A-2?", wrong), ("<b>And A-3?", wrong)):
        run_id = root.post("/v1/runs", json={"request": request}).json()["id"]
        root.post(f"/v1/runs/{run_id}/mark", json=mark | {"confirm": True}).raise_for_status()
    page = visit()
    page.goto("/evals/" + root.post("/v1/evals").json()["id"])
    expect(page.locator(".notice.warn")).to_contain_text("order_status 1.0.0 failed on test:shop: 1 of 3 cases")
    expect(page.locator(".faults li")).to_have_text([re.compile("<b>.*B-2", re.DOTALL)] * 2)


def start_an_eval(page, grants=None):
    page.goto("/evals")
    press(page, "Run an eval")
    if grants:
        page.get_by_label("Grants").select_option(label=grants)
    press_and_reload(page, "Start")


def test_the_first_administrator_gets_a_true_score_or_none(visit, shop, tmp_path):
    save_cases(tmp_path, [case(f"refund A-{n}", ("refund", {"order_id": f"A-{n}", "amount": 20})) for n in range(3)])
    page = visit(grants=())
    start_an_eval(page, "Only the case's own, and mine")
    expect(page.locator("#evals .status")).to_have_text("done")
    expect(page.locator(".score")).to_have_text("– 3 could not run")
    page.locator("#evals a").click()
    expect(page.locator(".not-run li")).to_have_text("3 × The case lacks the grant orders.refund.")
    assert "%" not in page.locator("main").inner_text()
    assert shop.client("ann").get("/v1/accuracy").json() == []

    start_an_eval(page)
    expect(page.locator(".score").first).to_have_text("100% 3/3")
    page.locator("#evals a").first.click()
    expect(page.locator("main")).to_contain_text("Grants given to the cases that need them: orders.refund")


def test_an_eval_shows_its_score_as_it_goes_and_is_stopped_and_resumed(either_database, visit, shop, model, tmp_path):
    # The first two end at their calls. The last needs an answer, which the model holds back.
    asked = [
        case(f"Where is A-{n}?", ("order_status", {"order_id": "A-0", "events": 2}), until="calls") for n in (0, 1)
    ]
    save_cases(tmp_path, [*asked, case("Hello there")])
    model.go.clear()
    page = visit()
    start_an_eval(page)
    expect(page.locator(".score")).to_have_text("50% 1/2 so far")
    page.locator("#evals a").click()
    expect(page.get_by_role("progressbar")).to_have_text("2/3")
    press(page, "Stop")
    expect(page.locator("#unfinished")).to_contain_text("stopped before its end")
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    assert shop.client("ann").get("/v1/accuracy").json() == []

    start_an_eval(page)
    expect(page.locator("#evals .status")).to_have_text("running")
    model.go.set()
    expect(page.locator(".score")).to_have_text("67% 2/3")
