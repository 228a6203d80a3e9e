"""Telling the data in a text that a model composed from the wording round it."""

import re
from itertools import groupby
from typing import Any

from skilldeck.core.text import count_tokens
from skilldeck.quality.freeze.draft import Draft
from skilldeck.quality.freeze.origins import Moment, OriginFinder, is_distinctive, parts

_BEFORE, _AFTER = r"(?<![0-9A-Za-z_])(?<![0-9]\.)", r"(?![0-9A-Za-z_]|\.[0-9])"
_CANDIDATES = (
    re.compile(r"(?<=['\"%])[^'\"%\n]+(?=['\"%])"),  # within quotes, as in a query
    re.compile(r"[0-9A-Za-z][0-9A-Za-z_.@-]*[0-9A-Za-z]"),
    re.compile(r"[0-9]+(?:\.[0-9]+)?"),
)
_PROSE_TOKENS = 4


def split_text(text: str, moment: Moment, draft: Draft, finder: OriginFinder) -> list[str]:
    """Wording and data by turns, beginning and ending with wording."""
    given = [values.get(moment.run) for values in draft.values.values()]
    held = (part for _, part in parts([*given, *moment.variables.values()]))
    pieces = {part for part in held if isinstance(part, str) and is_distinctive(part) and part in text}
    is_sum = not re.search(r"[^\W\d]", text)  # where even a single digit is likely to be data
    quoted, words, numbers = (pattern.findall(text) for pattern in _CANDIDATES)
    for piece in (*quoted, *(word for word in words if re.search(r"[\d@]", word)), *numbers):
        if (is_distinctive(piece) or is_sum) and (moment.said(piece) or finder.places(moment.variables, piece)):
            pieces.add(piece)
    if not pieces:
        return [text]
    longest_first = sorted(pieces, key=lambda piece: (-len(piece), piece))
    return re.split(f"({'|'.join(map(_as_a_word, longest_first))})", text)


def _as_a_word(piece: str) -> str:
    starts, ends = (character.isascii() and character.isalnum() for character in (piece[0], piece[-1]))
    return _BEFORE * starts + re.escape(piece) + _AFTER * ends


def is_prose(wording: str) -> bool:
    return count_tokens(" ".join(re.findall(r"[^\W\d_]+", wording))) >= _PROSE_TOKENS


def gather_list(split: list[str]) -> tuple[list[Any], str]:
    """The split with its longest row of data that one separator parts as a single list, and that separator."""
    rows = [list(row) for _, row in groupby(range(2, len(split) - 1, 2), lambda position: split[position])]
    if not rows:
        return list(split), ""
    row = max(rows, key=len)
    start, end = row[0] - 1, row[-1] + 2
    return [*split[:start], split[start:end:2], *split[end:]], split[row[0]]
