"""What takes the place of the skills, the people and the models in a replay: the record."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Approve, Authorise, Decision, Enclosing, Invoke, Outcome, Paused, Prepared, Remember
from skilldeck.core.errors import ModelError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.messages import Reply
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.run import RunSpec
from skilldeck.core.skill import Context, Skill
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.host.asking import Models
from skilldeck.host.invoking import Calls
from skilldeck.host.ports import Ports
from skilldeck.host.rules import Rules, Verdict
from skilldeck.registry.overlays import Rule
from skilldeck.replay.record import RecordedCall
from skilldeck.replay.report import Difference
from skilldeck.replay.script import Script, changed_arguments
from skilldeck.store.journal import Journal
from skilldeck.store.sessions import Sessions
from skilldeck.store.store import Store

_NOW = {
    "passed": tr("lets the call pass on today's data"),
    "refused": tr("refuses the call on today's data"),
    "asks": tr("asks for approval on today's data"),
    "broke": tr("cannot run here"),
}


class RecordedCalls(Calls):
    """Nobody is asked, and no skill or hook runs. Presets and workflows are carried out, over recorded steps."""

    def __init__(self, script: Script, ports: Ports, journal: Journal, emit: object = None) -> None:
        super().__init__(ports, journal)
        self._script = script

    async def approve(self, key: str, effect: Approve) -> Decision:
        recorded = self._pair(keys.parent(key), effect.call)
        if step := self._script.counterpart(key):
            decision: Decision = step.result
            return decision
        reason = effect.question.reason
        is_new = (reason == "approval" and not recorded.prepared.approval) or (
            reason == "confirm" and not recorded.prepared.confirm
        )
        if is_new:
            self._script.leave(tr("{skill} would wait for a decision that nobody made", skill=effect.call.skill))
        await super().approve(key, effect)  # the record ends at this question, which a later message may withdraw
        raise Paused

    async def invoke(self, key: str, effect: Invoke, record: Callable[[Outcome], None]) -> Outcome:
        recorded = self._pair(effect.call_key, effect.call)
        if recorded.amended and effect.call.arguments != recorded.amended.arguments:
            self._script.leave(
                tr("{skill} would run as it was asked, and then it ran as it was amended", skill=effect.call.skill)
            )
        step = self._script.counterpart(key)
        outcome = self._checked_again(step.result if step else self._outcome(recorded), recorded, effect.call)
        record(outcome)
        return outcome

    async def authorise(self, effect: Authorise) -> Outcome | None:
        recorded = self._script.pair(effect.call_key, effect.call)
        if recorded and not KINDS[recorded.prepared.kind].interpreted:  # it had no steps then
            return self._outcome(recorded)
        step = self._script.counterpart(self._script.step) if recorded else None
        outcome: Outcome | None = step.result if step else None
        return outcome

    async def rejoin(self, key: str, within: Sequence[Enclosing]) -> None:
        pass

    def _pair(self, call_key: str, call: Prepared) -> RecordedCall:
        recorded = self._script.pair(call_key, call)
        if recorded is None:
            self._script.leave(tr("the recording has no result for this call of {skill}", skill=call.skill))
        return recorded

    def _outcome(self, recorded: RecordedCall) -> Outcome:
        before, outcome = recorded.prepared, recorded.outcome
        if outcome and not recorded.was_denied:
            return outcome
        if recorded.was_denied or recorded.waits:
            self._script.leave(tr("{skill} would run, and did not then", skill=before.skill))
        raise Paused  # it was stopped in this call

    def _checked_again(self, outcome: Outcome, recorded: RecordedCall, call: Prepared) -> Outcome:
        """Against the output schema of today's version."""
        was_unusable = outcome.failure and outcome.failure.kind == "invalid_output" and outcome.value is not None
        if recorded.prepared.version == call.version or not outcome.is_final or (outcome.failure and not was_unusable):
            return outcome
        skill = self._script.catalog.version(call.skill, call.version)
        checked = self._ports.contracts.of(skill).check_result(outcome.value)
        return replace(outcome, failure=checked.failure, secrets=(*outcome.secrets, *checked.secrets))


class RecordedRules(Rules):
    """A rule's function reads today's data, in which an order may have been cancelled since.

    So where its code is unchanged, another decision is only reported, and the recorded one stands.
    """

    def __init__(self, script: Script, with_code: Rules) -> None:
        super().__init__()
        self._script = script
        self._with_code = with_code

    async def ask_function(self, rule: Rule, arguments: JsonObject, skill: Skill, context: Context) -> Verdict:
        today = await self._with_code.ask_function(rule, arguments, skill, context)
        recorded = list(self._recorded(rule, Prepared(skill.id, skill.version, arguments=arguments)))
        if not recorded:
            return today
        # Of equal calls, such as before and after a write, the one at the same place.
        _, then = min(recorded, key=lambda found: found[0] != keys.parent(self._script.step))
        if then.ruling.result != today.ruling.result:
            summary = tr(
                "the `{key}` of {skill} is unchanged, and {now}",
                key=rule.key,
                skill=skill.id,
                now=_NOW[today.ruling.result],
            )
            now = today.ruling.detail or (today.refusal.message if today.refusal else today.ruling.result)
            difference = Difference(kind="data", skill=skill.id, summary=summary, before=then.ruling.result, after=now)
            self._script.of_data.append(replace(difference, minor=True))
        return then

    def _recorded(self, rule: Rule, call: Prepared) -> Iterator[tuple[str, Verdict]]:
        """What the same code decided of the same call, with that call's key."""
        catalog = self._script.catalog
        for key, each in self._script.recorded.calls.items():
            before = each.prepared
            ruling = next((r for r in before.rulings if (r.key, r.rule) == (rule.key, rule.text)), None)
            if ruling is None or before.skill != call.skill or not self._has_the_code_of(rule, before):
                continue
            if not changed_arguments(replace(before, refusal=None), call, catalog):
                refuses = rule.key == "check" and ruling.result != "passed"
                yield key, Verdict(ruling, before.refusal if refuses else None)

    def _has_the_code_of(self, rule: Rule, before: Prepared) -> bool:
        """A rule from the settings has no version, so nobody knows."""
        if rule.owner is None:
            return False
        if rule.owner.version == before.version:
            return True
        return (
            bool(rule.owner.files)
            and self._script.catalog.version(before.skill, before.version).files == rule.owner.files
        )


class RecordedSessions(Sessions):
    """A conversation's history is the real one, as far as the exchange `last`."""

    def __init__(self, scratch: Store, real: Sessions, last: int) -> None:
        super().__init__(scratch.database, scratch.secrets)
        self._scratch = scratch.sessions
        self._real = real
        self._last = last

    def between(self, spec: RunSpec, first: int, last: int) -> dict[int, Remember]:
        return self._real.between(spec, first, min(last, self._last))

    def result(self, user: str | None, reference: str) -> Any:
        return self._scratch.result(user, reference)


class Unasked:
    """The run's model where its recorded replies are used."""

    def __init__(self, name: str) -> None:
        self.name = name

    async def load(self) -> None:
        pass

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        raise ModelError(tr("A replay with recorded replies asks no model."))

    async def close(self) -> None:
        pass


class RecordedModels(Models):
    """The replies within a skill are part of its result, so they come from the record even if a `model` is given."""

    def __init__(self, real: Ports, script: Script, room: int | None) -> None:
        super().__init__(real.settings)
        self._real = real.models
        self._script = script
        self._room = room

    def room(self, model: str | Model) -> int | None:
        return self._room

    async def ask(self, model: str | Model, request: ModelRequest, **manner: Any) -> Reply:
        script = self._script
        if keys.is_own_turn(script.step):
            return await self._real.ask(model, request, **manner) if script.has_model else script.own_reply()
        if script.step == keys.shorten(keys.parent(script.step)):  # the light model sums a long result up
            return await self._real.ask(model, request, **manner)
        step = script.counterpart(script.step)
        if step is None or not isinstance(step.result, Reply):
            if script.recorded.is_whole:
                script.leave(tr("a skill would ask its model something that the recording has no reply to"))
            raise Paused
        return step.result
