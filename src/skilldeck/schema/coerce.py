"""Fitting a value to its schema without loss: keys mapped, types coerced, whitespace trimmed, defaults filled."""

import copy
import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.limits import NESTING
from skilldeck.core.translatable import tr
from skilldeck.schema import strict
from skilldeck.schema.keywords import Path
from skilldeck.schema.lenient import OPENERS, read_container
from skilldeck.schema.names import match_name
from skilldeck.schema.refusal import MOST_PROBLEMS, Problem, field_name, show, unknown_key, wrong_value
from skilldeck.schema.shape import Document, Shape, type_of
from skilldeck.schema.strict import Unreadable

_NUMBER = re.compile(r"[+-]?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?")  # no leading zeros: "007" is a code
_FULL_WIDTH_NUMBER = re.compile("[0-9０-９.．+＋\\-－]+")
_BOOLEANS = {"true": True, "false": False}
_EXACT_FLOATS = 2**53  # a whole float past this may already have been rounded
_MOST_REPAIRS = 50
_ANYTHING = Document({}).shape([])


class Fitting:
    """One pass over one value. It builds a new value, and leaves to the validator what it cannot fit."""

    def __init__(self, *, default_depth: int = NESTING, keep_unknown: bool = False, keep_digits: bool = False) -> None:
        """With `keep_digits`, a long number stays a Decimal, for a value that another schema has yet to read."""
        self.repairs: list[str] = []
        self.problems: list[Problem] = []
        self._default_depth = default_depth  # how many levels of objects get their defaults
        self._keep_digits = keep_digits
        self._keep_unknown = keep_unknown
        self._trials: dict[tuple[Shape, Path], tuple[Any, Any, Fitting]] = {}

    def fit(self, value: Any, shape: Shape, path: Path = (), secret: bool = False) -> Any:
        kind = type(value)
        if kind is Decimal and shape.takes_decimal_text and shape.accepts(f"{value:f}"):
            return f"{value:f}"  # it has more digits than a float would keep
        if shape.alternatives:
            return self._choose(value, shape, path, secret)
        if kind is str:
            return self._text(value, shape, path, secret)
        if kind is dict or kind is list or kind is tuple:
            if len(path) >= NESTING:
                raise Unreadable(strict.TOO_DEEP)
            secret = secret or shape.is_secret
            if kind is dict:
                return self._object(value, shape, path, secret)
            return self._array(value, shape, path, secret)
        if kind is int:
            if "integer" not in shape.types and "string" in shape.types:
                return self._read_as(value, str(value), shape, path, secret)
        elif kind is float or kind is Decimal:
            return self._fraction(value, shape, path, secret)
        return value

    def _array(self, value: list[Any], shape: Shape, path: Path, secret: bool) -> list[Any]:
        fitted = list(value)
        for at, item in enumerate(value):
            if len(self.problems) > MOST_PROBLEMS:
                break
            if type(item) not in (field := shape.item(at)).passes:
                fitted[at] = self.fit(item, field, (*path, at), secret)
                if type_of(fitted[at]) not in field.types:  # noted here, to stop early in a long list of them
                    self.problems.append(wrong_value((*path, at), item, field, secret))
        return fitted

    def _object(self, value: JsonObject, shape: Shape, path: Path, secret: bool) -> JsonObject:
        if "object" not in shape.types:
            return value
        fitted = {}
        properties = shape.properties
        if not value.keys() <= properties.keys():
            value = self._map_keys(value, shape, path)
        for name, item in value.items():
            field = properties.get(name) or shape.key(name) or shape.anything
            if type(item) in field.passes:
                fitted[name] = item
            elif item is None and "null" not in field.types and name in properties and name not in shape.required:
                self._note((*path, name), tr("read null as not given"))
            else:
                fitted[name] = self.fit(item, field, (*path, name), secret)
        if len(path) < self._default_depth and len(fitted) < len(properties):
            for name, default in shape.defaults.items():
                if name not in fitted:
                    fitted[name] = copy.deepcopy(default) if isinstance(default, dict | list) else default
        return fitted

    def _map_keys(self, value: JsonObject, shape: Shape, path: Path) -> JsonObject:
        mapped: JsonObject = {}
        for name, item in value.items():
            if len(self.problems) > MOST_PROBLEMS:
                break
            if name in shape.properties:
                meant: str | None = name
            elif self._keep_unknown or shape.key(name):
                # An allowed key is taken for another only where the object would be invalid without that other.
                missing = [required for required in shape.required if required not in value]
                meant = (match_name(name, shape.properties) if missing else None) or name
                meant = meant if meant in missing else name
            else:
                meant = match_name(name, shape.properties)
            if meant is None:
                self.problems.append(unknown_key(path, name, shape))
            elif meant in mapped and strict.fingerprint(mapped[meant]) != strict.fingerprint(item):
                twice = tr(
                    "{field}: given twice, under two spellings, with different values.",
                    field=field_name((*path, meant)),
                )
                self.problems.append(Problem(twice))
            else:
                mapped[meant] = item
                if meant != name:
                    self._note((*path, meant), tr("read the key {name} as {meant}", name=show(name), meant=show(meant)))
        return mapped

    def _text(self, value: str, shape: Shape, path: Path, secret: bool) -> Any:
        stripped = value.strip()
        if "string" in shape.types:
            if len(stripped) < len(value) and _should_trim(value, stripped, shape):
                self._note(path, tr("trimmed the whitespace round the value"))
                return stripped
            return value
        if stripped.startswith(OPENERS):
            try:
                container = read_container(stripped)
            except Unreadable:
                return value
            if type_of(container) not in shape.types:
                return value
            self._note(path, tr("read a string as the {kind} written in it", kind=type_of(container)))
            return self.fit(container, shape, path, secret)
        read = _BOOLEANS.get(stripped.lower()) if "boolean" in shape.types else None
        if read is None and "integer" in shape.types:
            return self._read_as(value, _read_number(stripped, whole="number" not in shape.types), shape, path, secret)
        return self._read_as(value, read, shape, path, secret)

    def _fraction(self, value: float | Decimal, shape: Shape, path: Path, secret: bool) -> Any:
        if not math.isfinite(value):
            raise Unreadable(tr("NaN and Infinity are not JSON numbers"))
        if "number" in shape.types or "integer" not in shape.types:
            return value if self._keep_digits else float(value)
        if (whole := _whole(value)) is None:
            self.problems.append(wrong_value(path, value, shape, secret))
            return 0 if isinstance(value, Decimal) else value
        return self._read_as(value, whole, shape, path, secret)

    def _choose(self, value: Any, shape: Shape, path: Path, secret: bool) -> Any:
        """Fit the branch that the value is already valid for, or else the only one that it can be made valid for."""
        secret = secret or shape.is_secret
        kind = type_of(value)
        same_type = [branch for branch in shape.alternatives if kind in branch.types]
        if len(same_type) == 1 and kind != "string":
            return self.fit(value, same_type[0], path, secret)
        trials = []
        for branch in same_type + [branch for branch in shape.alternatives if branch not in same_type]:
            fitted, trial = self._try(value, branch, path, secret)
            if not trial.problems and branch.accepts(fitted):
                if not trial.repairs or branch.accepts(value):
                    return self._adopt(fitted, trial)
                trials.append((fitted, trial))
        if len({strict.fingerprint(fitted) for fitted, _ in trials}) == 1:
            return self._adopt(*trials[0])
        if trials or not same_type:
            self.problems.append(wrong_value(path, value, shape, secret))
            return value
        failed = [(branch, *self._try(value, branch, path, secret)) for branch in same_type]
        _, fitted, closest = min(failed, key=lambda tried: (not tried[0].accepts(tried[1]), len(tried[2].problems)))
        if not closest.problems and shape.accepts(fitted):  # but only through a branch that it was not fitted to
            self.problems.append(wrong_value(path, value, shape, secret))
        return self._adopt(fitted, closest)

    def _try(self, value: Any, branch: Shape, path: Path, secret: bool) -> tuple[Any, "Fitting"]:
        # Remembered, or a recursive union would cost twice as much for each level of the value.
        known = self._trials.get((branch, path))
        if known is None or known[0] is not value:
            trial = Fitting(
                default_depth=self._default_depth, keep_unknown=self._keep_unknown, keep_digits=self._keep_digits
            )
            trial._trials = self._trials
            known = self._trials[branch, path] = value, trial.fit(value, branch, path, secret), trial
        return known[1:]

    def _adopt(self, fitted: Any, trial: "Fitting") -> Any:
        self.repairs += trial.repairs[: max(0, _MOST_REPAIRS + 1 - len(self.repairs))]
        self.problems += trial.problems
        return fitted

    def _read_as(self, value: Any, read: Any, shape: Shape, path: Path, secret: bool) -> Any:
        if read is None:
            return value
        if len(self.repairs) > _MOST_REPAIRS:
            return read
        hidden = secret or shape.is_secret
        self._note(
            path,
            tr("read as {kind}", kind=type_of(read))
            if hidden
            else tr("read {value} as {read}", value=show(value), read=show(read)),
        )
        return read

    def _note(self, path: Path, repair: str) -> None:
        if len(self.repairs) < _MOST_REPAIRS:
            self.repairs.append(tr("{field}: {repair}", field=field_name(path), repair=repair))
        elif len(self.repairs) == _MOST_REPAIRS:
            self.repairs.append(tr("made further repairs, too many to list"))


def plain(value: Any, *, keep_digits: bool = False) -> Any:
    """A copy within the nesting limit, with floats for the Decimals of long numbers."""
    return Fitting(keep_digits=keep_digits).fit(value, _ANYTHING)


def _should_trim(value: str, stripped: str, shape: Shape) -> bool:
    if shape.trims and "\n" not in value and "\r" not in value:
        return True
    return shape.is_constrained_text and not shape.accepts(value) and shape.accepts(stripped)


def _read_number(text: str, *, whole: bool) -> int | float | None:
    if _FULL_WIDTH_NUMBER.fullmatch(text):
        text = unicodedata.normalize("NFKC", text)
    if len(text) > strict.LONGEST_NUMBER or not (written := _NUMBER.fullmatch(text)):
        return None
    if not written.lastindex:
        return int(text)
    try:
        number = strict.read_fraction(text)
    except Unreadable:
        return None
    return _whole(number) if whole or isinstance(number, Decimal) else number


def _whole(number: float | Decimal) -> int | None:
    exact = isinstance(number, Decimal) or abs(number) <= _EXACT_FLOATS
    return int(number) if exact and number == int(number) else None
