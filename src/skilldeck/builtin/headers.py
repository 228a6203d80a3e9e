"""Finding the row of a table's headers, below any titles."""

from itertools import dropwhile, islice
from statistics import median_low

from skilldeck.builtin.sheets import Row, Sheet, filled_columns, is_blank, is_number
from skilldeck.core.errors import ClientError

_ROWS_LOOKED_AT = 10_000
_ROWS_COMPARED = 30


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
        if _groups_headers(row, below[:2]):
            continue
        if 2 * len(filled_columns(row)) > fullest:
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
