"""What differs between a recorded run and the same run as it is played today."""

from collections.abc import Iterator
from typing import Any

from skilldeck.core.effects import Outcome, Prepared
from skilldeck.core.errors import Failure
from skilldeck.core.translatable import joined, tr
from skilldeck.engine import keys
from skilldeck.registry.catalog import Catalog
from skilldeck.replay.record import RecordedCall, Recording
from skilldeck.replay.report import Difference, DifferenceKind
from skilldeck.replay.script import changed_arguments, same_outcome

Pair = tuple[RecordedCall | None, RecordedCall | None]


def differences(
    before: Recording, after: Recording, catalog: Catalog, *, has_model: bool, has_left: bool
) -> list[Difference]:
    """What did not happen is no difference where the run was stopped before it could, on either side."""
    found = list(_of_hands(before, after))
    for old, new in _pairs(before, after, catalog, has_model):
        if old and new:
            found += _of_calls(old, new, catalog)
        elif new:
            found.append(_only_on_one_side(new, tr("is now called"), after=new.prepared.arguments))
        elif old and not has_left:
            found.append(_only_on_one_side(old, tr("is no longer called"), before=old.prepared.arguments))
    if before.is_whole and after.is_whole:
        found += _of_endings(before, after)
    return found


def _of_hands(before: Recording, after: Recording) -> Iterator[Difference]:
    offered_before, offered_after = before.offered, after.offered
    # A run that was stopped may not have got as far as to grow.
    old = offered_before if after.is_whole else before.dealt
    new = offered_after if before.is_whole else after.dealt
    called = {call.prepared.skill for call in before.calls.values() if keys.is_own_call(call.key)}
    for skill in old:
        if skill in offered_after:
            continue
        summary = (
            tr("{skill} was called, and is no longer offered", skill=skill)
            if skill in called
            else tr("{skill} left the hand", skill=skill)
        )
        yield Difference(kind="hand", skill=skill, summary=summary, minor=skill not in called)
    for skill in new:
        if skill not in offered_before:
            summary = tr("{skill} joined the hand", skill=skill)
            yield Difference(kind="hand", skill=skill, summary=summary, minor=True)


def _pairs(before: Recording, after: Recording, catalog: Catalog, has_model: bool) -> list[Pair]:
    """First by their place in a recorded reply, then those that are equal, and then what is left of each skill."""
    old = {key: call for key, call in before.calls.items() if not call.is_internal}
    new = [call for call in after.calls.values() if not call.is_internal]
    paired: dict[str, RecordedCall] = {}
    for call in new:
        is_the_recorded_one = call.key == keys.DIRECT_CALL or (keys.is_own_call(call.key) and not has_model)
        if call.key in old and (is_the_recorded_one or _are_equal(old[call.key], call, catalog)):
            paired[call.key] = old.pop(call.key)
    for must_be_equal in (True, False):
        for call in (call for call in new if call.key not in paired):
            for other in old.values():
                is_same_skill = other.prepared.skill == call.prepared.skill
                if is_same_skill and (not must_be_equal or _are_equal(other, call, catalog)):
                    paired[call.key] = old.pop(other.key)
                    break
    return [*((paired.get(call.key), call) for call in new), *((call, None) for call in old.values())]


def _are_equal(old: RecordedCall, new: RecordedCall, catalog: Catalog) -> bool:
    return old.prepared.skill == new.prepared.skill and not changed_arguments(old.prepared, new.prepared, catalog)


def _only_on_one_side(call: RecordedCall, what: str, **values: Any) -> Difference:
    skill, refusal = call.prepared.skill, call.prepared.refusal
    summary = joined(" ", [skill, what, tr("(a call that is refused)") if refusal else ""])
    return Difference(kind="calls", skill=skill, summary=summary, **values)


def _of_calls(old: RecordedCall, new: RecordedCall, catalog: Catalog) -> Iterator[Difference]:
    before, after = old.prepared, new.prepared
    skill = before.skill
    if before.refusal or after.refusal:
        yield from _of_refusals(skill, before, after)
        return
    if skill != after.skill:
        yield Difference(
            kind="calls",
            skill=skill,
            summary=tr("the call of {skill} now reaches {after_skill}", skill=skill, after_skill=after.skill),
        )
        return
    changed = changed_arguments(before, after, catalog)
    for name in changed:
        summary = tr("{skill} gets another {name}", skill=skill, name=name)
        was, now = before.arguments.get(name), after.arguments.get(name)
        yield Difference(kind="arguments", skill=skill, summary=summary, before=was, after=now)
    if ruling(before) != ruling(after):
        was, now = ruling(before), ruling(after)
        summary = tr("{skill} now {now}", skill=skill, now=now)
        yield Difference(kind="rules", skill=skill, summary=summary, before=was, after=now)
    if not changed and old.outcome and new.outcome:
        yield from _of_results(old, old.outcome, new, new.outcome)


def _of_refusals(skill: str, before: Prepared, after: Prepared) -> Iterator[Difference]:
    old, new = before.refusal, after.refusal
    if old and new and (old.kind, old.rule) == (new.kind, new.rule):
        return
    if new:
        kind, summary = _kind_of(new), tr("{skill} is now refused: {reason}", skill=skill, reason=_why(new))
    else:
        assert old
        kind, summary = (
            _kind_of(old),
            tr("{skill} is no longer refused: before, {reason}", skill=skill, reason=_why(old)),
        )
    told = [call.refusal.message if call.refusal else None for call in (before, after)]
    yield Difference(kind=kind, skill=skill, summary=summary, before=told[0], after=told[1])


def _kind_of(refusal: Failure) -> DifferenceKind:
    if refusal.rule or refusal.kind == "permission":
        return "rules"
    return "arguments" if refusal.kind == "invalid_arguments" else "calls"


def _why(refusal: Failure) -> str:
    if refusal.rule:
        return tr("its `{rule}` objects", rule=refusal.rule)
    reasons = {
        "permission": tr("the caller may not use it"),
        "invalid_arguments": tr("its arguments are not accepted"),
        "unknown_skill": tr("it is not on offer"),
        "unavailable": tr("it cannot run"),
    }
    return reasons.get(refusal.kind, refusal.kind)


def ruling(call: Prepared) -> str:
    """What the rules decided of a call that they did not refuse."""
    needs = [
        what
        for what, is_needed in ((tr("the user's confirmation"), call.confirm), (tr("approval"), call.approval))
        if is_needed
    ]
    if not needs:
        return tr("runs at once")
    text = tr("waits for {needs}", needs=joined(" and ", needs))
    if call.approval and call.approvers.grants:
        text = tr("{text} by {grants}", text=text, grants=", ".join(call.approvers.grants))
    if call.approval and call.approvers.second_person:
        text = tr("{text} from a second person", text=text)
    return tr("{text}, as a value came from an untrusted source", text=text) if call.origins else text


def _of_results(old: RecordedCall, before: Outcome, new: RecordedCall, after: Outcome) -> Iterator[Difference]:
    skill = old.prepared.skill
    if not same_outcome(before, after):
        summary = (
            tr("{skill} now fails ({kind})", skill=skill, kind=after.failure.kind)
            if after.failure
            else tr("{skill} gives another result", skill=skill)
        )
        yield Difference(kind="results", skill=skill, summary=summary, before=_told(before), after=_told(after))
    elif old.prepared.model_fields != new.prepared.model_fields and not after.failure:
        summary = tr("the model sees other fields of {skill}", skill=skill)
        fields = [list(call.prepared.model_fields) for call in (old, new)]
        yield Difference(kind="results", skill=skill, summary=summary, before=fields[0], after=fields[1])


def _told(outcome: Outcome) -> Any:
    return outcome.failure.message if outcome.failure else outcome.value


def _of_endings(before: Recording, after: Recording) -> Iterator[Difference]:
    old, new = before.ending, after.ending
    if old.status != new.status:
        summary = tr(
            "the run ends as {new_status}, and before as {old_status}", new_status=new.status, old_status=old.status
        )
        told = [ending.failure.message if ending.failure else ending.output for ending in (old, new)]
        yield Difference(kind="answer", summary=summary, before=told[0], after=told[1])
    elif before.has_answer and old.output != new.output:
        yield Difference(kind="answer", summary=tr("the answer differs"), before=old.output, after=new.output)
