"""The deck as an eval sees it: every skill counts as bound, chosen versions are active, and nothing is written."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.drift import Drift
from skilldeck.execution.prepare import Preparer
from skilldeck.host.offers import Offers
from skilldeck.host.runtime import Runtime
from skilldeck.registry.card import Card, card_of
from skilldeck.registry.catalog import Bindings, Catalogs
from skilldeck.registry.registry import Registry
from skilldeck.selection.index import Index
from skilldeck.store.opening import open_database
from skilldeck.store.registry import SkillStatus
from skilldeck.store.store import Store


@contextmanager
def sandbox(runtime: Runtime, supposed: Iterable[Skill] = ()) -> Iterator[Runtime]:
    """`supposed` are versions, stored or not, to treat as the active ones: for search as well as for the model."""
    skills = {skill.id: replace(skill, models=()) for skill in supposed}
    box = copy.copy(runtime)
    box.settings = replace(runtime.settings, withdraw=None)
    box.registry = _Supposed(runtime.store, skills)
    configured = {each: version for each, version in runtime.bindings.configured.items() if each not in skills}
    box.bindings = Bindings(_Everything(), _Everything(), configured=configured)
    box.catalogs = Catalogs(box.registry, box.bindings)
    box.contracts = Contracts()
    box.observer = lambda: None
    with ExitStack() as stack:
        if skills.keys() - {SYSTEM_PROMPT_ID}:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="skilldeck-eval-")))
            box.index = stack.enter_context(
                closing(Index(folder, box.registry, box.settings.selection, home=box.project.home))
            )
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="skilldeck-eval-")))
        box.store = Store(stack.enter_context(closing(open_database(scratch, None))))
        box.preparer = Preparer(box.contracts, box.runners, box.store.sessions, Drift())
        box.offers = Offers(box.catalogs, box.index, Drift(), box.settings, box.offers.habits)
        yield box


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

    def verdicts(self, model: str) -> dict[tuple[str, str], bool]:
        """None, or a version that once failed could never be measured again."""
        return {}

    def cards_since(self, revision: int) -> Iterator[tuple[str, Card | None]]:
        yield from super().cards_since(revision)
        yield from ((skill.id, card_of(skill)) for skill in self._skills.values())

    def changed_since(self, revision: int) -> Iterator[tuple[str, Skill | None]]:
        yield from (change for change in super().changed_since(revision) if change[0] not in self._skills)
        yield from (change for change in self._skills.items() if change[0] != SYSTEM_PROMPT_ID)
