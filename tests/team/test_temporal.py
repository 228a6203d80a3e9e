"""Runs on `skilldeck worker` processes, with real Temporal and PostgreSQL servers."""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import write
from support.mock_provider import Turn, error
from support.servers import free_port, wait_until
from support.service import events_of, running, settled

from skilldeck import SkilldeckError
from skilldeck.deck.inside import runtime_of

FLOW = """
    workflow:
      id: flow
      steps:
        - skill: where
        - skill: refund
          input: { card: "4111-1111" }
"""


def test_an_ask_runs_on_a_worker_with_large_values_by_reference(workers, provider, deck):
    worker = workers()
    provider.add(Turn(calls=[("where", {"size": 3_000_000}), ("where", {})]), "Elsewhere.", error(400), "As I said.")

    events = list(deck.stream("Where?", session="s"))

    run = events[-1].run
    assert (run.output, [c.result["pid"] for c in run.calls]) == ("Elsewhere.", [worker.pid] * 2)
    assert len(run.calls[0].result["padding"]) == 3_000_000
    assert sorted(event.type for event in events) == [
        "call",
        "call",
        "end",
        "hand",
        "result",
        "result",
        "start",
        "text",
    ]
    assert runtime_of(deck).database.query("SELECT 1 FROM payloads") == []
    failed = deck.ask("Again?", session="s")
    assert (failed.status, deck.resume(failed.id).output) == ("failed", "As I said.")
    assert len(provider.requests[-1]["messages"]) == 7


def test_an_approval_reaches_a_workflow_on_another_worker_and_temporal_sees_no_values(workers, temporal, cli, tmp_path):
    first = workers()
    cli("add", write(tmp_path, {"flow.yaml": FLOW}) / "flow.yaml")
    run_id = cli.json("call", "flow", code=3)["id"]
    first.terminate()
    assert first.wait() == 0
    workers()

    cli("approve", run_id)
    run = cli.json("resume", run_id)

    assert (run["output"], run["calls"][1]["result"]["pid"]) == ("refunded", first.pid)
    history = temporal.command("workflow", "show", "-w", run_id, "-o", "json").stdout
    # Beginning, loading the workflow, approval, the refund, concluding and finishing: no recorded step is among them.
    assert history.count("EVENT_TYPE_ACTIVITY_TASK_SCHEDULED") == 6
    assert base64.b64encode(b"binary/plain").decode() not in history


def test_a_workflow_that_computes_for_seconds_is_not_taken_for_deadlocked(workers, temporal, cli, tmp_path):
    long_flow = """
        workflow:
          id: sums
          steps:
            - for_each: ${range(12)}
              concurrency: 8
              value: ${range(100000) | select('>', 0) | sort | last}
    """
    workers()
    cli("add", write(tmp_path, {"sums.yaml": long_flow}) / "sums.yaml")
    run = cli.json("call", "sums")
    assert run["output"] == [99999] * 12
    history = temporal.command("workflow", "show", "-w", run["id"], "-o", "json").stdout
    assert "EVENT_TYPE_WORKFLOW_TASK_FAILED" not in history


def test_one_expression_that_is_too_long_fails_its_step_and_not_its_workflow_task(workers, temporal, deck, tmp_path):
    filters = " | select('>', 0) | list" * 30
    flow = f"workflow:\n  id: endless\n  steps:\n    - value: ${{range(100000){filters}}}\n"
    workers()
    deck.add(write(tmp_path, {"endless.yaml": flow}) / "endless.yaml")
    run = deck.call("endless")
    assert "1,000,000 operations" in run.error.message
    assert "WORKFLOW_TASK_FAILED" not in temporal.command("workflow", "show", "-w", run.id, "-o", "json").stdout


def test_the_service_hands_its_runs_to_workers(workers, provider, deck):
    worker = workers()
    provider.add(Turn(calls=[("where", {}), ("refund", {"card": "4111-1111"})]), "Refunded.")
    with running(deck) as service:
        ann, boss = service.client("ann"), service.client("boss", "approve")
        with ann.stream("POST", "/v1/runs", json={"request": "Where? And a refund.", "stream": True}) as response:
            paused = list(events_of(response))[-1]["run"]
        assert boss.post(f"/v1/runs/{paused['id']}/approve", json={"call": paused["pending"][0]["key"]}).json()[
            "resumed"
        ]
        run = settled(ann, paused["id"])
    assert (run["output"], run["calls"][0]["result"]["pid"], run["calls"][1]["ok"]) == ("Refunded.", worker.pid, True)


def test_a_burst_of_runs_reaches_temporal_a_few_at_a_time(workers, deck, monkeypatch):
    from temporalio.client import Client

    workers()
    start_workflow, under_way, seen = Client.start_workflow, set(), []

    async def counted(client, *arguments, **options):
        under_way.add(options["id"])
        seen.append(len(under_way))
        await start_workflow(client, *arguments, **options)
        under_way.remove(options["id"])

    async def burst():
        return await asyncio.gather(*(deck.aio.call("where") for _ in range(12)))

    monkeypatch.setattr(Client, "start_workflow", counted)
    assert [run.status for run in asyncio.run(burst())] == ["done"] * 12
    assert len(seen) == 12 and max(seen) <= 4


def test_a_write_on_a_killed_worker_pauses_and_is_not_repeated(workers, deck, tmp_path):
    doomed, log = workers(), tmp_path / "log"
    with ThreadPoolExecutor() as pool:
        call = pool.submit(deck.call, "pay", {"log": str(log)})
        wait_until(lambda: log.exists() and log.read_text())
        doomed.kill()
        survivor = workers()
        run = call.result()

    assert (run.status, run.pending[0].reason, log.read_text().split()) == (
        "paused",
        "outcome_unknown",
        [str(doomed.pid)],
    )
    deck.approve(run.id)
    assert (deck.resume(run.id).output, log.read_text().split()[1:]) == ("paid", [str(survivor.pid)])


def test_runs_can_be_cancelled_and_keep_their_time_limit(workers, deck, tmp_path):
    workers()
    paused = deck.call("refund", {"card": "1"})
    assert deck.cancel(paused.id).status == "cancelled"
    assert deck.call("pay", {"log": str(tmp_path / "a")}, limits={"seconds": 1}).stop_reason == "time"
    with ThreadPoolExecutor() as pool:
        call = pool.submit(deck.call, "pay", {"log": str(tmp_path / "b")})
        wait_until((tmp_path / "b").exists)
        deck.cancel(deck.runs()[0].id)
        assert call.result().status == "cancelled"


def test_a_run_can_be_cancelled_with_no_worker_and_resumed_with_one(workers, deck):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(deck.call, "where")
        [(run_id,)] = wait_until(
            lambda: runtime_of(deck).database.query("SELECT id FROM runs WHERE owner = 'temporal'")
        )
        assert (deck.cancel(run_id).status, call.result().status) == ("cancelled", "cancelled")
    worker = workers()
    assert deck.resume(run_id).output["pid"] == worker.pid


def test_a_workflow_whose_model_was_unreachable_can_be_resumed(workers, provider, deck, tmp_path):
    asking = """
        workflow:
          id: asking
          input_schema: { log: string }
          steps:
            - { skill: note, input: { log: "${log}" } }
            - prompt: Say hello.
    """
    workers()
    deck.add(write(tmp_path, {"asking.yaml": asking}) / "asking.yaml")
    provider.add(error(400), "Hello.")
    failed = deck.call("asking", {"log": str(tmp_path / "log")})
    assert (failed.status, deck.resume(failed.id).output) == ("failed", "Hello.")
    assert len((tmp_path / "log").read_text().split()) == 1


def test_an_unreachable_server_is_named_and_nothing_is_recorded(make_deck):
    deck = make_deck(temporal={"address": f"127.0.0.1:{free_port()}"})
    with pytest.raises(SkilldeckError, match="Temporal cannot be reached"):
        deck.ask("hello")
    assert deck.runs() == []


def test_messages_stay_translatable_between_the_workflow_and_its_activities(workers, deck, tmp_path):
    from skilldeck.serve.languages import in_language

    flow = """
        workflow:
          id: wrong
          steps:
            - { skill: where, when: "1 > 2" }
            - { skill: where, input: { size: "${1 / 2}" } }
    """
    deck.add(write(tmp_path / "flows", {"wrong.yaml": flow}))
    workers()

    run = deck.call("wrong")

    assert in_language(run.notes[0].text, "zh") == "where：`1 > 2` 为假，因此跳过"
    assert "在 where 处失败。size：得到 0.5，但应为整数。" in in_language(run.error.message, "zh")
