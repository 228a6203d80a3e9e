"""Reading JSON and JSON Lines, with the line of each value and errors that say what to correct."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import clip

_SPACE = re.compile(r"\s*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {clip(key, 60)!r} is given twice")
            seen.add(key)
    return mapping


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


_DECODER = json.JSONDecoder(object_pairs_hook=_without_duplicates, parse_constant=_refuse_constant)


def json_values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or each item of a top-level list, with the line that it starts on."""
    line, counted, at = 1, 0, 0

    def skip_space(start: int) -> int:
        found = _SPACE.match(text, start)
        return found.end() if found else start

    try:
        at = skip_space(0)
        in_list = text.startswith("[", at)
        at = skip_space(at + in_list)
        while at < len(text) and not (in_list and text[at] == "]"):
            line, counted = line + text.count("\n", counted, at), at
            value, end = _DECODER.raw_decode(text, at)
            if _SURROGATE.search(text, at, end):
                json.dumps(value, ensure_ascii=False).encode()  # half a pair could never be stored
            yield line, value
            at = skip_space(end)
            if text.startswith(",", at):
                at = skip_space(at + 1)
            elif in_list and not text.startswith("]", at):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
        if in_list and text[at:].rstrip() != "]":
            raise json.JSONDecodeError("Expecting the list, and the file, to end with ']'", text, at)
    except json.JSONDecodeError as error:
        cause = f"Not valid JSON at column {error.colno}: {error.msg}."
        mend = "JSON takes straight double quotes and ASCII punctuation, and no comments or trailing commas."
        mend = "Remove the Markdown fence lines." if text.startswith("```", error.pos) else mend
        raise SkilldeckError(cause, mend, file=path, line=error.lineno) from None
    except UnicodeError:
        raise SkilldeckError(
            "A \\u escape is half of a Unicode character.", "Remove it.", file=path, line=line
        ) from None
    except ValueError as error:
        raise SkilldeckError(f"Not valid JSON: {error}.", "Correct it.", file=path, line=line) from None
    except RecursionError:
        raise SkilldeckError("The JSON is nested too deeply.", "Simplify it.", file=path, line=line) from None
