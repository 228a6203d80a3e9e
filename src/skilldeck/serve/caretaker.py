"""What a server does unasked: it goes on with answered runs, and closes expired ones and those of dead processes."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from skilldeck.core.errors import SkilldeckError
from skilldeck.host.lapsing import close_expired
from skilldeck.host.recovery import close_if_abandoned
from skilldeck.serve.live_run import NoRoom
from skilldeck.serve.supervisor import Supervisor
from skilldeck.store.claims import claims_by_owner
from skilldeck.store.database import StoreError
from skilldeck.store.signals import DECIDED

# No process announces its own death, so that has to be looked for.
ROUND_SECONDS = 2
# Over a network, a process whose link is cut for a moment looks just like a dead one.
SILENCE_SECONDS = 8
_log = logging.getLogger("skilldeck.serve")


class Caretaker:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._ports = supervisor.driver.ports
        self._store = self._ports.store
        self._silent_since: dict[str, float] = {}  # by owner
        self._not_ours: set[str] = set()  # answered runs that this server must not, or cannot, go on with
        self._has_decisions = True  # some may have been made while no server ran

    @asynccontextmanager
    async def at_work(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._do_rounds())
        try:
            yield
        finally:
            task.cancel()

    async def _do_rounds(self) -> None:
        with self._store.signals.watching(DECIDED) as decided:
            while not self._supervisor.stopping:
                self._has_decisions |= decided.is_set()
                decided.clear()
                try:
                    await self._close_abandoned()
                    await close_expired(self._ports)
                    if self._has_decisions:
                        await self._go_on_with_answered()
                except (StoreError, NoRoom):
                    self._silent_since.clear()  # the others were probably cut off too
                except Exception:
                    _log.exception("The maintenance of stored runs failed.")
                with suppress(TimeoutError):
                    await asyncio.wait_for(decided.wait(), ROUND_SECONDS)

    async def _go_on_with_answered(self) -> None:
        answered = await self._store.run(self._store.approvals.answered_runs)
        self._not_ours &= set(answered)
        for run_id in answered:
            if run_id not in self._not_ours and not await self._go_on_with(run_id):
                self._not_ours.add(run_id)
        self._has_decisions = False

    async def _go_on_with(self, run_id: str) -> bool:
        run = await self._store.run(partial(self._store.runs.get, run_id))
        if not run.spec.served:  # the program that began it has its own model and functions
            return False
        try:
            await self._supervisor.resume(run_id, only_if_paused=True)
        except (StoreError, NoRoom):
            raise
        except SkilldeckError as error:
            _log.warning("Run %s is decided, but this server cannot resume it: %s", run_id, error)
            return False
        return True

    async def _close_abandoned(self) -> None:
        if self._store.database.is_away():
            self._silent_since.clear()
            return
        began = time.monotonic()
        abandoned = await self._store.run(self._runs_of_silent_owners)
        now = time.monotonic()
        if now - began > ROUND_SECONDS:
            self._silent_since.clear()  # it was the store that was silent
        self._silent_since = {owner: self._silent_since.get(owner, now) for owner in abandoned}
        allowed = SILENCE_SECONDS if self._ports.settings.database else 0
        for owner, run_ids in abandoned.items():
            if now - self._silent_since[owner] >= allowed:
                for run_id in run_ids:
                    await self._close(run_id)

    async def _close(self, run_id: str) -> None:
        try:
            await close_if_abandoned(self._ports, run_id)
        except StoreError:
            raise
        except Exception:  # one odd journal must not hold up the rest
            _log.exception("Run %s could not be closed cleanly.", run_id)

    def _runs_of_silent_owners(self) -> dict[str, list[str]]:
        claims = claims_by_owner(self._store.database)
        return {owner: runs for owner, runs in claims.items() if not self._store.runs.is_driven(owner)}
