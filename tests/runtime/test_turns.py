"""A conversation handles one message at a time, and keeps the runs that were stopped."""

import asyncio
import gc
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from support import crashing_app
from support.commands import write
from support.servers import wait_until

from skilldeck import SkilldeckError, skill
from skilldeck.core.messages import ToolResult
from skilldeck.deck.inside import runtime_of
from skilldeck.store.database import StoreError
from skilldeck.store.sqlite import Sqlite
from skilldeck.testing import ScriptedModel, call


def texts(request):
    return [getattr(message, "content", None) or message.text for message in request.messages]


def books_unless_it_sees_a_booking(request):
    return "Booked." if any(isinstance(message, ToolResult) for message in request.messages) else call("book")


def booker(booked, seconds=0.3):
    async def book() -> str:
        """Book seat 1A."""
        booked.append("1A")
        await asyncio.sleep(seconds)
        return "ticket 7"

    return book


@pytest.mark.usefixtures("either_database")
def test_messages_are_handled_in_order_across_decks(make_deck):
    booked, decks = [], [make_deck(), make_deck()]
    for deck in decks:
        deck.add(booker(booked))
    model = ScriptedModel(*[books_unless_it_sees_a_booking] * 9)

    async def talk():
        streams = []
        for number, words in enumerate(["Book 1A", "Hello?", "Anyone?"]):
            streams.append(decks[number % 2].aio.stream(words, session="s", model=model))
            await anext(streams[-1])  # it is on record
        return [[event async for event in stream][-1].run.status for stream in streams]

    assert (asyncio.run(talk()), booked) == (["done"] * 3, ["1A"])
    assert texts(model.requests[-1])[-4:] == ["Booked.", "Hello?", "Booked.", "Anyone?"]


@pytest.mark.usefixtures("either_database")
def test_a_waiting_message_holds_up_no_other_conversation_and_can_be_cancelled(make_deck):
    deck, other = make_deck(), make_deck()
    deck.add(skill(timeout=60)(booker([], seconds=60)))
    first = deck.stream("Book 1A", session="s", model=ScriptedModel(call("book")))
    first_id = next(event for event in first if event.type == "call").run_id
    second = deck.stream("Hello?", session="s", model=ScriptedModel(), limits={"seconds": 0.05})
    second_id = next(second).run_id

    assert deck.ask("Hi", session="s", user="u2", model=ScriptedModel("Hello.")).status == "done"
    other.cancel(second_id)
    assert list(second)[-1].run.status == "cancelled"  # and not "limit": its clock had not begun
    other.cancel(first_id)
    assert list(first)[-1].run.status == "cancelled"


def test_a_paused_run_does_not_block_the_next_message(deck):
    deck.add(skill(approval=True)(booker([])))
    assert deck.ask("Book 1A", session="s", model=ScriptedModel(call("book"))).status == "paused"
    assert deck.ask("Hello?", session="s", model=ScriptedModel("It waits.")).output == "It waits."


def test_a_run_whose_stream_was_left_stays_in_its_place(deck):
    deck.add(booker([], seconds=0))

    async def slowly(request, on_text):
        await asyncio.sleep(60)

    async def talk(model):
        slow = ScriptedModel(call("book"))
        async for event in deck.aio.stream("Book 1A", session="s", model=slow):
            if event.type == "call":
                slow.reply = slowly
            if event.type == "result":
                break
        await deck.aio.ask("Is it booked?", session="s", model=model)

    asyncio.run(talk(model := ScriptedModel("Yes.")))
    assert texts(model.requests[0]) == ["Book 1A", "", '{"ok":true,"result":"ticket 7"}', "Is it booked?"]


@pytest.mark.usefixtures("either_database")
def test_a_message_that_waits_behind_a_process_that_dies_learns_what_it_did(make_deck, tmp_path):
    holder = crashing_app.start(tmp_path, "hang")
    try:
        assert holder.stdout.readline() == "paying\n"
        deck, model = make_deck(), ScriptedModel("It may have been paid.")
        events = deck.stream("Hello?", session="s", model=model)
        next(events)
    finally:
        holder.kill()
        holder.communicate()

    assert list(events)[-1].run.status == "done"
    asked, _, first_look, _, payment, hello = texts(model.requests[0])
    assert (asked, first_look, hello) == ("pay", '{"ok":true,"result":"a"}', "Hello?")
    assert "may or may not have taken effect" in payment
    killed = deck.trace(deck.runs()[1].id)
    assert (killed.status, killed.stop_reason) == ("failed", "interrupted")
    resumed = deck.resume(killed.id, model=crashing_app.prepare(deck, tmp_path))
    assert resumed.pending[0].reason == "outcome_unknown"


@pytest.mark.usefixtures("either_database")
def test_a_process_that_has_lost_its_run_cannot_write(make_deck, monkeypatch):
    booked, first, second = [], make_deck(), make_deck()
    for deck in (first, second):
        deck.add(booker(booked, seconds=0))
    monkeypatch.setattr(runtime_of(second).database, "is_alive", lambda owner: False)  # as when a link is cut

    def is_taken_over_meanwhile(request):
        second.resume(second.runs()[0].id, model=ScriptedModel(call("book"), "Booked by the second."))
        return [call("find_skills", query="seat"), call("book")]

    run = first.ask("Book 1A", session="s", model=ScriptedModel(is_taken_over_meanwhile, "Booked by the first."))

    assert (run.output, len(run.calls), booked) == ("Booked by the second.", 1, ["1A"])


def test_a_write_whose_outcome_the_store_could_not_take_is_in_doubt(deck, monkeypatch):
    paid = []

    def full(*arguments, **options):
        raise StoreError("The disk is full.")

    def pay() -> None:
        """Pay."""
        paid.append(1)
        monkeypatch.setattr(Sqlite, "batch", full)

    deck.add(pay)
    with pytest.raises(SkilldeckError, match="disk is full"):
        deck.call("pay", session="s")
    monkeypatch.undo()

    assert (deck.call("pay", session="s").status, paid) == ("paused", [1])
    assert wait_until(partial(deck.runs, status="failed"))


def test_the_loop_goes_on_while_another_process_holds_the_write_lock(deck, tmp_path):
    deck.add(booker([], seconds=0))

    async def book_meanwhile(other):
        other.execute("BEGIN IMMEDIATE")
        booking = asyncio.ensure_future(deck.aio.call("book"))
        await asyncio.sleep(0.2)  # a loop that waited for the lock would never get past this
        assert (booking.done(), await deck.aio.runs()) == (False, [])
        other.execute("COMMIT")
        return await booking

    with closing(sqlite3.connect(tmp_path / ".skilldeck/deck.db", isolation_level=None)) as other:
        assert asyncio.run(book_meanwhile(other)).output == "ticket 7"


FLOW = """
workflow:
  id: summarise
  steps:
    - { skill: book, input: {} }
    - { prompt: Try this., on_error: [{ value: fell back }] }
    - { prompt: Sum it up. }
"""


@pytest.mark.usefixtures("either_database")
def test_a_workflow_whose_model_was_unreachable_can_be_resumed(deck, tmp_path):
    booked = []
    deck.add(booker(booked, seconds=0), write(tmp_path / "flows", {"flow.yaml": FLOW}))
    run = deck.call("summarise", model=ScriptedModel(OSError("down"), OSError("down")))
    assert run.error.kind == "model"
    assert deck.resume(run.id, model=ScriptedModel(OSError("still down"))).status == "failed"

    run = deck.resume(run.id, model=(model := ScriptedModel("One seat.")))

    assert (run.output, run.calls[0].status, booked) == ("One seat.", "done", ["1A"])
    assert [texts(request) for request in model.requests] == [["Sum it up."]]  # the fallback that was taken stands


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from the tasks that are left behind
@pytest.mark.usefixtures("either_database")
def test_a_run_whose_event_loop_was_closed_does_not_block_its_conversation(deck):
    booked = []
    deck.add(skill(timeout=60)(booker(booked, seconds=60)))
    events = deck.aio.stream("Book 1A", session="s", model=ScriptedModel(call("book")))
    loop = asyncio.new_event_loop()
    loop.run_until_complete(anext(events))
    while not booked:
        loop.run_until_complete(asyncio.sleep(0.01))
    loop.close()  # as a hand-made bridge to a sync web framework does when its client leaves

    assert deck.ask("Hello?", session="s", model=(model := ScriptedModel("It may be booked."))).status == "done"
    assert "may or may not have taken effect" in texts(model.requests[0])[2]
    del events, loop
    gc.collect()
