"""Generated expressions, each written for a workflow and for Python, give the same value."""

from random import Random

import pytest

from skilldeck.engine.workflow.errors import ExpressionError
from skilldeck.engine.workflow.expressions import expression

# A form is the workflow's spelling, and Python's if that differs. {N} is a number, {I} a small whole one, {T} text,
# {L} a list of numbers, {R} a list of rows and {B} a truth value. Operators get no brackets, so precedence is tested.
FORMS = {
    "N": [
        *[("{N} " + sign + " {N}",) for sign in ("+", "-", "*", "/", "//", "%")],
        ("-{I} ** {I}",),
        ("2 ** {I} ** 2",),
        ("({N})",),
        ("({N} if {B} else {N})",),
        ("({N} or {N})",),
        ("({L})[{I}]",),
        ("({L})[-{I}]",),
        ("({R})[{I}]['n']",),
        ("({L}) | length", "len({L})"),
        ("({L}) | sum", "add_up({L})"),
        ("({L}) | max", "max({L})"),
        ("({L}) | first", "({L})[0]"),
        ("({N}) | abs", "abs({N})"),
        ("({N}) | int", "int({N})"),
        ("({L}).count({N})",),
        ("len({T})",),
    ],
    "T": [
        ("{T} + {T}",),
        ("({T})[{I}:]",),
        ("({T})[-{I}:{I}]",),
        ("({T}) * {I}",),
        ("({T}).strip()",),
        ("({T}).replace('a', {T})",),
        ("({T}) | upper", "({T}).upper()"),
        ("(({T}) ~ nothing ~ {I})", "(({T}) + str({I}))"),
        ("({R}) | map(attribute='t') | join({T})", "join({R}, {T})"),
    ],
    "L": [
        ("[{N}, {N}]",),
        ("{L} + {L}",),
        ("({L})[:{I}]",),
        ("({L})[{I}:-{I}]",),
        ("({L})[::-{I}]",),
        ("({L}) | sort", "sorted({L})"),
        ("({L}) | unique", "list(dict.fromkeys({L}))"),
        ("({L}) | reverse", "({L})[::-1]"),
        ("({R}) | map(attribute='n')", "[row['n'] for row in ({R})]"),
    ],
    "R": [
        ("({R})[{I}:]",),
        ("({R}) | selectattr('n', '>', {I})", "[row for row in ({R}) if row['n'] > {I}]"),
        ("({R}) | rejectattr('t', 'eq', 'defined')", "[row for row in ({R}) if row['t'] != 'defined']"),
        ("({R}) | sort(attribute='n', reverse=true)", "sorted({R}, key=lambda row: row['n'], reverse=True)"),
    ],
    "B": [
        *[("{N} " + sign + " {N}",) for sign in ("==", "!=", "<", "<=", ">", ">=")],
        ("{N} < {N} <= {N}",),
        ("{T} < {T}",),
        ("{L} == {L}",),
        ("{N} in {L}",),
        ("{N} not in {L}",),
        ("{T} in {T}",),
        ("not {B}",),
        ("{B} and {B}",),
        ("{B} or {B}",),
    ],
}
LEAVES = {
    "N": ["n", "x", "0", "7", "2.5"],
    "I": ["0", "1", "2", "3"],
    "T": ["text", "''", "' a '", "'中文'"],
    "L": ["numbers", "[]"],
    "R": ["rows"],
    "B": ["True", "False"],
}
HELPERS = {
    "add_up": lambda numbers: numbers[-1] + HELPERS["add_up"](numbers[:-1]) if numbers else 0,
    "join": lambda rows, separator: separator.join(row["t"] or "" for row in rows),
}


def written(random, kind, depth):
    """One expression in both spellings."""
    if depth == 0 or kind == "I":
        leaf = random.choice(LEAVES[kind])
        return leaf, leaf
    form = random.choice(FORMS[kind])
    ours, pythons = form[0], form[-1]
    for inner in LEAVES:
        place = "{" + inner + "}"
        while place in ours:
            our_part, python_part = written(random, inner, random.randrange(depth))
            ours, pythons = ours.replace(place, our_part, 1), pythons.replace(place, python_part, 1)
    return ours, pythons


def some_data(random):
    texts = ["a", "banana", "defined", "订单", None]
    return {
        "n": random.randint(-9, 9),
        "x": random.randint(-99, 99) / 8,
        "text": random.choice(texts[:-1]),
        "nothing": None,
        "numbers": [random.randint(-3, 7) for _ in range(random.randrange(6))],
        "rows": [{"n": random.randint(0, 4), "t": random.choice(texts)} for _ in range(random.randrange(6))],
    }


@pytest.mark.parametrize("kind", FORMS)
def test_an_expression_gives_what_python_gives(kind):
    random = Random(kind)
    for _ in range(600):
        ours, pythons = written(random, kind, 4)
        data = some_data(random)
        try:
            expected = eval(pythons, HELPERS | data)
        except (ZeroDivisionError, IndexError, ValueError):
            with pytest.raises(ExpressionError):
                expression(ours)(data)
        else:
            assert expression(ours)(data) == expected, (ours, data)
