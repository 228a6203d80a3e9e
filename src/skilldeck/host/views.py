"""From a journal to what people and programs see. Every view passes through here, so here secrets are masked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import msgspec

from skilldeck.core.effects import Outcome, Prepared
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Reply, Usage
from skilldeck.core.run import Call, Ending, Pending, Remark, Run, RunSummary, Turn
from skilldeck.core.selection import Hand
from skilldeck.host.runtime import Runtime
from skilldeck.store.runs import Step, StoredRun

CALL_STEPS = ("prepare", "approve", "invoke", "conclude", "shorten")
_STOPPED = Failure("cancelled", "The run stopped before this call finished.")
_STOPPED_WRITE = Failure("outcome_unknown", "The run stopped before this write finished. Its outcome is unknown.")


def load_run(runtime: Runtime, run_id: str, user: str | None = None) -> Run:
    return run_view(runtime, runtime.runs.get(run_id, user), runtime.runs.steps(run_id))


def summary_view(runtime: Runtime, run: StoredRun) -> RunSummary:
    return RunSummary(**_summary(run, Mask(runtime.sessions.secrets(run.spec)), run.usage))


def run_view(runtime: Runtime, run: StoredRun, steps: Sequence[Step], *, masked: bool = True) -> Run:
    """`masked=False` is for code that must compare real values, and never for anything that is shown."""
    mask = Mask(runtime.sessions.secrets(run.spec) if masked else ())
    ending = run.ending or Ending(run.status)
    waiting = runtime.approvals.waiting(run.spec.id) if run.status == "paused" else {}
    pending = [
        Pending(key=key, reason=q.reason, skill=q.call.skill, version=q.call.version, arguments=mask(q.call.arguments))
        for key, q in waiting.items()
    ]
    by_call: defaultdict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.kind in CALL_STEPS:
            by_call[call_key(step.key)].append(step)
    hand: Hand | None = next((step.result for step in steps if step.key == "select"), None)
    warned = [step.result for step in steps if step.kind in ("select", "prepare") and step.result.warnings]
    return Run(
        **_summary(run, mask, total_usage(steps)),
        output=ending.output,
        masked_output=mask(ending.output, every_key=True) if mask else msgspec.UNSET,
        stop_reason=ending.stop_reason,
        error=mask(ending.failure),
        calls=[call_view(by_call[key], mask, run.status) for key in _in_call_order(by_call)],
        turns=[_turn_view(step, mask) for step in steps if step.kind == "model"],
        pending=pending,
        hand=hand_view(hand, mask) if hand else None,
        grants=list(run.spec.grants),
        notes=[Remark(key=step.key, text=mask(text), started=step.started) for step in steps for text in _notes(step)],
        warnings=list(dict.fromkeys(text for result in warned for text in result.warnings)),
        private_warnings=tuple(text for result in warned for text in result.private_warnings),
    )


def total_usage(steps: Iterable[Step]) -> Usage:
    return sum((step.result.usage for step in steps if step.kind in ("model", "recall", "shorten")), Usage())


def call_view(steps: Sequence[Step], mask: Mask, run_status: str) -> Call:
    """`steps` are those of one call, the first being its preparation."""
    first, call = steps[0], steps[0].result
    assert isinstance(call, Prepared)
    final = next((step for step in reversed(steps) if _ends_call(step)), None)
    outcome: Outcome = final.result if final else Outcome(failure=call.refusal)
    status: Any = "refused" if call.refusal else "failed" if outcome.failure else "done"
    if final is None and not call.refusal:
        status = {"running": "running", "paused": "waiting"}.get(run_status, "failed")
        in_doubt = steps[-1].kind == "invoke"
        # A workflow's steps speak for it.
        writes_itself = call.effect == "write" and not KINDS[call.kind].interpreted
        started_write = writes_itself and status == "failed" and (len(steps) > 1 or not call.approval)
        outcome = Outcome(
            failure=_STOPPED_WRITE if in_doubt or started_write else _STOPPED if status == "failed" else None
        )
    started = final.started if final and final.kind == "invoke" else first.started
    return Call(
        skill=call.skill,
        version=call.version,
        arguments=mask(call.arguments),
        repairs=mask(list(call.repairs)),
        ok=status == "done",
        result=mask(outcome.value, every_key=True),
        error=mask(outcome.failure),
        status=status,
        key=call_key(first.key),
        id=call.call_id,
        kind=call.kind,
        effect=call.effect,
        raw_arguments=mask(call.raw_arguments),
        sources=call.sources,
        notes=mask([note for step in steps for note in _call_notes(step)]),
        shown=next((mask(step.result.content) for step in steps if step.kind == "shorten"), None),
        started=first.started,
        duration=final.started + final.duration - started if final else 0,
    )


def call_key(step_key: str) -> str:
    return step_key.rpartition("/")[0]


def _in_call_order(keys: Iterable[str]) -> list[str]:
    """Parallel calls are recorded in any order. Those of one reply go by their number, and others as they came."""
    came: dict[tuple[object, str], int] = {}

    def place(key: str) -> tuple[int, ...]:
        path: tuple[int, ...] = ()
        for before, part in pairwise(["", *key.split("/")]):
            name, number = ("", int(part)) if before == "call" and part.isdecimal() else (part, 0)
            path += (came.setdefault((path, name), len(came)), number)
        return path

    return sorted(keys, key=place)


def _ends_call(step: Step) -> bool:
    return isinstance(step.result, Outcome) and not step.result.in_doubt


def _call_notes(step: Step) -> Sequence[str]:
    result = step.result
    if step.kind == "approve":
        by, reason = f" by {result.by}" if result.by else "", f": {result.reason}" if result.reason else ""
        return [f"{'approved' if result.approved else 'denied'}{by}{reason}"]
    if step.kind == "invoke" and result.in_doubt:
        return ["outcome unknown: the same write may already have happened, so a person must decide"]
    return [result.note] if step.kind == "shorten" else list(result.notes)


def _notes(step: Step) -> Sequence[str]:
    if step.kind == "select" and step.key != "select":
        return ["hand: " + ", ".join(f"{dealt.skill} {dealt.version}" for dealt in step.result.skills)]
    return [step.result] if step.kind == "note" else step.result.notes if step.kind == "recall" else ()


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
        key=call_key(step.key),
        model=reply.model,
        text=mask(reply.text if reply.raw_text is None else reply.raw_text),
        reasoning=mask(reply.reasoning),
        calls=[{"id": call.id, "name": call.name, "arguments": mask(call.arguments)} for call in reply.calls],
        finish=reply.finish,
        usage=reply.usage,
        notes=mask([*reply.notes, *([f"told the model: {reply.feedback}"] if reply.feedback else [])]),
        error=mask(reply.failure),
        started=step.started,
        duration=step.duration,
    )


def _summary(run: StoredRun, mask: Mask, usage: Usage) -> dict[str, Any]:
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
    }
