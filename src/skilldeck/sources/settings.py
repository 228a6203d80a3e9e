"""skilldeck.toml, with a deck's keyword arguments laid over it."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from skilldeck.core import limits
from skilldeck.core.document import SourceDocument, join
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.settings import HookEntries, Settings
from skilldeck.sources.documents import convert, read_text

_KEY = re.compile(r"""\s*(\[*)((?:[\w. -]|"[^"]*"|'[^']*')+)[]=]""")
_TOP_LEVEL_ONLY = ("sources", "model", "light_model", "system_prompt", "reminder", "timezone", "files_root", "database")
_FREE_TABLES = re.compile(r"^(bindings|dependencies)|\.extra_body")
_SAMPLING = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
_MODEL_KEYS = {
    "base_url": 'Put it under [models."provider:model"].',
    **dict.fromkeys(
        ("api_key", "api_key_env"), 'Name the key\'s variable with `api_key_env` under [models."provider:model"].'
    ),
}
_HINTS = (
    ("^```", "Remove the Markdown fence lines."),
    ("[“”‘’]", 'Use straight quotes: "…".'),
    ("[＝：，【】\u3000\u00a0]", "Use ASCII punctuation and plain spaces outside quotes."),
    (r"^\s*\[[^\"']*[:/]", 'Put a name that holds a colon in quotes: [models."ollama:qwen3"].'),
    (r"^\s*\[rules\.[^\"']", 'Put the id or pattern in quotes: [rules."crm_*"].'),
    (r'"[^"]*\\', "Put a Windows path in single quotes: 'C:\\data'."),
    (r"^\s*[\w-]+:", "TOML writes `key = value`."),
    (r"=\s*(True|False)\b", "Write true and false in lower case."),
    (r"""=\s*[^\s"'\[{\d]""", "Put text in quotes."),
)


def read_settings(path: Path | None, overrides: Mapping[str, Any]) -> Settings:
    """The settings in `path`, if there is one. `overrides` win, key by key within each table."""
    written: dict[str, Any] = {}
    if path is not None:
        document = _read_toml(path)
        written = document.data
        _refuse_strayed_keys(document)
        settings = _converted(document)
        if not overrides:
            return settings
    return _converted(SourceDocument(_merged(written, overrides)))


def _refuse_strayed_keys(document: SourceDocument) -> None:
    """A line added at the end of the file falls into its last table."""
    for path in document.lines:
        table, _, key = path.rpartition(".")
        if table and key in _TOP_LEVEL_ONLY and not _FREE_TABLES.search(table):
            raise document.error(path, f"`{key}` is in [{table}].", "Move it above the first [table].")


def _refuse_common_slips(document: SourceDocument) -> None:
    for key, mend in _MODEL_KEYS.items():
        if key in document.data:
            raise document.error(key, f"`{key}` is a setting of one model.", mend)
    for name, options in _entries(document.data.get("models")):
        for key in (key for key, _ in _entries(options) if key in _SAMPLING):
            mend = f"Write `extra_body = {{ {key} = … }}`."
            raise document.error(f"models.{name}.{key}", f"Unknown key {key!r} in `models.{name}`.", mend)
    for name, source in _entries(document.data.get("dependencies")):
        if not isinstance(source, dict):
            mend = f"Write `{name} = {{ value = … }}`, or the same with `env` or `factory`."
            raise document.error(f"dependencies.{name}", f"The dependency {name!r} must name its source.", mend)


def _entries(table: object) -> Iterable[tuple[str, Any]]:
    return table.items() if isinstance(table, dict) else ()


def _converted(document: SourceDocument) -> Settings:
    _refuse_common_slips(document)
    settings = convert(document, Settings)
    for name, source in settings.dependencies.items():
        if sum(given is not None for given in (source.value, source.env, source.factory)) != 1:
            cause = f"The dependency {name!r} needs exactly one of `value`, `env` and `factory`."
            raise document.error(f"dependencies.{name}", cause)
        if source.once and not source.factory:
            raise document.error(f"dependencies.{name}.once", "`once` is for a `factory`.", "Leave it out.")
    if settings.rules or settings.hooks != HookEntries():
        from skilldeck.sources.rule_settings import with_rules_read

        settings = with_rules_read(document, settings)
    if settings.timezone:
        import zoneinfo

        try:
            zoneinfo.ZoneInfo(settings.timezone)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            mend = "Give an IANA name, such as Asia/Shanghai or Europe/London."
            raise document.error("timezone", f"Unknown time zone {settings.timezone!r}.", mend) from None
    return settings


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        if isinstance(value, Mapping):
            table = merged.get(key)
            # A dependency has one source, so a new one replaces the old.
            inner = table if isinstance(table, dict) else {}
            merged[key] = {**inner, **value} if key == "dependencies" else _merged(inner, value)
        elif value is not None or key not in merged:
            merged[key] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return merged


def _read_toml(path: Path) -> SourceDocument:
    text = read_text(path, limits.MANIFEST_BYTES)
    source = text.split("\n")
    try:
        return SourceDocument(tomllib.loads(text), str(path), _key_lines(source))
    except RecursionError:
        raise SkilldeckError("The file is nested too deeply.", "Simplify it.", file=path) from None
    except ValueError as error:
        problem, _, place = str(error).partition(" (at ")
        found = re.match(r"line (\d+)", place)
        line = int(found[1]) if found else len(source)
        mend = next((mend for pattern, mend in _HINTS if re.search(pattern, source[line - 1][:500])), "")
        raise SkilldeckError(f"Not valid TOML: {problem}.", mend, file=path, line=line) from None


def _key_lines(source: list[str]) -> dict[str, int]:
    """Where tables and keys are written, for messages only: tomllib does not say."""
    lines: dict[str, int] = {}
    table = ""
    for number, line in enumerate(source, 1):
        if found := _KEY.match(line[:200]):
            path = "" if found[1] else table
            for part in found[2].split("."):
                path = join(path, part.strip(" \"'"))
                lines.setdefault(path, number)
            table = path if found[1] else table
    return lines
