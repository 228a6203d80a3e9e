"""A skill's output against its schema: a function's value as it is, and a model's answer read tolerantly."""

import re
from collections.abc import Callable
from datetime import datetime, time
from functools import cached_property, partial
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import Failure
from skilldeck.core.text import clip, pattern
from skilldeck.core.translatable import tr
from skilldeck.schema import strict
from skilldeck.schema.coerce import Fitting, plain
from skilldeck.schema.lenient import Parser
from skilldeck.schema.prose import read_prose
from skilldeck.schema.refusal import example, find_problems, refuse
from skilldeck.schema.shape import Document, type_of
from skilldeck.schema.strict import Unreadable

_FENCED = re.compile(r"```[\w-]*+[ \t]*+\n(.*)```", re.DOTALL)
_OBJECT = r"""(?:[\[［]\s*+)?[{｛]\s*+(?:["'“‘}]|\w++\s*+:|\Z)"""
_CONTAINER = rf"""{_OBJECT}|[\[［]\s*+(?:["'“‘\[\]\d-]|true|false|null|\Z)"""
_MORE_FIELDS = r"""\s*+[,，]\s*+["'“][^"'”\n]*+["'”]\s*+[:：]"""
_ROUND_A_LABEL = " \t\r\n\"'`*“”‘’「」.。!！"
_MOST_READINGS = 20

Reading = tuple[Any, tuple[str, ...]]


def _is_read_by(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text.upper().replace(":60", ":59"))  # a leap second is a time too
    except ValueError:
        return False
    return True


# A result has been made by the time it is checked. These are what programs mean by each format, which is more than
# its grammar allows: a time with no offset, an address with a space or in Chinese, a pattern in Python's dialect.
_RESULT_FORMATS: dict[str, Callable[[str], bool]] = {
    "date-time": partial(_is_read_by, datetime.fromisoformat),
    "time": partial(_is_read_by, time.fromisoformat),
    "uri": lambda text: ":" in text,
    "email": lambda text: "@" in text,
    "regex": lambda text: True,
}


class OutputChecker:
    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    @cached_property
    def _document(self) -> Document:
        return Document(self._schema)

    @cached_property
    def _for_results(self) -> Document:
        return Document(self._schema, _RESULT_FORMATS)

    def check(self, value: Any) -> Failure | None:
        try:
            if self._for_results.validator.is_valid(value):
                return None
            return refuse("invalid_output", find_problems(self._for_results, value, []))
        except (ValueError, Unreadable):
            return Failure("invalid_output", tr("The output holds a value that JSON cannot express."))

    def parse(self, text: str) -> tuple[Any, tuple[str, ...], Failure | None]:
        """The value in a model's answer, and the repairs made; or why there is none."""
        prose = read_prose(text)
        notes = (tr("removed the reasoning"),) if prose.reasoning else ()
        try:
            outcomes = [self._fit(value, notes + repairs) for value, repairs in self._readings(prose.text.strip())]
            valid = {strict.fingerprint(outcome[0]): outcome for outcome in outcomes if outcome[2] is None}
            if len(valid) > 1:
                raise Unreadable(tr("it holds several different values"))
        except Unreadable as error:
            hint = tr(
                "Answer with one JSON value only. Example: {example}.",
                example=clip(strict.dump(example(self._document.root)), 300),
            )
            return (
                None,
                notes,
                Failure("invalid_output", tr("The answer could not be read: {reason}.", reason=error.reason), hint),
            )
        return next(iter(valid.values()), outcomes[-1])

    def _fit(self, value: Any, repairs: tuple[str, ...]) -> tuple[Any, tuple[str, ...], Failure | None]:
        fitting = Fitting(keep_unknown=True)
        fitted = fitting.fit(value, self._document.root)
        if not fitting.problems and self._document.validator.is_valid(fitted):
            return fitted, (*repairs, *fitting.repairs), None
        plain(value)  # refuses a value nested too deeply to report on
        return None, repairs, refuse("invalid_output", find_problems(self._document, fitted, fitting.problems))

    def _readings(self, text: str) -> list[Reading]:
        if not text:
            raise Unreadable(tr("it is empty"))
        types = self._document.root.types
        fenced = _FENCED.fullmatch(text)
        body, repairs = (fenced[1].strip(), (tr("removed a code fence"),)) if fenced else (text, ())
        try:
            value = strict.load(body)
        except strict.NotJson:
            pass
        else:
            if type_of(value) in types or "string" not in types:
                return [(value, repairs)]
        if "string" in types or not types & {"object", "array"}:
            return [self._bare(text, body)]
        return self._embedded(text)

    def _bare(self, text: str, unfenced: str) -> Reading:
        """An answer that is not JSON: free text as it is, or a label or number without its decoration."""
        root = self._document.root
        options = [option for shape in root.variants for option in shape.options or () if isinstance(option, str)]
        if "string" in root.types and (not options or text in options):
            return text, ()
        label = unfenced.strip(_ROUND_A_LABEL) if options else unfenced.strip("*`").rstrip(".。")
        same = [option for option in options if option.strip(_ROUND_A_LABEL).casefold() == label.casefold()]
        if len(same) == 1:
            return same[0], (tr("read the answer as a label"),)
        return label, ()

    def _embedded(self, text: str) -> list[Reading]:
        readings: list[Reading] = []
        position = 0
        opening = pattern(_CONTAINER if "array" in self._document.root.types else _OBJECT)
        while start := opening.search(text, position):
            parser = Parser(text, start.start())
            # A broken value is never searched for smaller ones: a part of the answer is not the answer.
            value = parser.container()
            position = parser.position
            if pattern(_MORE_FIELDS).match(text, position):
                raise Unreadable(tr("fields follow its closing brace"))
            if type_of(value) in self._document.root.types:
                around = start.start() > 0 or position < len(text)
                readings.append((value, (*parser.repairs, *[tr("removed the text round the JSON")] * around)))
            if len(readings) > _MOST_READINGS:
                raise Unreadable(tr("it holds several different values"))
        if not readings:
            raise Unreadable(tr("it holds no JSON of the type wanted"))
        return readings
