"""Keeping a deck's habits: counting each finished run, and sharing the counts between processes."""

import time
from collections.abc import Mapping

from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Ending, RunSpec
from skilldeck.engine import keys
from skilldeck.selection.habits import Habits, counts_of_run
from skilldeck.store.database import Database, Statement
from skilldeck.store.runs import Step
from skilldeck.store.usage import FADING_RUNS, add_usage, fade_usage, load_usage

REFRESH_SECONDS = 300


class StoredHabits:
    """This process's runs count at once, and those of others within `REFRESH_SECONDS`."""

    def __init__(self, database: Database, *, enabled: bool) -> None:
        self._database = database
        self._enabled = enabled
        self._habits = None if enabled else Habits()
        self._refresh_at = 0.0

    def current(self) -> Habits:
        """Only the first use waits for the store."""
        now = time.monotonic()
        if self._habits is None:
            counts = load_usage(self._database)
            self._habits = Habits(counts)
            self._refresh_at = now + REFRESH_SECONDS
            if any(count.together >= FADING_RUNS for count in counts):  # this process may not live until a refresh
                self._database.eventually(self._refresh)
        elif self._enabled and now >= self._refresh_at:
            self._refresh_at = now + REFRESH_SECONDS
            self._database.eventually(self._refresh)
        return self._habits

    def learn(self, spec: RunSpec, ending: Ending, steps: Mapping[str, Step]) -> list[Statement]:
        """Count a run, and give what stores the counts. A deck that is offered whole has no use for any."""
        selected = steps.get(keys.SELECT)
        if not (self._enabled and ending.status == "done" and selected and selected.result.more):
            return []
        prepared = {keys.parent(key): step.result for key, step in steps.items() if step.kind == "prepare"}
        calls = [prepared[key] for key in keys.in_call_order(filter(keys.is_own_call, prepared))]
        called = [call.skill for call in calls if not call.refusal and not KINDS[call.kind].internal]
        if not called:
            return []
        counts = counts_of_run(called, selected.result.last_called, spec.user)
        if self._habits:
            self._habits.add(counts)
        return [add_usage(counts)]

    def _refresh(self) -> None:
        fade_usage(self._database)
        self._habits = Habits(load_usage(self._database))
