"""The second half of every call: authorised again, entered in the ledger, run, and its result checked."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.effects import Approve, Authorise, Conclude, Decision, Enclosing, Invoke, Outcome, Prepared
from skilldeck.core.errors import SKILLS_OWN_FAULT, Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Context, Skill
from skilldeck.engine import keys
from skilldeck.execution.prepare import asks_for_approval, authorise, is_rolled_back
from skilldeck.host.ports import Ports
from skilldeck.host.questions import decision_on
from skilldeck.host.writes import WriteGuard
from skilldeck.store import ledger, streaks
from skilldeck.store.journal import Journal

_STATES: dict[str, ledger.State] = {"yes": "made", "no": "settled", "maybe": "unknown"}  # by whether it happened


class _Cleared(NamedTuple):
    """A call as the deck stands now, which may be days after it was prepared."""

    skill: Skill
    repeatable: bool
    refusal: Failure | None


class Calls:
    """Those of one run."""

    def __init__(self, ports: Ports, journal: Journal) -> None:
        self._ports = ports
        self._journal = journal
        self._spec = journal.spec

    async def approve(self, key: str, effect: Approve) -> Decision:
        cleared = await self._ports.consult(partial(self._clear, effect.call, effect.within))
        return await decision_on(self._journal, key, effect, repeatable=cleared.repeatable)

    async def invoke(self, key: str, effect: Invoke, record: Callable[[Outcome], None]) -> Outcome:
        call, journal = effect.call, self._journal
        await journal.save_if_needed()  # which also brings word of any change to the deck
        cleared = await self._ports.consult(partial(self._clear, call, effect.within))
        guard, outcome = None, None
        if cleared.refusal:
            outcome = Outcome(failure=cleared.refusal)
        elif call.effect == "write":
            guard = WriteGuard(
                journal,
                key,
                call,
                repeatable=cleared.repeatable,
                confirmed=effect.confirmed,
                waits_for=effect.waits_for,
            )
            outcome = await guard.begin()
        if outcome is None:
            outcome = await self._run(cleared.skill, effect, guard)
        record(outcome)
        await journal.save(announce=guard is not None)
        return outcome

    async def authorise(self, effect: Authorise) -> Outcome | None:
        call = effect.call
        await self._journal.save_if_needed()
        cleared = await self._ports.consult(partial(self._clear, call, effect.within))
        if cleared.refusal:
            return Outcome(failure=cleared.refusal)
        if not _has_own_entry(call, effect.call_key):
            return None
        key = keys.conclude(effect.call_key)
        guard = WriteGuard(
            self._journal, key, call, repeatable=cleared.repeatable, has_steps=True, waits_for=effect.waits_for
        )
        return await guard.begin()

    async def conclude(self, key: str, effect: Conclude) -> Outcome:
        call, outcome = effect.call, effect.outcome
        if KINDS[call.kind].interpreted and _has_own_entry(call, keys.parent(key)):
            self._journal.add(ledger.close(self._spec.id, key, "settled" if outcome.failure else "made"))
        if outcome.failure or outcome.already_made:
            return outcome
        skill = await self._ports.consult(lambda: self._ports.catalogs.current().version(call.skill, call.version))
        return replace(self._ports.contracts.of(skill).check_result(outcome.value), notes=outcome.notes)

    async def _run(self, skill: Skill, effect: Invoke, guard: WriteGuard | None) -> Outcome:
        spec, journal = self._spec, self._journal
        if skill.effect != "read" and journal.must_stop:
            if guard:
                guard.end("settled")
            await asyncio.Future()  # the stop is on its way
        context = Context(spec.id, spec.user, spec.session, frozenset(spec.grants), digest([spec.id, effect.call_key]))
        outcome, happened = await self._ports.executor.run(skill, effect.call.arguments, context, journal.save)
        if guard:
            guard.end(_STATES[happened])
        if self._ports.settings.withdraw:
            failed = outcome.failure is not None and outcome.failure.kind in SKILLS_OWN_FAULT
            journal.add(streaks.note_outcome(skill.id, failed=failed))
        return outcome

    def _clear(self, call: Prepared, within: Sequence[Enclosing]) -> _Cleared:
        catalog = self._ports.catalogs.current()
        skill = catalog.version(call.skill, call.version)
        skill = KINDS[skill.kind].as_called(skill, call.arguments)
        refusal = authorise(skill, self._spec.grants, catalog)
        repeatable = False
        for each in (*within, Enclosing(call.skill, call.version, call.rolled_back)):
            version = catalog.version(each.skill, each.version)
            repeatable = repeatable or version.repeatable
            if not each.rolled_back and is_rolled_back(version, catalog):
                message = f"Version {each.version} of {each.skill} was rolled back while this call waited."
                refusal = refusal or Failure("unavailable", f"{message} It did not run.", "Call it again.")
        # The manifest may have changed, or the call was prepared on a machine with a sandbox and this one has none.
        needs_approval = asks_for_approval(skill, catalog) or self._ports.executor.needs_approval(skill)
        if needs_approval and not call.approval:
            refusal = refusal or Failure("unavailable", f"{skill.id} now needs approval.", "Call it again.")
        return _Cleared(skill, repeatable, refusal)


def _has_own_entry(call: Prepared, call_key: str) -> bool:
    """Of a preset or workflow: only the outermost one, which its caller might repeat."""
    return call.effect == "write" and keys.origin(call_key) == call_key
