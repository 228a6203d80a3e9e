"""The answer that a question takes: checking the question when a skill asks it, and the answer when it is given."""

import unicodedata
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.plain import to_plain
from skilldeck.core.question import Question
from skilldeck.core.replies import meaning_of
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.schema.arguments import ArgumentChecker
from skilldeck.schema.fields import secret_values
from skilldeck.schema.normalise import SchemaProblem, normalise

MOST_CHOICES = 100
LONGEST_QUESTION = 10_000  # characters, with its choices and its schema
TRUTHS = {"yes": True, "ok": True, "no": False}
_YEAR = 31_536_000
_FIELD = "answer"  # an answer is checked as a call's one argument, and so gets the same repairs
_ANY_TEXT = {"type": "string", "pattern": r"\S"}


def sound(question: Question) -> Question:
    """As it may be stored, with its schema in full. Raises `SkilldeckError` for one that nobody could answer."""
    if question.reason != "input":
        return question
    if not _is_text(question.name) or not _is_text(question.text):
        raise SkilldeckError(tr("It needs a name and a question."), tr('Write NeedsInput("card", "Which card?").'))
    if question.choices and question.schema is not None:
        raise SkilldeckError(tr("It has both `choices` and a `schema`."), tr("Keep one."))
    seconds = question.expires_in
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds <= _YEAR):
        raise SkilldeckError(tr("`expires_in` must be a positive number of seconds, and at most a year."))
    try:
        schema = None if question.schema is None else normalise(question.schema, role="output")
        question = replace(question, choices=_sound_choices(question.choices), schema=schema)
        size = len(to_json(question))
    except SchemaProblem as problem:
        raise SkilldeckError(tr("`schema`: {cause}", cause=problem.cause), problem.mend) from None
    except ValueError as error:
        raise SkilldeckError(tr("It cannot be stored: {error}.", error=error)) from None
    if size > LONGEST_QUESTION:
        raise SkilldeckError(
            tr("It has {size:,} characters, and may have {limit:,}.", size=size, limit=LONGEST_QUESTION),
            tr("Shorten it."),
        )
    return question


def checked_answer(question: Question, given: Any) -> Any:
    """The value for `ctx.answers`. Raises `SkilldeckError`, which says what would do."""
    if question.choices:
        return _chosen(question.choices, given)
    if isinstance(given, str) and (question.schema or {}).get("type") == "boolean":
        given = TRUTHS.get(meaning_of(given) or "", given)
    try:
        arguments = {_FIELD: to_plain(given)}
    except ValueError as error:
        raise SkilldeckError(tr("The answer is not plain data: {error}.", error=error)) from None
    checked = ArgumentChecker(_as_parameters(question)).check(arguments)
    if checked.failure:
        raise SkilldeckError(
            tr("That does not answer the question. {message}", message=checked.failure.message), checked.failure.hint
        )
    return checked.arguments[_FIELD]


def secrets_in(question: Question, answer: Any) -> tuple[str, ...]:
    return secret_values(_as_parameters(question), {_FIELD: answer})


def is_numbered(choices: tuple[Any, ...]) -> bool:
    """Whether the user is shown them with numbers. Not where "2" could be the second choice as well as "2 kg"."""
    return not any(str(choice)[:1].isdigit() for choice in choices)


def folded(text: str) -> str:
    """Equal for texts that differ only in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _sound_choices(given: object) -> tuple[Any, ...]:
    choices = to_plain(given)
    if not isinstance(choices, list) or not all(isinstance(choice, str | int | float) for choice in choices):
        raise SkilldeckError(tr("`choices` must be a list of one or more texts or numbers."))
    if len(choices) > MOST_CHOICES:
        raise SkilldeckError(
            tr("It has {count:,} choices, and may have {limit}.", count=len(choices), limit=MOST_CHOICES),
            tr("Ask a narrower one."),
        )
    return tuple(dict.fromkeys(choices))


def _chosen(choices: tuple[Any, ...], given: Any) -> Any:
    if isinstance(given, str | int | float):
        equal = [
            choice for choice in choices if choice == given and isinstance(choice, bool) == isinstance(given, bool)
        ]
        alike = [choice for choice in choices if folded(str(choice)) == folded(str(given))]
        if equal or len(alike) == 1:
            return (equal or alike)[0]
    listing = clip(", ".join(map(str, choices)), 500)
    raise SkilldeckError(
        tr("{given} is not one of the choices.", given=clip(repr(given), 80)),
        tr("They are: {listing}.", listing=listing),
    )


def _as_parameters(question: Question) -> JsonObject:
    schema = _rerooted(question.schema or _ANY_TEXT)
    return {"type": "object", "properties": {_FIELD: schema}, "required": [_FIELD]}


def _rerooted(part: Any) -> Any:
    """Its references begin at its own top, which is now one level down."""
    if isinstance(part, list):
        return [_rerooted(item) for item in part]
    if not isinstance(part, dict):
        return part
    moved = {key: _rerooted(value) for key, value in part.items() if key not in ("$schema", "$id")}
    if isinstance(part.get("$ref"), str):
        moved["$ref"] = part["$ref"].replace("#", f"#/properties/{_FIELD}", 1)
    return moved
