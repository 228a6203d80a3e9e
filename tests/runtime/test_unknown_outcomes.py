"""Never a write twice: time-outs, and a kill at every boundary of the journal."""

import asyncio
import contextlib
import json
import subprocess
import threading

import pytest
from support import crashing_app
from support.servers import wait_until

from skilldeck import ClientError, PermissionDenied, SkilldeckError, TransientError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.testing import ScriptedModel, call


@pytest.fixture
def payments(deck):
    """The first payment hangs after it has taken effect."""
    paid, release = [], threading.Event()

    @skill(timeout=0.5)
    def pay(cents: int) -> str:
        """Pay."""
        paid.append(cents)
        if len(paid) == 1:
            release.wait()
        return "paid"

    deck.add(pay)
    yield paid
    release.set()


@pytest.mark.parametrize(("decision", "paid_in_the_end"), [("approve", [5, 7]), ("deny", [5])])
@pytest.mark.usefixtures("either_database")
def test_after_a_time_out_the_model_goes_on_and_its_next_call_of_that_skill_pauses(
    deck, payments, decision, paid_in_the_end
):
    model = ScriptedModel(call("pay", cents=5), call("pay", cents=7), "over")

    run = deck.ask("pay", model=model)

    assert json.loads(model.requests[1].messages[-1].content)["error"]["kind"] == "outcome_unknown"
    assert (run.status, run.pending[0].reason, payments) == ("paused", "outcome_unknown", [5])
    assert (run.pending[0].arguments, run.pending[0].earlier[0].arguments) == ({"cents": 7}, {"cents": 5})
    getattr(deck, decision)(run.id)
    assert (deck.resume(run.id, model=model).status, payments) == ("done", paid_in_the_end)


@pytest.mark.usefixtures("either_database")
def test_the_doubt_lasts_for_the_session_until_a_person_has_spoken(deck, payments):
    def pay(**options):
        return deck.call("pay", {"cents": 5}, **options)

    assert pay(session="s").error.kind == "outcome_unknown"
    again = pay(session="s")
    assert (again.status, len(payments)) == ("paused", 1)
    assert [pay(session="other").status, pay(session="s", user="u2").status] == ["done", "done"]
    deck.approve(again.id)
    assert [deck.resume(again.id).status, pay(session="s").status] == ["done", "done"]


@pytest.mark.usefixtures("either_database")
def test_a_cancelled_write_is_in_doubt(deck):
    began, release = threading.Event(), threading.Event()

    @skill(timeout=60)
    def pay() -> None:
        """Pay."""
        began.set()
        release.wait()

    deck.add(pay)
    events = deck.stream("pay", model=ScriptedModel(call("pay")))
    run_id = next(events).run_id
    began.wait()
    events.close()
    release.set()

    assert deck.trace(run_id).calls[0].error.kind == "outcome_unknown"
    assert deck.resume(run_id, model=ScriptedModel()).pending[0].reason == "outcome_unknown"


def test_a_kill_at_every_boundary_repeats_no_finished_step_and_no_write(make_deck, tmp_path):
    sweep = crashing_app.start(tmp_path, "sweep")
    boundaries = int(sweep.communicate()[0])
    assert boundaries > 20
    doubts = 0
    for boundary in range(1, boundaries + 1):
        folder = tmp_path / str(boundary)
        deck = make_deck(home=folder / ".skilldeck")
        if not deck.runs():
            assert not (folder / "log").exists()
            continue
        crashed = deck.trace(deck.runs()[0].id)
        before = crashing_app.logged(folder)
        model = crashing_app.prepare(deck, folder)

        run = deck.resume(crashed.id, model=model)
        if run.status == "paused":
            doubts += 1
            assert [pending.reason for pending in run.pending] == ["outcome_unknown"]
            # As a person would: look whether it happened, and decide by that.
            (deck.deny if f"pay {run.pending[0].arguments['cents']}" in before else deck.approve)(run.id)
            run = deck.resume(run.id, model=model)

        log = crashing_app.logged(folder)
        assert (run.status, run.output) == ("done", "all paid"), boundary
        assert [line for line in log if line.startswith("pay")] == ["pay 1", "pay 2"], boundary
        finished = [f"look {c.arguments['what']}" for c in crashed.calls if c.ok and c.skill == "look"]
        finished += [f"turn {number}" for number in range(len(crashed.turns))]
        assert all(log.count(line) == 1 for line in finished), (boundary, log)
        deck.close()
    assert doubts >= 4


@pytest.mark.usefixtures("either_database")
def test_two_processes_never_drive_one_run(make_deck, tmp_path):
    holder = crashing_app.start(tmp_path, "hang")
    try:
        assert holder.stdout.readline() == "paying\n"
        deck = make_deck()
        model = crashing_app.prepare(deck, tmp_path)
        [run] = deck.runs()
        with pytest.raises(SkilldeckError, match="another process"):
            deck.resume(run.id, model=model)
    finally:
        holder.kill()
        holder.communicate()

    runtime = runtime_of(deck)
    wait_until(lambda: not runtime.database.is_alive(runtime.store.runs.get(run.id).owner))
    assert deck.call("pay", {"cents": 1}, session="s").status == "paused"  # its twin, from a new run
    assert deck.resume(run.id, model=model).pending[0].reason == "outcome_unknown"
    deck.deny(run.id)
    racers = [crashing_app.start(tmp_path, "resume", run.id) for _ in range(4)]
    assert "done\n" in [racer.communicate()[0] for racer in racers]
    assert [line for line in crashing_app.logged(tmp_path) if line.startswith("pay")] == ["pay 1", "pay 2"]


def wrapped(cause):
    error = RuntimeError("the payment failed")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "in_doubt"),
    [
        (wrapped(wrapped(TimeoutError())), True),
        (ExceptionGroup("both", [KeyError(), ConnectionResetError()]), True),
        (subprocess.TimeoutExpired("pay", 1), True),
        (ConnectionRefusedError(), True),  # it may have been the second of two requests
        (KeyError(), True),
        (ClientError(), False),
        (PermissionDenied(), False),
    ],
)
def test_a_write_that_raises_is_in_doubt_unless_it_says_that_nothing_happened(deck, error, in_doubt):
    paid = []

    @skill(input_schema={"amount": {"type": "number"}})
    def pay(amount):
        """Pay."""
        paid.append(amount)
        raise error

    deck.add(pay)
    run = deck.ask("pay", model=ScriptedModel(call("pay", amount=5), call("pay", amount=5.0), "over"))
    assert (run.status, len(paid)) == (("paused", 1) if in_doubt else ("done", 2))


@pytest.fixture
def saved(deck):
    rows = []

    @skill(dependencies=["db"], timeout=0.5)
    def save(db) -> None:
        """Save."""
        rows.append(db)

    deck.add(save)
    return rows


def test_a_write_whose_dependency_could_not_be_made_has_not_happened(deck, saved):
    failures = [TimeoutError()]

    def connect():
        if failures:
            raise failures.pop()
        return "db"

    deck.provide("db", factory=connect)
    assert (deck.call("save").status, saved) == ("done", ["db"])


def test_a_write_does_not_begin_after_its_factory_outlived_the_time_out(deck, saved):
    made, release = [], threading.Event()

    async def connect():
        made.append(late := not made)
        while late and not release.is_set():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.sleep(0.01)
        try:
            yield "late" if late else "db"
        finally:
            made.append("closed")

    deck.provide("db", factory=connect)
    assert deck.call("save").status == "done"
    release.set()
    wait_until(lambda: made.count("closed") == 2)
    assert saved == ["db"]


@pytest.mark.parametrize("error", [OSError("cannot close"), TransientError()], ids=repr)
def test_a_write_whose_clean_up_fails_is_in_doubt(deck, saved, error):
    def connect():
        yield "db"
        raise error

    deck.provide("db", factory=connect)
    assert "outcome is unknown" in deck.call("save", session="s").error.message
    assert (deck.call("save", session="s").status, saved) == ("paused", ["db"])
