"""The host that performs effects in this process."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from skilldeck.core.effects import (
    Approve,
    AskModel,
    Authorise,
    Conclude,
    Decision,
    Describe,
    Effect,
    Invoke,
    Load,
    Note,
    Outcome,
    Paused,
    Prepare,
    Prepared,
    Recall,
    Remember,
    Select,
    Shorten,
    kind_of,
)
from skilldeck.core.kind_table import KINDS
from skilldeck.core.messages import Reply, ToolResult
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.run import Event, RunSpec
from skilldeck.core.selection import Hand
from skilldeck.core.skill import Skill
from skilldeck.engine.run import is_own_turn
from skilldeck.execution.apparent import apparent_values
from skilldeck.execution.prepare import Caller, authorise
from skilldeck.execution.threads import in_thread
from skilldeck.host.history import History
from skilldeck.host.invoking import invoke
from skilldeck.host.journal import Journal
from skilldeck.host.results import run_own_skill, shorten
from skilldeck.host.runtime import Runtime
from skilldeck.store.runs import Step

T = TypeVar("T")


class LocalHost:
    def __init__(
        self,
        runtime: Runtime,
        spec: RunSpec,
        journal: Journal,
        model: Model | None = None,
        emit: Callable[[Event], None] | None = None,
    ) -> None:
        self._runtime = runtime
        self._spec = spec
        self._journal = journal
        self._model = model or spec.model
        self._emit = emit
        self._history = History(spec, runtime.sessions, runtime.models, runtime.settings.light_model)

    async def perform(self, key: str, effect: Effect) -> Any:
        if isinstance(effect, Load):
            return self._skill(effect.skill, effect.version)
        if isinstance(effect, Remember):
            return self._runtime.sessions.append(self._spec, effect)
        if recorded := self._journal.get(key):
            return recorded.result
        if observer := self._runtime.observer():
            with observer(self._spec, key, effect) as report:
                report(result := await self._perform_and_record(key, effect))
                return result
        return await self._perform_and_record(key, effect)

    async def _perform_and_record(self, key: str, effect: Effect) -> Any:
        started = time.time()

        def record(result: object) -> None:
            self._journal.record(Step(key, kind_of(effect), result, started, time.time() - started))

        if isinstance(effect, Invoke):
            return await self._invoke(key, effect, record)
        record(result := await self._act(key, effect))
        return result

    async def _act(self, key: str, effect: Effect) -> object:
        runtime, spec = self._runtime, self._spec
        match effect:
            case Recall():
                return await self._history.recall()
            case Select():
                earlier = self._history.requests(effect.earlier)
                return await self._searching(partial(runtime.offers.deal, effect, spec.grants, spec.model, earlier))
            case AskModel():
                return await self._ask_model(key, effect)
            case Prepare():
                return self._prepare(effect)
            case Approve():
                return self._decision(key, effect)
            case Authorise(call=call):
                return authorise(self._skill(call.skill, call.version), spec.grants, runtime.catalogs.current())
            case Describe():
                found = runtime.catalogs.current().find(effect.reference)
                return found.input_schema if found else None
            case Conclude():
                return self._conclude(effect)
            case Shorten():
                return await shorten(runtime, spec, effect)
            case Note():
                return effect.text
        raise AssertionError(effect)

    async def _ask_model(self, key: str, effect: AskModel) -> Reply:
        messages = self._history.messages(effect.conversation)
        request = ModelRequest("", messages, answer_schema=effect.answer_schema)
        if effect.hand:
            shortened = any(isinstance(message, ToolResult) and message.shortened for message in messages)
            offer = self._runtime.offers.offer(effect.hand, reads_results=shortened)
            earlier = effect.conversation.earlier
            prefix = f"{offer.fingerprint}/{earlier.first if earlier else 0}"
            request = ModelRequest(offer.system, messages, offer.tools, prefix)
        listeners = {}
        if (emit := self._emit) and is_own_turn(key):
            listeners = {
                "on_text": lambda text: emit(Event(type="text", run_id=self._spec.id, text=text)),
                "on_retry": lambda text: emit(Event(type="reset", run_id=self._spec.id, text=text)),
            }
        reply = await self._runtime.models.ask(
            effect.model or self._model, request, timeout=effect.timeout, **listeners
        )
        if reply.feedback and effect.hand:
            self._keep_secrets(reply.text, effect.hand)
        return reply

    def _keep_secrets(self, broken_call: str, hand: Hand) -> None:
        """A call written as text that cannot be read is never prepared, but may hold a secret all the same."""
        named = {each.skill: self._skill(each.skill, each.version) for each in hand.skills if each.skill in broken_call}
        if any(self._runtime.contracts.of(skill).takes_secrets for skill in named.values()):
            values = tuple(value for value in apparent_values(broken_call) if value not in named)
            self._runtime.sessions.keep_secrets(self._spec, values)

    def _prepare(self, request: Prepare) -> Prepared:
        runtime, spec = self._runtime, self._spec
        caller = Caller(
            spec,
            runtime.catalogs.current(),
            self._history.messages(request.conversation) if request.conversation else (),
            lambda hand: runtime.offers.shelf(spec.grants, spec.model, hand.only, hand.tags).usable,
        )
        return runtime.preparer.prepare(request, caller)

    def _decision(self, key: str, question: Approve) -> Decision:
        decision = self._runtime.approvals.ask(self._spec.id, key, question)
        if decision is None:
            raise Paused
        return decision

    async def _invoke(self, key: str, effect: Invoke, record: Callable[[Outcome], None]) -> Outcome:
        runtime, spec, call = self._runtime, self._spec, effect.call
        if KINDS[call.kind].internal:
            record(outcome := await self._searching(partial(run_own_skill, runtime, spec, effect)))
            return outcome
        return await invoke(runtime, spec, key, effect, record)

    def _conclude(self, effect: Conclude) -> Outcome:
        if effect.outcome.failure:
            return effect.outcome
        contract = self._runtime.contracts.of(self._skill(effect.call.skill, effect.call.version))
        return replace(contract.check_result(effect.outcome.value), notes=effect.outcome.notes)

    async def _searching(self, work: Callable[[], T]) -> T:
        """A keyword search is quicker than a change of thread. One with embeddings must not hold up the loop."""
        return await in_thread(work) if self._runtime.settings.selection.semantic else work()

    def _skill(self, skill_id: str, version: str) -> Skill:
        return self._runtime.catalogs.current().version(skill_id, version)
