"""The words of a refusal: the field, what came, what is wanted, and an example."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from skilldeck.core.data import Record
from skilldeck.core.errors import Failure, FailureKind
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.schema import strict
from skilldeck.schema.keywords import TYPES, Path
from skilldeck.schema.shape import Document, Shape, type_of

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

MOST_PROBLEMS = 5
_MOST_LISTED = 30
_EXAMPLE_DEPTH = 3

_NOUNS = {
    "string": tr("a string"),
    "integer": tr("an integer"),
    "number": tr("a number"),
    "boolean": tr("true or false"),
    "array": tr("an array"),
    "object": tr("an object"),
    "null": "null",
}
_BOUNDS: dict[str, Callable[[object], str]] = {
    "minimum": lambda bound: tr("at least {bound}", bound=bound),
    "exclusiveMinimum": lambda bound: tr("above {bound}", bound=bound),
    "maximum": lambda bound: tr("at most {bound}", bound=bound),
    "exclusiveMaximum": lambda bound: tr("below {bound}", bound=bound),
    "multipleOf": lambda bound: tr("a multiple of {bound}", bound=bound),
    "minLength": lambda bound: tr("at least {bound} characters long", bound=bound),
    "maxLength": lambda bound: tr("at most {bound} characters long", bound=bound),
    "format": lambda bound: tr("in the format {bound}", bound=bound),
    "pattern": lambda bound: tr("matching {bound}", bound=bound),
    "minItems": lambda bound: tr("with at least {bound} items", bound=bound),
    "maxItems": lambda bound: tr("with at most {bound} items", bound=bound),
    "minProperties": lambda bound: tr("with at least {bound} keys", bound=bound),
    "maxProperties": lambda bound: tr("with at most {bound} keys", bound=bound),
}
_FORMAT_EXAMPLES = {
    "date": "2030-01-31",
    "date-time": "2030-01-31T09:30:00+08:00",
    "time": "09:30:00+08:00",
    "duration": "PT1H30M",
    "email": "name@example.com",
    "hostname": "example.com",
    "uri": "https://example.com/page",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
}


class Problem(Record, frozen=True):
    message: str
    hint: str = ""
    path: Path | None = None  # set where the validator would report the same value again


def refuse(kind: FailureKind, problems: list[Problem]) -> Failure:
    listed = problems[:MOST_PROBLEMS]
    more = tr("There are more problems.") if len(problems) > len(listed) else ""
    hints = dict.fromkeys(problem.hint for problem in listed if problem.hint)
    return Failure(kind, joined(" ", [*(problem.message for problem in listed), more]), joined(" ", hints))


def field_name(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{clip(step, 60)}" for step in path)
    return "".join(steps).removeprefix(".") or tr("The value")


def show(value: object) -> str:
    return clip(strict.dump(clip(value, 100) if isinstance(value, str) else value), 80)


def unknown_key(path: Path, name: str, shape: Shape) -> Problem:
    known = ", ".join(islice(shape.properties, _MOST_LISTED))
    allowed = tr("The fields are: {known}.", known=known) if known else tr("No fields are declared here.")
    return Problem(
        tr("{field}: no such field.", field=field_name((*path, name))),
        joined(" ", [suggest(name, shape.properties), allowed]),
    )


def wrong_value(path: Path, value: Any, shape: Shape, secret: bool, wanted: str = "") -> Problem:
    hidden = secret or shape.holds_secret
    came = tr("a secret {kind}", kind=type_of(value)) if hidden and value is not None else show(value)
    if isinstance(value, str | list) and not hidden and (shape.has("maxLength") or shape.has("maxItems")):
        came = tr("{value} (length {length})", value=came, length=len(value))
    hint = "" if hidden else _example_hint(path, shape)
    if isinstance(value, str) and shape.options and not hidden:
        hint = suggest(value, (option for option in shape.options if isinstance(option, str))) or hint
    return Problem(
        tr(
            "{field}: got {came}, but wanted {wanted}.",
            field=field_name(path),
            came=came,
            wanted=wanted or _wanted(shape, hidden),
        ),
        hint,
        path,
    )


def find_problems(document: Document, value: Any, known: list[Problem]) -> list[Problem]:
    """The problems already `known`, then those that the validator finds."""
    found = {problem.path or problem.message: problem for problem in known}
    if len(known) > MOST_PROBLEMS:  # the fitting stopped early, so the rest of the value is not fit to be judged
        return list(found.values())
    if document.has_recursive_union:  # the validator would explain every branch at every level, in exponential time
        return list(found.values()) or [_innermost_problem(document.root, value, (), False)]
    for error in document.validator.iter_errors(value):
        for problem in _explain(document, value, error):
            found.setdefault(problem.path or problem.message, problem)
        if len(found) > MOST_PROBLEMS:
            break
    return list(found.values())


def example(shape: Shape, depth: int = 0) -> Any:
    """A value to show: the author's own where there is one, or else one made from the type."""
    if not shape.is_secret:
        given = [*shape.get("examples", ()), shape.get("default"), *(shape.options or ())]
        if (first := next((value for value in given if value is not None), None)) is not None:
            return first
    shape = next((variant for variant in shape.variants if variant.types - {"null"}), shape)
    kind = next((name for name in TYPES if name in shape.types), "null")
    if kind == "object":
        names = (shape.required or list(shape.properties)[:1]) if depth < _EXAMPLE_DEPTH else []
        return {name: example(shape.key(name) or shape.anything, depth + 1) for name in names}
    if kind == "array":
        count = min(shape.get("minItems", 1), 3) if depth < _EXAMPLE_DEPTH else 0
        return [example(shape.item(at), depth + 1) for at in range(count)]
    if kind in ("integer", "number"):
        bounds = [shape.get(keyword) for keyword in islice(_BOUNDS, 5) if shape.has(keyword)]
        near = [math.floor(bound) + step for bound in bounds for step in (0, 1, -1)]
        return next((number for number in (1, *near, *bounds, 0.5) if shape.accepts(number)), 1)
    if kind == "string" and shape.options and not shape.is_secret:
        return shape.options[0]
    return {"string": _FORMAT_EXAMPLES.get(shape.get("format"), "..."), "boolean": True}.get(kind)


def _example_hint(path: Path, shape: Shape) -> str:
    value = example(shape)
    if shape.has("pattern") and not shape.accepts(value):
        return ""
    named = {path[-1]: value} if path and isinstance(path[-1], str) else value
    return tr("Example: {named}.", named=clip(strict.dump(named), 300))


def _wanted(shape: Shape, hidden: bool = False) -> str:
    if shape.alternatives:
        return joined(", or ", dict.fromkeys(_wanted(alternative, hidden) for alternative in shape.alternatives))
    if shape.options is not None:
        if hidden:
            return tr("one of the allowed values")
        listed = ", ".join(show(option) for option in shape.options[:_MOST_LISTED])
        if len(shape.options) > _MOST_LISTED:
            listed += ", …"
        return listed if len(shape.options) == 1 else tr("one of {listed}", listed=listed)
    names = [name for name in TYPES if name in shape.types and not (name == "integer" and "number" in shape.types)]
    words = [
        tr("a value")
        if len(shape.types) == len(TYPES)
        else joined(" or ", [_NOUNS[name] for name in names]) or tr("nothing")
    ]
    words += [phrase(shape.get(keyword)) for keyword, phrase in _BOUNDS.items() if shape.has(keyword)]
    if shape.get("uniqueItems"):
        words.append(tr("with no item repeated"))
    if shape.required:
        words.append(tr("with {required}", required=joined(" and ", shape.required)))
    return joined(", ", words)


def _explain(document: Document, whole: Any, error: "ValidationError") -> Iterator[Problem]:
    shape, value, secret = document.root, whole, False
    path: Path = ()
    for step in error.instance_path:
        secret = secret or shape.is_secret
        step = int(step) if isinstance(value, list) else str(step)  # the validator reports a key of digits as an index
        fields = _members(shape, value, step) or [shape.anything]
        secret = secret or any(field.holds_secret for field in fields[1:])
        shape, value, path = fields[0], value[step], (*path, step)
    details = error.kind.as_dict()
    rule = error.kind.name
    if rule == "required":
        name = details["property"]
        field = next((found for variant in _open(shape, value) if (found := variant.key(name))), shape.anything)
        about = f" ({clip(field.get('description'), 120)})" if field.get("description") else ""
        wanted = _wanted(field, secret or field.is_secret)
        hint = "" if secret else _example_hint((*path, name), field)
        yield Problem(
            tr(
                "{field}: missing, but required. Wanted {wanted}{about}.",
                field=field_name((*path, name)),
                wanted=wanted,
                about=about,
            ),
            hint,
        )
    elif rule in ("additionalProperties", "unevaluatedProperties"):
        yield from (unknown_key(path, name, shape) for name in details["unexpected"][: MOST_PROBLEMS + 1])
    elif rule in ("anyOf", "oneOf") and (meant := _only_branch_meant(details["context"], len(path))):
        for inner in meant[: MOST_PROBLEMS + 1]:
            yield from _explain(document, whole, inner)
    elif rule in ("type", "enum", "const", "anyOf", "oneOf", "uniqueItems", *_BOUNDS) and _is_described(shape, rule):
        yield wrong_value(path, value, shape, secret)
    else:
        yield wrong_value(path, value, shape, secret, _broken_rule(document, error, secret or shape.holds_secret))


def _innermost_problem(shape: Shape, value: Any, path: Path, secret: bool) -> Problem:
    """Follow the first unfit member, in whichever branch has the fewest."""
    secret = secret or shape.is_secret
    branches = [_unfit_members(variant, value) for variant in _open(shape, value)]
    if unfit := min(branches, key=len, default=[]):
        step, field = unfit[0]
        secret = secret or any(other.holds_secret for other in _members(shape, value, step) if other is not field)
        return _innermost_problem(field, value[step], (*path, step), secret)
    return wrong_value(path, value, shape, secret)


def _unfit_members(variant: Shape, value: Any) -> list[tuple[str | int, Shape]]:
    steps = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [
        (step, field) for step in steps for field in _members(variant, value, step) if not field.accepts(value[step])
    ]


def _members(shape: Shape, value: Any, step: str | int) -> list[Shape]:
    """The shapes that one key or item of the value has, in each branch that allows it."""
    places = (variant.item(step) if isinstance(step, int) else variant.key(step) for variant in _open(shape, value))
    return [field for field in places if field]


def _open(shape: Shape, value: Any) -> list[Shape]:
    return [variant for variant in shape.variants if type_of(value) in variant.types]


def _is_described(shape: Shape, rule: str) -> bool:
    return any(variant.has(rule) for variant in shape.variants)


def _only_branch_meant(branches: list[list["ValidationError"]], depth: int) -> list["ValidationError"]:
    """The errors of the one branch that has the value's type and tag, which say more than "fits no branch"."""

    def is_another_kind(error: "ValidationError") -> bool:
        below = len(error.instance_path) - depth
        return (below == 0 and error.kind.name == "type") or (below <= 1 and error.kind.name == "const")

    meant = [errors for errors in branches if not any(map(is_another_kind, errors))]
    return meant[0] if len(meant) == 1 else []


def _broken_rule(document: Document, error: "ValidationError", hidden: bool) -> str:
    rule: Any = document.schema
    try:
        for step in error.schema_path:
            rule = rule[step]
    except (LookupError, TypeError):
        hidden = True
    keyword = error.schema_path[-1] if error.schema_path else error.kind.name
    if rule is False:
        return tr("nothing here")
    wanted = tr("a value that meets the schema's rule {keyword!r}", keyword=keyword)
    return wanted if hidden else tr("{wanted}: {rule}", wanted=wanted, rule=clip(strict.dump(rule), 200))
