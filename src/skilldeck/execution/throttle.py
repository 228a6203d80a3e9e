"""A skill's rate and concurrency limits, shared by all the event loops of a process."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from skilldeck.core.errors import Failure
from skilldeck.core.skill import Skill, parse_rate
from skilldeck.execution.classify import Classified, Fault

_POLL_SECONDS = 0.005


class Throttle:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._starts: deque[float] = deque()
        self._running = 0
        self._overdue: list[set[object]] = []  # for each attempt that was given up on, its work that goes on

    @asynccontextmanager
    async def admit(self, skill: Skill, patience: float, notes: list[str], at_work: set[object]) -> AsyncIterator[None]:
        """Wait for a turn. Where the rate limit would mean a longer wait than `patience`, refuse at once.

        The place stays taken for as long as anything is `at_work`.
        """
        if skill.rate_limit and (wait := self._book(skill.rate_limit, patience)) > 0:
            notes.append(f"waited {wait:.2f} s for the rate limit of {skill.rate_limit}")
            await asyncio.sleep(wait)
        deadline = time.monotonic() + patience
        while not self._enter(skill.concurrency):
            if self._running:  # those have time-outs of their own, but overdue work may never end
                deadline = time.monotonic() + patience
            elif time.monotonic() > deadline:
                message = "The skill did not start, as earlier attempts that were given up on fill its `concurrency`."
                raise Classified(Fault(Failure("timeout", message, "Tell the user, or try later.")))
            await asyncio.sleep(_POLL_SECONDS)  # an asyncio semaphore would belong to one loop
        try:
            yield
        finally:
            with self._lock:
                self._running -= 1
                if at_work:
                    self._overdue.append(at_work)

    def _book(self, rate: str, patience: float) -> float:
        calls, seconds = parse_rate(rate)
        with self._lock:
            now = time.monotonic()
            wait = max(0, self._starts[-calls] + seconds - now) if len(self._starts) >= calls else 0
            if wait > patience:
                message = f"The skill is over its rate limit of {rate}, so it did not run."
                raise Classified(Fault(Failure("limit", message, f"It can run again in {wait:.0f} seconds.")))
            self._starts.append(now + wait)
            while len(self._starts) > calls:
                self._starts.popleft()
            return wait

    def _enter(self, limit: int | None) -> bool:
        with self._lock:
            self._overdue = [at_work for at_work in self._overdue if at_work]
            if limit is not None and self._running + len(self._overdue) >= limit:
                return False
            self._running += 1
            return True
