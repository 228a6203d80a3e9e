"""The `workflow` document of a YAML file. Whatever is wrong whichever skills exist is refused here."""

import re
from collections.abc import Callable, Container, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.document import SourceDocument, join
from skilldeck.core.skill import Definition
from skilldeck.core.stored import stored_data
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import joined, message_of, tr
from skilldeck.engine.workflow.errors import ExpressionError
from skilldeck.engine.workflow.expressions import KEYWORDS, NAME, expression, expressions_in, texts_in
from skilldeck.engine.workflow.plan import CALLER, ERROR, INPUT, Branch, Plan, PlanStep, every_step, variables_set_by
from skilldeck.kinds.workflow import body
from skilldeck.kinds.workflow.written import ACTIONS, ON_EMPTY, WrittenStep, WrittenSteps
from skilldeck.schema.normalise import normalise
from skilldeck.sources.documents import convert
from skilldeck.sources.fields import CommonFields, build_skill, id_problem, schema_errors
from skilldeck.sources.yaml_reader import WIDE_COLON_MEND

_ANY_OBJECT = {"type": "object", "properties": {}, "additionalProperties": True}


class Workflow(CommonFields, frozen=True, kw_only=True):
    steps: list[Any]
    output: Any = msgspec.UNSET


def read_workflow(document: SourceDocument, warn: Callable[[str], None] = lambda _: None) -> Definition:
    """`document` is what stands under `workflow`."""
    workflow = convert(document, Workflow)
    if workflow.timeout:
        mend = tr("Give it to the steps' skills, or bound whole runs with `seconds` under [limits] in skilldeck.toml.")
        raise document.error("timeout", tr("A workflow has no `timeout` of its own."), mend)
    skill = build_skill(document, workflow, kind=body.NAME)
    reader = _StepReader(document, warn)
    known = {INPUT, CALLER, *skill.input_schema["properties"]}
    steps = reader.sequence(workflow.steps, "steps", known)
    reader.check_value(workflow.output, "output", known)

    first = steps[0]
    inherits = workflow.input_schema is None and first.kind == "skill" and first.input is None
    plan = Plan(steps, workflow.output, first.skill if inherits else "")
    uses = tuple(dict.fromkeys(used for step in every_step(steps) for used in (step.skill, *step.skills) if used))
    calls = f" It calls {', '.join(used.partition('@')[0] for used in uses)}." if uses else ""
    return Definition(
        replace(
            skill,
            description=skill.description or f"Runs the {skill.id} workflow.{calls}",
            input_schema=_ANY_OBJECT if inherits else skill.input_schema,
            body=stored_data(plan),
            uses=uses,
        )
    )


class _StepReader:
    """`known` holds the variables that a step may read, and gains those that it sets."""

    def __init__(self, document: SourceDocument, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._error = document.error
        self._document = document
        self._written = WrittenSteps(document)

    def sequence(self, written: Any, at: str, known: set[str]) -> tuple[PlanStep, ...]:
        """A list of steps, or one step."""
        if not written:
            raise self._error(at, tr("`{at}` has no steps.", at=at), tr("List them, each as `- skill: ID`."))
        if not isinstance(written, list):
            return (self._step(written, at, known),)
        return tuple(self._step(each, join(at, position), known) for position, each in enumerate(written))

    def _step(self, data: Any, at: str, known: set[str]) -> PlanStep:
        if isinstance(data, str) and data.partition("：")[0].strip() in ACTIONS and "：" in data:
            raise self._error(at, tr("This reads as text, not as a key."), WIDE_COLON_MEND)
        data = {"skill": data} if isinstance(data, str) else data
        written = self._written.convert(data, at)
        item = self._name(written.item, join(at, "as")) if "for_each" in data else ""
        per_item = bool(item and written.when and item in self._expression(written.when, join(at, "when"), None))
        if written.when:
            self._expression(written.when, join(at, "when"), known | {item} if per_item else known)
        if per_item and "else" in data:
            mend = tr("Put the step, with its `when` and `else`, under `steps`.")
            raise self._error(join(at, "else"), tr("A `when` that chooses items has no `else`."), mend)

        empties = [key.removeprefix(ON_EMPTY) for key in data if key.startswith(ON_EMPTY)]
        before = set(known)
        if item:
            each = [name for name in empties if name == item or name not in known or name in (written.input or ())]
            body = self._with_fallbacks(data, written, each, at, known | {item})
            step = self._loop(written, body, at, known, keep=written.when if per_item else "")
            step = replace(step, on_empty=self._fallbacks(data, step, [n for n in empties if n not in each], known))
        else:
            step = self._with_fallbacks(data, written, empties, at, known)
        step = replace(
            step,
            when="" if per_item else written.when,
            otherwise=self.sequence(written.otherwise, join(at, "else"), before) if "else" in data else (),
            output_var=self._name(written.output_var, join(at, "output_var")) if written.output_var else "",
        )
        known |= variables_set_by([step])
        return step

    def _with_fallbacks(
        self, data: JsonObject, written: WrittenStep, empties: list[str], at: str, known: set[str]
    ) -> PlanStep:
        step = self._action(data, written, at, set(known))
        on_error: tuple[PlanStep, ...] | None = None
        if written.on_error == "continue":
            on_error = ()
        elif "on_error" in data and written.on_error != "fail":
            on_error = self.sequence(written.on_error, join(at, "on_error"), known | variables_set_by([step]) | {ERROR})
        return replace(step, on_empty=self._fallbacks(data, step, empties, known), on_error=on_error)

    def _fallbacks(self, data: JsonObject, step: PlanStep, names: list[str], known: set[str]) -> tuple[Branch, ...]:
        fallbacks = []
        for name in names:
            at, testable = join(step.at, ON_EMPTY + name), {*known, *(step.input or ())}
            # What a step with no `input` takes is known only once its skill is.
            if name not in testable and not (step.kind == "skill" and step.input is None):
                cause = tr("{name!r} is neither an input of this step nor a variable.", name=name)
                raise self._error(
                    at, cause, suggest(name, testable) or tr("There are: {names}.", names=", ".join(sorted(testable)))
                )
            fallbacks.append(Branch(name, self.sequence(data[ON_EMPTY + name], at, set(known))))
        return tuple(fallbacks)

    def _action(self, data: JsonObject, written: WrittenStep, at: str, known: set[str]) -> PlanStep:
        if written.skill:
            self.check_value(written.input, join(at, "input"), known)
            return PlanStep("skill", at, self._reference(written, at), written.input)
        if "value" in data:
            self.check_value(written.value, join(at, "value"), known)
            return PlanStep("value", at, value=written.value)
        if "steps" in data:
            return PlanStep("steps", at, steps=self.sequence(written.steps, join(at, "steps"), known))
        if "parallel" in data:
            return self._parallel(written.parallel, at, known)
        if not written.route:
            return self._model_step(written, at, known)
        self._expression(written.route, join(at, "route"), known)
        if not written.cases:
            raise self._error(join(at, "route"), tr("A `route` needs `cases`."), tr("Give each value its steps."))
        if "default" in written.cases and "default" not in data:
            raise self._error(f"{at}.cases.default", tr("`default` is under `cases`."), tr("Put it beside `cases`."))
        cases = self._branches(written.cases.items(), join(at, "cases"), known)
        default = self.sequence(written.default, join(at, "default"), known) if "default" in data else ()
        return PlanStep("route", at, expression=written.route, branches=cases, steps=default)

    def _reference(self, written: WrittenStep, at: str) -> str:
        skill_id, _, version = written.skill.strip().partition("@")
        if "${" in skill_id:
            raise self._error(
                join(at, "skill"), tr("A step's skill cannot be computed."), tr("Choose it with `route`.")
            )
        if problem := id_problem(skill_id):
            raise self._error(join(at, "skill"), *problem)
        if version and written.version:
            raise self._error(join(at, "version"), tr("The version is given twice."), tr("Keep one."))
        return f"{skill_id}@{version or written.version}".removesuffix("@")

    def _model_step(self, written: WrittenStep, at: str, known: set[str]) -> PlanStep:
        kind: Any = "goal" if written.goal else "prompt"
        text = written.goal or written.prompt
        self.check_value(text, join(at, kind), known)
        for name in re.findall(r"\{\{\s*(\w+)", text):
            if name in known:
                raise self._error(
                    join(at, kind),
                    tr("{name!r} would never reach the model.", name=name),
                    tr("Write {example}.", example=f"${{{name}}}"),
                )
        skills = tuple(name.strip() for each in written.skills for name in re.split("[,，、]", each) if name.strip())
        if written.goal and not skills:
            raise self._error(
                join(at, "goal"), tr("A `goal` needs `skills`."), tr("List them, or make this a `prompt`.")
            )
        if any("@" in name for name in skills):
            mend = tr("To pin one, list a preset of that version.")
            raise self._error(join(at, "skills"), tr("A model is offered the active version of each skill."), mend)
        with schema_errors(self._document, join(at, "output_schema")):
            schema = None if written.output_schema is None else normalise(written.output_schema, role="output")
        return PlanStep(kind, at, value=text, skills=skills, model=written.model, output_schema=schema)

    def _parallel(self, written: Any, at: str, known: set[str]) -> PlanStep:
        within, named = join(at, "parallel"), isinstance(written, dict)
        if not written or not isinstance(written, dict | list):
            raise self._error(within, tr("`parallel` needs branches."), tr("List them, or give each a name."))
        branches = self._branches(written.items() if isinstance(written, dict) else enumerate(written), within, known)
        taken: set[str] = set()
        for branch in branches:
            names = variables_set_by(branch.steps)
            if twice := sorted(taken & names):
                raise self._error(
                    join(within, branch.name), tr("Two branches set {twice!r}.", twice=twice[0]), tr("Rename one.")
                )
            taken |= names
        return PlanStep("parallel", at, branches=branches, named=named)

    def _branches(self, written: Iterable[tuple[Any, Any]], at: str, known: set[str]) -> tuple[Branch, ...]:
        return tuple(Branch(str(name), self.sequence(steps, join(at, name), set(known))) for name, steps in written)

    def _loop(self, written: WrittenStep, body: PlanStep, at: str, known: set[str], keep: str) -> PlanStep:
        items, place = written.for_each, join(at, "for_each")
        loop = PlanStep("for_each", at, steps=(body,), item=written.item, keep=keep, concurrency=written.concurrency)
        if isinstance(items, list):
            self.check_value(items, place, known)
            return replace(loop, value=items)
        if not isinstance(items, str):
            raise self._error(
                place, tr("`for_each` needs a list."), tr("Write `for_each: ${name}`, with the step beside it.")
            )
        self._expression(items, place, known)
        return replace(loop, expression=items)

    def check_value(self, value: Any, at: str, known: set[str]) -> None:
        for place, text in texts_in(value, at):
            try:
                used = expressions_in(text)
            except ExpressionError as error:
                raise self._error(place, error.cause, error.mend) from None
            self._check_defined({name for each in used for name in each.variables}, place, known)
            for path in re.findall(r"\{\{\s*([\w.]+)", text):
                if path.partition(".")[0] in known:
                    self._warn(
                        message_of(
                            self._error(
                                place,
                                tr("{{{{ {path} }}}} stays plain text.", path=path),
                                tr("Write {example}.", example=f"${{{path}}}"),
                            )
                        )
                    )

    def _expression(self, text: str, at: str, known: set[str] | None) -> frozenset[str]:
        try:
            variables = expression(text).variables
        except ExpressionError as error:
            raise self._error(at, error.cause, error.mend) from None
        if known is not None:
            self._check_defined(set(variables), at, known, compared=re.findall(r"[=!]=\s*(\w+)", text))
        return variables

    def _check_defined(self, names: set[str], at: str, known: set[str], compared: Container[str] = ()) -> None:
        for name in sorted(names - known):
            mend = suggest(name, known) or tr("Declare it in `input_schema`, or set it with an earlier `output_var`.")
            mend = joined(
                " ", [mend, tr("If it is text, put it in quotes: '{name}'.", name=name) if name in compared else ""]
            )
            raise self._error(at, tr("The variable {name!r} is not defined here.", name=name), mend)

    def _name(self, name: str, at: str) -> str:
        if not NAME.fullmatch(name) or name in KEYWORDS:
            mend = tr("Use letters, digits and _, with no ${ }, and no word that expressions reserve.")
            raise self._error(at, tr("{name!r} cannot name a variable.", name=clip(name, 60)), mend)
        return name
