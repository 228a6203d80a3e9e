"""A request with an `idempotency_key` begins one run, however often and from however many processes it is sent."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from skilldeck.core.data import digest
from skilldeck.core.run import Event, Run, RunSpec
from skilldeck.host.events import EventFollower
from skilldeck.store import idempotency
from skilldeck.store.journal import INTERRUPTED
from skilldeck.store.runs import StoredRun
from skilldeck.store.signals import owner_topic, run_topic
from skilldeck.store.store import Store

Emit = Callable[[Event], None]


class Ways(NamedTuple):
    """A driver's ways to come by a run."""

    begin: Callable[[], Awaitable[Run]]
    go_on: Callable[[str], Awaitable[Run]]
    load: Callable[[str], Awaitable[Run]]


def asked_in(spec: RunSpec) -> list[object]:
    """What must be the same when a key comes again."""
    asked: list[object] = [spec.kind, spec.request, spec.arguments, spec.version, spec.session, spec.model]
    return [*asked, spec.only, spec.tags, spec.history, *given_with(spec)]


def given_with(spec: RunSpec) -> list[object]:
    """What the application gave beside the request. Empty if nothing, so that stored keys still match."""
    given: list[object] = [spec.instructions, spec.context, spec.output_schema, spec.attachments]
    return given if any(given) else []


async def start_once(store: Store, spec: RunSpec, emit: Emit | None, ways: Ways) -> Run:
    """The run that the spec's key stands for. If that is an earlier one, wait for it, or go on where it crashed."""
    database = store.database
    key = idempotency.Key(spec.user or "", spec.idempotency_key, digest(asked_in(spec)))
    release = partial(idempotency.release_unless_begun, database, spec.id)
    while True:
        holder = await database.run(partial(idempotency.claim, database, key, spec.id), if_abandoned=release)
        if holder.run == spec.id:
            try:
                return await ways.begin()
            finally:
                database.eventually(release)
        if holder.has_begun:
            break
        with store.signals.watching(run_topic(holder.run), owner_topic(holder.owner)) as news:
            if await store.run(partial(idempotency.is_starting, database, holder)):
                await news.wait()

    run = await _follow(store, holder.run, emit)
    if run.status == "running" or run.ending == INTERRUPTED:
        return await ways.go_on(holder.run)
    return await ways.load(holder.run)


async def _follow(store: Store, run_id: str, emit: Emit | None) -> StoredRun:
    """Until no process drives the run. Its events come from the journal."""
    read = partial(store.runs.get, run_id)
    follower = await store.run(lambda: EventFollower(store, read().spec))
    if emit:
        emit(Event(type="start", run_id=run_id))
    while True:
        owner = (await store.run(read)).owner
        with store.signals.watching(run_topic(run_id), owner_topic(owner or "")) as news:
            run = await store.run(read)
            is_driven = await store.run(partial(store.runs.is_driven, run.owner))
            if emit:
                for event in await store.run(follower.news):
                    emit(event)
            if not is_driven:
                return run
            if run.owner == owner:
                await news.wait()
