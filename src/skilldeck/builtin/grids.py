"""A CSV file or a workbook's sheet as rows of cells, numbered as a spreadsheet program shows them."""

import csv
import io
import re
import zipfile
from collections import Counter
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from skilldeck.builtin.confinement import MAX_FILE_BYTES, refuse_large, text_of
from skilldeck.core.errors import ClientError

Grid = list[list[Any]]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITERS = "\t;,|"


def read_grid(file: Path, sheet: str | None, encoding: str) -> tuple[Grid, list[str]]:
    """The cells, with None for an empty one, and the names of the sheets, the one that was read first."""
    if file.suffix.lower() in _WORKBOOKS:
        return _read_workbook(file, sheet)
    if file.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise ClientError(f"{file.name!r} is not a spreadsheet.", "Give an Excel, OpenDocument, CSV or TSV file.")
    return _read_csv(file.name, text_of(file, encoding)), []


def _read_csv(name: str, text: str) -> Grid:
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's own marker, which it does not count as a row
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _evenness(text[:50_000], each))
        delimiter = delimiter if _evenness(text[:50_000], delimiter) else "\0"
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return [[cell.strip() or None for cell in row] for row in reader]
    except csv.Error as error:
        raise ClientError(
            f"Line {reader.line_num} of {name!r} is not valid CSV: {error}.", "Check its quotes."
        ) from None


def _evenness(sample: str, delimiter: str) -> int:
    """How many rows this delimiter splits into the same number of cells. `csv.Sniffer` gives up at a title row."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True), 100)
    widths = Counter(len(row) for row in rows if row)
    unsplit = widths.pop(1, 0)
    return max(widths.values(), default=0) if widths.total() >= min(unsplit, 2) else 0


def _read_workbook(file: Path, sheet: str | None) -> tuple[Grid, list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    refuse_large(file.name, file.stat().st_size)
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                refuse_large(file.name, sum(part.file_size for part in archive.infolist()), 4 * MAX_FILE_BYTES)
        with CalamineWorkbook.from_path(file) as workbook:
            names = workbook.sheet_names
            visible = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            chosen = _sheet_named(sheet, names) if sheet else (visible or names)[0]
            rows = workbook.get_sheet_by_name(chosen).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        hint = "It may be damaged, protected by a password, or another kind of file under this name."
        raise ClientError(f"{file.name!r} cannot be read as a workbook: {error}.", hint) from None
    return [[_plain(cell) for cell in row] for row in rows], [chosen, *(name for name in visible if name != chosen)]


def _sheet_named(sheet: str, names: list[str]) -> str:
    for name in names:
        if name.strip().casefold() == sheet.strip().casefold():
            return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise ClientError(f"There is no sheet {sheet!r}.", f"The sheets are: {', '.join(names)}.")


def _plain(cell: Any) -> Any:
    match cell:
        case str():
            return cell.strip() or None
        case float():
            # Excel keeps 15 digits; the rest is binary noise.
            return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
        case date() | time():
            return cell.isoformat()
        case timedelta():
            return str(cell)
    return cell
