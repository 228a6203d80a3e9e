"""A call's progress on a worker. It goes into the journal, which is where the run's watchers read."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from skilldeck.core.effects import Progress
from skilldeck.core.run import Event
from skilldeck.engine import keys
from skilldeck.host.driver import Emit
from skilldeck.store.database import StoreError, Unmet
from skilldeck.store.journal import Journal, RunLost
from skilldeck.store.runs import Step

# Each report is a row, so after a burst they are thinned out, the more the longer the call has run.
_BURST = 100
_LEAST_GAP_SECONDS = 1.0
_GAP_SHARE = 0.02


@asynccontextmanager
async def journalling_progress(journal: Journal) -> AsyncIterator[Emit]:
    """For one attempt at one call. Reports that are not saved by its end go with its outcome, and before it."""
    attempt, began = os.urandom(4).hex(), time.time()
    recorded, last_recorded = 0, began
    saving: asyncio.Task[None] | None = None
    has_news = False

    async def save() -> None:
        nonlocal has_news
        with suppress(RunLost, StoreError, Unmet):  # the call's own next save meets the same
            while has_news:
                has_news = False
                await journal.save()

    def record(event: Event) -> None:
        nonlocal recorded, last_recorded, saving, has_news
        now = time.time()
        gap = max(_LEAST_GAP_SECONDS, (now - began) * _GAP_SHARE)
        if event.type != "progress" or (recorded >= _BURST and now - last_recorded < gap):
            return
        key = keys.progress(event.call_key, attempt, recorded)
        journal.record(Step(key, "progress", Progress(event.text, event.fraction), now, 0))
        recorded, last_recorded, has_news = recorded + 1, now, True
        if saving is None or saving.done():
            saving = asyncio.create_task(save())

    try:
        yield record
    finally:
        if saving:
            await asyncio.wait([saving])
