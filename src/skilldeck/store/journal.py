"""Writing one run's journal, for as long as this process holds the claim on it."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from skilldeck.core.effects import Decision, Outcome, Prepared, Remember
from skilldeck.core.errors import Conflict, Failure
from skilldeck.core.messages import Usage
from skilldeck.core.run import Ending, RunSpec
from skilldeck.core.translatable import tr
from skilldeck.engine.scope import CallerLeft
from skilldeck.store import claims, revisions, run_terms, sessions
from skilldeck.store.database import Row, Statement, StoreError, Unmet, insert
from skilldeck.store.departures import CALLER_LEFT
from skilldeck.store.run_secrets import RunSecrets
from skilldeck.store.runs import Step, StoredRun
from skilldeck.store.sealing import Content
from skilldeck.store.secrets import LATEST_SECRET
from skilldeck.store.signals import TEMPORAL_OWNER, conversation_topic, run_topic, stop_topic
from skilldeck.store.store import Store
from skilldeck.store.untrusted import HAS_UNTRUSTED, note_untrusted
from skilldeck.store.waiting import none_unfinished

CANCELLED = Ending("cancelled", failure=Failure("cancelled", tr("The run was cancelled.")))
INTERRUPTED = Ending(
    "failed",
    None,
    "interrupted",
    Failure("cancelled", tr("The process that drove this run stopped."), tr("Resume the run.")),
)


class RunLost(Exception):
    """Another process has taken the run over, so this one must stop."""


class Journal:
    """Steps gather in memory, and `save` sends them together. Save before anything is done in the outside world."""

    def __init__(self, store: Store, run: StoredRun, steps: Iterable[Step] = ()) -> None:
        self.store = store
        self.run = run
        self.steps = {step.key: step for step in steps}
        self.sealing = RunSecrets(store, run.spec)
        self.secrets = self.sealing.mask
        self.ahead: claims.Ahead | None = None  # as of the claim, or the last `look_ahead`
        self.must_stop = False  # it is to be cancelled, or has been lost
        self.has_untrusted = False  # its conversation holds text that strangers can write
        self.topics_at_end: list[str] = []  # to be announced with the ending
        self.is_silenced = False  # a person has taken its session over
        self._caller_left = False
        self._release_in_force: str | None = None  # as of the store's last answer
        self._has_news = False  # others wait for something that is not saved yet
        self.on_stop: Callable[[], None] = lambda: None
        self.on_saved: Callable[[Step], None] = lambda step: None
        self._unsaved: list[Statement] = []
        self._unsaved_steps: list[Step] = []
        self._exchange: list[Statement] = []
        self._saving = asyncio.Lock()

    @classmethod
    async def begin(
        cls, store: Store, spec: RunSpec, owner: str, steps: Sequence[Step] = (), secrets: Sequence[str] = ()
    ) -> "Journal":
        """Put a new run on record, with any steps that were taken elsewhere, and the secrets that it is given.

        A message that does not know that it `follows_unfinished` runs is `Unmet` if it does.
        """
        run = StoredRun(spec, "running", owner, time.time(), 0, Usage(), claim=claims.new_claim())
        journal = cls(store, run, steps)
        journal.keep_secrets(secrets)
        alone = [none_unfinished(spec)] if spec.takes_turns and not spec.follows_unfinished else []
        await journal._claim([*alone, *claims.create(run), *(_insertion(spec.id, step) for step in steps)])
        journal.run = journal.run._replace(release=journal._release_in_force)
        return journal

    @classmethod
    async def take_over(cls, store: Store, run: StoredRun, spec: RunSpec, owner: str) -> "Journal":
        """Take a run as it was just read. Of several processes that try at once, one succeeds."""
        taken = run._replace(spec=spec, status="running", owner=owner, ending=None, claim=claims.new_claim())
        journal = cls(store, taken)
        conflict = Conflict(
            tr("Run {run} is being run by another process.", run=spec.id), tr("Wait for it, or cancel it.")
        )
        if await store.run(partial(store.runs.is_driven, run.owner)):
            raise conflict
        # Its last owner must stop, and those who wait for it must watch the new one.
        topics = [stop_topic(spec.id), run_topic(spec.id)] if run.claim else []
        try:
            await journal._claim(claims.take_over(run, taken), announce=topics)
        except Unmet:
            raise conflict from None
        await journal._read_steps()
        return journal

    @property
    def spec(self) -> RunSpec:
        return self.run.spec

    def record(self, step: Step) -> None:
        if isinstance(step.result, Prepared | Outcome | Decision):
            self.keep_secrets(step.result.secrets)
        if isinstance(step.result, Prepared) and step.result.untrusted:
            self.note_untrusted(self.spec.id)
        self.steps[step.key] = step
        self._unsaved.append(_insertion(self.spec.id, step))
        self._unsaved_steps.append(step)

    def add(self, *statements: Statement, announce: bool = False) -> None:
        """To go with the next save. Each must be safe to repeat."""
        self._unsaved += statements
        self._has_news = self._has_news or announce

    def note_untrusted(self, run_id: str) -> None:
        """That run has brought untrusted text into this conversation."""
        self.has_untrusted = True
        self.add(note_untrusted(self.spec.scope, run_id))

    def keep_secrets(self, values: Sequence[str]) -> None:
        self.sealing.keep(values)

    def fingerprint(self, call: Prepared) -> str:
        """As the store may hold it."""
        return self.sealing.digest_for_store(call.fingerprint, call.arguments)

    def remember(self, exchange: Remember) -> None:
        """The run's part of its session's history. It is written when the run stops, whatever else is lost."""
        self._exchange = [sessions.append(self.spec, exchange)]

    async def save(self, *statements: Statement, durable: bool = False, announce: bool = False) -> list[list[Row]]:
        """Send all that has gathered, then `statements`, and give the results of those. Raises `RunLost` or `Unmet`.

        With `announce`, others who wait for this run look again.
        """
        is_followed = self.spec.served or self.run.owner == TEMPORAL_OWNER
        async with self._saving:
            gathered, steps = list(self._unsaved), list(self._unsaved_steps)
            batch = [claims.still_held(self.run), *gathered, *statements, _news(self.spec)]
            announce, self._has_news = announce or self._has_news, False
            topics = [run_topic(self.spec.id)] if announce or (is_followed and steps) else []
            try:
                results = await self.store.run(partial(self._send, batch, durable, topics))
            except Unmet:
                await self._confirm_claim()
                raise
            del self._unsaved[: len(gathered)], self._unsaved_steps[: len(steps)]
        for step in steps:
            self.on_saved(step)
        await self._hear(results[-1])
        return results[1 + len(gathered) : -1]

    async def save_if_needed(self) -> None:
        """Before the run acts. That is a safe point, where it stops if nobody waits for it any more."""
        await self.save_together()
        if self._caller_left:
            raise CallerLeft

    async def save_together(self) -> None:
        """Calls that run side by side come here at the same moment, and then share one batch."""
        if self._unsaved:
            await asyncio.sleep(0)
        if self._saving.locked():
            async with self._saving:  # the batch on its way may hold this call's steps
                pass
        if self._unsaved:
            await self.save()

    async def save_exchange(self) -> None:
        """For a host whose journal does not last until the run stops."""
        await self.save(*self._exchange)

    async def look_again(self) -> None:
        """Find out whether the run must stop, with no write and so no wait for a lock."""
        with suppress(RunLost, StoreError):
            await self._confirm_claim()
            await self._hear(await self._query(_news(self.spec)))

    async def look_ahead(self) -> None:
        await self.look_again()
        rows = await self._query(claims.ahead_of(self.spec))
        self.ahead = claims.Ahead(*rows[0]) if rows else None

    async def try_again(self, failed: Sequence[str], concluded: Sequence[str]) -> None:
        """Let a replay perform steps afresh. The `failed` stay in the trace, and the `concluded` go."""
        run_id = self.spec.id
        set_aside = "UPDATE steps SET key = key || '.' || seq WHERE run = ? AND key = ?"
        self.add(*(Statement(set_aside, (run_id, key)) for key in failed))
        self.add(*(Statement("DELETE FROM steps WHERE run = ? AND key = ?", (run_id, key)) for key in concluded))
        with self._abandoned_on_failure():
            await self.save()
        await self._read_steps()

    async def finish(self, ending: Ending, usage: Usage, *also: Statement) -> StoredRun:
        """Give up the claim. Raises `RunLost`, or `StoreError` and then keeps trying in the background.

        A run that would pause is cancelled instead, if that has been asked for. `also` are sent at most once.
        """
        ended = self._ended(ending, usage)
        batch = [claims.still_held(self.run), *self._unsaved, *self._exchange, *also, *self._release(ended, ending)]
        work = partial(self._send, batch, False, [*self._topics_of_ending(), *self.topics_at_end])
        try:
            await self.store.database.run(work, if_abandoned=partial(self._give_up, usage))
        except Unmet:
            with self._abandoned_on_failure():
                await self._confirm_claim()
            return await self.finish(CANCELLED, usage, *also)
        for step in self._unsaved_steps:
            self.on_saved(step)
        return ended

    def abandon(self, usage: Usage) -> None:
        """After the store has failed. A write whose outcome could not be saved is then in doubt."""
        self.store.database.eventually(partial(self._give_up, usage))

    def disown(self) -> None:
        """Its event loop has been closed under it, so leave it to be recovered as if this process had died."""

        def leave() -> None:
            with suppress(Unmet):
                self._send([claims.still_held(self.run), *claims.disown(self.run)], False, [run_topic(self.spec.id)])

        self.store.database.eventually(leave)

    def _give_up(self, usage: Usage) -> None:
        ended = self._ended(INTERRUPTED, usage)
        batch = [claims.still_held(self.run), *self._exchange, *self._release(ended, INTERRUPTED)]
        with suppress(Unmet):  # it has ended, or was never claimed
            self._send(batch, False, self._topics_of_ending())

    def _topics_of_ending(self) -> list[str]:
        topics = [run_topic(self.spec.id)]
        if self.spec.takes_turns:
            topics.append(conversation_topic(self.spec.scope))
        return topics

    def _release(self, ended: StoredRun, ending: Ending) -> list[Statement]:
        return [*claims.release(ended), run_terms.indexing(self.spec, ending, self.steps.values(), self.secrets)]

    def _ended(self, ending: Ending, usage: Usage) -> StoredRun:
        duration = time.time() - self.run.started
        return StoredRun(
            self.spec, ending.status, None, self.run.started, duration, usage, ending, release=self.run.release
        )

    async def _claim(self, statements: list[Statement], announce: Sequence[str] = ()) -> None:
        spec = self.spec
        batch = [*statements, _news(spec)]
        if spec.takes_turns:
            batch.append(claims.ahead_of(spec))
        if spec.takes_turns and spec.served:  # only a server's runs are followed step by step
            announce = [*announce, conversation_topic(spec.scope)]
        work = partial(self._send, batch, False, announce)
        results = await self.store.database.run(work, if_abandoned=partial(self._give_up, Usage()))
        news, *queue = results[len(statements) :]
        with self._abandoned_on_failure():
            await self._hear(news)
        if queue and queue[0]:
            self.ahead = claims.Ahead(*queue[0][0])

    async def _read_steps(self) -> None:
        with self._abandoned_on_failure():
            steps = await self.store.run(partial(self.store.runs.steps, self.spec.id))
        self.steps = {step.key: step for step in steps}

    @contextmanager
    def _abandoned_on_failure(self) -> Iterator[None]:
        """For work with the claim while the run is not being driven."""
        try:
            yield
        except BaseException:
            self.abandon(self.run.usage)
            raise

    async def _confirm_claim(self) -> None:
        if not await self._query(claims.still_held(self.run)):
            self._stop()
            raise RunLost

    async def _query(self, statement: Statement) -> list[Row]:
        return await self.store.run(partial(self.store.database.query, statement.sql, statement.parameters))

    def _send(self, batch: list[Statement], durable: bool, topics: Sequence[str]) -> list[list[Row]]:
        # One lock for the conversation orders its claims, its take-overs and its ledger.
        how = partial(self.store.database.batch, lock=self.spec.scope, durable=durable, announce=topics)
        return self.sealing.send(batch, how)

    async def _hear(self, news: list[Row]) -> None:
        [(cancel_requested, finishing, latest_secret, has_untrusted, *seen)] = news
        self.has_untrusted = self.has_untrusted or bool(has_untrusted)
        self.is_silenced = finishing not in (None, self.run.claim)
        revision = revisions.Revision(*seen)
        self.store.revisions.note(revision)
        self._release_in_force = revision.release
        self._caller_left = cancel_requested == CALLER_LEFT
        if cancel_requested and not self._caller_left:
            self._stop()
        if self.sealing.is_behind(latest_secret):
            await self.store.run(self.sealing.catch_up)

    def _stop(self) -> None:
        self.must_stop = True
        self.on_stop()


def _news(spec: RunSpec) -> Statement:
    """What every answer of the store brings along, so that nothing has to be asked by itself."""
    cancel_requested = "(SELECT cancel_requested FROM runs WHERE id = ?)"
    finishing = "(SELECT finishing FROM hand_offs WHERE scope = ?)"
    sql = f"SELECT {cancel_requested}, {finishing}, {LATEST_SECRET}, {HAS_UNTRUSTED}, {revisions.COLUMNS} FROM meta"
    scope = spec.scope
    return Statement(sql, (spec.id, scope, scope, scope))


def _insertion(run_id: str, step: Step) -> Statement:
    """The first record of a key stands."""
    row = {
        "run": run_id,
        "key": step.key,
        "kind": step.kind,
        "data": Content(step.result),
        "started": step.started,
        "duration": step.duration,
    }
    return insert("steps", row, "DO NOTHING")
