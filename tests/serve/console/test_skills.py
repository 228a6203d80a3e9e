"""The pages of skills, in real Chromium."""

import json
import re

import pytest
from support.commands import write
from support.console import press, press_and_reload
from support.service import SHOP

expect = pytest.importorskip("playwright.sync_api").expect


def test_finding_trying_rolling_back_and_disabling_a_skill(visit, shop, tmp_path):
    code = tmp_path / "shop/shop.py"
    code.write_text(code.read_text().replace("DHL", "顺丰"), "utf-8")
    shop.service.deck.add(tmp_path / "shop")
    page = visit()
    page.get_by_role("link", name="money", exact=True).click()
    expect(page.locator(".tile h2")).to_have_text(["refund"])
    page.goto("/skills")
    page.get_by_label("Search").fill("订单")
    page.keyboard.press("Enter")
    page.wait_for_url("**/skills?q=*")
    page.locator(".tile").first.click()
    page.wait_for_url("**/skills/order_status")
    expect(page.locator("#changes ins")).to_contain_text("顺丰")

    page.get_by_label("order_id").fill("A-17")
    page.get_by_label("events").fill("9007199254740993")
    press(page, "Call")
    expect(page.locator("#tried")).to_contain_text(re.compile('"events": 9007199254740993.*顺丰', re.DOTALL))
    press_and_reload(page, "Roll back")
    assert shop.service.deck.get("order_status").version == "1.0.0"
    expect(page.locator("#statistics tbody td").nth(1)).to_have_text("1")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).not_to_be_checked()
    page.goto("/skills/echo")
    expect(page.locator("#lint")).to_contain_text("Provides information")


def test_the_catalogue_tells_a_hidden_skill_from_a_broken_one(visit, shop, tmp_path):
    files = {
        "step.yaml": "skill: {id: step, description: A step., entry: 'shop.py:echo', hidden: true,"
        " input_schema: {text: string}}",
        "unbound.yaml": "skill: {id: unbound, description: No code yet.}",
    }
    shop.service.deck.add(*(write(tmp_path / "shop", files) / name for name in files))
    page = visit()
    expect(page.locator(".tile[href$=step] .badge")).to_have_text(["write", "hidden"])
    expect(page.locator(".tile[href$=unbound] .badge")).to_have_text(["write", "not offered"])


def test_a_write_is_made_once_unless_a_second_is_meant(visit, shop, tmp_path, ledger):
    manifest = SHOP["refund.yaml"].replace("id: refund", "id: pay").replace("approval: true", "approval: false")
    shop.service.deck.add(write(tmp_path / "shop", {"pay.yaml": manifest}) / "pay.yaml")
    page = visit()
    page.goto("/skills/pay")
    page.get_by_label("order_id").first.fill("A-1")
    page.get_by_role("textbox", name="amount").fill("5")

    def writes_after_a_call(act):
        with page.expect_response("**/calls"):
            act()
        # The button is held until the run's end. The page may drop the stream then, so the response may never finish.
        expect(page.get_by_role("button", name="Call", exact=True)).to_be_enabled()
        return len(ledger.read_text().splitlines())

    assert writes_after_a_call(page.get_by_role("button", name="Call", exact=True).dblclick) == 1
    page.route("**/calls", lambda route: (route.fetch(), route.abort()), times=1)  # it runs, and the answer is lost
    press(page, "Call")
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    assert len(ledger.read_text().splitlines()) == 2
    assert writes_after_a_call(lambda: press(page, "Call")) == 2
    assert writes_after_a_call(lambda: press(page, "Call")) == 3


def test_an_open_form_does_not_run_a_version_that_was_rolled_back_elsewhere(visit, shop, tmp_path):
    deck, code = shop.service.deck, tmp_path / "shop/shop.py"
    for old, new in (("DHL", "UPS"), ("UPS", "TNT")):
        code.write_text(code.read_text().replace(old, new), "utf-8")
        deck.add(tmp_path / "shop")
    of_active, of_earlier = visit(), visit()
    for page, version in ((of_active, "1.0.2"), (of_earlier, "1.0.1")):
        page.goto(f"/skills/order_status?version={version}")
        page.get_by_label("order_id").fill("A-17")
    deck.rollback("order_status", "1.0.0")
    press(of_earlier, "Call")
    expect(of_earlier.locator("#toast")).to_contain_text("was rolled back")
    press(of_active, "Call")
    expect(of_active.locator("#tried")).to_contain_text("DHL")
    expect(of_active.locator("#outdated")).to_be_visible()
    assert len(deck.runs()) == 1
    of_active.reload()
    expect(of_active.locator("#try")).to_have_count(0)


def test_the_page_says_which_version_each_model_gets(visit, shop, tmp_path):
    manifest, registry = tmp_path / "shop/echo.yaml", shop.service.registry
    manifest.write_text(manifest.read_text().replace("Provides information.", "Echoes."))
    shop.service.deck.add(manifest)
    with registry.database.transaction(exclusive=True):
        registry.tables.set_verdict("test:small", "echo", "1.0.0", True)
        registry.tables.set_verdict("test:small", "echo", "1.0.1", False)
    page = visit()
    page.goto("/skills/echo")
    small, usual = (page.locator("#models li", has_text=name) for name in ("test:small", shop.service.models[0]))
    expect(small.get_by_role("link")).to_have_text("1.0.1")
    press_and_reload(page, "Give it 1.0.0")
    expect(small.get_by_role("link")).to_have_text("1.0.0")
    expect(usual.get_by_role("link")).to_have_text("1.0.1")


def test_a_long_diff_and_a_wide_diagram_are_shown_whole(visit, shop, tmp_path):
    code = tmp_path / "shop/shop.py"
    code.write_text(code.read_text() + "".join(f"LINE_{n} = '{'x' * 90}'\n" for n in range(400)))
    cases = {f"case_{n}": {"skill": "echo", "input": {"text": "a"}} for n in range(8)}
    flow = {"id": "wide", "description": "Wide.", "steps": [{"route": "${ctx.user_id}", "cases": cases}]}
    shop.service.deck.add(write(tmp_path / "shop", {"wide.yaml": json.dumps({"workflow": flow})}))
    page = visit(viewport={"width": 375, "height": 700})
    page.goto("/skills/echo")
    expect(page.locator("#changes ins").last).to_contain_text("LINE_399")

    page.goto("/skills/wide")
    edges = "boxes => boxes.map(box => box.getBoundingClientRect()).flatMap(box => [box.left, box.right])"
    places = page.locator(".box rect").evaluate_all(edges)
    assert len(places) == 18 and min(places) >= 0 and max(places) <= 375
    page.get_by_label("Actual size").check()
    assert page.locator(".box rect").first.bounding_box()["width"] >= 232
    page.locator(".box[href]").last.focus()
    expect(page.locator(".box[href] rect").last).to_be_in_viewport()
