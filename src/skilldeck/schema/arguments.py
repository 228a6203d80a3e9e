"""A call's arguments, from what the model wrote to what the skill may be given: repaired, then held to the schema."""

from functools import cached_property

import msgspec

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.errors import Failure
from skilldeck.core.limits import NESTING
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.schema import strict
from skilldeck.schema.coerce import Fitting, plain
from skilldeck.schema.refusal import example, find_problems, refuse
from skilldeck.schema.shape import Document
from skilldeck.schema.strict import Unfinished, Unreadable
from skilldeck.schema.syntax import check_size, read_objects

_CUT_OFF = Failure(
    "invalid_arguments",
    tr("The arguments were cut off before their end, so nothing was run."),
    tr("Send the call again, complete, with every quote and bracket closed. If it is long, split the work up."),
)


class Checked(Record, frozen=True):
    """With a failure, `arguments` are for the record only: as they came, or empty if they could not be read."""

    arguments: JsonObject = {}
    repairs: tuple[str, ...] = ()
    failure: Failure | None = None


class ArgumentChecker:
    """Checks calls against one normalised input schema."""

    def __init__(self, schema: JsonObject, default_depth: int = NESTING, *, keep_digits: bool = False) -> None:
        """The options are those of `Fitting`."""
        self._schema = schema
        self._default_depth = default_depth
        self._keep_digits = keep_digits

    @cached_property
    def _document(self) -> Document:
        return Document(self._schema)

    def check(self, arguments: str | JsonObject, *, cut_off: bool = False) -> Checked:
        if cut_off:
            return Checked(failure=_CUT_OFF)
        try:
            given, repairs = _read(arguments)
            if given is None:
                if any(shape.properties or shape.is_open for shape in self._document.root.variants):
                    raise Unreadable(tr("it is empty, and this skill has parameters"))
                given, repairs = {}, (*repairs, tr("read empty arguments as {}"))
            return self._fit(given, repairs)
        except Unreadable as error:
            shown = clip(strict.dump(example(self._document.root)), 300)
            return _unreadable(error, tr("Send one JSON object. Example: {shown}.", shown=shown))

    def _fit(self, given: JsonObject, repairs: tuple[str, ...]) -> Checked:
        document = self._document
        # Defaults that are each valid may still break a rule between fields, which is no fault of the call.
        for default_depth in (self._default_depth, 0):
            fitting = Fitting(default_depth=default_depth, keep_digits=self._keep_digits)
            fitted = fitting.fit(given, document.root)
            if not fitting.problems and document.validator.is_valid(fitted):
                return Checked(fitted, (*repairs, *fitting.repairs))
        as_given = plain(given)
        return Checked(
            as_given, repairs, refuse("invalid_arguments", find_problems(document, fitted, fitting.problems))
        )


def read_object(text: str, *, keep_digits: bool = False) -> Checked:
    """The object in the text, with repairs of syntax only. Empty text is an empty object."""
    try:
        given, repairs = _read(text)
        return Checked(plain(given or {}, keep_digits=keep_digits), repairs)
    except Unreadable as error:
        return _unreadable(error, tr('Send one JSON object, such as {"name": "value"}.'))


def _read(arguments: str | JsonObject) -> tuple[JsonObject | None, tuple[str, ...]]:
    if not isinstance(arguments, str):
        return _from_python(arguments), ()
    objects, repairs = read_objects(arguments)
    if len(objects) > 1:
        raise Unreadable(tr("it holds {count} objects, where a call takes one", count=len(objects)))
    return objects[0] if objects else None, repairs


def _from_python(arguments: object) -> JsonObject:
    """Tuples, dates and the like become what JSON makes of them."""
    check_size(strict.dump(arguments))
    try:
        converted = msgspec.to_builtins(arguments, str_keys=True)
    except (TypeError, ValueError):
        raise Unreadable(tr("it holds a value that JSON cannot express")) from None
    if not isinstance(converted, dict):
        raise Unreadable(tr("it is not a JSON object"))
    return converted


def _unreadable(error: Unreadable, hint: str) -> Checked:
    if isinstance(error, Unfinished):
        return Checked(failure=_CUT_OFF)
    return Checked(
        failure=Failure(
            "invalid_arguments", tr("The text of the arguments was refused: {reason}.", reason=error.reason), hint
        )
    )
