"""What takes the place of the skills in one trial, and takes notes of what the model does."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import (
    Approve,
    AskModel,
    Authorise,
    Conclude,
    Decision,
    Effect,
    Enclosing,
    Invoke,
    Leave,
    Outcome,
    Prepare,
    Prepared,
)
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Reply, ToolResult, UserMessage
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.run import RunSpec
from skilldeck.evidence.grounding import trace_sources
from skilldeck.evidence.text import Text, readable
from skilldeck.host.ports import Ports, Report
from skilldeck.quality.evals.case import Case, Expected
from skilldeck.quality.evals.matching import wrong_arguments
from skilldeck.quality.evals.scoring import Comparison, TriedCall

_STAND_IN_RESULT = "done"
_LAST_WORD = Reply("The case is decided.")


class Notes:
    """The run's observer. It knows how the case stands at any moment."""

    def __init__(self, case: Case, ports: Ports) -> None:
        self.case = case
        self.attempts: list[TriedCall] = []
        self.secrets: list[str] = []
        self.stumbled: set[str] = set()  # the skills of calls that were refused or failed; "" for an unreadable one
        self.last_reply = Reply()
        self.is_decided = False
        self._ports = ports
        self._schemas: dict[tuple[str, str], JsonObject] = {}
        self._just_stumbled = False

    def __call__(self, spec: RunSpec, key: str, effect: Effect | None, secrets: Mask) -> AbstractContextManager[Report]:
        if isinstance(effect, AskModel):
            self._begin_turn()
        return nullcontext(partial(self._note, spec, effect))

    def _begin_turn(self) -> None:
        """A case that is won or lost needs no further turn, unless the model has yet to hear of a failure."""
        so_far = self.compare()
        is_won = bool(so_far.required) and not so_far.missing and not self._just_stumbled
        self.is_decided = bool(so_far.lost) or is_won
        self._just_stumbled = False

    def stumble(self, skill: str) -> None:
        self.stumbled.add(skill)
        self._just_stumbled = True

    def compare(self, only: str = "") -> Comparison:
        return Comparison(self.case, self.attempts, self.schema_of, only)

    def schema_of(self, call: Prepared | TriedCall) -> JsonObject:
        return self._schemas.get((call.skill, call.version), {})

    async def _note(self, spec: RunSpec, effect: Effect | None, result: Any) -> None:
        if isinstance(effect, Prepare):
            await self._note_call(spec, effect, result)
        elif isinstance(result, Reply) and not self.is_decided:
            self.last_reply = result
            if result.feedback:
                self.stumble("")

    async def _note_call(self, spec: RunSpec, request: Prepare, call: Prepared) -> None:
        self.secrets += call.secrets
        if call.refusal:
            self.stumble(call.skill)
        if KINDS[call.kind].internal:
            return
        if call.version and (call.skill, call.version) not in self._schemas:
            self._schemas[call.skill, call.version] = await self._ports.consult(partial(self._stored_schema, call))
        messages = (*spec.history, *(request.conversation.messages if request.conversation else ()))
        said = [self.case.system, *(message.text for message in messages if isinstance(message, UserMessage))]
        results = [message.content for message in messages if isinstance(message, ToolResult) and message.ok]
        sources = trace_sources(self.schema_of(call), call.arguments, Text(said), Text(map(readable, results)))
        self.attempts.append(_attempt(call, sources))

    def _stored_schema(self, call: Prepared) -> JsonObject:
        return self._ports.catalogs.current().version(call.skill, call.version).input_schema


class CaseModel:
    """The real model with the case's system prompt. It is not paid for a turn once the case is decided."""

    def __init__(self, model: Model, notes: Notes) -> None:
        self.name = model.name
        self.load = model.load
        self.close = model.close
        self._model = model
        self._notes = notes

    @property
    def context_tokens(self) -> int | None:
        return getattr(self._model, "context_tokens", None)

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        if self._notes.is_decided:
            return _LAST_WORD
        if system := self._notes.case.system:
            request = replace(request, system=f"{request.system}\n\n{system}")
        return await self._model.reply(request, on_text)


class CaseCalls:
    """Nobody is asked, and no skill runs: the case says what each call gives."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._unanswered = list(notes.case.calls)

    async def approve(self, key: str, effect: Approve) -> Decision:
        return Decision(True)

    async def invoke(self, key: str, effect: Invoke, record: Callable[[Outcome], None]) -> Outcome:
        outcome = self._answer(effect.call)
        record(outcome)
        return outcome

    async def authorise(self, effect: Authorise) -> Outcome:
        """Given an outcome here, the engine does not carry out a prompt, a preset or a workflow."""
        return self._answer(effect.call)

    async def rejoin(self, key: str, within: Sequence[Enclosing]) -> None:
        pass

    async def leave(self, effect: Leave) -> None:
        pass

    async def conclude(self, key: str, effect: Conclude) -> Outcome:
        return effect.outcome

    def _answer(self, call: Prepared) -> Outcome:
        schema = self._notes.schema_of(call)
        for expected in self._unanswered:
            if expected.skill == call.skill and not wrong_arguments(expected.arguments, call.arguments, schema):
                self._unanswered.remove(expected)
                if expected.error:
                    self._notes.stumble(call.skill)
                return given_outcome(expected)
        return Outcome(_STAND_IN_RESULT)


def given_outcome(call: Expected) -> Outcome:
    if call.error:
        return Outcome(failure=Failure(call.error.kind, call.error.message, call.error.hint))
    return Outcome(_STAND_IN_RESULT if call.result is None else call.result)


def _attempt(call: Prepared, sources: dict[str, str]) -> TriedCall:
    return TriedCall(
        skill=call.skill,
        version=call.version,
        arguments=call.arguments,
        repairs=list(call.repairs),
        unsourced=[name for name, source in sources.items() if source == "model"],
        refusal=call.refusal.message if call.refusal else None,
    )
