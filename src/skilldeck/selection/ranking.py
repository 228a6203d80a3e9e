"""From the scores of a request and its clauses to one order of skills."""

from collections.abc import Container, Sequence
from typing import Protocol

from skilldeck.core.data import Record

CLAUSE_WEIGHT = 1.5
# A clause whose best score is below this says little ("Thanks a lot."), so its best skill is not raised all the way.
KEYWORD_FLOOR = 16.0
LEAST_CANDIDATES = 24
PLACES_LOST = 1  # the most that learning can cost a skill with no logged requests


class Scored(Protocol):
    def top(self, count: int) -> list[int]: ...

    def at(self, numbers: Sequence[int]) -> list[float]: ...


class Ranked(Record, frozen=True):
    number: int
    score: float
    leads: bool


def rank(scores: Sequence[Scored], limit: int, floor: float) -> list[Ranked]:
    """Each skill's score for the whole request, plus that for its best clause, scaled as if the clause stood alone.

    So a request for three things finds all three, and not only many answers to its wordiest part.
    """
    tops = [scored.top(max(limit, LEAST_CANDIDATES)) for scored in scores]
    if not tops[0]:
        return []
    numbers = sorted({number for top in tops for number in top})
    totals = scores[0].at(numbers)
    best = max(totals)
    leaders = set()
    scaled = []
    for clause, top in zip(scores[1:], tops[1:], strict=True):
        if top:
            [clause_best] = clause.at(top[:1])
            scale = CLAUSE_WEIGHT * best / max(clause_best, floor)
            scaled.append([value * scale for value in clause.at(numbers)])
            if clause_best >= min(floor, best) / 2:
                leaders.add(top[0])
    if scaled:
        best_of_clauses = map(max, zip(*scaled, strict=True))
        totals = [total + of_clause for total, of_clause in zip(totals, best_of_clauses, strict=True)]
    order = sorted(range(len(numbers)), key=totals.__getitem__, reverse=True)[:limit]
    leaders.add(numbers[order[0]])
    return [Ranked(numbers[place], totals[place], numbers[place] in leaders) for place in order]


def with_learning(plain: Sequence[Ranked], learned: Sequence[Ranked], logged: Container[int]) -> list[Ranked]:
    """The learned order, in which no skill without logs stands more than PLACES_LOST below its plain place.

    Logged requests resemble new ones more than any description does, and would otherwise bury every new skill.
    """
    due = {place + PLACES_LOST: entry for place, entry in enumerate(plain) if entry.number not in logged}
    merged: dict[int, Ranked] = {}
    waiting = iter((*learned, *due.values()))
    while len(merged) < len(learned):
        entry = due.get(len(merged))
        if entry is None or entry.number in merged:
            entry = next(other for other in waiting if other.number not in merged)
        merged[entry.number] = entry
    # A skill takes the score of its place, so that scores still fall down the list.
    return [Ranked(entry.number, at.score, entry.leads) for entry, at in zip(merged.values(), learned, strict=True)]
