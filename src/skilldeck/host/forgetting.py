"""Forgetting a user: stopping their runs, erasing their records, and clearing the files that held those."""

import asyncio
from functools import partial
from pathlib import Path

from skilldeck.core.sessions import Forgotten
from skilldeck.host.driver import Driver
from skilldeck.host.sessions import stop_runs
from skilldeck.host.specs import identifier
from skilldeck.store.forgetting import erase_user, unfinished_runs


async def forget(driver: Driver, home: Path, user: str, by: str = "") -> Forgotten:
    """If it is cut short, doing it again finishes it."""
    identifier(user, "user")
    actor = by and identifier(by, "by")
    store = driver.ports.store
    forgotten = None
    while forgotten is None:
        await stop_runs(driver, await store.run(partial(unfinished_runs, store.database, user)), None)
        # On threads, as these take too long for `store.run`, which may work on the loop itself.
        forgotten = await asyncio.to_thread(erase_user, store, home / "media", user, actor)
    await asyncio.to_thread(driver.ports.index.erase_remains)
    await asyncio.to_thread(store.database.erase_remains, thoroughly=True)
    return forgotten
