"""A CSV file or a workbook's sheet as rows of cells, which are read as they are needed and never all held."""

import re
from collections.abc import Callable, Iterator
from datetime import date, time, timedelta
from typing import Any, NamedTuple

Row = list[Any]

NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


class Area(NamedTuple):
    """Rows count from 1, as a spreadsheet program shows them, and columns from 0. Both ends are included."""

    top: int
    left: int
    bottom: int
    right: int

    def __str__(self) -> str:
        return f"{column_letters(self.left)}{self.top}:{column_letters(self.right)}{self.bottom}"

    def overlaps(self, other: "Area") -> bool:
        shares_rows = self.top <= other.bottom and other.top <= self.bottom
        return shares_rows and self.left <= other.right and other.left <= self.right


class Sheet(NamedTuple):
    read: Callable[[], Iterator[Row]]  # from the first row, with "" for an empty cell
    name: str = ""
    others: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    merged: tuple[Area, ...] = ()

    def rows(self, spread_from: int | None = None) -> Iterator[tuple[int, Row]]:
        """Each row with its number, and a merged cell's value in each of its rows.

        From the row `spread_from` the value is in each of its columns too. Above, it would make a title a header.
        """
        rows = enumerate(self.read(), 1)
        return _unmerged(rows, self.merged, spread_from) if self.merged else rows


def _unmerged(
    rows: Iterator[tuple[int, Row]], merged: tuple[Area, ...], spread_from: int | None
) -> Iterator[tuple[int, Row]]:
    waiting = sorted(merged, reverse=True)
    current: dict[Area, Any] = {}
    for number, row in rows:
        while waiting and waiting[-1].top == number:
            area = waiting.pop()
            if area.left < len(row):
                current[area] = row[area.left]
        current = {area: value for area, value in current.items() if area.bottom >= number}
        if current and not is_blank(row):  # where each record is two rows tall, it is still one record
            spreads = spread_from is not None and number >= spread_from
            for area, value in current.items():
                end = min(area.right + 1, len(row)) if spreads else area.left + 1
                row[area.left : end] = [value] * (end - area.left)
        yield number, row


def is_blank(row: Row) -> bool:
    return row.count("") == len(row) or all(plain(cell) is None for cell in row)


def filled_columns(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell != "" and plain(cell) is not None]


def plain(cell: Any) -> Any:
    """A cell as JSON, with None for an empty one."""
    match cell:
        case str():
            return cell.strip() or None
        case float():
            # Excel keeps 15 digits; the rest is binary noise.
            return int(cell) if cell.is_integer() and abs(cell) < 2**53 else float(f"{cell:.15g}")
        case date() | time():
            return cell.isoformat()
        case timedelta():
            # As a spreadsheet shows it. Python writes five minutes less as "-1 day, 23:55:00".
            hours, rest = divmod(abs(cell), timedelta(hours=1))
            return f"{'-' if cell < timedelta(0) else ''}{hours}{str(rest).removeprefix('0')}"
    return cell


def is_number(cell: Any) -> bool:
    return bool(NUMBER.fullmatch(str(cell).strip()))


def letter_index(letters: str) -> int:
    """0 for column A, 26 for AA."""
    return sum((ord(letter) - 96) * 26**place for place, letter in enumerate(reversed(letters.lower()))) - 1


def column_letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)
