"""Putting one case to one model, through the real engine and with no skill run."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, digest, to_json
from skilldeck.core.effects import AskModel, Effect, Invoke, Outcome, Prepare, Prepared, Recall, Recollection, Select
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.run import View
from skilldeck.core.selection import Hand
from skilldeck.core.text import clip
from skilldeck.engine.results import failure_text, success_text
from skilldeck.engine.run import run as run_engine
from skilldeck.execution.threads import in_thread
from skilldeck.host.local import LocalHost
from skilldeck.host.runtime import Runtime
from skilldeck.host.specs import AskOptions, ask_spec
from skilldeck.host.views import total_usage
from skilldeck.quality.evals.case import Case, Expected
from skilldeck.quality.evals.matching import wrong_arguments
from skilldeck.quality.evals.scoring import Attempt, Comparison, Marks
from skilldeck.schema.fields import secret_values, trace_sources
from skilldeck.store.journal import Journal

_SPARE_TURNS = 4  # beyond one for each expected call: to search, to mend a refused call, and to answer
_STAND_IN_RESULT = "done"


class SkillMarks(View, frozen=True, kw_only=True):
    skill: str
    version: str
    expected: bool  # False: it is here because it was wrongly called
    usable: bool = True  # False: it is disabled, or the case lacks a grant, which is no fault of the version
    marks: Marks


class Trial(View, frozen=True, kw_only=True):
    """One case on one model. With an `error` the model gave no reply, and the marks mean nothing."""

    case: str
    case_digest: str
    request: str
    order: int  # 0 for the hand as it was dealt; higher for each shuffle
    hand: list[str]
    prompt_version: str
    calls: list[Attempt]
    answer: str
    marks: Marks
    skills: list[SkillMarks]
    confusion: list[tuple[str | None, str | None]]  # expected and called; None is no call
    faults: list[str]
    error: str | None
    usage: Usage
    seconds: float


def first_hand(box: Runtime, case: Case, model: str) -> Hand:
    """The hand that the case is dealt, after the hands of its earlier requests."""
    messages = (*_messages(case), UserMessage(case.request))
    hand = Hand()
    for place, message in enumerate(messages):
        if isinstance(message, UserMessage) and not message.from_runtime:
            hand = box.offers.deal(Select(message.text, case.offered, case.tags), case.grants, model, messages[:place])
    return hand


async def run_trial(box: Runtime, case: Case, model: Model, order: int = 0) -> Trial:
    """`box` is a sandbox."""
    options = AskOptions(model=model, grants=case.grants, limits={"turns": len(case.calls) + _SPARE_TURNS})
    spec = replace(ask_spec(box.ports, case.request, options), history=tuple(_messages(case)))
    hand = await in_thread(partial(first_hand, box, case, model.name))  # a search may need a model of its own
    if order:
        shuffled = random.Random(f"{case.id}/{order}").sample(hand.skills, len(hand.skills))
        hand = replace(hand, skills=tuple(shuffled))
    journal = await Journal.begin(box.store, spec, box.store.database.owner())
    host = _CaseHost(box, journal, case, hand, _WithSystem(model, case.system) if case.system else model)
    started = time.perf_counter()
    try:
        ending = await run_engine(host, spec, KINDS)
    except _Decided:
        return host.trial(order, time.perf_counter() - started, gave_up=False)
    return host.trial(order, time.perf_counter() - started, gave_up=ending.stop_reason in ("turns", "repeating"))


class _Decided(Exception):
    """The case is won or lost, so the model need not be paid for another turn."""


class _WithSystem:
    def __init__(self, model: Model, system: str) -> None:
        self.name, self.load, self.close = model.name, model.load, model.close
        self._model, self._system = model, system

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        return await self._model.reply(replace(request, system=f"{request.system}\n\n{self._system}"), on_text)


class _CaseHost(LocalHost):
    """Selection, the model, repair and validation are real. The case answers for the skills."""

    def __init__(self, box: Runtime, journal: Journal, case: Case, hand: Hand, model: Model) -> None:
        super().__init__(box.ports, journal, model)
        self._case, self._hand = case, hand
        self._unanswered = list(case.calls)
        self._attempts: list[Attempt] = []
        self._secrets: list[str] = []
        self._stumbled: set[str] = set()
        self._just_stumbled = False

    async def perform(self, key: str, effect: Effect) -> Any:
        if isinstance(effect, Recall):
            return Recollection()
        if isinstance(effect, Select):
            return self._hand
        if isinstance(effect, Invoke) and not KINDS[effect.call.kind].internal:
            return self._answer(effect.call)
        if isinstance(effect, AskModel):
            so_far = self._compare()
            if so_far.lost or (so_far.required and not so_far.missing and not self._just_stumbled):
                raise _Decided
            self._just_stumbled = False
        result = await super().perform(key, effect)
        if isinstance(result, Reply) and result.feedback:
            self._stumble("")
        return self._note(effect, result) if isinstance(effect, Prepare) else result

    def _note(self, request: Prepare, call: Prepared) -> Prepared:
        self._secrets += call.secrets
        if call.refusal:
            self._stumble(call.skill)
        if KINDS[call.kind].internal:
            return call
        messages = self._history.messages(request.conversation) if request.conversation else ()
        said = [self._case.system, *(message.text for message in messages if isinstance(message, UserMessage))]
        results = [message.content for message in messages if isinstance(message, ToolResult) and message.ok]
        sources = trace_sources(self._schema(call), call.arguments, said=said, results=results)[0]
        self._attempts.append(_attempt(call, sources))
        # As a plain function it is invoked, which is answered here, and not carried out by the engine.
        return replace(call, approval=False, kind="function" if KINDS[call.kind].interpreted else call.kind)

    def _answer(self, call: Prepared) -> Outcome:
        schema = self._schema(call)
        candidates = (each for each in self._unanswered if each.skill == call.skill)
        expected = next((c for c in candidates if not wrong_arguments(c.arguments, call.arguments, schema)), None)
        if expected is None:
            return Outcome(_STAND_IN_RESULT)
        self._unanswered.remove(expected)
        if expected.error:
            self._stumble(call.skill)
        return _outcome(expected)

    def _stumble(self, skill: str) -> None:
        self._stumbled.add(skill)
        self._just_stumbled = True

    def _schema(self, call: Prepared | Attempt) -> JsonObject:
        return self._skill(call.skill, call.version).input_schema if call.version else {}

    def _compare(self, only: str = "") -> Comparison:
        return Comparison(self._case, self._attempts, self._schema, only)

    def trial(self, order: int, seconds: float, *, gave_up: bool) -> Trial:
        case, hand, whole = self._case, self._hand.listed, self._compare()
        steps = self._journal.steps.values()
        last: Reply = [step.result for step in steps if step.kind == "model"][-1]
        marks = whole.marks(hand, stumbled=bool(self._stumbled), gave_up=gave_up)
        mask = Mask([*self._secrets, *self._expected_secrets()])
        faults = [*self._not_dealt(), *whole.faults()] or ["was still making calls when its turns ran out"]
        strays = [skill for skill in whole.strays if any(a.skill == skill and a.version for a in self._attempts)]
        return Trial(
            case=case.id,
            case_digest=digest(case),
            request=clip(mask(case.request), 500),
            order=order,
            hand=list(hand),
            prompt_version=self._hand.prompt_version,
            calls=[
                replace(a, arguments=mask(a.arguments), repairs=mask(a.repairs), refusal=mask(a.refusal))
                for a in self._attempts
            ],
            answer=clip(mask(last.text), 500),
            marks=marks,
            skills=list(self._skill_marks([*whole.required, *strays])),
            confusion=list(_confusion(whole)),
            faults=[] if marks.passed else [clip(mask(fault), 500) for fault in faults],
            error=last.failure.message if last.failure else None,
            usage=total_usage(steps),
            seconds=seconds,
        )

    def _skill_marks(self, skills: Sequence[str]) -> Iterator[SkillMarks]:
        catalog, required = self._ports.catalogs.current(), self._case.required
        usable = self._ports.offers.shelf(self._spec.grants, self._spec.model).usable
        for skill in filter(catalog.exists, skills):
            marks = self._compare(skill).marks(self._hand.listed, stumbled=skill in self._stumbled, gave_up=False)
            if skill in required or not marks.passed:
                version = catalog.choose(skill, self._spec.model).skill.version
                yield SkillMarks(
                    skill=skill, version=version, expected=skill in required, usable=skill in usable, marks=marks
                )

    def _expected_secrets(self) -> Iterator[str]:
        catalog = self._ports.catalogs.current()
        for call in (*self._case.calls, *(call for said in self._case.history for call in said.calls)):
            if skill := catalog.find(call.skill):
                found = secret_values(skill.input_schema, call.arguments or {})
                yield from (secret for secret in found if secret != "true")  # which is that of `$any`

    def _not_dealt(self) -> Iterator[str]:
        box, spec = self._ports, self._spec
        catalog, dropped = box.catalogs.current(), {each.skill: each.why for each in self._hand.dropped}
        for skill_id in self._case.required:
            if skill_id not in self._hand.listed:
                skill = catalog.find(skill_id)
                why = catalog.why_not_offered(skill) if skill else "it has no active version"
                if locked := box.offers.shelf(spec.grants, spec.model).locked.get(skill_id):
                    why = f"it needs the grant {', '.join(locked)}"
                why = why or dropped.get(skill_id)
                yield f"{skill_id} was not in the hand" + (f" ({why})" if why else "")


def _attempt(call: Prepared, sources: dict[str, str]) -> Attempt:
    return Attempt(
        skill=call.skill,
        version=call.version,
        arguments=call.arguments,
        repairs=list(call.repairs),
        unsourced=[name for name, source in sources.items() if source == "model"],
        refusal=call.refusal.message if call.refusal else None,
    )


def _confusion(whole: Comparison) -> Iterator[tuple[str | None, str | None]]:
    uncalled = [skill for skill in whole.required if skill not in whole.called]
    yield from ((skill, skill) for skill in whole.required if skill in whole.called)
    nothing: list[str | None] = [None]
    if uncalled or whole.strays or not whole.required:
        yield from product(uncalled or nothing, whole.strays or nothing)


def _outcome(call: Expected) -> Outcome:
    if call.error:
        return Outcome(failure=Failure(call.error.kind, call.error.message, call.error.hint))
    return Outcome(_STAND_IN_RESULT if call.result is None else call.result)


def _messages(case: Case) -> Iterator[Message]:
    for step, said in enumerate(case.history):
        if said.user or said.summary:
            yield UserMessage(said.user or said.summary, from_runtime=not said.user)
            continue
        calls = {f"earlier_{step}_{at}": call for at, call in enumerate(said.calls)}
        yield Reply(said.assistant, tuple(ToolCall(id, c.skill, to_json(c.arguments or {})) for id, c in calls.items()))
        for call_id, call in calls.items():
            outcome = _outcome(call)
            text = failure_text(outcome.failure) if outcome.failure else success_text(outcome.value)
            yield ToolResult(call_id, call.skill, text, ok=outcome.failure is None)
