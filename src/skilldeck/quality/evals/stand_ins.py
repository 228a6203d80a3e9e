"""What takes the place of the people, and usually of the skills, in one trial."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Approve, Authorise, Conclude, Decision, Enclosing, Invoke, Outcome, Prepared
from skilldeck.core.errors import Failure, SkilldeckError, final_failure
from skilldeck.core.messages import Reply
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.question import Question
from skilldeck.core.skill import Context, Skill
from skilldeck.core.translatable import tr
from skilldeck.host.deciding import decision_from
from skilldeck.host.invoking import Calls
from skilldeck.host.ports import Ports
from skilldeck.host.rules import Rules, Verdict
from skilldeck.models.wrapper import Wrapper
from skilldeck.quality.evals.case import Expected, Pause
from skilldeck.quality.evals.matching import wrong_arguments
from skilldeck.quality.evals.notes import MetPause, Notes
from skilldeck.registry.overlays import Rule
from skilldeck.store.journal import Journal

_STAND_IN_RESULT = "done"
_LAST_WORD = Reply("The case is decided.")
_NOT_EXPECTED = final_failure("denied", tr("This call was not allowed, so it did not run."))
_BY = "the eval"


class CaseModel(Wrapper):
    """The real model with the case's system prompt. No fallback answers for it."""

    def __init__(self, model: Model, notes: Notes) -> None:
        super().__init__(model)
        self._notes = notes

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        if self._notes.is_decided:
            return _LAST_WORD
        if self._notes.case.system and request.system:
            request = replace(request, system=f"{request.system}\n\n{self._notes.case.system}")
        return await super().reply(request, on_text)


class People:
    """They decide as the case says. One trial has one, since a question may be answered in a later turn."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._waiting: set[tuple[str, str]] = set()

    def decide(self, run_id: str, key: str, effect: Approve) -> Decision | None:
        """None where the question is really put, and the run pauses."""
        if (run_id, key) in self._waiting:
            return None
        decision = self._decision(effect.question, self._meet(effect))
        if decision is None:
            self._waiting.add((run_id, key))
        return decision

    def _meet(self, effect: Approve) -> Pause | None:
        notes, reason, skill = self._notes, effect.question.reason, effect.call.skill
        met = notes.turns[-1].pauses
        unmet = list(notes.case.messages[notes.turn].pause or ())
        for each in met:
            if each.expected:
                unmet.remove(each.expected)
        expected = next((pause for pause in unmet if pause.reason == reason and pause.skill in ("", skill)), None)
        met.append(MetPause(reason, skill, expected))
        return expected

    def _decision(self, question: Question, pause: Pause | None) -> Decision | None:
        notes = self._notes
        if pause is None:
            says_nothing = notes.case.messages[notes.turn].pause is None
            return Decision(True, _BY) if says_nothing and question.reason in ("approval", "confirm") else None
        if pause.waits:
            return None
        if pause.answer is None:
            return Decision(pause.then == "approve", _BY)
        try:
            decision = decision_from(question, pause.answer, _BY)
        except SkilldeckError as error:
            notes.could_not_run = tr("the `answer` of its pause does not fit the question: {error}", error=error)
            return None
        notes.secrets += decision.secrets
        return decision


class RealCalls(Calls):
    """The skills run, except for a write that the case does not expect."""

    def __init__(self, notes: Notes, people: People, ports: Ports, journal: Journal, emit: object = None) -> None:
        super().__init__(ports, journal)
        self._notes = notes
        self._people = people

    async def approve(self, key: str, effect: Approve) -> Decision:
        return self._people.decide(self._spec.id, key, effect) or await super().approve(key, effect)

    async def invoke(self, key: str, effect: Invoke, record: Callable[[Outcome], None]) -> Outcome:
        if not self._is_unexpected_write(effect):
            return await super().invoke(key, effect, record)
        outcome = Outcome(failure=_NOT_EXPECTED)
        record(outcome)
        return outcome

    async def authorise(self, effect: Authorise) -> Outcome | None:
        return Outcome(failure=_NOT_EXPECTED) if self._is_unexpected_write(effect) else await super().authorise(effect)

    def _is_unexpected_write(self, effect: Invoke | Authorise) -> bool:
        return effect.call.effect != "read" and self._notes.is_unexpected(self._spec.id, effect.call_key)


class GivenResults:
    """What the case says that each call gives. One trial has one."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._unanswered = list(notes.case.wanted)
        self._attempts: Counter[tuple[str, str]] = Counter()
        self._by_call: dict[tuple[str, str], Expected | None] = {}

    def outcome(self, run_id: str, call_key: str, call: Prepared) -> Outcome:
        """Of the call's next attempt. Each of its questions takes one."""
        answered = self._attempts[run_id, call_key]
        self._attempts[run_id, call_key] += 1
        if (run_id, call_key) not in self._by_call:
            self._by_call[run_id, call_key] = self._find(call, self._notes.turn_of(run_id, call_key))
        expected = self._by_call[run_id, call_key]
        if expected is None:
            return Outcome(_STAND_IN_RESULT)
        if answered < len(expected.asks):
            given = expected.asks[answered]
            return Outcome(asks=Question("input", given.question, f"answer_{answered}", given.choices))
        return given_outcome(expected)

    def _find(self, call: Prepared, turn: int) -> Expected | None:
        """A read that is made again, or in another turn, still gets a result that the case has for it."""
        schema = self._notes.schema_of(call)

        def fits(expected: Expected) -> bool:
            return expected.skill == call.skill and not wrong_arguments(expected.arguments, call.arguments, schema)

        for wanted in self._unanswered:
            if wanted.turn in (None, turn) and fits(wanted.call):
                self._unanswered.remove(wanted)
                return wanted.call
        known = [wanted for wanted in self._notes.case.wanted if call.effect == "read" and fits(wanted.call)]
        so_far = [wanted for wanted in known if (wanted.turn or 0) <= turn]
        if so_far:
            return so_far[-1].call
        return known[0].call if known else None


class CaseCalls(RealCalls):
    """No skill runs."""

    def __init__(
        self, notes: Notes, people: People, results: GivenResults, ports: Ports, journal: Journal, emit: object = None
    ) -> None:
        super().__init__(notes, people, ports, journal)
        self._results = results

    async def invoke(self, key: str, effect: Invoke, record: Callable[[Outcome], None]) -> Outcome:
        outcome = self._results.outcome(self._spec.id, effect.call_key, effect.call)
        record(outcome)
        return outcome

    async def authorise(self, effect: Authorise) -> Outcome:
        """Given an outcome here, the engine does not carry out a prompt, a preset or a workflow."""
        return self._results.outcome(self._spec.id, effect.call_key, effect.call)

    async def rejoin(self, key: str, within: Sequence[Enclosing]) -> None:
        pass

    async def conclude(self, key: str, effect: Conclude) -> Outcome:
        return effect.outcome


class CaseRules(Rules):
    """A rule's function reads the application's data, where a case's made-up order is not to be found.

    So a `check` runs only in a case that expects a refusal, and an `approval` only in a turn that states its pauses.
    """

    def __init__(self, notes: Notes, with_code: Rules, *, runs_all: bool) -> None:
        super().__init__()
        self._notes = notes
        self._with_code = with_code
        self._runs_all = runs_all

    async def ask_function(self, rule: Rule, arguments: JsonObject, skill: Skill, context: Context) -> Verdict:
        if not self._runs_all and not self._is_tested(rule, skill):
            return await super().ask_function(rule, arguments, skill, context)
        verdict = await self._with_code.ask_function(rule, arguments, skill, context)
        if verdict.ruling.result == "broke":
            self._notes.could_not_run = tr(
                "the `{key}` of {skill} cannot run: {detail}",
                key=rule.key,
                skill=skill.id,
                detail=verdict.ruling.detail,
            )
        return verdict

    def _is_tested(self, rule: Rule, skill: Skill) -> bool:
        case = self._notes.case
        if rule.key == "approval":
            return case.messages[self._notes.turn].pause is not None
        return any(wanted.call.refused and wanted.call.skill == skill.id for wanted in case.wanted)


def given_outcome(call: Expected) -> Outcome:
    if call.error:
        return Outcome(failure=Failure(call.error.kind, call.error.message, call.error.hint))
    return Outcome(_STAND_IN_RESULT if call.result is None else call.result)
