"""Signing in, and tokens, in real Chromium."""

import pytest
from support.console import press, press_and_reload

expect = pytest.importorskip("playwright.sync_api").expect


def test_signing_in_and_out_in_both_languages_and_themes(visit, shop):
    page = visit(locale="zh-CN", color_scheme="dark")
    expect(page.locator("h1")).to_have_text("技能")
    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    press(page, "切换浅色或深色")
    press_and_reload(page, "English")
    expect(page.locator("h1")).to_have_text("Skills")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != dark

    press_and_reload(page, "Sign out")
    page.goto("/runs?status=failed")
    page.get_by_label("Token").fill("sd_wrong")
    press(page, "Sign in")
    expect(page.locator("#refused")).to_be_visible()
    page.get_by_label("Token").fill(shop.token("ann").secret)
    press(page, "Sign in")
    page.wait_for_url(f"{shop.url}/runs?status=failed")
    expect(page.locator(".sidebar nav a")).to_have_text(["Skills", "Workflows", "Playground", "Runs", "Insights"])


def test_making_and_revoking_a_token(visit, shop):
    page = visit()
    page.goto("/access")
    press(page, "New token")
    page.get_by_label("User").fill("李雷")
    page.get_by_label("Grants").fill("a，b")
    press(page, "Create")
    expect(page.locator("[data-revealed] pre")).to_contain_text("sd_")
    secret = page.locator("[data-revealed] pre").text_content()
    assert shop.service.tokens.find(secret, "api").grants == ["a", "b"]
    press_and_reload(page, "Close")
    with page.expect_event("load"):
        page.locator("#tokens tr", has_text="李雷").get_by_role("button").click()
    assert shop.service.tokens.find(secret, "api") is None
