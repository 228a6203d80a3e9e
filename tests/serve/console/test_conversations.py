"""The playground, in real Chromium."""

import threading

import pytest
from support.console import MARKUP, press, press_and_reload
from support.files import PDF, PNG
from support.playground import playground_of, said, say
from support.proxy import Link
from support.service import running

from skilldeck import Context, File, skill
from skilldeck.core.messages import Reply
from skilldeck.testing import ScriptedModel, call

expect = pytest.importorskip("playwright.sync_api").expect

MARKDOWN = """# Your order
| Item | Price |
|---|--:|
| 茶壶 | **20** |

1. Pack it
2. Post it, as [the guide](https://example.com/guide) says

```
<b>A-17</b>
```
![tracker](https://example.com/pixel.png) [press](javascript:alert(1)) <img id=injected src=x>"""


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


def test_a_conversation_outlives_a_reload_is_listed_and_is_continued(visit, model):
    page = visit("ann", ["call"])
    page.goto("/playground")
    model.go.clear()
    say(page, "One")
    expect(page.locator(".answer.running")).to_have_text("You")
    page.reload()
    expect(said(page)).to_have_text(["One", "You"])
    model.go.set()
    expect(said(page)).to_have_text(["One", "You said: One"])

    page.get_by_role("link", name="New conversation").click()
    expect(page.get_by_text("What would a user ask?")).to_be_visible()
    page.get_by_role("link", name="Conversations").click()
    page.get_by_role("link", name="One").click()
    expect(page.locator("#steps")).to_contain_text("You said: One")
    say(page, "Two")
    expect(said(page)).to_have_text(["One", "You said: One", "Two", "You said: Two"])
    assert model.requests[-1].messages[0].text == "One"


def test_an_answer_is_markdown_that_runs_and_loads_nothing(visit, shop):
    shop.service.deck.ask("Show me", user="ann", session="s", model=ScriptedModel(MARKDOWN))
    page = visit("ann", ["call"])
    page.goto("/playground?session=s")
    answer = page.locator(".answer.done")
    expect(answer.get_by_role("cell")).to_have_text(["茶壶", "20"])
    expect(answer.get_by_role("cell").last).to_have_css("text-align", "right")
    expect(answer.get_by_role("listitem")).to_have_count(2)
    expect(answer.locator("pre")).to_have_text("<b>A-17</b>")
    expect(answer.get_by_role("link")).to_have_text(["the guide", "tracker"])
    expect(answer.locator("img")).to_have_count(0)


def test_a_broken_stream_is_rejoined_and_its_half_answer_is_marked(browser, shop, model):
    with Link(shop.url) as link, playground_of(browser, shop, "ann", link.url) as page:
        model.go.clear()
        say(page, "One two three")
        expect(page.locator(".answer.running")).to_have_text("You")
        link.cut()
        expect(page.locator("#connection")).to_contain_text("may be incomplete")
        expect(page.get_by_role("img", name="Still writing")).to_be_visible()
        link.restore()
        expect(page.locator("#connection")).to_be_empty()
        expect(said(page)).to_have_text(["One two three", "You"])

        link.cut()
        model.go.set()
        expect(page.locator("#connection")).to_contain_text("may be incomplete")
        expect(page.locator(".answer.done")).to_have_count(0)
        link.restore()
        expect(said(page)).to_have_text(["One two three", "You said: One two three"])
        expect(page.locator(".answer.running")).to_have_count(0)


def test_an_answer_that_was_stopped_cut_off_or_never_given_says_so(visit, shop, model):
    page = visit("ann", ["call"])
    page.goto("/playground?session=s")
    model.go.clear()
    say(page, "One")
    expect(page.locator(".answer.running")).to_have_text("You")
    press(page, "Stop")
    expect(said(page)).to_have_text(["One", "Stopped before the answer was complete"])

    model.go.set()
    shop.service.deck.ask("Two", user="ann", session="s", model=ScriptedModel(Reply("Half an", finish="length")))
    expect(page.locator(".answer.unfinished")).to_have_text("Half an")
    expect(page.locator(".answer.limit")).to_contain_text("cut off")

    say(page, "break")
    expect(page.locator(".answer.failed")).to_contain_text("The answer is not complete")
    page.reload()
    expect(page.locator(".question").last).to_have_text("break")
    model.reply = ScriptedModel("Back again.").reply
    press(page, "Try again")
    expect(page.locator(".answer.done")).to_have_text("Back again.")
    expect(page.locator(".answer.failed")).to_have_count(0)


def test_a_message_makes_one_run_however_it_is_sent(visit, shop, model):
    page = visit("ann", ["call"])
    page.goto("/playground")
    field = page.get_by_label("Request")
    field.focus()
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    keyboard.send("Input.insertText", {"text": "你好"})
    # Safari ends the composition first.
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    page.keyboard.type("!")
    model.go.clear()
    page.get_by_role("button", name="Send").dblclick()
    expect(page.locator(".answer.running")).to_have_text("You")
    model.go.set()
    expect(said(page)).to_have_text(["你好!", "You said: 你好!"])

    def lose_the_response(route):
        route.fetch()
        route.abort()

    page.route("**/v1/runs", lose_the_response, times=1)
    field.fill("Again")
    press(page, "Send")
    expect(page.locator("#problem")).to_contain_text("will not be sent twice")
    expect(field).to_have_value("Again")
    press(page, "Send")
    expect(field).to_have_value("")
    say(page, "Again")  # on purpose, this time
    expect(page.locator(".answer.done")).to_have_count(3)
    assert [run.request for run in shop.service.deck.runs()] == ["Again", "Again", "你好!"]


def test_files_go_up_are_shown_and_come_down(browser, make_deck):
    @skill(effect="read")
    def stamp(photo: File) -> File:
        """Stamp a photo."""
        return File(PDF + photo.content, "收据.pdf")

    deck = make_deck(ScriptedModel(call("stamp", photo=File(PNG, "破损.png").reference), "Stamped."))
    deck.add(stamp)
    with running(deck) as server, playground_of(browser, server, "ann") as page:
        with page.expect_file_chooser() as chooser:
            press(page, "Attach files")
        files = {"破损.png": ("image/png", PNG), "a.zip": ("application/zip", b"PK")}
        chooser.value.set_files([{"name": name, "mimeType": of, "buffer": it} for name, (of, it) in files.items()])
        press(page, "Send")
        expect(page.locator("#problem")).to_contain_text("a.zip")
        press(page, "Remove a.zip")
        press(page, "Send")
        expect(page.locator(".from-user img")).to_have_js_property("naturalWidth", 1)
        with page.expect_download() as download:
            page.locator(".from-assistant").get_by_role("link", name="收据.pdf").click()
        assert download.value.path().read_bytes() == PDF + PNG
        expect(page.locator("#attached li")).to_have_count(0)


def test_an_approval_that_comes_after_other_talk_shows_up_at_the_end(visit, shop, ledger):
    page = visit("ann", ["call"])
    page.goto("/playground")
    say(page, "refund A-1")
    expect(page.locator(".answer.paused")).to_contain_text("Waiting for a decision")
    say(page, "Thanks")
    expect(said(page).last).to_have_text("You said: Thanks")
    [waiting] = shop.service.deck.pending()
    shop.service.deck.approve(waiting.run)
    expect(said(page).last).to_contain_text("refunded")
    expect(page.locator(".answer", has_text="refunded")).to_have_count(1)
    expect(page.locator(".answer.paused")).to_have_count(0)
    assert ledger.read_text() == "ann A-1 20 orders.refund\n"


@pytest.mark.live
@pytest.mark.timeout(1800)  # it may download the model
def test_the_local_model_answers_in_the_playground(browser, make_deck):
    @skill(effect="read")
    def order_status(order_id: str) -> str:
        """Look up where an order is."""
        return "in Leeds"

    deck = make_deck("local")
    deck.add(order_status)
    with running(deck) as server, playground_of(browser, server, "ann") as page:
        page.set_default_timeout(1_500_000)
        say(page, "Where is order A-17?")
        expect(page.locator(".answer.done").last).to_contain_text("Leeds", timeout=600_000)
        expect(page.locator("#steps .step h3")).to_contain_text(["order_status"])
        shown = said(page).all_inner_texts()
        page.reload()
        assert said(page).all_inner_texts() == shown
