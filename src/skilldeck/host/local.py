"""The host that performs effects in this process."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import (
    Approve,
    AskModel,
    Authorise,
    CheckAnswer,
    Conclude,
    Conversation,
    Describe,
    Effect,
    Grow,
    Invoke,
    Leave,
    Load,
    Note,
    Outcome,
    Prepare,
    Prepared,
    Recall,
    Recollection,
    Rejoin,
    Remember,
    Select,
    Shorten,
    kind_of,
    retries_within,
)
from skilldeck.core.kind_table import KINDS
from skilldeck.core.messages import Message, Reply, ToolResult
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.run import Event
from skilldeck.core.selection import Hand
from skilldeck.core.skill import Skill
from skilldeck.engine import keys
from skilldeck.execution.apparent import apparent_values
from skilldeck.execution.evidence import Evidence
from skilldeck.execution.origins import CallOrigins
from skilldeck.execution.prepare import CallSetting
from skilldeck.execution.runtime_skills import WITHDRAW
from skilldeck.execution.threads import in_thread
from skilldeck.host.answers import SENT_BACK, sent_back, with_figures_checked
from skilldeck.host.attachments import Parts
from skilldeck.host.guarding import Guards
from skilldeck.host.history import History
from skilldeck.host.instructing import asking_for_typed_answer, instructions_of, with_instructions
from skilldeck.host.ports import Ports
from skilldeck.host.results import run_own_skill, shorten
from skilldeck.registry.overlays import SkillRules
from skilldeck.store.journal import Journal
from skilldeck.store.runs import Step

T = TypeVar("T")


class LocalHost:
    def __init__(
        self, ports: Ports, journal: Journal, model: Model | None = None, emit: Callable[[Event], None] | None = None
    ) -> None:
        self._ports = ports
        self._journal = journal
        self._spec = journal.spec
        self._model = model or self._spec.model
        self._emit = emit
        self._history = History(self._spec, ports.store, ports.models, ports.settings.light_model)
        self._evidence = Evidence(journal, trusts_attachments=ports.settings.trust_attachments)
        self._guards = Guards(ports, journal)
        self._parts = Parts(ports.store.database, self._spec)
        self._calls = ports.calls(ports, journal, emit)

    async def perform(self, key: str, effect: Effect) -> Any:
        if isinstance(effect, Load):
            return await self._ports.consult(partial(self._skill, effect.skill, effect.version))
        if isinstance(effect, Remember):
            return self._journal.remember(effect)
        if isinstance(effect, Leave):
            return await self._calls.leave(effect)
        if isinstance(effect, Rejoin):
            return await self._calls.rejoin(key, effect.within)
        if recorded := self._journal.steps.get(key):
            return recorded.result
        if observer := self._ports.observer():
            with observer(self._spec, key, effect, self._journal.secrets) as report:
                result = await self._perform_and_record(key, effect)
                await report(result)
                return result
        return await self._perform_and_record(key, effect)

    async def _perform_and_record(self, key: str, effect: Effect) -> Any:
        started = time.time()

        def record(result: object) -> None:
            self._journal.record(Step(key, kind_of(effect), result, started, time.time() - started))

        if isinstance(effect, Invoke) and not KINDS[effect.call.kind].internal:
            return await self._calls.invoke(key, effect, record)
        result = await self._act(key, effect)
        record(result)
        return result

    async def _act(self, key: str, effect: Effect) -> object:
        match effect:
            case Recall():
                return await self._recall()
            case Select():
                return await self._searching(partial(self._deal, effect))
            case Grow():
                return await self._searching(partial(self._grow, effect))
            case AskModel():
                return await self._ask_model(key, effect)
            case Prepare():
                call, rules = await self._ports.consult(partial(self._prepare_with_rules, key, effect))
                return await self._guards.once_prepared(keys.parent(key), call, rules)
            case Approve():
                return await self._calls.approve(key, effect)
            case Authorise():
                return await self._calls.authorise(effect)
            case Invoke():
                await self._journal.save_if_needed()
                if effect.call.skill == WITHDRAW.id:
                    return await self._withdraw(effect)
                return await self._searching(partial(run_own_skill, self._ports, self._spec, effect, self._room()))
            case Describe():
                return await self._ports.consult(partial(self._input_schema, effect.reference))
            case Conclude():
                return await self._calls.conclude(key, effect)
            case Shorten():
                return await shorten(self._ports, self._journal, effect)
            case CheckAnswer():
                from skilldeck.host.output_types import objection_of

                return await in_thread(partial(objection_of, self._spec.output_type, effect.value))
            case Note():
                return effect
        raise AssertionError(effect)

    async def _recall(self) -> Recollection:
        if not self._spec.follows_unfinished:
            return await self._history.recall()
        from skilldeck.host.replying import review_waiting

        reviewed = await review_waiting(self._ports, self._spec)  # first, since it changes the history
        return replace(await self._history.recall(), waiting=reviewed.waiting, notice=reviewed.notice)

    async def _withdraw(self, effect: Invoke) -> Outcome:
        from skilldeck.host.replying import withdraw_for_model

        return await withdraw_for_model(self._ports, self._spec, effect.call.arguments["number"])

    def _deal(self, effect: Select) -> Hand:
        earlier = self._history.messages(Conversation((), effect.earlier))
        return self._ports.offers.deal(effect, self._spec.grants, self._spec.model, earlier, room=self._room())

    def _grow(self, effect: Grow) -> Hand:
        messages = self._history.messages(effect.conversation)
        return self._ports.offers.grow(effect.hand, messages, self._spec.grants, self._spec.model, room=self._room())

    def _room(self) -> int | None:
        return self._ports.models.room(self._model)

    async def _ask_model(self, key: str, effect: AskModel) -> Reply:
        await self._journal.save_if_needed()
        if self._journal.is_silenced and keys.is_own_turn(key):
            return Reply(handed_off=True)
        refusal = await self._calls.rejoin(key, effect.within) if effect.within else None
        if refusal:
            return Reply(failure=refusal)
        request = await self._ports.consult(partial(self._model_request, key, effect))
        if self._spec.output_schema is not None and keys.is_own_turn(key):
            request = asking_for_typed_answer(request, self._spec.output_schema)
        listeners: dict[str, Callable[[str], None]] = {}
        emit = self._emit
        if emit and keys.is_own_turn(key):
            listeners = {
                "on_text": lambda text: emit(Event(type="text", run_id=self._spec.id, text=text)),
                "on_retry": lambda text: emit(Event(type="reset", run_id=self._spec.id, text=text)),
            }
        model, retries = effect.model or self._model, retries_within(effect.within)
        reply = await self._ports.models.ask(model, request, timeout=effect.timeout, retries=retries, **listeners)
        if reply.feedback and effect.hand:
            self._journal.keep_secrets(await self._ports.consult(partial(self._secrets_in, reply.text, effect.hand)))
        if not keys.is_own_turn(key) or not self._ports.checks_figures:
            return reply
        reply = with_figures_checked(reply, request)
        if reply.unsupported and self._ports.settings.correct_figures:
            reply = sent_back(reply, effect.conversation.messages, self._spec.limits.turns)
            if reply.feedback and emit:
                emit(Event(type="reset", run_id=self._spec.id, text=SENT_BACK))
        return reply

    def _messages(self, conversation: Conversation, *, is_own: bool) -> tuple[Message, ...]:
        """As the model is given them. The request's instructions are not for the models that its skills ask."""
        instructions = instructions_of(self._spec) if is_own else ""
        return with_instructions(self._history.messages(conversation), instructions, len(conversation.messages))

    def _model_request(self, key: str, effect: AskModel) -> ModelRequest:
        messages = self._parts.added_to(self._messages(effect.conversation, is_own=keys.is_own_turn(key)))
        if effect.hand is None:
            return ModelRequest("", messages, answer_schema=effect.answer_schema)
        shortened = any(isinstance(message, ToolResult) and message.shortened for message in messages)
        offer = self._ports.offers.offer(
            effect.hand, reads_results=shortened, withdraws=effect.conversation.has_waiting_calls
        )
        earlier = effect.conversation.earlier
        prefix = f"{offer.fingerprint}/{earlier.first if earlier else 0}"
        introduced = self._ports.offers.introduced(effect.hand)
        return ModelRequest(offer.system, messages, offer.tools, prefix, introduced=introduced)

    def _secrets_in(self, broken_call: str, hand: Hand) -> list[str]:
        """A call written as text that cannot be read is never prepared, but may hold a secret all the same."""
        named = {each.skill: self._skill(each.skill, each.version) for each in hand.skills if each.skill in broken_call}
        if not any(self._ports.contracts.of(skill).takes_secrets for skill in named.values()):
            return []
        return [value for value in apparent_values(broken_call) if value not in named]

    def _prepare_with_rules(self, key: str, request: Prepare) -> tuple[Prepared, SkillRules | None]:
        call = self._prepare(key, request)
        if call.refusal or KINDS[call.kind].internal:
            return call, None
        return call, self._ports.catalogs.current().rules(call.skill, call.version)

    def _prepare(self, key: str, request: Prepare) -> Prepared:
        ports, spec = self._ports, self._spec
        is_own = keys.is_own_call(keys.parent(key))
        catalog = ports.catalogs.current()
        messages = self._messages(request.conversation, is_own=is_own) if request.conversation else ()
        caller = CallSetting(
            spec,
            catalog,
            CallOrigins(self._evidence, catalog, keys.parent(key), messages, self._system_prompt),
            lambda hand: ports.offers.shelf(spec.grants, spec.model, hand.only, hand.tags).usable,
        )
        return ports.preparer.prepare(request, caller)

    def _system_prompt(self) -> str:
        dealt = self._evidence.step(keys.SELECT)
        return self._ports.offers.offer(dealt.result).system if dealt else ""

    def _input_schema(self, reference: str) -> JsonObject | None:
        found = self._ports.catalogs.current().find(reference)
        return found.input_schema if found else None

    async def _searching(self, work: Callable[[], T]) -> T:
        """A keyword search is quicker than a change of thread. One with embeddings must not hold up the loop."""
        if self._ports.settings.selection.semantic:
            return await in_thread(partial(self._ports.store.revisions.as_noted, work))
        return await self._ports.consult(work)

    def _skill(self, skill_id: str, version: str) -> Skill:
        return self._ports.catalogs.current().version(skill_id, version)
