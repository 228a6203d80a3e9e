"""The first half of every call: resolve and pin the version, authorise, then parse, repair and validate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.effects import Prepare, Prepared
from skilldeck.core.errors import Failure, NotFound
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import Mask
from skilldeck.core.run import RunSpec
from skilldeck.core.selection import Hand
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.engine.results import REFERENCE_PREFIX
from skilldeck.execution.apparent import all_values
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.drift import Drift
from skilldeck.execution.origins import CallOrigins
from skilldeck.execution.runners import Runners
from skilldeck.execution.runtime_skills import CALL, FIND, READ, RUNTIME_SKILLS, WITHDRAW
from skilldeck.registry.catalog import Catalog, Choice
from skilldeck.schema import strict
from skilldeck.schema.arguments import ArgumentChecker, read_object
from skilldeck.schema.fields import secret_values
from skilldeck.schema.names import match_name
from skilldeck.schema.values import by_value
from skilldeck.store.ledger import fingerprint
from skilldeck.store.sessions import Sessions

_KEPT_OF_REFUSED = 20_000
_CALL_CHECKER = ArgumentChecker(CALL.input_schema, keep_digits=True)  # the skill that it names may take a Decimal


@dataclass(frozen=True, slots=True)
class CallSetting:
    """The run that a call belongs to, and the deck as it stands for it."""

    spec: RunSpec
    catalog: Catalog
    origins: CallOrigins
    within_reach: Callable[[Hand], frozenset[str]]


class Refused(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def authorise(skill: Skill, grants: Sequence[str], catalog: Catalog) -> Failure | None:
    """Asked when a call is prepared, and again when it runs, which may be days later."""
    if KINDS[skill.kind].internal:
        return None
    needed = dict.fromkeys((*skill.permissions, *_active(skill, catalog).permissions))
    if missing := [permission for permission in needed if permission not in grants]:
        message = tr(
            "The caller may not use {skill}: it needs the permission {missing}.",
            skill=skill.id,
            missing=", ".join(missing),
        )
        flags = " ".join(f"--grant {permission}" for permission in missing)
        return Failure("permission", message, tr("Only whoever starts the run can grant that ({flags}).", flags=flags))
    if obstacle := catalog.obstacle(skill):
        return Failure("unavailable", tr("{skill} cannot run: {obstacle}.", skill=skill.id, obstacle=obstacle))
    return None


def is_rolled_back(skill: Skill, catalog: Catalog) -> bool:
    if KINDS[skill.kind].internal or _active(skill, catalog).version == skill.version:
        return False
    history = catalog.registry.history(skill.id)
    return any(entry.version == skill.version and entry.state == "rolled_back" for entry in history)


def asks_for_approval(skill: Skill, catalog: Catalog) -> bool:
    """For every call. A rule that asks only for some is worked out by the host."""
    return skill.approval is True or _active(skill, catalog).approval is True


def asks_to_confirm(skill: Skill, catalog: Catalog) -> bool:
    return bool(skill.confirm or _active(skill, catalog).confirm)


def _active(skill: Skill, catalog: Catalog) -> Skill:
    """Its guards hold for every version, or naming an older one would get round them."""
    if KINDS[skill.kind].internal:
        return skill
    return catalog.find(skill.id) or skill


class Preparer:
    def __init__(self, contracts: Contracts, runners: Runners, sessions: Sessions, drift: Drift) -> None:
        self._contracts = contracts
        self._runners = runners
        self._sessions = sessions
        self._drift = drift

    def prepare(self, request: Prepare, caller: CallSetting) -> Prepared:
        skill = None
        try:
            request, (skill, note) = self._resolve(request, caller)
            if refusal := request.refusal or authorise(skill, caller.spec.grants, caller.catalog):
                raise Refused(refusal)
            _refuse_if_broken(skill, caller.catalog)
            return self._validate(request, skill, note, caller)
        except Refused as refused:
            return self._refusal(request, skill, refused.failure, caller)

    def _resolve(self, request: Prepare, caller: CallSetting) -> tuple[Prepare, Choice]:
        catalog, hand = caller.catalog, request.hand
        if hand is None:
            try:
                if request.version and catalog.exists(request.name):
                    return request, Choice(catalog.version(request.name, request.version))
                choice = catalog.choose(request.name)
            except NotFound as error:
                raise Refused(Failure("unknown_skill", error.cause, error.mend)) from error
            if not KINDS[choice.skill.kind].can_be_called:
                raise Refused(Failure("unknown_skill", tr("The system prompt is not a skill that can be called.")))
            return request, choice

        dealt = {each.skill: each.version for each in hand.skills}
        offered = [*dealt, *((FIND.id, CALL.id) if hand.more else ())]
        if request.conversation and request.conversation.has_waiting_calls:
            offered.append(WITHDRAW.id)
        name = request.name
        if name not in offered and name != READ.id:
            if catalog.exists(name):
                return request, _beyond_the_hand(name, hand, offered, caller)
            name = match_name(name, offered, catalog.exists) or ""
            if not name:
                raise Refused(_unknown(request.name, offered, hand))
            request = replace(
                request,
                repairs=(
                    *request.repairs,
                    tr("read the name {request!r} as {name!r}", request=request.name, name=name),
                ),
            )
        if name in dealt:
            return request, _as_dealt(name, dealt[name], caller)
        if name != CALL.id:
            return request, Choice(RUNTIME_SKILLS[name])
        wrapper = _CALL_CHECKER.check(request.arguments, cut_off=request.cut_off)
        if wrapper.failure:
            raise Refused(wrapper.failure)
        name, arguments = wrapper.arguments["skill"], strict.dump(wrapper.arguments["arguments"])
        if name == CALL.id:
            raise Refused(_unknown(name, list(dealt), hand))
        inner = replace(request, name=name, arguments=arguments, repairs=(*request.repairs, *wrapper.repairs))
        return self._resolve(inner, caller)

    def _validate(self, request: Prepare, skill: Skill, note: str, caller: CallSetting) -> Prepared:
        contract = self._contracts.of(skill)
        notes = [note] if note else []
        arguments, repairs = request.arguments, request.repairs
        passed_whole: list[str] = []
        if request.hand and skill is not READ and REFERENCE_PREFIX in str(arguments):
            arguments, more_repairs = self._with_stored_results(request, caller.spec.user, passed_whole)
            repairs += more_repairs
            notes += [tr("{name}: a stored result, passed whole", name=name) for name in passed_whole]
        checked = contract.arguments.check(arguments, cut_off=request.cut_off)
        if checked.failure:
            raise Refused(checked.failure)
        found = caller.origins.examine(request, skill, checked.arguments, passed_whole)
        if found.refusal:
            raise Refused(found.refusal)
        notes += dict.fromkeys(origin.as_note() for origin in found.origins)
        kind = KINDS[skill.kind]
        has_runner = not kind.interpreted and not kind.internal
        if has_runner:
            skill = kind.as_called(skill, checked.arguments)
            if refusal := authorise(skill, caller.spec.grants, caller.catalog):
                raise Refused(refusal)
        approval = asks_for_approval(skill, caller.catalog) or bool(found.origins)
        if has_runner and self._runners.of(skill).needs_approval(skill):
            approval = True
        confirm = asks_to_confirm(skill, caller.catalog)
        equal_calls = ""
        has_rules = not kind.internal and caller.catalog.rules(skill.id, skill.version)
        if approval or confirm or has_rules or skill.effect == "write":
            equal_calls = fingerprint(caller.spec.scope, skill.id, by_value(skill.input_schema, checked.arguments))
        active = _active(skill, caller.catalog)
        untrusted = skill.untrusted or active.untrusted
        drifted = self._drift.warnings(active)  # an older version is meant to differ from today's files
        return Prepared(
            skill.id,
            skill.version,
            skill.kind,
            skill.effect,
            approval=approval,
            call_id=request.call_id,
            arguments=checked.arguments,
            repairs=(*repairs, *checked.repairs),
            sources=found.sources,
            origins=found.origins,
            untrusted=untrusted or caller.origins.opens_an_untrusted_file(skill, checked.arguments),
            notes=tuple(notes),
            warnings=drifted,
            private_warnings=drifted,
            secrets=_secrets_in(skill, arguments, checked.arguments) if contract.takes_secrets else (),
            model_fields=skill.model_fields,
            final=skill.final,
            fingerprint=equal_calls,
            confirm=confirm,
            rolled_back=is_rolled_back(skill, caller.catalog),
        )

    def _with_stored_results(
        self, request: Prepare, user: str | None, passed_whole: list[str]
    ) -> tuple[str | JsonObject, tuple[str, ...]]:
        """Put the stored value in place of each argument that is a reference to one."""
        arguments, repairs = request.arguments, ()
        if isinstance(arguments, str):
            parsed = read_object(arguments, keep_digits=True)
            if parsed.failure:
                return arguments, ()
            arguments, repairs = parsed.arguments, parsed.repairs  # type: ignore[assignment]

        def fill(name: str, value: Any) -> Any:
            if not (isinstance(value, str) and value.startswith(REFERENCE_PREFIX)):
                return value
            passed_whole.append(name)
            try:
                return self._sessions.result(user, value)
            except KeyError:
                raise Refused(unknown_reference(value)) from None

        return strict.dump({name: fill(name, value) for name, value in arguments.items()}), repairs

    def _refusal(self, request: Prepare, skill: Skill | None, failure: Failure, caller: CallSetting) -> Prepared:
        raw = request.arguments if isinstance(request.arguments, str) else to_json(request.arguments)
        parsed = read_object(raw)
        secrets: tuple[str, ...] = ()
        meant = (
            [skill] if skill else [caller.catalog.version(d.skill, d.version) for d in (request.hand or Hand()).skills]
        )
        if any(self._contracts.of(candidate).takes_secrets for candidate in meant):
            # A broken call may hold its secret under any name, so all that it holds is masked.
            secrets = all_values(raw)
        return Prepared(
            skill.id if skill else clip(request.name, 200),
            skill.version if skill else "",
            skill.kind if skill else "",
            skill.effect if skill else "read",
            call_id=request.call_id,
            arguments=parsed.arguments if len(raw) <= _KEPT_OF_REFUSED else {},
            raw_arguments=clip(Mask(secrets[:1])(raw), _KEPT_OF_REFUSED),
            repairs=request.repairs,
            secrets=secrets,
            refusal=failure,
        )


def _secrets_in(skill: Skill, given: str | JsonObject, checked: JsonObject) -> tuple[str, ...]:
    """Also as they were spelt before any repair, which is how the model's reply holds them."""
    unrepaired = read_object(given).arguments if isinstance(given, str) else given
    found = (*secret_values(skill.input_schema, checked), *secret_values(skill.input_schema, unrepaired))
    return tuple(dict.fromkeys(found))


def unknown_reference(reference: str) -> Failure:
    return Failure(
        "client",
        tr("There is no stored result {reference!r}.", reference=clip(reference, 80)),
        tr("Copy the reference exactly."),
    )


def _as_dealt(name: str, version: str, caller: CallSetting) -> Choice:
    """The version that the model was told of, unless that has been rolled back since."""
    skill = caller.catalog.version(name, version)
    if not is_rolled_back(skill, caller.catalog):
        return Choice(skill)
    current = caller.catalog.choose(name, caller.spec.model).skill
    return Choice(
        current,
        tr(
            "version {version} was rolled back, so {current_version} runs",
            version=version,
            current_version=current.version,
        ),
    )


def _beyond_the_hand(name: str, hand: Hand, offered: list[str], caller: CallSetting) -> Choice:
    """A skill that exists but was not dealt. It runs only if find-and-call could have reached it."""
    choice = caller.catalog.choose(name, caller.spec.model)
    if hand.more and name in caller.within_reach(hand):
        return Choice(choice.skill, choice.note or tr("not in the hand"))
    if not choice.skill.hidden and (refusal := authorise(choice.skill, caller.spec.grants, caller.catalog)):
        raise Refused(refusal)
    raise Refused(_unknown(name, offered, hand))


def _unknown(name: str, offered: list[str], hand: Hand) -> Failure:
    listing = (
        tr("The skills are: {offered}.", offered=", ".join(offered)) if offered else tr("No skills are available.")
    )
    more = tr("Use {find} to look for others.", find=FIND.id) if hand.more else ""
    hint = " ".join(filter(None, (suggest(name, offered), listing, more)))
    return Failure("unknown_skill", tr("There is no skill named {name!r} here.", name=clip(name, 200)), hint)


def _refuse_if_broken(skill: Skill, catalog: Catalog) -> None:
    """Before anything runs, and not at the step that cannot."""
    involved = [skill, *filter(None, catalog.called_by(skill).values())]
    problems = [problem for each in involved for problem in KINDS[each.kind].problems(each, catalog.find)]
    if problems:
        raise Refused(
            Failure(
                "unavailable", tr("{skill} cannot run: {problems}", skill=skill.id, problems=joined("\n", problems))
            )
        )
