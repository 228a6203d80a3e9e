"""Templates, their two languages, and the filters that they format values with. Everything is escaped."""

import tomllib
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from skilldeck.core.data import to_json
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import DEFAULT_KIND
from skilldeck.core.text import clip, printable
from skilldeck.serve.api.sessions import count_awaiting_a_person
from skilldeck.serve.console.fields import form_of
from skilldeck.serve.gate import csrf_token, token_of
from skilldeck.serve.languages import in_language, page_language
from skilldeck.serve.proxies import path_prefix

_HERE = Path(__file__).parent
_SHOWN_CHARACTERS = 20_000
_ONE_LINE = 80


def page(request: Request, template: str, **context: Any) -> HTMLResponse:
    language, theme = page_language(request), request.cookies.get("theme")
    shared = {
        "token": token_of(request),
        "csrf": csrf_token(request),
        "count_waiting": request.app.state.service.store.approvals.count_waiting,
        "count_hand_offs": partial(count_awaiting_a_person, request.app.state.service),
        "path": request.scope["path"],
        "root": way_to_root(request),
        "theme": theme if theme in ("light", "dark") else "",
    }
    return HTMLResponse(_templates(language).get_template(f"{template}.html").render(shared | context))


def way_to_root(request: Request) -> str:
    """Pages name each other from here. Unless a proxy says what it has put before the path, only the browser knows."""
    if prefix := path_prefix(request):
        return f"{prefix}/"  # the proxy may have decoded a %2F, and then the folders cannot be counted
    folders: int = request.scope["raw_path"].count(b"/") - 1
    return "../" * folders or "./"


def link(*parts: str, **query: object) -> str:
    """An address from the console's root: the first part as it is, and each further one as a single segment."""
    path = "/".join((parts[0].removeprefix("/"), *(quote(part, safe="") for part in parts[1:])))
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def took(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 or not seconds else "<1 ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def compact(number: float) -> str:
    return f"{number / 1e6:.3g}M" if number >= 999_500 else f"{number / 1e3:.3g}k" if number >= 1000 else f"{number:g}"


def _pretty(value: object, length: int = _SHOWN_CHARACTERS) -> str:
    """Text as it is, and anything else as JSON. Characters that would hide or reorder text are spelt out."""
    if not isinstance(value, str):
        text = msgspec.json.format(to_json(value), indent=0)
        value = text if len(text) <= _ONE_LINE else msgspec.json.format(text, indent=2)
    return printable(clip(value, length))


def chinese_words() -> dict[str, str]:
    """The console's texts in Chinese, by their English."""
    words: dict[str, str] = {}
    for file in sorted((_HERE / "zh").glob("*.toml")):
        words |= tomllib.loads(file.read_text("utf-8"))
    return words


@cache
def _templates(language: str) -> Environment:
    words = chinese_words() if language == "zh" else {}

    def shown(value: Any) -> Any:
        """Applied to all that a template prints, so a message of the runtime needs no markup to be translated."""
        return in_language(value, language)

    def translate(text: str, **values: object) -> str:
        known: str = words.get(text) or text.replace("_", " ")
        return known.format(**{name: shown(value) for name, value in values.items()}) if values else known

    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        finalize=shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "_": translate,
        "language": language,
        "link": link,
        "form_of": form_of,
        "kinds_of_skill": KINDS,
        "default_kind": DEFAULT_KIND,
    }
    environment.filters |= {
        "took": took,
        "compact": compact,
        "pretty": lambda value, *length: _pretty(shown(value), *length),
        "clip": lambda text, length: clip(shown(text), length),
        "json": to_json,
        "iso": lambda seconds: datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds"),
    }
    return environment
