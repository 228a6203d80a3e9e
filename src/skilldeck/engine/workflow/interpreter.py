"""Running a workflow's steps. A step's key is its place: `step/2`, `step/2.item.7/0`, `step/2.error/0`."""

from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Describe, Note, Outcome, Prepare
from skilldeck.core.errors import Failure
from skilldeck.core.skill import Skill, no_parameters
from skilldeck.core.text import clip
from skilldeck.core.translatable import joined, tr
from skilldeck.engine import keys
from skilldeck.engine.call import call_skill
from skilldeck.engine.scope import Scope, side_by_side
from skilldeck.engine.workflow.concurrency import in_window
from skilldeck.engine.workflow.effort import Pace, paced
from skilldeck.engine.workflow.errors import ExpressionError, kind_in_words
from skilldeck.engine.workflow.expressions import as_text, expression, fill
from skilldeck.engine.workflow.model_steps import answer_prompt, pursue_goal
from skilldeck.engine.workflow.piping import declared_in, is_empty, piped
from skilldeck.engine.workflow.plan import CALLER, ERROR, INPUT, Branch, Plan, PlanStep, variables_set_by

MOST_ITEMS = 100_000
_SPELLINGS = {None: ("null", "~"), True: ("true", "yes"), False: ("false", "no")}

Variables = dict[str, Any]


class _Failed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class _Handed(dict[str, Any]):
    """A fallback's arguments, of which it takes those that it declares."""


async def run_workflow(scope: Scope, key: str, skill: Skill, plan: Plan, arguments: JsonObject) -> Outcome:
    with paced() as pace:
        return await _settled(_Interpreter(scope, key, skill, pace).run(plan, arguments))


class _Interpreter:
    def __init__(self, scope: Scope, key: str, skill: Skill, pace: Pace) -> None:
        self._scope = scope
        self._pace = pace
        self._key = key
        self._skill = skill
        self._schemas: dict[str, JsonObject] = {}

    async def run(self, plan: Plan, arguments: JsonObject) -> Any:
        given = dict.fromkeys(self._skill.input_schema["properties"]) | arguments
        variables = {INPUT: given} | given
        if CALLER not in self._skill.input_schema["properties"]:  # an undeclared argument must not pass for the caller
            variables[CALLER] = self._scope.caller
        last = await self._sequence(plan.steps, keys.workflow_steps(self._key), variables, arguments)
        await self._pace.rest_if_due()
        with self._evaluating("output"):
            return last if plan.output is msgspec.UNSET else fill(plan.output, variables)

    async def _sequence(self, steps: Sequence[PlanStep], key: str, variables: Variables, previous: Any) -> Any:
        for position, step in enumerate(steps):
            previous = await self._step(step, keys.workflow_step(key, position), variables, previous)
        return previous

    async def _step(self, step: PlanStep, key: str, variables: Variables, previous: Any) -> Any:
        if not step.when or await self._evaluate(step, step.when, variables):
            output = await self._guarded(step, key, variables, previous)
        else:
            then = tr("so `else` runs") if step.otherwise else tr("so it is skipped")
            await self._note(
                keys.aspect(key, "when"),
                tr("{step}: `{when}` is false, {then}", step=_label(step), when=step.when, then=then),
            )
            if not step.otherwise:
                return previous
            output = await self._sequence(step.otherwise, keys.aspect(key, "else"), variables, previous)
        if step.output_var:
            variables[step.output_var] = output
        return output

    async def _guarded(self, step: PlanStep, key: str, variables: Variables, previous: Any) -> Any:
        """A pause is not a failure, and passes through. A fallback that repeats a write in doubt pauses too."""
        try:
            with self._evaluating(step.at):
                for fallback in step.on_empty:
                    await self._pace.rest_if_due()
                    if await self._is_empty(step, fallback.name, variables, previous):
                        return await self._fall_back(step, fallback, keys.aspect(key, "empty"), variables, previous)
                return await self._act(step, key, variables, previous)
        except _Failed as failed:
            if step.on_error is None:
                raise
            failure = failed.failure
        then = tr("`on_error` runs") if step.on_error else tr("the workflow goes on")
        await self._note(keys.aspect(key, "failed"), tr("{message} So {then}.", message=failure.message, then=then))
        if not step.on_error:
            return None
        # A fallback that took this for an ordinary outage would pay a second time.
        kind = "outcome_unknown" if failure.in_doubt else failure.kind
        # As plain text: from here on they are the workflow's data, which is never translated.
        inner = variables | {ERROR: {"kind": kind, "message": str(failure.message), "hint": str(failure.hint)}}
        output = await self._sequence(step.on_error, keys.aspect(key, "error"), inner, previous)
        _hand_up(step.on_error, inner, variables)
        return output

    async def _act(self, step: PlanStep, key: str, variables: Variables, previous: Any) -> Any:
        await self._pace.rest_if_due()
        match step.kind:
            case "skill":
                skill_id, _, version = step.skill.partition("@")
                request = Prepare(skill_id, await self._arguments(step, variables, previous), version or None)
                return self._value_of(step, (await call_skill(self._scope, key, request))[1])
            case "value":
                return fill(step.value, variables)
            case "prompt" | "goal":
                carry_out = answer_prompt if step.kind == "prompt" else pursue_goal
                outcome = await carry_out(self._scope, key, step, as_text(fill(step.value, variables)))
                if outcome.notes:
                    await self._note(
                        keys.aspect(key, "notes"),
                        tr("{step}: {notes}", step=_label(step), notes=joined("; ", outcome.notes)),
                    )
                return self._value_of(step, outcome)
            case "steps":
                return await self._sequence(step.steps, key, variables, previous)
            case "route":
                return await self._route(step, key, variables, previous)
            case "parallel":
                return await self._parallel(step, key, variables, previous)
            case "for_each":
                return await self._for_each(step, key, variables)

    async def _arguments(self, step: PlanStep, variables: Variables, previous: Any) -> JsonObject:
        if step.input is None:
            schema = await self._schema(step.skill)
            return declared_in(previous, schema) if isinstance(previous, _Handed) else piped(previous, schema)
        arguments: JsonObject = fill(step.input, variables)
        return arguments

    async def _is_empty(self, step: PlanStep, name: str, variables: Variables, previous: Any) -> bool:
        """The input of that name, or else the variable. Other inputs are not worked out: they may depend on it."""
        if step.input and name in step.input:
            return is_empty(fill(step.input[name], variables))
        if step.kind == "skill" and step.input is None:
            arguments = await self._arguments(step, variables, previous)
            if name in arguments:
                return is_empty(arguments[name]) or (name in variables and is_empty(variables[name]))
        return is_empty(variables.get(name))

    async def _fall_back(self, step: PlanStep, fallback: Branch, key: str, variables: Variables, previous: Any) -> Any:
        first = fallback.steps[0]
        await self._note(
            key,
            tr(
                "{step}: {fallback} is empty, so {first} runs instead",
                step=_label(step),
                fallback=fallback.name,
                first=_label(first),
            ),
        )
        if first.kind == "skill" and first.input is None:
            if step.kind == "skill" and step.input is None:
                offered = await self._arguments(step, variables, previous)
            else:
                offered = fill(declared_in(step.input or {}, await self._schema(first.skill)), variables)
            tested = {fallback.name: variables[fallback.name]} if fallback.name in variables else {}
            previous = _Handed(tested | offered)
        return await self._sequence(fallback.steps, key, variables, previous)

    async def _route(self, step: PlanStep, key: str, variables: Variables, previous: Any) -> Any:
        value = expression(step.expression)(variables)
        if isinstance(value, dict | list):
            raise ExpressionError(
                tr("`{expression}` is {kind}.", expression=step.expression, kind=kind_in_words(value)),
                tr("Route on one of its fields."),
            )
        name = _case_name(value)
        said = tr("{step}: it is {name!r}", step=_label(step), name=clip(name, 80))
        for position, case in enumerate(step.branches):
            if case.name == name or _spells(case.name, value):
                await self._note(keys.aspect(key, "route"), tr("{said}, so that case runs", said=said))
                return await self._sequence(case.steps, keys.member(key, "case", position), variables, previous)
        if not step.steps:
            raise ExpressionError(tr("No case fits {name!r}.", name=clip(name, 80)), tr("Add one, or a `default`."))
        await self._note(keys.aspect(key, "route"), tr("{said}, so the default runs", said=said))
        return await self._sequence(step.steps, keys.aspect(key, "default"), variables, previous)

    async def _parallel(self, step: PlanStep, key: str, variables: Variables, previous: Any) -> Any:
        own = [dict(variables) for _ in step.branches]
        outcomes = await side_by_side(
            [
                _settled(self._sequence(branch.steps, keys.member(key, "branch", position), own[position], previous))
                for position, branch in enumerate(step.branches)
            ]
        )
        for branch, inner in zip(step.branches, own, strict=True):
            _hand_up(branch.steps, inner, variables)
        values = _values(outcomes)
        return {branch.name: values[at] for at, branch in enumerate(step.branches)} if step.named else values

    async def _for_each(self, step: PlanStep, key: str, variables: Variables) -> list[Any]:
        items = expression(step.expression)(variables) if step.expression else fill(step.value, variables)
        if not isinstance(items, list):
            raise ExpressionError(
                tr(
                    "`for_each` needs a list, and `{expression}` is {kind}.",
                    expression=step.expression,
                    kind=kind_in_words(items),
                )
            )
        if len(items) > MOST_ITEMS:
            message = tr("It has {count:,} items, and the limit is {limit:,}.", count=len(items), limit=MOST_ITEMS)
            self._value_of(step, Outcome(failure=Failure("limit", message, tr("Split the list."))))
        chosen = [
            (position, item)
            for position, item in enumerate(items)
            if not step.keep or await self._evaluate(step, step.keep, variables | {step.item: item})
        ]
        if len(chosen) < len(items):
            skipped = tr("{skipped} of {count} items", skipped=len(items) - len(chosen), count=len(items))
            await self._note(
                keys.aspect(key, "keep"),
                tr(
                    "{step}: `{keep}` is false for {skipped}, which are skipped",
                    step=_label(step),
                    keep=step.keep,
                    skipped=skipped,
                ),
            )

        async def run(position: int, item: Any) -> Outcome:
            inner = variables | {step.item: item}
            outcome = await _settled(self._sequence(step.steps, keys.member(key, "item", position), inner, item))
            if failure := outcome.failure:
                message = tr(
                    "Item {position} of {count}: {message}",
                    position=position + 1,
                    count=len(items),
                    message=failure.message,
                )
                return Outcome(failure=msgspec.structs.replace(failure, message=message))
            return outcome

        return _values(await in_window(step.concurrency, (partial(run, *each) for each in chosen)))

    async def _schema(self, reference: str) -> JsonObject:
        if reference not in self._schemas:
            key = keys.describe(self._key, self._skill.uses.index(reference))
            # A skill that has gone is refused when it is called, and so on record.
            self._schemas[reference] = await self._scope.host.perform(key, Describe(reference)) or no_parameters()
        return self._schemas[reference]

    async def _note(self, key: str, text: str) -> None:
        await self._scope.host.perform(key, Note(text))

    async def _evaluate(self, step: PlanStep, text: str, variables: Variables) -> Any:
        await self._pace.rest_if_due()
        with self._evaluating(step.at):
            return expression(text)(variables)

    @contextmanager
    def _evaluating(self, at: str) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            message = tr("{place} failed. {cause}", place=self._place(at), cause=error.cause)
            raise _Failed(Failure("internal", message, error.mend, self._skill.origin.file)) from None

    def _value_of(self, step: PlanStep, outcome: Outcome) -> Any:
        if failure := outcome.failure:
            message = tr(
                "{place} failed in {step}. {message}",
                place=self._place(step.at),
                step=_label(step),
                message=failure.message,
            )
            raise _Failed(msgspec.structs.replace(failure, message=message))
        return outcome.value

    def _place(self, at: str) -> str:
        line = self._skill.origin.line(at)
        return tr("{skill} (line {line})", skill=self._skill.id, line=line) if line else self._skill.id


async def _settled(work: Awaitable[Any]) -> Outcome:
    """A failure as a value, so that among steps that run at once it cannot win over a pause."""
    try:
        return Outcome(await work)
    except _Failed as failed:
        return Outcome(failure=failed.failure)


def _values(outcomes: Sequence[Outcome]) -> list[Any]:
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    if failures:
        in_doubt = [failure for failure in failures if failure.in_doubt]  # no other failure may hide these
        raise _Failed((in_doubt or failures)[0])
    return [outcome.value for outcome in outcomes]


def _hand_up(steps: Sequence[PlanStep], inner: Variables, outer: Variables) -> None:
    outer.update({name: inner[name] for name in sorted(variables_set_by(steps)) if name in inner})


def _case_name(value: Any) -> str:
    if value is None:
        return "null"
    is_whole = isinstance(value, float) and value % 1 == 0
    return as_text(int(value) if is_whole else value)


def _spells(name: str, value: Any) -> bool:
    """A case is kept as written, and YAML has several ways to write one number, truth value or null."""
    if value is None or isinstance(value, bool):
        return name.lower() in _SPELLINGS[value]
    try:
        return isinstance(value, int | float) and Decimal(name) == Decimal(str(value))
    except InvalidOperation:
        return False


def _label(step: PlanStep) -> str:
    if step.kind in ("route", "for_each") and step.expression:
        return f"{step.kind} {step.expression}"
    return step.skill or tr("the `{kind}` step", kind=step.kind)
