import asyncio
import json
import threading
from datetime import UTC, datetime

import pytest

from skilldeck import ClientError, SkilldeckError, skill
from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def add(a: int, b: int = 10) -> int:
    """Add two numbers."""
    return a + b


def results_in(request):
    return [(m.call_id, json.loads(m.content)) for m in request.messages if isinstance(m, ToolResult)]


def test_three_date_calls_in_one_turn(make_deck):
    calls = [call("get_current_date"), call("get_date_offset", days=3), call("get_date_offset", days=-10)]
    model = ScriptedModel(calls, "done")
    deck = make_deck(model, dependencies={"clock": lambda: datetime(2025, 6, 14, tzinfo=UTC)})
    deck.add("pack:builtin")

    run = deck.ask("Today, in 3 days and 10 days ago?")

    assert [c.result for c in run.calls] == ["2025-06-14", "2025-06-17", "2025-06-04"]
    assert [result["result"] for _, result in results_in(model.requests[1])] == [c.result for c in run.calls]


def test_a_deck_adds_no_skills_of_its_own(deck):
    assert deck.skills() == []


def test_rounds_build_on_each_other_and_defaults_are_filled(make_deck):
    model = ScriptedModel(
        call("add", a=1), lambda request: call("add", a=results_in(request)[0][1]["result"], b=1), "12"
    )
    deck = make_deck(model)
    deck.add(add)

    run = deck.ask("go")

    assert (run.status, run.output) == ("done", "12")
    assert [(c.arguments, c.result) for c in run.calls] == [({"a": 1, "b": 10}, 11), ({"a": 11, "b": 1}, 12)]
    assert "add" not in model.requests[0].system
    assert [tool.name for tool in model.requests[0].tools] == ["add"]


def test_reads_run_side_by_side_and_come_back_in_call_order(make_deck):
    second_finished = threading.Event()

    @skill(effect="read")
    def first() -> bool:
        """Finishes only after the second has."""
        return second_finished.wait(4)

    @skill(effect="read")
    async def second() -> str:
        """Finishes at once."""
        second_finished.set()
        return "二"

    model = ScriptedModel([ToolCall("x9", "first", "{}"), ToolCall("a1", "second", "{}")], "ok")
    deck = make_deck(model)
    deck.add(first, second)
    deck.ask("go")

    assert results_in(model.requests[1]) == [("x9", {"ok": True, "result": True}), ("a1", {"ok": True, "result": "二"})]
    assert "二" in model.requests[1].messages[-1].content


def test_a_write_waits_for_what_came_before_and_holds_up_what_follows(make_deck):
    log = []

    async def step(name):
        log.append(f"{name} began")
        await asyncio.sleep(0.01)
        log.append(f"{name} ended")

    @skill(effect="read")
    async def look(name: str) -> None:
        """Read."""
        await step(name)

    async def change(name: str) -> None:
        """Write."""
        await step(name)

    calls = [call("look", name="a"), call("change", name="b"), call("change", name="c"), call("look", name="d")]
    deck = make_deck(ScriptedModel(calls, "ok"))
    deck.add(look, change)
    deck.ask("go")

    assert log == [f"{name} {what}" for name in "abcd" for what in ("began", "ended")]


def test_failures_go_back_to_the_model_and_the_conversation_goes_on(make_deck):
    def order(order_id: str) -> str:
        """Look up an order."""
        raise ClientError("No such order.", "Ask for the number.")

    model = ScriptedModel([call("order", order_id="1"), call("add", a="many"), call("nothing")], "sorry")
    deck = make_deck(model)
    deck.add(order, add)

    run = deck.ask("go")

    errors = [result["error"] for _, result in results_in(model.requests[1])]
    assert errors[0] == {"kind": "client", "message": "No such order.", "hint": "Ask for the number."}
    assert [error["kind"] for error in errors[1:]] == ["invalid_arguments", "unknown_skill"]
    assert (run.status, [c.status for c in run.calls]) == ("done", ["failed", "refused", "refused"])


@pytest.mark.parametrize(
    ("limits", "reason", "calls_run"),
    [({"turns": 2}, "turns", 2), ({"calls": 3}, "calls", 3), ({"tokens": 250}, "tokens", 2)],
)
def test_each_limit_names_its_stop(make_deck, limits, reason, calls_run):
    replies = [Reply(calls=(call("add", a=n),), usage=Usage(90, 10)) for n in range(9)]
    deck = make_deck(ScriptedModel(*replies))
    deck.add(add)

    run = deck.ask("go", limits=limits)

    assert (run.status, run.stop_reason, sum(c.ok for c in run.calls)) == ("limit", reason, calls_run)


def test_the_time_limit_stops_a_slow_skill(make_deck):
    @skill(effect="read", timeout=60)
    async def slow() -> None:
        """Never finishes."""
        await asyncio.Event().wait()

    deck = make_deck(ScriptedModel(call("slow")))
    deck.add(slow)
    run = deck.ask("go", limits={"seconds": 0.2})
    assert (run.status, run.stop_reason) == ("limit", "time")


def test_a_cut_off_answer_is_not_called_done(make_deck):
    run = make_deck(ScriptedModel(Reply("It is", finish="length"))).ask("go")
    assert (run.status, run.stop_reason, run.output) == ("limit", "length", "It is")


def test_a_model_that_repeats_itself_is_told_and_then_stopped(make_deck):
    model = ScriptedModel(*[call("add", a=1)] * 10)
    deck = make_deck(model)
    deck.add(add)

    run = deck.ask("go")

    assert [c.ok for c in run.calls] == [True, True, True, False, False]
    assert results_in(model.requests[-1])[-1][1]["error"]["kind"] == "repeated"
    assert (run.status, run.stop_reason) == ("limit", "repeating")


def test_polling_something_that_changes_is_not_repeating(make_deck):
    progress = iter(range(10))

    @skill(effect="read")
    def poll() -> int:
        """How far the job is."""
        return next(progress)

    deck = make_deck(ScriptedModel(*[call("poll")] * 7, "finished"))
    deck.add(poll)
    assert [c.result for c in deck.ask("go").calls] == list(range(7))


def test_the_reminder_follows_results_only_when_asked_for(make_deck):
    for reminder, last in ((False, ToolResult), ("Be brief.", UserMessage)):
        model = ScriptedModel(call("add", a=1), "ok")
        deck = make_deck(model, reminder=reminder)
        deck.add(add)
        deck.ask("go")
        assert isinstance(model.requests[1].messages[-1], last)
    assert model.requests[1].messages[-1].text == "Be brief."


def test_a_model_outage_is_retried_then_fails_the_run_which_can_be_resumed(make_deck):
    busy = ModelError("busy", retryable=True)
    ran = []

    def pay() -> None:
        """Pay."""
        ran.append(1)

    deck = make_deck(ScriptedModel(busy, call("pay"), busy, busy, busy, busy, "paid"))
    deck.add(pay)

    run = deck.ask("go")
    assert (run.status, run.error.kind, [len(turn.notes) for turn in run.turns]) == ("failed", "model", [1, 3])

    run = deck.resume(run.id)
    assert (run.status, run.output, ran) == ("done", "paid", [1])
    assert [turn.error is None for turn in run.turns] == [True, False, True]


def test_a_model_that_raises_fails_the_run_but_an_assertion_reaches_the_test(deck, monkeypatch):
    def crash(request):
        raise ValueError("bad key sk-0123456789")

    def check(request):
        assert request.tools, "no tools"

    monkeypatch.setenv("ACME_API_KEY", "sk-0123456789")
    run = deck.ask("go", model=ScriptedModel(crash))
    assert (run.status, run.error.message) == ("failed", "The model scripted failed with ValueError: bad key ***.")
    assert "in crash" in run.error.detail and "0123456789" not in run.error.detail
    assert "The script has 0 replies" in deck.ask("go", model=ScriptedModel()).error.message
    with pytest.raises(AssertionError, match="no tools"):
        deck.ask("go", model=ScriptedModel(check))


def test_sync_async_and_streaming_give_the_same_run(make_deck):
    deck = make_deck()
    deck.add(add)

    def script():
        return ScriptedModel(call("add", a=1), "11")

    async def in_a_notebook():
        events = [event async for event in deck.aio.stream("go", model=script())]
        return deck.ask("go", model=script()), await deck.aio.ask("go", model=script()), events

    sync, awaited, async_events = asyncio.run(in_a_notebook())
    sync_events = list(deck.stream("go", model=script()))

    for events in (async_events, sync_events):
        assert [event.type for event in events] == ["start", "hand", "call", "result", "text", "end"]
    for run in (sync, awaited, async_events[-1].run, sync_events[-1].run):
        assert (run.output, [c.result for c in run.calls]) == ("11", [11])
        assert deck.trace(run.id) == run


def test_async_skills_run_on_the_callers_loop(deck):
    async def which_loop() -> int:
        """The id of the loop."""
        return id(asyncio.get_running_loop())

    async def main():
        await deck.aio.add(which_loop)
        return (await deck.aio.call("which_loop")).output == id(asyncio.get_running_loop())

    assert asyncio.run(main())


def test_leaving_a_stream_cancels_the_run(make_deck):
    @skill(effect="read", timeout=60)
    async def slow() -> None:
        """Never finishes."""
        await asyncio.Event().wait()

    deck = make_deck(ScriptedModel(call("slow")))
    deck.add(slow)
    events = deck.stream("go")
    run_id = next(event for event in events if event.type == "call").run_id
    events.close()
    assert deck.trace(run_id).status == "cancelled"


def test_another_deck_can_cancel_a_run(make_deck):
    @skill(effect="read", timeout=60)
    async def slow() -> None:
        """Never finishes."""
        await asyncio.Event().wait()

    deck = make_deck(ScriptedModel(call("slow")))
    deck.add(slow)
    for event in deck.stream("go"):
        if event.type == "call":
            make_deck().cancel(event.run_id)
    assert event.run.status == "cancelled"


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda deck: deck.ask("hi", grant=["a"]), "Did you mean 'grants'"),
        (lambda deck: deck.ask("hi", grants="a.read"), "takes a list"),
        (lambda deck: deck.ask("  "), "empty"),
        (lambda deck: deck.ask("x" * 1_000_001), "1,000,000"),
        (lambda deck: deck.ask("hi", skills=["ad"]), "Did you mean 'add'"),
        (lambda deck: deck.ask("hi", limits={"turns": 0}), "positive"),
        (lambda deck: deck.call("add@9"), "no version 9"),
        (lambda deck: deck.trace("nope"), "no run"),
        (lambda deck: deck.ask("hi", limits={"seconds": float("inf")}), "at most a year"),
        (lambda deck: deck.ask(None), "`request` must be a string"),
        (lambda deck: deck.ask("hi", tags=None), "leave it out"),
        (lambda deck: deck.ask("hi", model=5), "not a model"),
        (lambda deck: deck.call("add", grants=None), "leave it out"),
        (lambda deck: deck.call(add), "pass its id"),
        (lambda deck: deck.disable(add), "pass its id"),
        (lambda deck: deck.get("add", "\udc80"), "UTF-8"),
        (lambda deck: deck.search(None), "must be a string"),
        (lambda deck: deck.runs(-1), "positive"),
        (lambda deck: deck.runs(user="\udc80"), "UTF-8"),
        (lambda deck: deck.runs(status="pasued"), "Did you mean 'paused'"),
    ],
)
def test_misuse_raises_and_records_nothing(make_deck, misuse, message):
    deck = make_deck(ScriptedModel())
    deck.add(add)
    with pytest.raises(SkilldeckError, match=message):
        misuse(deck)
    assert deck.runs() == []
