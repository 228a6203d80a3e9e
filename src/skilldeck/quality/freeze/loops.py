"""Recognising repeated calls as one for each item of a list."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from skilldeck.core.run import Call
from skilldeck.engine.workflow.expressions import Path
from skilldeck.quality.freeze.origins import ABSENT, Moment, OriginFinder, at, key_of, parts, same, spelt

Batches = Sequence[Sequence[Call]]  # for each run, its calls of one skill
Pairs = list[list[tuple[Any, Call]]]  # for each run, the items in their order, each with its call


class Test(NamedTuple):
    field: Path
    sign: str  # == or !=
    value: Any


@dataclass(frozen=True, slots=True)
class LoopMatch:
    path: Path  # of the list
    pairs: Pairs
    first: int | None = None  # only so many from its start
    test: Test | None = None  # only the items whose field passes this comparison

    @property
    def is_whole(self) -> bool:
        return self.first is None and self.test is None

    @property
    def items(self) -> str:
        return f"${{{spelt(self.path)}{f'[:{self.first}]' if self.first else ''}}}"


def varying_parameters(batches: Batches) -> list[str]:
    """Those that differ within a run, the most varied first."""
    names = dict.fromkeys(name for batch in batches for call in batch for name in call.arguments)
    variety = {name: max(len({key_of(c.arguments.get(name)) for c in batch}) for batch in batches) for name in names}
    return sorted((name for name in names if variety[name] > 1), key=lambda name: -variety[name])


def list_in_results(finder: OriginFinder, moments: Sequence[Moment], batches: Batches) -> LoopMatch | None:
    """A list that accounts for the calls of every run: whole if there is one, else by a rule that picks its items."""
    fullest = max(range(len(batches)), key=lambda run: len(batches[run]))
    partial = None
    for name in varying_parameters(batches):
        places = finder.places(moments[fullest].variables, batches[fullest][0].arguments.get(name))
        splits = (
            (place[:position], place[position + 1 :])
            for place in reversed(places)
            for position, step in enumerate(place)
            if isinstance(step, int)
        )
        for path, field in dict.fromkeys(splits):
            match = _match(path, field, name, [at(moment.variables, path) for moment in moments], batches)
            if match and match.is_whole:
                return match
            partial = partial or match
    return partial


def in_same_loop(finder: OriginFinder, rounds: Sequence[Sequence[Moment]], batches: Batches) -> list[list[Call]] | None:
    """The calls in the order of an existing loop's rounds, if each round has exactly one."""
    if [len(batch) for batch in batches] != [len(each) for each in rounds]:
        return None
    fullest = max(range(len(batches)), key=lambda run: len(batches[run]))
    for name in varying_parameters(batches):
        value = batches[fullest][0].arguments.get(name)
        for path in dict.fromkeys(p for moment in rounds[fullest] for p in finder.places(moment.variables, value)):
            found = [
                _assign([moment.variables for moment in moments], path, name, batch)
                for moments, batch in zip(rounds, batches, strict=True)
            ]
            if all(each is not None for each in found):
                return [[call for _, call in sorted(each.items())] for each in found if each is not None]
    return None


def _match(path: Path, field: Path, name: str, lists: list[Any], batches: Batches) -> LoopMatch | None:
    chosen = []
    for items, batch in zip(lists, batches, strict=True):
        if not isinstance(items, list) or (assigned := _assign(items, field, name, batch)) is None:
            return None
        chosen.append(assigned)
    runs = list(zip(lists, chosen, strict=True))
    pairs = [[(items[position], calls[position]) for position in sorted(calls)] for items, calls in runs]
    taken = [item for run in pairs for item, _ in run]
    left = [item for items, calls in runs for position, item in enumerate(items) if position not in calls]
    if not left:
        return LoopMatch(path, pairs)
    if test := next(_tests(taken, left), None):
        return LoopMatch(path, pairs, test=test)
    most = max(map(len, chosen))
    from_start = all(sorted(calls) == list(range(min(most, len(items)))) for items, calls in runs)
    return LoopMatch(path, pairs, first=most) if from_start else None


def _assign(items: Sequence[Any], field: Path, name: str, calls: Sequence[Call]) -> dict[int, Call] | None:
    """Give each call its own item, whose field is the call's argument."""
    free: defaultdict[str, deque[int]] = defaultdict(deque)
    for position, item in enumerate(items):
        if (value := at(item, field)) is not ABSENT:
            free[key_of(value)].append(position)
    try:
        return {free[key_of(call.arguments.get(name))].popleft(): call for call in calls}
    except IndexError:
        return None


def _tests(taken: list[Any], left: list[Any]) -> Iterator[Test]:
    """Fields that have one value in all the items taken and in no others, or the other way round."""
    for sign, alike, others in (("==", taken, left), ("!=", left, taken)):
        for field, value in parts(alike[0]) if len(alike) > 1 or sign == "==" else ():
            if isinstance(value, dict | list) or not all(same(at(item, field), value) for item in alike):
                continue
            if not any(at(item, field) is ABSENT or same(at(item, field), value) for item in others):
                yield Test(field, sign, value)
