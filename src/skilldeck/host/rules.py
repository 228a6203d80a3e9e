"""Putting a call to its skill's `check` and `approval`."""

from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import json
from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Prepared
from skilldeck.core.errors import Failure, SkilldeckError
from skilldeck.core.rules import RuleResult, Ruling, form_of
from skilldeck.core.runner import Resources
from skilldeck.core.skill import Context, Skill
from skilldeck.core.translatable import message_of, tr
from skilldeck.execution.dependencies import Dependencies
from skilldeck.execution.guard_code import Objection, broken, guarded, value_of
from skilldeck.execution.threads import in_thread
from skilldeck.registry.overlays import Rule, SkillRules

if TYPE_CHECKING:
    from skilldeck.execution.conditions import Condition
    from skilldeck.kinds.function.rules import RuleFunction

_CACHED = 256
_REFUSED = Failure("client", tr("This call is not allowed."), tr("Tell the user."), advice="", rule="check")
_NOBODY_ASKS = Failure(
    "permission",
    tr("This call needs a second person's approval, and its run does not say who the first is."),
    tr("Do not call it again. Tell the user."),
    advice=tr("Name whoever asks, with `user` or --user."),
    rule="second_person",
)


class Verdict(NamedTuple):
    ruling: Ruling
    refusal: Failure | None = None


class Rules:
    """It works out expressions, and skips functions. So it suits a rehearsal, which runs no code of the project."""

    def __init__(self) -> None:
        self._conditions: dict[tuple[str, str, str], tuple[Skill, Condition]] = {}

    async def judge(self, call: Prepared, rules: SkillRules, context: Context) -> Prepared:
        """Before anyone is asked: the call with what its rules have decided."""
        rulings, refusal = await self.check(call.arguments, rules, context)
        if refusal:
            return replace(call, rulings=rulings, refusal=refusal, approval=False)
        approvals = [await self._approval(rule, call.arguments, rules.skill, context) for rule in rules.approvals]
        call = replace(
            call,
            rulings=(*rulings, *approvals),
            approval=call.approval or any(ruling.result != "passed" for ruling in approvals),
            approvers=rules.approvers,
        )
        if call.approval and rules.approvers.second_person and context.user_id is None:
            return replace(call, refusal=_NOBODY_ASKS, approval=False)
        return call

    async def judge_again(
        self, call: Prepared, rules: SkillRules, context: Context, *, has_waited: bool
    ) -> tuple[tuple[Ruling, ...], Failure | None]:
        """Just before the skill. A call that needed no approval may do so now, if it has waited or a rule is new."""
        rulings, refusal = await self.check(call.arguments, rules, context)
        if refusal:
            return rulings, refusal
        if call.approval:
            is_covered = call.approvers.cover(rules.approvers)
            return rulings, None if is_covered else now_needs_approval(rules.skill)
        known = {ruling.rule for ruling in call.rulings if ruling.key == "approval"}
        for rule in rules.approvals:
            if has_waited or rule.text not in known:
                rulings += (await self._approval(rule, call.arguments, rules.skill, context),)
                if rulings[-1].result != "passed":
                    return rulings, now_needs_approval(rules.skill)
        return rulings, None

    async def check(
        self, arguments: JsonObject, rules: SkillRules, context: Context
    ) -> tuple[tuple[Ruling, ...], Failure | None]:
        """The checks in their order, as far as the first that does not pass."""
        rulings = []
        for rule in rules.checks:
            verdict = await self.ask_function(rule, arguments, rules.skill, context)
            rulings.append(verdict.ruling)
            if verdict.refusal:
                return tuple(rulings), verdict.refusal
        return tuple(rulings), None

    async def ask_function(self, rule: Rule, arguments: JsonObject, skill: Skill, context: Context) -> Verdict:
        return Verdict(Ruling(rule.key, rule.text, "skipped"))

    async def _approval(self, rule: Rule, arguments: JsonObject, skill: Skill, context: Context) -> Ruling:
        if form_of(rule.text) != "expression":
            return (await self.ask_function(rule, arguments, skill, context)).ruling
        from skilldeck.engine.workflow.errors import ExpressionError

        try:
            asks = self._condition(rule.text, skill).holds(arguments, context)
        except ExpressionError as error:
            return Ruling(rule.key, rule.text, "broke", message_of(error))
        return Ruling(rule.key, rule.text, "asks" if asks else "passed")

    def _condition(self, text: str, skill: Skill) -> "Condition":
        from skilldeck.execution.conditions import Condition

        place = (skill.id, skill.version, text)
        known = self._conditions.get(place)
        if known is None or known[0] is not skill:  # an inherited schema may have changed
            if len(self._conditions) >= _CACHED:
                self._conditions.clear()
            known = self._conditions[place] = skill, Condition(text, skill.input_schema)
        return known[1]


class RulesWithCode(Rules):
    """A deck's own."""

    def __init__(self, resources: Resources, dependencies: Dependencies) -> None:
        super().__init__()
        self._resources = resources
        self._dependencies = dependencies
        self._functions: dict[tuple[str, ...], tuple[object, RuleFunction]] = {}

    async def ask_function(self, rule: Rule, arguments: JsonObject, skill: Skill, context: Context) -> Verdict:
        injected: dict[str, Any] = {}
        work = self._decision_of(rule, arguments, skill, context, injected)
        try:
            result = await guarded(work, self._resources.error_kinds, injected)
        except Objection as objection:
            return _verdict_on(objection, rule, skill)
        return Verdict(Ruling(rule.key, rule.text, result), _REFUSED if result == "refused" else None)

    async def _decision_of(
        self, rule: Rule, arguments: JsonObject, skill: Skill, context: Context, injected: dict[str, Any]
    ) -> RuleResult:
        function = await self._function(rule, skill)
        own_copy = json.decode(json.encode(arguments))  # it must not change what runs
        async with AsyncExitStack() as stack:
            injected.update(self._dependencies.at_hand(skill.dependencies))
            injected.update(await self._dependencies.open(function.dependencies, context, stack))
            context = replace(context, dependencies=dict(injected))
            value = await value_of(partial(function.call, own_copy, context), is_async=function.is_async)
        if rule.key == "approval":
            return "asks" if value else "passed"
        if value is None or value is True:
            return "passed"
        if value is False:
            return "refused"
        # Its author may well have meant `return "Not yours."` as a refusal.
        cause = tr("It returned a {type}.", type=type(value).__name__)
        raise SkilldeckError(cause, tr("Return nothing to allow the call, or raise ClientError to refuse it."))

    async def _function(self, rule: Rule, skill: Skill) -> "RuleFunction":
        owner = rule.owner
        place = (skill.id, skill.version, rule.key, rule.text, owner.version if owner else "")
        # Under one version, an inherited schema may change, and a function object may be bound afresh.
        state = (skill, self._resources.bound_function(owner or skill))
        known = self._functions.get(place)
        if known is None or known[0] != state:
            if len(self._functions) >= _CACHED:
                self._functions.clear()
            known = self._functions[place] = state, await in_thread(partial(self._load, rule, skill))
        return known[1]

    def _load(self, rule: Rule, skill: Skill) -> "RuleFunction":
        from skilldeck.kinds.function.rules import RuleFunction

        return RuleFunction(rule.key, rule.text, rule.owner, skill, self._resources, self._dependencies)


def now_needs_approval(skill: Skill) -> Failure:
    return Failure("unavailable", tr("{skill} now needs approval.", skill=skill.id), tr("Call it again."))


def _verdict_on(objection: Objection, rule: Rule, skill: Skill) -> Verdict:
    failure = objection.failure
    if rule.key == "check" and objection.is_refusal:
        return Verdict(Ruling(rule.key, rule.text, "refused"), replace(failure, rule=rule.key))
    ruling = Ruling(rule.key, rule.text, "broke", failure.raised or failure.message)
    return Verdict(
        ruling, broken(failure, tr("The check of {skill} failed, so the call did not run.", skill=skill.id), rule.key)
    )
