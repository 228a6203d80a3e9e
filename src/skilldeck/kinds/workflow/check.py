"""What is wrong with a workflow given the skills that exist. Only what the schemas make certain is reported."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import Lookup
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.engine.workflow.expressions import (
    Expression,
    Path,
    expression,
    expressions_in,
    fill,
    lone_expression,
    texts_in,
)
from skilldeck.engine.workflow.piping import declared_in
from skilldeck.engine.workflow.plan import ERROR, INPUT, Branch, PlanStep, variables_set_by
from skilldeck.kinds.workflow.body import plan_of
from skilldeck.schema.coerce import Fitting
from skilldeck.schema.names import match_name
from skilldeck.schema.shape import Document, Shape

Shapes = dict[str, Shape | None]  # by variable; None where nothing is known

_CACHED = 1024
_MISSPELT = 0.8
# The types that repair can make of each.
_READS_AS = {"string": {"integer", "number", "boolean"}, "integer": {"string"}}
_checked: dict[tuple[str, str], tuple[list[Skill | None], list[SkilldeckError]]] = {}


def find_problems(skill: Skill, lookup: Lookup) -> list[SkilldeckError]:
    """Asked before every call, so the answer is kept until the workflow or one of its skills changes."""
    skills = [skill, *map(lookup, skill.uses)]
    earlier = _checked.get((skill.id, skill.version))
    if earlier is None or earlier[0] != skills:
        if len(_checked) >= _CACHED:
            _checked.clear()
        earlier = skills, _Checker(skill, dict(zip(skill.uses, skills[1:], strict=True))).problems()
        _checked[skill.id, skill.version] = earlier
    return list(earlier[1])


def problems_for_author(skill: Skill, lookup: Lookup, known: Callable[[], Iterable[str]]) -> list[SkilldeckError]:
    """With the `known` ids that are close to an unknown one. A caller is not told them, as it may not see them all."""
    return _Checker(skill, {reference: lookup(reference) for reference in skill.uses}, known).problems()


class _Checker:
    def __init__(self, skill: Skill, used: dict[str, Skill | None], known: Callable[[], Iterable[str]] = tuple) -> None:
        self._known = known
        self._skill = skill
        self._used = used
        self._found: dict[str, SkilldeckError] = {}

    def problems(self) -> list[SkilldeckError]:
        plan = plan_of(self._skill)
        first = None if plan.input_from else _shape({"additionalProperties": False} | self._skill.input_schema)
        shapes: Shapes = {INPUT: first, **(first.properties if first else {})}
        last = self._sequence(plan.steps, shapes, first)
        at = plan.steps[-1].at
        if plan.output is not msgspec.UNSET:
            last, at = self._value(plan.output, "output", shapes), "output"
        if last and (wanted := _shape(self._skill.output_schema)) and not last.types & wanted.types:
            cause = tr(
                "The result is {last_kind}, but `output_schema` says {wanted_kind}.",
                last_kind=_words(last),
                wanted_kind=_words(wanted),
            )
            self._report(at, cause, tr("Change one of them."))
        return list(self._found.values())

    def _report(self, at: str, cause: str, mend: str) -> None:
        error = SkilldeckError(cause, mend, file=self._skill.origin.file, line=self._skill.origin.line(at))
        self._found[str(error)] = error

    def _sequence(self, steps: Sequence[PlanStep], shapes: Shapes, previous: Shape | None) -> Shape | None:
        for step in steps:
            if step.when:
                self._expression(expression(step.when), f"{step.at}.when", shapes)
            inner = dict(shapes)
            output = self._action(step, inner, previous)
            for fallback in step.on_empty:
                self._fallback(step, fallback, dict(shapes))
            self._sequence(step.otherwise, dict(shapes), previous)
            unknown: Shapes = dict.fromkeys(variables_set_by([step]))
            self._sequence(step.on_error or (), shapes | unknown | {ERROR: None}, previous)
            if step.otherwise or step.on_empty or step.on_error is not None:
                output = None
            # What may not have run leaves its variable null, or as it was.
            certain = not (step.when or step.on_empty or step.on_error is not None)
            settled = {name: inner.get(name) for name in unknown if certain or name not in shapes}
            if step.output_var and (certain or step.output_var not in shapes):
                settled[step.output_var] = output
            shapes |= unknown | settled
            previous = None if step.when else output
        return previous

    def _action(self, step: PlanStep, shapes: Shapes, previous: Shape | None) -> Shape | None:
        if step.kind == "skill":
            return self._call(step, shapes, previous)
        if step.kind == "steps":
            return self._sequence(step.steps, shapes, previous)
        if step.kind == "value":
            return self._value(step.value, f"{step.at}.value", shapes)
        if step.kind in ("prompt", "goal"):
            self._value(step.value, f"{step.at}.{step.kind}", shapes)
            for skill_id in step.skills:
                if (skill := self._find(skill_id, f"{step.at}.skills")) and skill.hidden:
                    cause = tr("{skill_id} is hidden, so no model is offered it.", skill_id=skill_id)
                    self._report(f"{step.at}.skills", cause, tr("Call it in a step of its own."))
            return _shape(step.output_schema or {"type": "string"})
        at = f"{step.at}.{step.kind}"
        subject = self._expression(expression(step.expression), at, shapes) if step.expression else None
        if step.kind == "for_each":
            return self._loop(step, subject, shapes)
        before = dict(shapes)
        for steps in (*(branch.steps for branch in step.branches), step.steps):
            self._sequence(steps, inner := dict(before), previous)
            shapes |= {name: inner[name] if step.kind == "parallel" else None for name in variables_set_by(steps)}
        if step.kind == "route":
            return None
        return _shape({"type": "object" if step.named else "array"})

    def _loop(self, step: PlanStep, items: Shape | None, shapes: Shapes) -> Shape | None:
        self._value(step.value, f"{step.at}.for_each", shapes)
        if items and "array" not in items.types:
            cause = tr(
                "`for_each` needs a list, and `{expression}` is {kind}.", expression=step.expression, kind=_words(items)
            )
            lists = [name for name, field in items.properties.items() if field.types == {"array"}]
            self._report(
                f"{step.at}.for_each", cause, tr("Did you mean its `{lists}`?", lists=lists[0]) if lists else ""
            )
        item = items.item(0) if items and not items.alternatives and items.item(0) is items.item(1) else None
        inner = shapes | {step.item: item}
        if step.keep:
            self._expression(expression(step.keep), f"{step.at}.when", inner)
        self._sequence(step.steps, inner, item)
        return _shape({"type": "array"})

    def _find(self, reference: str, at: str) -> Skill | None:
        if (skill := self._used[reference]) is None:
            skill_id, _, version = reference.partition("@")
            mend = (
                tr("`skilldeck history {skill_id}` lists its versions.", skill_id=skill_id)
                if version
                else tr("Correct the id, or add it.")
            )
            close = "" if version else suggest(skill_id, set(self._known()) - {self._skill.id})
            self._report(at, tr("There is no skill {reference!r}.", reference=reference), joined(" ", [close, mend]))
        return skill

    def _call(self, step: PlanStep, shapes: Shapes, previous: Shape | None) -> Shape | None:
        skill = self._find(step.skill, f"{step.at}.skill")
        given = {
            name: self._value(value, f"{step.at}.input.{name}", shapes) for name, value in (step.input or {}).items()
        }
        if skill is None:
            return None
        wanted = Document(skill.input_schema).root
        if step.input is not None:
            self._arguments(step, skill, wanted, given)
        elif previous:
            self._piped(step, skill, wanted, previous)
        return _shape(skill.output_schema)

    def _arguments(self, step: PlanStep, skill: Skill, wanted: Shape, given: Shapes) -> None:
        present = set()
        for name, value in (step.input or {}).items():
            at = f"{step.at}.input.{name}"
            meant = name if wanted.key(name) else match_name(name, wanted.properties)
            if meant is None or (parameter := wanted.key(meant)) is None:
                mend = suggest(name, wanted.properties) or tr(
                    "It takes {properties}.", properties=", ".join(wanted.properties) or tr("nothing")
                )
                self._report(at, tr("{skill} has no parameter {name!r}.", skill=skill.id, name=name), mend)
                continue
            present.add(meant)
            if any(expressions_in(text) for _, text in texts_in(value, at)):
                self._compare(at, skill, meant, given[name], wanted)
            elif value is not None or meant in wanted.required:
                fitting = Fitting()
                fitted = fitting.fit(fill(value, {}), parameter, (meant,))
                if fitting.problems or not parameter.accepts(fitted):
                    unquoted = parameter.types - {"null"} == {"string"} and isinstance(value, int | float)
                    mend = (
                        tr("Put it in quotes.")
                        if unquoted
                        else tr("`skilldeck show {skill}` gives its schema.", skill=skill.id)
                    )
                    self._report(
                        at,
                        tr("This value does not fit the parameter {meant!r} of {skill}.", meant=meant, skill=skill.id),
                        mend,
                    )
        self._require(step.at, skill, [name for name in wanted.required if name not in present], tr("`input` lacks"))

    def _piped(self, step: PlanStep, skill: Skill, wanted: Shape, previous: Shape) -> None:
        required = wanted.required
        if "object" not in previous.types:
            if len(required) == 1:
                self._compare(step.at, skill, required[0], previous, wanted)
            else:
                self._require(
                    step.at, skill, required, tr("what comes before is {kind}, which lacks", kind=_words(previous))
                )
        elif previous.types == {"object"} and not previous.alternatives:
            for name in wanted.properties.keys() & previous.properties.keys():
                if name in required or len(required) != 1:
                    self._compare(step.at, skill, name, previous.properties[name], wanted)
            takes_it_whole = len(required) == 1 and "object" in (wanted.key(required[0]) or wanted.anything).types
            if not takes_it_whole:
                lacking = [name for name in required if _lacks(previous, name)]
                self._require(step.at, skill, lacking, tr("what comes before lacks"))

    def _fallback(self, step: PlanStep, fallback: Branch, shapes: Shapes) -> None:
        first, at = fallback.steps[0], f"{step.at}.on_empty_{fallback.name}"
        inputs = dict.fromkeys(step.input or ())
        if step.kind == "skill" and step.input is None:
            if (skill := self._used[step.skill]) is None:
                return
            inputs = dict.fromkeys(skill.input_schema["properties"])
            if fallback.name not in shapes and not declared_in({fallback.name: None}, skill.input_schema):
                cause = tr(
                    "{fallback!r} is neither a parameter of {skill} nor a variable.",
                    fallback=fallback.name,
                    skill=skill.id,
                )
                self._report(at, cause, suggest(fallback.name, [*inputs, *shapes]))
        if first.kind == "skill" and first.input is None and (skill := self._used[first.skill]):
            lacking = [name for name in skill.input_schema.get("required", ()) if name not in (*inputs, fallback.name)]
            self._require(first.at, skill, lacking, tr("the step that it replaces has no input"))
        self._sequence(fallback.steps, shapes, None)

    def _require(self, at: str, skill: Skill, lacking: Sequence[str], because: str) -> None:
        if lacking:
            names = ", ".join(map(repr, lacking))
            self._report(
                at,
                tr("{skill} cannot be called: {because} {names}.", skill=skill.id, because=because, names=names),
                tr("Give it under `input`."),
            )

    def _compare(self, at: str, skill: Skill, name: str, given: Shape | None, wanted: Shape) -> None:
        parameter = wanted.key(name)
        if given is None or parameter is None:
            return
        possible = set(given.types).union(*(_READS_AS.get(kind, ()) for kind in given.types))
        if not possible & (parameter.types if name in wanted.required else parameter.types | {"null"}):
            cause = tr(
                "{skill} needs {parameter_kind} for {name!r}, and would get {given_kind}.",
                skill=skill.id,
                parameter_kind=_words(parameter),
                name=name,
                given_kind=_words(given),
            )
            self._report(at, cause, tr("Pass one of its fields, or convert it."))

    def _value(self, value: Any, at: str, shapes: Shapes) -> Shape | None:
        if isinstance(value, str) and (lone := lone_expression(value)):
            return self._expression(lone, at, shapes)
        for place, text in texts_in(value, at):
            for each in expressions_in(text):
                self._expression(each, place, shapes)
        if isinstance(value, dict):
            return _shape({"type": "object", "properties": {key: {} for key in value}, "additionalProperties": False})
        if isinstance(value, list):
            return _shape({"type": "array"})
        return _shape({"type": "string"}) if isinstance(value, str) else None

    def _expression(self, used: Expression, at: str, shapes: Shapes) -> Shape | None:
        ends = [self._follow(path, at, shapes) for path in used.required_paths]
        return ends[0] if used.path else None

    def _follow(self, path: Path, at: str, shapes: Shapes) -> Shape | None:
        shape, walked = shapes.get(str(path[0])), str(path[0])
        for step in path[1:]:
            if shape is None or shape.alternatives:
                return None
            if ("array" if isinstance(step, int) else "object") not in shape.types:
                self._report(
                    at,
                    tr("`{walked}` is {kind}, so it has no {step!r}.", walked=walked, kind=_words(shape), step=step),
                    tr("Correct the path."),
                )
                return None
            if isinstance(step, int):
                shape, walked = shape.item(step) if step >= 0 else None, f"{walked}[{step}]"
            elif _lacks(shape, step):
                mend = suggest(step, shape.properties) or tr(
                    "It has {properties}.", properties=", ".join(shape.properties) or tr("no keys")
                )
                self._report(at, tr("`{walked}` has no key {step!r} in its schema.", walked=walked, step=step), mend)
                return None
            else:
                shape, walked = shape.properties.get(step), f"{walked}.{step}"
        return shape


def _lacks(shape: Shape, key: str) -> bool:
    """A result may hold keys that its schema does not name, so one that it does not forbid must look like a slip."""
    if key in shape.properties or shape.has("patternProperties"):
        return False
    if shape.has("additionalProperties"):
        return shape.get("additionalProperties") is False
    return bool(difflib.get_close_matches(key, shape.properties, 1, _MISSPELT))


def _shape(schema: JsonObject | None) -> Shape | None:
    return Document(schema).root if schema else None


_NOUNS = {
    "string": tr("a string"),
    "integer": tr("an integer"),
    "number": tr("a number"),
    "boolean": tr("a boolean"),
    "array": tr("an array"),
    "object": tr("an object"),
    "null": "null",
}


def _words(shape: Shape) -> str:
    kinds = shape.types - {"integer"} if "number" in shape.types else shape.types
    return joined(" or ", [_NOUNS[kind] for kind in sorted(kinds)])
