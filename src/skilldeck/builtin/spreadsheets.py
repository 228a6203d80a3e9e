"""A column or a range of an Excel or CSV file."""

import re
import unicodedata
from itertools import islice
from pathlib import Path
from typing import Any

from skilldeck.builtin.confinement import existing_file
from skilldeck.builtin.grids import Grid, letter_index, read_grid
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError
from skilldeck.core.text import clip

MAX_CELLS = 50_000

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
    grid, sheets = read_grid(existing_file(files_root, path), sheet, encoding)
    found: JsonObject = {"sheet": sheets[0], "other_sheets": sheets[1:]} if len(sheets) > 1 else {}
    if cells:
        return found | _range(grid, cells)
    header_row = _header_row(grid) if header_row is None else header_row
    if header_row > len(grid):
        raise ClientError(f"There is no row {header_row}: the sheet has {len(grid)}.")
    header = grid[header_row - 1] if header_row else []
    body = [row for row in grid[header_row:] if _filled(row)]
    width = max((_width(row) for row in (header, *body)), default=0)
    if header_row > 1:
        found["header_row"] = header_row
    if column is None or column == "":
        return found | {"headers": _padded(header, 0, width)} | _bounded("rows", _cut(body, 0, width), len(body))
    index = _column_index(str(column), header, width)
    values = [row[index] if index < len(row) else None for row in body[:MAX_CELLS]]
    return found | {"header": _padded(header, index, index + 1)[0]} | _bounded("values", values, len(body))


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
    top = list(islice(((number, _filled(row)) for number, row in enumerate(grid, 1) if _filled(row)), 30))
    fullest = max((filled for _, filled in top), default=0)
    return next((number for number, filled in top if 2 * filled > fullest), 0)


def _folded(text: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def _column_index(column: str, header: list[Any], width: int) -> int:
    wanted = _folded(column)
    named = [index for index, name in enumerate(header) if name is not None and _folded(name) == wanted]
    if len(named) > 1:
        numbers = " and ".join(str(index + 1) for index in named)
        raise ClientError(f"Columns {numbers} are both headed {column!r}.", "Give the column's number.")
    if re.fullmatch(r"[0-9]{1,5}", wanted) and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    if named:
        return named[0]
    if re.fullmatch("[a-z]{1,3}", wanted) and letter_index(wanted) < width:
        return letter_index(wanted)
    names = ", ".join(f"{number} {name}" for number, name in enumerate(header, 1) if name is not None)
    raise ClientError(f"There is no column {column!r}.", f"The {width} columns, from 1, are: {clip(names, 600)}.")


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
