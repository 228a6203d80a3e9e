"""The playground, in real Chromium."""

import threading

import pytest
from support.console import MARKUP, press, press_and_reload

from skilldeck import Context, skill

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_playground_streams_and_its_run_is_marked_evaluated_and_frozen(visit, shop, model):
    page = visit()
    page.goto("/playground")
    model.go.clear()
    press(page, "Where is order A-17?")
    page.keyboard.press("Enter")
    expect(page.locator(".answer.running")).to_have_text("Result:")
    expect(page.locator("#steps .chip")).to_contain_text(["order_status"])
    expect(page.locator("#steps .repairs li").first).to_be_visible()
    model.go.set()
    expect(page.locator(".answer.done")).to_contain_text("in transit")

    page.get_by_role("link", name="Open the trace").click()
    expect(page.locator(".step h3")).to_have_text(["Request", "Hand", "Model", "order_status", "Model", "Answer"])
    expect(page.locator(".timeline")).to_contain_text("{'order_id': 'A-17', 'events': '2'}")
    press_and_reload(page, "Bad")
    expect(page.get_by_role("button", name="Bad")).to_have_attribute("aria-pressed", "true")
    press(page, "Make an eval case")
    press_and_reload(page, "The run was right")
    expect(page.locator(".sheet")).to_contain_text("confirmed")
    press(page, "Freeze")
    press(page, "Register it")
    expect(page.locator(".flowchart .title")).to_have_text(["order_status"])

    page.goto("/evals")
    press(page, "Run an eval")
    press(page, "Start")
    expect(page.locator("#evals .status")).to_have_text("done")
    page.goto("/insights")
    assert page.locator("rect.mark.done").first.bounding_box()["height"] > 10
    expect(page.locator("tr:has(.interval)").first).to_contain_text("100%")


def test_the_playground_shows_a_calls_progress_and_a_trace_its_context(visit, shop):
    go_on = threading.Event()

    def echo(text: str, ctx: Context) -> dict:
        """Echo, slowly."""
        ctx.progress(MARKUP, 0.5)
        go_on.wait(60)
        return {"said": text}

    shop.service.deck.add(skill(echo, timeout=90, final=True), draft=True)
    page = visit()
    page.goto("/playground")
    page.get_by_label("Request").fill("echo hello")
    press(page, "Send")
    expect(page.locator(".answer.running .progress")).to_have_text(MARKUP)
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 0.5)
    go_on.set()
    expect(page.locator(".answer.done")).to_have_text('{ "said": "hello" }')

    run = shop.service.deck.ask("hi", instructions=MARKUP, context={"tenant": "cn"})
    page.goto(f"/runs/{run.id}")
    expect(page.locator(".sheet")).to_contain_text(MARKUP)
    expect(page.locator(".sheet pre")).to_contain_text('"tenant": "cn"')
