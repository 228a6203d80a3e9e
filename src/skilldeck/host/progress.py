"""What a running call says of its progress, as events. They are not journalled."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from skilldeck.core.masking import Mask, credentials_mask
from skilldeck.core.run import Event
from skilldeck.core.text import clip
from skilldeck.execution.executor import Execution

# A skill may report each of a million rows. After a burst, its events are thinned out.
_BURST = 100
_GAP_SECONDS = 0.1
_CHARACTERS = 1000


@contextmanager
def passing_on_progress(
    emit: Callable[[Event], None] | None, call: Execution, call_key: str, mask: Mask
) -> Iterator[None]:
    """Connects the call's `ctx.progress`, for any thread. A report after the end, as after a time-out, is dropped."""
    if emit is None:
        yield
        return
    loop = asyncio.get_running_loop()
    is_running = True
    sent, last_sent = 0, 0.0

    def announce(text: str, fraction: float | None) -> None:
        if is_running:
            shown = clip(mask(credentials_mask(call.injected)(text)), _CHARACTERS)
            run_id = call.context.request_id
            emit(Event(type="progress", run_id=run_id, text=shown, fraction=fraction, call_key=call_key))

    def report(text: str, fraction: float | None) -> None:
        nonlocal sent, last_sent
        now = time.monotonic()
        if sent >= _BURST and now - last_sent < _GAP_SECONDS:
            return
        sent, last_sent = sent + 1, now
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(announce, text, fraction)

    call.context = replace(call.context, _on_progress=report)
    try:
        yield
    finally:
        is_running = False
