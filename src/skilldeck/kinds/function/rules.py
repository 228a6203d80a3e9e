"""A rule that is a Python function: finding it, and calling it with those of the skill's values that it names."""

import inspect
from collections.abc import Callable, Container
from inspect import Parameter
from typing import Any

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.rules import RULE_KEYS, RuleKey, form_of
from skilldeck.core.runner import Resources
from skilldeck.core.skill import DEFAULT_KIND, Context, Skill
from skilldeck.core.stored import from_stored_data
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.kinds.function.body import FunctionBody
from skilldeck.kinds.function.decorator import MARK
from skilldeck.kinds.function.signature import Signature
from skilldeck.kinds.function.wrapping import innermost, signature_of
from skilldeck.sources.loader import Imports, load_from_project


class RuleFunction:
    """One rule, ready for the calls of one version. Making it imports code, so do that on a thread."""

    def __init__(
        self, key: RuleKey, text: str, owner: Skill | None, skill: Skill, resources: Resources, provided: Container[str]
    ) -> None:
        """`owner` is the version whose code the rule names, or None for the project's."""
        self._resources = resources
        self._imports: list[Imports] = []  # whoever holds these keeps the modules loaded
        function = self._find(key, text, owner)
        refuse_generator(function, "It")
        inputs = skill.input_schema.get("properties", {})
        named = signature_of(function).parameters
        self.dependencies = [name for name in named if name not in inputs and name in provided]
        self._signature = Signature(function, self.dependencies)
        self.is_async = self._signature.is_async
        self._takes_all = any(each.kind is Parameter.VAR_KEYWORD for each in named.values())
        self._taken = self._signature.needs()
        for name, is_needed in self._taken.items():
            if is_needed and name not in inputs:
                cause = tr(
                    "It takes {name!r}, which is neither a parameter of {skill} nor a provided dependency.",
                    name=name,
                    skill=skill.id,
                )
                raise SkilldeckError(cause, suggest(name, inputs))
        unhinted = [name for name in self._taken if name in named and named[name].annotation is Parameter.empty]
        own_function = self._function_of(skill) if unhinted else None
        if own_function:  # so that `lambda day: day.year` gets the date that the skill would
            self._signature.borrow(unhinted, Signature(own_function, skill.dependencies))

    def call(self, arguments: JsonObject, context: Context) -> Any:
        """Its value, or its awaitable."""
        given = {name: value for name, value in arguments.items() if self._takes_all or name in self._taken}
        left_out = [name for name, is_needed in self._taken.items() if is_needed and name not in given]
        return self._signature.call_as_rule(given, left_out, context)

    def _find(self, key: RuleKey, text: str, owner: Skill | None) -> Callable[..., Any]:
        if owner is None:
            return load_from_project(self._resources.project, text)
        if form_of(text) == "entry":
            return self._imported(owner, text)
        marked = self._function_of(owner)
        function = rule_functions(marked).get(key) if marked else None
        if function is None:
            cause = tr(
                "It was given to the function of {owner} {version}, which this process does not have.",
                owner=owner.id,
                version=owner.version,
            )
            raise SkilldeckError(cause, tr("Add that function here."))
        return function

    def _function_of(self, skill: Skill) -> Callable[..., Any] | None:
        if skill.kind != DEFAULT_KIND:
            return None
        entry = from_stored_data(skill.body, FunctionBody).entry
        return self._imported(skill, entry) if entry else self._resources.bound_function(skill)

    def _imported(self, skill: Skill, entry: str) -> Callable[..., Any]:
        """As the runner does, so that a rule and its skill share their modules."""
        root = self._resources.unpack(skill) if skill.files else self._resources.project
        self._imports.append(Imports(root, digest(skill.files)))
        return self._imports[-1].function(entry)


def rule_functions(function: Callable[..., Any]) -> dict[RuleKey, Callable[..., Any]]:
    """Those that its decorator was given."""
    options = getattr(innermost(function), MARK, {}) | getattr(function, MARK, {})
    return {key: options[key] for key in RULE_KEYS if callable(options.get(key))}


def refuse_generator(function: Callable[..., Any], subject: str) -> None:
    """Calling one runs none of its code, so it would guard nothing."""
    inner = innermost(function)
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise SkilldeckError(
            tr("{subject} is a generator, so its code would never run.", subject=subject),
            tr("Use `return`, not `yield`."),
        )
