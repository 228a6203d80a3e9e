"""A request's `output_type`: the schema that its run stores, and the Python type that its answer is turned into.

A run holds only the type's name, so that any process can drive it. One that does not know the type gives plain data.
"""

import sys
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, get_args, get_origin

from msgspec import UNSET
from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject, digest, to_json
from skilldeck.core.errors import Failure, SkilldeckError
from skilldeck.core.run import Run
from skilldeck.core.text import clip
from skilldeck.core.translatable import joined, tr
from skilldeck.kinds.function.hints import Hint
from skilldeck.schema.keywords import resolve
from skilldeck.schema.normalise import SchemaProblem, normalise, normalise_full
from skilldeck.schema.shorthand import is_full

_TYPES_KEPT = 1024
_MEND = tr("Pass a dataclass, a pydantic model, a TypedDict, a type such as list[str], or a JSON Schema.")


class OutputType(NamedTuple):
    schema: JsonObject
    name: str = ""  # of a Python type, such as "shop.models:Invoice#1f0c9a2e"


class _Known(NamedTuple):
    annotation: Any
    output_type: OutputType
    convert: Callable[[Any], Any]


_known: dict[str, _Known] = {}  # by the name before its #


def read_output_type(given: Any) -> OutputType:
    try:
        if not isinstance(given, dict):
            return _learn(given).output_type
        read = normalise_full if is_full(given, is_input=False) else normalise
        schema = read(given, role="output")
    except SchemaProblem as problem:
        place = tr(" at `{path}`", path=problem.path) if problem.path else ""
        raise SkilldeckError(
            tr("The answer's schema is wrong{place}: {cause}", place=place, cause=problem.cause), problem.mend
        ) from None
    if len(to_json(schema).encode()) > limits.ANSWER_SCHEMA_BYTES:
        raise SkilldeckError(
            tr("The answer's schema is over {limit:,} bytes.", limit=limits.ANSWER_SCHEMA_BYTES), tr("Ask for less.")
        )
    return OutputType(_with_root_written_out(schema))


def objection_of(name: str, value: Any) -> Failure | None:
    """What the type's own validators say against a value that fits its schema."""
    known = _find(name)
    try:
        if known:
            known.convert(value)
    except ValueError as error:
        return _unfit(error)
    return None


def with_typed_output(run: Run) -> Run:
    """For the application's own process. Every view of the run still shows plain data."""
    has_answer = run.status == "done" and run.stop_reason != "handed_off"
    known = _find(run.output_type) if has_answer else None
    if known is None:
        return run
    try:
        typed = known.convert(run.output)
    except ValueError as error:  # it was driven by a process that did not know the type
        return replace(run, status="failed", output=None, masked_output=UNSET, error=_unfit(error))
    return replace(run, output=typed, masked_output=run.output if run.masked_output is UNSET else run.masked_output)


def _learn(annotation: Any) -> _Known:
    if not isinstance(annotation, type) and get_origin(annotation) is None and not hasattr(annotation, "__value__"):
        raise SkilldeckError(tr("`output_type` cannot be {annotation!r:.80}.", annotation=annotation), _MEND)
    name = _name_of(annotation)
    known = _known.get(name)
    if known and known.annotation == annotation:
        return known
    try:
        hint = Hint(annotation)
        schema = _with_root_written_out(normalise_full(hint.schema("validation"), role="output"))
    except TypeError as error:
        cause = str(error).partition("\n")[0]
        raise SkilldeckError(
            tr(
                "`output_type` {annotation!r:.80} has no JSON form: {cause}",
                annotation=annotation,
                cause=clip(cause, 200),
            ),
            _MEND,
        ) from None
    if len(_known) >= _TYPES_KEPT:
        del _known[next(iter(_known))]
    known = _known[name] = _Known(annotation, OutputType(schema, f"{name}#{digest(schema)[:8]}"), hint.convert)
    return known


def _find(stored_name: str) -> _Known | None:
    """None also where the type has changed since."""
    name = stored_name.rpartition("#")[0]
    known = _known.get(name)
    if known is None:
        annotation = _among_loaded_modules(name)
        try:
            known = _learn(annotation) if annotation else None
        except (SkilldeckError, SchemaProblem):
            return None
    return known if known and known.output_type.name == stored_name else None


def _name_of(annotation: Any) -> str:
    if get_origin(annotation) is list and get_args(annotation):
        return f"list[{_name_of(get_args(annotation)[0])}]"
    if isinstance(annotation, type):
        return f"{annotation.__module__}:{annotation.__qualname__}"
    return repr(annotation)


def _among_loaded_modules(name: str) -> Any:
    """Nothing is imported on the word of a stored name."""
    if name.startswith("list["):
        item = _among_loaded_modules(name.removeprefix("list[").removesuffix("]"))
        return list[item] if item else None  # type: ignore[valid-type]
    module, _, path = name.partition(":")
    found = reduce(lambda holder, step: getattr(holder, step, None), path.split("."), sys.modules.get(module))
    return found if isinstance(found, type) else None


def _with_root_written_out(schema: JsonObject) -> JsonObject:
    """Providers want to see at the root that it is an object."""
    target = resolve(schema, schema["$ref"]) if schema.keys() == {"$ref", "$defs"} else None
    if target is None or not isinstance(target[1], dict):
        return schema
    written = target[1] | {"$defs": schema["$defs"]}
    if to_json(schema["$ref"]) not in to_json(written):  # unless it refers to itself, its definition is now spare
        written["$defs"] = {name: each for name, each in schema["$defs"].items() if each is not target[1]}
    return {keyword: rule for keyword, rule in written.items() if rule or keyword != "$defs"}


def _unfit(error: ValueError) -> Failure:
    if hasattr(error, "errors"):  # pydantic's own text also quotes the value, and links to its manual
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}".removeprefix(": ") for each in error.errors())
        said = joined("; ", problems)
    else:
        said = str(error)
    return Failure("invalid_output", tr("The answer is not valid: {said}.", said=clip(said, 1000).rstrip(".")))
