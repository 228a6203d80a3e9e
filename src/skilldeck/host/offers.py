"""Dealing a hand, and turning it into the system prompt and tools of a request."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.effects import Select
from skilldeck.core.messages import Message, UserMessage
from skilldeck.core.model import Tool
from skilldeck.core.selection import Dropped, Hand
from skilldeck.core.settings import Settings
from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.core.text import suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.execution.drift import Drift
from skilldeck.execution.runtime_skills import CALL, FIND, READ, WITHDRAW
from skilldeck.host.habits import StoredHabits
from skilldeck.kinds.system_prompt.kind import text_of
from skilldeck.registry.catalog import Catalog, Catalogs
from skilldeck.registry.shelf import CallerShelf, ShelfFilter, shelf_for
from skilldeck.selection.dealer import Dealer
from skilldeck.selection.definitions import found_skills
from skilldeck.selection.index import Index
from skilldeck.selection.tools import guides_of, tool_for
from skilldeck.store.streaks import withdrawn

DEFAULT_SYSTEM_PROMPT = (
    "You are a helpful assistant. Answer briefly, in the user's language. Answer general knowledge yourself. "
    "Never make up a fact or a result: if you could not find something out, say so."
)
_FOUND = 5


class Offer(NamedTuple):
    system: str
    tools: tuple[Tool, ...]
    fingerprint: str


class Offers:
    def __init__(
        self, catalogs: Catalogs, index: Index, drift: Drift, settings: Settings, habits: StoredHabits
    ) -> None:
        self.habits = habits
        self._dealer = Dealer(index, settings.selection, habits.current)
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

    def deal(
        self,
        select: Select,
        grants: Iterable[str],
        model: str,
        earlier: Sequence[Message] = (),
        *,
        room: int | None = None,
    ) -> Hand:
        """The hand for a request that follows the `earlier` messages. `room` is what the model's window allows."""
        shelf = self.shelf(grants, model, select.only, select.tags)
        catalog = shelf.catalog
        messages = (*earlier, UserMessage(select.request))
        if select.earlier and select.earlier.last:
            hand = self._dealer.deal(messages, shelf, select.earlier.hand, budget=self._budget(room))
        else:
            hand = self._dealer.deal_without_session(messages, shelf, budget=self._budget(room))
        hand = self._with_notes(hand, shelf)
        prompt = catalog.choose(SYSTEM_PROMPT_ID, model) if catalog.enabled(SYSTEM_PROMPT_ID) else None
        resting = [
            Dropped(skill_id, tr("withdrawn for a while, as it keeps failing")) for skill_id in sorted(shelf.withdrawn)
        ]
        return replace(
            hand,
            dropped=(*hand.dropped, *resting),
            only=select.only,
            tags=select.tags,
            prompt_version=prompt.skill.version if prompt else "",
            warnings=(
                *hand.warnings,
                *([tr("The system prompt: {note}.", note=prompt.note)] if prompt and prompt.note else ()),
                *_named_but_unusable(select.only or (), shelf),
                *_unknown_tags(select.tags, catalog),
            ),
        )

    def grow(
        self,
        hand: Hand,
        messages: Sequence[Message],
        grants: Iterable[str],
        model: str,
        *,
        room: int | None = None,
        may_introduce: bool = True,
    ) -> Hand:
        """The skills that join a hand in the middle of a run."""
        shelf = self.shelf(grants, model, hand.only, hand.tags)
        additions = self._dealer.grow(messages, shelf, hand, may_introduce=may_introduce, budget=self._budget(room))
        return self._with_notes(additions, shelf)

    def find(self, query: str, hand: Hand, grants: Iterable[str], model: str, *, room: int | None = None) -> JsonObject:
        """The answer of find_skills."""
        shelf = self.shelf(grants, model, hand.only, hand.tags)
        found = (shelf.skill(match.skill) for match in self._index.search(query, _FOUND, shelf.usable))
        held = (shelf.catalog.version(dealt.skill, dealt.version) for dealt in hand.skills)
        return found_skills(found, held, self._budget(room))

    def offer(self, hand: Hand, *, reads_results: bool = False, withdraws: bool = False) -> Offer:
        """The same object, and so the same bytes on the wire, for as long as the hand's tools stay the same."""
        versions = tuple((dealt.skill, dealt.version) for dealt in hand.skills if not dealt.in_messages)
        return self._caches()[2](versions, hand.prompt_version, hand.more, reads_results, withdraws)

    def introduced(self, hand: Hand) -> tuple[Tool, ...]:
        """The skills that the model has been told of in a message."""
        versions = [(dealt.skill, dealt.version) for dealt in hand.skills if dealt.in_messages]
        return tuple(tool_for(self._catalogs.current().version(*version)) for version in versions)

    def _budget(self, room: int | None) -> int:
        """Definitions leave half of a small window to the conversation."""
        budget = self._settings.selection.budget
        return budget if room is None else min(budget, room // 2)

    def _with_notes(self, hand: Hand, shelf: CallerShelf) -> Hand:
        """Says where a version is not the active one, or differs from its files."""
        choices = [shelf.catalog.choose(dealt.skill, shelf.model) for dealt in hand.skills]
        # An older wording that was chosen for this model is meant to differ from today's files.
        active = (shelf.catalog.choose(each.skill.id).skill if each.note else each.skill for each in choices)
        drifted = tuple(warning for skill in active for warning in self._drift.warnings(skill))
        if not drifted and not any(choice.note for choice in choices):
            return hand
        skills = tuple(
            replace(dealt, why=tr("{why}; {note}", why=dealt.why, note=choice.note)) if choice.note else dealt
            for dealt, choice in zip(hand.skills, choices, strict=True)
        )
        return replace(hand, skills=skills, warnings=(*hand.warnings, *drifted), private_warnings=drifted)

    def _caches(self) -> tuple[Catalog, Callable[[ShelfFilter], CallerShelf], Callable[..., Offer]]:
        catalog, latest = self._catalogs.current(), self._latest
        if latest is None or latest[0] is not catalog:
            shelves, offers = lru_cache(32)(partial(shelf_for, catalog)), lru_cache(256)(partial(_offer, catalog))
            latest = self._latest = catalog, shelves, offers
        return latest


def _offer(
    catalog: Catalog,
    versions: tuple[tuple[str, str], ...],
    prompt_version: str,
    more: bool,
    reads_results: bool,
    withdraws: bool,
) -> Offer:
    skills = [catalog.version(*version) for version in versions]
    role = text_of(catalog.version(SYSTEM_PROMPT_ID, prompt_version)) if prompt_version else DEFAULT_SYSTEM_PROMPT
    system = "\n\n".join([role, *guides_of(skills)])
    own = [*((FIND, CALL) if more else ()), *((READ,) if reads_results else ()), *((WITHDRAW,) if withdraws else ())]
    tools = tuple(map(tool_for, [*skills, *own]))
    return Offer(system, tools, digest([system, tools]))


def _named_but_unusable(named: Iterable[str], shelf: CallerShelf) -> Iterable[str]:
    for skill_id in named:
        if skill_id in shelf.locked:
            yield tr(
                "{skill} is not offered without {flags}.",
                skill=skill_id,
                flags=" ".join(f"--grant {g}" for g in shelf.locked[skill_id]),
            )
        elif skill_id not in shelf.usable:
            skill = shelf.catalog.find(skill_id)
            if reason := shelf.catalog.why_not_offered(skill) if skill else tr("it is not registered"):
                yield tr("{skill_id} is not offered: {reason}.", skill_id=skill_id, reason=reason)


def _unknown_tags(tags: Sequence[str], catalog: Catalog) -> Iterable[str]:
    for tag in tags:
        if tag not in catalog.tags:
            yield joined(" ", [tr("No enabled skill has the tag {tag!r}.", tag=tag), suggest(tag, catalog.tags)])
