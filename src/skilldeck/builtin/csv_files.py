"""Reading a CSV file, and finding what parts its cells."""

import csv
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path

from skilldeck.builtin.confinement import opened_text, refuse_binary
from skilldeck.builtin.sheets import NUMBER, Row, Sheet, is_number
from skilldeck.core.errors import ClientError

MAX_LINE_CHARACTERS = 1_000_000
MAX_COLUMNS = 16_384  # as in Excel

_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\0"
_BATCH_CHARACTERS = 50_000
_SAMPLE_ROWS = 100
_DECLARATION = re.compile(r'"?sep=(.)"?\n')  # Excel's own marker, which it does not count as a row


def read_csv(file: Path, encoding: str, header_row: int | None) -> Sheet:
    with closing(_batches(file, encoding)) as batches:
        sample = next(batches, [""])
    declared = _DECLARATION.match(sample[0])
    if declared:
        return Sheet(partial(_rows, file, encoding, declared[1], skipped=1))
    delimiter = "\t" if file.suffix.lower() == ".tsv" else _likeliest_delimiter(sample)
    notes: tuple[str, ...] = ()
    if delimiter in ",;|" and _is_one_column(file.name, _split(sample, delimiter), sample, delimiter, header_row):
        note = f"It was read as one column, with {delimiter!r} as part of its values."
        notes = (f"{note} If the first line is only a title, pass the header_row.",) if header_row is None else ()
        delimiter = _NO_DELIMITER
    return Sheet(partial(_rows, file, encoding, delimiter), notes=notes)


def _batches(file: Path, encoding: str) -> Generator[list[str], None, None]:
    """The lines, many at a time, since checking them one by one would take longer than parsing them."""
    with opened_text(file, encoding) as stream:
        while lines := stream.readlines(_BATCH_CHARACTERS):
            refuse_binary(file, encoding, "".join(lines))
            if len(lines[-1]) > MAX_LINE_CHARACTERS:  # a long line ends its batch
                cause = f"A line of {file.name!r} is over the limit of {MAX_LINE_CHARACTERS:,} characters."
                raise ClientError(cause, "If it is not a table, use read_file.")
            yield lines


def _rows(file: Path, encoding: str, delimiter: str, skipped: int = 0) -> Iterator[Row]:
    lines = islice(chain.from_iterable(_batches(file, encoding)), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if len(row) > MAX_COLUMNS:
                cause = f"Line {reader.line_num + skipped} of {file.name!r} is over the limit of {MAX_COLUMNS:,} cells."
                raise ClientError(cause, "If it is not a table, use read_file.")
            yield row
    except csv.Error as error:
        cause = f"Line {reader.line_num + skipped} of {file.name!r} is not valid CSV: {error}."
        raise ClientError(cause, "Check its quotes.") from None


def _split(sample: list[str], delimiter: str) -> list[Row]:
    lines = (line[:_BATCH_CHARACTERS] for line in sample)
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), _SAMPLE_ROWS))


def _likeliest_delimiter(sample: list[str]) -> str:
    """The one that splits the most rows into the same number of cells. `csv.Sniffer` gives up at a title row."""
    evenness = {_NO_DELIMITER: 0}
    for delimiter in _DELIMITERS:
        widths = Counter(len(row) for row in _split(sample, delimiter) if row)
        unsplit = widths.pop(1, 0)
        if widths.total() >= min(unsplit, 2):
            evenness[delimiter] = max(widths.values(), default=0)
    return max(evenness, key=evenness.__getitem__)


def _is_one_column(name: str, rows: list[Row], lines: list[str], delimiter: str, header_row: int | None) -> bool:
    """A first line that is not split may be a title over a table, or the header of values that hold commas."""
    if len(next(row for row in rows if row)) > 1:
        return False
    if header_row is not None:
        return header_row == 0 or (header_row <= len(rows) and len(rows[header_row - 1]) == 1)
    first = next(position for position, row in enumerate(rows) if len(row) > 1)
    below = [row for row in rows[first:] if row]
    split = [row for row in below if len(row) > 1]
    if delimiter == "," and all(NUMBER.fullmatch(",".join(row).strip()) for row in split):
        return True  # such as 1,200 or 1,5
    is_spaced = all(line.count(delimiter) == line.count(f"{delimiter} ") for line in lines[first:_SAMPLE_ROWS])
    if _heads_figures(split, is_spaced) or (not rows[first - 1] and len(set(map(len, split))) == 1):
        return False
    if is_spaced or 3 * len(split) <= 2 * len(below):
        return True
    cause = f"{name!r} has two readings: one column whose values hold {delimiter!r}, or a title over a table."
    title = next(number for number, row in enumerate(rows, 1) if row)
    raise ClientError(cause, f"Pass header_row {title} for one column, or {first + 1} for the table.")


def _heads_figures(rows: list[Row], is_spaced: bool) -> bool:
    """Whether the rows look like headers over a column of numbers or dates."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    header, *body = (row for row in rows if len(row) == width)
    if any(map(is_number, header)) and (is_spaced or width == 2):  # in a wider table, headers may be years
        return False
    for name, column in zip(header, zip(*body, strict=True), strict=False):
        figures = sum(cell.lstrip("-+$¥€£")[:1].isdigit() for cell in column)
        if 2 * figures > len(column) and not (is_spaced and name[:1].isdigit()):
            return True
    return False
