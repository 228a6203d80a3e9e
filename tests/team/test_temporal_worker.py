"""A worker in this process, where what it does can be seen."""

import asyncio
import dataclasses
import time
from contextlib import suppress

import msgspec
import pytest
from msgspec.structs import replace
from support.commands import write
from support.mock_provider import Turn

from skilldeck.core.effects import Invoke, Prepare, Prepared
from skilldeck.deck.inside import driver_of, runtime_of
from skilldeck.engine import keys
from skilldeck.engine.workflow.effort import Budget
from skilldeck.host.specs import call_spec
from skilldeck.store.attempts import Attempt
from skilldeck.store.journal import CANCELLED, Journal
from skilldeck.store.postgres import Postgres

pytest.importorskip("temporalio")

from temporalio.testing import ActivityEnvironment

from skilldeck.temporal.activities import Activities
from skilldeck.temporal.messages import Answer, Stretch
from skilldeck.temporal.values import GONE, pack, unpack
from skilldeck.temporal.worker import working


def with_a_worker(deck, work):
    async def main():
        async with working(driver_of(deck).ports, runtime_of(deck).project.root, 10):
            return await work()

    return asyncio.run(main())


def test_the_secrets_of_a_session_are_masked_in_a_workers_spans(workers, provider, deck, monkeypatch):
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    from opentelemetry import trace
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter, tracers = InMemorySpanExporter(), sdk.TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", tracers.get_tracer)
    provider.add("Your card is 4111-1111.")

    async def work():
        await deck.aio.call("refund", {"card": "4111-1111"}, session="s")
        await deck.aio.ask("Which card did I give?", session="s")

    with_a_worker(deck, work)

    [said] = [span.attributes["gen_ai.output.messages"] for span in exporter.get_finished_spans()]
    assert "Your card is" in said and "4111" not in said


def test_neither_a_worker_nor_its_client_uses_the_store_on_the_event_loop(
    workers, provider, deck, tmp_path, monkeypatch
):
    on_the_loop, connected = [], Postgres._connected

    def watched(database, work):
        with suppress(RuntimeError):
            on_the_loop.append(asyncio.current_task())
        return connected(database, work)

    async def work():
        [*_, end] = [event async for event in deck.aio.stream("Note, then refund.", session="s")]
        await deck.aio.approve(end.run_id)
        done, _ = await asyncio.gather(deck.aio.resume(end.run_id), deck.aio.ask("Thanks.", session="s"))
        paused = await deck.aio.call("refund", {"card": "2"})
        return done.status, (await deck.aio.cancel(paused.id)).status

    provider.add(Turn(calls=[("note", {"log": str(tmp_path / "log")}), ("refund", {"card": "1"})]), "Done.", "Done.")
    monkeypatch.setattr(Postgres, "_connected", watched)
    assert with_a_worker(deck, work) == ("done", "cancelled")
    assert on_the_loop == []


def test_an_expression_on_a_busy_machine_is_not_taken_for_a_deadlock(workers, temporal, deck, tmp_path, monkeypatch):
    delays = [2.5]
    monkeypatch.setattr(Budget, "spend", lambda budget, operations: delays and time.sleep(delays.pop()))
    flow = "workflow:\n  id: slow\n  steps:\n    - value: ${range(3) | list}\n"
    deck.add(write(tmp_path, {"slow.yaml": flow}) / "slow.yaml")
    run = with_a_worker(deck, lambda: deck.aio.call("slow"))
    assert (run.output, delays) == ([0, 1, 2], [])
    assert "WORKFLOW_TASK_FAILED" not in temporal.command("workflow", "show", "-w", run.id, "-o", "json").stdout


class TestAnActivity:
    """Of a call to `note` that has been prepared."""

    @pytest.fixture(autouse=True)
    def prepared(self, workers, deck, tmp_path):
        self.ports, self.log = driver_of(deck).ports, tmp_path / "log"
        self.spec = call_spec(self.ports, "note", {"log": str(self.log)}, {})

    async def begin(self):
        self.journal = await Journal.begin(self.ports.store, self.spec, "temporal")
        self.stretch = Stretch(self.spec.id, self.journal.run.claim)

    async def perform(self, key, effect, attempt=1):
        environment = ActivityEnvironment()
        environment.info = dataclasses.replace(environment.info, attempt=attempt)
        return await environment.run(Activities(self.ports).perform, self.stretch, pack(self.spec.id, (key, effect)))

    async def invocation(self):
        await self.begin()
        answer = await self.perform(keys.prepare(keys.DIRECT_CALL), Prepare("note", self.spec.arguments))
        call = msgspec.json.decode(unpack(answer, Answer).result, type=Prepared)
        return keys.invoke(keys.DIRECT_CALL, 0), Invoke(call, keys.DIRECT_CALL)

    def test_from_an_earlier_stretch_cannot_write(self):
        async def main():
            key, effect = await self.invocation()
            cancelled = await self.journal.finish(CANCELLED, self.journal.run.usage)
            await Journal.take_over(self.ports.store, cancelled, self.spec, "temporal")
            return await self.perform(key, effect)

        assert (asyncio.run(main()), self.log.exists()) == (GONE, False)

    def test_that_has_been_handed_to_another_worker_cannot_write(self):
        async def main():
            key, effect = await self.invocation()
            await self.journal.save(Attempt(self.spec.id, self.stretch.claim, key, 2).begin(counts=True))
            assert (await self.perform(key, effect), self.log.exists()) == (GONE, False)
            assert await self.perform(key, effect, attempt=2) == await self.perform(key, effect, attempt=3)

        asyncio.run(main())
        assert len(self.log.read_text().split()) == 1

    def test_refuses_a_run_of_another_engine(self, deck):
        async def main():
            await self.begin()
            return await ActivityEnvironment().run(Activities(self.ports).begin, self.stretch)

        self.spec = replace(self.spec, engine=self.spec.engine + 1)
        assert asyncio.run(main()) == GONE
        assert f"engine revision {self.spec.engine}" in deck.trace(self.spec.id).error.message
