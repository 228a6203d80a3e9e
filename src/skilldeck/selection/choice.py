"""Choosing a hand from more skills than it can hold: keeping the last one, adding to it, or dealing afresh.

Changing the list of tools makes a provider read the whole conversation again at the full price. A definition that
arrives in a message costs only itself, but stays in the history, so only a part of a hand may arrive that way.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from skilldeck.core.selection import Dropped, Hand, SelectionOptions
from skilldeck.core.translatable import tr
from skilldeck.selection.builder import FIND_AND_CALL_TOKENS, CallerSkills, HandBuilder
from skilldeck.selection.definitions import introduction
from skilldeck.selection.recent import Found
from skilldeck.selection.relevance import Candidate

NEEDED = 0.35  # a skill of this weight is worth dealing afresh for
WANTED = 0.15  # one of this weight is worth adding
UNLIKELY = 0.03  # below this, a skill only makes up the least hand
LEAST_HAND = 5
IN_MESSAGES = 3 / 8  # the most of a hand's places, and of its budget, that may arrive in messages
SMALL_DECK = 3  # in hands: up to this size, a skill that shares no word with the request still has a fair chance
NEAR_MISSES = 5


class HandInMaking:
    """The choosing of one hand. `introduced` are the versions whose definitions stand in the messages already."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        skills: CallerSkills,
        introduced: Mapping[str, str],
        options: SelectionOptions,
        *,
        may_introduce: bool,
    ) -> None:
        self._candidates = {candidate.skill: candidate for candidate in candidates}
        self._skills = skills
        self._options = options
        self._may_introduce = may_introduce
        self._introduced = [
            skill_id
            for skill_id, version in introduced.items()
            if skill_id in skills.usable and skills.skill(skill_id).version == version
        ]
        pinned = dict.fromkeys((*options.pinned, *skills.pinned))
        self._pins = [skill_id for skill_id in pinned if skill_id in skills.usable]
        self._size = max(options.size, len(self._pins) + 1)
        self._dropped = dict.fromkeys(
            (pin for pin in pinned if pin not in skills.usable), tr("pinned, but not usable here")
        )
        self._warnings: list[str] = []

    def for_request(self, previous: Sequence[str], found: Found, size: int) -> Hand:
        """`previous` are the tools of the last request, and `size` is that of a hand that is dealt afresh."""
        kept = self._keep(previous)
        builder = kept or self._afresh(previous, found, size)
        missed = (
            tr("the last hand has the best matches and was kept")
            if kept
            else tr("the hand is full at {count}", count=len(builder.dealt))
        )
        for match, original in found.copies[:NEAR_MISSES]:
            self._dropped[match.skill] = tr("nearly the same as {original}, which ranks higher", original=original)
        near = [(place, match) for place, match in enumerate(found.matches, 1) if match.skill not in builder.dealt]
        for place, match in near[:NEAR_MISSES]:
            self._dropped.setdefault(
                match.skill, tr("ranked {place}, and {missed}; {why}", place=place, missed=missed, why=match.why)
            )
        dropped = [Dropped(skill_id, why) for skill_id, why in self._dropped.items() if skill_id not in builder.dealt]
        return self._hand(builder, builder.dealt, dropped)

    def additions(self, held: Sequence[str]) -> Hand:
        """What joins the hand in the middle of a run, when its tools must stay as they are."""
        usable = (skill_id for skill_id in held if skill_id in self._skills.usable)
        # The reasons of those that are held have been given already, and are costly to work out.
        builder = self._holding(usable, lambda skill_id: "" if skill_id in held else self._why_kept(skill_id))
        if builder is None:  # a definition has grown since
            return Hand()
        self._add_wanted(builder)
        return self._hand(builder, [skill_id for skill_id in builder.dealt if skill_id not in held], [])

    def _keep(self, previous: Sequence[str]) -> HandBuilder | None:
        """The last tools in their own order, so that the cache holds, unless a needed skill then finds no place."""
        if not previous or not self._skills.usable.issuperset(previous) or not set(self._pins).issubset(previous):
            return None
        builder = self._holding(previous, self._why_kept)
        if builder is None or len(builder.dealt) > self._size:
            return None
        # Every model calls a listed tool most surely, so the best of all is never only in a new message.
        best = next(iter(self._candidates), None)
        if best and best not in builder.dealt and self._fits_alone(best):
            return None
        left_out = self._add_wanted(builder) if self._may_introduce else self._missing(builder)
        needed = [candidate.skill for candidate in left_out if candidate.weight >= NEEDED]
        if needed and not set(needed).isdisjoint(self._filled((), Found([], []), self._options.fresh_size).dealt):
            return None
        return builder

    def _holding(self, listed: Iterable[str], why: Callable[[str], str]) -> HandBuilder | None:
        builder = HandBuilder(self._skills, self._options.budget - FIND_AND_CALL_TOKENS)
        for skill_id in (*listed, *self._introduced):
            if not builder.add(skill_id, why(skill_id), in_messages=skill_id in self._introduced):
                return None
        return builder

    def _missing(self, builder: HandBuilder) -> list[Candidate]:
        likeliest = list(self._candidates.values())[: self._options.fresh_size]
        least = WANTED if self._may_introduce else NEEDED  # without a message, an addition changes the tools
        return [each for each in likeliest if each.weight >= least and each.skill not in builder.dealt]

    def _add_wanted(self, builder: HandBuilder) -> list[Candidate]:
        """Gives those that found no place."""
        left_out = []
        for candidate in self._missing(builder):
            has_room = self._has_room(builder, builder.cost(candidate.skill))
            if not (has_room and builder.add(candidate.skill, candidate.why, in_messages=self._may_introduce)):
                left_out.append(candidate)
        return left_out

    def _has_room(self, builder: HandBuilder, tokens: int) -> bool:
        if len(builder.dealt) >= self._size or tokens > builder.left:
            return False
        arrived = [skill_id for skill_id, dealt in builder.dealt.items() if dealt.in_messages]
        tokens += sum(map(builder.cost, arrived))
        return len(arrived) + 1 <= IN_MESSAGES * self._size and tokens <= IN_MESSAGES * self._options.budget

    def _afresh(self, previous: Sequence[str], found: Found, size: int) -> HandBuilder:
        builder = self._filled(previous, found, size)
        best = found.matches[0].skill if found.matches else None
        for skill_id in self._pins:
            if skill_id not in builder.dealt:
                self._warnings.append(_too_large(skill_id, tr("is pinned"), self._options.budget))
        if best and best not in builder.dealt and best not in self._pins and best in self._dropped:
            self._warnings.append(_too_large(best, tr("fits best"), self._options.budget))
        return builder

    def _filled(self, previous: Sequence[str], found: Found, size: int) -> HandBuilder:
        builder = HandBuilder(self._skills, self._options.budget - FIND_AND_CALL_TOKENS)
        for skill_id in self._introduced:
            builder.add(skill_id, self._why_kept(skill_id), in_messages=True)
        places = min(max(size, len(self._pins) + 1) + len(builder.dealt), self._size)
        for skill_id, why in self._in_order(previous, found, size):
            if len(builder.dealt) >= places:
                break
            if not builder.add(skill_id, why):
                self._dropped[skill_id] = tr(
                    "needs {needed} tokens, and {left} were left",
                    needed=builder.cost(skill_id),
                    left=max(builder.left, 0),
                )
        return builder

    def _in_order(self, previous: Sequence[str], found: Found, size: int) -> Iterator[tuple[str, str]]:
        """Skills with their reasons, in the order in which they get a place."""
        usable = self._skills.usable
        is_small = len(usable) <= SMALL_DECK * size
        yield from ((skill_id, "pinned") for skill_id in self._pins)
        for place, candidate in enumerate(self._candidates.values()):
            if is_small or place < LEAST_HAND or candidate.weight >= UNLIKELY:
                yield candidate.skill, candidate.why
        yield from ((match.skill, match.why) for match, _ in found.copies)
        if len(self._candidates) < LEAST_HAND:
            yield from ((skill_id, tr("was in the last hand")) for skill_id in previous if skill_id in usable)
        if is_small:
            yield from ((skill_id, tr("fills a free place")) for skill_id in sorted(usable))

    def _hand(self, builder: HandBuilder, skill_ids: Iterable[str], dropped: Sequence[Dropped]) -> Hand:
        dealt = sorted((builder.dealt[skill_id] for skill_id in skill_ids), key=lambda each: each.in_messages)
        arriving = [each.skill for each in dealt if each.in_messages and each.skill not in self._introduced]
        held = [skill_id for skill_id in builder.dealt if skill_id not in arriving]
        more = len(self._skills.usable) > len(builder.dealt) or any(each.in_messages for each in dealt)
        return Hand(
            skills=tuple(dealt),
            dropped=tuple(dropped),
            more=more,
            warnings=tuple(self._warnings),
            introduction=introduction(map(self._skills.skill, arriving), map(self._skills.skill, held)),
            may_grow=more and self._has_room(builder, tokens=1),
        )

    def _fits_alone(self, skill_id: str) -> bool:
        return HandBuilder(self._skills, self._options.budget - FIND_AND_CALL_TOKENS).add(skill_id, "")

    def _why_kept(self, skill_id: str) -> str:
        if skill_id in self._pins:
            return "pinned"
        candidate = self._candidates.get(skill_id)
        return tr("kept from the last hand; {why}", why=candidate.why) if candidate else tr("kept from the last hand")


def _too_large(skill_id: str, standing: str, budget: int) -> str:
    return tr(
        "{skill_id} {standing}, but its definition does not fit the {budget} tokens of a hand, so the "
        "model must find it with find_skills. Shorten it, or raise `budget` under [selection] in "
        "skilldeck.toml.",
        skill_id=skill_id,
        standing=standing,
        budget=budget,
    )
