"""`concurrency` and `rate_limit`, for every kind of skill. They are kept in the store, so they span processes."""

import asyncio
import math
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

from skilldeck.core.data import digest
from skilldeck.core.effects import Enclosing
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.rates import Rate, Rates, parse_rates
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.execution.work import Work
from skilldeck.store import places, starts
from skilldeck.store.database import StoreError
from skilldeck.store.journal import Journal
from skilldeck.store.places import Place, Standing
from skilldeck.store.signals import owner_topic, run_topic

_REJOIN_SECONDS = 30.0
_STUCK = Failure(
    "timeout",
    tr("The skill did not start, as earlier attempts that were given up on fill its `concurrency`."),
    tr("Tell the user, or try later."),
    advice=tr("Try later."),
    rule="concurrency",
)


class Throttle:
    """For the calls of one run. A method that waits gives a `Failure` if the call must not start."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._store = journal.store
        self._database = journal.store.database
        self._ranks: dict[Place, int] = {}  # of the places that are held

    @asynccontextmanager
    async def place_to_run(self, skill: Skill, within: Sequence[Enclosing], work: Work) -> AsyncIterator[Place | None]:
        """A place for a runner's call, yet to be waited for. It is given up at the end, or once `work` has ended."""
        own = None
        if _needs_a_place(skill.id, skill.concurrency, within):
            own = Place(os.urandom(8).hex(), skill.id, self._database.owner(), self._journal.spec.id)
        try:
            yield own
        finally:
            try:
                if work.goes_on:
                    await self._keep_for(work, [own, *(self._place_of(each.skill, each.key) for each in within)])
            finally:
                if own:
                    self._ranks.pop(own, None)
                    self._database.eventually(partial(places.leave, self._database, [own.id]))

    def place_for_steps(self, skill: Skill, call_key: str, within: Sequence[Enclosing]) -> Place | None:
        """A place for a call that the engine carries out. It lasts until `leave`, or until the run stops."""
        if not _needs_a_place(skill.id, skill.concurrency, within):
            return None
        return self._place_of(skill.id, call_key)

    async def admit(self, skill: Skill, place: Place | None, notes: list[str]) -> Failure | None:
        rates = parse_rates(skill.rate_limit) if skill.rate_limit else Rates()
        # One user's own limit comes first, so that they do not wait for it in a place that others could use.
        own = await self._book(skill, rates.per_user, notes) if rates.per_user else None
        if isinstance(own, Failure):
            return own
        refusal = None
        # The place comes next, or calls that had waited for one could start in a burst, over the shared rate.
        if place and skill.concurrency and not await self._take(place, skill.concurrency, _patience(skill), notes):
            refusal = _STUCK
        elif rates.shared:
            shared = await self._book(skill, rates.shared, notes)
            refusal = shared if isinstance(shared, Failure) else None
        if refusal and own:
            await self._store.run(partial(starts.give_back, self._database, own))
        return refusal

    async def pace(self, skill: Skill, notes: list[str]) -> Failure | None:
        """Before a retry, which has its place already."""
        return await self.admit(skill, None, notes)

    async def _book(self, skill: Skill, rate: Rate, notes: list[str]) -> starts.Booking | Failure:
        """Wait for a rate limit. Where that would take longer than the skill's time-out, refuse at once."""
        window = starts.window_of(skill.id, self._journal.spec.user) if rate.is_per_user else skill.id
        book = partial(starts.book, self._database, window, rate.calls, rate.seconds, _patience(skill))
        booking = await self._store.run(book)
        if not booking.made:
            message = tr("The skill is over its rate limit of {rate}, so it did not run.", rate=rate.written)
            return Failure(
                "limit",
                message,
                tr("It can run again in {wait} seconds.", wait=math.ceil(booking.wait)),
                rule="rate_limit",
            )
        if booking.wait > 0:
            notes.append(tr("waited {wait:.2f} s for the rate limit of {rate}", wait=booking.wait, rate=rate.written))
            await asyncio.sleep(booking.wait)
        return booking

    async def rejoin(self, within: Sequence[Enclosing], notes: list[str]) -> Failure | None:
        """Before a step: the presets and workflows round it gave up their places if the run has paused since."""
        for depth, each in enumerate(within):
            if each.concurrency and _needs_a_place(each.skill, each.concurrency, within[:depth]):
                place = self._place_of(each.skill, each.key)
                if place not in self._ranks and not await self._take(place, each.concurrency, _REJOIN_SECONDS, notes):
                    return _STUCK
        return None

    async def leave(self, skill_id: str, call_key: str) -> None:
        place = self._place_of(skill_id, call_key)
        self._ranks.pop(place, None)
        await self._store.run(partial(places.leave, self._database, [place.id]))

    def _place_of(self, skill_id: str, call_key: str) -> Place:
        run = self._journal.run
        return Place(digest([run.claim, call_key]), skill_id, run.owner or "", run.spec.id, run.claim or "")

    async def _take(self, place: Place, limit: int, patience: float, notes: list[str]) -> bool:
        standing = await self._look(place, limit)
        if standing.waits_for:
            began = time.monotonic()
            standing = await self._wait(place, limit, patience, standing)
            if standing.waits_for:
                await self._store.run(partial(places.leave, self._database, [place.id]))
                return False
            await self._store.run(partial(places.announce_start, self._database, place))
            waited = time.monotonic() - began
            notes.append(
                tr(
                    "waited {waited:.2f} s for the concurrency of {skill}, which is {limit}",
                    waited=waited,
                    skill=place.skill,
                    limit=limit,
                )
            )
        self._ranks[place] = standing.rank
        return True

    async def _wait(self, place: Place, limit: int, patience: float, standing: Standing) -> Standing:
        """Calls that run have time-outs of their own, so only the wait for overdue work is limited."""
        deadline = None
        while standing.waits_for:
            now = asyncio.get_running_loop().time()
            if not standing.is_stuck:
                deadline = None
            elif deadline is None:
                deadline = now + patience
            elif now >= deadline:
                break
            with self._store.signals.watching(*_topics(place, standing)) as news:
                before, standing = standing, await self._look(place, limit)
                if standing == before and not await self._clear_out_the_dead(standing.waits_for):
                    with suppress(TimeoutError):
                        async with asyncio.timeout_at(deadline):
                            await news.wait()
                    standing = await self._look(place, limit)
        return standing

    async def _look(self, place: Place, limit: int) -> Standing:
        leave = partial(places.leave, self._database, [place.id])
        return await self._database.run(partial(places.join, self._database, place, limit), if_abandoned=leave)

    async def _clear_out_the_dead(self, ahead: Sequence[Place]) -> bool:
        by_owner = {each.owner: each for each in ahead if each.owner != self._database.owner()}
        for owner, place in by_owner.items():
            if not await self._store.run(partial(self._store.runs.is_driven, owner)):
                await self._store.run(partial(places.clear_out, self._database, place))
                return True
        return False

    async def _keep_for(self, work: Work, held: Sequence[Place | None]) -> None:
        """Work that was given up on still loads whatever the limits are there to protect."""
        database = self._database
        for place in held:
            if place and place in self._ranks:
                overdue = place._replace(id=os.urandom(8).hex(), owner=database.owner(), claim="")
                keep = partial(self._keep_until_done, work, overdue, self._ranks[place])
                with suppress(StoreError):
                    await database.run(keep, if_abandoned=keep)

    def _keep_until_done(self, work: Work, place: Place, rank: int) -> None:
        places.keep_for_overdue_work(self._database, place, rank)
        work.when_done(partial(self._database.eventually, partial(places.leave, self._database, [place.id])))


def _needs_a_place(skill_id: str, concurrency: int | None, within: Sequence[Enclosing]) -> bool:
    """One version of a skill may call another, and must not wait for itself."""
    return bool(concurrency) and not any(each.skill == skill_id and each.concurrency for each in within)


def _patience(skill: Skill) -> float:
    return skill.timeout or KINDS[skill.kind].default_timeout


def _topics(place: Place, standing: Standing) -> set[str]:
    topics = {places.overdue_topic(place.skill)}
    for ahead in standing.waits_for:
        topics |= {places.place_topic(ahead.id), owner_topic(ahead.owner)}
        if ahead.claim:
            topics.add(run_topic(ahead.run))
    return topics
