"""How likely each skill is to be called next: the signals of a conversation, weighed and added up.

The best match of the request weighs 1. docs/reference/selection.md says how the other weights were chosen.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from skilldeck.core.translatable import joined, tr
from skilldeck.selection.builder import CallerSkills
from skilldeck.selection.conversation import Cues
from skilldeck.selection.habits import Habits
from skilldeck.selection.index import Index
from skilldeck.selection.links import pack_of
from skilldeck.selection.match import Match
from skilldeck.selection.query import shorten
from skilldeck.selection.recent import Found, RecentSearches
from skilldeck.selection.words import words

SHARPNESS = 3  # a match with half the best score counts an eighth
OPEN_REQUEST = 0.5  # what is left of a request after a turn in which nothing was called
SERVED_REQUEST = 0.25  # and after a turn with calls
FORGOTTEN = 0.05
OFFER = 0.4  # the assistant's last message
QUESTION = 0.7  # that message, when it came in place of any call
RESULT = 0.3
CALLED = 0.3
CALLED_FADING = 0.9  # for each skill called since
PACK = 0.7  # for each skill of a pack that fits a hand; a larger pack's skills share it
PACK_THAT_FITS = 14
LARGEST_PACK = 64  # beyond this, being in the pack is by itself no reason
IN_USE = 1.5  # how much more the pack of the last call counts
SUPPLIER = 0.5
USED_WITH = 0.6
FOLLOWS = 1.0
POPULAR = 0.8
LEADING = 4  # the skills whose suppliers and companions are looked up
OWN_MATCHES = 3  # the request's best matches, which no other signal can push out of the hand
SUBJECT = 2  # and the places after those, which go to what came before the request
_CALLS_KEPT = 12
_REASONS_SHOWN = 2


class Candidate(NamedTuple):
    skill: str
    weight: float  # 1 for the first
    reasons: Sequence[tuple[float, str | Match]]

    @property
    def why(self) -> str:
        """The weightiest reasons. A match of the request is always among them, since its words tell the most."""
        ordered = [reason for _, reason in sorted(self.reasons, key=itemgetter(0), reverse=True)]
        own = [reason.why for reason in ordered if isinstance(reason, Match)]
        others = list(dict.fromkeys(reason for reason in ordered if isinstance(reason, str)))
        return joined("; ", [*own[:1], *others[:_REASONS_SHOWN]])


class Relevance:
    """The weighing of one moment of a conversation. `found` is the search for its request."""

    def __init__(
        self, cues: Cues, found: Found, skills: CallerSkills, searches: RecentSearches, index: Index, habits: Habits
    ) -> None:
        self._cues = cues
        self._found = found
        self._skills = skills
        self._searches = searches
        self._index = index
        self._habits = habits
        self._called = [skill_id for skill_id in cues.called if skill_id in skills.usable][:_CALLS_KEPT]
        self._weights: defaultdict[str, float] = defaultdict(float)
        self._reasons: defaultdict[str, list[tuple[float, str | Match]]] = defaultdict(list)

    def candidates(self, count: int) -> list[Candidate]:
        """The likeliest first."""
        packs_of_request = self._add_matches(self._found.matches, 1.0)
        packs_so_far = self._add_conversation()
        if not self._weights:
            return []
        subject = self._subject()
        leading = self._best(LEADING)
        self._add_packs(packs_of_request, packs_so_far, leading[0][1])
        self._add_companions(leading)
        self._add_results()
        self._raise_own_matches()
        best = [skill_id for skill_id, _ in self._best(count)]
        own = [] if self._cues.under_way else [match.skill for match in self._found.matches[:OWN_MATCHES]]
        order = dict.fromkeys((best[0], *own, *subject, *best))
        greatest = self._weights[best[0]]
        return [Candidate(each, self._weights[each] / greatest, self._reasons[each]) for each in order]

    def _subject(self) -> list[str]:
        """What the conversation was about. It keeps its places, however many skills a short follow-up matches."""
        if not (self._cues.earlier or self._cues.offer or self._called):
            return []
        if self._pack_in_use():
            return self._called[:1]  # its pack brings the rest
        own = {match.skill: match.share**SHARPNESS for match in self._found.matches}
        lent = {skill_id: weight - own.get(skill_id, 0) for skill_id, weight in self._weights.items()}
        earlier = [skill_id for skill_id, weight in lent.items() if weight > max(own.get(skill_id, 0), FORGOTTEN)]
        return heapq.nlargest(SUBJECT, earlier, key=lent.__getitem__)

    def _add_conversation(self) -> dict[str, float]:
        """Earlier requests, the assistant's last message and the calls. Gives the weight that they lend each pack."""
        packs: defaultdict[str, float] = defaultdict(float)
        for text, weight, reason in _earlier_texts(self._cues):
            matches = self._searches.again(text, self._skills).matches
            for pack, lent in self._add_matches(matches, weight, reason).items():
                packs[pack] += lent
        for place, skill_id in enumerate(self._called):
            self._add(skill_id, CALLED * CALLED_FADING**place, tr("was called in this conversation"))
        if self._pack_in_use():
            packs[self._pack_in_use()] += 1
        return packs

    def _add_matches(self, matches: Sequence[Match], weight: float, reason: str = "") -> dict[str, float]:
        """Gives the weight that the matches lend each pack: the more of them are in it, the more."""
        votes: defaultdict[str, float] = defaultdict(float)
        for match in matches:
            self._add(match.skill, weight * match.share**SHARPNESS, reason or match)
            votes[match.pack] += match.share**2
        if not matches:
            return {}
        strength = weight * matches[0].share ** SHARPNESS
        total = sum(votes.values())
        # A first request has few places, which go to the pack that most matches are in. Later, other packs get more.
        power = 0.5 if self._cues.earlier or self._cues.called else 1
        return {pack: strength * (vote / total) ** power for pack, vote in votes.items() if pack}

    def _add_packs(self, of_request: Mapping[str, float], so_far: Mapping[str, float], greatest: float) -> None:
        for pack in sorted(of_request.keys() | so_far.keys()):
            continuity = self._continuity(pack)
            weight = min(of_request.get(pack, 0) + continuity * min(so_far.get(pack, 0), 1), greatest)
            if weight < FORGOTTEN * greatest:
                continue
            members = self._index.members(pack)
            each = PACK * weight * min(1, PACK_THAT_FITS / max(len(members), 1))
            if pack == self._pack_in_use():
                each *= 1 + (IN_USE - 1) * continuity
            raised = members if len(members) <= LARGEST_PACK else members.intersection(self._weights)
            for skill_id in raised:
                # A skill that had a reason of its own gains the most.
                own = self._weights.get(skill_id, 0) * weight / greatest
                self._add(skill_id, each + own, tr("belongs to {pack}", pack=pack))
            for skill_id, share in self._habits.popular_among(members).items():
                self._add(skill_id, POPULAR * weight * share, tr("is often used in {pack}", pack=pack))

    def _add_companions(self, leading: Sequence[tuple[str, float]]) -> None:
        supplying: dict[str, tuple[float, str]] = {}
        used_with: dict[str, tuple[float, str]] = {}
        for leader, weight in leading:
            for skill_id, share in self._index.suppliers(leader):
                signal = SUPPLIER * weight * share, tr("supplies a parameter of {leader}", leader=leader)
                supplying[skill_id] = max(supplying.get(skill_id, signal), signal)
            for skill_id, share in self._habits.used_with(leader).items():
                signal = USED_WITH * weight * share, tr("is used with {leader}", leader=leader)
                used_with[skill_id] = max(used_with.get(skill_id, signal), signal)
        for skill_id, (weight, reason) in (*supplying.items(), *used_with.items()):
            self._add(skill_id, weight, reason)
        if self._called:
            last = self._called[0]
            weight = FOLLOWS * leading[0][1] * self._continuity(self._pack_in_use())
            for skill_id, share in self._habits.following(last).items():
                self._add(skill_id, weight * share, tr("follows {last}", last=last))

    def _add_results(self) -> None:
        """Only the best match of what a result says, since most of any result is about something else."""
        if not self._cues.results:
            return
        greatest = max(self._weights.values())
        matches = self._index.search(self._cues.results, 1, self._skills.usable, catch_up=False)
        for match in matches:
            if match.firm:
                self._add(match.skill, RESULT * greatest * match.share, tr("a result calls for it"))

    def _raise_own_matches(self) -> None:
        """So a change of subject is served at once, and a skill with no history is not buried."""
        if self._cues.under_way:
            return
        greatest = max(self._weights.values())
        for place, match in enumerate(self._found.matches):
            if place < OWN_MATCHES or match.leads:
                # The small addition puts the best match first.
                least = greatest * match.share**SHARPNESS * 1.001
                self._weights[match.skill] = max(self._weights[match.skill], least)

    def _continuity(self, pack: str) -> float:
        """1 while the conversation may still be about this pack, down to 0 when the request is clearly not."""
        matches = self._found.matches
        if self._cues.under_way or not matches or not pack:
            return 1
        within = next((match.share for match in matches if match.pack == pack), 0)
        return min(1, 1.5 * (1 - matches[0].share + within))

    def _pack_in_use(self) -> str:
        return pack_of(self._skills.skill(self._called[0])) if self._called else ""

    def _add(self, skill_id: str, weight: float, reason: str | Match) -> None:
        if weight > 0 and skill_id in self._skills.usable:
            self._weights[skill_id] += weight
            self._reasons[skill_id].append((weight, reason))

    def _best(self, count: int) -> list[tuple[str, float]]:
        """Equal weights go by id."""
        return sorted(sorted(self._weights.items()), key=itemgetter(1), reverse=True)[:count]


def _earlier_texts(cues: Cues) -> Iterator[tuple[str, float, str]]:
    """Each with its weight, and the reason that it gives."""
    if cues.offer and cues.earlier and not cues.earlier[0].served:
        # A request and the question that it met are about one thing, so they are searched as one sentence.
        both = " ".join(words(f"{shorten(cues.earlier[0].text)} {shorten(cues.offer)}"))
        yield both, QUESTION, tr("the assistant asked about it or offered it")
    elif cues.offer:
        yield cues.offer, OFFER, tr("the assistant offered it or spoke of it")
    weight = 1.0
    for earlier in cues.earlier:
        weight *= SERVED_REQUEST if earlier.served else OPEN_REQUEST
        if weight < FORGOTTEN:
            break
        yield earlier.text, weight, tr("matches an earlier request")
