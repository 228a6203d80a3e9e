"""Running a case's skills for real, in a home and with files of its own, and checking the state that they leave."""

import dataclasses
import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from skilldeck.core.data import to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.run import RunSpec
from skilldeck.core.skill import Context
from skilldeck.core.text import clip
from skilldeck.core.translatable import message_of, tr
from skilldeck.execution.dependencies import Dependencies
from skilldeck.execution.drift import Drift
from skilldeck.execution.executor import Executor
from skilldeck.execution.factories import NO_EXCEPTION, make
from skilldeck.execution.prepare import Preparer
from skilldeck.execution.runners import Runners
from skilldeck.execution.threads import in_thread
from skilldeck.host.driver import Driver
from skilldeck.host.invoking import Calls
from skilldeck.host.ports import Ports
from skilldeck.host.rules import RulesWithCode
from skilldeck.host.specs import RunOptions, call_spec
from skilldeck.quality.evals.case import Case, State
from skilldeck.quality.evals.matching import first_difference
from skilldeck.registry.catalog import Catalogs
from skilldeck.sources.loader import load_from_project
from skilldeck.sources.unpacking import unpack
from skilldeck.store.opening import open_scratch_database
from skilldeck.store.store import Store


class CannotRun(Exception):
    """The case's own code is broken, which says nothing of the model."""


class _CaseDependencies(Dependencies):
    """The case's own, and for the rest the deck's."""

    def __init__(self, of_the_deck: Dependencies) -> None:
        super().__init__()
        self._of_the_deck = of_the_deck

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._of_the_deck

    async def open(self, names: Iterable[str], context: Context, stack: AsyncExitStack) -> dict[str, Any]:
        is_own = super().__contains__
        wanted = list(names)
        own = await super().open(filter(is_own, wanted), context, stack)
        return own | await self._of_the_deck.open([name for name in wanted if name not in own], context, stack)


@dataclasses.dataclass(frozen=True, slots=True)
class ScratchHome:
    ports: Ports
    bound: Catalogs  # in which a skill that lacks its code or a dependency says so
    dependencies: Dependencies
    project: Path

    async def wrong_state(self, case: Case) -> list[str]:
        """Raises `CannotRun`."""
        found = []
        for state in case.state:
            look = self._ask_function if state.check else self._read
            found.append(await look(case, state))
        return [text for text in found if text]

    async def _read(self, case: Case, state: State) -> str:
        ports = dataclasses.replace(self.ports, calls=Calls)
        spec = await ports.store.run(partial(self._spec_of, case, state))
        run = await Driver(ports).start(spec)
        subject = tr(
            "afterwards, {skill} {arguments}", skill=state.skill, arguments=clip(to_json(state.arguments), 100)
        )
        if run.pending or (run.calls and run.calls[0].status == "refused" and run.error and not run.error.rule):
            raise CannotRun(
                tr(
                    "{skill} cannot check the state: {message}",
                    skill=state.skill,
                    message=run.error.message if run.error else tr("it pauses"),
                )
            )
        if run.error:
            return (
                ""
                if run.error.kind == state.error
                else tr(
                    "{subject} failed ({kind}): {message}",
                    subject=subject,
                    kind=run.error.kind,
                    message=run.error.message,
                )
            )
        shown = run.to_dict()["output"]
        if state.error:
            return tr(
                "{subject} should have failed ({error}), and gave {shown}",
                subject=subject,
                error=state.error,
                shown=to_json(shown),
            )
        if not first_difference(state.result, run.output):
            return ""
        return tr("{subject}: {result}", subject=subject, result=first_difference(state.result, shown))

    def _spec_of(self, case: Case, state: State) -> RunSpec:
        catalog = self.ports.catalogs.current()
        skill = catalog.choose(state.skill).skill
        if skill.effect != "read":
            raise CannotRun(
                tr("{skill} cannot check the state, as its effect is `{effect}`", skill=skill.id, effect=skill.effect)
            )
        involved = [skill, *filter(None, catalog.called_by(skill).values())]
        grants = [*case.grants, *(permission for each in involved for permission in each.permissions)]
        options = RunOptions(user=case.user, grants=grants, context=case.context)
        return call_spec(self.ports, skill.id, state.arguments, options)

    async def _ask_function(self, case: Case, state: State) -> str:
        function = await _load(self.project, state.check)
        context = Context(user_id=case.user, values=case.context)
        async with AsyncExitStack() as stack:
            given = await self.dependencies.open(_needed_by(function, state.check, self.dependencies), context, stack)
            try:
                answer = await in_thread(partial(function, **given))
                if inspect.isawaitable(answer):
                    answer = await answer
            except Exception as error:  # such as a KeyError for the row that should be there
                return tr(
                    "afterwards, {check} failed: {type}: {error}",
                    check=state.check,
                    type=type(error).__name__,
                    error=error,
                ).rstrip(": ")
        return (
            ""
            if answer is None or answer is True
            else tr("afterwards, {check} gave {answer!r:.200}", check=state.check, answer=answer)
        )


@asynccontextmanager
async def scratch_home(real: Ports, rehearsal: Ports, case: Case) -> AsyncIterator[ScratchHome]:
    """The skills' files are imported afresh, and their servers started afresh. Raises `CannotRun`."""
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(prefix="skilldeck-eval-", ignore_cleanup_errors=True)))
        files = home / "files"
        files.mkdir()
        resources = dataclasses.replace(
            real.runners.resources,
            home=home,
            files_root=files,
            unpack=partial(unpack, home, real.runners.resources.stored_file),
            propose=lambda skill, actor: skill.version,
        )
        dependencies = _CaseDependencies(cast(Dependencies, real.catalogs.bindings.dependencies))
        dependencies.provide("files_root", files)
        if case.setup:
            await _set_up(resources.project, case.setup, dependencies, stack)
        store = Store(await in_thread(partial(open_scratch_database, home)))
        stack.callback(store.database.close)
        runners = Runners(resources)
        stack.push_async_callback(runners.close)
        ports = dataclasses.replace(
            rehearsal,
            store=store,
            runners=runners,
            rules=RulesWithCode(resources, dependencies),
            preparer=Preparer(rehearsal.contracts, runners, store.sessions, Drift()),
            executor=Executor(runners, rehearsal.contracts, dependencies, resources.error_kinds),
        )
        bindings = dataclasses.replace(real.catalogs.bindings, dependencies=dependencies, drafts={})
        yield ScratchHome(ports, Catalogs(rehearsal.catalogs.registry, bindings), dependencies, resources.project)


async def _set_up(project: Path, entry: str, dependencies: Dependencies, stack: AsyncExitStack) -> None:
    function = await _load(project, entry)
    given = await dependencies.open(_needed_by(function, entry, dependencies), Context(), stack)
    try:
        made = await make(partial(function, **given))
    except Exception as error:
        raise CannotRun(
            tr("its setup, {entry}, failed: {type}: {error}", entry=entry, type=type(error).__name__, error=error)
        ) from error
    if made.clean_up:
        stack.push_async_callback(_clean_up, made.clean_up, entry)
    if not isinstance(made.value, Mapping | None):
        raise CannotRun(
            tr(
                "its setup, {entry}, must give a dict of dependencies, not a {type}",
                entry=entry,
                type=type(made.value).__name__,
            )
        )
    for name, value in (made.value or {}).items():
        dependencies.provide(name, value)


async def _clean_up(clean_up: Callable[..., Any], entry: str) -> None:
    try:
        await clean_up(*NO_EXCEPTION)
    except Exception as error:
        raise CannotRun(
            tr("the cleanup of {entry} failed: {type}: {error}", entry=entry, type=type(error).__name__, error=error)
        ) from error


async def _load(project: Path, entry: str) -> Callable[..., Any]:
    try:
        return await in_thread(partial(load_from_project, project, entry))
    except Exception as error:
        cause = (
            message_of(error)
            if isinstance(error, SkilldeckError)
            else tr("{type}: {error}", type=type(error).__name__, error=error)
        )
        raise CannotRun(tr("{entry} cannot be loaded: {cause}", entry=entry, cause=cause)) from error


def _needed_by(function: Callable[..., Any], entry: str, dependencies: Dependencies) -> list[str]:
    """Its parameters name the dependencies that it takes."""
    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if name not in dependencies and parameter.default is parameter.empty:
            raise CannotRun(tr("{entry} takes `{name}`, and there is no such dependency", entry=entry, name=name))
    return [name for name in parameters if name in dependencies]
