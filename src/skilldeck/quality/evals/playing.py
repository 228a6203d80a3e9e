"""Playing a case's turns, each as a real run."""

import dataclasses
import random
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import digest, to_json
from skilldeck.core.effects import Conversation, Remember, Select
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.core.model import Model
from skilldeck.core.run import Run, RunSpec
from skilldeck.core.selection import Hand
from skilldeck.engine.results import failure_text, success_text
from skilldeck.execution.threads import in_thread
from skilldeck.host.driver import Driver
from skilldeck.host.history import History
from skilldeck.host.offers import Offers
from skilldeck.host.ports import Ports
from skilldeck.host.specs import AskOptions, ask_spec
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.notes import Notes
from skilldeck.quality.evals.stand_ins import (
    CaseCalls,
    CaseModel,
    CaseRules,
    GivenResults,
    People,
    RealCalls,
    given_outcome,
)
from skilldeck.store import sessions
from skilldeck.store.sealing import sealed

_SPARE_TURNS = 4  # beyond one for each expected call: to search, to fix a refused call, and to answer
_SECONDS = 86_400  # a slow model is measured, and only its own time-out ends it


class Played(NamedTuple):
    runs: list[Run]  # one for each turn, as far as the model replied
    usage: Usage
    seconds: float

    @property
    def outage(self) -> str | None:
        """Why the model gave no reply, if it did not."""
        last = self.runs[-1] if self.runs else None
        if last and last.status == "failed" and last.error and last.stop_reason is None:
            return last.error.message if last.error.kind in ("model", "timeout") else None
        return None


def first_hand(offers: Offers, case: Case, model: str) -> Hand:
    return offers.deal(Select(case.opening, case.offered, case.tags), case.grants, model, tuple(_history(case)))


def answer_of(run: Run) -> str:
    """What its user reads."""
    if run.output is None:
        return ""
    return run.output if isinstance(run.output, str) else to_json(run.output)


async def play(ports: Ports, notes: Notes, model: Model, order: int, *, is_real: bool) -> Played:
    """`order` is 0 for the first hand as it is dealt, and any other number shuffles it.

    `ports.rules` must be able to run functions.
    """
    case, people = notes.case, People(notes)
    calls = partial(RealCalls, notes, people) if is_real else partial(CaseCalls, notes, people, GivenResults(notes))
    rules = CaseRules(notes, ports.rules, runs_all=is_real)
    driver = Driver(dataclasses.replace(ports, calls=calls, rules=rules, observer=lambda: notes))
    hand = await in_thread(partial(first_hand, ports.offers, case, model.name))  # a search may need a model
    if order:
        shuffled = random.Random(f"{case.id}/{order}").sample(hand.skills, len(hand.skills))
        hand = replace(hand, skills=tuple(shuffled))

    played, session = Played([], Usage(), 0), None
    for at in range(len(case.messages)):
        try:
            spec = await ports.store.run(partial(_spec, ports, case, at, model, session))
        except SkilldeckError as error:
            notes.could_not_run = error.cause
            break
        if at == 0:
            spec = await ports.store.run(partial(_with_history, ports, case, spec))
            session = spec.session
        notes.begin_turn(await ports.store.run(partial(_earlier_messages, ports, spec)))
        if at == 0:
            notes.turns[0].hand = hand
        run = await driver.start(spec, CaseModel(model, notes), hand=None if at else hand)
        if run.id != spec.id and run.hand:
            notes.turns[at].hand = run.hand
        played.runs.append(run)
        if played.outage or notes.could_not_run:
            break
    latest = {run.id: run for run in played.runs}.values()  # an answer in words goes on with the run that asked
    return Played(played.runs, sum((run.usage for run in latest), Usage()), sum(run.duration for run in latest))


def _spec(ports: Ports, case: Case, at: int, model: Model, session: str | None) -> RunSpec:
    turn = case.messages[at]
    turns = sum(wanted.turn in (None, at) for wanted in case.wanted) + _SPARE_TURNS
    if case.allows_other_reads(at):
        turns = max(turns, ports.settings.limits.turns)
    options = AskOptions(
        model=model,
        user=case.user,
        session=session,
        grants=case.grants,
        limits={"turns": turns, "seconds": _SECONDS},
        instructions=turn.instructions or case.instructions,
        context=turn.context or case.context,
        output_type=turn.output_type or case.output_type,
    )
    return replace(ask_spec(ports, turn.request, options), only=case.offered, tags=case.tags)


def _with_history(ports: Ports, case: Case, spec: RunSpec) -> RunSpec:
    """Several turns have a session of their own, which begins with the history."""
    history = tuple(_history(case))
    if not case.turns:
        return replace(spec, history=history)
    spec = replace(spec, session=f"eval-{spec.id}")
    if history:
        exchange = sessions.append(replace(spec, id=digest(spec.id)), Remember(Conversation(history), ()))
        ports.store.database.batch([sealed(exchange, Mask(), ports.store.database.vault)])
    return spec


def _earlier_messages(ports: Ports, spec: RunSpec) -> tuple[Message, ...]:
    history = History(spec, ports.store, ports.models, None)
    return history.messages(Conversation((), history.latest()))


def _history(case: Case) -> Iterator[Message]:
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
