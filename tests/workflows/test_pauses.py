import asyncio

import pytest
from support.commands import write

from skilldeck import ClientError, skill
from skilldeck.testing import ScriptedModel, call


@pytest.fixture
def done():
    return []


@pytest.fixture
def skills(done):
    @skill(approval=True)
    def pay(n: int) -> int:
        """Pay."""
        done.append(f"pay {n}")
        return n

    async def log(n: int) -> int:
        """Write slowly."""
        await asyncio.sleep(0.02)
        if n < 0:
            raise ClientError("It is negative.")
        done.append(f"log {n}")
        return n

    return pay, log


def approved(deck, run):
    assert run.status == "paused"
    for pending in run.pending:
        deck.approve(run.id, call=pending.key)
    return deck.resume(run.id)


def test_a_loop_pauses_for_each_window_and_repeats_nothing(deck, flow, skills, done):
    flow("steps: [{ for_each: [1, 2, 3], concurrency: 2, steps: [log, pay] }]", *skills)
    run = deck.call("flow")
    assert sorted(pending.arguments["n"] for pending in run.pending) == [1, 2]
    run = approved(deck, run)
    assert [pending.arguments for pending in run.pending] == [{"n": 3}]
    assert approved(deck, run).output == [1, 2, 3]
    assert sorted(done) == ["log 1", "log 2", "log 3", "pay 1", "pay 2", "pay 3"]


def test_a_pause_in_a_nested_branch_lets_its_sibling_finish(deck, flow, skills, done):
    flow("steps: [pay]", *skills, id="inner")
    flow("steps: [{ value: 1 }, { parallel: [inner, [log, log]] }]")
    run = deck.call("flow")
    assert done == ["log 1", "log 1"]
    assert approved(deck, run).output == [1, 1]
    assert done == ["log 1", "log 1", "pay 1"]


@pytest.mark.parametrize(
    "both",
    [
        "{ parallel: [{ skill: log, input: { n: -1 } }, { skill: pay, input: { n: 1 } }] }",
        "{ for_each: [-1, 1], concurrency: 2, steps: [log, pay] }",
    ],
)
def test_on_error_does_not_swallow_a_pause_beside_a_failure(deck, flow, skills, done, both):
    flow(f"steps: [{{ steps: [{both}], on_error: {{ value: handled }} }}]", *skills)
    assert approved(deck, deck.call("flow")).output == "handled"
    assert done.count("pay 1") == 1


def test_a_denial_is_a_failure_that_can_be_handled(deck, flow, skills, done):
    flow("steps: [{ skill: pay, on_error: { value: '${error.kind}' } }]", *skills)
    run = deck.deny(deck.call("flow", {"n": 1}).id)
    assert (deck.resume(run.id).output, done) == ("denied", [])


def test_on_error_cannot_repeat_a_write_that_is_in_doubt(deck, flow, done):
    @skill(timeout=0.2)
    async def send() -> None:
        """Hang."""
        done.append("send")
        await asyncio.sleep(30)

    flow("steps: [{ skill: send, on_error: send }]", send)
    run = deck.call("flow")
    assert (run.status, run.pending[0].reason, done) == ("paused", "outcome_unknown", ["send"])


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        ("skill: cut_off", "outcome_unknown"),
        ("parallel: [declined, cut_off]", "outcome_unknown"),
        ("skill: declined", "client"),
    ],
)
def test_on_error_is_told_that_a_failed_write_may_have_happened(deck, flow, step, kind):
    def cut_off() -> None:
        """Lose the connection after sending."""
        raise ConnectionResetError

    def declined() -> None:
        """Refuse."""
        raise ClientError("The card was declined.")

    flow("steps: [{ " + step + ", on_error: { value: '${error.kind}' } }]", cut_off, declined)
    assert deck.call("flow").output == kind


def test_an_autonomous_step_resumes_without_asking_the_model_again(make_deck, flow, skills, done):
    deck = make_deck(model := ScriptedModel(call("pay", n=1), "paid"))
    flow("steps: [{ goal: Pay 1., skills: [pay] }]", *skills, to=deck)
    assert approved(deck, deck.call("flow")).output == "paid"
    assert (len(model.requests), done) == (2, ["pay 1"])


def test_the_time_limit_stops_every_item(make_deck, flow, done):
    @skill(effect="read", timeout=60)
    async def hang(n: int) -> None:
        """Hang."""
        try:
            await asyncio.sleep(60)
        finally:
            done.append(n)

    deck = make_deck(limits={"seconds": 1})
    flow("steps: [{ for_each: range(9), concurrency: 3, skill: hang }]", hang, to=deck)
    assert (deck.call("flow").status, sorted(done)) == ("limit", [0, 1, 2])


def test_the_time_limit_stops_a_loop_that_never_waits(make_deck, flow):
    deck = make_deck(limits={"seconds": 0.3})
    flow("steps: [{ for_each: range(9999), steps: [{ for_each: range(9999), value: 1 }] }]", to=deck)
    assert deck.call("flow").status == "limit"


CRASHING = {
    "skills.py": '''
        import os
        from pathlib import Path

        from skilldeck import skill


        def note(n: int) -> int:
            """Append to the ledger."""
            with open("ledger", "a") as ledger:
                ledger.write(f"{n}\\n")
            return n


        def crash_once(n):
            if n == 2 and not Path("crashed").exists():
                Path("crashed").touch()
                os._exit(9)


        @skill(effect="read")
        def look(n: int) -> int:
            """Look."""
            crash_once(n)
            return n


        @skill
        def post(n: int) -> int:
            """Post."""
            crash_once(note(n))
            return n


        @skill
        def record(n: int) -> int:
            """Record."""
            return note(n)
        ''',
    "inner.yaml": "workflow: { id: inner, steps: [record, look] }",
    "reads.yaml": "workflow: { id: reads, steps: [{ parallel: [{ for_each: [1, 2, 3], skill: inner }, value: 0] }] }",
    "writes.yaml": "workflow: { id: writes, steps: [{ for_each: [1, 2, 3], skill: post, on_error: continue }] }",
}


def test_a_killed_process_resumes_inside_a_nested_loop(cli):
    cli("add", write(cli.folder, CRASHING))
    cli("call", "reads", code=9)
    assert cli.json("resume", "last")["output"] == [[1, 2, 3], 0]
    assert (cli.folder / "ledger").read_text().split() == ["1", "2", "3"]


def test_a_write_cut_off_by_a_crash_waits_for_a_person(cli):
    cli("add", write(cli.folder, CRASHING))
    cli("call", "writes", code=9)
    assert cli.json("resume", "last", code=3)["pending"][0]["reason"] == "outcome_unknown"
    cli("deny", "last")
    assert cli.json("resume", "last")["output"] == [1, None, 3]
    assert (cli.folder / "ledger").read_text().split() == ["1", "2", "3"]
