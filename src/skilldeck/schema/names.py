"""Which known name a model meant, where there is only one reading."""

import re
from collections.abc import Callable, Collection

_LONGEST = 300
_CONTROL_TOKEN = re.compile(r"<[|｜].*|(?:</?[\w:]++\|?>\s*+|\[(?:ARGS|TOOL_CALLS)\]\s*+)++\Z|\A<tool_call>", re.DOTALL)
_NAMESPACED = re.compile(r"(?:functions\.|call:)(.+?)(?::\d+)?", re.IGNORECASE)
_SEPARATORS = re.compile(r"(?<!\d)[\s_.-]+|[\s_.-]+(?!\d)")  # one between digits is meant: v1_1 is not v11
_WORD_BREAK = re.compile(r"[\s.-]+|(?<=[a-z0-9])(?=[A-Z])")


def match_name(name: str, known: Collection[str], is_taken: Callable[[str], bool] = lambda name: False) -> str | None:
    """The one known name that differs only by decoration, case, separators or a swap of adjacent letters.

    `is_taken` says that a name belongs to something outside `known`, which a repair must not turn into its neighbour.
    """
    if name in known:
        return name
    if len(name) > _LONGEST or is_taken(name):
        return None
    bare = _CONTROL_TOKEN.sub("", name).strip()
    if bare not in known and (namespaced := _NAMESPACED.fullmatch(bare)):
        bare = namespaced[1]
    if bare in known:
        return bare
    folded = _fold(bare)
    if not folded or is_taken(bare):
        return None
    matches = [candidate for candidate in known if _fold(candidate) == folded]
    matches = matches or [candidate for candidate in known if _one_swap_apart(_fold(candidate), folded)]
    if len(matches) != 1:
        return None
    snake_case = _WORD_BREAK.sub("_", bare).lower()
    return None if snake_case != matches[0] and is_taken(snake_case) else matches[0]


def _fold(name: str) -> str:
    return _SEPARATORS.sub("", name).casefold()


def _one_swap_apart(first: str, second: str) -> bool:
    if len(first) != len(second):
        return False
    at = next((index for index, pair in enumerate(zip(first, second, strict=True)) if pair[0] != pair[1]), 0)
    pair = first[at : at + 2]
    # Swapped digits are another number, and swapped Chinese characters another word.
    return pair.isascii() and pair.isalpha() and second == first[:at] + pair[::-1] + first[at + 2 :]
