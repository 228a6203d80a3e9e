"""A column or a range of an Excel or CSV file."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from skilldeck.builtin.confinement import existing_file
from skilldeck.builtin.csv_files import read_csv
from skilldeck.builtin.headers import column_names, find_header_row
from skilldeck.builtin.sheets import Area, Row, Sheet, filled_columns, is_blank, is_number, letter_index, plain
from skilldeck.builtin.workbooks import read_workbook
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError
from skilldeck.core.text import clip

MAX_CELLS = 50_000

_TOTAL = re.compile(r"((grand )?totals?|sum|[合总總共] ?[计計]) ?:?")
_ANY_TOTAL = re.compile(r"(?i)((grand |sub[- ]?)?totals?|[合总總共小] ?[计計]) ?[:：]?")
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
    wanted = "" if column is None else str(column)
    if wanted and cells:
        raise ClientError("Both column and cells were given.", "Give one of them.")
    opened = _open(existing_file(files_root, path), sheet, encoding, header_row)
    found: JsonObject = {"sheet": opened.name, "other_sheets": opened.others} if opened.others else {}
    try:
        found |= _range(opened, cells) if cells else _table(opened, wanted, header_row)
    except ClientError as error:
        if opened.others:
            error.hint += f" The other sheets are: {', '.join(opened.others)}."
        raise
    notes = [*found.pop("notes"), *opened.notes]
    return found | ({"notes": notes} if notes else {})


def _open(file: Path, sheet: str | None, encoding: str, header_row: int | None) -> Sheet:
    if file.suffix.lower() in (".xlsx", ".xlsm", ".xls"):
        return read_workbook(file, sheet)
    if file.suffix.lower() in (".csv", ".tsv", ".txt"):
        return read_csv(file, encoding, header_row)
    raise ClientError(f"{file.name!r} is not a spreadsheet.", "Give an .xlsx, .xls, .csv or .tsv file.")


@dataclass
class _Outline:
    """What one pass over a sheet finds."""

    header: Row = field(default_factory=list)
    left: int = 0  # the first column that holds anything, from the headers down
    right: int = 0  # past the last
    height: int = 0  # of the whole sheet
    count: int = 0  # the rows under the headers that hold anything
    last: Row = field(default_factory=list)  # of those
    overlong: int = 0  # the number of the first of those with more cells than the headers' row


def _outline(sheet: Sheet, header_row: int) -> _Outline:
    rows = sheet.rows(spread_from=header_row + 1)
    outline = _Outline()
    for number, row in islice(rows, header_row):
        outline.height, outline.header = number, row
    if outline.height < header_row:
        raise ClientError(f"There is no row {header_row}: the sheet has {outline.height}.")
    named = filled_columns(outline.header)
    if named:
        outline.left, outline.right = named[0], named[-1] + 1
    for number, row in rows:
        outline.height = number
        if row.count("") == len(row):
            continue
        # Most rows begin in the table's first column and end within its width, and need no closer look.
        left = outline.left
        is_within = left < len(row) <= outline.right and (left == 0 or row[:left].count("") == left)
        if (is_within and str(row[left]).strip()) or _widen(outline, row):
            outline.count += 1
            outline.last = row
    return outline


def _widen(outline: _Outline, row: Row) -> bool:
    """Takes in the columns that the row fills. False if it fills none."""
    columns = filled_columns(row)
    if not columns:
        return False
    outline.left = min(outline.left, columns[0]) if outline.right else columns[0]
    outline.right = max(outline.right, columns[-1] + 1)
    if outline.header and not outline.overlong and columns[-1] >= len(outline.header):
        outline.overlong = outline.height
    return True


def _table(sheet: Sheet, column: str, header_row: int | None) -> JsonObject:
    """The whole table, or one of its columns, without the titles, gaps and total round it."""
    if header_row is None:
        header_row = find_header_row(sheet)
    outline = _outline(sheet, header_row)
    left, right, count = outline.left, outline.right, outline.count
    header = column_names(sheet, header_row, outline.header)
    if column:
        # A merged header means the first of its columns.
        is_written_once = [_folded(plain(cell)) for cell in outline.header].count(_folded(column)) == 1
        left = _column_index(column, list(map(plain, outline.header)) if is_written_once else header, left, right)
        right = left + 1
    has_total = count > 1 and _TOTAL.fullmatch(_folded(outline.last[filled_columns(outline.last)[0]]))
    if has_total:
        count -= 1
    sums: list[int] = []
    rows = _cut(_records(sheet, header_row, sums), count, left, right)
    names = _cells(header, left, right)
    if column:
        found = {"header": names[0]} | _bounded("values", [value for (value,) in rows], count)
    else:
        found = {"headers": names} | _bounded("rows", rows, count)
    if header_row > 1:
        found["header_row"] = header_row
    if has_total:
        found["total_row"] = _cells(outline.last, left, right)
    notes = list(islice(_text_among_numbers(names, rows), 5))
    if sums:
        listed = ", ".join(map(str, sums[:10])) + (" and more" if len(sums) > 10 else "")
        notes.append(f"Totals stand among the values, in the sheet's rows {listed}. A sum must leave them out.")
    if outline.overlong:
        notes.append(f"Row {outline.overlong} has more cells than there are headers, so its values may have slipped.")
    notes += _merges(sheet, Area(header_row + 1, left, outline.height, right - 1))
    return found | {"notes": notes}


def _records(sheet: Sheet, header_row: int, sums: list[int]) -> Iterator[Row]:
    """The rows under the headers. The numbers of those that are labelled as a total go into `sums`."""
    for number, row in islice(sheet.rows(spread_from=header_row + 1), header_row, None):
        if row and not is_blank(row):
            label = next(cell for cell in row if plain(cell) is not None)
            if isinstance(label, str) and _ANY_TOTAL.fullmatch(label.strip()):
                sums.append(number)
            yield row


def _text_among_numbers(names: list[Any], rows: list[Row]) -> Iterator[str]:
    """Such as a row of units, or "n/a": whoever adds the column up should know."""
    for name, cells in zip(names, zip(*rows, strict=True), strict=False):
        filled = [cell for cell in cells if cell is not None]
        typed = any(not isinstance(cell, str) for cell in filled)
        texts = [cell for cell in filled if isinstance(cell, str) and (typed or not is_number(cell))]
        if 0 < len(texts) < len(filled) and (typed or 2 * len(texts) <= len(filled)):
            yield f"The column {name!r} holds text among its numbers, such as {clip(texts[0], 40)!r}."


def _merges(sheet: Sheet, shown: Area) -> list[str]:
    """A price that is merged over two rows may be that of each, or of both together."""
    areas = sorted(area for area in sheet.merged if area.overlaps(shown))
    if not areas:
        return []
    listed = ", ".join(map(str, areas[:5])) + (f" and {len(areas) - 5} more" if len(areas) > 5 else "")
    return [f"Merged cells ({listed}) repeat their one value here. A sum may need to count it only once."]


def _cells(row: Row, left: int, right: int) -> Row:
    part = [plain(cell) for cell in row[left:right]]
    return part + [None] * (right - left - len(part))


def _cut(rows: Iterator[Row], count: int, left: int, right: int) -> list[Row]:
    most = MAX_CELLS // max(right - left, 1)
    return [_cells(row, left, right) for row in islice(rows, min(count, most))]


def _bounded(key: str, kept: list[Any], count: int) -> JsonObject:
    return {key: kept, "count": count} | ({"truncated": True} if len(kept) < count else {})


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


def _range(sheet: Sheet, cells: str) -> JsonObject:
    written = _folded(cells).replace("$", "").replace(" ", "")
    found = _RANGE.fullmatch(written)
    if not found or not all(written.split(":")):
        raise ClientError(f"{cells!r} is not a range.", "Write one such as B2:D10, B2, B:D or 2:10.")
    first_column, first_row, last_column, last_row = found.groups() if ":" in written else found.groups()[:2] * 2
    outline = _outline(sheet, header_row=0)
    width, height = outline.right, outline.height
    left, right = letter_index(first_column or "a"), letter_index(last_column) if last_column else width - 1
    top, bottom = int(first_row or 1), int(last_row or height)
    if left >= width or top > height:
        raise ClientError(f"{cells} lies outside the data, which has {height} rows and {width} columns.")
    if right < left or bottom < top:
        raise ClientError(f"{cells!r} runs backwards.", "Give the top left cell first.")
    count = min(bottom, height) - top + 1
    from_top = (row for _, row in islice(sheet.rows(spread_from=1), top - 1, None))
    rows = _cut(from_top, count, left, min(right + 1, width))
    return _bounded("rows", rows, count) | {"notes": _merges(sheet, Area(top, left, bottom, right))}
