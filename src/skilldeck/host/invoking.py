"""The second half of every call: authorised again, throttled, entered in the ledger, run, and its result checked."""

import asyncio
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.effects import (
    Approve,
    Authorise,
    Conclude,
    Decision,
    Enclosing,
    Invoke,
    Leave,
    Note,
    Outcome,
    Prepared,
    retries_within,
    timeout_within,
)
from skilldeck.core.errors import SKILLS_OWN_FAULT, Failure
from skilldeck.core.files import lending
from skilldeck.core.kind_table import KINDS
from skilldeck.core.rules import Ruling
from skilldeck.core.run import Event
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import joined, tr
from skilldeck.engine import keys
from skilldeck.execution.executor import Execution
from skilldeck.execution.prepare import asks_for_approval, asks_to_confirm, authorise, is_rolled_back
from skilldeck.execution.throttle import Throttle
from skilldeck.execution.work import Work
from skilldeck.host.attachments import files_for_call, keep_returned
from skilldeck.host.guarding import Guards, context_of
from skilldeck.host.handing_off import HandOff
from skilldeck.host.idempotency_keys import IdempotencyKey
from skilldeck.host.ports import Ports
from skilldeck.host.progress import passing_on_progress
from skilldeck.host.questions import decision_on
from skilldeck.host.rules import now_needs_approval
from skilldeck.host.secrecy import refusal_over_secrets
from skilldeck.host.writes import WriteGuard
from skilldeck.registry.overlays import SkillRules
from skilldeck.store import ledger, streaks
from skilldeck.store.journal import Journal
from skilldeck.store.places import Place
from skilldeck.store.runs import Step

_STATES: dict[str, ledger.State] = {"yes": "made", "no": "settled", "maybe": "unknown"}  # by whether it happened
# A call that ends so says nothing of whether its skill works.
_DID_NOT_RUN = ("denied", "repeated", "unavailable")


class _Cleared(NamedTuple):
    """A call as the deck stands now, which may be days after it was prepared."""

    skill: Skill  # with the `timeout` and `retries` that hold for this call
    repeatable: bool
    refusal: Failure | None
    rules: SkillRules | None


class Calls:
    """Those of one run."""

    def __init__(self, ports: Ports, journal: Journal, emit: Callable[[Event], None] | None = None) -> None:
        self._ports = ports
        self._emit = emit
        self._journal = journal
        self._spec = journal.spec
        self._guards = Guards(ports, journal)
        self._throttle = Throttle(journal)

    async def approve(self, key: str, effect: Approve) -> Decision:
        cleared = await self._ports.consult(partial(self._clear, effect.call, effect.within))
        call = effect.call
        # As when the user clicks again after the approval.
        if effect.question.reason in ("approval", "confirm") and call.effect == "write":
            has_steps = KINDS[call.kind].interpreted
            guard = WriteGuard(self._journal, key, call, repeatable=cleared.repeatable, has_steps=has_steps)
            if first := await guard.join():
                return Decision(False, first=first)
        return await decision_on(self._ports, self._journal, key, effect, cleared.skill, repeatable=cleared.repeatable)

    async def invoke(self, key: str, effect: Invoke, record: Callable[[Outcome], None]) -> Outcome:
        notes: list[str] = []
        cleared = await self._clear_to_start(effect, notes)
        guard = None
        if effect.call.effect == "write":
            guard = WriteGuard(
                self._journal,
                key,
                effect.call,
                repeatable=cleared.repeatable,
                confirmed=effect.confirmed,
                overruled=effect.overruled,
                waits_for=effect.waits_for,
            )
        files = await files_for_call(self._journal, effect.call.arguments)
        work = Work()
        rulings: list[Ruling] = []
        async with self._throttle.place_to_run(cleared.skill, effect.within, work) as place:
            outcome = await self._admit(effect, cleared, guard, place, notes, rulings)
            if outcome:
                outcome = await self._guards.after(effect.call_key, effect.call, outcome)
            if outcome is None:
                idempotency_key = IdempotencyKey(self._journal, effect, cleared.skill, repeatable=cleared.repeatable)
                context = context_of(self._spec, await idempotency_key.choose())
                if effect.answers:
                    context = replace(context, answers=deepcopy(effect.answers))
                execution = Execution(cleared.skill, effect.call.arguments, context, work, notes)
                hand_off = HandOff(self._journal, execution)
                with lending(files), passing_on_progress(self._emit, execution, effect.call_key, self._journal.secrets):
                    outcome = await self._run(effect, execution, guard)
                hand_off.take_effect(outcome)
                keep_returned(self._journal, execution.returned_files)
                idempotency_key.settle_if_known(outcome)
            if rulings:
                outcome = replace(outcome, rulings=tuple(rulings))
            record(outcome)
            if guard:
                await self._journal.save(announce=True)
            else:
                await self._journal.save_together()
        return outcome

    async def authorise(self, effect: Authorise) -> Outcome | None:
        call = effect.call
        notes: list[str] = []
        cleared = await self._clear_to_start(effect, notes)
        guard = None
        if _has_own_entry(call, effect.call_key):
            guard = WriteGuard(
                self._journal,
                keys.conclude(effect.call_key),
                call,
                repeatable=cleared.repeatable,
                has_steps=True,
                confirmed=effect.confirmed,
                waits_for=effect.waits_for,
            )
        place = self._throttle.place_for_steps(cleared.skill, effect.call_key, effect.within)
        outcome = await self._admit(effect, cleared, guard, place, notes, [])
        if outcome and place:
            await self._throttle.leave(call.skill, effect.call_key)
        if outcome is None:
            self._note_waits(effect.call_key, notes)
        return outcome

    async def rejoin(self, key: str, within: Sequence[Enclosing]) -> Failure | None:
        """Before a model is asked within a skill."""
        notes: list[str] = []
        refusal = await self._throttle.rejoin(within, notes)
        self._note_waits(key, notes)
        return refusal

    async def leave(self, effect: Leave) -> None:
        await self._throttle.leave(effect.call.skill, effect.call.key)

    async def conclude(self, key: str, effect: Conclude) -> Outcome:
        call, outcome, call_key = effect.call, effect.outcome, keys.parent(key)
        if not KINDS[call.kind].interpreted:  # a person has refused it
            return await self._guards.after(call_key, call, outcome)
        skill = await self._ports.consult(lambda: self._ports.catalogs.current().version(call.skill, call.version))
        has_run = not outcome.failure and not outcome.already_made
        if has_run:
            outcome = replace(self._ports.contracts.of(skill).check_result(outcome.value), notes=outcome.notes)
        outcome = await self._guards.after(call_key, call, outcome, skill if has_run else None)
        if _has_own_entry(call, call_key):
            self._journal.add(
                ledger.close(self._spec.id, key, failed=effect.outcome.failure is not None), announce=True
            )
        if skill.concurrency:
            await self._throttle.leave(skill.id, call_key)
        self._note_streak(skill, outcome)
        return outcome

    async def _clear_to_start(self, effect: Invoke | Authorise, notes: list[str]) -> _Cleared:
        refusal = await self._throttle.rejoin(effect.within, notes)
        await self._journal.save_if_needed()  # which also brings word of any change to the deck
        cleared = await self._ports.consult(partial(self._clear, effect.call, effect.within))
        return cleared._replace(refusal=cleared.refusal or refusal)

    async def _admit(
        self,
        effect: Invoke | Authorise,
        cleared: _Cleared,
        guard: WriteGuard | None,
        place: Place | None,
        notes: list[str],
        rulings: list[Ruling],
    ) -> Outcome | None:
        """None once the call may start, or else the outcome that stands in its place.

        A write enters the ledger only after its wait, so one that is stopped meanwhile is not in doubt.
        """
        refusal = cleared.refusal
        is_guarded = self._guards.apply_to(cleared.rules)
        if not refusal and (place or cleared.skill.rate_limit or effect.waits_for or is_guarded):
            objection = await guard.check() if guard else None
            if objection:  # a write that will not run uses up no limit, and a check cannot hide that it is in doubt
                return objection
            refusal = await self._throttle.admit(cleared.skill, place, notes)
        has_waited = bool(notes or effect.waits_for)
        if has_waited and not refusal:  # meanwhile the run may have been lost, or the skill disabled
            await self._journal.save()
            refusal = (await self._ports.consult(partial(self._clear, effect.call, effect.within))).refusal
        if is_guarded and not refusal:
            decided, refusal = await self._guards.before(
                effect.call_key, effect.call, cleared.rules, has_waited=has_waited or place is not None
            )
            rulings += decided
        if refusal:
            return Outcome(failure=refusal, notes=tuple(notes), rulings=tuple(rulings))
        return await guard.begin() if guard else None

    async def _run(self, effect: Invoke, call: Execution, guard: WriteGuard | None) -> Outcome:
        async def hold_if_stopping() -> None:
            if call.skill.effect != "read" and self._journal.must_stop:
                if guard:
                    guard.end("settled")
                await asyncio.Future()  # the stop is on its way

        async def before_retry() -> Failure | None:
            refusal = await self._throttle.pace(call.skill, call.notes)
            await self._journal.save()
            await hold_if_stopping()
            return refusal

        await hold_if_stopping()
        outcome, happened = await self._ports.executor.run(call, before_retry)
        outcome = await self._guards.after(effect.call_key, effect.call, outcome, call.skill)
        if guard:
            guard.end(_STATES[happened])
        self._note_streak(call.skill, outcome)
        return outcome

    def _note_waits(self, key: str, notes: Sequence[str]) -> None:
        """For a step that has no outcome to carry them."""
        if notes:
            self._journal.record(Step(keys.waits(key), "note", Note(joined("; ", notes)), time.time(), 0))

    def _note_streak(self, skill: Skill, outcome: Outcome) -> None:
        if not self._ports.settings.withdraw or outcome.already_made or outcome.asks:
            return
        failure = outcome.failure
        if failure and (failure.rule or failure.kind in _DID_NOT_RUN):
            return
        failed = failure is not None and failure.kind in SKILLS_OWN_FAULT
        self._journal.add(streaks.note_outcome(skill.id, failed=failed))

    def _clear(self, call: Prepared, within: Sequence[Enclosing]) -> _Cleared:
        catalog = self._ports.catalogs.current()
        skill = catalog.version(call.skill, call.version)
        skill = KINDS[skill.kind].as_called(skill, call.arguments)
        refusal = authorise(skill, self._spec.grants, catalog) or refusal_over_secrets(self._journal, skill, call)
        repeatable = False
        for each in (*within, Enclosing(call.skill, call.version, call.rolled_back)):
            version = catalog.version(each.skill, each.version)
            repeatable = repeatable or version.repeatable
            if not each.rolled_back and is_rolled_back(version, catalog):
                message = tr(
                    "Version {version} of {skill} was rolled back while this call waited.",
                    version=each.version,
                    skill=each.skill,
                )
                refusal = refusal or Failure(
                    "unavailable", tr("{message} It did not run.", message=message), tr("Call it again.")
                )
        # The manifest may have changed, or the call was prepared on a machine with a sandbox and this one has none.
        needs_approval = asks_for_approval(skill, catalog) or self._ports.executor.needs_approval(skill)
        if needs_approval and not call.approval:
            refusal = refusal or now_needs_approval(skill)
        if asks_to_confirm(skill, catalog) and not call.confirm:
            refusal = refusal or Failure(
                "unavailable", tr("{skill} now needs the user's yes.", skill=skill.id), tr("Call it again.")
            )
        return _Cleared(_as_enclosed(skill, within), repeatable, refusal, catalog.rules(call.skill, call.version))


def _as_enclosed(skill: Skill, within: Sequence[Enclosing]) -> Skill:
    """A preset's `timeout` and `retries` are those of the attempts that are made for it."""
    if not within:
        return skill
    retries = retries_within(within)
    if retries is None:
        retries = skill.retries
    return replace(skill, timeout=timeout_within(within, skill.timeout), retries=retries)


def _has_own_entry(call: Prepared, call_key: str) -> bool:
    """Of a preset or workflow: only the outermost one, which its caller might repeat."""
    return call.effect == "write" and keys.origin(call_key) == call_key
