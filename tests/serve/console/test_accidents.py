"""Nothing happens twice or by accident, in real Chromium."""

import pytest
from support.console import press, press_and_reload

from skilldeck import skill

expect = pytest.importorskip("playwright.sync_api").expect


def middle_of(button):
    box = button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def posts_of(page):
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    return posts


def test_a_double_click_or_a_held_enter_makes_one_write(visit, shop):
    sent = []

    @skill(effect="write")
    def send(note: str) -> str:
        """Send a note."""
        sent.append(note)
        return f"sent {note}"

    shop.service.deck.add(send)
    page = visit()
    page.goto("/skills/send")
    posts, form = posts_of(page), page.locator("#try")
    field, button = form.get_by_label("note"), form.get_by_role("button", name="Call", exact=True)
    field.fill("one")
    button.click()
    expect(page.locator("#tried")).to_contain_text("sent one")
    expect(button).to_be_enabled()
    button.hover()
    page.mouse.down(click_count=2)  # however soon the call was over
    page.mouse.up(click_count=2)

    field.fill("two")
    button.focus()
    page.keyboard.down("Enter")
    expect(page.locator("#tried")).to_contain_text("sent two")
    expect(button).to_be_enabled()
    button.focus()
    page.keyboard.down("Enter")  # still held
    page.keyboard.up("Enter")

    field.fill("three")
    button.evaluate("button => { button.click(); button.click(); }")
    expect(page.locator("#tried")).to_contain_text("sent three")
    assert (sent, len(posts)) == (["one", "two", "three"], 3)


def test_a_second_click_never_approves_the_refund_that_slid_under_the_pointer(visit, shop):
    deck = shop.service.deck
    for number in range(3):
        deck.ask(f"refund A-{number}", user="ann", grants=["orders.refund"])
    page = visit("boss", ["approve"])
    page.goto("/approvals")
    posts, approve = posts_of(page), page.get_by_role("button", name="Approve", exact=True).first
    x, y = middle_of(approve)
    page.mouse.click(x, y)
    expect(page.locator("article")).to_have_count(2)
    assert page.locator("#toast").text_content() == "Approved: refund"
    for move_on in (lambda: None, page.reload):
        move_on()
        expect(approve).to_be_enabled()
        assert middle_of(approve) == (x, y)
        page.mouse.click(x + 2, y + 1)  # no hand is quite still
        expect(page.locator("#toast")).to_contain_text("now for something else")
    assert len(posts) == 1

    page.mouse.move(x, y - 60)
    approve.click()
    expect(page.locator("article")).to_have_count(1)
    page.keyboard.press("Enter")
    assert len(posts) == 2


def test_good_and_bad_leave_a_correction_as_it_is(visit, shop):
    run, root = shop.service.deck.ask("Where is A-17?"), shop.client("root", "admin")
    correction = {"mark": "bad", "calls": [], "note": "It should have asked.", "confirm": True}
    page = visit()
    page.goto(f"/runs/{run.id}")  # before the correction, so the page does not know of it
    stored = root.post(f"/v1/runs/{run.id}/mark", json=correction).json()
    press(page, "Good")
    expect(page.locator("#toast")).to_contain_text("has a correction")
    press_and_reload(page, "Bad")
    assert root.get("/v1/cases").json() == [stored]

    press(page, "Make an eval case")
    press_and_reload(page, "Discard the correction")
    press_and_reload(page, "Good")
    expect(page.get_by_role("button", name="Good")).to_have_attribute("aria-pressed", "true")


def test_enter_sends_a_message_though_the_page_has_just_moved_the_send_button(visit, shop):
    page = visit()
    page.goto("/playground")
    page.locator("#request").fill("echo hello")
    page.evaluate(
        """async () => {
            const { steadily } = await import("./static/once.js");
            steadily(() => (document.getElementById("send").style.translate = "0 5px"));
            document.getElementById("request").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
        }"""
    )
    expect(page.locator("#messages .message").first).to_contain_text("echo hello")
