"""The `idempotency_key` that a skill is given."""

from functools import partial

from skilldeck.core.data import digest
from skilldeck.core.effects import Invoke, Outcome
from skilldeck.core.skill import Skill
from skilldeck.engine import keys
from skilldeck.host.writes import request_and_origin
from skilldeck.schema.values import by_value
from skilldeck.store import ledger, unsettled_keys
from skilldeck.store.journal import Journal


class IdempotencyKey:
    """Of one call. It is the call's own, unless the skill is `idempotent` and this is an equal call tried again.

    That is so if the earlier one has no known outcome, or if it succeeded for the same message.
    """

    def __init__(self, journal: Journal, effect: Invoke, skill: Skill, *, repeatable: bool) -> None:
        spec = journal.spec
        self._journal = journal
        self._call_key = effect.call_key
        self._value = digest([spec.id, effect.call_key])
        self._fingerprint = ""
        self._in_request = ""  # as the fingerprint, but equal only for the calls that serve one message
        stands_alone = spec.session is None and keys.origin(effect.call_key) == keys.DIRECT_CALL
        if skill.effect == "idempotent" and not repeatable and not stands_alone:
            values = by_value(skill.input_schema, effect.call.arguments)
            plain = ledger.fingerprint(spec.scope, skill.id, values)
            self._fingerprint = journal.sealing.digest_for_store(plain, effect.call.arguments)

    async def choose(self) -> str:
        if self._fingerprint:
            spec = self._journal.spec
            request, origin = request_and_origin(spec, self._call_key)
            self._in_request = await self._fingerprint_in(request)
            statements = unsettled_keys.enter(self._fingerprint, self._in_request, origin, spec.id, self._value)
            _, [(first_origin, first_key)], succeeded = await self._journal.save(*statements)
            if succeeded:
                [(self._value,)] = succeeded
            elif first_origin != origin:  # a workflow's own loop over equal items is meant
                self._value = first_key
        return self._value

    def settle_if_known(self, outcome: Outcome) -> None:
        """After a refusal too, which a service would only repeat for the same key."""
        if outcome.asks or not self._fingerprint:  # after a question, it goes on under the same key
            return
        if outcome.failure is None or outcome.failure.kind in ("client", "permission"):
            self._journal.add(unsettled_keys.settle(self._fingerprint, self._value))
        if outcome.failure is None and self._in_request:
            self._journal.add(unsettled_keys.keep(self._in_request, self._journal.spec.id, self._value))

    async def _fingerprint_in(self, request: str) -> str:
        """A workflow's step equals only the same step of an equal call of that workflow."""
        journal, origin = self._journal, keys.origin(self._call_key)
        if origin == keys.DIRECT_CALL:  # its request has no other call
            return ""
        if not keys.is_workflow_step(self._call_key):
            return digest([request, self._fingerprint])
        key = keys.prepare(origin)
        # A worker's journal does not hold the whole run.
        step = journal.steps.get(key) or await journal.store.run(partial(journal.store.runs.step, journal.spec.id, key))
        assert step
        outer, place = step.result, self._call_key.removeprefix(origin)
        plain = digest([request, self._fingerprint, outer.skill, outer.arguments, place])
        return journal.sealing.digest_for_store(plain, outer.arguments)
