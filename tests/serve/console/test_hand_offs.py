"""The list of conversations, and the staff's side of one, in real Chromium."""

import pytest
from support.console import MARKUP, press, when_ready
from support.files import PDF
from support.playground import said, say
from support.service import events_of

from skilldeck import Context, skill

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_person_takes_over_writes_and_hands_back(either_database, visit, shop, make_deck, model):
    elsewhere = make_deck(model)  # the application's own process, which shares only the store

    def customer_says(text):
        return elsewhere.ask(text, user="王 芳", session="web/对话")

    customer_says("Hello")
    staff = visit("desk", ["delegate"])
    staff.goto("/conversations")
    staff.get_by_label("User").fill("王 芳")
    press(staff, "Filter")
    staff.get_by_role("link", name="Hello").click()
    expect(said(staff)).to_have_text(["Hello", "You said: Hello"])
    expect(staff.locator("#composer")).to_be_hidden()
    when_ready(staff.get_by_role("button", name="Take over")).dblclick()
    expect(staff.locator("#holder")).to_contain_text("Taken over by desk")

    assert customer_says("在吗？").stop_reason == "handed_off"
    expect(said(staff).last).to_have_text("在吗？", timeout=10_000)  # by a signal, before the next routine look
    expect(staff.locator("#hand-offs")).to_have_text("1")
    staff.locator("#files").set_input_files({"name": "label.pdf", "mimeType": "application/pdf", "buffer": PDF})
    say(staff, "在的")
    expect(staff.locator(".entry").last).to_contain_text("desk")
    with staff.expect_download() as download:
        staff.get_by_role("link", name="label.pdf").click()
    assert download.value.path().read_bytes() == PDF
    press(staff, "Hand back")
    expect(staff.locator("#composer")).to_be_hidden()
    customer_says("Thanks")
    expect(said(staff)).to_have_text(["Hello", "You said: Hello", "在吗？", "在的", "Thanks", "You said: Thanks"])
    written = elsewhere.session("web/对话", user="王 芳").messages()[3]
    assert (written.role, written.by) == ("assistant", "desk")


@pytest.mark.parametrize(
    ("decision", "outcome", "refunds"), [("Approve", "refund has now run.", 1), ("Deny", "refund: denied", 0)]
)
def test_the_staff_see_how_a_call_ended_that_was_decided_after_a_hand_off(
    either_database, visit, shop, ledger, decision, outcome, refunds
):
    deck = shop.service.deck
    for user in ("ann", "bo"):
        deck.ask("refund A-1", user=user, session="web", grants=["orders.refund"])
    deck.session("web", user="bo").hand_off()
    staff = visit("desk", ["delegate", "approve"])
    staff.get_by_role("link", name="Conversations").click()
    staff.get_by_role("link", name="refund A-1").click()
    when_ready(staff.locator("#request")).fill("I am looking into it")
    staff.get_by_role("link", name="Decide it").click()
    expect(staff.locator("article")).to_contain_text(["for bo"])
    expect(staff.locator("article")).to_have_count(1)
    address = staff.get_by_role("link", name="Open the conversation").get_attribute("href")
    press(staff, decision)
    expect(staff.locator("article")).to_have_count(0)

    staff.goto(address)
    expect(staff.locator(".from-outcome strong")).to_have_text(outcome)
    assert len(ledger.read_text().splitlines()) == refunds
    expect(staff.locator("#request")).to_have_value("I am looking into it")
    press(staff, "Send")
    expect(staff.locator("#request")).to_be_empty()
    staff.reload()
    expect(said(staff).last).to_have_text("I am looking into it")
    expect(staff.locator("#request")).to_be_empty()
    assert "from-outcome" not in shop.client("bo").get("/conversations/web").text


def test_the_staff_find_who_waits_and_the_customer_never_sees_why(visit, shop):
    def echo(text: str, ctx: Context) -> str:
        """Pass the customer on."""
        ctx.hand_off(f"A nuisance {MARKUP}")
        return "passed on"

    shop.service.deck.add(skill(echo, effect="read"), draft=True)
    ann, staff = visit("ann", ["call"]), visit(viewport={"width": 375, "height": 700})
    staff.goto("/conversations")
    staff.get_by_role("link", name="Handed off").click()
    expect(staff.get_by_text("Nobody waits for a person")).to_be_visible()
    ann.goto("/playground")
    say(ann, "echo a person, please")
    expect(ann.locator("#holder")).to_contain_text("With a person")
    expect(staff.locator(".conversations li")).to_contain_text([f"A nuisance {MARKUP}"])
    expect(staff.locator(".conversations .status")).to_have_text("Waits for a person")
    expect(staff.locator("#hand-offs")).to_have_text("1")
    assert staff.evaluate("document.documentElement.scrollWidth") <= 375

    staff.get_by_role("link", name="a person, please").click()
    say(staff, "How can I help?")
    expect(said(ann).last).to_have_text("How can I help?")
    expect(staff.locator("#hand-offs")).to_be_empty()
    assert staff.evaluate("document.documentElement.scrollWidth") <= 375
    staff.goto("/conversations?handed_off=1")
    expect(staff.locator(".conversations .status")).to_have_text("With a person")
    assert "nuisance" not in ann.content() + ann.request.get("/conversations").text()


def test_conversations_and_their_messages_are_paged(visit, shop):
    deck = shop.service.deck
    for number in range(101):
        deck.session("long").append(f"Line {number}", role="user")
    for number in range(50):
        deck.session(f"s{number}", user="bo").append(f"Topic {number}", role="user")
    page = visit()
    page.goto("/conversations")
    expect(page.locator(".conversations li")).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    page.get_by_role("link", name="Line 0").click()
    expect(said(page)).to_have_text([f"Line {number}" for number in range(1, 101)])
    press(page, "Take over")
    expect(page.locator("#holder")).to_contain_text("With a person")
    assert deck.session("long").is_handed_off()  # the one that has no user
    page.get_by_role("link", name="Earlier messages").click()
    expect(said(page)).to_have_text(["Line 0"])


def test_a_conversation_is_shown_only_to_those_who_may_see_it(shop):
    ann, bo, boss = shop.client("ann"), shop.client("bo"), shop.client("boss", "approve")
    backend, root = shop.client("backend", "delegate"), shop.client("root", "admin", "call")
    for user in ("ann", "boss", None):
        shop.service.deck.ask("A private matter", user=user, session="s")

    def sees(client, user):
        paths = [f"/conversations?user={user}", f"/conversations/s?user={user}"]
        found = {"private matter" in client.get(path).text for path in paths}
        assert len(found) == 1
        return found.pop()

    assert [sees(client, "ann") for client in (ann, root, backend, bo, boss)] == [True, True, True, False, False]
    assert not sees(backend, "boss") and not sees(backend, "") and not sees(bo, "")
    assert bo.get("/transcript?session=s&user=ann&side=staff").status_code == 404
    for staff in (root, shop.client("desk", "call", "delegate")):
        assert staff.get("/transcript?session=s&user=ann&side=user").status_code == 404
        assert "private matter" not in staff.get("/playground?session=s&user=ann").text


def test_a_message_that_got_no_answer_is_shown_until_the_conversation_is_cleared(shop):
    deck, root = shop.service.deck, shop.client("root", "admin")
    for text in ("break", "Hello?"):
        deck.ask(text, user="ann", session="s")
    assert ">break<" in root.get("/conversations/s?user=ann").text
    deck.session("s", user="ann").clear()
    assert root.get("/conversations/s?user=ann").status_code == 404


def test_the_staff_never_read_unmasked_text_and_their_stream_ends_with_their_token(shop, model):
    ann, root = shop.client("ann"), shop.client("root", "admin")
    model.go.clear()
    ann.post("/v1/runs", json={"request": "Hello", "session": "s", "wait": False})
    with ann.stream("GET", "/transcript?session=s&side=user") as own:
        assert any("<p>You</p>" in frame.get("draft", "") for frame in events_of(own))
    with root.stream("GET", "/transcript?session=s&user=ann&side=staff") as watched:
        frames = events_of(watched)
        first = next(frames)
        assert first["steps"][1] > 0 and "You" not in first["draft"]
        root.delete(f"/v1/tokens/{root.get('/v1/me').json()['id']}").raise_for_status()
        model.go.set()
        assert "You said" not in str(list(frames))
