"""Whether a figure that is in no result follows from those beside it, by plain arithmetic."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import accumulate

_MOST_OPERANDS = 40
_SMALL = 10


def unexplained(wanted: Iterable[Decimal], known: Sequence[Decimal]) -> set[Decimal]:
    """Those that follow neither from the `known`, which are in the order of the text, nor from one another."""
    left, operands = set(wanted), list(known[:_MOST_OPERANDS])
    while left and len(operands) <= 2 * _MOST_OPERANDS:
        explained = sorted(value for value in left if _follows(value, operands))
        if not explained:
            break
        left.difference_update(explained)
        operands += explained
    return left


def _follows(value: Decimal, operands: Sequence[Decimal]) -> bool:
    # A count is not added to a price, or every figure that is a little off would pass.
    terms = [each for each in operands if each >= _SMALL or value < 2 * _SMALL or each != each.to_integral()]
    if any(value - each in terms or value + each in terms for each in terms):
        return True
    if any(value in accumulate(terms[first:]) for first in range(len(terms))):
        return True
    return any(_rounds_to(result, value) for result in _products(operands))


def _products(operands: Sequence[Decimal]) -> Iterator[Decimal]:
    for factor in operands:
        if 0 < factor < 1:  # a rate: the share itself, what is left, and the whole with it
            yield from (amount * rate for amount in operands for rate in (factor, 1 - factor, 1 + factor))
        elif factor > 1 and factor == factor.to_integral():
            yield from (amount * factor for amount in operands)
            yield from (amount / factor for amount in operands if factor <= _SMALL)


def _rounds_to(result: Decimal, value: Decimal) -> bool:
    """To the cent at most."""
    return abs(result - value) <= Decimal("0.005")
