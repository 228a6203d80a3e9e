"""Waiting for decisions, for the sync and the async deck."""

from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing
from queue import SimpleQueue

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.run import Run, Update
from skilldeck.deck.bridge import Bridge
from skilldeck.deck.typed import typed
from skilldeck.host.driver import Driver
from skilldeck.host.specs import run_name, string
from skilldeck.store.waiting import latest_update


async def wait_for(driver: Driver, run_id: str, timeout: float | None, user: str | None) -> Run:
    from skilldeck.host.updates import outcome

    if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
        raise SkilldeckError(f"`timeout` must be a number of seconds, not {timeout!r:.80}.")
    return await outcome(driver, run_name(run_id), user and string(user, "user"), timeout, resume=True)


async def updates_of(
    driver: Driver, user: str | None, session: str | None, after: int | None
) -> AsyncGenerator[Update, None]:
    from skilldeck.host.updates import Updates

    store = driver.ports.store
    if after is None:
        after = await store.run(lambda: latest_update(store.database))
    if not isinstance(after, int) or not 0 <= after < 2**63:
        raise SkilldeckError(f"`after` must be the `cursor` of an update, or 0, not {after!r:.80}.")
    listener = Updates(driver, user and string(user, "user"), session and string(session, "session"), resume=True)
    async with aclosing(listener.after(after)) as updates:
        async for update in updates:
            yield Update(cursor=update.cursor, run=typed(update.run))


def one_by_one(bridge: Bridge, updates: AsyncGenerator[Update, None]) -> Generator[Update, None, None]:
    found: SimpleQueue[Update | None] = SimpleQueue()

    async def listen() -> None:
        async with aclosing(updates):
            async for update in updates:
                found.put(update)

    job = bridge.submit(listen())
    job.when_done(lambda: found.put(None))
    try:
        yield from iter(found.get, None)
        job.result()
    finally:
        job.stop()
