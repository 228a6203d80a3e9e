"""The deck as one caller sees it: what may be offered, and what only a missing grant hides."""

from collections.abc import Mapping
from dataclasses import dataclass

from skilldeck.core.data import Record
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.registry.card import Card, card_of
from skilldeck.registry.catalog import Catalog


class ShelfFilter(Record, frozen=True):
    """All that decides a caller's shelf, apart from the catalog."""

    grants: frozenset[str]
    model: str = ""
    only: tuple[str, ...] | None = None
    tags: tuple[str, ...] = ()
    withdrawn: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class CallerShelf:
    catalog: Catalog
    model: str
    usable: frozenset[str]
    pinned: tuple[str, ...]
    locked: Mapping[str, tuple[str, ...]]
    withdrawn: frozenset[str]

    def skill(self, skill_id: str, /) -> Skill:
        return self.catalog.choose(skill_id, self.model).skill


def shelf_for(catalog: Catalog, wanted: ShelfFilter) -> CallerShelf:
    drafts = {
        skill_id: card_of(catalog.version(skill_id, version)) for skill_id, version in catalog.bindings.drafts.items()
    }
    cards = {**catalog.cards(), **drafts}
    for skill_id in catalog.bindings.withheld:
        cards.pop(skill_id, None)
    usable, pinned, locked = [], [], {}
    for skill_id in cards if wanted.only is None else wanted.only:
        card = cards.get(skill_id)
        if card is None or skill_id in wanted.withdrawn or (wanted.tags and set(wanted.tags).isdisjoint(card.tags)):
            continue
        permissions = _permissions_if_ready(catalog, skill_id, card)
        if permissions is None:
            continue
        if missing := tuple(permission for permission in permissions if permission not in wanted.grants):
            locked[skill_id] = missing
        else:
            usable.append(skill_id)
            if card.pinned or skill_id in drafts:  # a draft is not in the search index
                pinned.append(skill_id)
    return CallerShelf(catalog, wanted.model, frozenset(usable), tuple(sorted(pinned)), locked, wanted.withdrawn)


def _permissions_if_ready(catalog: Catalog, skill_id: str, card: Card) -> tuple[str, ...] | None:
    """Decided from the card wherever that is enough, since loading every skill of a huge deck is slow."""
    bindings = catalog.bindings
    if not KINDS[card.plugin].installed:
        return None
    if card.hidden or any(name not in bindings.dependencies for name in card.dependencies):
        return None
    if not card.uses and (card.code == "stored" or skill_id in bindings.entries):
        return card.permissions
    if not card.uses and skill_id not in bindings.functions:
        return None
    skill = catalog.find(skill_id)
    if skill is None or catalog.why_not_offered(skill):
        return None
    involved = (skill, *filter(None, catalog.called_by(skill).values()))
    return tuple(dict.fromkeys(permission for each in involved for permission in each.permissions))
