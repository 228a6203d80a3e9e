"""The life of a run: begin, drive, pause, decide, resume, cancel."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from skilldeck.core.effects import Decision, Paused, Recollection
from skilldeck.core.errors import Conflict, Failure, SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.messages import Reply
from skilldeck.core.model import Model
from skilldeck.core.run import ENGINE_REVISION, Ending, Event, Run, RunSpec
from skilldeck.core.selection import Hand
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.engine.agent import over_limit
from skilldeck.engine.run import run as run_engine
from skilldeck.host import recovery
from skilldeck.host.approvers import Authority
from skilldeck.host.deciding import keep_answer, record_answer, record_decision
from skilldeck.host.events import LiveEvents
from skilldeck.host.lapsing import close_if_lapsed
from skilldeck.host.local import LocalHost
from skilldeck.host.ports import Ports
from skilldeck.host.secrecy import require_secrets, secrets_at_start
from skilldeck.host.sequel import sequel
from skilldeck.host.specs import model_name, names
from skilldeck.host.views import build_run, load_run, run_view, total_usage
from skilldeck.store.database import Statement, StoreError, Unmet
from skilldeck.store.idempotency import pass_key
from skilldeck.store.journal import CANCELLED, Journal, RunLost
from skilldeck.store.runs import Step, StoredRun
from skilldeck.store.signals import owner_topic, run_topic, stop_topic

Emit = Callable[[Event], None]

_log = logging.getLogger("skilldeck")


class Driver:
    """Runs execute in this process."""

    def __init__(self, ports: Ports) -> None:
        self.ports = ports
        self._store = ports.store

    async def start(
        self,
        spec: RunSpec,
        model: str | Model | None = None,
        emit: Emit | None = None,
        *,
        hand: Hand | None = None,
        reply: Reply | None = None,
        earlier: Recollection | None = None,
    ) -> Run:
        """`hand` is one that was dealt beforehand. A `reply_spec` needs it, and the `reply` whose calls it makes.
        `earlier` is the part of its session that a replayed run builds on.

        A message that answers a question of its conversation begins no run: the one that asked goes on, and is given.
        """
        if spec.idempotency_key:
            return await self._start_once(spec, model, emit)
        steps = []
        if earlier is not None:
            steps.append(Step(keys.RECALL, "recall", earlier, time.time(), 0))
        if hand is not None:
            steps.append(Step(keys.SELECT, "select", hand, time.time(), 0))
        if reply is not None:
            steps.append(Step(keys.model(keys.turn(keys.TOP, 0)), "model", reply, time.time(), 0))
        if self.ports.hooks.in_code:
            spec = replace(spec, hooks=self.ports.hooks.in_code)
        secrets = await secrets_at_start(self.ports, spec)
        opened = await self._ready(spec, model)
        try:
            journal = await Journal.begin(self._store, spec, self._owner(), steps, secrets)
        except Unmet:
            if answered := await self._go_on_with_answer(spec, model, emit):
                return answered
            spec = replace(spec, follows_unfinished=True)
            journal = await Journal.begin(self._store, spec, self._owner(), steps, secrets)
        return await self._drive(journal, opened, emit)

    async def resume(
        self,
        run_id: str,
        emit: Emit | None = None,
        *,
        user: str | None = None,
        grants: Iterable[str] | None = None,
        model: str | Model | None = None,
        only_if_paused: bool = False,
    ) -> Run:
        """Replay the journal and go on from its end. A run with nothing left to do comes back as it is."""
        run = await self._store.run(partial(self._resumable, run_id, user))
        if run.is_over or (only_if_paused and run.status != "paused"):
            return await self.load(run_id)
        if run.status == "paused" and await close_if_lapsed(self.ports, run_id):
            return await self.ending(run_id)
        spec = replace(
            run.spec,
            grants=run.spec.grants if grants is None else names(grants, "grants"),
            model=model_name(self.ports, model) if model else run.spec.model,
        )
        opened = await self._ready(spec, model)
        try:
            journal = await self._take_over(run, spec)
        except Conflict:
            questions = await self._store.run(partial(self._store.approvals.of_run, run_id))
            if only_if_paused or not (run.spec.served or questions):
                raise
            return await self.ending(run_id)  # a server or a listener has heard of the decision, and got there first
        if run.status == "failed":
            await _try_the_model_again(journal)
        return await self._drive(journal, opened, emit)

    def decide(
        self,
        run_id: str,
        decision: Decision,
        *,
        call: str | None = None,
        user: str | None = None,
        grants: Iterable[str] = (),
    ) -> Run:
        """Record a person's word on the waiting call with key `call`. It waits for the store."""
        record_decision(self._store, run_id, decision, call, user, Authority(names(grants, "grants")))
        return load_run(self._store, run_id)

    def answer(self, run_id: str, value: object, *, call: str | None = None, user: str | None = None) -> Run:
        """As `decide`, for a question that is put to the user."""
        record_answer(self._store, run_id, value, call, user)
        return load_run(self._store, run_id)

    async def amend(
        self,
        run_id: str,
        decision: Decision,
        changes: Mapping[str, Any],
        *,
        call: str | None = None,
        user: str | None = None,
        grants: Iterable[str] = (),
    ) -> Run:
        """Approve a waiting call with some of its arguments changed."""
        from skilldeck.host.amending import approve_amended

        await approve_amended(self.ports, run_id, decision, changes, call, user, Authority(names(grants, "grants")))
        return await self.load(run_id)

    async def cancel(self, run_id: str, *, user: str | None = None) -> Run:
        """A run that is being driven, by any process, begins no further write, and stops within a second."""
        runs = self._store.runs
        await self._store.run(lambda: runs.request_cancel(runs.get(run_id, user).spec.id, by_operator=user is None))
        await recovery.close(self.ports, run_id, CANCELLED, ("running", "paused"))
        return await self.load(run_id)

    async def load(self, run_id: str, user: str | None = None) -> Run:
        return await self._store.run(partial(load_run, self._store, run_id, user))

    async def ending(self, run_id: str) -> Run:
        """Wait until no process drives the run, and give it as it then stands."""
        store = self._store
        while True:
            run = await store.run(partial(store.runs.get, run_id))
            with store.signals.watching(run_topic(run_id), owner_topic(run.owner or "")) as news:
                if not await store.run(lambda: store.runs.is_driven(store.runs.get(run_id).owner)):
                    return await self.load(run_id)
                await news.wait()

    def let_go(self) -> None:
        """This process is stopping. Runs that execute elsewhere go on when their watchers here are cancelled."""

    async def _start_once(self, spec: RunSpec, model: str | Model | None, emit: Emit | None) -> Run:
        from skilldeck.host.once import Ways, start_once

        def emit_after_start(event: Event) -> None:
            if emit and event.type != "start":
                emit(event)

        async def go_on(run_id: str) -> Run:
            try:
                return await self.resume(run_id, emit and emit_after_start, grants=spec.grants, model=model)
            except Conflict:
                if not await self._store.run(lambda: self._store.runs.is_driven(self._store.runs.get(run_id).owner)):
                    raise
            return await self.ending(run_id)  # another resend has got there first

        begin = partial(self.start, replace(spec, idempotency_key=""), model, emit)
        return await start_once(self._store, spec, emit, Ways(begin, go_on, self.load))

    async def _go_on_with_answer(self, message: RunSpec, model: str | Model | None, emit: Emit | None) -> Run | None:
        """None if the message answers nothing. The run goes on under the message's grants, as they are the latest."""
        from skilldeck.host.replying import answer_from

        store = self._store
        answer = await store.run(partial(answer_from, store, message))
        if answer is None:
            return None
        run = answer.run
        await store.run(partial(self._resumable, run.spec.id, None))
        spec = replace(run.spec, grants=message.grants, model=message.model)
        opened = await self._ready(spec, model)
        try:
            journal = await self._take_over(run, spec)  # first, or a listener would go on with it, out of our stream
        except Conflict:
            return None
        try:
            with suppress(Conflict):  # it has just been answered in another way, and that stands
                await store.run(
                    partial(keep_answer, store, run, answer.question, answer.decision, pass_key(message.id, spec.id))
                )
        except BaseException:
            journal.abandon(run.usage)
            raise
        return await self._drive(journal, opened, emit)

    def _owner(self) -> str:
        return self._store.database.owner()

    async def _take_over(self, run: StoredRun, spec: RunSpec) -> Journal:
        return await Journal.take_over(self._store, run, spec, self._owner())

    async def _ready(self, spec: RunSpec, model: str | Model | None) -> Model | None:
        """Whatever is wrong with the model's set-up is misuse, and a download is not on the run's clock."""
        if spec.kind != "ask":
            return None if isinstance(model, str) else model
        opened = self.ports.models.open(model or spec.model)
        await opened.load()
        return opened

    def _resumable(self, run_id: str, user: str | None) -> StoredRun:
        runs = self._store.runs
        run = runs.get(run_id, user)
        if run.is_over:
            return run
        if run.status == "cancelled" and user is not None and runs.cancelled_by_operator(run_id):
            raise Conflict(
                tr("Run {run_id} was cancelled by an administrator.", run_id=run_id),
                tr("Only one of them can resume it."),
            )
        if run.spec.engine != ENGINE_REVISION:  # opening the store has migrated those of earlier engines
            cause = tr(
                "Run {run_id} was started by engine revision {engine}, and this is {engine_revision}.",
                run_id=run_id,
                engine=run.spec.engine,
                engine_revision=ENGINE_REVISION,
            )
            raise Conflict(cause, tr("Resume it with the skilldeck release that started it."))
        self.ports.hooks.require_those_of(run.spec)
        require_secrets(self._store, run)
        self._require_bindings(run)
        return run

    def _require_bindings(self, run: StoredRun) -> None:
        """Leave the run as it is for a process that can go on with it."""
        catalog = self.ports.catalogs.current()
        steps = self._store.runs.steps(run.spec.id)
        for call in run_view(self._store, run._replace(status="running"), steps).calls:
            if call.status != "running" or KINDS[call.kind].internal:
                continue
            if problem := catalog.missing_binding(catalog.version(call.skill, call.version)):
                cause = tr(
                    "Run {run} cannot resume here: it is about to call {skill}, but {problem}.",
                    run=run.spec.id,
                    skill=call.skill,
                    problem=problem,
                )
                raise SkilldeckError(cause, tr("Resume it where that skill is bound. Nothing was changed."))

    async def _drive(self, journal: Journal, model: Model | None, emit: Emit | None) -> Run:
        if emit:
            _announce(journal, emit)
        observer = self.ports.observer()
        with observer(journal.spec, "", None, journal.secrets) if observer else nullcontext(None) as report:
            try:
                stored = await self._to_its_end(journal, LocalHost(self.ports, journal, model, emit))
                view = await self._view(stored, journal)
            except RunLost:
                _log.warning("run %s was taken over by another process", journal.spec.id)
                return await self.ending(journal.spec.id)
            if report:
                await report(view)
        if self.ports.settings.selection.learn:
            from skilldeck.host.learning import learn_from  # it brings the stemmer, which a small deck never needs

            await learn_from(self.ports, view)
        return view

    async def _to_its_end(self, journal: Journal, host: LocalHost) -> StoredRun:
        """However it ends, the claim is given up."""
        try:
            ending = await self._execute(journal, host)
            for_listeners = await sequel(journal, ending, journal.steps.values())
        except (RunLost, GeneratorExit):  # the second once its loop has been closed
            raise
        except StoreError:
            journal.abandon(total_usage(journal.steps.values()))
            raise
        except BaseException as error:
            with suppress(RunLost, StoreError):
                await _finish(journal, broken_by(error) if isinstance(error, Exception) else CANCELLED)
            raise
        learnt = self.ports.offers.habits.learn(journal.spec, ending, journal.steps)
        return await _finish(journal, ending, *learnt, *for_listeners)

    async def _execute(self, journal: Journal, host: LocalHost) -> Ending:
        seconds = journal.spec.limits.seconds
        try:
            async with asyncio.timeout(None) as deadline:
                with self._stopping_when_told(journal, deadline):
                    await recovery.wait_for_turn(self.ports, journal)  # the wait is not on the run's clock
                    if not journal.must_stop:
                        deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                    return await run_engine(host, journal.spec, KINDS)
        except Paused:
            return Ending("paused")
        except TimeoutError:
            return CANCELLED if journal.must_stop else over_limit("time", seconds, "seconds")

    @contextmanager
    def _stopping_when_told(self, journal: Journal, deadline: asyncio.Timeout) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        looks: set[asyncio.Task[None]] = set()
        is_listening = True

        def stop() -> None:
            if not deadline.expired():
                deadline.reschedule(loop.time())

        def look() -> None:
            if not is_listening:
                return
            task = loop.create_task(journal.look_again())
            looks.add(task)
            task.add_done_callback(looks.discard)

        journal.on_stop = stop
        if journal.must_stop:
            stop()
        try:
            signals = self._store.signals
            with signals.calling(look, stop_topic(journal.spec.id)), signals.if_loop_closes(journal.disown):
                yield
        finally:
            journal.on_stop = lambda: None
            is_listening = False
            for task in looks:
                task.cancel()

    async def _view(self, run: StoredRun, journal: Journal) -> Run:
        questions = []
        if run.status == "paused":
            questions = await self._store.run(partial(self._store.approvals.of_run, run.spec.id))
        return build_run(run, list(journal.steps.values()), questions, journal.secrets)


def broken_by(error: BaseException) -> Ending:
    return Ending("failed", failure=Failure("internal", tr("The runtime failed."), tr("Resume the run."), ascii(error)))


async def _finish(journal: Journal, ending: Ending, *also: Statement) -> StoredRun:
    run = await journal.finish(ending, total_usage(journal.steps.values()), *also)
    _log.info("run %s ended as %s", run.spec.id, run.status)
    return run


async def _try_the_model_again(journal: Journal) -> None:
    """The outage that ended the run may be over, whether it met the run's own model or a prompt within a workflow."""
    steps = journal.steps
    unanswered = [
        step.key
        for step in steps.values()
        if step.key == keys.model(keys.parent(step.key))
        and step.result.failure
        and not keys.failure_was_handled(step.key, steps)
    ]
    if unanswered:
        concluded = {keys.conclude(call) for key in unanswered for call in keys.ancestors(key)}
        await journal.try_again(unanswered, sorted(concluded & steps.keys()))


def _announce(journal: Journal, emit: Emit) -> None:
    events = LiveEvents(journal.spec.id, journal.secrets, journal.steps.values())

    def announce(step: Step) -> None:
        for event in events.of(step):
            emit(event)

    journal.on_saved = announce
    emit(Event(type="start", run_id=journal.spec.id))
