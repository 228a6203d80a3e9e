"""Whether a call's arguments are those that a case expects.

An expected value is plain JSON, or an object of `$` keys: `$one_of`, `$contains`, `$exact` or `$any`, with
`$optional` if it may be left out.
"""

import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.text import suggest
from skilldeck.schema.shape import Document, Shape

ANY = {"$any": True}
_FORMS: dict[str, tuple[type, str]] = {
    "$one_of": (list, "a list"),
    "$contains": (str, "text"),
    "$exact": (object, ""),
    "$any": (bool, "true"),
    "$optional": (bool, "true or false"),
}


def wrong_arguments(expected: JsonObject | None, given: JsonObject, schema: JsonObject) -> list[str]:
    """The names of the arguments that are missing, differ, or should not have been given."""
    return [] if expected is None else list(_wrong_keys(expected, given, [Document(schema).root]))


def as_expectation(value: Any) -> Any:
    """What matches a value that a model gave."""
    if _is_form(value):  # its own keys start with `$`, as in a MongoDB filter
        return {"$exact": value}
    if isinstance(value, dict):
        return {key: as_expectation(item) for key, item in value.items()}
    return [as_expectation(item) for item in value] if isinstance(value, list) else value


def form_problems(value: Any, path: str) -> Iterator[tuple[str, str, str]]:
    """The path, cause and mend of each misspelt `$` form."""
    if _is_form(value):
        for key, item in value.items():
            if key not in _FORMS:
                mend = suggest(key, _FORMS) or f"The forms are {', '.join(_FORMS)}."
                yield f"{path}.{key}", f"There is no form {key!r}.", mend
            elif not isinstance(item, _FORMS[key][0]):
                yield f"{path}.{key}", f"`{key}` takes {_FORMS[key][1]}.", "Correct the value."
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
        fields = [field for shape in shapes for variant in shape.variants if (field := variant.key(name))]
        wanted, value = expected.get(name), given.get(name)
        # Defaults are filled in before a call is judged, so a default is as good as left out.
        left_out = value is None or any(field.get("default") == value for field in fields)
        may_be_left_out = name not in expected or (_is_form(wanted) and expected[name].get("$optional"))
        if not (left_out and may_be_left_out) and not (name in expected and _matches(wanted, value, fields)):
            yield name


def _matches(wanted: Any, value: Any, shapes: list[Shape]) -> bool:
    if _is_form(wanted):
        return (
            ("$one_of" not in wanted or any(_matches(choice, value, shapes) for choice in wanted["$one_of"]))
            and ("$contains" not in wanted or (value is not None and _folded(wanted["$contains"]) in _folded(value)))
            and ("$exact" not in wanted or wanted["$exact"] == value)
            and ("$any" not in wanted or value is not None)
        )
    if isinstance(wanted, dict):
        return isinstance(value, dict) and not any(True for _ in _wrong_keys(wanted, value, shapes))
    if isinstance(wanted, list):
        return (
            isinstance(value, list)
            and len(wanted) == len(value)
            and all(
                _matches(item, value[at], [variant.item(at) for shape in shapes for variant in shape.variants])
                for at, item in enumerate(wanted)
            )
        )
    if wanted is None or value is None or isinstance(value, dict | list):
        return wanted is value
    if isinstance(wanted, float) and type(value) in (int, float):
        return math.isclose(wanted, value)
    if type(wanted) is int and type(value) is float:
        return wanted == value
    return _folded(wanted) == _folded(value)


def _is_form(value: Any) -> bool:
    return isinstance(value, dict) and any(key.startswith("$") for key in value)


def _folded(value: Any) -> str:
    text = value if isinstance(value, str) else to_json(value)
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
