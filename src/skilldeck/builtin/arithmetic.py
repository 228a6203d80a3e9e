"""An exact calculator. Numbers are fractions throughout, so 1/3*3 is 1 and 0.1+0.2 is 0.3."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction

from skilldeck.core.errors import ClientError

MAX_DIGITS = 1000
_SHOWN_DIGITS = 20  # of a result that never ends
_WORKING = Context(prec=60)
_HINT = "Use numbers with + - * / ^ % and brackets, or sqrt, abs, round, floor, ceil, min, max and sum."
_FULL_WIDTH = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_SYMBOLS = {"×": "*", "✕": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "￥": "¥"}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾"
_LOWERED = str.maketrans(_RAISED, "0123456789+-()")
_CURRENCY = re.compile("[$¥€£]")
_SCALES: dict[str, Fraction | int] = {"": 1, "%": Fraction(1, 100), "万": 10**4, "亿": 10**8, "万亿": 10**12}
_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)")
_DATE = re.compile(r"(?<![\d.])(?:19|20)\d\d([-/])(?:0?[1-9]|1[0-2])\1(?:0?[1-9]|[12]\d|3[01])(?![\d.])")
# A % is a percentage unless an operand follows it, as in `10 % 3` and `10 % -3`; then it is the remainder.
_NUMBER = re.compile(r"(?<![\w.])((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(万亿|万|亿|(?!(?<= )% -[^ ])%(?! ?[\w.(]))?")


def calculate(expression: str, decimals: int | None = None) -> str:
    import simpleeval

    text, numbers = _with_numbers_named(expression)
    operators = {node: _bounded(function) for node, function in _OPERATORS.items()}
    evaluator = simpleeval.SimpleEval(operators, _FUNCTIONS, numbers)
    evaluator.nodes = {node: evaluator.nodes[node] for node in (ast.Name, ast.BinOp, ast.UnaryOp, ast.Call)}
    try:
        tree = ast.parse(text, mode="eval").body
        _refuse_added_percentage(tree, numbers)
        value = evaluator.eval(text, previously_parsed=tree)
        if not isinstance(value, Fraction):
            raise TypeError
    except ZeroDivisionError:
        raise ClientError("The expression divides by zero.") from None
    except (simpleeval.InvalidExpression, SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise ClientError(f"{expression!r} is not an arithmetic expression.", _HINT) from None
    return _written(value) if decimals is None else _fixed(_rounded(value, Fraction(decimals)), decimals)


def _in_plain_signs(expression: str) -> str:
    text = expression.translate(_FULL_WIDTH).translate(str.maketrans(_SYMBOLS)).lower()
    if len(set(_CURRENCY.findall(text))) > 1:
        raise ClientError("The amounts are in different currencies.", "Convert them to one, and leave out the signs.")
    _refuse_dates(text)
    takes_lists = bool(re.search("min|max|sum", text))  # there, a comma parts the arguments
    if takes_lists and any(map(_may_group_thousands, re.split("[()]", text))):
        raise ClientError("A comma has two readings here.", "Write the numbers without commas, as in sum(1200, 3400).")
    text = " ".join(_CURRENCY.sub("", text).split()).rstrip("=? ")
    if re.search(r"[_#]|(?<![\d.])0x\d", text):  # 0x10 may be sixteen, or nought times ten
        raise ClientError(f"{expression!r} is not an arithmetic expression.", _HINT)
    if re.search(rf"[{_RAISED}] ?\*\*|[{_RAISED}] [{_RAISED}]", text):
        raise ClientError("A power of a raised number has two readings.", "Add brackets, as in (2^2)^3.")
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"**({raised[0].translate(_LOWERED)})", text)
    text = re.sub(r"(?<=[\d)%]) ?x ?(?=[\d(.-])", "*", text)
    if not takes_lists:
        text = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)
    return text


def _refuse_dates(text: str) -> None:
    """2000/12/30 alone is more likely a year's pay by the day."""
    dates = list(_DATE.finditer(text))
    if len(dates) > 1 or any(re.search(r"[-/]0|-\d\d-\d\d", date[0]) for date in dates):
        hint = "This does not calculate with dates. If it is arithmetic, put spaces round its signs."
        raise ClientError(f"{dates[0][0]} may be a date.", hint)


def _may_group_thousands(text: str) -> bool:
    """In max(100,200) nothing suggests so, unlike in max(1,000), max($1,200,$900) and max(1,200, 900)."""
    has_other_commas = re.search(r"\d,[\s$¥€£]", text)
    return any(has_other_commas or ",0" in found[0] for found in _THOUSANDS.finditer(text))


def _with_numbers_named(expression: str) -> tuple[str, dict[str, Fraction]]:
    """Python's parser would read numbers as floats, so each becomes a name: `_n0`, or `_p0` for a percentage."""
    text = _in_plain_signs(expression)
    numbers: dict[str, Fraction] = {}

    def name(found: re.Match[str]) -> str:
        if abs(int(found[1].partition("e")[2] or 0)) > MAX_DIGITS:
            raise _too_large()
        label = f"_{'p' if found[2] == '%' else 'n'}{len(numbers)}"
        numbers[label] = Fraction(Decimal(found[1])) * _SCALES[found[2] or ""]
        return f"{label} "

    return _NUMBER.sub(name, text), numbers


def _refuse_added_percentage(tree: ast.AST, numbers: dict[str, Fraction]) -> None:
    """200 + 10% is 220 on a till and 200.1 on paper."""
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Name(right)) if right.startswith("_p"):
                names = [each.id for each in ast.walk(left) if isinstance(each, ast.Name)]
                if any(name.startswith("_n") and numbers[name] != 1 for name in names):
                    hint = "For 200 plus 10% of it, write 200 * (1 + 10%)."
                    raise ClientError("Adding a percentage to an amount has two readings.", hint)


def _too_large() -> ClientError:
    return ClientError(f"A number would have over {MAX_DIGITS} digits.", "Use smaller numbers or exponents.")


def _bounded(function: Callable[..., Fraction | int]) -> Callable[..., Fraction]:
    def apply(*operands: Fraction) -> Fraction:
        value = Fraction(function(*operands))
        if _digits(abs(value)) > MAX_DIGITS:
            raise _too_large()
        # Long compounding makes huge fractions of ordinary size; far beyond the digits shown, they are rounded.
        return _rounded(value, Fraction(MAX_DIGITS)) if value.denominator.bit_length() > 16 * MAX_DIGITS else value

    return apply


def _digits(size: Fraction) -> float:
    """How far a positive number is from 1, in powers of ten."""
    return abs(math.log10(size.numerator) - math.log10(size.denominator)) if size else 0


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if abs(exponent) > 10**9 or _digits(abs(base)) * abs(exponent) > MAX_DIGITS:
        raise _too_large()
    if exponent.denominator == 1 and base.denominator.bit_length() * abs(exponent) < 100 * MAX_DIGITS:
        return base ** int(exponent)
    if base < 0 and exponent.denominator > 1:
        raise ClientError("A negative number has no such root or fractional power.")
    if base == 0:
        return Fraction(0 ** (1 if exponent > 0 else -1))
    # Rounding off the last working digits makes 8^(1/3) exactly 2.
    return Fraction(Context(prec=50).plus(_WORKING.power(_decimal(base), _decimal(exponent))))


def _decimal(value: Fraction, context: Context = _WORKING) -> Decimal:
    return context.divide(value.numerator, value.denominator)


def _rounded(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Half away from zero, as for money."""
    if places.denominator != 1 or abs(places) > MAX_DIGITS:
        raise ClientError(f"The number of decimals must be whole, and at most {MAX_DIGITS}.")
    scale = Fraction(10) ** int(places)
    return math.floor(abs(value) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


def _fixed(value: Fraction, places: int) -> str:
    return f"{_decimal(value, Context(prec=3 * MAX_DIGITS)):.{places}f}"


def _written(value: Fraction) -> str:
    """All the digits of a decimal that soon ends; otherwise its whole part and twenty significant digits more."""
    is_short = 10**40 % value.denominator == 0
    whole_digits = len(str(abs(int(value)))) if abs(value) >= 1 else 0
    context = Context(prec=whole_digits + (40 if is_short else _SHOWN_DIGITS))
    return f"{_decimal(value, context).normalize(context):f}"


_OPERATORS: dict[type, Callable[..., Fraction | int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS = {
    "sqrt": _bounded(lambda value: _power(value, Fraction(1, 2))),
    "abs": _bounded(abs),
    "round": _bounded(_rounded),
    "floor": _bounded(math.floor),
    "ceil": _bounded(math.ceil),
    "min": _bounded(lambda *values: min(values)),
    "max": _bounded(lambda *values: max(values)),
    "sum": _bounded(lambda *values: sum(values)),
}
