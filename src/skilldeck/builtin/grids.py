"""A CSV file or a workbook's sheet as rows of cells, numbered as a spreadsheet program shows them."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from skilldeck.builtin.confinement import MAX_FILE_BYTES, refuse_large, text_of
from skilldeck.core.errors import ClientError

Grid = list[list[Any]]

MAX_SHEET_CELLS = 10_000_000

_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
# The reference of a cell that has content: one that is only formatted closes its own tag.
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,9})([0-9]{1,10})["'][^<>/]{0,200}>""")
_READ_AS_EMPTY = (
    (re.compile(rb' t="e"'), "Some cells of this workbook hold errors such as #DIV/0!, and read as null."),
    (
        re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>"),
        "Some formulas of this workbook have no saved value, and read as null.",
    ),
)
_DELIMITERS = "\t;,|"


class Sheet(NamedTuple):
    grid: Grid  # None for an empty cell
    name: str = ""
    others: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def read_grid(file: Path, sheet: str | None, encoding: str) -> Sheet:
    if file.suffix.lower() in _WORKBOOKS:
        return _read_workbook(file, sheet)
    if file.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise ClientError(f"{file.name!r} is not a spreadsheet.", "Give an .xlsx, .xls, .csv or .tsv file.")
    return Sheet(_read_csv(file.name, text_of(file, encoding)))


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


def _read_workbook(file: Path, sheet: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    refuse_large(file.name, file.stat().st_size)
    try:
        notes = _inspect(file) if zipfile.is_zipfile(file) else ()
        with CalamineWorkbook.from_path(file) as workbook:
            names = workbook.sheet_names
            visible = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            chosen = _sheet_named(sheet, names) if sheet else (visible or names)[0]
            rows = workbook.get_sheet_by_name(chosen).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        hint = "It may be damaged, protected by a password, or another kind of file under this name."
        raise ClientError(f"{file.name!r} cannot be read as a workbook: {error}.", hint) from None
    others = tuple(name for name in visible if name != chosen)
    return Sheet([[_plain(cell) for cell in row] for row in rows], chosen, others, notes)


def _inspect(file: Path) -> tuple[str, ...]:
    """Refuses a workbook that is too large, and gives notes on cells that the reader would silently take as empty."""
    notes = set()
    with zipfile.ZipFile(file) as archive:
        refuse_large(file.name, sum(part.file_size for part in archive.infolist()), 10 * MAX_FILE_BYTES)
        for part in archive.infolist():
            content = archive.read(part)
            _refuse_vast(file.name, content)
            notes |= {note for pattern, note in _READ_AS_EMPTY if pattern.search(content)}
    return tuple(sorted(notes))


def _refuse_vast(name: str, content: bytes) -> None:
    """The reader fills a sheet's whole rectangle, so one stray cell in a far corner would exhaust the memory."""
    columns, rows = {b"A"}, 0
    for cell in _FILLED_CELL.finditer(content):
        columns.add(cell[1])
        rows = max(rows, int(cell[2]))
    last = max((letters.decode() for letters in columns), key=letter_index)
    if (letter_index(last) + 1) * rows > MAX_SHEET_CELLS:
        cause = f"A sheet of {name!r} reaches {last}{rows}, over the limit of {MAX_SHEET_CELLS:,} cells."
        raise ClientError(cause, "Ask the user to clear stray cells, or to split the sheet.")


def letter_index(letters: str) -> int:
    """0 for column A, 26 for AA."""
    return sum((ord(letter) - 96) * 26**place for place, letter in enumerate(reversed(letters.lower()))) - 1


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
