"""Choosing a hand from more skills than it can hold."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, zip_longest

from skilldeck.core.selection import Dropped, Hand, SelectionOptions
from skilldeck.selection.builder import FIND_AND_CALL_TOKENS, CallerSkills, HandBuilder
from skilldeck.selection.index import Index
from skilldeck.selection.match import Match, best_of
from skilldeck.selection.query import is_follow_up, shorten
from skilldeck.selection.words import STOP_WORDS

NEAR_MISSES = 5
EARLIER_REQUESTS = 8  # how far back a chain of follow-ups is followed
CONTEXT_PLACES = 2  # kept for the conversation's subject when a request seems to stand alone
ALIKE = 0.8  # the share of their words that two near-copies have in common
DEEPER = 4  # how much further to look when near-copies fill the first matches
SMALL_DECK = 3  # in hands: up to this size, a skill that shares no word with the request still has a fair chance

_WORD_OR_CHARACTER = re.compile(r"[a-z0-9]+|\w")


class Choice:
    """The dealing of one hand."""

    def __init__(self, request: str, shelf: CallerSkills, index: Index, options: SelectionOptions) -> None:
        self._request = request
        self._shelf = shelf
        self._index = index
        self._budget = options.budget
        pinned = dict.fromkeys((*options.pinned, *shelf.pinned))
        self._pins = [skill_id for skill_id in pinned if skill_id in shelf.usable]
        self._dropped = {skill_id: "pinned, but not usable here" for skill_id in pinned if skill_id not in shelf.usable}
        self._warnings: dict[str, str] = {}
        self._size = max(options.size, len(self._pins) + 1)
        self._depth = 2 * self._size + NEAR_MISSES
        self._matches = index.search(request, self._depth, shelf.usable)
        self._found = {match.skill: match for match in self._matches}

    def hand(self, earlier_requests: Sequence[str], previous: Sequence[str]) -> Hand:
        kept = self._keep(previous)
        table = kept or self._fill(self._candidates(earlier_requests, previous))
        missed = "the last hand holds the best matches and was kept" if kept else f"the hand holds {self._size}"
        near = [(place, match) for place, match in enumerate(self._matches, 1) if match.skill not in table.dealt]
        for place, match in near[:NEAR_MISSES]:
            self._dropped.setdefault(match.skill, f"ranked {place}, and {missed}; {match.why}")
        return Hand(
            skills=table.cards(),
            dropped=tuple(Dropped(*entry) for entry in self._dropped.items() if entry[0] not in table.dealt),
            more=len(self._shelf.usable) > len(table.dealt),
            warnings=tuple(self._warnings.values()),
        )

    def _keep(self, previous: Sequence[str]) -> HandBuilder | None:
        """The last hand in its own order, so that a provider's prompt cache still holds."""
        needed = {*self._pins, *(match.skill for match in best_of(self._matches[: self._size]))}
        if not (0 < len(previous) <= self._size and needed <= set(previous) <= self._shelf.usable):
            return None
        table = HandBuilder(self._shelf, self._budget - FIND_AND_CALL_TOKENS)
        return table if table.add_all((skill_id, self._why_kept(skill_id)) for skill_id in previous) else None

    def _why_kept(self, skill_id: str) -> str:
        if skill_id in self._pins:
            return "pinned"
        match = self._found.get(skill_id)
        return "kept from the last hand" + (f"; {match.why}" if match else "")

    def _fill(self, candidates: Iterator[tuple[str, str]]) -> HandBuilder:
        table = HandBuilder(self._shelf, self._budget - FIND_AND_CALL_TOKENS)
        for skill_id, why in candidates:
            if table.add(skill_id, why):
                if len(table.dealt) == self._size:
                    break
                continue
            self._dropped[skill_id] = f"needs {table.cost(skill_id)} tokens, and {max(table.left, 0)} were left"
            if skill_id in self._pins or skill_id == next(iter(self._found), None):
                self._warnings[skill_id] = _too_large(skill_id, skill_id in self._pins, self._budget)
        return table

    def _candidates(self, earlier_requests: Sequence[str], previous: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Skills with their reasons, in the order in which they get a place."""
        usable = self._shelf.usable
        yield from ((skill_id, "pinned") for skill_id in self._pins)
        own = ((match.skill, match.why) for match in self._varied())
        earlier = self._index.search(_subject(earlier_requests), self._size, usable) if earlier_requests else []
        context = ((match.skill, f"for an earlier request, {match.why}") for match in earlier)
        if earlier and is_follow_up(self._request):
            yield from (entry for pair in zip_longest(own, context) for entry in pair if entry)
        else:
            places = self._size - len(self._pins)
            shared = min(CONTEXT_PLACES, places // 4)
            yield from chain(islice(own, places - shared), islice(context, shared), own, context)
        yield from ((skill_id, "was in the last hand") for skill_id in previous if skill_id in usable)
        if len(usable) <= SMALL_DECK * self._size:
            yield from ((skill_id, "fills a free place") for skill_id in sorted(usable))

    def _varied(self) -> list[Match]:
        """The matches, with near-copies of better ones moved to the end."""
        different, copies = _distinct(self._matches, self._shelf, self._size)
        if len(different) < self._size and len(self._matches) == self._depth:
            deeper = self._index.search(self._request, DEEPER * self._depth, self._shelf.usable)
            different, copies = _distinct(deeper, self._shelf, self._size)
        for match, original in copies[:NEAR_MISSES]:
            self._dropped[match.skill] = f"nearly the same as {original}, which ranks higher"
        return [*different, *(match for match, _ in copies)]


def _subject(earlier_requests: Sequence[str]) -> str:
    """The last request that stood alone, with the follow-ups since."""
    requests: list[str] = []
    for request in reversed(earlier_requests[-EARLIER_REQUESTS:]):
        requests.append(shorten(request))
        if not is_follow_up(request):
            break
    return "\n".join(reversed(requests))


def _distinct(matches: Sequence[Match], shelf: CallerSkills, size: int) -> tuple[list[Match], list[tuple[Match, str]]]:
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
    return frozenset((*_WORD_OR_CHARACTER.findall(description.lower()), *parameters)) - STOP_WORDS


def _too_large(skill_id: str, pinned: bool, budget: int) -> str:
    return (
        f"{skill_id} {'is pinned' if pinned else 'fits best'}, but its definition does not fit the {budget} tokens "
        "of a hand. Shorten it, or raise `budget` under [selection] in skilldeck.toml."
    )
