"""The parts of a deck, wired together. Everything above the public `Deck` reaches them through this."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from skilldeck.core.errors import FailureKind, SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.skill import Definition, Skill
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.dependencies import Dependencies
from skilldeck.execution.drift import Drift, stamped
from skilldeck.execution.executor import Executor
from skilldeck.execution.prepare import Preparer
from skilldeck.execution.runners import Runners
from skilldeck.execution.runtime_skills import RUNTIME_SKILLS
from skilldeck.host.asking import Models
from skilldeck.host.habits import StoredHabits
from skilldeck.host.offers import Offers
from skilldeck.host.ports import Observer, Ports
from skilldeck.host.project import Project
from skilldeck.host.providing import HOW_TO_PROVIDE, provide_from_settings
from skilldeck.host.resources import resources_for
from skilldeck.kinds.system_prompt.kind import misuses_its_id, system_prompt
from skilldeck.registry.catalog import Bindings, Catalogs
from skilldeck.registry.changes import Added, Changes
from skilldeck.registry.registry import Registry
from skilldeck.selection.index import Index
from skilldeck.store.opening import open_database
from skilldeck.store.store import Store

_INDEX_AT_ONCE = 1000


class Runtime:
    def __init__(
        self, project: Project, error_kinds: Mapping[type[BaseException], FailureKind], *, only_reads: bool = False
    ) -> None:
        self.project = project
        self.settings = settings = project.settings
        self.database = database = open_database(project.home, settings.database)
        self.store = Store(database)

        self.registry = Registry(database, self.store.revisions)
        self.dependencies = Dependencies()
        self.bindings = Bindings(settings.bindings, self.dependencies, HOW_TO_PROVIDE)
        self.catalogs = Catalogs(self.registry, self.bindings)
        self.index = Index(project.home, self.registry, settings.selection)

        resources = resources_for(project, self.registry, self.bindings, error_kinds)
        self.runners, self.contracts, drift = Runners(resources), Contracts(), Drift(self.registry.is_rolled_back)
        self.preparer = Preparer(self.contracts, self.runners, self.store.sessions, drift)
        self.executor = Executor(self.runners, self.contracts, self.dependencies, error_kinds)
        habits = StoredHabits(database, enabled=settings.selection.habits)
        self.offers = Offers(self.catalogs, self.index, drift, settings, habits)
        self.models = Models(settings)
        self.observer: Callable[[], Observer | None] = lambda: None

        provide_from_settings(self.dependencies, settings, resources)
        if settings.system_prompt is not None:
            self._bind_prompt(system_prompt(settings.system_prompt), only_reads)

    def _bind_prompt(self, prompt: Skill, only_reads: bool) -> None:
        """It is stored so that traces can name its version, but not by a process that only looks."""
        changes = Changes(self.registry)
        if only_reads:
            version = changes.version_for(prompt)
            self.bindings.unstored[prompt.id, version] = replace(prompt, version=version)
        else:
            version = changes.keep(prompt)
        self.bindings.configured[prompt.id] = version

    @property
    def ports(self) -> Ports:
        return Ports(
            self.settings,
            self.store,
            self.models,
            self.catalogs,
            self.offers,
            self.index,
            self.contracts,
            self.preparer,
            self.executor,
            self.observer,
        )

    def add(self, definitions: Sequence[Definition], *, actor: str = "", draft: bool = False) -> list[Added]:
        """Register definitions, and bind their function objects in this process."""
        for skill in (definition.skill for definition in definitions):
            if skill.id in RUNTIME_SKILLS or misuses_its_id(skill):
                cause = f"The id {skill.id!r} belongs to the runtime."
                raise SkilldeckError(cause, "Choose another.", file=skill.origin.file, line=skill.origin.line("id"))
        rebound = {} if draft else self._check_names(definitions)
        added = Changes(self.registry, actor).add(stamped(definitions), draft=draft)
        for definition, result in zip(definitions, added, strict=True):
            if result.id in rebound:
                result.warnings.append(rebound.pop(result.id))
            if definition.function:
                self.bindings.functions.setdefault(result.id, {})[result.version] = definition.function
            if draft:
                self.bindings.drafts[result.id] = result.version
            else:
                self.bindings.drafts.pop(result.id, None)
                if self.bindings.configured.get(result.id, result.version) != result.version:
                    result.warnings.append(f"The `{result.id}` setting overrides this version. Remove it to use this.")
        self.catalogs.bindings_changed()
        if len(added) >= _INDEX_AT_ONCE:
            self.index.refresh()  # now, rather than in the first request that needs it
        return added

    def _check_names(self, definitions: Sequence[Definition]) -> dict[str, str]:
        objects = [definition for definition in definitions if definition.function]
        if not objects:
            return {}
        from skilldeck.kinds.function.names import check_names

        catalog = self.catalogs.current()
        active = (catalog.find(each.skill.id) for each in objects if each.skill.id in self.bindings.functions)
        return check_names(objects, {skill.id: self.bindings.function(skill) for skill in active if skill})

    async def complete(self, prompt: str, model: str | Model | None = None) -> str:
        """A model's answer to one prompt, outside any run. Raises `SkilldeckError` if there is none."""
        reply = await self.models.complete(model or self.settings.model, prompt)
        if reply.failure:
            raise SkilldeckError(reply.failure.message)
        return reply.text

    async def close_connections(self) -> None:
        await self.models.close()
        await self.runners.close()

    def close_files(self) -> None:
        self.index.close()
        self.database.close()
