"""The parts of a deck, wired together. Only the deck and the commands know the whole."""

import asyncio
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from skilldeck.core.accounts import Accounts
from skilldeck.core.errors import FailureKind
from skilldeck.core.skill import Definition, Skill
from skilldeck.deck.sign_ins import SignIns
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.dependencies import Dependencies
from skilldeck.execution.drift import Drift
from skilldeck.execution.executor import Executor
from skilldeck.execution.prepare import Preparer
from skilldeck.execution.runners import Runners
from skilldeck.host.adding import add_skills
from skilldeck.host.asking import Models
from skilldeck.host.habits import StoredHabits
from skilldeck.host.hooks import Hooks
from skilldeck.host.invoking import Calls
from skilldeck.host.offers import Offers
from skilldeck.host.ports import Ports
from skilldeck.host.project import Project
from skilldeck.host.providing import HOW_TO_PROVIDE, provide_from_settings
from skilldeck.host.resources import resources_for
from skilldeck.host.rules import RulesWithCode
from skilldeck.kinds.system_prompt.kind import system_prompt
from skilldeck.registry.catalog import Bindings, Catalogs
from skilldeck.registry.changes import Added, Changes
from skilldeck.registry.overlays import Overlays
from skilldeck.registry.registry import Registry
from skilldeck.selection.index import Index
from skilldeck.store.opening import open_database
from skilldeck.store.sign_ins import StoredSignIns
from skilldeck.store.store import Store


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
        bindings = Bindings(
            settings.bindings,
            self.dependencies,
            HOW_TO_PROVIDE,
            project=project.root,
            overlays=Overlays(settings.rules),
        )
        self.catalogs = Catalogs(self.registry, bindings)
        self.index = Index(project.home, self.registry, settings.selection)

        self.accounts = Accounts(self.dependencies, StoredSignIns(database), settings.oauth_callback)
        self.sign_ins = SignIns(self.store, self.accounts)
        resources = resources_for(project, self.registry, bindings, error_kinds, self.accounts)
        self._runners = runners = Runners(resources)
        contracts = Contracts()
        drift = Drift(self.registry.is_rolled_back)
        preparer = Preparer(contracts, runners, self.store.sessions, drift)
        executor = Executor(runners, contracts, self.dependencies, error_kinds)
        habits = StoredHabits(database, enabled=settings.selection.habits)
        self.offers = Offers(self.catalogs, self.index, drift, settings, habits)
        self.models = Models(settings)
        hooks = Hooks(error_kinds)
        hooks.add_from_settings(settings.hooks, project.root)
        self.ports = Ports(
            settings,
            self.store,
            self.models,
            self.catalogs,
            self.offers,
            self.index,
            contracts,
            runners,
            preparer,
            executor,
            Calls,
            rules=RulesWithCode(resources, self.dependencies),
            hooks=hooks,
        )

        provide_from_settings(self.dependencies, settings, resources)
        if settings.system_prompt is not None:
            self._bind_prompt(system_prompt(settings.system_prompt), only_reads)

    def _bind_prompt(self, prompt: Skill, only_reads: bool) -> None:
        """It is stored so that traces can name its version, but not by a process that only looks."""
        changes, bindings = Changes(self.registry), self.catalogs.bindings
        if only_reads:
            version = changes.version_for(prompt)
            bindings.unstored[prompt.id, version] = replace(prompt, version=version)
        else:
            version = changes.keep(prompt)
        bindings.configured[prompt.id] = version

    def add(self, definitions: Sequence[Definition], *, actor: str = "", draft: bool = False) -> list[Added]:
        return add_skills(self.catalogs, self.index, definitions, actor=actor, draft=draft)

    async def close_connections(self, blocked: asyncio.AbstractEventLoop | None = None) -> None:
        """`blocked` is an event loop that cannot run until this returns."""
        await self.models.close()
        await self._runners.close()
        await self.dependencies.close(blocked)

    def close_files(self) -> None:
        self.index.close()
        self.database.close()
