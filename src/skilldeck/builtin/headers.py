"""Finding the row of a table's headers, below any titles, and the names that it gives the columns."""

import re
from collections import Counter
from itertools import dropwhile, islice
from statistics import median_low
from typing import Any

from skilldeck.builtin.sheets import Row, Sheet, filled_columns, is_blank, is_number, plain
from skilldeck.core.errors import ClientError

_ROWS_LOOKED_AT = 10_000
_ROWS_COMPARED = 30
_YEAR = re.compile(r"(19|20)\d\d(\.0)?")


def find_header_row(sheet: Sheet) -> int:
    """The first row that is over half as full as the fullest near the top, or that lacks only its corner."""
    from_first = dropwhile(lambda numbered: is_blank(numbered[1]), sheet.rows())
    filled = ((number, row) for number, row in islice(from_first, _ROWS_LOOKED_AT) if not is_blank(row))
    top = list(islice(filled, _ROWS_COMPARED))
    fullest = max((len(filled_columns(row)) for _, row in top), default=0)
    for place, (number, row) in enumerate(top):
        below = [each for _, each in top[place + 1 :]]
        corner = _empty_corner(row, below)
        if corner == 1:
            return number
        if _groups_headers(row, below[:2]) or (below and _is_merged_over_headers(sheet, number)):
            continue
        if len(filled_columns(row)) < fullest and _is_remark(row):
            continue
        if 2 * len(filled_columns(row)) > fullest:
            if _holds_values(row):
                _refuse_if_headed(number, top[:place])
            return number
        if corner:
            following = top[place + 1][0]
            cause = f"The sheet has two readings: row {number} may be a title, or headers whose first cells are empty."
            raise ClientError(cause, f"Pass header_row {following} if it is a title, or else {number}.")
    return 0


def _empty_corner(row: Row, below: list[Row]) -> int:
    """How many of the table's first columns the row leaves unnamed, if it names all the others."""
    named = filled_columns(row)
    if not below or named != list(range(named[0], named[-1] + 1)):
        return 0
    if len(named) == 1 and any(colon in str(row[named[0]]) for colon in ":："):
        return 0  # a remark in the top right corner, such as "Unit: yuan"
    extents = [filled_columns(each) for each in below]
    if named[-1] < median_low(columns[-1] for columns in extents):
        return 0
    return max(named[0] - min(columns[0] for columns in extents), 0)


def _groups_headers(row: Row, following: list[Row]) -> bool:
    """Labels over the real headers: a fuller row of text follows, and only then numbers."""
    numbered = [any(map(is_number, each)) for each in following]
    return numbered == [False, True] and len(filled_columns(following[0])) > len(filled_columns(row))


def _is_merged_over_headers(sheet: Sheet, number: int) -> bool:
    """Some of its cells reach into the next row, and others lie over several of that row's."""
    areas = [area for area in sheet.merged if area.top == number]
    has_groups = any(area.bottom == number and area.right > area.left for area in areas)
    return has_groups and any(area.bottom > number for area in areas)


def _is_remark(row: Row) -> bool:
    """Such as "Account:" and its number, above a bank's statement."""
    first, *others = (str(plain(row[column])) for column in filled_columns(row))
    return first.endswith((":", "：")) and not any(each.endswith((":", "：")) for each in others[:1])


def _holds_values(row: Row) -> bool:
    """Whether it has numbers other than those that head columns: years, or a count such as the days of a month."""
    numbers = [str(plain(cell)) for cell in row if is_number(cell) and not _YEAR.fullmatch(str(cell).strip())]
    return bool(numbers) and (len(numbers) < 3 or numbers != [str(each + 1) for each in range(len(numbers))])


def _refuse_if_headed(number: int, above: list[tuple[int, Row]]) -> None:
    """A row of values is the fullest where columns have no header. Taking it for the headers would lose rows."""
    for earlier, row in reversed(above):
        is_words = not any(is_number(cell) or ":" in str(cell) or "：" in str(cell) for cell in row)
        if is_words and len(filled_columns(row)) > 1:
            cause = f"The sheet has two readings: row {earlier} may be a title, or headers with some left out."
            raise ClientError(cause, f"Pass header_row {number} if it is a title, or else {earlier}.")


def column_names(sheet: Sheet, header_row: int, header: Row) -> list[Any]:
    """A merged header names each of its columns. Equal names are told apart by the merged labels over them."""
    names = [plain(cell) for cell in header]
    for area in sheet.merged:
        if area.top <= header_row <= area.bottom:
            for column in range(area.left, min(area.right + 1, len(names))):
                names[column] = names[area.left]
    uses = Counter(names)
    groups = [area for area in sheet.merged if area.bottom == header_row - 1]
    if len(groups) > 1 and len(uses) < len(names):
        _, labels = next(islice(sheet.rows(), header_row - 2, None))
        for area in groups:
            for column in range(area.left, min(area.right + 1, len(names))):
                if names[column] is not None and uses[names[column]] > 1 and plain(labels[area.left]) is not None:
                    names[column] = f"{plain(labels[area.left])} {names[column]}"
    return names
