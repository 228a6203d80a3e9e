"""Finding a skill whose failures make a model give up on healthy ones for the rest of the conversation."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from math import comb
from typing import NamedTuple

from skilldeck.core.errors import SKILLS_OWN_FAULT
from skilldeck.core.run import Run, View
from skilldeck.quality.freeze.calls import does_work, own_calls

BY_CHANCE = 0.05  # a drop counts only if it is at most this likely to be luck


class GivenUp(View, frozen=True, kw_only=True):
    """The numbers count conversations that called `flaky`, and offered `skill` from then on."""

    flaky: str
    skill: str
    worked: int  # those in which `flaky` never failed
    called_when_it_worked: int  # and that went on to call `skill`
    failed: int
    called_when_it_failed: int


class _Moment(NamedTuple):
    run_started: float
    turns: int  # of the run so far. The calls of one reply share it, as the model chose them before any result.


class _Use(NamedTuple):
    moment: _Moment
    skill: str
    failed: bool
    needs_a_result: bool  # it took an argument from one, so it could not have been made after a failure


class Conversations:
    """Keeps only a few words of each run, since results may be large."""

    def __init__(self) -> None:
        self._uses: defaultdict[object, list[_Use]] = defaultdict(list)
        self._last_offered: defaultdict[object, dict[str, float]] = defaultdict(dict)

    def add(self, run: Run, offered: Collection[str]) -> None:
        if run.kind != "ask" or run.status not in ("done", "limit"):  # in the others the model did not get to decide
            return
        conversation = (run.user, run.session) if run.session else run.id
        calls = [call for call in own_calls(run) if call.version and does_work(call)]
        for call in calls:
            failed = call.error is not None and call.error.kind in SKILLS_OWN_FAULT
            moment = _Moment(run.started, sum(turn.started <= call.started for turn in run.turns))
            self._uses[conversation].append(_Use(moment, call.skill, failed, "result" in call.sources.values()))
        last_offered = self._last_offered[conversation]
        for skill in (*offered, *(call.skill for call in calls)):
            last_offered[skill] = max(run.started, last_offered.get(skill, 0))

    def given_up(self, healthy: Collection[str]) -> list[GivenUp]:
        """The pairs where the share of conversations that call the healthy skill falls by half or more."""
        failing = {use.skill for uses in self._uses.values() for use in uses if use.failed}
        counts: defaultdict[tuple[str, str], Counter[tuple[bool, bool]]] = defaultdict(Counter)
        for conversation in self._uses:
            for flaky, skill, failed, called in self._sequels(conversation, failing):
                if skill in healthy:
                    counts[flaky, skill][failed, called] += 1
        pairs = (
            GivenUp(
                flaky=flaky,
                skill=skill,
                worked=count[False, False] + count[False, True],
                called_when_it_worked=count[False, True],
                failed=count[True, False] + count[True, True],
                called_when_it_failed=count[True, True],
            )
            for (flaky, skill), count in sorted(counts.items())
        )
        return list(filter(_is_a_drop, pairs))

    def _sequels(self, conversation: object, failing: set[str]) -> Iterator[tuple[str, str, bool, bool]]:
        """For two skills: whether the first failed here, and whether the second was called afterwards."""
        uses = sorted(self._uses[conversation])
        for flaky in failing.intersection(use.skill for use in uses):
            own = [use for use in uses if use.skill == flaky]
            first = next((use for use in own if use.failed), own[0])
            later = (use for use in uses if use.moment > first.moment)
            called = {use.skill for use in later if first.failed or not use.needs_a_result}
            had = {use.skill for use in uses if use.moment <= first.moment}
            for skill, last_offered in self._last_offered[conversation].items():
                if skill not in had and last_offered >= first.moment.run_started:
                    yield flaky, skill, first.failed, skill in called


def _is_a_drop(pair: GivenUp) -> bool:
    if not pair.failed or not pair.called_when_it_worked:
        return False
    if pair.called_when_it_failed / pair.failed > pair.called_when_it_worked / pair.worked / 2:
        return False
    # Fisher's exact test: how often would so few of the calls fall among the failures, if those made no difference?
    called = pair.called_when_it_worked + pair.called_when_it_failed
    ways = sum(
        comb(pair.failed, few) * comb(pair.worked, called - few) for few in range(pair.called_when_it_failed + 1)
    )
    return ways / comb(pair.worked + pair.failed, called) <= BY_CHANCE
