"""The calls that did a run's work, and the sequences of them that recur."""

from collections import defaultdict
from collections.abc import Iterable

from skilldeck.core.data import digest
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Call, Run, View
from skilldeck.engine import keys

_EXAMPLES = 3


class Recurrence(View, frozen=True, kw_only=True):
    skills: list[str]  # in the order of their first calls
    count: int
    runs: list[str]  # the first few, to give to `freeze`
    turns: int  # of models, in all those runs: what freezing would have saved
    tokens: int


def own_calls(run: Run) -> list[Call]:
    """Those made by the run's model or workflow itself, whether or not they succeeded."""
    is_workflow = run.kind == "call" and bool(run.calls) and KINDS[run.calls[0].kind].has_steps
    calls = run.calls[1:] if is_workflow else run.calls
    places = {call.key for call in calls}
    return [call for call in calls if places.isdisjoint(keys.ancestors(call.key))]


def does_work(call: Call) -> bool:
    """Unlike finding skills, paging through a result or reading instructions, which only serve the model."""
    kind = KINDS[call.kind]
    return not kind.internal and not kind.gives_instructions


def useful_calls(run: Run) -> list[Call]:
    """Without failed attempts, and without a read that only repeats one since the last write."""
    useful, seen = [], set[str]()
    for call in own_calls(run):
        if not call.ok or not does_work(call):
            continue
        fingerprint = digest([call.skill, call.arguments])
        if call.effect != "read":
            seen.clear()
        elif fingerprint in seen:
            continue
        seen.add(fingerprint)
        useful.append(call)
    return useful


def frequent_sequences(runs: Iterable[Run], *, at_least: int = 3, limit: int = 10) -> list[Recurrence]:
    """Sequences of calls that answered `at_least` requests, commonest first. A loop is the same at any length."""
    found: defaultdict[tuple[str, ...], list[tuple[str, int, int, int]]] = defaultdict(list)
    for run in runs:
        if run.kind == "ask" and run.status == "done":
            calls = useful_calls(run)
            tokens = run.usage.input_tokens + run.usage.output_tokens
            skills = tuple(dict.fromkeys(call.skill for call in calls))
            found[skills].append((run.id, len(calls), len(run.turns), tokens))
    recurring = []
    for skills, rows in found.items():
        ids, lengths, turns, spent = zip(*rows, strict=True)
        if len(ids) >= at_least and max(lengths) > 1:
            examples = list(ids[:_EXAMPLES])
            recurring.append(
                Recurrence(skills=list(skills), count=len(ids), runs=examples, turns=sum(turns), tokens=sum(spent))
            )
    return sorted(recurring, key=lambda each: (-each.count, each.skills))[:limit]
