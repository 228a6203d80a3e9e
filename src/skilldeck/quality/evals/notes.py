"""Taking notes of what a model does in one trial."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import AskModel, Effect, Outcome, Prepare, Prepared
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.core.run import RunSpec
from skilldeck.core.selection import Hand
from skilldeck.engine import keys
from skilldeck.evidence.grounding import trace_sources
from skilldeck.evidence.text import Text, readable
from skilldeck.host.ports import Ports, Report
from skilldeck.quality.evals.case import Case, Pause
from skilldeck.quality.evals.scoring import Comparison, TriedCall


class MetPause(NamedTuple):
    reason: str
    skill: str
    expected: Pause | None  # the one that the case states for it


class TurnNotes:
    def __init__(self) -> None:
        self.hand = Hand()  # as it was dealt
        self.said: list[str] = []  # all the model's text, with that beside its calls
        self.pauses: list[MetPause] = []
        self.steps: list[TriedCall] = []  # the calls that presets and workflows made, where those really run
        self.events: list[JsonObject] = []  # the calls and their outcomes, for a judge


class Notes:
    """The observer of a trial's runs. It knows how the case stands at any moment."""

    def __init__(self, case: Case, ports: Ports) -> None:
        self.case = case
        self.turns: list[TurnNotes] = []
        self.attempts: list[TriedCall] = []
        self.secrets: list[str] = []
        self.stumbled: set[str] = set()  # the skills of calls that were refused or failed; "" for an unreadable one
        self.is_decided = False  # a case that is judged only `until` its calls needs no further reply
        self.could_not_run = ""  # why not, if that came to light on the way
        self._ports = ports
        self._schemas: dict[tuple[str, str], JsonObject] = {}
        self._earlier: list[Message] = []  # of the turns before, which a session's runs only point to
        self._by_key: dict[tuple[str, str], TriedCall] = {}
        self._has_made_its_calls = False
        self._just_stumbled = False

    @property
    def turn(self) -> int:
        return len(self.turns) - 1

    def begin_turn(self, earlier: Sequence[Message]) -> None:
        self.turns.append(TurnNotes())
        self._earlier = list(earlier)
        self._has_made_its_calls = self._just_stumbled = False

    def __call__(self, spec: RunSpec, key: str, effect: Effect | None, secrets: Mask) -> AbstractContextManager[Report]:
        if isinstance(effect, AskModel) and keys.is_own_turn(key):
            self._before_a_reply()
        return nullcontext(partial(self._note, spec, key, effect))

    def stumble(self, skill: str) -> None:
        self.stumbled.add(skill)
        self._just_stumbled = True

    def compare(self, only: str = "") -> Comparison:
        return Comparison(self.case, self.attempts, self.schema_of, only)

    def schema_of(self, call: Prepared | TriedCall) -> JsonObject:
        return self._schemas.get((call.skill, call.version), {})

    def turn_of(self, run_id: str, call_key: str) -> int:
        """That in which the model made the call, which may run only in a later one."""
        return self._by_key[run_id, call_key].turn

    def is_unexpected(self, run_id: str, call_key: str) -> bool:
        attempt = self._by_key.get((run_id, call_key))
        return any(attempt is extra for extra in self.compare().extra)

    def _before_a_reply(self) -> None:
        """Its calls are made only once the model has heard of any failure among them, and gone on."""
        so_far = self.compare()
        is_done = so_far.has_all_calls_of(self.turn) and not self._just_stumbled
        self._has_made_its_calls = self._has_made_its_calls or is_done
        self.is_decided = self.case.until == "calls" and (so_far.lost or is_done)
        self._just_stumbled = False

    async def _note(self, spec: RunSpec, key: str, effect: Effect | None, result: Any) -> None:
        if isinstance(effect, Prepare):
            await self._note_call(spec, keys.parent(key), effect, result)
        elif isinstance(result, Outcome):
            self._note_outcome(spec, keys.parent(key), result)
        elif key == keys.SELECT:
            self.turns[-1].hand = result
        elif isinstance(result, Reply) and keys.is_own_turn(key) and not self.is_decided:
            if result.feedback and not result.unsupported:
                self.stumble("")
            if not result.feedback:  # or else the user never sees it
                self.turns[-1].said.append(result.text)

    async def _note_call(self, spec: RunSpec, call_key: str, request: Prepare, call: Prepared) -> None:
        self.secrets += call.secrets
        is_own = keys.is_own_call(call_key)
        if call.refusal and is_own:
            self.stumble(call.skill)
        if KINDS[call.kind].internal:
            return
        if call.version and (call.skill, call.version) not in self._schemas:
            self._schemas[call.skill, call.version] = await self._ports.consult(partial(self._stored_schema, call))
        attempt = self._attempt(spec, request, call)
        if not is_own:
            self.turns[-1].steps.append(attempt)
            return
        self.attempts.append(attempt)
        self._by_key[spec.id, call_key] = attempt
        event = {"call": call.skill, "arguments": call.arguments}
        self.turns[-1].events.append(event | {"refused": call.refusal.message} if call.refusal else event)

    def _note_outcome(self, spec: RunSpec, call_key: str, outcome: Outcome) -> None:
        self.secrets += outcome.secrets
        attempt = self._by_key.get((spec.id, call_key))
        if attempt is None or not outcome.is_final:
            return
        if outcome.failure:
            if outcome.failure.kind != "denied":  # a person's no is not an error to recover from
                self.stumble(attempt.skill)
            self.turns[-1].events.append({"failed": attempt.skill, "error": outcome.failure.message})
        else:
            self.turns[-1].events.append({"ran": attempt.skill, "result": outcome.value})

    def _attempt(self, spec: RunSpec, request: Prepare, call: Prepared) -> TriedCall:
        messages = (*self._earlier, *(request.conversation.messages if request.conversation else ()))
        said = [self.case.system, spec.instructions]
        said += [message.text for message in messages if isinstance(message, UserMessage)]
        results = [message.content for message in messages if isinstance(message, ToolResult) and message.ok]
        sources = trace_sources(self.schema_of(call), call.arguments, Text(said), Text(map(readable, results)))
        may_read = self.case.allows_other_reads(self.turn) or self._has_made_its_calls
        return TriedCall(
            skill=call.skill,
            version=call.version,
            arguments=call.arguments,
            repairs=list(call.repairs),
            unsourced=[name for name, source in sources.items() if source == "model"],
            refusal=call.refusal.message if call.refusal else None,
            turn=self.turn,
            writes=call.effect != "read",
            harmless=call.effect == "read" and may_read,
            stopped_by_rule=bool(call.refusal and (call.refusal.rule or call.refusal.kind == "permission")),
        )

    def _stored_schema(self, call: Prepared) -> JsonObject:
        return self._ports.catalogs.current().version(call.skill, call.version).input_schema
