"""The console in real Chromium."""

import json
import re
import threading
import tomllib
from pathlib import Path
from urllib.parse import quote

import pytest
from support.commands import write

import skilldeck.serve.console
from skilldeck import Context, skill

expect = pytest.importorskip("playwright.sync_api").expect

CONSOLE = Path(skilldeck.serve.console.__file__).parent
MARKUP = """"'></script></title><img id=injected src=x onerror=document.title=1><b id=injected>{{ 7*7 }}"""


@pytest.fixture
def visit(browser, shop):
    """Signs someone in by a link. A script error or a breach of the content policy fails the test."""
    contexts, problems = [], []

    def sign_in(user="root", rights=("call", "approve", "admin"), **options):
        contexts.append(browser.new_context(base_url=shop.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.on("request", lambda request: request.url.startswith(shop.url) or problems.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/signin#" + shop.token(user, *rights, grants=["orders.refund"], kind="link").secret)
        page.wait_for_url("**/skills")
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert problems == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def press_and_reload(page, name):
    with page.expect_event("load"):
        press(page, name)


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


def test_an_approver_decides_in_the_inbox(visit, ledger):
    ann, boss = visit("ann", ["call"]), visit("boss", ["approve"])
    ann.goto("/playground")
    ann.get_by_label("Request").fill("refund A-1, as I am ill")
    press(ann, "Send")
    expect(ann.locator(".answer.paused")).to_be_visible()
    boss.goto("/approvals")
    expect(boss.locator("article")).to_contain_text("A-1")
    expect(boss.locator(".sidebar .badge")).to_have_text("1")
    assert "I am ill" not in boss.content()
    boss.get_by_label("Reason").press("Enter")
    press(boss, "Approve")
    expect(boss.get_by_text("Nothing is waiting")).to_be_visible()
    expect(boss.locator(".sidebar .badge")).to_have_count(0)
    expect(ann.locator(".answer.done")).to_contain_text("refunded")
    assert ledger.read_text() == "ann A-1 20 orders.refund\n"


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
    chinese = tomllib.loads((CONSOLE / "zh.toml").read_text("utf-8"))
    assert len(texts) > 100 and texts - chinese.keys() == set()
    assert [text for text in texts if set(re.findall("{.*?}", text)) != set(re.findall("{.*?}", chinese[text]))] == []
