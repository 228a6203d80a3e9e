"""Questions that close with no answer: they are withdrawn, expire, or are asked again. Their run then ends for good."""

import time
from functools import partial

from skilldeck.core.effects import Decision
from skilldeck.core.question import Lapse
from skilldeck.core.run import Ending
from skilldeck.core.wording import say
from skilldeck.engine.results import lapsed
from skilldeck.host import recovery
from skilldeck.host.ports import Ports


async def lapse(ports: Ports, run_id: str, how: Lapse, *, said: str = "") -> bool:
    """False if the run no longer waits. `said` is the user's message that brought this about."""
    store = ports.store
    run = await store.run(partial(store.runs.get, run_id))
    decision = Decision(False, "" if how == "expired" else run.spec.user or "", lapse=how, said=said)
    mask = await store.run(partial(store.secrets.mask, run.spec))
    if not await store.run(partial(store.approvals.lapse, run.spec, decision, mask)):
        return False
    await close_if_lapsed(ports, run_id)
    return True


async def close_if_lapsed(ports: Ports, run_id: str) -> bool:
    """End a paused run that has such a question. False if it has none."""
    store = ports.store
    questions = await store.run(partial(store.approvals.of_run, run_id))
    now = time.time()
    for asked in questions:
        how = asked.lapse(now)
        if how is None or asked.run_status != "paused":
            continue
        if asked.decision is None:
            return await lapse(ports, run_id, how)
        run = await store.run(partial(store.runs.get, run_id))
        text = say(how, asked.question.language) if run.spec.answers_in_text else None
        await recovery.close(ports, run_id, Ending("cancelled", text, how, lapsed(how)), ("paused",))
        return True
    return False


async def close_expired(ports: Ports) -> None:
    for run_id in await ports.store.run(ports.store.approvals.expired_runs):
        await close_if_lapsed(ports, run_id)
