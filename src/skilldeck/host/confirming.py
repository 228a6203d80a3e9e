"""The words in which a user is shown a call to confirm."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.effects import Prepared
from skilldeck.core.masking import Mask
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.core.wording import DEFAULT_LANGUAGE, say
from skilldeck.engine.workflow.errors import ExpressionError
from skilldeck.engine.workflow.expressions import expressions_in, fill

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])|\n\s*\n")
_UNSEEN = ("Cc", "Cf", "Zl", "Zp")  # line breaks, and marks that hide or reorder text


def confirmation_text(skill: Skill, call: Prepared, language: str) -> str:
    """It is the exact call: an argument that the author's words leave out is listed below them."""
    arguments = _on_one_line(Mask(call.secrets)(call.arguments))  # before an expression can disguise a secret
    if template := _template(skill, language):
        with suppress(ExpressionError):  # the plain form is never wrong
            return _from_template(template, skill, arguments, language)
    action = skill.name or " ".join(_SENTENCE_END.split(skill.description.strip())[0].split())
    return "\n".join([say("confirm", language, action=action), *_listed(skill, arguments, arguments, language)])


def _template(skill: Skill, language: str) -> str:
    words = skill.confirm
    if isinstance(words, dict):
        return words.get(language) or words.get(DEFAULT_LANGUAGE) or next(iter(words.values()))
    return words if isinstance(words, str) else ""


def _from_template(template: str, skill: Skill, arguments: JsonObject, language: str) -> str:
    properties = skill.input_schema.get("properties", {})
    shown = {name for each in expressions_in(template) for name in each.variables}
    if not shown <= properties.keys():
        raise ExpressionError(tr("It names something that is not a parameter."))
    text = fill(template, dict.fromkeys(properties) | arguments)
    left_out = [
        name for name, value in arguments.items() if name not in shown and not _is_default(value, properties.get(name))
    ]
    return "\n".join([_in_words(text, language).strip(), *_listed(skill, arguments, left_out, language)])


def _is_default(value: Any, field: Any) -> bool:
    return isinstance(field, dict) and "default" in field and field["default"] == value


def _listed(skill: Skill, arguments: JsonObject, names: Iterable[str], language: str) -> list[str]:
    lines = []
    for name in names:
        field = skill.input_schema.get("properties", {}).get(name)
        title = field.get("title") if isinstance(field, dict) else None
        says_nothing = arguments[name] in (None, "", [], {}) and _is_default(arguments[name], field)
        if not says_nothing:
            value = _in_words(arguments[name], language)
            lines.append("- " + say("argument", language, name=title or name.replace("_", " "), value=value))
    return lines


def _in_words(value: Any, language: str) -> str:
    if isinstance(value, bool):
        return say("true" if value else "false", language)
    return value if isinstance(value, str) else to_json(value)


def _on_one_line(value: Any) -> Any:
    """A model writes these values, and must not be able to add lines of its own to the question."""
    if isinstance(value, dict):
        return {_on_one_line(key): _on_one_line(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_on_one_line(item) for item in value]
    if isinstance(value, str) and not value.isprintable():
        return "".join(" " if unicodedata.category(each) in _UNSEEN else each for each in value)
    return value
