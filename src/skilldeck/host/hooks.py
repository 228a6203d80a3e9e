"""The application's hooks, which see every call of a deck: before it runs, and when it has ended."""

import inspect
import time
from collections.abc import Callable, Mapping
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import Any, Literal

from msgspec import json
from msgspec.structs import replace

from skilldeck.core.effects import Outcome, Prepared
from skilldeck.core.errors import Failure, FailureKind, SkilldeckError, final_failure
from skilldeck.core.run import Call, RunSpec
from skilldeck.core.settings import HookEntries
from skilldeck.core.skill import Context
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.execution.contracts import Contract
from skilldeck.execution.executor import of_a_write
from skilldeck.execution.guard_code import Objection, broken, guarded, value_of
from skilldeck.execution.threads import in_thread
from skilldeck.host.views import call_view
from skilldeck.sources.loader import load_from_project
from skilldeck.sources.parameters import CONTEXT_ANNOTATION
from skilldeck.store.journal import Journal
from skilldeck.store.runs import Step

Moment = Literal["before", "after"]
ErrorKinds = Mapping[type[BaseException], FailureKind]

_RULE = "hook"
_FORMS = {"before": "before(call, ctx)", "after": "after(call, result, ctx)"}


class Hook:
    """It takes the call first. It may also take the context, and after the call the result."""

    def __init__(self, function: Callable[..., Any], moment: Moment) -> None:
        from skilldeck.kinds.function.rules import refuse_generator

        mend = tr("Write a function such as `{forms}`. All but `call` may be left out.", forms=_FORMS[moment])
        if not callable(function):
            raise SkilldeckError(
                tr("The `{moment}` hook is {function!r:.80}, not a function.", moment=moment, function=function), mend
            )
        self.name: str = getattr(function, "__name__", type(function).__name__)
        refuse_generator(function, tr("The hook {name}", name=self.name))
        self._function = function
        self._is_async = inspect.iscoroutinefunction(function)
        try:
            signature = inspect.signature(function)
            self._positional, self._named = _roles(signature, moment)
            signature.bind(*self._positional, **self._named)
        except ValueError:  # not written in Python, as `list.append` may be
            self._positional, self._named = ["call"], {}
        except TypeError:
            raise SkilldeckError(
                tr("The hook {name} takes other parameters than it would get.", name=self.name), mend
            ) from None

    async def run(self, given: Mapping[str, Any]) -> Any:
        positional = [given[role] for role in self._positional]
        named = {name: given[role] for name, role in self._named.items()}
        return await value_of(partial(self._function, *positional, **named), is_async=self._is_async)


class _FromSettings:
    """Imported at the first call, so that a command which only looks runs none of the project's code."""

    def __init__(self, project: Path, entry: str, moment: Moment) -> None:
        self.name = entry
        self._project = project
        self._moment: Moment = moment
        self._hook: Hook | None = None

    def load(self) -> Hook:
        self._hook = self._hook or Hook(load_from_project(self._project, self.name), self._moment)
        return self._hook

    async def run(self, given: Mapping[str, Any]) -> Any:
        hook = self._hook or await in_thread(self.load)
        return await hook.run(given)


class Hooks:
    """Those of one deck, in the order in which they run."""

    def __init__(self, error_kinds: ErrorKinds | None = None) -> None:
        self.error_kinds = error_kinds or {}
        self.before: tuple[Hook | _FromSettings, ...] = ()
        self.after: tuple[Hook | _FromSettings, ...] = ()
        self.in_code: tuple[str, ...] = ()  # the names of those that other processes do not have

    def __bool__(self) -> bool:
        return bool(self.before or self.after)

    def add_from_settings(self, entries: HookEntries, project: Path) -> None:
        self.before += tuple(_FromSettings(project, entry, "before") for entry in entries.before)
        self.after += tuple(_FromSettings(project, entry, "after") for entry in entries.after)

    def add(self, before: Callable[..., Any] | None, after: Callable[..., Any] | None) -> None:
        if before is None and after is None:
            raise SkilldeckError(tr("`hook` needs `before`, `after` or both."), tr("Pass a function: hook(before=…)."))
        new_before = () if before is None else (Hook(before, "before"),)
        new_after = () if after is None else (Hook(after, "after"),)
        self.before += new_before
        self.after += new_after
        self.in_code += tuple(hook.name for hook in (*new_before, *new_after))

    def require_those_of(self, spec: RunSpec) -> None:
        """Before a run goes on here. Its calls would otherwise pass its quotas, and its results go unredacted."""
        if self.in_code:  # this is the application, which may have changed its hooks since
            return
        from_settings = {hook.name.rpartition(":")[2] for hook in (*self.before, *self.after)}
        if missing := ", ".join(dict.fromkeys(name for name in spec.hooks if name not in from_settings)):
            cause = tr(
                "Run {run} was started by a deck with hooks that this process lacks: {missing}.",
                run=spec.id,
                missing=missing,
            )
            mend = tr(
                "Resume it in the application, or name them under [hooks] in skilldeck.toml. Nothing was changed."
            )
            raise SkilldeckError(cause, mend)


class CallHooks:
    """For one call. `key` is its place in the run."""

    def __init__(self, hooks: Hooks, journal: Journal, key: str, call: Prepared, context: Context) -> None:
        self._hooks = hooks
        self._journal = journal
        self._key = key
        self._call = call
        self._context = context
        self._started = time.time()

    async def before(self) -> Failure | None:
        """That they let it run is on record before it does, so a crash does not bring the call to them again."""
        if not self._hooks.before or await self._has_passed():
            return None
        for hook in self._hooks.before:
            try:
                answer = await self._run(hook, self._view())
            except Objection as objection:
                if objection.is_refusal:
                    return replace(objection.failure, rule=_RULE)
                return broken(_blaming(hook.name, objection), tr("A hook failed, so the call did not run."), _RULE)
            if answer is False:
                return replace(final_failure("permission", tr("This call is not allowed.")), rule=_RULE)
        self._journal.record(Step(keys.hooks(self._key), "hooks", None, self._started, time.time() - self._started))
        await self._journal.save()
        return None

    async def after(self, outcome: Outcome, contract: Contract | None = None) -> Outcome:
        """`contract` is given where the call has run. Only then, and if it succeeded, can hooks change its outcome."""
        self._journal.keep_secrets(outcome.secrets)
        for hook in self._hooks.after:
            can_change = contract is not None and outcome.failure is None
            view = self._view(outcome)
            result = _copy(outcome.value) if self._journal.secrets and view.ok else view.result
            try:
                answer = await self._run(hook, view, result)
            except Objection as objection:
                outcome = self._after_objection(outcome, hook.name, objection, withholds=can_change)
                continue
            changed = result if answer is None else answer
            if contract and can_change and changed != outcome.value:
                outcome = self._with_result(outcome, contract.check_result(changed), hook.name)
        return outcome

    def _with_result(self, outcome: Outcome, checked: Outcome, name: str) -> Outcome:
        outcome = replace(outcome, notes=(*outcome.notes, tr("the hook {name} changed the result", name=name)))
        if checked.failure:
            return self._withheld(outcome, checked.failure)
        self._journal.keep_secrets(checked.secrets)
        return replace(outcome, value=checked.value, secrets=(*outcome.secrets, *checked.secrets))

    def _after_objection(self, outcome: Outcome, name: str, objection: Objection, *, withholds: bool) -> Outcome:
        failure = objection.failure
        if not withholds:
            note = tr("the hook {name} failed: {raised}", name=name, raised=failure.raised or failure.message)
            return replace(outcome, notes=(*outcome.notes, note))
        if not objection.is_refusal:
            failure = broken(_blaming(name, objection), tr("A hook failed, so the result is withheld."), _RULE)
        return self._withheld(outcome, failure)

    def _withheld(self, outcome: Outcome, failure: Failure) -> Outcome:
        """The result goes nowhere, not even to the trace: it may be just what the hook was there to hide."""
        if self._call.effect != "read":
            failure = of_a_write(failure, "yes")
        return replace(outcome, value=None, failure=replace(failure, rule=_RULE))

    async def _has_passed(self) -> bool:
        journal, key = self._journal, keys.hooks(self._key)
        if key in journal.steps:
            return True
        if keys.prepare(self._key) in journal.steps:  # this journal holds the whole run, which a worker's does not
            return False
        return await journal.store.run(partial(journal.store.runs.step, journal.spec.id, key)) is not None

    async def _run(self, hook: Hook | _FromSettings, call: Call, result: Any = None) -> Any:
        given = {"call": call, "ctx": self._context, "result": result}
        return await guarded(hook.run(given), self._hooks.error_kinds, {})

    def _view(self, outcome: Outcome | None = None) -> Call:
        """With secrets masked, so that it is safe to log, and with values of its own, so that it changes nothing."""
        self._journal.keep_secrets(self._call.secrets)
        call = replace(self._call, arguments=_copy(self._call.arguments))
        steps = [Step(keys.prepare(self._key), "prepare", call, self._started, 0)]
        if outcome:
            ended = replace(outcome, value=None if outcome.failure else _copy(outcome.value))
            steps.append(Step(keys.conclude(self._key), "conclude", ended, time.time(), 0))
        return call_view(steps, self._journal.secrets, "running")


def _roles(signature: inspect.Signature, moment: Moment) -> tuple[list[str], dict[str, str]]:
    """What to pass by position, and what by name."""
    positional = ["call"]
    named: dict[str, str] = {}
    for parameter in list(signature.parameters.values())[1:]:
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            continue
        hint = getattr(parameter.annotation, "__name__", str(parameter.annotation))
        is_needed = parameter.default is Parameter.empty
        if parameter.name in ("ctx", "context") or CONTEXT_ANNOTATION.fullmatch(hint):
            role = "ctx"
        elif moment == "after" and (is_needed or parameter.name == "result"):
            role = "result"
        else:
            continue
        if role in (*positional, *named.values()):
            continue
        if parameter.kind is Parameter.POSITIONAL_ONLY:
            positional.append(role)
        else:
            named[parameter.name] = role
    return positional, named


def _blaming(name: str, objection: Objection) -> Failure:
    return replace(
        objection.failure, raised=tr("In the hook {name}: {raised}", name=name, raised=objection.failure.raised)
    )


def _copy(value: Any) -> Any:
    return json.decode(json.encode(value))
