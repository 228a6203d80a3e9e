"""The life of a run: begin, drive, pause, decide, resume, cancel."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress

from msgspec.structs import replace

from skilldeck.core.effects import Decision, Paused
from skilldeck.core.errors import Conflict, Failure, SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.model import Model
from skilldeck.core.run import ENGINE_REVISION, Ending, Event, Run, RunSpec
from skilldeck.engine.agent import over_limit
from skilldeck.engine.run import is_own_turn
from skilldeck.engine.run import run as run_engine
from skilldeck.host.events import LiveEvents
from skilldeck.host.journal import Journal
from skilldeck.host.local import LocalHost
from skilldeck.host.runtime import Runtime
from skilldeck.host.specs import model_name, names
from skilldeck.host.views import load_run, run_view, total_usage
from skilldeck.store.runs import CANCELLED, Step, StoredRun

Emit = Callable[[Event], None]

_CANCEL_POLL_SECONDS = 0.5
_LEARNED_CHARACTERS = 1000
_log = logging.getLogger("skilldeck")


class Driver:
    """Runs execute in this process."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    async def start(self, spec: RunSpec, model: str | Model | None = None, emit: Emit | None = None) -> Run:
        opened = await self._ready(spec, model)
        return await self._drive(self.runtime.runs.create(spec, self._owner()), [], opened, emit)

    async def resume(
        self,
        run_id: str,
        emit: Emit | None = None,
        *,
        user: str | None = None,
        grants: Iterable[str] | None = None,
        model: str | Model | None = None,
    ) -> Run:
        """Replay the journal and go on from its end. A run with nothing left to do comes back as it is."""
        runs = self.runtime.runs
        run = runs.get(run_id, user)
        if run.status in ("done", "limit"):
            return load_run(self.runtime, run_id)
        if run.status == "cancelled" and user is not None and runs.cancel_requested(run_id, by_operator=True):
            raise Conflict(f"Run {run_id} was cancelled by an administrator.", "Only one of them can resume it.")
        if run.spec.engine != ENGINE_REVISION:
            cause = f"Run {run_id} was begun by engine revision {run.spec.engine}, and this is {ENGINE_REVISION}."
            raise Conflict(cause, "Resume it with the skilldeck release that began it.")
        spec = replace(
            run.spec,
            grants=run.spec.grants if grants is None else names(grants, "grants"),
            model=model_name(self.runtime, model) if model else run.spec.model,
        )
        self._require_bindings(run)
        opened = await self._ready(spec, model)
        failed = run.status == "failed"
        run = self._claim(run, spec)
        steps = runs.steps(run_id)
        if failed and steps and is_own_turn(steps[-1].key) and steps[-1].result.failure:
            runs.set_aside(run_id, steps[-1].key)  # the model's outage may be over
            steps = runs.steps(run_id)
        return await self._drive(run, steps, opened, emit)

    def decide(self, run_id: str, decision: Decision, *, call: str | None = None, user: str | None = None) -> Run:
        """Record a person's word on the waiting call with key `call`, or on all that wait."""
        runtime = self.runtime
        run = runtime.runs.get(run_id, user)
        waiting = runtime.approvals.waiting(run_id) if run.status == "paused" else {}
        chosen = {key: question for key, question in waiting.items() if call in (None, key)}
        if not chosen:
            mend = f"These wait: {', '.join(waiting)}." if waiting else f"It is {run.status}."
            if run.status in ("paused", "running") and not waiting:
                mend = f"Go on with `skilldeck resume {run_id}`."
            raise Conflict(f"Run {run_id} has no {'such ' if call else ''}call that waits for a decision.", mend)
        with runtime.database.transaction(durable=True):
            for key, question in chosen.items():
                runtime.approvals.decide(run_id, key, question, decision)
        return load_run(runtime, run_id)

    async def cancel(self, run_id: str, *, user: str | None = None) -> Run:
        """A run that is being driven, by any process, begins no further write, and stops within a second."""
        runs = self.runtime.runs
        runs.request_cancel(runs.get(run_id, user).spec.id, by_operator=user is None)
        run = runs.get(run_id)  # it may have paused just before it was asked
        if run.status in ("running", "paused"):
            with suppress(Conflict):
                runs.finish(runs.claim(run, run.spec, self._owner()), CANCELLED, total_usage(runs.steps(run_id)))
        return load_run(self.runtime, run_id)

    def let_go(self) -> None:
        """This process is stopping. Runs that execute elsewhere go on when their watchers here are cancelled."""

    def _owner(self) -> str | None:
        return self.runtime.database.owner()

    def _claim(self, run: StoredRun, spec: RunSpec) -> StoredRun:
        return self.runtime.runs.claim(run, spec, self._owner())

    async def _ready(self, spec: RunSpec, model: str | Model | None) -> Model | None:
        """Whatever is wrong with the model's set-up is misuse, and a download is not on the run's clock."""
        if spec.kind != "ask":
            return None if isinstance(model, str) else model
        opened = self.runtime.models.open(model or spec.model)
        await opened.load()
        return opened

    def _require_bindings(self, run: StoredRun) -> None:
        """Leave the run as it is for a process that can go on with it."""
        catalog = self.runtime.catalogs.current()
        steps = self.runtime.runs.steps(run.spec.id)
        for call in run_view(self.runtime, run._replace(status="running"), steps).calls:
            unfinished = call.status == "running" and not KINDS[call.kind].internal
            if unfinished and (problem := catalog.missing_binding(catalog.version(call.skill, call.version))):
                cause = f"Run {run.spec.id} cannot go on here: it is about to call {call.skill}, but {problem}."
                raise SkilldeckError(cause, "Resume it where that skill is bound. Nothing was changed.")

    async def _drive(self, run: StoredRun, steps: Sequence[Step], model: Model | None, emit: Emit | None) -> Run:
        runtime, spec = self.runtime, run.spec
        journal = Journal(runtime, spec, steps, _announcer(runtime, spec, steps, emit) if emit else None)
        if emit:
            emit(Event(type="start", run_id=spec.id))
        observer = runtime.observer()
        with observer(spec, "", None) if observer else nullcontext(None) as report:
            ending = CANCELLED
            try:
                ending = await self._execute(spec, LocalHost(runtime, spec, journal, model, emit))
            except Exception as error:
                ending = broken_by(error)
                raise
            finally:
                run = runtime.runs.finish(run, ending, total_usage(journal.steps.values()))
                _log.info("run %s ended as %s", spec.id, run.status)
            view = run_view(runtime, run, list(journal.steps.values()))
            if report:
                report(view)
        learn_from(runtime, view)
        return view

    async def _execute(self, spec: RunSpec, host: LocalHost) -> Ending:
        loop = asyncio.get_running_loop()
        asked_to_stop = False
        watcher: asyncio.TimerHandle

        def watch() -> None:
            nonlocal asked_to_stop, watcher
            watcher = loop.call_later(_CANCEL_POLL_SECONDS, watch)
            with suppress(SkilldeckError):
                if not asked_to_stop and self.runtime.runs.cancel_requested(spec.id) and not deadline.expired():
                    asked_to_stop = True
                    deadline.reschedule(loop.time())

        watcher = loop.call_later(_CANCEL_POLL_SECONDS, watch)
        try:
            async with asyncio.timeout(spec.limits.seconds) as deadline:
                return await run_engine(host, spec, KINDS)
        except Paused:
            return Ending("paused")
        except TimeoutError:
            return CANCELLED if asked_to_stop else over_limit("time", spec.limits.seconds, "seconds")
        finally:
            watcher.cancel()


def broken_by(error: BaseException) -> Ending:
    return Ending("failed", failure=Failure("internal", "The runtime failed.", "Resume the run.", ascii(error)))


def learn_from(runtime: Runtime, run: Run) -> None:
    """With learning on, a request that was answered helps to find the skills that answered it."""
    if runtime.settings.selection.learn and run.kind != "call" and run.status == "done":
        for skill_id in {call.skill for call in run.calls if call.ok and call.id and not KINDS[call.kind].internal}:
            runtime.registry.add_hints(skill_id, "log", [run.request[:_LEARNED_CHARACTERS]])


def _announcer(runtime: Runtime, spec: RunSpec, known: Sequence[Step], emit: Emit) -> Callable[[Step], None]:
    events = LiveEvents(runtime, spec, known)

    def announce(step: Step) -> None:
        for event in events.of(step):
            emit(event)

    return announce
