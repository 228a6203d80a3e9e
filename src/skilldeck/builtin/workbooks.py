"""Reading one sheet of an Excel workbook, once it is known to fit in memory."""

import re
import zipfile
import zlib
from array import array
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from skilldeck.builtin.confinement import MAX_FILE_BYTES, refuse_large
from skilldeck.builtin.sheets import Area, Row, Sheet, letter_index
from skilldeck.core.errors import ClientError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_SHEET_CELLS = 10_000_000
MAX_UNZIPPED_BYTES = 10 * MAX_FILE_BYTES

_PIECE_BYTES = 1_000_000
# The reference of a cell that has content: one that is only formatted closes its own tag.
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,9})([0-9]{1,10})["'][^<>/]{0,200}>""")
_SHARED_TEXT_CELL = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<v>([0-9]{1,10})<""")
_READ_AS_EMPTY = (
    (re.compile(rb' t="e"'), "Some cells of this workbook hold errors such as #DIV/0!, and read as null."),
    (
        re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>"),
        "Some formulas of this workbook have no saved value, and read as null.",
    ),
)


def read_workbook(file: Path, sheet: str | None) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    refuse_large(file.name, file.stat().st_size)
    try:
        notes = _inspect(file) if zipfile.is_zipfile(file) else ()
        with CalamineWorkbook.from_path(file) as workbook:
            names = workbook.sheet_names
            visible = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            chosen = _sheet_named(sheet, names) if sheet else (visible or names)[0]
            loaded = workbook.get_sheet_by_name(chosen, load_merged_cells=True)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        hint = "It may be damaged, protected by a password, or another kind of file under this name."
        raise ClientError(f"{file.name!r} cannot be read as a workbook: {error}.", hint) from None
    others = tuple(name for name in visible if name != chosen)
    merged = [
        Area(top + 1, left, bottom + 1, right) for (top, left), (bottom, right) in loaded.merged_cell_ranges or ()
    ]
    return Sheet(partial(_rows, loaded), chosen, others, notes, tuple(merged))


def _rows(sheet: "CalamineSheet") -> Iterator[Row]:
    if sheet.start is None:
        return
    margin: Row = [""] * sheet.start[1]  # the reader leaves out empty columns on the left, but not empty rows
    for row in sheet.iter_rows():
        yield margin + row


def _sheet_named(sheet: str, names: list[str]) -> str:
    for name in names:
        if name.strip().casefold() == sheet.strip().casefold():
            return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise ClientError(f"There is no sheet {sheet!r}.", f"The sheets are: {', '.join(names)}.")


def _inspect(file: Path) -> tuple[str, ...]:
    """Refuses a workbook that is too large, and gives notes on cells that the reader would silently take as empty."""
    notes = set()
    with zipfile.ZipFile(file) as archive:
        refuse_large(file.name, sum(part.file_size for part in archive.infolist()), MAX_UNZIPPED_BYTES)
        text_sizes = _shared_text_sizes(archive)
        for part in archive.infolist():
            size = _SheetSize(file.name, text_sizes)
            for piece in _pieces(archive, part, b"</c>"):
                size.add(piece)
                notes |= {note for pattern, note in _READ_AS_EMPTY if pattern.search(piece)}
    return tuple(sorted(notes))


def _pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo, closing_tag: bytes) -> Iterator[bytes]:
    """A part of the archive, cut after a closing tag wherever one is near."""
    rest = b""
    with archive.open(part) as stream:
        while chunk := stream.read(_PIECE_BYTES):
            whole, tag, rest = (rest + chunk).rpartition(closing_tag)
            if not tag:
                whole, rest = rest, b""
            yield whole + tag
    yield rest


def _shared_text_sizes(archive: zipfile.ZipFile) -> "array[int]":
    """A workbook stores each text once, and its cells refer to it by number."""
    sizes = array("I", [0])
    for part in archive.infolist():
        if part.filename.lower().endswith("sharedstrings.xml"):
            for piece in _pieces(archive, part, b"</si>"):
                continued, *others = piece.split(b"</si>")
                sizes[-1] += len(continued)
                sizes.extend(map(len, others))
    return sizes


class _SheetSize:
    """The reader fills a sheet's whole rectangle and copies a text into each cell, so a small file can be vast."""

    def __init__(self, file_name: str, text_sizes: "array[int]") -> None:
        self._file_name = file_name
        self._text_sizes = text_sizes
        self._last_column = "A"
        self._last_row = 0
        self._text_bytes = 0

    def add(self, piece: bytes) -> None:
        cells = _FILLED_CELL.findall(piece)
        columns = {letters.decode() for letters in {letters for letters, _ in cells}}
        self._last_column = max({self._last_column, *columns}, key=letter_index)
        self._last_row = max([self._last_row, *map(int, {number for _, number in cells})])
        if (letter_index(self._last_column) + 1) * self._last_row > MAX_SHEET_CELLS:
            corner = f"{self._last_column}{self._last_row}"
            cause = f"A sheet of {self._file_name!r} reaches {corner}, over the limit of {MAX_SHEET_CELLS:,} cells."
            raise ClientError(cause, "Ask the user to clear stray cells, or to split the sheet.")
        for number, uses in Counter(_SHARED_TEXT_CELL.findall(piece)).items():
            if int(number) < len(self._text_sizes):
                self._text_bytes += self._text_sizes[int(number)] * uses
        if self._text_bytes > MAX_UNZIPPED_BYTES:
            cause = f"A sheet of {self._file_name!r} holds over the limit of {MAX_UNZIPPED_BYTES // 10**6} MB of text."
            raise ClientError(cause, "Ask the user to split the sheet.")
