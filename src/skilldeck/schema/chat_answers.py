"""Whether a chat message is clearly the answer to a question, and what that answer is."""

import re
from contextlib import suppress
from typing import Any

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.question import Question
from skilldeck.core.replies import is_not_an_answer, meaning_of
from skilldeck.schema.answers import TRUTHS, checked_answer, folded, is_numbered

_AROUND_A_CHOICE = re.compile(
    r"(?:use |with |就?用|我?选择?|我?要)? ?(?P<choice>.+?) ?(?:吧|,? please|,? thanks|,? ?谢谢)?[ .!。~]*"
)
_POINTING_AT_A_CHOICE = re.compile(r"(?:my |the |我的)?(?P<choice>.+?) ?(?:卡|的|那个| card| one)?")
_ORDINALS = (
    "first|第一个|第1个",
    "second|第二个|第2个",
    "third|第三个|第3个",
    "fourth|第四个|第4个",
    "fifth|第五个|第5个",
)
_NUMBER_OF = {word: str(number) for number, words in enumerate(_ORDINALS, 1) for word in words.split("|")}
_LONGEST_CHOICE = 300


def answer_in(message: str, question: Question) -> Any:
    """None unless it clearly is one."""
    if question.reason == "confirm":
        return TRUTHS.get(meaning_of(message) or "")
    if question.reason != "input":
        return None
    if question.choices:
        return choice_in(message, question.choices)
    schema = question.schema or {}
    fields = schema.get("properties", {})
    is_written_out = fields and not message.lstrip().startswith("{")
    if len(fields) <= 1 and _is_open(_only_field(schema)) and is_not_an_answer(message):
        return None
    given = _form_in(message, fields) if is_written_out else _value_in(message, schema)
    if given is not None:
        with suppress(SkilldeckError):
            return checked_answer(question, given)
    return None


def takes_any_text(question: Question) -> bool:
    field = _only_field(question.schema or {})
    is_text = _is_open(field) and field.get("type", "string") == "string"
    return question.reason == "input" and not question.choices and is_text


def _only_field(schema: dict[str, Any]) -> dict[str, Any]:
    """A form with one field is that field."""
    fields = list(schema.get("properties", {}).values())
    if len(fields) != 1:
        return schema
    return fields[0] if isinstance(fields[0], dict) else {}


def _is_open(field: dict[str, Any]) -> bool:
    return field.get("type") != "boolean" and "enum" not in field


def _form_in(message: str, fields: dict[str, Any]) -> dict[str, Any] | None:
    """Each line is "name: value". A form with one field is that field."""
    if len(fields) == 1:
        texts = dict.fromkeys(fields, message)
    else:
        names = {folded(name): name for name in fields}
        names |= {
            folded(str(field.get("title", name))): name for name, field in fields.items() if isinstance(field, dict)
        }
        texts = {}
        for line in filter(str.strip, message.splitlines()):
            label, *value = re.split("[:：]", line.lstrip("- "), maxsplit=1)
            name = names.get(folded(label))
            if name is None or name in texts or not value:
                return None
            texts[name] = value[0].strip()
    filled = {name: _value_in(text, fields[name]) for name, text in texts.items()}
    return None if None in filled.values() else filled


def _value_in(message: str, schema: Any) -> Any:
    schema = schema if isinstance(schema, dict) else {}
    if schema.get("type") == "boolean":
        return TRUTHS.get(meaning_of(message) or "")
    if "enum" in schema:
        return choice_in(message, tuple(schema["enum"]), numbered=False)
    if schema.get("type") in ("integer", "number"):
        return folded(message).rstrip(".。")
    return message.strip()


def choice_in(message: str, choices: tuple[Any, ...], *, numbered: bool = True) -> Any:
    """By its name, or by its number in the list that the user was shown."""
    if len(message) > _LONGEST_CHOICE:
        return None
    whole = folded(message)
    bare = _choice_within(whole, _AROUND_A_CHOICE)
    for said in (whole, bare, _choice_within(bare, _POINTING_AT_A_CHOICE)):
        named = [choice for choice in choices if folded(str(choice)) == said]
        if len(named) == 1:
            return named[0]
        number = _NUMBER_OF.get(said, said)
        if numbered and is_numbered(choices) and number in map(str, range(1, len(choices) + 1)):
            return choices[int(number) - 1]
    return None


def _choice_within(text: str, words_around: re.Pattern[str]) -> str:
    found = words_around.fullmatch(text)
    return found["choice"] if found else text
