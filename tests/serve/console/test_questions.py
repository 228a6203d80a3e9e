"""What a run asks of its user, in the playground, in real Chromium."""

import json

import pytest
from support.console import MARKUP, press
from support.oauth_server import crm_server
from support.playground import playground_of, said, say
from support.service import running

from skilldeck import Context, NeedsInput, skill
from skilldeck.testing import ScriptedModel, call

expect = pytest.importorskip("playwright.sync_api").expect

LONG_NUMBER = 202612310000000001
ADDRESS = {"city": {"type": "string"}, "floor": {"type": "integer", "minimum": 0}}


@skill(confirm="Ship ${order} today?")
def ship(order: str, ctx: Context) -> str:
    """Ship an order."""
    if "parcel" not in ctx.answers:
        raise NeedsInput("parcel", "Which parcel?", choices=[MARKUP, LONG_NUMBER])
    if "address" not in ctx.answers:
        raise NeedsInput("address", "Where to?", schema=ADDRESS)
    if "note" not in ctx.answers:
        raise NeedsInput("note", "Any note?")
    return "shipped"


@pytest.fixture
def model():
    return ScriptedModel(call("ship", order="*A*-1"), "That is all.")


def test_each_kind_of_question_is_answered_in_place(visit, shop):
    shop.service.deck.add(ship)
    page = visit("ann", ["call"])
    page.goto("/playground")
    say(page, "Ship it")
    waiting = page.locator(".answer.paused")
    expect(waiting).to_contain_text("Ship *A*-1 today?")
    page.reload()
    page.evaluate("window.isSamePage = true")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(waiting.get_by_role("button")).to_have_text([MARKUP, str(LONG_NUMBER), "Decline"])
    press(page, str(LONG_NUMBER))

    page.get_by_label("city").fill("苏州")
    page.get_by_label("floor").fill("-1")
    press(page, "Send the answer")
    expect(page.locator("#toast")).to_contain_text("floor")
    shop.service.deck.session(shop.service.deck.sessions()[0].id, user="ann").append("Take your time.")
    expect(said(page).last).to_have_text("Take your time.")
    page.get_by_label("floor").fill("3")  # the city is still there
    press(page, "Send the answer")

    page.get_by_label("Your answer").fill("Ring twice")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Send the answer")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(said(page).last).to_have_text("That is all.")
    expect(waiting).to_have_count(0)
    expect(page.get_by_label("Request")).to_be_focused()
    assert page.evaluate("window.isSamePage")
    [run] = shop.service.deck.runs()
    notes = " ".join(shop.service.deck.trace(run.id).calls[0].notes)
    assert all(answer in notes for answer in (str(LONG_NUMBER), '{"city":"苏州","floor":3}', "Ring twice"))


def test_the_staff_see_a_confirmation_and_only_its_user_can_answer(visit, shop):
    shop.service.deck.add(ship)
    ann, staff = visit("ann", ["call"]), visit()
    ann.goto("/playground?session=s")
    say(ann, "Ship it")
    staff.goto("/conversations/s?user=ann")
    expect(staff.locator(".answer.paused")).to_contain_text("Only the user can answer this.")
    expect(staff.locator("#steps")).to_contain_text("Waiting for the user")
    expect(staff.locator("#messages button[data-api], #steps button[data-api]")).to_have_count(0)
    press(staff, "Take over")
    expect(staff.locator("#request")).to_be_visible()
    say(staff, "yes")
    expect(said(ann).last).to_have_text("yes")
    assert [each.reason for each in shop.service.deck.pending()] == ["confirm"]
    press(ann, "Decline")
    expect(staff.locator(".answer.paused")).to_have_count(0)
    expect(staff.locator(".question")).to_have_text(["Ship it", "no"])


def test_a_sign_in_pauses_the_answer_until_the_user_is_back(browser, make_deck, tmp_path):
    model = ScriptedModel(call("crm_note", text="hi"), "Noted.")
    deck = make_deck(model, oauth_callback="https://desk.example/back")
    with crm_server() as crm, running(deck) as server, playground_of(browser, server, "ann") as page:
        crm.lists_for_anyone = True
        (file := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"crm": {"url": crm.url}}}))
        deck.add(file)
        say(page, "Take a note")
        link = page.locator(".answer.paused").get_by_role("link", name="Sign in").get_attribute("href")
        deck.finish_sign_in(crm.visit(link, "ann@crm"), user="ann")
        expect(said(page).last).to_have_text("Noted.")
        assert crm.notes == [("ann@crm", "hi")]
