"""Listing, reading, appending to and clearing sessions, and handing one to a person."""

import asyncio
import time

import pytest
from support.files import PDF, PNG

from skilldeck import ClientError, Context, File, SkilldeckError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.store.retention import prune
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def invoice() -> File:
    """Print an invoice."""
    return File(PDF, "invoice.pdf")


@skill(approval=True, secret=["card"])
def refund(card: str) -> str:
    """Refund."""
    return "refunded"


def talk_to_a_person(reason: str, ctx: Context) -> str:
    """Pass the user on to a person."""
    ctx.hand_off(reason)
    if reason == "closed":
        raise ClientError("The desk is closed.")
    return "A colleague will answer."


@pytest.fixture
def say(deck):
    deck.add(invoice, refund, talk_to_a_person)

    def ask(text, *replies, user="u1", session="s", **options):
        ask.model = ScriptedModel(*replies)
        return deck.ask(text, user=user, session=session, model=ask.model, **options)

    return ask


@pytest.fixture
def chat(deck):
    return deck.session("s", user="u1")


def said(chat, **options):
    return [(message.role, message.text) for message in chat.messages(**options)]


def read_by(model):
    return [getattr(message, "text", "") for message in model.requests[-1].messages]


def test_messages_are_what_was_said_with_their_files(either_database, say, chat, deck):
    run = say("发票呢？", call("invoice"), "给您。", attachments=[File(PNG, "单.png")], instructions="A VIP.")
    say("Not mine.", "No.", user="u2")
    assert said(chat) == [("user", "发票呢？"), ("assistant", "给您。")]
    asked, answered = chat.messages()
    assert (asked.run, asked.attachments[0].name) == (run.id, "单.png")
    assert deck.file(answered.attachments[0], user="u1").content == PDF
    assert deck.session("s").messages() == []


def test_pages_hold_every_message_once_even_after_compaction(either_database, say, chat):
    for number in range(6):
        say(f"q{number}", f"a{number} " + "long " * 400, limits={"history_tokens": 1200})
    assert "Summary" in read_by(say.model)[0]
    pages = [chat.messages(5)]
    while older := chat.messages(5, before=pages[0][0].id):
        pages.insert(0, older)
    assert [len(page) for page in pages] == [2, 5, 5]
    assert [message.text[:2] for page in pages for message in page] == [f"{k}{n}" for n in range(6) for k in "qa"]


def test_an_answer_that_was_asked_for_again_is_not_shown(say, chat):
    say("How many?", "Quite a few.", "7", output_type=int)
    assert said(chat) == [("user", "How many?"), ("assistant", "7")]


def test_a_message_shows_while_it_is_answered(say, chat):
    assert say("Hello?", lambda request: repr(said(chat))).output == "[('user', 'Hello?')]"


def test_sessions_are_listed_by_their_latest_use(either_database, say, deck):
    for session, user in (("a", "u1"), ("b", "u1"), ("a", "u2"), ("a", "u1")):
        say(f"About {session}\nof {user}", "Yes.", session=session, user=user)
    deck.call("invoice", user="u1", session="only calls")
    first, second = deck.sessions(user="u1")
    assert (first.id, first.title, second.id) == ("a", "About a of u1", "b")
    assert first.started < second.started < first.updated
    assert deck.sessions(user="u1", before=first.last_run) == [second]
    assert [(each.user, each.id) for each in deck.sessions(2)] == [("u1", "a"), ("u2", "a")]


def test_an_appended_message_is_read_at_the_next_turn(either_database, say, chat, make_deck):
    chat.append("您好！")
    chat.append("The parcel has shipped.", role="note")
    chat.append("Here is the form.", by="staff-7", attachments=[File(PDF, "form.pdf")])
    chat.append("Thanks.", role="user")
    say("Where is it?", "Shipped.")
    assert [text for text in read_by(say.model) if "form.pdf" not in text] == [
        *("您好！", "The parcel has shipped.", "Here is the form.", "Thanks.", "Where is it?")
    ]
    shown = make_deck().session("s", user="u1").messages()
    assert [(each.role, each.by, len(each.attachments)) for each in shown[:3]] == [
        *(("assistant", "", 0), ("assistant", "staff-7", 1), ("user", "", 0))
    ]


def test_appending_keeps_the_summary(say, chat):
    for number in range(4):
        say(f"Order SO100{number}", "long " * 400, limits={"history_tokens": 1200})
    summary = read_by(say.model)[0]
    assert "SO1000" in summary and "Summary" in summary
    chat.append("Anything else?")
    say("No.", "Bye.")
    assert (read_by(say.model)[0], read_by(say.model)[-2]) == (summary, "Anything else?")


def test_a_skill_can_append_to_its_own_session(say, chat, deck):
    deck.add(skill(id="notify", description="Notify.")(lambda: chat.append("One moment.")))
    say("Go.", call("notify"), "Done.")
    say("And?", "Nothing.")
    assert "One moment." in read_by(say.model)


def test_secrets_are_masked_and_sealed(say, chat, deck):
    say("My card is 4111-2222.", call("refund", card="4111-2222"))
    chat.append("I see card 4111-2222.")
    chat.hand_off("About 4111-2222")
    rows = runtime_of(deck).database.query("SELECT spec FROM runs UNION ALL SELECT data FROM exchanges")
    assert "I see card" in repr(chat.messages())
    assert "4111-2222" not in repr([chat.messages(), deck.sessions(), rows])


def test_clearing_starts_afresh_and_withdraws_what_waits(either_database, say, chat, deck):
    say("Mine.", "Yours.", user="u2")
    paused = say("Refund SO1.", call("refund", card="4111"))
    chat.clear()
    assert (chat.messages(), deck.sessions(user="u1")) == ([], [])
    assert deck.trace(paused.id).status == "cancelled"
    say("Hello.", "Hello.")
    assert read_by(say.model) == ["Hello."]
    assert len(deck.session("s", user="u2").messages()) == 2


def test_a_person_takes_over_and_hands_back(either_database, say, chat, make_deck):
    say("Hello.", "Hello.")
    chat.hand_off("Angry.")
    chat.hand_off("Twice.")
    later = make_deck()
    assert [(each.id, each.reason) for each in later.sessions(handed_off=True)] == [("s", "Angry.")]
    assert later.sessions(handed_off=False) == []

    run = say("人呢？", attachments=[File(PNG)])
    assert (run.status, run.stop_reason, run.output, run.turns, say.model.requests) == (
        "done",
        "handed_off",
        "",
        [],
        [],
    )
    assert say("Hello.", "Hello.", user="u2").output == "Hello."
    chat.append("补偿您 50 元。", by="staff-7")
    for _ in range(2):
        chat.take_back()
    assert not chat.is_handed_off()

    say("多少？", "50 元。")
    *_, asked, promised, note, _ = read_by(say.model)
    assert (asked[:3], promised) == ("人呢？", "补偿您 50 元。") and "handed it back" in note
    assert [text for _, text in said(chat)] == ["Hello.", "Hello.", "人呢？", "补偿您 50 元。", "多少？", "50 元。"]


@pytest.mark.parametrize("isolation", ["thread", "process"])
def test_a_skill_hands_off_and_the_model_finishes_its_answer(say, chat, deck, isolation):
    deck.add(
        skill(id="escalate", description="Escalate.", isolation=isolation)(
            lambda reason, ctx: talk_to_a_person(reason, ctx)
        )
    )
    say("A person!", call("escalate", reason="closed"), "They are closed.")
    assert not chat.is_handed_off()
    assert say("A person!", call("escalate", reason="Wants one."), "Passing you on.").output == "Passing you on."
    assert deck.sessions()[0].reason == "Wants one."
    assert say("Hello?").stop_reason == "handed_off"


def test_a_typed_request_is_recorded_during_a_hand_off(say, chat):
    chat.hand_off()
    run = say("How many?", output_type=int)
    assert (run.status, run.stop_reason, run.output) == ("done", "handed_off", None)
    assert said(chat) == [("user", "How many?")]


def test_a_run_with_no_session_cannot_be_handed_off(say, deck):
    run = deck.call("talk_to_a_person", {"reason": "Why not."})
    assert "no session" in run.error.detail and deck.sessions() == []


def test_an_approved_call_runs_during_a_hand_off_and_the_model_stays_silent(say, chat, deck):
    paused = say("Refund.", call("refund", card="4111"), "Refunded.")
    chat.hand_off()
    deck.approve(paused.id)
    run = deck.resume(paused.id, model=say.model)
    assert (run.calls[0].result, run.stop_reason, len(say.model.requests)) == ("refunded", "handed_off", 1)


def test_a_hand_off_outlasts_clearing_and_pruning_for_as_long_as_the_session(say, chat, deck, tmp_path):
    chat.hand_off("Angry.")
    chat.clear()
    assert deck.sessions()[0].handed_off
    between = time.time()
    say("Hello?")
    prune(runtime_of(deck).database, tmp_path, between)
    assert [(each.handed_off, each.reason) for each in deck.sessions()] == [(True, "")]
    prune(runtime_of(deck).database, tmp_path, time.time())
    assert not chat.is_handed_off()


def test_from_async_code_clearing_stops_an_answer_under_way(deck):
    async def scenario():
        began = asyncio.Event()

        @skill(effect="read")
        async def wait() -> None:
            """Wait."""
            began.set()
            await asyncio.Future()

        await deck.aio.add(wait)
        chat = deck.aio.session("s", user="u1")
        asking = asyncio.create_task(deck.aio.ask("Wait.", user="u1", session="s", model=ScriptedModel(call("wait"))))
        await began.wait()
        await chat.clear()
        assert ((await asking).status, await chat.messages()) == ("cancelled", [])
        await chat.hand_off()
        await chat.append("Hello.")
        assert await chat.is_handed_off()
        await chat.take_back()
        return [each.handed_off for each in await deck.aio.sessions(user="u1")], len(await chat.messages())

    assert asyncio.run(scenario()) == ([False], 1)


@pytest.mark.parametrize(
    ("misuse", "said"),
    [
        (lambda deck, chat: deck.session(""), "`session` must be"),
        (lambda deck, chat: deck.session("s", user=7), "`user` must be"),
        (lambda deck, chat: chat.append("Hi.", role="system"), "user, assistant, note"),
        (lambda deck, chat: chat.append(" "), "empty"),
        (lambda deck, chat: chat.messages(0), "positive"),
        (lambda deck, chat: chat.messages(before="last"), "not the id of a message"),
        (lambda deck, chat: deck.forget(""), "`user` must be"),
        (lambda deck, chat: deck.forget(None), "`user` must be"),
    ],
)
def test_misuse(deck, chat, misuse, said):
    with pytest.raises(SkilldeckError, match=said):
        misuse(deck, chat)
