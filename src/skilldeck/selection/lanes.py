"""Exact scores for every skill at once, without numpy.

One Python integer holds a 32-bit lane for each skill, so a single addition scores a common term
for the whole deck in C. Rare terms are added one posting at a time. No lane can overflow into its neighbour, because
the weights are scaled so that matching every term at the greatest impact just fills it.
"""

import math
import sys
from array import array
from collections.abc import Iterable, Sequence
from itertools import repeat

from skilldeck.selection.entry import MOST_IMPACT, SATURATION

LANE_BYTES = 4
FULL = 2**32 - 1
RARITY_STEPS = 32
COMMON = 48  # a term that more than one skill in this many has is cheaper as lanes
_LEVELS = bytes(range(255, 0, -1))
_HIGH_TO_LOW = (3, 2, 1, 0) if sys.byteorder == "little" else (0, 1, 2, 3)


class Posting:
    """The skills that have one term, by number, with its impact in each, and how rare it is among `skills`."""

    __slots__ = ("count", "impacts", "lanes", "numbers", "rarity")

    def __init__(self, numbers: bytes, impacts: bytes, size: int, skills: int) -> None:
        self.numbers = array("I", numbers)
        self.impacts = impacts
        self.count = count = len(impacts)
        # BM25's inverse document frequency, in whole steps.
        self.rarity = math.ceil(RARITY_STEPS * math.log(1 + (skills - count + 0.5) / (count + 0.5)))
        self.lanes = 0
        if count > max(size // COMMON, 16):
            self.lanes = spread(self.numbers, impacts, size) * self.rarity

    @property
    def memory(self) -> int:
        return 5 * self.count + self.lanes.bit_length() // 8


def spread(numbers: Iterable[int], values: Iterable[int], size: int) -> int:
    lanes = array("I", bytes(LANE_BYTES * size))
    for number, value in zip(numbers, values, strict=False):
        lanes[number] = value
    return int.from_bytes(lanes, sys.byteorder)


def mask_of(numbers: Iterable[int], size: int) -> int:
    return spread(numbers, repeat(FULL), size)


class PackedScores:
    """`values[number] * unit` is a skill's score."""

    def __init__(self, lanes: int, size: int, unit: float) -> None:
        self.lanes = lanes
        self.unit = unit
        self._content = lanes.to_bytes(LANE_BYTES * size, sys.byteorder)
        self.values = memoryview(self._content).cast("I")

    def at(self, numbers: Sequence[int]) -> list[float]:
        values, unit = self.values, self.unit
        return [values[number] * unit for number in numbers]

    def top(self, count: int) -> list[int]:
        """The numbers of the best skills with a score above zero, best first."""
        found: set[int] = set()
        if not self.lanes:
            return []
        # A byte at a time, from the highest: searching bytes is far quicker than comparing numbers.
        for offset in _HIGH_TO_LOW:
            plane = self._content[offset::LANE_BYTES]
            absent = _LEVELS.translate(None, plane)
            for level in _LEVELS.translate(None, absent):
                number = plane.find(level)
                while number >= 0:
                    found.add(number)
                    number = plane.find(level, number + 1)
                if len(found) >= count:
                    return self._ordered(found)[:count]
        return self._ordered(found)

    def _ordered(self, numbers: set[int]) -> list[int]:
        return sorted(sorted(numbers), key=self.values.__getitem__, reverse=True)


def score(clauses: Sequence[Sequence[tuple[Posting, float]]], size: int, mask: int | None) -> list[PackedScores]:
    """BM25 for terms with these weights: of the whole request and then, if it has several clauses, of each."""
    greatest = MOST_IMPACT * sum(weight * posting.rarity for clause in clauses for posting, weight in clause)
    step = greatest / FULL or 1.0
    sums = []
    for clause in clauses:
        rare = array("I", bytes(LANE_BYTES * size))
        common: dict[float, int] = {}  # most terms share a few weights, so each weight is multiplied in once
        for posting, weight in clause:
            if posting.lanes:
                common[weight] = common[weight] + posting.lanes if weight in common else posting.lanes
            else:
                factor = int(weight / step) * posting.rarity
                for number, impact in zip(posting.numbers, posting.impacts, strict=True):
                    rare[number] += impact * factor
        lanes = int.from_bytes(rare, sys.byteorder)
        for weight, added in common.items():
            lanes += added * int(weight / step)
        sums.append(lanes if mask is None else lanes & mask)
    unit = step * (SATURATION + 1) / (MOST_IMPACT * RARITY_STEPS)
    if len(sums) > 1:
        sums.insert(0, sum(sums[1:], sums[0]))
    return [PackedScores(lanes, size, unit) for lanes in sums]
