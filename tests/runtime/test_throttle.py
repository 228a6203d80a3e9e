"""`concurrency` and `rate_limit` between processes, round pauses and with work that hangs."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import write
from support.service import until

from skilldeck import ClientError, Context, TransientError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.execution import overdue
from skilldeck.store import places as queue
from skilldeck.testing import ScriptedModel, call

NARROW = """
    import os
    import time
    from pathlib import Path
    from skilldeck import skill

    @skill(concurrency=1, timeout=200)
    def narrow(name: str) -> None:
        "Leaves a file, and hangs if it is called `hang`."
        Path(os.environ["MARKS"], name).touch()
        time.sleep(200 if name == "hang" else 0)
"""


def places(deck):
    return len(runtime_of(deck).database.query("SELECT 1 FROM places"))


def manifest(deck, tmp_path, text):
    deck.add(write(tmp_path, {"manifest.yaml": text}) / "manifest.yaml")


@pytest.fixture
def gate():
    opened = threading.Event()
    yield opened
    opened.set()


@pytest.fixture
def pool(gate):
    with ThreadPoolExecutor(4) as threads:
        yield threads
        gate.set()


def gated(deck, gate, **options):
    began = []

    @skill(**options)
    def work(name: str = "") -> str:
        """Waits at the gate."""
        began.append(name)
        gate.wait(60)
        return name

    deck.add(work)
    return began


@pytest.mark.parametrize("called", ["narrow", "wrapped"])
def test_a_place_that_another_process_has_is_freed_when_that_dies(
    either_database, deck, cli, tmp_path, monkeypatch, pool, called
):
    monkeypatch.setenv("MARKS", str(tmp_path))
    deck.add(write(tmp_path, {"narrow.py": NARROW}) / "narrow.py")
    manifest(deck, tmp_path, "workflow: {id: wrapped, concurrency: 1, steps: [narrow]}")
    with cli.start("call", called, "--args", '{"name": "hang"}') as other:
        try:
            until((tmp_path / "hang").exists)
            taken = places(deck)
            waiting = pool.submit(deck.call, called, {"name": "next"})
            until(lambda: places(deck) > taken)
            assert not (tmp_path / "next").exists()
        finally:
            other.kill()
    assert waiting.result(60).status == "done"
    until(lambda: places(deck) == 0)


def test_many_waiters_go_in_order_with_a_few_looks_each(either_database, deck, monkeypatch):
    inside, peak = [], []

    @skill(effect="read", concurrency=3)
    async def narrow() -> None:
        """Three at a time."""
        inside.append(1)
        peak.append(len(inside))
        await asyncio.sleep(0.02)
        inside.pop()

    async def many():
        return await asyncio.gather(*(deck.aio.call("narrow") for _ in range(60)))

    looks, join = [], queue.join
    monkeypatch.setattr(queue, "join", lambda *given: looks.append(1) or join(*given))
    deck.add(narrow)
    assert {run.status for run in asyncio.run(many())} == {"done"}
    assert max(peak) <= 3
    assert len(looks) < 60 * 10


def test_a_rate_limit_is_shared_paces_calls_and_counts_retries(either_database, make_deck):
    starts = []

    @skill(rate_limit="2/second")
    def paced() -> None:
        """Two a second."""
        starts.append(time.time())

    @skill(rate_limit="2/hour")
    def scarce() -> None:
        """Always unavailable."""
        starts.append("scarce")
        raise TransientError

    decks = [make_deck(), make_deck()]
    for each in decks:
        each.add(paced, scarce)
    before = time.time()
    assert [decks[number % 2].call("paced").status for number in range(3)] == ["done"] * 3
    assert starts[2] - before >= 0.99
    assert [each.call("scarce").error.kind for each in decks] == ["transient", "limit"]
    assert starts.count("scarce") == 2


def test_a_skill_with_no_limits_leaves_the_throttle_alone(deck, gate, monkeypatch):
    monkeypatch.setattr("skilldeck.execution.throttle.places", None)
    monkeypatch.setattr("skilldeck.execution.throttle.starts", None)
    gate.set()
    gated(deck, gate)
    assert deck.call("work").status == "done"


def test_a_workflow_gives_up_its_place_at_a_pause_and_takes_it_again(either_database, deck, tmp_path, gate, pool):
    began = gated(deck, gate, approval=True, timeout=60)
    manifest(deck, tmp_path, "workflow: {id: one, concurrency: 1, steps: [work]}")
    both = "[{skill: one, input: {name: a}}, {skill: one, input: {name: b}}]"
    manifest(deck, tmp_path, f"workflow: {{id: both, steps: [{{parallel: {both}}}]}}")
    run = deck.call("both")
    assert (len(run.pending), places(deck)) == (2, 0)

    for pending in run.pending:
        deck.approve(run.id, call=pending.key)
    resumed = pool.submit(deck.resume, run.id)
    until(lambda: began and places(deck) == 2)
    assert len(began) == 1
    gate.set()
    assert (resumed.result(60).output, places(deck)) == (["a", "b"], 0)


@pytest.mark.parametrize("meanwhile", ["cancelled", "disabled", "lost"])
def test_a_write_that_waited_looks_again_before_it_starts(deck, gate, pool, meanwhile):
    began = gated(deck, gate, concurrency=1, timeout=60)
    pool.submit(deck.call, "work", {"name": "first"})
    until(lambda: began)
    waiting = pool.submit(deck.call, "work", {"name": "second"})
    until(lambda: places(deck) == 2)
    run_id, database = deck.runs()[0].id, runtime_of(deck).database
    if meanwhile == "cancelled":
        deck.cancel(run_id)
    elif meanwhile == "disabled":
        deck.disable("work")
    else:
        database.execute("DELETE FROM claims WHERE run = ?", (run_id,))
        database.execute("UPDATE runs SET status = 'failed', owner = NULL WHERE id = ?", (run_id,))
    gate.set()
    assert waiting.result(60).status != "done"
    assert began == ["first"]
    if meanwhile == "cancelled":  # it never began, so nobody is asked whether it happened
        assert deck.resume(run_id).output == "second"


def test_overdue_work_keeps_the_place_of_the_preset_round_it(either_database, deck, tmp_path, gate):
    began = gated(deck, gate, effect="read", timeout=60)
    manifest(deck, tmp_path, "skill: {id: p, description: P., preset: {skill: work}, concurrency: 1, timeout: 0.3}")
    assert [deck.call("p").error.rule for _ in range(2)] == ["", "concurrency"]
    assert len(began) == 1
    gate.set()
    until(lambda: places(deck) == 0)
    assert deck.call("p").status == "done"


@pytest.mark.parametrize("effect", ["read", "idempotent"])
@pytest.mark.parametrize("called", ["work", "p"])
def test_no_attempt_starts_beside_one_that_still_runs(deck, tmp_path, gate, effect, called):
    began = gated(deck, gate, effect=effect, timeout=0.3)
    manifest(deck, tmp_path, "skill: {id: p, description: P., preset: {skill: work}, retries: 5}")
    run = deck.call(called)
    assert (run.error.kind, len(began)) == ("timeout", 1)
    assert run.calls[-1].notes == ["not retried, as attempt 1 is still running"]


@pytest.mark.parametrize(("stated", "attempts"), [("", 2), ("retries: 0", 1), ("retries: 3", 4)])
def test_a_preset_keeps_its_targets_retries_unless_it_states_its_own(deck, tmp_path, stated, attempts):
    made = []

    @skill(retries=1)
    def down() -> None:
        """Always unavailable."""
        made.append(1)
        raise TransientError

    deck.add(down)
    manifest(deck, tmp_path, f"skill: {{id: p, description: P., preset: {{skill: down}}, {stated}}}")
    assert (deck.call("p").error.kind, len(made)) == ("transient", attempts)


@pytest.mark.parametrize("cap", ["MOST_OF_ONE_SKILL", "MOST_IN_ALL"])
def test_hung_calls_are_capped_and_other_skills_go_on(deck, gate, monkeypatch, cap):
    monkeypatch.setattr(overdue, cap, 2)
    began = gated(deck, gate, timeout=0.3)

    def healthy() -> int:
        """Answers."""
        return 1

    deck.add(healthy)
    *_, refused = [deck.call("work") for _ in range(3)]
    assert (refused.error.kind, len(began), deck.call("healthy").output) == ("unavailable", 2, 1)
    assert "2 of its earlier calls" in refused.error.message
    assert "isolation: process" in refused.error.for_people
    gate.set()
    until(lambda: deck.call("work").status == "done")


def test_only_the_async_skill_that_blocks_the_loop_is_named(deck, caplog):
    @skill(effect="read")
    async def blocker() -> None:
        """Sleeps on the loop."""
        await asyncio.sleep(0.01)
        time.sleep(0.4)

    @skill(effect="read")
    async def bystander() -> None:
        """Awaits meanwhile."""
        await asyncio.sleep(0.3)

    deck.add(blocker, bystander)
    run = deck.ask("blocker, bystander", model=ScriptedModel([call("bystander"), call("blocker")], "Done."))
    [warning] = run.warnings
    assert "async skill blocker blocked the event loop" in warning
    assert warning in caplog.text


def test_an_idempotent_call_that_is_tried_again_keeps_its_key_until_its_outcome_is_known(either_database, deck):
    given, broken = [], [True] * 3

    @skill(effect="idempotent", retries=0)
    def pay(yuan: float, ctx: Context) -> None:
        """Pay."""
        given.append(ctx.idempotency_key)
        if broken and broken.pop():
            raise ConnectionResetError

    deck.add(pay)
    deck.ask("pay", session="s", model=ScriptedModel(call("pay", yuan=5), call("pay", yuan="5.0"), "It failed."))
    deck.ask("pay", session="other", model=ScriptedModel(call("pay", yuan=5), "It failed."))
    for _ in range(2):
        deck.ask("pay again", session="s", model=ScriptedModel(call("pay", yuan=5), "Paid."))
    assert [key == given[0] for key in given] == [True, True, False, True, False]


def paying_by_key(deck, **how):
    """Gives the keys that the skill is called with. It refuses the first call for 0 yuan."""
    given = []

    @skill(effect="idempotent", retries=0, **how)
    def pay(yuan: float, ctx: Context) -> None:
        """Pay."""
        given.append(ctx.idempotency_key)
        if yuan == 0 and len(given) == 1:
            raise ClientError("Declined.")
        if yuan < 0:
            raise ConnectionResetError

    deck.add(pay)
    return given


@pytest.mark.parametrize(
    ("first", "second", "how", "keys"),
    [(5, "5.0", {}, 1), (5, 6, {}, 2), (0, 0, {}, 2), (5, 5, {"repeatable": True}, 2)],
    ids=["equal", "different", "refused", "repeatable"],
)
def test_equal_idempotent_calls_for_one_message_share_a_key(either_database, deck, first, second, how, keys):
    given = paying_by_key(deck, **how)
    deck.ask("pay", session="s", model=ScriptedModel(call("pay", yuan=first), call("pay", yuan=second), "Paid."))
    assert (len(given), len(set(given))) == (2, keys)
    deck.ask("pay again", session="s", model=ScriptedModel(call("pay", yuan=second), "Paid."))
    assert given[2] not in given[:2]


def test_one_approval_gives_an_idempotent_skill_one_key(deck):
    given, model = paying_by_key(deck, approval=True), ScriptedModel([call("pay", yuan=5)] * 2, "Paid.")
    run = deck.approve(deck.ask("pay", model=model).id)
    assert (deck.resume(run.id, model=model).status, len(given), len(set(given))) == ("done", 2, 1)


def test_equal_calls_of_an_idempotent_workflow_give_each_step_its_first_key(either_database, deck, tmp_path):
    given = paying_by_key(deck)
    steps = "[{for_each: [5, 5], skill: pay}]"
    manifest(deck, tmp_path, f"workflow: {{id: w, input_schema: {{order: {{type: string}}}}, steps: {steps}}}")
    deck.ask("pay", model=ScriptedModel(*(call("w", order=order) for order in "AAB"), "Paid."))
    assert given[:2] == given[2:4] and len(set(given)) == 4


def test_a_model_is_told_not_to_reword_an_idempotent_call_that_may_have_happened(deck):
    paying_by_key(deck)
    model = ScriptedModel(call("pay", yuan=-1), "It failed.")
    deck.ask("pay", model=model)
    assert "give exactly the same arguments" in model.requests[-1].messages[-1].content


def test_a_preset_that_keeps_failing_is_withdrawn_too(make_deck, tmp_path, gate):
    deck = make_deck(withdraw={"failures": 1, "seconds": 600})
    gated(deck, gate, effect="read", hidden=True)
    manifest(deck, tmp_path, "skill: {id: p, description: P., preset: {skill: work}, timeout: 0.05}")
    assert len(deck.select("go")) == 1
    deck.call("p")
    assert len(deck.select("go")) == 0
