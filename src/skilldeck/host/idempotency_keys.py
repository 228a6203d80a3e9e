"""The `idempotency_key` that a skill is given."""

from skilldeck.core.data import digest
from skilldeck.core.effects import Invoke, Outcome
from skilldeck.core.skill import Skill
from skilldeck.engine import keys
from skilldeck.host.writes import request_and_origin
from skilldeck.schema.values import by_value
from skilldeck.store import ledger, unsettled_keys
from skilldeck.store.journal import Journal


class IdempotencyKey:
    """Of one call. It is the call's own, unless an equal call of an `idempotent` skill in the conversation has no
    known outcome: then it is that call's, since this one is the same thing tried again.
    """

    def __init__(self, journal: Journal, effect: Invoke, skill: Skill, *, repeatable: bool) -> None:
        spec = journal.spec
        self._journal = journal
        self._call_key = effect.call_key
        self._value = digest([spec.id, effect.call_key])
        self._fingerprint = ""
        stands_alone = spec.session is None and keys.origin(effect.call_key) == keys.DIRECT_CALL
        if skill.effect == "idempotent" and not repeatable and not stands_alone:
            values = by_value(skill.input_schema, effect.call.arguments)
            plain = ledger.fingerprint(spec.scope, skill.id, values)
            self._fingerprint = journal.sealing.digest_for_store(plain, effect.call.arguments)

    async def choose(self) -> str:
        if self._fingerprint:
            spec = self._journal.spec
            _, origin = request_and_origin(spec, self._call_key)
            statements = unsettled_keys.enter(self._fingerprint, origin, spec.id, self._value)
            _, [(first_origin, first_key)] = await self._journal.save(*statements)
            if first_origin != origin:  # a workflow's own loop over equal items is meant
                self._value = first_key
        return self._value

    def settle_if_known(self, outcome: Outcome) -> None:
        """After a refusal too, which a service would only repeat for the same key."""
        if outcome.asks:  # it goes on under the same key
            return
        is_known = outcome.failure is None or outcome.failure.kind in ("client", "permission")
        if self._fingerprint and is_known:
            self._journal.add(unsettled_keys.settle(self._fingerprint, self._value))
