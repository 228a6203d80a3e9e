"""Searching runs and reading a trace, in real Chromium."""

from datetime import datetime

import pytest
from support.console import press_and_reload

from skilldeck.testing import ScriptedModel, call

expect = pytest.importorskip("playwright.sync_api").expect


def began(deck, run, moment):
    seconds = datetime.fromisoformat(moment).timestamp()
    deck._runtime.database.execute("UPDATE runs SET started = ? WHERE id = ?", (seconds, run.id))


def test_runs_are_searched_by_words_and_by_the_viewers_days(either_database, visit, shop):
    deck = shop.service.deck
    began(deck, deck.ask("包裹 A-1 到哪了", user="ann"), "2026-03-01T15:59:00Z")
    began(deck, deck.ask("我的包裹丢了", user="bo"), "2026-03-01T16:01:00Z")  # the next day in Shanghai
    deck.ask("Where is my parcel?", user="ann")
    page = visit(timezone_id="Asia/Shanghai", viewport={"width": 375, "height": 700})
    page.goto("/runs?since=2026-03-02&until=2026-03-02")  # a link, before the server knows the zone
    rows = page.locator("td.main a")
    expect(rows).to_have_text(["我的包裹丢了"])
    expect(page.locator(".run-date time")).to_be_visible()
    expect(page.locator(".run-date time")).to_contain_text("00:01")

    page.goto("/runs")
    page.get_by_role("searchbox").fill("包裹")
    press_and_reload(page, "Search")
    expect(rows).to_have_text(["我的包裹丢了", "包裹 A-1 到哪了"])
    page.get_by_label("Skill", exact=True).fill("order_status")
    press_and_reload(page, "Search")
    expect(rows).to_have_text(["包裹 A-1 到哪了"])
    page.get_by_role("link", name="Failed").click()
    expect(page.get_by_text("No run matches")).to_be_visible()
    assert page.goto("/runs?since=yesterday").status == 400


def test_a_search_keeps_to_what_the_viewer_may_see(shop):
    deck = shop.service.deck
    own = deck.ask("Where is my parcel?", user="ann")
    deck.ask("Another parcel is lost.", user="bo")
    ann, root = shop.client("ann"), shop.client("root", "admin")

    def found(client, **query):
        return [run["id"] for run in client.get("/v1/runs", params=query).raise_for_status().json()]

    assert found(ann, text="parcel") == [own.id]
    assert found(ann, text="lost") == found(ann, text="parcel", user="bo") == []
    assert "Another" not in ann.get("/runs?text=parcel&user=bo").text
    assert found(root, text="parcel") == [run.id for run in deck.runs(text="parcel")]
    assert len(found(root, text="parcel", since="2020-01-01T00:00:00+08:00")) == 2
    assert found(root, text="parcel", until="2020-01-01") == []


def test_a_trace_shows_the_conversation_before_it_and_unsupported_figures(visit, shop):
    deck, caller = shop.service.deck, {"user": "ann", "session": "s"}
    deck.ask("My parcel is late.", model=ScriptedModel("Which order?"), **caller)
    model = ScriptedModel(call("order_status", order_id="A-17"), "A-17 is on its way, and you get 85 yuan back.")
    run = deck.ask("A-17", model=model, **caller)
    deck.ask("Thank you.", model=ScriptedModel("Goodbye."), **caller)
    page = visit("ann", ["call"])
    page.goto(f"/runs/{run.id}")
    expect(page.locator("#earlier dd")).to_have_text(["My parcel is late.", "Which order?"])
    expect(page.locator(".step mark")).to_have_text(["85"])
    expect(page.locator(".step", has_text="Unsupported figures").locator(".chip")).to_have_text(["85"])
    page.get_by_role("link", name="Open the conversation").click()
    expect(page.get_by_text("Goodbye.")).to_be_visible()

    said = [("user", "Is it red?"), ("assistant", "It is."), ("user", "Good.")]
    body = {"model": "skilldeck", "messages": [{"role": role, "content": text} for role, text in said]}
    shop.client("ann").post("/v1/chat/completions", json=body).raise_for_status()
    page.goto(f"/runs/{deck.runs(1)[0].id}")
    expect(page.locator("#earlier dd")).to_have_text(["Is it red?", "It is."])
