"""How each skill has fared in recent runs."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from skilldeck.core.errors import SKILLS_OWN_FAULT
from skilldeck.core.outcomes import has_latency, was_declined
from skilldeck.core.run import Call, Run, View
from skilldeck.engine import keys
from skilldeck.host.views import run_view
from skilldeck.quality.abandonment import Conversations, GivenUp
from skilldeck.quality.freeze import Recurrence, frequent_sequences
from skilldeck.store.store import Store

WINDOW_RUNS = 2000
STEPS_PER_RUN = 50  # on average: long workflows end the window early
FLAKY_SHARE = 0.05
FLAKY_CALLS = 2
UNUSED_OFFERS = 5


class SkillStats(View, frozen=True, kw_only=True):
    skill: str
    version: str  # empty for a name that a model called and no skill has
    offered: int  # hands that held it
    calls: int  # refused ones included
    declined: int  # denied, withdrawn, cancelled or expired, none of which is a failure
    failed: int
    failures: dict[str, int]  # by kind, commonest first
    repaired: int  # calls whose name or arguments were repaired
    retried: int
    p50: float | None  # seconds, over the calls that ran, without their waits for people
    p95: float | None
    flaky: bool
    never_called: bool


class Stats(View, frozen=True, kw_only=True):
    runs: int
    since: float | None  # when the oldest of them started
    complete: bool  # False where the window ended before the period did
    skills: list[SkillStats]  # the most called first
    sequences: list[Recurrence]  # that recur often enough to freeze
    given_up: list[GivenUp]  # healthy skills that a model stops calling once another has failed


@dataclass(slots=True)
class _Tally:
    offered: int = 0
    calls: int = 0
    unfinished: int = 0
    declined: int = 0
    repaired: int = 0
    retried: int = 0
    troubled: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    durations: list[float] = field(default_factory=list)

    def add(self, call: Call, run_status: str, *, retried: bool) -> None:
        self.calls += 1
        self.repaired += bool(call.repairs)
        self.retried += retried
        self.troubled += retried or bool(call.error and call.error.kind in SKILLS_OWN_FAULT)
        if was_declined(call, run_status):
            self.declined += 1
        elif call.error:
            self.failures[call.error.kind] += 1
        if has_latency(call):
            self.durations.append(call.duration)

    def is_troubled(self) -> bool:
        return self.troubled >= max(FLAKY_CALLS, FLAKY_SHARE * len(self.durations))

    def view(self, skill: str, version: str) -> SkillStats:
        failed, durations = self.failures.total(), sorted(self.durations)
        return SkillStats(
            skill=skill,
            version=version,
            offered=self.offered,
            calls=self.calls,
            declined=self.declined,
            failed=failed,
            failures=dict(self.failures.most_common()),
            repaired=self.repaired,
            retried=self.retried,
            p50=_percentile(durations, 0.5),
            p95=_percentile(durations, 0.95),
            flaky=failed < self.calls - self.declined and self.is_troubled(),
            never_called=not (self.calls or self.unfinished) and self.offered >= UNUSED_OFFERS,
        )


def skill_stats(
    store: Store, *, user: str | None = None, skill: str | None = None, since: float = 0, limit: int = WINDOW_RUNS
) -> Stats:
    """Over the newest `limit` runs that started after `since`, so the cost does not grow with the record."""
    recent = [run for run in store.runs.newest(limit + 1, user=user) if run.started >= since]
    tallies: defaultdict[tuple[str, str], _Tally] = defaultdict(_Tally)
    starts: list[float] = []
    conversations = Conversations()

    def counted() -> Iterator[Run]:
        """One at a time, as results may be large."""
        room = max(limit, WINDOW_RUNS) * STEPS_PER_RUN
        for listed in recent[:limit]:
            stored = store.runs.get(listed.spec.id)
            steps = store.runs.steps(stored.spec.id)
            run = run_view(store, stored, steps)
            starts.append(run.started)
            offers = [dealt for step in steps if step.kind in ("select", "grow") for dealt in step.result.skills]
            for dealt in offers:
                tallies[dealt.skill, dealt.version].offered += 1
            conversations.add(run, [dealt.skill for dealt in offers])
            retried = {keys.parent(step.key) for step in steps if step.kind == "invoke" and step.result.retries}
            for call in run.calls:
                if call.status not in ("running", "waiting"):
                    tallies[call.skill, call.version].add(call, run.status, retried=call.key in retried)
                elif (call.skill, call.version) in tallies:
                    tallies[call.skill, call.version].unfinished += 1
            yield run
            if (room := room - len(steps)) <= 0:
                return

    sequences = frequent_sequences(counted())
    rows = [tally.view(*key) for key, tally in tallies.items() if skill in (None, key[0])]
    troubled = {name for (name, _), tally in tallies.items() if tally.is_troubled()}
    given_up = conversations.given_up(healthy={name for name, _ in tallies} - troubled)
    return Stats(
        runs=len(starts),
        since=min(starts, default=None),
        complete=len(starts) == len(recent),
        skills=sorted(rows, key=lambda row: (-row.calls, -row.offered, row.skill, row.version)),
        sequences=[each for each in sequences if skill is None or skill in each.skills],
        given_up=[each for each in given_up if skill in (None, each.flaky, each.skill)],
    )


def _percentile(ordered: list[float], share: float) -> float | None:
    return ordered[math.ceil(share * len(ordered)) - 1] if ordered else None
