"""The points of the one chain at which a project's rules and hooks have their say."""

from collections.abc import Sequence
from copy import deepcopy

from msgspec.structs import replace

from skilldeck.core.effects import Outcome, Prepared
from skilldeck.core.errors import Failure
from skilldeck.core.files import lending
from skilldeck.core.kind_table import KINDS
from skilldeck.core.rules import Ruling
from skilldeck.core.run import RunSpec
from skilldeck.core.skill import Context, Skill
from skilldeck.host.attachments import files_for_call
from skilldeck.host.hooks import CallHooks
from skilldeck.host.ports import Ports
from skilldeck.registry.overlays import SkillRules
from skilldeck.store.journal import Journal


def context_of(spec: RunSpec, idempotency_key: str = "") -> Context:
    values = deepcopy(spec.context) if spec.context else {}  # one skill's changes must not reach the next
    return Context(spec.id, spec.user, spec.session, frozenset(spec.grants), idempotency_key, values=values)


class Guards:
    """For one run. In each method, `key` is that of the call."""

    def __init__(self, ports: Ports, journal: Journal) -> None:
        self._ports = ports
        self._journal = journal

    def apply_to(self, rules: SkillRules | None) -> bool:
        return bool(rules or self._ports.hooks)

    async def once_prepared(self, key: str, call: Prepared, rules: SkillRules | None) -> Prepared:
        if rules:
            with lending(await files_for_call(self._journal, call.arguments)):
                call = await self._ports.rules.judge(call, rules, context_of(self._journal.spec))
        if call.refusal and not KINDS[call.kind].internal:
            outcome = await self.after(key, call, Outcome(failure=call.refusal))
            call = replace(call, notes=(*call.notes, *outcome.notes))
        return call

    async def before(
        self, key: str, call: Prepared, rules: SkillRules | None, *, has_waited: bool
    ) -> tuple[Sequence[Ruling], Failure | None]:
        """When nothing else stands between the call and its skill."""
        spec = self._journal.spec
        rulings: Sequence[Ruling] = ()
        if rules:
            has_waited = has_waited or call.confirm
            with lending(await files_for_call(self._journal, call.arguments)):
                rulings, refusal = await self._ports.rules.judge_again(
                    call, rules, context_of(spec), has_waited=has_waited
                )
            if refusal:
                return rulings, refusal
        return rulings, await self._hooks(key, call).before()

    async def after(self, key: str, call: Prepared, outcome: Outcome, ran: Skill | None = None) -> Outcome:
        """`ran` is the skill, unless the call has ended without it."""
        if not self._ports.hooks.after or not outcome.is_final:
            return outcome
        return await self._hooks(key, call).after(outcome, self._ports.contracts.of(ran) if ran else None)

    def _hooks(self, key: str, call: Prepared) -> CallHooks:
        return CallHooks(self._ports.hooks, self._journal, key, call, context_of(self._journal.spec))
