"""Going through the calls of all the runs together, and writing one step for each that they share."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.masking import Mask
from skilldeck.core.model_fields import only_fields
from skilldeck.core.run import Call, Run
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.engine.workflow.expressions import as_text
from skilldeck.quality.freeze.arguments import Explainer, WorkflowInput
from skilldeck.quality.freeze.calls import useful_calls
from skilldeck.quality.freeze.constants import Constants, is_nobodys
from skilldeck.quality.freeze.draft import Draft, literal, portable
from skilldeck.quality.freeze.loops import (
    Batches,
    LoopMatch,
    Pairs,
    Test,
    in_same_loop,
    list_in_results,
    varying_parameters,
)
from skilldeck.quality.freeze.origins import ABSENT, Moment, OriginFinder, is_distinctive, key_of, parts, spelt

SkillOf = Callable[[Call], Skill]

_READS_AT_ONCE = 4


@dataclass(slots=True)
class _Loop:
    head: JsonObject
    rounds: list[list[Moment]]  # for each run
    body: list[JsonObject] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    only_reads: bool = True


class Drafter:
    def __init__(self, runs: Sequence[Run], skill_of: SkillOf, mask: Mask, accepted: Collection[str]) -> None:
        self._runs = runs
        self._skill_of = skill_of
        self._draft = Draft(mask, Constants(accepted, (call for run in runs for call in run.calls), mask))
        self._finder = OriginFinder()
        self._waiting = [useful_calls(run) for run in runs]
        self._moments = [Moment(position, _request_of(run), {}) for position, run in enumerate(runs)]
        self._loop: _Loop | None = None
        self._steps_of: Counter[str] = Counter()  # how many have been written, by skill
        self._reads: dict[str, str] = {}  # the variables that hold what a read gave, with its skill

    def draft(self, *, answer: bool) -> Draft:
        while any(self._waiting):
            skill_id = max(self._waiting, key=len)[0].skill
            batches = [_repetitions(calls, skill_id) for calls in self._waiting]
            if not self._extend_loop(batches):
                self._close_loop()
                if not self._open_loop(batches):
                    batches = [batch[:1] for batch in batches]
                    self._single(skill_id, batches)
            written = [{call.key for call in batch} for batch in batches]
            self._waiting = [[c for c in calls if c.key not in written[run]] for run, calls in enumerate(self._waiting)]
        self._close_loop()
        self._conclude(answer)
        _drop_unread(self._draft.steps, self._draft.read)
        return self._draft

    def _single(self, skill_id: str, batches: Batches) -> None:
        if not all(batches):
            has, lacks = (
                next(r.id for r, b in zip(self._runs, batches, strict=True) if bool(b) is x) for x in (True, False)
            )
            cause = tr(
                "Run {has} calls {skill_id} where run {lacks} does not, and no list accounts for it.",
                has=has,
                skill_id=skill_id,
                lacks=lacks,
            )
            raise SkilldeckError(cause, tr("Freeze runs that take the same steps, and add `when` for the rest."))
        calls = [batch[0] for batch in batches]
        name = self._write(list(zip(self._moments, calls, strict=True)), self._draft.steps)
        if calls[0].effect == "read":
            self._reads[name] = skill_id

    def _write(self, made: Sequence[tuple[Moment, Call]], steps: list[JsonObject]) -> str:
        """Add the step for these calls, and let each moment know its result."""
        skill = self._skill_of(made[0][1])
        explainer = Explainer(self._draft, self._finder, steps)
        given = {}
        for name in dict.fromkeys(name for _, call in made for name in call.arguments):
            samples = [(moment, call.arguments.get(name)) for moment, call in made]
            passed = any(_passes(self._runs[moment.run], call, name) for moment, call in made)
            parameter = replace(_parameter(skill, name), place=f"{self._next_step(skill)}.{name}", passed=passed)
            if (explained := explainer.explain(parameter, samples)) is not ABSENT:
                given[name] = explained
            elif name in skill.input_schema.get("required", ()):
                given[name] = literal(samples[0][1])
        self._steps_of[skill.id] += 1
        variable = self._draft.name(f"{skill.id}_result")
        steps.append({"skill": skill.id, "input": given, "output_var": variable})
        fields = skill.model_fields
        if fields:  # a workflow gets the whole result, and must pass on no more than the model saw
            self._draft.read.add(variable)
            names = ", ".join(map(to_json, fields))
            whole, variable = variable, self._draft.name(f"{skill.id}_fields")
            steps.append({"value": f"${{{whole} | only({names})}}", "output_var": variable})
        for moment, call in made:
            moment.variables[variable] = only_fields(call.result, fields) if fields else call.result
        return variable

    def _next_step(self, skill: Skill) -> str:
        earlier = self._steps_of[skill.id]
        return f"{skill.id}#{earlier + 1}" if earlier else skill.id

    def _open_loop(self, batches: Batches) -> bool:
        varying = varying_parameters(batches)
        if not varying:
            return False
        skill = self._skill_of(next(batch[0] for batch in batches if batch))
        match = list_in_results(self._finder, self._moments, batches)
        if match and not self._may_follow(skill, match):
            match = None
        asked_for = all(
            moment.said(call.arguments.get(name))
            for moment, batch in zip(self._moments, batches, strict=True)
            for call in batch
            for name in varying
        )
        if not match and not asked_for:
            return False
        item = self._draft.name("item")
        if match and (match.is_whole or not asked_for):
            head, pairs = {"for_each": match.items}, match.pairs
            self._draft.read.add(str(match.path[0]))
            if match.test:
                head["when"] = (
                    f"{spelt((item, *match.test.field))} {match.test.sign} {self._compared(skill, match.test)}"
                )
            if not match.is_whole:
                rule = (
                    tr("those where `{condition}`", condition=head["when"])
                    if match.test
                    else tr("the first {first}", first=match.first)
                )
                self._draft.flag(
                    skill.id, tr("The model called it for only some items. The draft takes {rule}.", rule=rule)
                )
        else:
            head, pairs = self._requested_list(skill, varying, batches)
        self._loop = _Loop(
            head | ({} if item == "item" else {"as": item}),
            [
                [replace(moment, variables=moment.variables | {item: each}) for each, _ in run]
                for moment, run in zip(self._moments, pairs, strict=True)
            ],
        )
        self._add_to_loop(self._loop, [[call for _, call in run] for run in pairs])
        return True

    def _may_follow(self, skill: Skill, match: LoopMatch) -> bool:
        if self._draft.holds_secret([match.path[1:], match.test]):
            return False
        keys = (*match.path[1:], *(match.test.field if match.test else ()))
        return self._draft.constants.may_hold_keys(self._next_step(skill), keys)

    def _compared(self, skill: Skill, test: Test) -> str:
        """The value itself, or else an input."""
        value = test.value
        if is_nobodys(value, {}) or self._draft.constants.may_hold(self._next_step(skill), "when", value):
            return to_json(value).replace("${", "$\\u007b")
        name = next((step for step in reversed(test.field) if isinstance(step, str)), "value")
        about = f"{skill.id} is called for the items whose {name} {'is' if test.sign == '==' else 'is not'} this."
        schema = {"type": "string" if isinstance(value, str) else "number", "description": about}
        return self._draft.declare(name, schema, [(moment, value) for moment in self._moments])

    def _requested_list(self, skill: Skill, names: list[str], batches: Batches) -> tuple[JsonObject, Pairs]:
        def item(call: Call) -> Any:
            return call.arguments[names[0]] if len(names) == 1 else {name: call.arguments[name] for name in names}

        fields = {name: portable(_parameter(skill, name).schema) for name in names}
        each = fields[names[0]] if len(names) == 1 else {"type": "object", "properties": fields}
        schema = {"type": "array", "description": f"One item for each call of {skill.id}.", "items": each}
        samples = [(moment, [*map(item, batch)]) for moment, batch in zip(self._moments, batches, strict=True)]
        reference = self._draft.input(f"{names[0] if len(names) == 1 else skill.id}_list", schema, samples)
        return {"for_each": reference}, [[(item(call), call) for call in batch] for batch in batches]

    def _extend_loop(self, batches: Batches) -> bool:
        ordered = in_same_loop(self._finder, self._loop.rounds, batches) if self._loop else None
        if self._loop and ordered:
            self._add_to_loop(self._loop, ordered)
        return bool(ordered)

    def _add_to_loop(self, loop: _Loop, batches: Batches) -> None:
        made = [pair for run in zip(loop.rounds, batches, strict=True) for pair in zip(*run, strict=True)]
        loop.results.append(self._write(made, loop.body))
        loop.only_reads &= made[0][1].effect == "read"

    def _close_loop(self) -> None:
        loop, self._loop = self._loop, None
        if loop is None:
            return
        skill_id = next(step["skill"] for step in reversed(loop.body) if "skill" in step)
        names = loop.results
        variable = self._draft.name(f"{skill_id}_results")
        if len(names) > 1:
            loop.body.append({"value": {name: f"${{{name}}}" for name in names}})
            self._draft.read.update(names)
        for moment, rounds in zip(self._moments, loop.rounds, strict=True):
            results = [{name: each.variables[name] for name in names} for each in rounds]
            moment.variables[variable] = results if len(names) > 1 else [result[names[0]] for result in results]
        at_once = loop.only_reads and not any("prompt" in step for step in loop.body)
        body = loop.body[0] if len(loop.body) == 1 else {"steps": loop.body}
        self._draft.steps.append(
            loop.head | ({"concurrency": _READS_AT_ONCE} if at_once else {}) | body | {"output_var": variable}
        )
        if loop.only_reads:
            self._reads[variable] = skill_id

    def _conclude(self, answer: bool) -> None:
        """The result is the last step's, with any other that the answer drew on and no step did."""
        draft = self._draft
        answers = [(moment, as_text(run.output)) for moment, run in zip(self._moments, self._runs, strict=True)]
        if answer:
            Explainer(draft, self._finder, draft.steps).prompt(
                WorkflowInput("the answer", "answer", "answer", {}), answers
            )
            return
        last = draft.steps[-1]["output_var"]
        unread = [name for name in self._reads if name not in draft.read and name != last]
        quoted = [name for name in unread if any(_quotes(text, moment, name, last) for moment, text in answers)]
        if quoted:
            draft.output = {name: f"${{{name}}}" for name in (*quoted, last)}
            draft.read.update(draft.output)
        for name in unread:
            if name not in quoted:
                draft.flag(self._reads[name], tr("Nothing uses its result. Remove the step, or name it in `output`."))
        if any(run.turns for run in self._runs):
            message = tr(
                "The workflow returns data, not the model's closing words. `--answer` adds a prompt step for them."
            )
            draft.flag("output", message)


def _repetitions(calls: Sequence[Call], skill_id: str) -> list[Call]:
    """The calls of one skill that may be one loop: none is moved across a write that is not itself repeated."""
    counts = Counter(call.skill for call in calls)
    found: list[Call] = []
    for call in calls:
        if call.skill == skill_id:
            found.append(call)
        elif found and call.effect != "read" and counts[call.skill] == 1:
            break
    return found


def _quotes(answer: str, moment: Moment, name: str, last: str) -> bool:
    also_last = {key_of(part) for _, part in parts(moment.variables[last])}
    leaves = (part for _, part in parts(moment.variables[name]) if not isinstance(part, dict | list))
    return any(
        is_distinctive(leaf) and as_text(leaf) in answer and key_of(leaf) not in also_last and not moment.said(leaf)
        for leaf in leaves
    )


def _parameter(skill: Skill, name: str) -> WorkflowInput:
    schema = skill.input_schema["properties"].get(name)
    subject = f"{skill.id}.{name}"
    return WorkflowInput(subject, subject, name, schema if isinstance(schema, dict) else {})


def _passes(run: Run, call: Call, name: str) -> bool:
    """The recorded arguments have the defaults filled in, so only the model's own text can tell."""
    written = [each["arguments"] for turn in run.turns for each in turn.calls if each["id"] == call.id]
    return not written or any(name in text for text in written)


def _request_of(run: Run) -> str:
    return run.request if run.kind == "ask" else to_json(list(run.calls[0].arguments.values()))


def _drop_unread(steps: list[JsonObject], read: set[str]) -> None:
    for step in steps:
        if step.get("output_var") not in read:
            step.pop("output_var", None)
        _drop_unread(step.get("steps", []), read)
