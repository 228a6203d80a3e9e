"""Runs whose process has died, and a message's wait for its turn, which may be behind one of them."""

from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from skilldeck.core.effects import Approve, Effect, Leave, Load, Paused, Remember
from skilldeck.core.errors import Conflict, Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Ending
from skilldeck.core.translatable import tr
from skilldeck.engine.run import run as run_engine
from skilldeck.host.ports import Ports
from skilldeck.host.sequel import sequel
from skilldeck.host.views import total_usage
from skilldeck.store.database import Statement
from skilldeck.store.journal import INTERRUPTED, Journal, RunLost
from skilldeck.store.signals import owner_topic, run_topic


async def wait_for_turn(ports: Ports, journal: Journal) -> None:
    """Until the conversation's earlier messages have ended or paused."""
    while ahead := journal.ahead:
        with ports.store.signals.watching(run_topic(ahead.run), owner_topic(ahead.owner)) as news:
            await journal.look_ahead()
            if journal.ahead == ahead and not await close_if_abandoned(ports, ahead.run):
                await news.wait()


async def close_if_abandoned(ports: Ports, run_id: str) -> bool:
    """End a running run that no living process drives. It can be resumed. False if a process does drive it."""
    return await close(ports, run_id, INTERRUPTED, ("running",))


async def close(ports: Ports, run_id: str, ending: Ending, statuses: tuple[str, ...]) -> bool:
    """End a run that has one of `statuses`, unless it is being driven. What it did joins its conversation."""
    store = ports.store
    run = await store.run(lambda: store.runs.get(run_id))
    if run.status not in statuses:
        return True
    try:
        journal = await Journal.take_over(store, run, run.spec, store.database.owner())
    except Conflict:
        return False
    await wind_up(ports, journal, ending, waited=run.status == "paused")
    return True


async def wind_up(ports: Ports, journal: Journal, ending: Ending, *also: Statement, waited: bool = False) -> None:
    """End a run that this process has claimed, with no further step. Replaying it gives its part of the history."""
    try:
        if journal.spec.takes_turns:
            with suppress(_EndOfJournal, Paused):
                await run_engine(_Recorded(ports, journal, ending.failure if waited else None), journal.spec, KINDS)
        also += tuple(await sequel(journal, ending, journal.steps.values(), waited=waited))
    finally:
        with suppress(RunLost):
            await journal.finish(ending, total_usage(journal.steps.values()), *also)


def _as_ended(effect: Approve, failure: Failure) -> Failure:
    if effect.doubts:
        return replace(
            failure, message=tr("{message} An earlier attempt may have taken effect.", message=failure.message)
        )
    return failure


class _EndOfJournal(Exception):
    pass


class _Recorded:
    """A host that only replays. Where the journal ends, the engine hands over its messages, as at any other stop."""

    def __init__(self, ports: Ports, journal: Journal, ended_by: Failure | None) -> None:
        """`ended_by` is what becomes of the calls that waited for a person."""
        self._ended_by = ended_by
        self._ports = ports
        self._journal = journal

    async def perform(self, key: str, effect: Effect) -> Any:
        if isinstance(effect, Load):
            catalogs = self._ports.catalogs
            return await self._ports.consult(lambda: catalogs.current().version(effect.skill, effect.version))
        if isinstance(effect, Remember):
            return self._journal.remember(effect)
        if isinstance(effect, Leave):
            return None
        if key not in self._journal.steps:
            if isinstance(effect, Approve) and self._ended_by:
                raise Paused(_as_ended(effect, self._ended_by))
            raise _EndOfJournal
        return self._journal.steps[key].result
