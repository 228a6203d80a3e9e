"""The rule for writes: which may begin, which gets an earlier result, and which must wait or ask a person."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from skilldeck.core.effects import Outcome, Prepared
from skilldeck.core.errors import final_failure
from skilldeck.core.run import RunSpec
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.engine.results import already_waits
from skilldeck.store import approvals, ledger
from skilldeck.store.database import Unmet
from skilldeck.store.journal import Journal
from skilldeck.store.ledger import Entry
from skilldeck.store.signals import owner_topic, run_topic
from skilldeck.store.vault import under_different_keys

_DECIDED = final_failure(
    "outcome_unknown",
    tr("This write may already have happened, and a person has dealt with that, so it did not run."),
)


def request_and_origin(spec: RunSpec, key: str) -> tuple[str, str]:
    return ledger.request_and_origin(spec.message_id or spec.id, spec.id, key)


class WriteGuard:
    """For one attempt at one write. `key` is that of the step which will hold its outcome.

    A preset or workflow `has_steps`: it is in doubt only if it stopped after one of them had begun.
    """

    def __init__(
        self,
        journal: Journal,
        key: str,
        call: Prepared,
        *,
        repeatable: bool,
        has_steps: bool = False,
        confirmed: Sequence[str] = (),
        overruled: Sequence[str] = (),
        waits_for: str = "",
    ) -> None:
        self._journal = journal
        self._store = journal.store
        self._call = call
        self._repeatable = repeatable
        self._has_steps = has_steps
        self._is_approved = call.approval or call.confirm
        self._confirmed = confirmed
        self._overruled = overruled
        self._waits_for = waits_for
        self._asked_alike: set[tuple[str, str]] = set()  # calls, by run and key
        # A model rewords, so where one chose the arguments, other values may well be the same write.
        self._may_be_reworded = keys.origin(key) != keys.DIRECT_CALL
        # Two calls of a workflow may well share a step, such as taking the same amount. Equal calls are caught whole.
        self._is_step = keys.is_workflow_step(key)
        spec = journal.spec
        subject = ledger.subject(spec.scope, call.skill)
        self._write = ledger.Write(spec.id, key, subject, journal.fingerprint(call), *request_and_origin(spec, key))

    async def begin(self) -> Outcome | None:
        """Enter the write in the ledger, durably, and give None. Or give the outcome that stands in its place."""
        while True:
            found, outcome = await self._examine()
            if outcome or self._journal.must_stop:
                return outcome
            with suppress(Unmet):  # an equal write has just begun, so look again
                await self._enter(found)
                return None

    async def check(self) -> Outcome | None:
        """What `begin` would give just now, with nothing entered."""
        _, outcome = await self._examine()
        return outcome

    async def join(self) -> Outcome | None:
        """If an equal write is running, wait for it, and give its outcome if it was made."""
        outcome = await self.check()
        if outcome is None or not outcome.waits_for:
            return None
        self._waits_for = outcome.waits_for
        outcome = await self.check()
        return outcome if outcome and outcome.already_made else None

    def end(self, state: ledger.State) -> None:
        """It goes with the journal's next save, so the ledger and the outcome cannot disagree."""
        self._journal.add(ledger.end(self._write.run, self._write.key, state))

    async def _examine(self) -> tuple[ledger.Findings, Outcome | None]:
        while True:
            found = await self._look()
            running = await self._running(list(found.entries.values()))
            if self._waits_for not in running:
                return found, await self._objection(found.entries, running)
            await self._wait(found.entries[self._waits_for])

    async def _look(self) -> ledger.Findings:
        names = [*self._confirmed, *([self._waits_for] if self._waits_for else ())]
        # The steps of a workflow that was called directly are all meant, whatever else has been made.
        is_direct_step = self._is_step and not self._may_be_reworded
        statements = ledger.look_up(self._write, names, with_made=not self._repeatable and not is_direct_step)
        return ledger.findings(await self._journal.save(*statements))

    async def _running(self, entries: Sequence[Entry]) -> set[str]:
        """The names of those that a living process is at work on."""
        owners = {}
        for entry in entries:
            if entry.state == "started" and entry.claim == entry.run_claim:
                owners[entry.name] = entry.owner
            elif entry.state == "open" and entry.run_owner and not self._waits_for_its_turn(entry):
                owners[entry.name] = entry.run_owner
        others = set(owners.values()) - {self._store.database.owner()}
        dead = await self._store.run(partial(self._dead_among, others)) if others else set()
        return {name for name, owner in owners.items() if owner not in dead}

    def _dead_among(self, owners: set[str]) -> set[str]:
        return {owner for owner in owners if not self._store.runs.is_driven(owner)}

    def _waits_for_its_turn(self, entry: Entry) -> bool:
        """Its run has been resumed, and stands behind this one in the conversation's queue."""
        return entry.run != self._write.run and entry.run_queue is not None and self._journal.spec.takes_turns

    async def _wait(self, entry: Entry) -> None:
        owner = entry.run_owner if entry.state == "open" else entry.owner
        with self._store.signals.watching(run_topic(entry.run), owner_topic(owner or "")) as news:
            found = await self._look()
            if found.entries.get(entry.name) == entry:
                await news.wait()

    async def _objection(self, entries: dict[str, Entry], running: set[str]) -> Outcome | None:
        write = self._write
        own = entries.pop(write.name, None)
        if own and not self._has_steps:  # this very step was begun before, and left no outcome
            self.end("unknown")
            return Outcome(in_doubt=(own.name,)) if own.state in ledger.IN_DOUBT else Outcome(failure=_DECIDED)
        if any(map(self._forbids, entries.values())):
            return Outcome(failure=_DECIDED)
        twins = [entry for entry in entries.values() if self._is_equal(entry) and entry.origin != write.origin]
        if self._is_step:
            twins = []
        for twin in twins:
            if twin.state == "made":
                return await self._outcome_of(twin)
        for twin in twins:
            if twin.name in running:
                return Outcome(waits_for=twin.name)
            if twin.state == "open" and (twin.run_status == "paused" or self._waits_for_its_turn(twin)):
                return Outcome(failure=already_waits(twin.run))
        if entries and self._call.approval and not self._may_be_reworded:
            await self._find_those_asked_alike()
        doubts = [entry.name for entry in entries.values() if entry.name not in running and self._casts_doubt(entry)]
        return Outcome(in_doubt=tuple(doubts)) if doubts else None

    async def _find_those_asked_alike(self) -> None:
        """A caller who sends a call again gives its first values, whatever an approver has made of them."""
        own_question = keys.approve(keys.parent(self._write.key))
        [rows] = await self._journal.save(approvals.asked_alike(self._write.run, own_question))
        self._asked_alike = {(run, keys.parent(key)) for run, key in rows if run != self._write.run}

    def _forbids(self, entry: Entry) -> bool:
        """A person has spoken on it already."""
        if entry.name in self._overruled:  # this very call settled it, and then stopped to ask its user
            return False
        if entry.name in self._confirmed and entry.state in ("settled", "withheld"):
            return self._is_equal(entry)  # two runs asked about it, and the other got its answer first
        return entry.state == "withheld" and entry.request == self._write.request and self._could_be_the_same(entry)

    def _casts_doubt(self, entry: Entry) -> bool:
        if entry.name in self._confirmed:
            return False
        if entry.state == "made":
            # For another message, while this run was stopped. Its model chose this call without knowing of that.
            is_direct = ledger.place_of(entry.origin)[1] == keys.DIRECT_CALL
            is_news = entry.request != self._write.request and not is_direct
            is_covered = self._is_approved or self._has_steps  # by a person's word, or by the same check of each step
            return is_news and not is_covered and self._could_be_the_same(entry)
        if entry.state == "open":
            goes_on = entry.run_status == "paused" or self._waits_for_its_turn(entry)
            return bool(entry.steps_begun) and not goes_on and self._could_be_the_same(entry)
        if entry.state == "passed":
            return entry.request == self._write.request and self._is_equal(entry)
        return entry.state in ledger.IN_DOUBT and self._could_be_the_same(entry)

    def _could_be_the_same(self, entry: Entry) -> bool:
        is_known = bool(entry.origin)  # of one whose run was pruned long ago, only the fingerprint is left
        if under_different_keys(entry.fingerprint, self._write.fingerprint):  # so they cannot be compared
            return True
        if (entry.run, keys.parent(entry.key)) in self._asked_alike:
            return True
        return self._is_equal(entry) or (self._may_be_reworded and is_known and entry.origin != self._write.origin)

    def _is_equal(self, entry: Entry) -> bool:
        if entry.fingerprint == self._write.fingerprint:
            return True
        if entry.origin:
            return False
        scope, call = self._journal.spec.scope, self._call
        return entry.fingerprint == ledger.format_1_fingerprint(scope, call.skill, call.arguments)

    async def _outcome_of(self, entry: Entry) -> Outcome:
        step = await self._store.run(partial(self._store.runs.step, entry.run, entry.key))
        first: Outcome = step.result if step else Outcome(failure=_DECIDED)
        where = tr("this run") if entry.run == self._write.run else tr("run {run}", run=entry.run)
        return replace(
            first,
            notes=(tr("not run: the same write was made in {where}", where=where),),
            already_made=True,
            rulings=(),
        )

    async def _enter(self, found: ledger.Findings) -> None:
        write, run = self._write, self._journal.run
        state: ledger.State = "open" if self._has_steps else "started"
        statements = ledger.enter(write, state, run.claim or "", self._store.database.owner(), found.latest)
        for name in self._confirmed:
            is_replaced = name in found.entries and self._is_equal(found.entries[name])
            statements.append(ledger.decide(name, "settled" if is_replaced else "passed", write.request))
        await self._journal.save(*statements, durable=not self._has_steps)
