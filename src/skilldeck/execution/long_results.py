"""Showing a model part of a long result: chosen fields, a preview, a page, or the parts that match."""

from collections.abc import Iterator
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.text import count_tokens

# Items of a list, keys of an object, characters of a text and depth, from generous to bare.
_PREVIEW_SIZES = (
    (8, 40, 700, 6),
    (5, 30, 300, 5),
    (3, 24, 160, 5),
    (2, 16, 120, 4),
    (1, 12, 80, 4),
    (1, 8, 40, 3),
    (1, 5, 20, 2),
)
_PIECE_CHARACTERS = 400
_OVERLAP = 80


def preview(value: Any, tokens: int) -> Any:
    """The same structure with less in it. Every value shown is exact, and every gap says how much is missing."""
    for sizes in _PREVIEW_SIZES:
        shown = _abridge(value, *sizes)
        if count_tokens(to_json(shown)) <= tokens:
            return shown
    return _abridge(value, 0, 0, 20, 0)


def page_of(value: Any, page: int, search: str | None, tokens: int) -> JsonObject:
    """One page of the result's parts, each under its path, or of only those that contain `search`."""
    pages: list[JsonObject] = [{}]
    used = 0
    for path, part in _parts("$", value, min(tokens // 4, _PIECE_CHARACTERS), overlap=_OVERLAP if search else 0):
        text = part if isinstance(part, str) else to_json(part)
        if search and search.casefold() not in f"{path.rpartition('.')[2]} {text}".casefold():
            continue
        cost = count_tokens(to_json({path: part}))
        if used and used + cost > tokens:
            pages.append({})
            used = 0
        pages[-1][path] = part
        used += cost
    return {"page": page, "pages": len(pages), "parts": pages[page - 1] if page <= len(pages) else {}}


def _abridge(value: Any, items: int, keys: int, characters: int, depth: int) -> Any:
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}… ({len(value) - characters} more characters)"
    if isinstance(value, list) and value:
        shown = [_abridge(item, items, keys, characters, depth - 1) for item in value[: items if depth else 0]]
        return shown + ([f"… ({len(value) - len(shown)} more items)"] if len(value) > len(shown) else [])
    if isinstance(value, dict) and value:
        names = list(value)[: keys if depth else 0]
        kept = {name: _abridge(value[name], items, keys, characters, depth - 1) for name in names}
        return kept | ({"…": f"{len(value) - len(kept)} more keys"} if len(value) > len(kept) else {})
    return value


def _parts(path: str, value: Any, tokens: int, overlap: int) -> Iterator[tuple[str, Any]]:
    """Records stay whole where they fit, so that a match comes with its neighbours."""
    if not isinstance(value, str | list | dict) or (path != "$" and count_tokens(to_json(value)) <= tokens):
        yield path, value
    elif isinstance(value, str):
        for start in range(0, len(value), _PIECE_CHARACTERS):
            end = min(start + _PIECE_CHARACTERS + overlap, len(value))
            yield f"{path}[{start}:{end}]", value[start:end]
    else:
        named = value.items() if isinstance(value, dict) else enumerate(value)
        for name, item in named:
            yield from _parts(f"{path}.{name}" if isinstance(name, str) else f"{path}[{name}]", item, tokens, overlap)
