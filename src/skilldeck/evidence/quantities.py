"""The numbers, dates and times that a text states, by their values."""

from bisect import bisect_left
from decimal import Decimal
from functools import cached_property

from skilldeck.core.text import pattern
from skilldeck.evidence.dates import Day, Moment, packed_days, take_moments
from skilldeck.evidence.numbers import IN_DIGITS, numbers_in_words, read_digits

# Digits that follow a letter, or that a hyphen joins to more of them, are part of an id.
_NUMBER = rf"(?a)(?<![0-9a-z_@])(?<![0-9a-z]\.){IN_DIGITS}(?![0-9_@]|\.[0-9]|[a-z]+[0-9])"
_BEFORE_CURRENCY_DIGITS = r"(?a)\b(?:rmb|cny|usd|eur|gbp|hkd|jpy|x)(?=[0-9])"
_PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"


class Quantities:
    def __init__(self, lowered: str) -> None:
        """`lowered` is folded text, in lower case."""
        self._text = "\0".join(dict.fromkeys(lowered.split('"')))  # JSON repeats most of its strings

    @cached_property
    def _moments_and_rest(self) -> tuple[list[Moment], str]:
        return take_moments(self._text)

    @cached_property
    def days(self) -> set[Day]:
        moments, rest = self._moments_and_rest
        return {*(day for moment in moments for day in moment.days), *packed_days(rest)}

    @cached_property
    def minutes(self) -> set[int]:
        moments, _ = self._moments_and_rest
        return {minute for moment in moments for minute in moment.minutes}

    @cached_property
    def _signed(self) -> set[Decimal]:
        """Only those that stand alone: not the 17 of `A-17`."""
        numbers = set(numbers_in_words(self._rest))
        for found in pattern(_NUMBER).finditer(self._rest):
            start, end = found.span()
            before, after = self._rest[max(start - 2, 0) : start], self._rest[end : end + 2]
            is_joined = pattern(r"[0-9a-z]-").fullmatch(before) or pattern(r"-[0-9]").fullmatch(after)
            is_code = pattern(r"0[0-9]").match(found[0]) or pattern("[0-9] [0-9]{4}").search(self._near(start, end))
            if not is_joined and not is_code:
                value = read_digits(found).value
                numbers.add(-value if before.endswith("-") else value)
        return numbers

    @cached_property
    def magnitudes(self) -> list[Decimal]:
        """Every number that a reader might take from it, without its sign, in order."""
        numbers = set(numbers_in_words(self._rest))
        for found in pattern(_NUMBER).finditer(self._rest):
            numbers.update(read_digits(found))
        return sorted(numbers)

    @cached_property
    def _rest(self) -> str:
        _, rest = self._moments_and_rest
        return pattern(_BEFORE_CURRENCY_DIGITS).sub(" ", rest)

    def _near(self, start: int, end: int) -> str:
        return self._rest[max(start - 2, 0) : end + 5]

    def has_number(self, value: Decimal) -> bool:
        return value in self._signed

    def has_magnitude(self, value: Decimal, within: Decimal = Decimal(0)) -> bool:
        at = bisect_left(self.magnitudes, value - within)
        return at < len(self.magnitudes) and self.magnitudes[at] <= value + within

    def has_moment(self, moment: Moment) -> bool:
        if moment.minutes:
            return not self.minutes.isdisjoint(moment.minutes)
        return any(day.fits(source) for day in moment.days for source in self.days)

    def has_written(self, wanted: str) -> bool:
        """Whether a string that is only a number, a date or a time is stated in some other way."""
        if pattern(_PLAIN_NUMBER).fullmatch(wanted):
            return self.has_number(Decimal(wanted))
        moments, rest = take_moments(wanted)
        return bool(moments) and not rest.strip(" t") and all(map(self.has_moment, moments))
