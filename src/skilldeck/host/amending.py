"""An approval that changes the call's arguments. They are validated and checked as the first ones were."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.effects import Decision, Prepared
from skilldeck.core.errors import Conflict, SkilldeckError
from skilldeck.core.files import REFERENCE, File, lending
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import MASK, Mask
from skilldeck.core.rules import Amendment
from skilldeck.core.run import RunSpec
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.host.approvers import Authority
from skilldeck.host.deciding import questions_to_decide, record_decision
from skilldeck.host.guarding import context_of
from skilldeck.host.ports import Ports
from skilldeck.registry.overlays import SkillRules
from skilldeck.schema.fields import secret_values
from skilldeck.schema.given import plain_arguments
from skilldeck.schema.strict import fingerprint as spelling_of
from skilldeck.schema.values import by_value
from skilldeck.store.files import read_files
from skilldeck.store.ledger import fingerprint

_STILL_WAITS = tr("Nothing was decided, and the call still waits.")


class _Validated(NamedTuple):
    spec: RunSpec
    key: str
    decision: Decision
    rules: SkillRules | None
    mask: Mask


async def approve_amended(
    ports: Ports,
    run_id: str,
    decision: Decision,
    changes: Mapping[str, Any],
    call: str | None,
    user: str | None,
    authority: Authority,
) -> None:
    """`changes` replace arguments by name, and the others stay. Raises `SkilldeckError` if they are refused."""
    store = ports.store
    valid = await store.run(partial(_validate, ports, run_id, decision, changes, call, user, authority))
    if valid.decision.amended and valid.rules:
        arguments = valid.decision.amended.arguments
        references = REFERENCE.findall(to_json(arguments))
        with lending(await store.run(partial(read_files, store.database, valid.spec.user, references))):
            rulings, refusal = await ports.rules.check(arguments, valid.rules, context_of(valid.spec))
        # A check that cannot run in the approver's process still does so before the skill.
        if refusal and rulings[-1].result == "refused":
            raise SkilldeckError(
                tr("The skill's check refuses these arguments: {message}", message=valid.mask(refusal.message)),
                _STILL_WAITS,
            )
    await store.run(partial(record_decision, store, run_id, valid.decision, valid.key, user, authority))


def _validate(
    ports: Ports,
    run_id: str,
    decision: Decision,
    changes: Mapping[str, Any],
    call_key: str | None,
    user: str | None,
    authority: Authority,
) -> _Validated:
    run, chosen = questions_to_decide(ports.store, run_id, decision, call_key, user, authority)
    if len(chosen) > 1:
        listing = ", ".join(f"{each.key} ({each.call.skill})" for each in chosen)
        raise Conflict(
            tr("Several calls wait, so say which you amend."),
            tr("Pass its key as `call`, or with --call: {listing}.", listing=listing),
        )
    [waiting] = chosen
    if waiting.question.reason != "approval":
        cause = tr("This question is whether to make the same call again, so its arguments cannot be changed.")
        raise Conflict(cause, tr("Approve it as it is, or deny it."))
    call, catalog = waiting.call, ports.catalogs.current()
    skill = catalog.version(call.skill, call.version)
    mask = Mask(ports.store.secrets.mask(run.spec))
    given = _with_changes(call, skill, changes, mask)
    secrets = secret_values(skill.input_schema, given)
    mask.add(secrets)
    arguments = _checked(ports, call, skill, given, mask)
    secrets = tuple(dict.fromkeys((*secrets, *secret_values(skill.input_schema, arguments))))
    mask.add(secrets)
    changed = {
        name: arguments.get(name)
        for name in {**call.arguments, **arguments}
        if spelling_of(arguments.get(name)) != spelling_of(call.arguments.get(name))
    }
    if changed:
        equal_calls = fingerprint(run.spec.scope, skill.id, by_value(skill.input_schema, arguments))
        decision = replace(decision, amended=Amendment(arguments, equal_calls, mask(changed)), secrets=secrets)
    return _Validated(run.spec, waiting.key, decision, catalog.rules(call.skill, call.version), mask)


def _with_changes(call: Prepared, skill: Skill, changes: Mapping[str, Any], mask: Mask) -> JsonObject:
    if not isinstance(changes, Mapping):
        raise SkilldeckError(
            tr("`arguments` must be a dict, not {type}.", type=type(changes).__name__), 'Write {"name": value}.'
        )
    files: list[File] = []
    try:
        plain = plain_arguments(dict(changes), skill.input_schema, files)
    except (ValueError, TypeError, RecursionError) as error:
        raise SkilldeckError(
            tr("The arguments are not a JSON object: {error}.", error=error), tr("Pass plain values.")
        ) from error
    if files:
        raise SkilldeckError(
            tr("An approval cannot bring a new file."),
            tr("Deny the call, and ask for it. {still_waits}", still_waits=_STILL_WAITS),
        )
    given = dict(call.arguments)
    known = list(skill.input_schema.get("properties", {}) | call.arguments)
    for name, value in plain.items():
        if name not in known and not skill.input_schema.get("additionalProperties"):
            raise SkilldeckError(
                tr("{skill} has no parameter {name!r:.80}.", skill=skill.id, name=name),
                joined(" ", [suggest(name, known), _STILL_WAITS]),
            )
        held = call.arguments.get(name)
        shown = mask(held)
        if value == shown and shown != held:  # sent back as the approver saw it
            continue
        if shown != held and MASK in to_json(value):
            cause = tr("`{name}` holds {mask}, which is only a placeholder for a secret.", name=name, mask=MASK)
            raise SkilldeckError(
                cause, tr("Give the real value, or leave it out. {still_waits}", still_waits=_STILL_WAITS)
            )
        given[name] = value
    return given


def _checked(ports: Ports, call: Prepared, skill: Skill, given: JsonObject, mask: Mask) -> JsonObject:
    checked = ports.contracts.of(skill).arguments.check(given)
    if checked.failure:
        raise SkilldeckError(
            tr("These arguments do not fit {skill}. {message}", skill=skill.id, message=mask(checked.failure.message)),
            _STILL_WAITS,
        )
    as_called = KINDS[skill.kind].as_called(skill, checked.arguments)
    if (as_called.kind, as_called.effect) != (call.kind, call.effect):
        raise SkilldeckError(
            tr("With these arguments, it would be another kind of call to {skill}.", skill=skill.id), _STILL_WAITS
        )
    return checked.arguments
