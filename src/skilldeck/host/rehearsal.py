"""The deck of an eval or a replay: every skill counts as bound, chosen versions are active, and nothing is written."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from skilldeck.core.run import Ending, RunSpec
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.drift import Drift
from skilldeck.execution.prepare import Preparer
from skilldeck.host.habits import StoredHabits
from skilldeck.host.offers import Offers
from skilldeck.host.ports import CallMaker, Ports
from skilldeck.registry.card import Card, card_of
from skilldeck.registry.catalog import Catalogs
from skilldeck.registry.registry import Registry
from skilldeck.selection.habits import Habits
from skilldeck.selection.index import Index
from skilldeck.store.database import Statement
from skilldeck.store.opening import open_scratch_database
from skilldeck.store.registry import SkillStatus
from skilldeck.store.runs import Step
from skilldeck.store.sessions import Sessions
from skilldeck.store.store import Store


def supposed_catalogs(
    real: Ports, supposed: Iterable[Skill] = (), without: Collection[str] = (), *, keeps_choices: bool = False
) -> Catalogs:
    """`supposed` are versions, stored or not, to treat as the active ones. `without` are skills to treat as removed.

    The wordings that were chosen for each model hold only with `keeps_choices`.
    """
    skills = {skill.id: replace(skill, models=()) for skill in supposed}
    registry = _Supposed(real.store, skills, without, keeps_choices)
    configured = {each: version for each, version in real.catalogs.bindings.configured.items() if each not in skills}
    bindings = dataclasses.replace(
        real.catalogs.bindings,
        entries=_Everything(),
        dependencies=_Everything(),
        functions={},
        drafts={},
        configured=configured,
    )
    return Catalogs(registry, bindings)


@contextmanager
def rehearsal_ports(
    real: Ports, supposed: Collection[Skill] = (), without: Collection[str] = (), *, keeps_choices: bool = False
) -> Iterator[Ports]:
    """Over `supposed_catalogs`, for search as well as for the model.

    Runs are recorded in a scratch store, in memory. No hook runs. Each run brings a stand-in for `calls`, and
    decides which functions of the `rules` run.
    """
    catalogs = supposed_catalogs(real, supposed, without, keeps_choices=keeps_choices)
    registry = catalogs.registry
    settings = replace(real.settings, withdraw=None)
    contracts = Contracts()
    with ExitStack() as stack:
        store = stack.enter_context(_scratch_store(real.store.sessions))
        index = real.index
        if without or any(skill.id != SYSTEM_PROMPT_ID for skill in supposed):
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="skilldeck-eval-")))
            index = stack.enter_context(closing(Index(scratch, registry, settings.selection, home=index.home)))
        yield Ports(
            settings=replace(settings, selection=replace(settings.selection, learn=False)),
            store=store,
            models=real.models,
            catalogs=catalogs,
            offers=Offers(catalogs, index, Drift(), settings, _FixedHabits(real.offers.habits)),
            index=index,
            contracts=contracts,
            runners=real.runners,
            preparer=Preparer(contracts, real.runners, store.sessions, Drift()),
            executor=real.executor,
            calls=_no_calls,
            rules=real.rules,
        )


@contextmanager
def with_empty_store(rehearsal: Ports, real: Ports) -> Iterator[Ports]:
    """The same rehearsal, with none of the runs that it has had."""
    with _scratch_store(real.store.sessions) as store:
        preparer = Preparer(rehearsal.contracts, rehearsal.runners, store.sessions, Drift())
        yield dataclasses.replace(rehearsal, store=store, preparer=preparer)


@contextmanager
def _scratch_store(real: Sessions) -> Iterator[Store]:
    with (
        TemporaryDirectory(prefix="skilldeck-eval-") as folder,
        closing(open_scratch_database(Path(folder))) as database,
    ):
        store = Store(database)
        store.sessions = _WithRealResults(store, real)
        yield store


def _no_calls(*_: object) -> CallMaker:
    raise AssertionError("A dry run runs no skill.")


class _WithRealResults(Sessions):
    """A recorded history may refer to long results that only the real store keeps."""

    def __init__(self, scratch: Store, real: Sessions) -> None:
        super().__init__(scratch.database, scratch.secrets)
        self._real = real

    def result(self, user: str | None, reference: str) -> Any:
        try:
            return super().result(user, reference)
        except KeyError:
            return self._real.result(user, reference)


class _FixedHabits(StoredHabits):
    """The deck's own, which a rehearsal deals by and does not add to."""

    def __init__(self, real: StoredHabits) -> None:
        self._real = real

    def current(self) -> Habits:
        return self._real.current()

    def learn(self, spec: RunSpec, ending: Ending, steps: Mapping[str, Step]) -> list[Statement]:
        return []


class _Everything(dict[str, str]):
    def __contains__(self, name: object) -> bool:
        return True


class _Supposed(Registry):
    def __init__(
        self, store: Store, skills: Mapping[str, Skill], without: Collection[str], keeps_choices: bool
    ) -> None:
        super().__init__(store.database, store.revisions)
        self._skills = skills
        self._without = frozenset(without)
        self._keeps_choices = keeps_choices
        self._revision = super().skills_revision()

    def skills_revision(self) -> int:
        """That of the start, or every step would ask the real store."""
        return self._revision

    def status_of(self, skill_id: str) -> SkillStatus | None:
        if skill_id in self._without:
            return SkillStatus(None, False, False)
        skill = self._skills.get(skill_id)
        return SkillStatus(skill.version, True, False) if skill else super().status_of(skill_id)

    def get(self, skill_id: str, version: str | None = None) -> Skill:
        skill = self._skills.get(skill_id)
        return skill if skill and version in (None, skill.version) else super().get(skill_id, version)

    def choices(self, model: str) -> dict[tuple[str, str], str]:
        """An eval has none, or a version that once failed could never be measured again."""
        if not self._keeps_choices:
            return {}
        return {place: chosen for place, chosen in super().choices(model).items() if place[0] not in self._skills}

    def cards_since(self, revision: int) -> Iterator[tuple[str, Card | None]]:
        yield from super().cards_since(revision)
        yield from ((skill.id, card_of(skill)) for skill in self._skills.values())
        yield from ((skill_id, None) for skill_id in self._without)

    def changed_since(self, revision: int) -> Iterator[tuple[str, Skill | None]]:
        replaced = self._skills.keys() | self._without
        yield from (change for change in super().changed_since(revision) if change[0] not in replaced)
        yield from (change for change in self._skills.items() if change[0] != SYSTEM_PROMPT_ID)
