"""A column or a range of an Excel or CSV file."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from skilldeck.builtin.confinement import existing_file
from skilldeck.builtin.grids import Grid, letter_index, read_grid
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError
from skilldeck.core.text import clip

MAX_CELLS = 50_000

_TOTAL = re.compile(r"((grand )?totals?|sum|[合总總共] ?[计計]) ?:?")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_RANGE = re.compile(r"([a-z]{0,3})([1-9]\d{0,6})?(?::([a-z]{0,3})([1-9]\d{0,6})?)?")


def read_spreadsheet(
    path: str,
    files_root: Path,
    column: str | int | None = None,
    cells: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    encoding: str = "utf-8",
) -> JsonObject:
    if column not in (None, "") and cells:
        raise ClientError("Both column and cells were given.", "Give one of them.")
    read = read_grid(existing_file(files_root, path), sheet, encoding)
    found: JsonObject = {"sheet": read.name, "other_sheets": read.others} if read.others else {}
    try:
        found |= (
            _range(read.grid, cells) if cells else _table(read.grid, "" if column is None else str(column), header_row)
        )
    except ClientError as error:
        error.hint += f" The other sheets are: {', '.join(read.others)}." if read.others else ""
        raise
    notes = [*found.pop("notes", ()), *read.notes]
    return found | ({"notes": notes} if notes else {})


def _table(grid: Grid, column: str, header_row: int | None) -> JsonObject:
    """The whole table, or one of its columns, without the titles, gaps and total round it."""
    header_row = _header_row(grid) if header_row is None else header_row
    if header_row > len(grid):
        raise ClientError(f"There is no row {header_row}: the sheet has {len(grid)}.")
    header = grid[header_row - 1] if header_row else []
    body = [row for row in grid[header_row:] if _filled(row)]
    left = min((_indent(row) for row in (header, *body) if _filled(row)), default=0)
    right = max(map(_width, (header, *body)))
    if column:
        left = _column_index(column, header, left, right)
        right = left + 1
    total = body.pop() if len(body) > 1 and _TOTAL.fullmatch(_folded(body[-1][_indent(body[-1])])) else None
    names, rows = _padded(header, left, right), _cut(body, left, right)
    if column:
        found = {"header": names[0]} | _bounded("values", [value for (value,) in rows], len(body))
    else:
        found = {"headers": names} | _bounded("rows", rows, len(body))
    if header_row > 1:
        found["header_row"] = header_row
    if total:
        found["total_row"] = _padded(total, left, right)
    notes = list(islice(_text_among_numbers(names, rows), 5))
    overlong = (number for number, row in enumerate(grid, 1) if number > header_row and any(row[len(header) :]))
    if header and (number := next(overlong, None)):
        notes.append(f"Row {number} has more cells than there are headers, so its values may have slipped.")
    return found | {"notes": notes}


def _text_among_numbers(names: list[Any], rows: Grid) -> Iterator[str]:
    """Such as a row of units, or "n/a": whoever adds the column up should know."""
    for name, cells in zip(names, zip(*rows, strict=True), strict=False):
        filled = [cell for cell in cells if cell is not None]
        typed = any(not isinstance(cell, str) for cell in filled)
        texts = [cell for cell in filled if isinstance(cell, str) and (typed or not _NUMBER.fullmatch(cell))]
        if 0 < len(texts) < len(filled) and (typed or 2 * len(texts) <= len(filled)):
            yield f"The column {name!r} holds text among its numbers, such as {clip(texts[0], 40)!r}."


def _indent(row: list[Any]) -> int:
    return next(index for index, cell in enumerate(row) if cell is not None)


def _filled(row: list[Any]) -> int:
    return sum(cell is not None for cell in row)


def _width(row: list[Any]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell is not None), default=0)


def _padded(row: list[Any], left: int, right: int) -> list[Any]:
    part = row[left:right]
    return part + [None] * (right - left - len(part))


def _cut(rows: Grid, left: int, right: int) -> Grid:
    return [_padded(row, left, right) for row in rows[: MAX_CELLS // max(right - left, 1)]]


def _bounded(key: str, kept: list[Any], count: int) -> JsonObject:
    return {key: kept, "count": count} | ({"truncated": True} if len(kept) < count else {})


def _header_row(grid: Grid) -> int:
    """The first row that is over half as full as the fullest near the top, which passes over a title."""
    top = list(islice(((number, row) for number, row in enumerate(grid, 1) if _filled(row)), 30))
    fullest = max((_filled(row) for _, row in top), default=0)
    widest = max((_width(row) for _, row in top), default=0)
    for place, (number, row) in enumerate(top):
        if _groups_headers(row, [each for _, each in top[place + 1 : place + 3]]):
            continue
        has_empty_corner = _width(row) == widest and _filled(row) == fullest - 1
        if 2 * _filled(row) > fullest or has_empty_corner:
            return number
    return 0


def _groups_headers(row: list[Any], following: list[list[Any]]) -> bool:
    """Merged cells over the real headers: a fuller row of text follows, and only then numbers."""
    numbered = [any(_NUMBER.fullmatch(str(cell)) for cell in each) for each in following]
    return numbered == [False, True] and _filled(following[0]) > _filled(row)


def _folded(text: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def _column_index(column: str, header: list[Any], left: int, right: int) -> int:
    """A number counts from the table's first column; a letter is the sheet's own."""
    wanted = _folded(column)
    named = [index for index, name in enumerate(header) if name is not None and _folded(name) == wanted]
    if re.fullmatch(r"[0-9]{1,5}", wanted) and 1 <= int(wanted) <= right - left:
        return left + int(wanted) - 1
    if len(named) > 1:
        numbers = " and ".join(str(index + 1 - left) for index in named)
        raise ClientError(f"Columns {numbers} are both headed {column!r}.", "Give the column's number.")
    if named:
        return named[0]
    if re.fullmatch("[a-z]{1,3}", wanted) and letter_index(wanted) < right:
        return letter_index(wanted)
    names = ", ".join(f"{number} {name}" for number, name in enumerate(header[left:], 1) if name is not None)
    raise ClientError(f"There is no column {column!r}.", f"The {right - left} columns are: {clip(names, 600)}.")


def _range(grid: Grid, cells: str) -> JsonObject:
    written = _folded(cells).replace("$", "").replace(" ", "")
    found = _RANGE.fullmatch(written)
    if not found or not all(written.split(":")):
        raise ClientError(f"{cells!r} is not a range.", "Write one such as B2:D10, B2, B:D or 2:10.")
    first_column, first_row, last_column, last_row = found.groups() if ":" in written else found.groups()[:2] * 2
    width = max(map(_width, grid), default=0)
    left, right = letter_index(first_column or "a"), letter_index(last_column) if last_column else width - 1
    top, bottom = int(first_row or 1), int(last_row or len(grid))
    if left >= width or top > len(grid):
        raise ClientError(f"{cells} lies outside the data, which has {len(grid)} rows and {width} columns.")
    if right < left or bottom < top:
        raise ClientError(f"{cells!r} runs backwards.", "Give the top left cell first.")
    rows = grid[top - 1 : bottom]
    return _bounded("rows", _cut(rows, left, min(right + 1, width)), len(rows))
