"""Showing a model part of a long result: as much of its start as fits, a page, or the parts that match."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.text import count_tokens

_PIECE_CHARACTERS = 400
_OVERLAP = 80
_MARKER_TOKENS = 10  # for the words that stand in a gap
_LEAST_SHARE = 40  # tokens; with less for each of an object's fields, its leading fields are shown whole instead
_DEEPEST = 32
_ENDINGS = ("\n\n", "\n", "。", ". ")

Position = tuple[int, ...]  # of a part within a result: the number of its field, item or piece of text at each level


class Gap(NamedTuple):
    """Something that a preview leaves out."""

    position: Position
    words: str  # such as "the last 5 of the 12 items of $.passages"


class Preview(NamedTuple):
    shown: Any
    gaps: list[Gap]  # in the result's order


def preview(value: Any, tokens: int) -> Preview:
    """The same structure, filled from the front with whole items. Every gap says how much is missing."""
    gaps: list[Gap] = []
    return Preview(_leading(value, tokens, "$", (), gaps), sorted(gaps))


def page_of(value: Any, page: int, search: str | None, tokens: int) -> JsonObject:
    """One page of the result's parts, each under its path, or of only those that contain `search`."""
    parts: JsonObject = {}
    pages = 1
    for pages, part in _paged(value, search, tokens):
        if pages == page:
            parts[part.path] = part.value
    return {"page": page, "pages": pages, "parts": parts}


def page_holding(value: Any, position: Position, tokens: int) -> int:
    for page, part in _paged(value, None, tokens):
        if part.position >= position[: len(part.position)]:
            return page
    return 1


def _size(value: Any) -> int:
    """With the comma after it."""
    return count_tokens(to_json(value) + ",")


def _leading(value: Any, tokens: int, path: str, position: Position, gaps: list[Gap]) -> Any:
    if not value or not isinstance(value, str | list | dict) or _size(value) <= tokens:
        return value
    tokens -= _MARKER_TOKENS
    if isinstance(value, str):
        return _leading_text(value, tokens, path, position, gaps)
    if len(position) >= _DEEPEST:
        tokens = 0
    if isinstance(value, list):
        return _leading_items(value, tokens, path, position, gaps)
    return _leading_fields(value, tokens, path, position, gaps)


def _leading_text(text: str, tokens: int, path: str, position: Position, gaps: list[Gap]) -> str:
    end = max(min(len(text), tokens * 4), 0)
    while end and (size := _size(text[:end])) > tokens:
        end = min(end - 1, end * tokens // size)
    for ending in _ENDINGS:  # a whole paragraph, line or sentence, if that gives up little
        found = text.rfind(ending, end * 3 // 4, end)
        if found > 0:
            end = found + len(ending)
            break
    missing = len(text) - end
    gaps.append(Gap((*position, end // _PIECE_CHARACTERS), f"the last {missing} characters of {path}"))
    return f"{text[:end]}… ({missing} more characters)"


def _leading_items(items: list[Any], tokens: int, path: str, position: Position, gaps: list[Gap]) -> list[Any]:
    shown: list[Any] = []
    room = tokens
    for at, item in enumerate(items):
        size = _size(item)
        if size > room:
            # An item is cut only where whole ones would leave most of the room empty.
            if room > max(tokens // 2, _LEAST_SHARE):
                shown.append(_leading(item, room, f"{path}[{at}]", (*position, at), gaps))
            break
        shown.append(item)
        room -= size
    missing = len(items) - len(shown)
    if not missing:
        return shown
    gaps.append(Gap((*position, len(shown)), f"the last {missing} of the {len(items)} items of {path}"))
    return [*shown, f"… ({missing} more items)"]


def _leading_fields(fields: JsonObject, tokens: int, path: str, position: Position, gaps: list[Gap]) -> JsonObject:
    """Short fields stay whole, wherever they stand, and the long ones share the rest."""
    sizes = {name: _size(field) for name, field in fields.items()}
    share = _fair_share(list(sizes.values()), tokens - sum(map(_size, fields)))
    is_a_table = sum(size > share for size in sizes.values()) > 3 and max(sizes.values()) <= tokens // 2
    if share >= _LEAST_SHARE and not is_a_table:
        return {
            name: _leading(field, share, f"{path}.{name}", (*position, at), gaps)
            for at, (name, field) in enumerate(fields.items())
        }
    shown: JsonObject = {}
    room = tokens
    for at, (name, field) in enumerate(fields.items()):
        room -= _size(name)
        if sizes[name] > room:
            if room > max(tokens // 2, _LEAST_SHARE):
                shown[name] = _leading(field, room, f"{path}.{name}", (*position, at), gaps)
            break
        shown[name] = field
        room -= sizes[name]
    missing = len(fields) - len(shown)
    if not missing:
        return shown
    gaps.append(Gap((*position, len(shown)), f"the last {missing} of the {len(fields)} keys of {path}"))
    return shown | {"…": f"{missing} more keys"}


def _fair_share(sizes: list[int], room: int) -> int:
    """The greatest size at which all of them, each cut to it, fit the room."""
    for place, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - place)
        if size > share:
            return share
        room -= size
    return max(sizes)


class _Part(NamedTuple):
    path: str
    position: Position
    value: Any


def _paged(value: Any, search: str | None, tokens: int) -> Iterator[tuple[int, _Part]]:
    page, used = 1, 0
    for part in _parts(_Part("$", (), value), min(tokens // 4, _PIECE_CHARACTERS), _OVERLAP if search else 0):
        text = part.value if isinstance(part.value, str) else to_json(part.value)
        if search and search.casefold() not in f"{part.path.rpartition('.')[2]} {text}".casefold():
            continue
        cost = count_tokens(to_json({part.path: part.value}))
        if used and used + cost > tokens:
            page, used = page + 1, 0
        used += cost
        yield page, part


def _parts(whole: _Part, tokens: int, overlap: int) -> Iterator[_Part]:
    """Records stay whole where they fit, so that a match comes with its neighbours."""
    path, position, value = whole
    if not isinstance(value, str | list | dict) or (path != "$" and count_tokens(to_json(value)) <= tokens):
        yield whole
    elif isinstance(value, str):
        for at, start in enumerate(range(0, len(value), _PIECE_CHARACTERS)):
            end = min(start + _PIECE_CHARACTERS + overlap, len(value))
            yield _Part(f"{path}[{start}:{end}]", (*position, at), value[start:end])
    elif isinstance(value, dict):
        for at, (name, field) in enumerate(value.items()):
            yield from _parts(_Part(f"{path}.{name}", (*position, at), field), tokens, overlap)
    else:
        for at, item in enumerate(value):
            yield from _parts(_Part(f"{path}[{at}]", (*position, at), item), tokens, overlap)
