"""The deck as an eval sees it: every skill counts as bound, chosen versions are active, and nothing is written."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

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
from skilldeck.registry.catalog import Bindings, Catalogs
from skilldeck.registry.registry import Registry
from skilldeck.selection.habits import Habits
from skilldeck.selection.index import Index
from skilldeck.store.database import Statement
from skilldeck.store.opening import open_database
from skilldeck.store.registry import SkillStatus
from skilldeck.store.runs import Step
from skilldeck.store.store import Store


@contextmanager
def rehearsal_ports(real: Ports, supposed: Iterable[Skill] = ()) -> Iterator[Ports]:
    """`supposed` are versions, stored or not, to treat as the active ones: for search as well as for the model.

    Runs are recorded in a scratch store, which is deleted at the end. Each trial brings a stand-in for `calls`.
    """
    skills = {skill.id: replace(skill, models=()) for skill in supposed}
    registry = _Supposed(real.store, skills)
    configured = {each: version for each, version in real.catalogs.bindings.configured.items() if each not in skills}
    catalogs = Catalogs(registry, Bindings(_Everything(), _Everything(), configured=configured))
    settings = replace(real.settings, withdraw=None)
    contracts = Contracts()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="skilldeck-eval-")))
        store = Store(open_database(scratch, None))
        stack.callback(store.database.close)
        index = real.index
        if skills.keys() - {SYSTEM_PROMPT_ID}:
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
        )


def _no_calls(*_: object) -> CallMaker:
    raise AssertionError("A rehearsal runs no skill.")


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
    def __init__(self, store: Store, skills: Mapping[str, Skill]) -> None:
        super().__init__(store.database, store.revisions)
        self._skills = skills

    def status_of(self, skill_id: str) -> SkillStatus | None:
        skill = self._skills.get(skill_id)
        return SkillStatus(skill.version, True, False) if skill else super().status_of(skill_id)

    def get(self, skill_id: str, version: str | None = None) -> Skill:
        skill = self._skills.get(skill_id)
        return skill if skill and version in (None, skill.version) else super().get(skill_id, version)

    def choices(self, model: str) -> dict[tuple[str, str], str]:
        """None, or a version that once failed could never be measured again."""
        return {}

    def cards_since(self, revision: int) -> Iterator[tuple[str, Card | None]]:
        yield from super().cards_since(revision)
        yield from ((skill.id, card_of(skill)) for skill in self._skills.values())

    def changed_since(self, revision: int) -> Iterator[tuple[str, Skill | None]]:
        yield from (change for change in super().changed_since(revision) if change[0] not in self._skills)
        yield from (change for change in self._skills.items() if change[0] != SYSTEM_PROMPT_ID)
