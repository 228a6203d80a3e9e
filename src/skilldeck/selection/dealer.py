"""Dealing a hand: which of a caller's skills a model is offered at a moment of a conversation, and why."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from skilldeck.core.messages import Message
from skilldeck.core.selection import Dealt, Hand, SelectionOptions
from skilldeck.core.translatable import tr
from skilldeck.selection.builder import CallerSkills, HandBuilder
from skilldeck.selection.conversation import Cues, cues_in, introduced_in, last_called, request_marks
from skilldeck.selection.habits import Habits
from skilldeck.selection.index import Index
from skilldeck.selection.latest import Latest

# A small deck with nothing locked needs no search, and so pays for none of its imports.
if TYPE_CHECKING:
    from skilldeck.selection.choice import HandInMaking
    from skilldeck.selection.recent import Found, RecentSearches

_CONVERSATIONS_KEPT = 4096


class _WholeDeck(NamedTuple):
    usable: frozenset[str]
    budget: int
    dealt: tuple[Dealt, ...]


class Dealer:
    """Safe to share between threads.

    `may_introduce` is false for a loop whose messages are not ours to add to. `budget` lowers that of the options.
    """

    def __init__(self, index: Index, options: SelectionOptions, habits: Callable[[], Habits] = Habits) -> None:
        self._index = index
        self._options = options
        self._habits = habits
        self._last_tools: Latest[tuple[str, ...]] = Latest(_CONVERSATIONS_KEPT)
        self._last_whole_deck: _WholeDeck | None = None

    def deal(
        self,
        messages: Sequence[Message],
        skills: CallerSkills,
        previous: Sequence[str] = (),
        *,
        may_introduce: bool = True,
        budget: int | None = None,
    ) -> Hand:
        """The hand for the user's latest message. `previous` are the tools that the model was last sent."""
        options = self._within(budget)
        warnings: list[str] = []
        if skills.locked:
            from skilldeck.selection.grants import missing_grants

            warnings += missing_grants(cues_in(messages).request, skills, self._index)
        if len(skills.usable) <= options.whole_deck:
            whole = self._whole_deck(skills, options.budget)
            if whole is not None:
                return Hand(skills=whole, warnings=tuple(warnings))

        cues = cues_in(messages)
        size = options.fresh_size if cues.earlier else options.first_size
        all_were_asked_for = options.offer_all is not None and len(skills.usable) <= options.offer_all
        if all_were_asked_for:
            size = len(skills.usable)
            options = replace(options, size=size)
        found = self._searches.afresh(cues.request, skills, 2 * size)
        hand = self._choice(messages, cues, found, skills, options, may_introduce).for_request(previous, found, size)
        if all_were_asked_for:
            warnings.append(_past_the_budget(len(hand.skills), size, options.budget))
        warnings += (*hand.warnings, *self._index.warnings)
        return replace(hand, warnings=tuple(warnings), last_called=last_called(cues, skills.usable))

    def deal_without_session(
        self, messages: Sequence[Message], skills: CallerSkills, *, budget: int | None = None
    ) -> Hand:
        """For a conversation that its client keeps, and sends whole with each request.

        A message of ours would be missing from the next request, so every skill is listed. The last tools are
        remembered in this process, to keep a provider's cache: without them, the hand is merely dealt afresh.
        """
        if len(skills.usable) <= self._options.whole_deck:
            return self.deal(messages, skills, may_introduce=False, budget=budget)
        before, now = request_marks(messages)
        previous = self._last_tools.get((skills.usable, before)) or ()
        hand = self.deal(messages, skills, previous, may_introduce=False, budget=budget)
        self._last_tools.put((skills.usable, now), hand.listed)
        return hand

    def grow(
        self,
        messages: Sequence[Message],
        skills: CallerSkills,
        hand: Hand,
        *,
        may_introduce: bool = True,
        budget: int | None = None,
    ) -> Hand:
        """The skills that join `hand` once the results at the end of the messages are in. Often there are none."""
        cues = cues_in(messages)
        found = self._searches.again(cues.request, skills)
        choice = self._choice(messages, cues, found, skills, self._within(budget), may_introduce)
        return choice.additions([dealt.skill for dealt in hand.skills])

    def _whole_deck(self, skills: CallerSkills, budget: int) -> tuple[Dealt, ...] | None:
        """None if it does not fit the budget."""
        last = self._last_whole_deck
        if last and last.usable is skills.usable and last.budget == budget:
            return last.dealt
        builder = HandBuilder(skills, budget)
        if not all(builder.add(skill_id, tr("all usable skills fit")) for skill_id in sorted(skills.usable)):
            return None
        dealt = tuple(builder.dealt.values())
        self._last_whole_deck = _WholeDeck(skills.usable, budget, dealt)
        return dealt

    def _choice(
        self,
        messages: Sequence[Message],
        cues: Cues,
        found: "Found",
        skills: CallerSkills,
        options: SelectionOptions,
        may_introduce: bool,
    ) -> "HandInMaking":
        from skilldeck.selection.choice import HandInMaking
        from skilldeck.selection.relevance import Relevance

        relevance = Relevance(cues, found, skills, self._searches, self._index, self._habits())
        candidates = relevance.candidates(2 * options.size)
        return HandInMaking(candidates, skills, introduced_in(messages), options, may_introduce=may_introduce)

    def _within(self, budget: int | None) -> SelectionOptions:
        if budget is None or budget >= self._options.budget:
            return self._options
        return replace(self._options, budget=budget)

    @cached_property
    def _searches(self) -> "RecentSearches":
        from skilldeck.selection.recent import RecentSearches

        return RecentSearches(self._index)


def _past_the_budget(dealt: int, usable: int, budget: int) -> str:
    return tr(
        "`offer_all` asks for all {usable} skills, but they do not fit the {budget} tokens of a hand, so "
        "the best {dealt} are offered. Raise `budget` under [selection] in skilldeck.toml.",
        usable=usable,
        budget=budget,
        dealt=dealt,
    )
