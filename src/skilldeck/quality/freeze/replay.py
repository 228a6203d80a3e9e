"""Running a draft against a run's recorded results. No skill runs, no model is asked, and nothing is stored."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from skilldeck.core.data import JsonObject, digest, to_json
from skilldeck.core.effects import AskModel, Effect, Invoke, Note, Outcome, Prepare, Prepared
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.messages import Reply, UserMessage
from skilldeck.core.run import Call, Run, View
from skilldeck.core.settings import Limits
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.engine.scope import Scope
from skilldeck.quality.freeze.calls import useful_calls
from skilldeck.quality.freeze.draft import Draft
from skilldeck.quality.freeze.origins import parts
from skilldeck.schema.arguments import ArgumentChecker

_TRAILING_ZEROS = re.compile(r"(?<=\d)(?:\.0+|(\.\d*[1-9])0+)(?![\d.])")


class Replayed(View, frozen=True, kw_only=True):
    run: str
    ok: bool  # the draft made the run's useful calls, with the same arguments, and no others
    calls: int
    problem: str


async def replay(workflow: Skill, draft: Draft, run: Run, position: int, skill_of: Callable[[Call], Skill]) -> Replayed:
    calls = useful_calls(run)
    answers = {opening: deque(by_run.get(position, ())) for opening, by_run in draft.answers.items()}
    host = _Recording(calls, skill_of, answers)
    given = ArgumentChecker(workflow.input_schema).check(draft.arguments_of(position))
    failure = given.failure
    if failure is None:
        scope = Scope(host, Limits(), KINDS)
        failure = (await KINDS[workflow.kind].interpret(scope, "call", workflow, given.arguments)).failure
    unmade = [call for waiting in host.recorded.values() for call in waiting]
    problem = (
        failure.message
        if failure
        else tr("It never calls {unmade}.", unmade=_spelt(unmade[0], draft))
        if unmade
        else ""
    )
    return Replayed(run=run.id, ok=not problem, calls=len(calls), problem=draft.mask(problem))


class _Recording:
    """A host whose whole world is one run's record."""

    def __init__(self, calls: list[Call], skill_of: Callable[[Call], Skill], answers: dict[str, deque[str]]) -> None:
        self._checkers = {call.skill: ArgumentChecker(skill_of(call).input_schema) for call in calls}
        self._answers = answers
        self.recorded: defaultdict[str, deque[Call]] = defaultdict(deque)
        for call in calls:
            self.recorded[_fingerprint(call.skill, call.arguments)].append(call)

    async def perform(self, key: str, effect: Effect) -> Any:
        match effect:
            case Prepare(name=name) if name in self._checkers:
                checked = self._checkers[name].check(effect.arguments)
                return Prepared(name, arguments=checked.arguments, refusal=checked.failure)
            case Prepare(name=name):
                return Prepared(name, refusal=Failure("unknown_skill", tr("The run never called it.")))
            case Invoke(call=call):
                if waiting := self.recorded[_fingerprint(call.skill, call.arguments)]:
                    return Outcome(waiting.popleft().result)
                return Outcome(failure=Failure("client", tr("The run made no call with these arguments.")))
            case AskModel():
                prompt = effect.conversation.messages[0]
                for opening, answers in self._answers.items():
                    if answers and isinstance(prompt, UserMessage) and prompt.text.startswith(opening):
                        return Reply(answers.popleft())
                return Reply(failure=Failure("model", tr("The run holds no text for this prompt.")))
            case Note():
                return effect.text
        raise AssertionError(effect)  # a draft names every step's input, and has no goals


def _fingerprint(skill_id: str, arguments: JsonObject) -> str:
    """Blind only to the spaces round a text, to how a number is spelt, and to null for an argument left out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    leaves = {
        to_json(path): _TRAILING_ZEROS.sub(r"\1", to_json(part.strip() if isinstance(part, str) else part))
        for path, part in parts(given)
        if not (isinstance(part, dict | list) and part)
    }
    return digest([skill_id, leaves])


def _spelt(call: Call, draft: Draft) -> str:
    return tr("{skill} with {arguments}", skill=call.skill, arguments=clip(to_json(draft.mask(call.arguments)), 200))
