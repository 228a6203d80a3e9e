"""A run as a tree: what the model said, what each skill did, and what the model was handed back."""

from skilldeck.cli.output import Piece, TreeLine, took, when
from skilldeck.core.data import to_json
from skilldeck.core.errors import Failure
from skilldeck.core.run import Call, Pending, Remark, Run, Turn
from skilldeck.core.selection import Hand
from skilldeck.core.text import clip
from skilldeck.engine import keys
from skilldeck.engine.results import failure_text, success_text
from skilldeck.store.activity import Timing

STATUS_STYLES = {"done": "green", "paused": "yellow", "running": "cyan", "limit": "yellow"}
_SOURCES = {"user": "the user's words", "result": "an earlier result", "default": "the default", "model": "the model"}


def call_line(call: Call, length: int = 200) -> list[Piece]:
    arguments = call.raw_arguments or ", ".join(f"{name}={to_json(value)}" for name, value in call.arguments.items())
    return [(call.skill, "bold"), f"({clip(arguments, length)})", (f" {call.version}", "dim")]


def outcome_line(call: Call, length: int) -> list[Piece]:
    if call.error:
        return [(f"✗ {call.error.kind}: ", "red"), call.error.message]
    if not call.ok:
        return [(f"… {call.status}", "yellow")]
    return [("= ", "green"), clip(to_json(call.result), length), (f"  {took(call.duration)}", "dim")]


def pending_line(pending: Pending) -> list[Piece]:
    if pending.question is not None:
        return [("asks the user: ", "yellow"), " ".join(pending.message.splitlines()), (f"  {pending.key}", "dim")]
    reason = "needs approval" if pending.reason == "approval" else "outcome unknown, it may already have happened"
    line: list[Piece] = [(f"{reason}: ", "yellow"), (pending.skill, "bold")]
    line.append(f" {pending.version} {to_json(pending.arguments)}")
    for earlier in pending.earlier:
        line.append(f", after {to_json(earlier.arguments)} in run {earlier.run}")
    line.append((f"  {pending.key}", "dim"))
    for origin in pending.origins:
        line.append((f"\n  {origin}", "yellow"))
        if origin.excerpt:
            line.append((f" There it says: …{origin.excerpt}…", "dim"))
    return line


def trace_tree(run: Run, timing: Timing, length: int) -> TreeLine:
    """Each text is cut to `length` characters."""
    status = run.status + (f" ({run.stop_reason})" if run.stop_reason else "")
    cached = f" ({run.usage.cached_tokens} cached)" if run.usage.cached_tokens else ""
    tokens = f"{run.usage.input_tokens} in{cached}, {run.usage.output_tokens} out"
    root = TreeLine([(f"run {run.id}  ", "bold"), (status, STATUS_STYLES.get(run.status, "red"))])
    who = {
        "waited for a person": timing.waited and took(timing.waited),
        "user": run.user,
        "session": run.session,
        "grants": ", ".join(run.grants),
        "release": run.release,
        "tokens": run.turns and tokens,
        "cost": "" if run.usage.cost is None else f"{run.usage.cost:.6f}",
    }
    facts = [when(run.started), took(timing.worked), *(f"{name} {value}" for name, value in who.items() if value)]
    root.add((" · ".join(facts), "dim"))
    root.add(("request  ", "cyan"), clip(run.request, length))
    if run.instructions:
        root.add(("instructions  ", "cyan"), clip(run.instructions, length))
    if run.context:
        root.add(("context  ", "cyan"), clip(to_json(run.context), length))
    for file in run.attachments:
        root.add(("attached  ", "cyan"), f"{file.name}  ", (file.reference, "dim"))
    if run.hand:
        _add_hand(root, run.hand)

    branches = {"": root}
    steps: list[Turn | Call | Remark] = [*run.turns, *run.calls, *run.notes]
    for step in sorted(steps, key=lambda step: step.started):
        parent = step.key
        while parent not in branches:
            parent = keys.parent(parent)
        if isinstance(step, Turn):
            branches[step.key] = _add_turn(branches[parent], step, length)
        elif isinstance(step, Call):
            branches[step.key] = _add_call(branches[parent], step, length)
        else:
            branches[parent].add(("note  ", "yellow"), step.text)

    for pending in run.pending:
        root.add(*pending_line(pending))
    for warning in run.warnings:
        root.add(("warning  ", "yellow"), warning)
    output = run.to_dict()["output"]
    if output is not None and not run.pending:
        label = "answer  " if run.kind == "ask" else "output  "
        root.add((label, "cyan"), clip(output if isinstance(output, str) else to_json(output), length))
    if run.error:
        _add_error(root, run.error)
    return root


def _add_hand(root: TreeLine, hand: Hand) -> None:
    prompt = f"system prompt {hand.prompt_version or 'default'}"
    branch = root.add(
        ("hand  ", "cyan"), f"{len(hand.skills)} skills{', and find-and-call' if hand.more else ''}; {prompt}"
    )
    for dealt in hand.skills:
        branch.add(f"{dealt.skill} {dealt.version}", (f"  {dealt.why}", "dim"))
    for dropped in hand.dropped:
        branch.add((f"dropped {dropped.skill}: {dropped.why}", "dim"))


def _add_turn(parent: TreeLine, turn: Turn, length: int) -> TreeLine:
    cut = "" if turn.finish == "stop" else f" · {turn.finish}"
    facts = f"{turn.model} · {took(turn.duration)} · {turn.usage.input_tokens} in, {turn.usage.output_tokens} out{cut}"
    branch = parent.add(("model  ", "cyan"), (facts, "dim"))
    for note in turn.notes:
        branch.add(("note  ", "yellow"), note)
    for label, text in (("thought  ", turn.reasoning), ("said  ", turn.text)):
        if text.strip():
            branch.add((label, "dim"), clip(text.strip(), length))
    for call in turn.calls:
        branch.add(("asked for  ", "dim"), f"{call['name']} {clip(call['arguments'], length)}")
    if turn.error:
        _add_error(branch, turn.error)
    return branch


def _add_call(parent: TreeLine, call: Call, length: int) -> TreeLine:
    branch = parent.add(("call  ", "cyan"), *call_line(call, length))
    for repair in call.repairs:
        branch.add(("repaired  ", "yellow"), repair)
    if call.sources:
        sources = (f"{name} from {_SOURCES.get(source, source)}" for name, source in call.sources.items())
        branch.add(("; ".join(sources), "dim"))
    for note in call.notes:
        branch.add(("note  ", "yellow"), note)
    outcome = branch.add(*outcome_line(call, length))
    if call.error and call.error.detail:
        outcome.add((call.error.detail.strip(), "dim"))
    if call.id and (call.ok or call.error):
        read = call.shown or (failure_text(call.error) if call.error else success_text(call.result))
        branch.add(("handed back  ", "dim"), clip(read, length))
    return branch


def _add_error(parent: TreeLine, error: Failure) -> None:
    parent.add((f"✗ {error.kind}: ", "red"), " ".join(filter(None, (error.message, error.hint, error.detail))))
