"""Which language a person reads the console in, and the runtime's messages in that language."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import Struct, structs
from starlette.requests import Request

from skilldeck.core.translatable import Translatable, translated

T = TypeVar("T")

CHINESE_MESSAGES = Path(__file__).parent / "console" / "zh" / "messages"


def page_language(request: Request) -> str:
    wanted = request.cookies.get("language") or request.headers.get("accept-language", "")
    return "zh" if wanted.lower().startswith("zh") else "en"


def answer_language(request: Request) -> str:
    """Of the API's errors. Only the console's scripts send this header, so programs always get English."""
    return page_language(request) if "x-csrf-token" in request.headers else "en"


def in_language(value: Any, language: str) -> Any:
    """A message of the runtime is translated. Anything else is returned as it is."""
    if language == "zh" and type(value) is Translatable:
        return translated(value, chinese_messages())
    return value


def answer_in_language(answer: T, language: str) -> T:
    """With each message in its records and lists translated, for an answer that a script of the console shows."""
    if language == "en":
        return answer
    changed: Any
    if isinstance(answer, Struct):
        fields = structs.asdict(answer).items()
        changed = structs.replace(answer, **{name: answer_in_language(value, language) for name, value in fields})
    elif isinstance(answer, list):
        changed = [answer_in_language(item, language) for item in answer]
    else:
        changed = in_language(answer, language)
    return cast(T, changed)


@cache
def chinese_messages() -> dict[str, str]:
    """By their English templates."""
    messages: dict[str, str] = {}
    for file in sorted(CHINESE_MESSAGES.glob("*.toml")):
        messages |= tomllib.loads(file.read_text("utf-8"))
    return messages
