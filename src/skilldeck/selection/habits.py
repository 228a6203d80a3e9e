"""What a deck has learnt from its runs: which skills are used together, and which follows which.

Users fall into a few cohorts by a hash. Each cohort has at most one vote, however many runs it makes, so one busy user
cannot outweigh the others, and no count names a user.
"""

import threading
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from skilldeck.store.usage import UsageCount

COHORTS = 16
DOUBT = 2  # runs that are added to each cohort's own, so that a single run proves little
SKILLS_OF_A_RUN = 8  # a run that calls more is counted by its first


def counts_of_run(called: Sequence[str], called_before: str, user: str | None) -> list[UsageCount]:
    """`called_before` is the last skill that the conversation called before this run."""
    skills = list(dict.fromkeys(called))[:SKILLS_OF_A_RUN]
    cohort = zlib.crc32((user or "").encode(errors="replace")) % COHORTS
    together = {(skill, other) for skill in skills for other in skills}
    order = [called_before, *skills] if called_before else skills
    follows = {(skill, other) for skill, other in pairwise(order) if skill != other}
    return [
        UsageCount(skill, cohort, other, int((skill, other) in together), int((skill, other) in follows))
        for skill, other in together | follows
    ]


class _Ballot(NamedTuple):
    """One cohort's counts by skill, out of so many runs."""

    counts: Mapping[str, int]
    runs: int


class _SkillCounts:
    """Of one skill, in one cohort."""

    def __init__(self) -> None:
        self.runs = 0
        self.together: dict[str, int] = {}
        self.follows: dict[str, int] = {}


class Habits:
    """Safe to share between threads. Each method gives shares between 0 and 1, by skill."""

    def __init__(self, counts: Iterable[UsageCount] = ()) -> None:
        self._lock = threading.Lock()
        self._skills: dict[str, dict[int, _SkillCounts]] = {}
        self.add(counts)

    def add(self, counts: Iterable[UsageCount]) -> None:
        with self._lock:
            for count in counts:
                known = self._skills.setdefault(count.skill, {}).setdefault(count.cohort, _SkillCounts())
                if count.other == count.skill:
                    known.runs += count.together
                    continue
                known.together[count.other] = known.together.get(count.other, 0) + count.together
                known.follows[count.other] = known.follows.get(count.other, 0) + count.follows

    def used_with(self, skill_id: str) -> dict[str, float]:
        with self._lock:
            cohorts = self._skills.get(skill_id, {}).values()
            return _vote(_Ballot(known.together, known.runs) for known in cohorts)

    def following(self, skill_id: str) -> dict[str, float]:
        with self._lock:
            cohorts = self._skills.get(skill_id, {}).values()
            return _vote(_Ballot(known.follows, max(known.runs, sum(known.follows.values()))) for known in cohorts)

    def popular_among(self, skills: Iterable[str]) -> dict[str, float]:
        """How much each is used, against the most used of them."""
        runs: defaultdict[int, dict[str, int]] = defaultdict(dict)
        with self._lock:
            for skill_id in self._skills.keys() & skills:
                for cohort, known in self._skills[skill_id].items():
                    runs[cohort][skill_id] = known.runs
        return _vote(_Ballot(counts, max(counts.values())) for counts in runs.values())


def _vote(ballots: Iterable[_Ballot]) -> dict[str, float]:
    shares: defaultdict[str, float] = defaultdict(float)
    votes = 0.0
    for counts, runs in ballots:
        votes += runs / (runs + DOUBT)
        for skill_id, count in counts.items():
            shares[skill_id] += min(count, runs) / (runs + DOUBT)
    return {skill_id: share / max(votes, 1) for skill_id, share in shares.items() if share}
