"""Putting one case to one model, as a real run in which no skill runs."""

import dataclasses
import random
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from msgspec.structs import replace

from skilldeck.core.data import digest, to_json
from skilldeck.core.effects import Select
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.core.model import Model
from skilldeck.core.run import Run, View
from skilldeck.core.selection import Hand
from skilldeck.core.text import clip
from skilldeck.engine.results import failure_text, success_text
from skilldeck.execution.threads import in_thread
from skilldeck.host.driver import Driver
from skilldeck.host.offers import Offers
from skilldeck.host.ports import Ports
from skilldeck.host.specs import AskOptions, ask_spec
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.scoring import Comparison, Marks, TriedCall
from skilldeck.quality.evals.stand_ins import CaseCalls, CaseModel, Notes, given_outcome
from skilldeck.schema.fields import secret_values

_SPARE_TURNS = 4  # beyond one for each expected call: to search, to mend a refused call, and to answer
_SECONDS = 86_400  # a slow model is measured, and only its own time-out ends it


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
    calls: list[TriedCall]
    answer: str
    marks: Marks
    skills: list[SkillMarks]
    confusion: list[tuple[str | None, str | None]]  # expected and called; None is no call
    faults: list[str]
    error: str | None
    usage: Usage
    seconds: float


def first_hand(offers: Offers, case: Case, model: str) -> Hand:
    return offers.deal(Select(case.request, case.offered, case.tags), case.grants, model, tuple(_messages(case)))


async def run_trial(rehearsal: Ports, case: Case, model: Model, order: int = 0) -> Trial:
    """`order` is 0 for the hand as it is dealt, and any other number shuffles it."""
    limits = {"turns": len(case.calls) + _SPARE_TURNS, "seconds": _SECONDS}
    spec = ask_spec(rehearsal, case.request, AskOptions(model=model, grants=case.grants, limits=limits))
    spec = replace(spec, history=tuple(_messages(case)))
    hand = await in_thread(partial(first_hand, rehearsal.offers, case, model.name))  # a search may need a model
    if order:
        shuffled = random.Random(f"{case.id}/{order}").sample(hand.skills, len(hand.skills))
        hand = replace(hand, skills=tuple(shuffled))
    notes = Notes(case, rehearsal)
    ports = dataclasses.replace(rehearsal, calls=lambda *_: CaseCalls(notes), observer=lambda: notes)
    run = await Driver(ports).start(spec, CaseModel(model, notes), hand=hand)
    return await in_thread(partial(_Marking(rehearsal.offers, run, hand, notes).trial, order))


class _Marking:
    """Of a run that has ended."""

    def __init__(self, offers: Offers, run: Run, hand: Hand, notes: Notes) -> None:
        self._run, self._hand, self._notes = run, hand, notes
        self._case = notes.case
        self._shelf = offers.shelf(run.grants, run.model)
        self._catalog = self._shelf.catalog

    def trial(self, order: int) -> Trial:
        case, hand, whole = self._case, self._hand.listed, self._notes.compare()
        last = self._notes.last_reply
        gave_up = self._run.stop_reason in ("turns", "repeating")
        marks = whole.marks(hand, stumbled=bool(self._notes.stumbled), gave_up=gave_up)
        mask = Mask([*self._notes.secrets, *self._expected_secrets()])
        faults = [*self._not_dealt(), *whole.faults()] or ["was still making calls when its turns ran out"]
        strays = [skill for skill in whole.strays if any(a.skill == skill and a.version for a in self._notes.attempts)]
        return Trial(
            case=case.id,
            case_digest=digest(case),
            request=clip(mask(case.request), 500),
            order=order,
            hand=list(hand),
            prompt_version=self._hand.prompt_version,
            calls=[
                replace(a, arguments=mask(a.arguments), repairs=mask(a.repairs), refusal=mask(a.refusal))
                for a in self._notes.attempts
            ],
            answer=clip(mask(last.text), 500),
            marks=marks,
            skills=list(self._skill_marks([*whole.required, *strays])),
            confusion=list(_confusion(whole)),
            faults=[] if marks.passed else [clip(mask(fault), 500) for fault in faults],
            error=last.failure.message if last.failure else None,
            usage=self._run.usage,
            seconds=self._run.duration,
        )

    def _skill_marks(self, skills: Sequence[str]) -> Iterator[SkillMarks]:
        catalog, required = self._catalog, self._case.required
        usable = self._shelf.usable
        for skill in filter(catalog.exists, skills):
            marks = self._notes.compare(skill).marks(
                self._hand.listed, stumbled=skill in self._notes.stumbled, gave_up=False
            )
            if skill in required or not marks.passed:
                version = catalog.choose(skill, self._run.model).skill.version
                yield SkillMarks(
                    skill=skill, version=version, expected=skill in required, usable=skill in usable, marks=marks
                )

    def _expected_secrets(self) -> Iterator[str]:
        catalog = self._catalog
        for call in (*self._case.calls, *(call for said in self._case.history for call in said.calls)):
            if skill := catalog.find(call.skill):
                found = secret_values(skill.input_schema, call.arguments or {})
                yield from (secret for secret in found if secret != "true")  # which is that of `$any`

    def _not_dealt(self) -> Iterator[str]:
        catalog, dropped = self._catalog, {each.skill: each.why for each in self._hand.dropped}
        for skill_id in self._case.required:
            if skill_id not in self._hand.listed:
                skill = catalog.find(skill_id)
                why = catalog.why_not_offered(skill) if skill else "it has no active version"
                if locked := self._shelf.locked.get(skill_id):
                    why = f"it needs the grant {', '.join(locked)}"
                why = why or dropped.get(skill_id)
                yield f"{skill_id} was not in the hand" + (f" ({why})" if why else "")


def _confusion(whole: Comparison) -> Iterator[tuple[str | None, str | None]]:
    uncalled = [skill for skill in whole.required if skill not in whole.called]
    yield from ((skill, skill) for skill in whole.required if skill in whole.called)
    nothing: list[str | None] = [None]
    if uncalled or whole.strays or not whole.required:
        yield from product(uncalled or nothing, whole.strays or nothing)


def _messages(case: Case) -> Iterator[Message]:
    for step, said in enumerate(case.history):
        if said.user or said.summary:
            yield UserMessage(said.user or said.summary, from_runtime=not said.user)
            continue
        calls = {f"earlier_{step}_{at}": call for at, call in enumerate(said.calls)}
        yield Reply(said.assistant, tuple(ToolCall(id, c.skill, to_json(c.arguments or {})) for id, c in calls.items()))
        for call_id, call in calls.items():
            outcome = given_outcome(call)
            text = failure_text(outcome.failure) if outcome.failure else success_text(outcome.value)
            yield ToolResult(call_id, call.skill, text, ok=outcome.failure is None)
