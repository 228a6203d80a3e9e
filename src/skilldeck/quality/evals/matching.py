"""Whether a call's arguments are those that a case expects, as the skill would receive them.

An expected value is plain JSON, or an object of `$` keys: `$one_of`, `$contains`, `$exact` or `$any`, with
`$optional` if it may be left out.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.document import join
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import tr
from skilldeck.schema.shape import Document, Shape
from skilldeck.schema.strict import fingerprint
from skilldeck.schema.values import canonical

ANY = {"$any": True}
_ANYTHING = Document({}).shape([])
_WIDE_FORMS = re.compile("[\uff00-\uffef]+")
_FORMS: dict[str, tuple[type, str]] = {
    "$one_of": (list, tr("a list")),
    "$contains": (str, "text"),
    "$exact": (object, ""),
    "$any": (bool, "true"),
    "$optional": (bool, tr("true or false")),
}


def wrong_arguments(expected: JsonObject | None, given: JsonObject, schema: JsonObject) -> list[str]:
    """The names of the arguments that are missing, differ, or should not have been given."""
    return [] if expected is None else list(_wrong_keys(expected, given, [Document(schema).root]))


def first_difference(wanted: Any, value: Any, path: str = "") -> str:
    """In words, or empty if `value` is as wanted. An object may have more fields than those that are wanted."""
    if isinstance(wanted, dict) and isinstance(value, dict) and not _is_form(wanted):
        parts = [(item, value.get(key), join(path, key)) for key, item in wanted.items()]
    elif isinstance(wanted, list) and isinstance(value, list) and len(wanted) == len(value):
        parts = [(item, value[at], join(path, at)) for at, item in enumerate(wanted)]
    elif _matches(wanted, value, []) or (value is None and _is_form(wanted) and wanted.get("$optional")):
        return ""
    else:
        shown = clip(to_json(value), 200)
        if path:
            return tr("expected {path} to be {wanted}, got {value}", path=path, wanted=to_json(wanted), value=shown)
        return tr("expected {wanted}, got {value}", wanted=to_json(wanted), value=shown)
    return next(filter(None, (first_difference(*part) for part in parts)), "")


def as_expectation(value: Any) -> Any:
    """What matches a value that a model gave."""
    if _is_form(value):  # its own keys start with `$`, as in a MongoDB filter
        return {"$exact": value}
    if isinstance(value, dict):
        return {key: as_expectation(item) for key, item in value.items()}
    return [as_expectation(item) for item in value] if isinstance(value, list) else value


def as_written(value: Any, shapes: list[Shape], spellings: Mapping[str, str], path: str) -> Any:
    """An expected value, with the text of each unquoted number that its field would take as text, such as 3.10."""
    if isinstance(value, dict):
        written = {}
        for key, item in value.items():
            inner = shapes if key == "$exact" else _fields(shapes, key)
            if key == "$one_of" and isinstance(item, list):
                choices = enumerate(item)
                written[key] = [as_written(each, shapes, spellings, f"{path}.{key}.{at}") for at, each in choices]
            else:
                written[key] = as_written(item, inner, spellings, f"{path}.{key}")
        return written
    if isinstance(value, list):
        return [as_written(item, _items(shapes, at), spellings, f"{path}.{at}") for at, item in enumerate(value)]
    types = {name for shape in shapes for name in shape.types}
    if type(value) not in (int, float) or path not in spellings or "string" not in types:
        return value
    takes_it_as_number = ("integer" if type(value) is int else "number") in types
    was_rounded = len(spellings[path]) > 15 and Decimal(spellings[path]) != Decimal(repr(value))
    return value if takes_it_as_number and not was_rounded else spellings[path]


def form_problems(value: Any, path: str) -> Iterator[tuple[str, str, str]]:
    """The path, cause and mend of each misspelt `$` form."""
    if _is_form(value):
        for key, item in value.items():
            if key not in _FORMS:
                mend = suggest(key, _FORMS) or tr("The forms are {forms}.", forms=", ".join(_FORMS))
                yield f"{path}.{key}", tr("There is no form {key!r}.", key=key), mend
            elif not isinstance(item, _FORMS[key][0]):
                yield (
                    f"{path}.{key}",
                    tr("`{key}` takes {forms}.", key=key, forms=_FORMS[key][1]),
                    tr("Correct the value."),
                )
            elif key == "$one_of":
                yield from form_problems(item, f"{path}.{key}")
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from form_problems(item, f"{path}.{key}")


def pair_off(wanted: Sequence[int], offered: int, fits: Callable[[int, int], bool]) -> dict[int, int]:
    """As many pairs as can be made, from each of `range(offered)` to one of `wanted`. Earlier wants go first."""
    pairs: dict[int, int] = {}

    def place(want: int, tried: set[int]) -> bool:
        for offer in sorted(range(offered), key=pairs.__contains__):
            if offer not in tried and fits(want, offer):
                tried.add(offer)
                if offer not in pairs or place(pairs[offer], tried):
                    pairs[offer] = want
                    return True
        return False

    for want in wanted:
        place(want, set())
    return pairs


def _wrong_keys(expected: JsonObject, given: JsonObject, shapes: list[Shape]) -> Iterator[str]:
    for name in expected | given:
        fields = _fields(shapes, name)
        default = next((field.get("default") for field in fields if field.has("default")), None)
        value = given.get(name, default)
        wanted = expected.get(name)
        may_be_left_out = name not in expected or (_is_form(wanted) and expected[name].get("$optional"))
        # Defaults are filled in before a call is judged, so a default is as good as left out.
        if may_be_left_out and _is_default(value, fields):
            continue
        if name not in expected or not _matches(wanted, value, fields):
            yield name


def _fields(shapes: list[Shape], name: str) -> list[Shape]:
    fields = (variant.key(name) for shape in shapes for variant in shape.variants)
    return [field for field in fields if field]


def _items(shapes: list[Shape], position: int) -> list[Shape]:
    return [variant.item(position) for shape in shapes for variant in shape.variants if "array" in variant.types]


def _is_default(value: Any, fields: list[Shape]) -> bool:
    return any(_are_same(field.get("default"), value, field) for field in fields or [_ANYTHING])


def _are_same(wanted: Any, value: Any, shape: Shape) -> bool:
    return fingerprint(canonical(wanted, shape)) == fingerprint(canonical(value, shape))


def _matches(wanted: Any, value: Any, shapes: list[Shape]) -> bool:
    if _is_form(wanted):
        return (
            ("$one_of" not in wanted or any(_matches(choice, value, shapes) for choice in wanted["$one_of"]))
            and ("$contains" not in wanted or (value is not None and _folded(wanted["$contains"]) in _folded(value)))
            and ("$exact" not in wanted or _are_same(wanted["$exact"], value, _ANYTHING))
            and ("$any" not in wanted or value is not None)
        )
    if isinstance(wanted, dict):
        return isinstance(value, dict) and not list(_wrong_keys(wanted, value, shapes))
    if isinstance(wanted, list):
        return isinstance(value, list) and len(wanted) == len(value) and _items_match(wanted, value, shapes)
    if wanted is None or value is None or isinstance(value, dict | list):
        return wanted is value
    return any(_scalars_match(wanted, value, shape) for shape in shapes or [_ANYTHING])


def _items_match(wanted: list[Any], value: list[Any], shapes: list[Shape]) -> bool:
    def fits(want: int, offer: int) -> bool:
        return _matches(wanted[want], value[offer], _items(shapes, offer))

    positions = range(len(wanted))
    if all(fits(position, position) for position in positions):
        return True
    is_set = any(variant.get("uniqueItems") for shape in shapes for variant in shape.variants)
    return is_set and len(pair_off(positions, len(value), fits)) == len(wanted)


def _scalars_match(wanted: Any, value: Any, shape: Shape) -> bool:
    options = [option for variant in shape.variants for option in variant.options or ()]
    if isinstance(wanted, str) and wanted in options and value in options:  # "m" and "M" may both be there
        return bool(wanted == value)
    return _folded(canonical(wanted, shape)) == _folded(canonical(value, shape))


def _is_form(value: Any) -> bool:
    return isinstance(value, dict) and any(key.startswith("$") for key in value)


def _folded(value: Any) -> str:
    text = value if isinstance(value, str) else to_json(value)
    # Not NFKC throughout, which would take 2² for 22.
    narrow = _WIDE_FORMS.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return "".join(unicodedata.normalize("NFC", narrow).casefold().split())
