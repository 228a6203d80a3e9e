"""Dealing a hand: which of a caller's skills a model is offered for one request, and why."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import Protocol

from skilldeck.core.selection import Dealt, Dropped, Hand, SelectionOptions
from skilldeck.core.skill import Skill
from skilldeck.core.text import count_tokens
from skilldeck.selection.index import Index, Match
from skilldeck.selection.query import is_follow_up, shorten
from skilldeck.selection.tools import definition_tokens
from skilldeck.selection.words import stems

FIND_AND_CALL_TOKENS = 170
NEAR_MISSES = 5
EARLIER_REQUESTS = 8  # how far back a chain of follow-ups is followed
CONTEXT_PLACES = 2  # kept for the conversation's subject when a request seems to stand alone
AS_GOOD = 0.8  # a match with this share of the best score fits as well as the best
ALIKE = 0.8  # the share of their words that two near-copies have in common
DEEPER = 4  # how much further to look when near-copies fill the first matches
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
    depth = 2 * size + NEAR_MISSES
    matches = index.search(request, depth, usable)
    dropped = {skill_id: "pinned, but not usable here" for skill_id in wanted_pins if skill_id not in usable}

    table = _Table(shelf, budget)
    found = {match.skill: match for match in matches}
    kept = (
        0 < len(previous) <= size
        and usable.issuperset(previous)
        and {*pins, *(match.skill for match in _best(matches, options.size))}.issubset(previous)
        and table.add_all((skill_id, _why_kept(skill_id in pins, found.get(skill_id))) for skill_id in previous)
    )
    if kept:
        missed = "the last hand holds the best matches and was kept"
    else:
        missed = f"the hand holds {size}"
        table = _Table(shelf, budget)
        different, copies = _distinct(matches, shelf, size)
        if len(different) < size and len(matches) == depth:
            different, copies = _distinct(index.search(request, DEEPER * depth, usable), shelf, size)
        dropped |= {m.skill: f"nearly the same as {other}, which ranks higher" for m, other in copies[:NEAR_MISSES]}
        ranked = [*different, *(match for match, _ in copies)]
        for skill_id, why in _candidates(request, earlier_requests, previous, pins, ranked, shelf, index, size):
            if len(table.dealt) == size:
                break
            if table.add(skill_id, why):
                dropped.pop(skill_id, None)
            elif skill_id in found or skill_id in pins:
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


def _why_kept(pinned: bool, match: Match | None) -> str:
    return "pinned" if pinned else "kept from the last hand" + (f"; {match.why}" if match else "")


def _best(matches: Sequence[Match], size: int) -> list[Match]:
    return [match for match in matches[:size] if match.leads or match.score >= AS_GOOD * matches[0].score]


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
    own = ((match.skill, match.why) for match in ranked)
    subject = _subject(earlier_requests)
    found = index.search(subject, size, shelf.usable) if subject else []
    context = ((match.skill, f"for an earlier request, {match.why}") for match in found)
    if found and is_follow_up(request):
        yield from (entry for pair in zip_longest(own, context) for entry in pair if entry)
    else:
        places = size - len(pins)
        shared = min(CONTEXT_PLACES, places // 4)
        yield from chain(islice(own, places - shared), islice(context, shared), own, context)
    yield from ((skill_id, "was in the last hand") for skill_id in previous if skill_id in shelf.usable)
    if len(shelf.usable) <= SMALL_DECK * size:
        yield from ((skill_id, "fills a free place") for skill_id in sorted(shelf.usable))


def _subject(earlier_requests: Sequence[str]) -> str:
    """The last request that stood alone, with the follow-ups since."""
    requests: list[str] = []
    for request in reversed(earlier_requests[-EARLIER_REQUESTS:]):
        requests.append(shorten(request))
        if not is_follow_up(request):
            break
    return "\n".join(reversed(requests))


def _distinct(matches: Sequence[Match], shelf: Shelf, size: int) -> tuple[list[Match], list[tuple[Match, str]]]:
    """The matches that really differ, as far as a hand reaches, and the near-copies with what they copy."""
    different: list[tuple[Match, frozenset[str]]] = []
    copies: list[tuple[Match, str]] = []
    for place, match in enumerate(matches):
        if len(different) == size:
            return [*(m for m, _ in different), *matches[place:]], copies
        skill = shelf.skill(match.skill)
        words = _wording(skill.description, tuple(skill.input_schema.get("properties", ())))
        original = next(
            (other for other, theirs in different if _alike(words, theirs) and match.terms <= other.terms),
            None,
        )
        if original and not match.leads:
            copies.append((match, original.skill))
        else:
            different.append((match, words))
    return [m for m, _ in different], copies


def _alike(words: frozenset[str], others: frozenset[str]) -> bool:
    shared = len(words & others)
    return shared > ALIKE * (len(words) + len(others) - shared)


@lru_cache(maxsize=4096)
def _wording(description: str, parameters: tuple[str, ...]) -> frozenset[str]:
    return frozenset((*stems(description), *parameters))


def _missing_grants(request: str, shelf: Shelf, index: Index) -> tuple[str, ...]:
    locked = shelf.locked
    if not locked:
        return ()
    matches = index.search(request, NEAR_MISSES, _with_locked(shelf.usable, frozenset(locked)))
    best = _best(matches, NEAR_MISSES)
    wanted = next((match for match in best if match.skill in locked and match.firm), None)
    if wanted is None:
        return ()
    # A usable skill that scores as well is a substitute, unless it answers other words of the request.
    rivals = [match.terms for match in best if match.skill not in locked]
    if rivals and len(wanted.telling.difference(*rivals)) < 2:
        return ()
    flags = " ".join(f"--grant {shlex.quote(grant)}" for grant in locked[wanted.skill])
    return (f"{wanted.skill} fits this request, but was not offered for want of a permission. Add {flags}.",)


@lru_cache(maxsize=16)
def _with_locked(usable: frozenset[str], locked: frozenset[str]) -> frozenset[str]:
    return usable | locked


def _too_large(skill_id: str, pinned: bool, budget: int) -> str:
    return (
        f"{skill_id} {'is pinned' if pinned else 'fits best'}, but its definition does not fit the {budget} tokens "
        "of a hand. Shorten it, or raise `budget` under [selection] in skilldeck.toml."
    )
