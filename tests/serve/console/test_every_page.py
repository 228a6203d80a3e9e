"""What holds for every page, in real Chromium."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from support.commands import write
from support.console import MARKUP, press

import skilldeck.serve.console
from skilldeck.serve.console.rendering import chinese_words

expect = pytest.importorskip("playwright.sync_api").expect

CONSOLE = Path(skilldeck.serve.console.__file__).parent


def test_markup_stays_text_and_no_page_outgrows_a_phone(visit, shop, tmp_path):
    skill = {
        "id": MARKUP,
        **dict.fromkeys(("name", "description", "author"), MARKUP),
        **{key: [MARKUP] for key in ("tags", "keywords", "examples")},
        "input_schema": {"text": {"type": "string", "description": MARKUP, "enum": [MARKUP]}},
        "entry": "shop.py:echo",
        "approval": True,
    }
    step = {"skill": MARKUP, "input": {"text": MARKUP}, "on_error": {"value": MARKUP}}
    flow = {"id": "flow", "description": MARKUP, "steps": [step]}
    files = {"odd.yaml": json.dumps({"skill": skill}), "flow.yaml": json.dumps({"workflow": flow})}
    folder, deck = write(tmp_path / "shop", files), shop.service.deck
    deck.add(folder / "odd.yaml", folder / "flow.yaml")
    asked = deck.ask(f"echo {MARKUP}", user=MARKUP, session=MARKUP, grants=[MARKUP])
    waiting = deck.call(MARKUP, {"text": MARKUP}, user=MARKUP)
    deck.call(MARKUP, {MARKUP: 1})
    assert (asked.calls[0].result, waiting.status) == (MARKUP, "paused")
    shop.client(MARKUP).post(f"/v1/runs/{asked.id}/mark", json={"mark": "good"}).raise_for_status()

    page, odd = visit(MARKUP, viewport={"width": 375, "height": 700}), quote(MARKUP, safe="")
    paths = ["/skills", f"/skills?q={odd}&tag={odd}", f"/skills/{odd}", f"/skills/no{odd}", "/workflows", "/insights"]
    paths += [f"/runs?user={odd}", f"/runs/{asked.id}", f"/runs/{waiting.id}", "/approvals", "/evals", "/access"]
    for path in (*paths, "/playground"):
        page.goto(path)
        assert "<img id=injected" in page.locator("main").text_content(), path
        assert page.locator("#injected").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
    page.get_by_label("Request").fill(f"echo {MARKUP}")
    press(page, "Send")
    for place in (".question", ".answer.done", "#steps"):
        expect(page.locator(place)).to_contain_text("<img id=injected src=x")
    assert page.locator("#injected").count() == 0


def test_a_phone_shows_each_rows_buttons_without_scrolling(visit, shop):
    run = shop.service.deck.ask("refund A-1", user="ann", grants=["orders.refund"])
    shop.client("ann").post(f"/v1/runs/{run.id}/mark", json={"mark": "good"}).raise_for_status()
    page = visit(viewport={"width": 375, "height": 700})
    for path, name in (("/access", "Revoke"), ("/evals", "Discard"), ("/approvals", "Approve")):
        page.goto(path)
        expect(page.get_by_role("button", name=name).first).to_be_in_viewport(ratio=1)
    assert len({page.get_by_role("button", name=name).bounding_box()["y"] for name in ("Deny", "Approve")}) == 1


def test_every_text_has_its_chinese():
    templates = "".join(file.read_text("utf-8") for file in (CONSOLE / "templates").iterdir())
    texts = {text for _, text in re.findall(r"""\b_\((["'])(.+?)\1""", templates)}
    chinese = chinese_words()
    assert len(texts) > 100 and texts - chinese.keys() == set()
    assert [text for text in texts if set(re.findall("{.*?}", text)) != set(re.findall("{.*?}", chinese[text]))] == []


def test_no_address_starts_at_the_root_of_the_host():
    """Behind a proxy, the console may live below any path."""
    absolute = re.compile(r"""(?:href=|src=|action=|data-(?:api|then|loads)=|request\(|load\(|fetch\()["'`]/""")
    files = [*(CONSOLE / "templates").iterdir(), *(CONSOLE / "static").glob("*.js")]
    assert [file.name for file in files if absolute.search(file.read_text("utf-8"))] == []
