"""Dealing a hand, and turning it into the system prompt and tools of a request."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.effects import Select
from skilldeck.core.model import Tool
from skilldeck.core.selection import Dropped, Hand
from skilldeck.core.settings import Settings
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill
from skilldeck.core.text import suggest
from skilldeck.execution.drift import Drift
from skilldeck.execution.runtime_skills import CALL, FIND, READ
from skilldeck.kinds.system_prompt.kind import text_of
from skilldeck.registry.catalog import Catalog, Catalogs
from skilldeck.registry.shelf import CallerShelf, ShelfFilter, shelf_for
from skilldeck.selection.dealer import deal
from skilldeck.selection.index import Index
from skilldeck.selection.tools import tool_for
from skilldeck.store.streaks import withdrawn

DEFAULT_SYSTEM_PROMPT = (
    "You are a helpful assistant. Answer briefly, in the user's language. "
    "Never make up a fact or a result: if you could not find something out, say so."
)


class Offer(NamedTuple):
    system: str
    tools: tuple[Tool, ...]
    fingerprint: str


class Offers:
    def __init__(self, catalogs: Catalogs, index: Index, drift: Drift, settings: Settings) -> None:
        self._catalogs = catalogs
        self._index = index
        self._drift = drift
        self._settings = settings
        self._latest: tuple[Catalog, Callable[[ShelfFilter], CallerShelf], Callable[..., Offer]] | None = None

    def shelf(
        self, grants: Iterable[str], model: str = "", only: tuple[str, ...] | None = None, tags: tuple[str, ...] = ()
    ) -> CallerShelf:
        """The skills that a model may be offered on this caller's behalf."""
        catalog, shelves, _ = self._caches()
        policy = self._settings.withdraw
        resting = withdrawn(catalog.registry.database, policy) if policy else frozenset()
        return shelves(ShelfFilter(frozenset(grants), model, only, tags, resting))

    def deal(self, select: Select, grants: Iterable[str], model: str, earlier_requests: Sequence[str] = ()) -> Hand:
        shelf = self.shelf(grants, model, select.only, select.tags)
        catalog = shelf.catalog
        hand = deal(
            select.request,
            earlier_requests=earlier_requests,
            previous=select.earlier.hand if select.earlier else (),
            shelf=shelf,
            index=self._index,
            options=self._settings.selection,
        )
        choices = [catalog.choose(dealt.skill, model) for dealt in hand.skills]
        prompt = catalog.choose(SYSTEM_PROMPT_ID, model) if catalog.enabled(SYSTEM_PROMPT_ID) else None
        resting = [
            Dropped(skill_id, "withdrawn for a while, as it keeps failing") for skill_id in sorted(shelf.withdrawn)
        ]
        drifted = tuple(warning for choice in choices for warning in self._drift.warnings(choice.skill))
        return replace(
            hand,
            skills=tuple(
                replace(dealt, why=f"{dealt.why}; {choice.note}") if choice.note else dealt
                for dealt, choice in zip(hand.skills, choices, strict=True)
            ),
            dropped=(*hand.dropped, *resting),
            only=select.only,
            tags=select.tags,
            prompt_version=prompt.skill.version if prompt else "",
            warnings=(
                *hand.warnings,
                *([f"The system prompt: {prompt.note}."] if prompt and prompt.note else ()),
                *_named_but_unusable(select.only or (), shelf),
                *_unknown_tags(select.tags, catalog),
                *drifted,
            ),
            private_warnings=drifted,
        )

    def offer(self, hand: Hand, *, reads_results: bool = False) -> Offer:
        """The same object, and so the same bytes on the wire, for as long as the hand stays the same."""
        versions = tuple((dealt.skill, dealt.version) for dealt in hand.skills)
        return self._caches()[2](versions, hand.prompt_version, hand.more, reads_results)

    def _caches(self) -> tuple[Catalog, Callable[[ShelfFilter], CallerShelf], Callable[..., Offer]]:
        catalog, latest = self._catalogs.current(), self._latest
        if latest is None or latest[0] is not catalog:
            shelves, offers = lru_cache(32)(partial(shelf_for, catalog)), lru_cache(256)(partial(_offer, catalog))
            latest = self._latest = catalog, shelves, offers
        return latest


def guides_of(skills: Iterable[Skill]) -> list[str]:
    return list(dict.fromkeys(skill.pack.guide for skill in skills if skill.pack and skill.pack.guide))


def _offer(
    catalog: Catalog, versions: tuple[tuple[str, str], ...], prompt_version: str, more: bool, reads_results: bool
) -> Offer:
    skills = [catalog.version(*version) for version in versions]
    role = text_of(catalog.version(SYSTEM_PROMPT_ID, prompt_version)) if prompt_version else DEFAULT_SYSTEM_PROMPT
    system = "\n\n".join([role, *guides_of(skills)])
    own = [*((FIND, CALL) if more else ()), *((READ,) if reads_results else ())]
    tools = tuple(map(tool_for, [*skills, *own]))
    return Offer(system, tools, digest([system, tools]))


def _named_but_unusable(named: Iterable[str], shelf: CallerShelf) -> Iterable[str]:
    for skill_id in named:
        if skill_id in shelf.locked:
            yield f"{skill_id} is not offered without " + " ".join(f"--grant {g}" for g in shelf.locked[skill_id]) + "."
        elif skill_id not in shelf.usable:
            skill = shelf.catalog.find(skill_id)
            if reason := shelf.catalog.why_not_offered(skill) if skill else "it is not registered":
                yield f"{skill_id} is not offered: {reason}."


def _unknown_tags(tags: Sequence[str], catalog: Catalog) -> Iterable[str]:
    for tag in tags:
        if tag not in catalog.tags:
            yield f"No enabled skill has the tag {tag!r}. {suggest(tag, catalog.tags)}".strip()
