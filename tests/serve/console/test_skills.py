"""The pages of skills, in real Chromium."""

import re

import pytest
from support.commands import write
from support.console import press, press_and_reload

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
