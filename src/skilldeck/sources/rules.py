"""Reading the rules `check` and `approval`: their syntax, their code, and the names that a function takes."""

import ast
import dataclasses
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from skilldeck.core.document import SourceDocument
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.rules import RULE_KEYS, form_of
from skilldeck.core.skill import Definition
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import tr
from skilldeck.sources.code import Bundle, parse_python, top_level_names
from skilldeck.sources.loader import split_entry
from skilldeck.sources.parameters import is_context
from skilldeck.sources.running_code import module_origin

_SWITCHES = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_HOW_TO_NAME = tr("Write file.py:function or package.module:function.")


def read_approval(written: bool | int | str) -> bool | str:
    """Raises `SkilldeckError`, with no place, for text that is neither a function's name nor an expression."""
    if isinstance(written, bool):
        return written
    text = str(written).strip()
    if text.lower() in _SWITCHES:
        return _SWITCHES[text.lower()]
    if isinstance(written, int):
        raise SkilldeckError(
            tr("`approval` cannot be a number."), tr("Compare a parameter with it, as in `amount > {text}`.", text=text)
        )
    if form_of(text) == "entry":
        split_entry(text)
        return text
    from skilldeck.engine.workflow.expressions import ExpressionError, expression

    try:
        expression(text)
    except ExpressionError as error:
        mend = error.mend or tr("Write true, an expression such as `amount > 500`, or file.py:function.")
        raise SkilldeckError(tr("`approval` is not understood. {cause}", cause=error.cause), mend) from None
    return text


def read_check(written: str) -> str:
    """Raises as `read_approval` does."""
    text = written.strip()
    if form_of(text) != "entry":
        raise SkilldeckError(
            tr("`check` must name a function, and {text!r} does not.", text=clip(text, 60)), _HOW_TO_NAME
        )
    split_entry(text)
    return text


def with_rule_code(definition: Definition, folder: Path) -> Definition:
    """With the files of the functions that its rules name, so that a rollback brings back its rules too."""
    skill = definition.skill
    for key in RULE_KEYS:
        entry = getattr(skill, key)
        if not isinstance(entry, str) or form_of(entry) != "entry":
            continue
        bundle = Bundle(folder)
        try:
            parameters = parameters_of(entry, bundle)
        except SkilldeckError as error:
            if error.file:
                raise
            place = SourceDocument(None, skill.origin.file, skill.origin.lines)
            raise place.error(key, tr("`{key}`: {cause}", key=key, cause=error.cause), error.mend) from None
        skill = replace(skill, files=skill.files | bundle.files)
        definition = dataclasses.replace(
            definition,
            skill=skill,
            contents={**definition.contents, **bundle.contents},
            rule_parameters={**definition.rule_parameters, key: parameters},
        )
    return definition


def parameters_of(entry: str, bundle: Bundle) -> Mapping[str, bool]:
    """What the function takes besides the context, and whether it needs each. Nothing is run, and a file is stored.

    Empty where only running the code could tell, as under a decorator.
    """
    place, name = split_entry(entry)
    tree = _tree_of(place, bundle)
    if tree is None:
        return {}
    names = top_level_names(tree)
    if name.partition(".")[0] not in names and "*" not in names:
        raise SkilldeckError(
            tr("{place} has no function {name!r}.", place=place, name=name), suggest(name, names) or tr("Define it.")
        )
    function = names.get(name)
    if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) or function.decorator_list:
        return {}
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    first_optional = len(positional) - len(arguments.defaults)
    needed = {each: position < first_optional for position, each in enumerate(positional)}
    needed |= {each: not default for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)}
    return {each.arg: is_needed for each, is_needed in needed.items() if not is_context(each)}


def _tree_of(place: str, bundle: Bundle) -> ast.Module | None:
    if place.endswith(".py"):
        file = bundle.root / bundle.name_of(bundle.root / place)
        if not file.is_file():
            mend = suggest(place, (each.name for each in bundle.root.glob("*.py")))
            raise SkilldeckError(
                tr("The file {place} does not exist.", place=place), mend or tr("Put it in {root}.", root=bundle.root)
            )
        return bundle.add_code(file)
    origin = module_origin(place)
    if origin is None:
        raise SkilldeckError(
            tr("The module {place!r} cannot be found.", place=place),
            tr("Install it. {how_to_name}", how_to_name=_HOW_TO_NAME),
        )
    path = Path(origin)
    return parse_python(path.read_bytes(), path) if path.suffix == ".py" and path.is_file() else None
