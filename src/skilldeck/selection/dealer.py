"""Dealing a hand: which of a caller's skills a model is offered for one request, and why."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Protocol

from skilldeck.core.selection import Dealt, Dropped, Hand, SelectionOptions
from skilldeck.core.skill import Skill
from skilldeck.core.text import count_tokens
from skilldeck.selection.index import Index, Match
from skilldeck.selection.query import is_follow_up, shorten
from skilldeck.selection.tools import definition_tokens
from skilldeck.selection.words import stems

FIND_AND_CALL_TOKENS = 200
NEAR_MISSES = 5
EARLIER_REQUESTS = 8  # how far back a chain of follow-ups is followed
CONTEXT_PLACES = 2  # kept for the conversation's subject when a request seems to stand alone
AS_GOOD = 0.8  # a match with this share of the best score fits as well as the best
ALIKE = 0.8  # the share of their words that two near-copies have in common
SMALL_DECK = 3  # in hands: up to this size, a skill that shares no word with the request still has a fair chance


class Shelf(Protocol):
    """The deck as one caller sees it."""

    @property
    def usable(self) -> frozenset[str]:
        """The same object until something changes."""

    @property
    def pinned(self) -> tuple[str, ...]: ...

    @property
    def locked(self) -> Mapping[str, tuple[str, ...]]:
        """The skills that are hidden only for want of these grants."""

    def skill(self, skill_id: str, /) -> Skill: ...


def deal(
    request: str,
    *,
    earlier_requests: Sequence[str],
    previous: Sequence[str],
    shelf: Shelf,
    index: Index,
    options: SelectionOptions,
) -> Hand:
    """`earlier_requests` are the session's, oldest first, and `previous` is its last hand."""
    usable = shelf.usable
    warnings = _missing_grants(request, shelf, index)
    if len(usable) <= options.offer_all:
        table = _Table(shelf, options.budget)
        if table.add_all((skill_id, "all usable skills fit") for skill_id in sorted(usable)):
            return Hand(skills=table.cards(), warnings=warnings)

    wanted_pins = dict.fromkeys((*options.pinned, *shelf.pinned))
    pins = [skill_id for skill_id in wanted_pins if skill_id in usable]
    size = max(options.size, len(pins) + 1)
    budget = options.budget - FIND_AND_CALL_TOKENS
    matches = index.search(request, 2 * size + NEAR_MISSES, usable)
    dropped = {skill_id: "pinned, but not usable here" for skill_id in wanted_pins if skill_id not in usable}

    table = _Table(shelf, budget)
    reasons = {match.skill: match.why for match in matches} | dict.fromkeys(pins, "pinned")
    kept = (
        0 < len(previous) <= size
        and usable.issuperset(previous)
        and {*pins, *_best(matches, options.size)}.issubset(previous)
        and table.add_all((s, "; ".join(filter(None, ("kept from the last hand", reasons.get(s))))) for s in previous)
    )
    if kept:
        missed = "the last hand holds the best matches and was kept"
    else:
        missed = f"the hand holds {size}"
        table = _Table(shelf, budget)
        ranked = _distinct(matches, shelf, size, dropped)
        for skill_id, why in _candidates(request, earlier_requests, previous, pins, ranked, shelf, index, size):
            if len(table.dealt) == size:
                break
            if table.add(skill_id, why):
                dropped.pop(skill_id, None)
            elif skill_id in reasons:
                dropped[skill_id] = f"needs {table.cost(skill_id)} tokens, and {max(table.left, 0)} were left"
                if skill_id in pins or skill_id == matches[0].skill:
                    warnings += (_too_large(skill_id, skill_id in pins, options.budget),)

    near = [(place, match) for place, match in enumerate(matches, 1) if match.skill not in table.dealt]
    for place, match in near[:NEAR_MISSES]:
        dropped.setdefault(match.skill, f"ranked {place}, and {missed}; {match.why}")
    return Hand(
        skills=table.cards(),
        dropped=tuple(Dropped(skill_id, why) for skill_id, why in dropped.items()),
        more=len(usable) > len(table.dealt),
        warnings=tuple(dict.fromkeys(warnings + index.warnings)),
    )


class _Table:
    """The skills dealt so far, and the tokens that they leave."""

    def __init__(self, shelf: Shelf, budget: int) -> None:
        self.left = budget
        self.dealt: dict[str, Dealt] = {}
        self._shelf = shelf
        self._guides: set[str] = set()

    def cost(self, skill_id: str) -> int:
        skill = self._shelf.skill(skill_id)
        guide = skill.pack.guide if skill.pack and skill.pack.id not in self._guides else ""
        return definition_tokens(skill) + count_tokens(guide)

    def add(self, skill_id: str, why: str) -> bool:
        if skill_id in self.dealt:
            return True
        cost = self.cost(skill_id)
        if cost > self.left:
            return False
        skill = self._shelf.skill(skill_id)
        self.left -= cost
        self.dealt[skill_id] = Dealt(skill.id, skill.version, skill.effect, why)
        if skill.pack:
            self._guides.add(skill.pack.id)
        return True

    def add_all(self, skills: Iterable[tuple[str, str]]) -> bool:
        return all(self.add(skill_id, why) for skill_id, why in skills)

    def cards(self) -> tuple[Dealt, ...]:
        return tuple(self.dealt.values())


def _best(matches: Sequence[Match], size: int) -> list[str]:
    return [match.skill for match in matches[:size] if match.leads or match.score >= AS_GOOD * matches[0].score]


def _candidates(
    request: str,
    earlier_requests: Sequence[str],
    previous: Sequence[str],
    pins: Sequence[str],
    ranked: Iterable[Match],
    shelf: Shelf,
    index: Index,
    size: int,
) -> Iterator[tuple[str, str]]:
    """Skills with their reasons, in the order in which they get a place."""
    yield from ((skill_id, "pinned") for skill_id in pins)
    own = [(match.skill, match.why) for match in ranked]
    subject = _subject(earlier_requests)
    found = index.search(subject, size, shelf.usable) if subject else []
    context = [(match.skill, f"for an earlier request, {match.why}") for match in found]
    if is_follow_up(request):
        yield from (entry for pair in zip_longest(own, context) for entry in pair if entry)
    else:
        places = size - len(pins)
        shared = min(CONTEXT_PLACES, places // 4)
        yield from own[: places - shared] + context[:shared] + own[places - shared :] + context[shared:]
    yield from ((skill_id, "was in the last hand") for skill_id in previous if skill_id in shelf.usable)
    if len(shelf.usable) <= SMALL_DECK * size:
        yield from ((skill_id, "fills a free place") for skill_id in sorted(shelf.usable))


def _subject(earlier_requests: Sequence[str]) -> str:
    """The last request that stood alone, with the follow-ups since."""
    chain: list[str] = []
    for request in reversed(earlier_requests[-EARLIER_REQUESTS:]):
        chain.append(shorten(request))
        if not is_follow_up(request):
            break
    return "\n".join(reversed(chain))


def _distinct(matches: Sequence[Match], shelf: Shelf, size: int, dropped: dict[str, str]) -> list[Match]:
    """The matches, with near-copies of better ones moved to the end."""
    different: list[tuple[Match, frozenset[str]]] = []
    copies: list[Match] = []
    for place, match in enumerate(matches):
        if len(different) == size:
            return [*(m for m, _ in different), *matches[place:], *copies]
        skill = shelf.skill(match.skill)
        words = _wording(skill.description, tuple(skill.input_schema.get("properties", ())))
        original = next(
            (
                other
                for other, theirs in different
                if len(words & theirs) > ALIKE * len(words | theirs) and match.terms <= other.terms
            ),
            None,
        )
        if original and not match.leads:
            copies.append(match)
            dropped[match.skill] = f"nearly the same as {original.skill}, which ranks higher"
        else:
            different.append((match, words))
    return [*(m for m, _ in different), *copies]


@lru_cache(maxsize=4096)
def _wording(description: str, parameters: tuple[str, ...]) -> frozenset[str]:
    return frozenset((*stems(description), *parameters))


def _missing_grants(request: str, shelf: Shelf, index: Index) -> tuple[str, ...]:
    locked = shelf.locked
    if not locked:
        return ()
    matches = index.search(request, NEAR_MISSES, _with_locked(shelf.usable, frozenset(locked)))
    if not matches or not matches[0].firm or any(s not in locked for s in _best(matches, NEAR_MISSES)):
        return ()
    skill_id = matches[0].skill
    flags = " ".join(f"--grant {shlex.quote(grant)}" for grant in locked[skill_id])
    return (f"The skill that fits best, {skill_id}, was not offered for want of a permission. Add {flags}.",)


@lru_cache(maxsize=16)
def _with_locked(usable: frozenset[str], locked: frozenset[str]) -> frozenset[str]:
    return usable | locked


def _too_large(skill_id: str, pinned: bool, budget: int) -> str:
    return (
        f"{skill_id} {'is pinned' if pinned else 'fits best'}, but its definition does not fit the {budget} tokens "
        "of a hand. Shorten it, or raise `budget` under [selection] in skilldeck.toml."
    )
