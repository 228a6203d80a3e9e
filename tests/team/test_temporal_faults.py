"""On Temporal: workers and starters that die, messages that wait, Temporal's own limits, and an upgrade."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.commands import write
from support.mock_provider import Turn
from support.restoring import restore
from support.servers import wait_until

from skilldeck.deck.inside import runtime_of
from skilldeck.store.postgres import Postgres


@pytest.fixture
def pool():
    pool = ThreadPoolExecutor(20)
    yield pool
    pool.shutdown(wait=False)


def lines(log):
    return log.read_text().splitlines() if log.exists() else []


def let_it_end(log):
    """`pay` hangs until then."""
    log.write_text(log.read_text() + "go\n")


def handed_over(deck):
    return [run_id for (run_id,) in runtime_of(deck).database.query("SELECT id FROM runs WHERE owner = 'temporal'")]


def send(pool, deck, message):
    """Returns once Temporal has the message."""
    before = set(handed_over(deck))
    asking = pool.submit(deck.ask, message, session="s")
    [asking.run_id] = wait_until(lambda: set(handed_over(deck)) - before)
    return asking


def is_waiting(temporal, run_id):
    return "wait_for_turn" in temporal.command("workflow", "describe", "-w", run_id).stdout


def test_a_step_that_kills_its_workers_is_given_up_and_can_be_resumed(workers, deck, pool, tmp_path):
    poison = write(tmp_path, {"poison": ""}) / "poison"
    started = [workers()]
    call = pool.submit(deck.call, "render", {"poison": str(poison)})
    while wait_until(lambda: call.done() or started[-1].poll()) and not call.done():
        started.append(workers())

    run = call.result()
    assert (run.status, [worker.poll() for worker in started]) == ("failed", [137, 137, 137, None])
    assert "render was started 3 times" in run.error.message
    poison.unlink()
    assert deck.resume(run.id).output == "rendered"


def test_the_twin_of_a_write_on_a_worker_that_has_just_died_asks_a_person(workers, deck, pool, tmp_path):
    log, started = tmp_path / "log", {worker.pid: worker for worker in (workers(), workers())}
    first = pool.submit(deck.call, "pay", {"log": str(log)}, session="s")
    [pid] = wait_until(lambda: lines(log))
    started[int(pid)].kill()
    twin = deck.call("pay", {"log": str(log)}, session="s")
    assert ([each.reason for each in first.result().pending], lines(log)) == (["outcome_unknown"], [pid])
    if twin.status == "paused":
        assert twin.pending[0].reason == "outcome_unknown"
    else:  # the first run was quicker to ask, and one question is enough
        assert (twin.error.kind, first.result().id in twin.error.message) == ("repeated", True)


def test_nested_loops_stay_under_the_limit_on_pending_activities(workers, temporal, deck, pool, tmp_path):
    nested = """
        workflow:
          id: nested
          steps:
            - for_each: ${range(50)}
              concurrency: 64
              steps:
                - { for_each: "${range(50)}", as: inner, concurrency: 64, skill: where, input: {} }
    """
    workers()
    deck.add(write(tmp_path, {"nested.yaml": nested}) / "nested.yaml")
    call = pool.submit(deck.call, "nested")
    [run_id] = wait_until(lambda: handed_over(deck))
    wait_until(lambda: len(runtime_of(deck).store.runs.steps(run_id)) > 50)
    history = temporal.command("workflow", "show", "-w", run_id, "-o", "json").stdout
    assert "ACTIVITY_TASK_SCHEDULED" in history
    assert "PENDING_ACTIVITIES_LIMIT_EXCEEDED" not in history
    deck.cancel(run_id)
    assert call.result().status == "cancelled"


def test_messages_wait_in_order_with_no_slot_no_clock_and_no_polling(
    workers, temporal, provider, make_deck, pool, tmp_path
):
    workers("--concurrency", "1")
    log, deck, hasty = tmp_path / "log", make_deck(), make_deck(limits={"seconds": 6})
    provider.add(Turn(calls=[("pay", {"log": str(log)})]), "Paid.", "Two.", "Four.")
    slow_reply = threading.Event()
    provider.script.appendleft(lambda body: slow_reply.wait(120) and Turn(calls=[("where", {})]))
    first = send(pool, deck, "1")
    wait_until(lambda: provider.requests)
    second, third, fourth = send(pool, hasty, "2"), send(pool, deck, "3"), send(pool, deck, "4")
    slow_reply.set()
    wait_until(lambda: lines(log) and is_waiting(temporal, fourth.run_id))

    assert deck.cancel(third.run_id).status == third.result().status == "cancelled"
    time.sleep(3)
    queries = "SELECT MAX(query_start) FROM pg_stat_activity WHERE query LIKE ?"
    last_query = runtime_of(deck).database.query(queries, ["%claims%"])
    time.sleep(4)
    assert runtime_of(deck).database.query(queries, ["%claims%"]) == last_query
    let_it_end(log)

    assert [asking.result().output for asking in (first, second, fourth)] == ["Paid.", "Two.", "Four."]
    said = [message["content"] for message in provider.requests[-1]["messages"] if message["role"] == "user"]
    assert said == ["1", "2", "4"]


def test_a_run_whose_starter_died_before_temporal_heard_of_it_does_not_block(workers, provider, deck, tmp_path):
    dying = """
import os, skilldeck, temporalio.client
temporalio.client.Client.start_workflow = lambda *arguments, **options: os._exit(9)
skilldeck.Deck().ask("First.", session="s")
"""
    workers()
    assert subprocess.run([sys.executable, "-c", dying], cwd=tmp_path).returncode == 9
    provider.add("Second.", "First.")
    assert deck.ask("Hello?", session="s").output == "Second."
    first = deck.trace(deck.runs()[1].id)
    assert (first.stop_reason, deck.resume(first.id).output) == ("interrupted", "First.")


def test_a_run_whose_workflow_was_terminated_does_not_block(workers, temporal, provider, deck, pool, tmp_path):
    workers()
    log = tmp_path / "log"
    provider.add(Turn(calls=[("pay", {"log": str(log)})]), Turn(calls=[("pay", {"log": str(log)})]))
    first = send(pool, deck, "Pay.")
    wait_until(lambda: lines(log))
    temporal.command("workflow", "terminate", "-w", first.run_id)
    second = deck.ask("Hello?", session="s")
    assert (first.result().stop_reason, second.pending[0].reason) == ("interrupted", "outcome_unknown")
    assert len(lines(log)) == 1


def test_a_caller_is_not_left_waiting_for_a_workflow_that_was_terminated(workers, temporal, make_deck, pool):
    deck = make_deck(temporal={"heartbeat_seconds": 0.2})
    call = pool.submit(deck.call, "where")
    [run_id] = wait_until(lambda: handed_over(deck))
    temporal.command("workflow", "terminate", "-w", run_id)
    assert call.result().stop_reason == "interrupted"


def test_a_worker_goes_on_with_the_runs_of_the_last_release(
    on_temporal, start_worker, temporal, provider, make_deck, tmp_path, monkeypatch
):
    def describe(run_id):
        found = json.loads(temporal.command("workflow", "describe", "-w", run_id, "-o", "json").stdout)
        return found["workflowExecutionInfo"]["status"].removeprefix("WORKFLOW_EXECUTION_STATUS_")

    url, task_queue = on_temporal
    restore("format-1-unfinished", tmp_path / ".skilldeck", url)
    with closing(Postgres(url)) as database:
        database.execute("UPDATE runs SET owner = 'temporal' WHERE status = 'running'")
        runs = dict(database.query("SELECT session_id, id FROM runs ORDER BY id"))
    for session in ("killed_ask", "killed_in_a_write", "paused_workflow", "approved_call"):  # each had one open
        temporal.command("workflow", "start", "--type", "skilldeck.run", "-t", task_queue, "-w", runs[session])
    wait_until(lambda: runs["approved_call"] in temporal.command("workflow", "list").stdout)
    monkeypatch.setenv("BANK_LOG", str(tmp_path / "log"))
    provider.add("Paid.", "Bye")
    deck = make_deck()

    start_worker()

    wait_until(lambda: handed_over(deck) == [runs["killed_workflow"]] and len(deck.runs(status="running")) == 1)
    assert deck.trace(runs["killed_ask"]).output == "Paid."
    assert deck.trace(runs["killed_in_a_write"]).pending[0].reason == "outcome_unknown"
    assert deck.resume(runs["killed_workflow"]).pending[0].reason == "outcome_unknown"  # Temporal never heard of it
    assert lines(tmp_path / "log") == []
    wait_until(lambda: describe(runs["approved_call"]) == "TERMINATED")
    deck.approve(runs["paused_workflow"])
    assert deck.resume(runs["paused_workflow"], model="openai-chat:mock").output[2] == "Bye"
    assert lines(tmp_path / "log") == ["refund B", "pay C"]
