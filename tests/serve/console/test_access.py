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
    expect(page.locator(".sidebar nav a")).to_have_text(
        ["Skills", "Workflows", "Playground", "Conversations", "Runs", "Insights"]
    )


def test_making_and_revoking_a_token(visit, shop):
    page = visit()
    page.goto("/access")
    press(page, "New token")
    dialog = page.locator("dialog[open]")
    dialog.get_by_label("User").fill("李雷")
    dialog.get_by_label("Grants").fill("a，b")
    press(page, "Create")
    expect(dialog.locator("pre")).to_contain_text("sd_")
    secret = dialog.locator("pre").text_content()
    assert shop.service.tokens.find(secret, "api").grants == ["a", "b"]
    press_and_reload(page, "Close")
    with page.expect_event("load"):
        page.locator("#tokens tr", has_text="李雷").get_by_role("button").click()
    assert shop.service.tokens.find(secret, "api") is None


def test_revoking_says_whether_it_ends_one_sign_in_or_the_token(visit, shop):
    tokens = shop.service.tokens
    token = shop.token("a_very_long_name_" * 8, note="and a long note " * 8)
    first, second = (tokens.sign_in(token.secret) for _ in range(2))
    page, asked = visit(viewport={"width": 320, "height": 1200}), []
    page.on("dialog", lambda dialog: asked.append(dialog.message))
    page.goto("/access")

    def revoke(what, label):
        button = page.locator(f"button[data-api$='{what.id}']")
        expect(button).to_have_text(label)
        expect(button).to_be_in_viewport(ratio=1)
        with page.expect_event("load"):
            button.press("Enter")
        return asked[-1]

    assert f"The token {token.id} keeps working" in revoke(first, "Revoke sign-in")
    assert [tokens.is_valid(each.id) for each in (token, first, second)] == [True, False, True]
    assert revoke(token, "Revoke token").endswith("its sign-ins to the console end too: 1.")
    assert not tokens.is_valid(second.id)
    expect(page.locator("#audit .badge").first).to_have_text("revoke token")
    expect(page.locator("#audit .badge").nth(1)).to_have_text("end sign-in")
    [own] = tokens.live()
    assert revoke(own, "Revoke sign-in").endswith("This signs you out.")


def test_a_spent_link_says_how_to_get_another_and_both_ways_work(visit, open_page, shop, cli):
    admin = visit()
    admin.goto("/access")
    press(admin, "New sign-in link")
    admin.keyboard.type("ann\n")
    expect(admin.get_by_role("button", name="Copy")).to_be_focused()
    link = admin.locator("dialog[open] pre").text_content()

    ann = open_page(shop.url)
    ann.goto(link)
    expect(ann.locator(".who strong")).to_have_text("ann")
    ann.goto(link)
    expect(ann.locator("#spent")).to_contain_text("You are still signed in as ann")

    late = open_page(shop.url)
    late.goto(link)
    expect(late.locator("#spent")).to_have_text(
        "This link has been used, or is too old. A link works once, within an hour."
    )
    _, *arguments = late.locator("pre").text_content().split()
    late.goto(cli(*arguments).stdout.strip())
    expect(late.get_by_role("link", name="Access")).to_be_visible()
    lasting = {"user": "ann", "kind": "link", "days": 30}
    assert shop.client("root", "admin").post("/v1/tokens", json=lasting).status_code == 400
