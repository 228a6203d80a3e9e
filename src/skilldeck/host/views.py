"""From a journal to what people and programs see. Every view passes through here, so here secrets are masked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.effects import Decision, Note, Outcome, Prepared
from skilldeck.core.errors import Failure
from skilldeck.core.evidence import Figure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Reply, Usage
from skilldeck.core.question import LAPSE_WORDS
from skilldeck.core.rules import Ruling, ruling_note
from skilldeck.core.run import Call, Ending, Pending, Remark, Run, RunSummary, Turn
from skilldeck.core.selection import Hand
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.host.answers import warning_of
from skilldeck.host.pending import pending_of, text_for_user
from skilldeck.host.waits import Waits
from skilldeck.store.approvals import StoredQuestion
from skilldeck.store.runs import ListedRun, Step, StoredRun
from skilldeck.store.store import Store

CALL_STEPS = ("prepare", "approve", "invoke", "conclude", "shorten")
_STOPPED = Failure("cancelled", tr("The run stopped before this call finished."))
_STOPPED_WRITE = Failure("outcome_unknown", tr("The run stopped before this write finished. Its outcome is unknown."))
_LOST = tr("This run's secrets cannot be read, since their key is missing or wrong.")


def load_run(store: Store, run_id: str, user: str | None = None) -> Run:
    return run_view(store, store.runs.get(run_id, user), store.runs.steps(run_id))


def summary_view(store: Store, run: ListedRun) -> RunSummary:
    return RunSummary(**_summary(run, store.secrets.mask(run.spec), run.usage))


def run_view(store: Store, run: StoredRun, steps: Sequence[Step], *, masked: bool = True) -> Run:
    """`masked=False` is for code that must compare real values, and never for anything that is shown."""
    mask = store.secrets.mask(run.spec) if masked else Mask()
    questions = store.approvals.of_run(run.spec.id) if run.status == "paused" else []
    return build_run(run, steps, questions, mask)


def pending_view(store: Store, run: ListedRun) -> list[Pending]:
    return pending_of(store.approvals.of_run(run.spec.id), store.secrets.mask(run.spec))


def build_run(run: StoredRun, steps: Sequence[Step], questions: Sequence[StoredQuestion], mask: Mask) -> Run:
    """From what has been read already."""
    ending = run.ending or Ending(run.status)
    pending = pending_of(questions, mask)
    if pending and run.spec.answers_in_text:
        ending = Ending(run.status, text_for_user(pending))
    by_call: defaultdict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.kind in CALL_STEPS:
            by_call[keys.parent(step.key)].append(step)
    hand, waits = _whole_hand(steps), Waits(steps)
    warned = [step.result for step in steps if step.kind in ("select", "grow", "prepare") and step.result.warnings]
    for_authors = [text for step in steps if step.kind == "invoke" for text in step.result.warnings]
    lost = [_LOST] if run.is_masked or any(step.is_masked for step in steps) else []
    unsupported = _unsupported_in_answer(steps, mask)
    of_answer = [warning_of(unsupported)] if unsupported else []
    return Run(
        **_summary(run, mask, total_usage(steps)),
        output=ending.output,
        masked_output=mask(ending.output, every_key=True) if mask else msgspec.UNSET,
        stop_reason=ending.stop_reason,
        error=mask(ending.failure),
        calls=[call_view(by_call[key], mask, run.status, waits) for key in keys.in_call_order(by_call)],
        turns=[_turn_view(step, mask) for step in steps if step.kind == "model" and not step.result.handed_off],
        pending=pending,
        hand=hand_view(hand, mask) if hand else None,
        grants=list(run.spec.grants),
        attachments=list(run.spec.attachments),
        instructions=mask(run.spec.instructions),
        context=mask(run.spec.context),
        output_type=run.spec.output_type,
        notes=[Remark(key=step.key, text=mask(text), started=step.started) for step in steps for text in _notes(step)],
        warnings=list(
            dict.fromkeys([*(text for result in warned for text in result.warnings), *for_authors, *lost, *of_answer])
        ),
        unsupported=unsupported,
        private_warnings=(*(text for result in warned for text in result.private_warnings), *for_authors),
    )


def _unsupported_in_answer(steps: Sequence[Step], mask: Mask) -> list[Figure]:
    for step in reversed(steps):
        if step.kind == "model" and keys.is_own_turn(step.key):
            return [] if step.result.feedback else _unsupported(step.result, mask)
    return []


def _unsupported(reply: Reply, mask: Mask) -> list[Figure]:
    """A figure that the masked answer does not show is a secret, or part of one."""
    if not mask:
        return list(reply.unsupported)
    shown = mask(reply.text)
    figures = (figure for figure in reply.unsupported if figure.text in shown)
    return [Figure(figure.text, figure.kind, shown.index(figure.text)) for figure in figures]


def total_usage(steps: Iterable[Step]) -> Usage:
    return sum((step.result.usage for step in steps if step.kind in ("model", "recall", "shorten")), Usage())


def call_view(steps: Sequence[Step], mask: Mask, run_status: str, waits: Waits | None = None) -> Call:
    """`steps` are those of one call, the first being its preparation."""
    first, call = steps[0], steps[0].result
    assert isinstance(call, Prepared)
    final = next((step for step in reversed(steps) if _ends_call(step)), None)
    outcome: Outcome = final.result if final else Outcome(failure=call.refusal)
    status: Any = "failed" if outcome.failure else "done"
    if call.refusal:
        status = "refused"
    elif final is None:
        status = {"running": "running", "paused": "waiting"}.get(run_status, "failed")
        outcome = Outcome(failure=_why_unfinished(steps, stopped=status == "failed"))
    amended = next((step.result.amended for step in steps if step.kind == "approve" and step.result.amended), None)
    notes = [note for step in steps for note in _call_notes(step)]
    if amended:
        notes.append(tr("it was asked for with {arguments}", arguments=to_json(mask(call.arguments))))
    return Call(
        skill=call.skill,
        version=call.version,
        arguments=mask(amended.arguments if amended else call.arguments),
        asked_arguments=mask(call.arguments) if amended else None,
        repairs=mask(list(call.repairs)),
        ok=status == "done",
        result=mask(outcome.value, every_key=True),
        error=mask(outcome.failure),
        status=status,
        key=keys.parent(first.key),
        id=call.call_id,
        kind=call.kind,
        effect=call.effect,
        raw_arguments=mask(call.raw_arguments),
        sources=call.sources,
        notes=mask(notes),
        rulings=[_ruling_view(ruling, mask) for step in steps for ruling in _rulings(step)],
        model_fields=list(call.model_fields),
        final=call.final,
        shown=next((mask(step.result.content) for step in steps if step.kind == "shorten"), None),
        started=first.started,
        duration=_duration(first, final, waits or Waits()) if final else 0,
    )


def _duration(first: Step, final: Step, waits: Waits) -> float:
    """Without the waits for people, such as for the approval of a workflow's step."""
    if final.kind == "invoke":
        return final.duration
    ended = final.started + final.duration
    return max(ended - first.started - waits.between(first.started, ended), 0)


def _why_unfinished(steps: Sequence[Step], *, stopped: bool) -> Failure | None:
    call, latest = steps[0].result, steps[-1]
    if latest.kind == "invoke" and latest.result.in_doubt:
        return _STOPPED_WRITE
    if not stopped:
        return None
    writes_itself = call.effect == "write" and not KINDS[call.kind].interpreted  # a workflow's steps speak for it
    is_amended = any(step.kind == "approve" and step.result.amended for step in steps)
    asked_first = [call.confirm, call.approval, call.confirm and is_amended].count(True)
    waited = len(steps) <= asked_first or (latest.kind == "invoke" and latest.result.asks is not None)
    may_have_begun = not waited
    return _STOPPED_WRITE if writes_itself and may_have_begun else _STOPPED


def _ends_call(step: Step) -> bool:
    return isinstance(step.result, Outcome) and step.result.is_final


def _call_notes(step: Step) -> Sequence[str]:
    result = step.result
    if step.kind == "approve":
        return [_decision_note(step.key, result)]
    if step.kind == "invoke" and result.asks:
        return [*result.notes, tr("asked the user: {text}", text=result.asks.text or result.asks.link)]
    if step.kind == "invoke" and result.waits_for:
        return [tr("waited for the same write, which was running")]
    if step.kind == "invoke" and result.in_doubt:
        return [tr("outcome unknown: the same write may already have happened, so a person must decide")]
    if step.kind == "shorten":
        return [result.note]
    return [*result.notes, *filter(None, map(ruling_note, _rulings(step)))]


def _rulings(step: Step) -> Sequence[Ruling]:
    return step.result.rulings if isinstance(step.result, Prepared | Outcome) else ()


def _ruling_view(ruling: Ruling, mask: Mask) -> Ruling:
    return msgspec.structs.replace(ruling, detail=mask(ruling.detail))


def _decision_note(key: str, decision: Decision) -> str:
    if decision.first:
        return tr("not sent for approval: the same write was running")
    if decision.waits_in:
        return tr("not sent for approval: the same call waits in run {run}", run=decision.waits_in)
    if decision.lapse:
        return LAPSE_WORDS[decision.lapse]
    note = tr("approved") if decision.approved else tr("denied")
    if key in (keys.confirm(keys.parent(key)), keys.confirm_amended(keys.parent(key))):
        note = tr("confirmed") if decision.approved else tr("not confirmed")
    if decision.answer is not None:
        note = tr("answered {answer}", answer=to_json(decision.answer))
    if decision.by:
        note = tr("{note} by {by}", note=note, by=decision.by)
    if decision.amended:
        note = tr("{note}, with {changes} changed", note=note, changes=", ".join(decision.amended.changes))
    if decision.reason:
        note = tr("{note}: {reason}", note=note, reason=decision.reason)
    return note


def _notes(step: Step) -> Sequence[str]:
    if step.kind == "select" and step.key != keys.SELECT:
        return [tr("hand: {skills}", skills=", ".join(f"{each.skill} {each.version}" for each in step.result.skills))]
    if step.kind == "grow":
        return [
            tr("{skill} {version} joined the hand: {why}", skill=dealt.skill, version=dealt.version, why=dealt.why)
            for dealt in step.result.skills
        ]
    if step.kind == "model" and step.result.handed_off:
        return [tr("no model was asked, since the session is handed off to a person")]
    if step.kind == "note":
        return [step.result.text if isinstance(step.result, Note) else step.result]
    return step.result.notes if step.kind == "recall" else ()


def _whole_hand(steps: Sequence[Step]) -> Hand | None:
    """As it was dealt, with the skills that joined it later."""
    hand: Hand | None = None
    for step in steps:
        if step.key == keys.SELECT:
            hand = step.result
        elif hand and step.kind == "grow" and keys.is_own_growth(step.key):
            hand = hand.joined_by(step.result)
    if hand and hand.introduction:
        return msgspec.structs.replace(hand, introduction=None)
    return hand


def hand_view(hand: Hand, mask: Mask) -> Hand:
    """The reasons quote words of the request."""
    if not mask:
        return hand
    replace = msgspec.structs.replace
    return replace(
        hand,
        skills=tuple(replace(dealt, why=mask(dealt.why)) for dealt in hand.skills),
        dropped=tuple(replace(dropped, why=mask(dropped.why)) for dropped in hand.dropped),
    )


def _turn_view(step: Step, mask: Mask) -> Turn:
    reply: Reply = step.result
    return Turn(
        key=keys.parent(step.key),
        model=reply.model,
        text=mask(reply.text if reply.raw_text is None else reply.raw_text),
        reasoning=mask(reply.reasoning),
        calls=[{"id": call.id, "name": call.name, "arguments": mask(call.arguments)} for call in reply.calls],
        finish=reply.finish,
        usage=reply.usage,
        unsupported=_unsupported(reply, mask),
        notes=mask(
            [*reply.notes, *([tr("told the model: {feedback}", feedback=reply.feedback)] if reply.feedback else [])]
        ),
        error=mask(reply.failure),
        started=step.started,
        duration=step.duration,
    )


def _summary(run: StoredRun | ListedRun, mask: Mask, usage: Usage) -> dict[str, Any]:
    spec = run.spec
    return {
        "id": spec.id,
        "kind": spec.kind,
        "status": run.status,
        "request": mask(spec.request),
        "user": spec.user,
        "session": spec.session,
        "model": spec.model,
        "started": run.started,
        "duration": run.duration,
        "usage": usage,
        "release": run.release,
    }
