"""The frontmatter of a SKILL.md. What is not valid YAML is read key by key, as its author saw it."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.sources.documents import read_text
from skilldeck.sources.yaml_reader import parse_yaml

MAX_CHARACTERS = 64_000

# Licence comments and a chat's code fence often stand before the frontmatter.
_OPENING = re.compile(r"(?:\s*+<!--.*?-->)*+\s*+(?:(?P<fence>```+)\w*\s*+)?-{3,}[ \t]*\n", re.DOTALL)
_RULE = re.compile(r"(-{3,}|\.\.\.)\s*")
_KEY = re.compile(r"([A-Za-z][A-Za-z0-9_-]*) ?(?::(?!//)|：)(.*)")
# A Markdown formatter takes the frontmatter for a heading, and may join its lines.
_AS_HEADING = re.compile(r"\A(\n*)#+ (name: .*?)(?: (description: .*))?$", re.MULTILINE)
_TEXTS = ("name", "description")


class Frontmatter(NamedTuple):
    fields: JsonObject
    lines: dict[str, int]
    body: str
    problems: list[tuple[int, str]]  # each with its line


def read_frontmatter(path: Path) -> Frontmatter:
    text = read_text(path, limits.MANIFEST_BYTES)
    opening = _OPENING.match(text)
    if opening is None:
        mend = "Begin it with `name:` and `description:` between two `---` lines."
        raise SkilldeckError("The file has no frontmatter.", mend, file=path, line=1)
    first = opening[0].count("\n") + 1
    problems = [] if text.startswith("---") else [(1, "The file should begin with `---`.")]
    rest = text[opening.end() :].rstrip().removesuffix(opening["fence"] or "")
    lines = _AS_HEADING.sub(r"\1\2\n\3", rest).split("\n")
    end, closed = _end_of(lines)
    if not closed:
        problems.append((first + end, "The frontmatter is not closed with `---`, and was taken to end here."))
    header = "\n".join(lines[:end]) + "\n"
    if len(header) > MAX_CHARACTERS:
        cause = f"The frontmatter is over the limit of {MAX_CHARACTERS:,} characters."
        raise SkilldeckError(cause, "Move the text below it.", file=path, line=first)

    entries = _entries(lines[:end])
    try:
        fields = _mapping(header, first)
    except SkilldeckError as error:
        problems.append((error.line or first, f"{error.cause} The frontmatter was read key by key."))
        fields = {key: _value(key, written) for key, (_, written) in entries.items()}
    for key in _TEXTS:
        if key in entries and not isinstance(fields.get(key), str | None):
            fields[key] = _as_text(entries[key][1])
    places = {key: first + at for key, (at, _) in entries.items()}
    return Frontmatter(fields, places, "\n".join(lines[end + closed :]).strip(), problems)


def _end_of(lines: list[str]) -> tuple[int, bool]:
    """Where the frontmatter ends, and whether a `---` stands there. One further down may be a rule in the text."""
    rule = next((at for at, line in enumerate(lines) if _RULE.fullmatch(line)), None)
    described = False
    gap = heading = None
    for at, line in enumerate(lines[:rule]):
        if key := _KEY.fullmatch(line):
            described = described or key[1].lower() == "description"
            gap = heading = None
        elif not described or line[:1] in (" ", "\t"):
            continue
        elif not line or line.startswith("#"):
            gap = at if gap is None else gap
            heading = at if line else heading
        elif gap is not None and (rule is None or (heading is not None and not line.startswith("- "))):
            return gap, False
    if rule is not None:
        return rule, True
    return len(lines) if gap is None else gap, False


def _entries(lines: list[str]) -> dict[str, tuple[int, str]]:
    """For each top-level key, its line and all that is written after it. Of a repeated key, the first counts."""
    starts = [(at, key) for at, line in enumerate(lines) if (key := _KEY.fullmatch(line))]
    ends = [at for at, _ in starts[1:]] + [len(lines)]
    entries: dict[str, tuple[int, str]] = {}
    for (at, key), end in zip(starts, ends, strict=False):
        entries.setdefault(key[1].lower(), (at, "\n".join([key[2], *lines[at + 1 : end]])))
    return entries


def _mapping(text: str, first_line: int = 1) -> JsonObject:
    data = parse_yaml(text, first_line=first_line).data
    if not isinstance(data, dict):
        raise SkilldeckError("These are not keys with values.")
    return {key.lower(): value for key, value in data.items()}


def _value(key: str, written: str) -> Any:
    try:
        return _mapping(f"{key}: {written}".replace("\t", "  "))[key]
    except SkilldeckError:
        return _as_text(written)


def _as_text(written: str) -> str:
    text = " ".join(re.sub(r"\A *[>|][+-]? *\n", "", written).split())
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
