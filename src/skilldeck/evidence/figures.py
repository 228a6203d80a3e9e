"""The figures, dates and ids in an answer that rest on nothing that its model was given."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from skilldeck.core.evidence import Figure, FigureKind
from skilldeck.core.text import pattern
from skilldeck.evidence.dates import Moment, take_moments
from skilldeck.evidence.identifiers import EMAIL, MEASURE, URL, WORD
from skilldeck.evidence.numbers import IN_CHINESE, IN_DIGITS, Number, read_chinese, read_digits
from skilldeck.evidence.text import WIDE_SEPARATOR, Text, blanked
from skilldeck.evidence.working import unexplained

MOST_NAMED = 20
_MOST_EXAMINED = 300
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"} | {ord("İ"): ord("I")}
_NARROW |= dict.fromkeys((0x2010, 0x2011), ord("-")) | dict.fromkeys((0xA0, 0x202F, 0x3000), ord(" "))
# Program text, and numbers that only give a place in a list.
_NO_CLAIM = (
    r"(?m)```(?!json)[a-z]+\n(?s:.*?)```"
    r"|^[ \t>*#-]{0,12}\(?[0-9]{1,2}(?:\.[0-9]{1,2}\.|[.)、])(?![0-9])|\[\^?[0-9]{1,2}\]"
    r"|(?<![\w-])\(?[0-9]\)|(?a:\b[0-9]{1,3}(?:st|nd|rd|th)\b)|第 ?[0-9]{1,3}|(?:方案|选项|步骤) ?[0-9]{1,2}(?![0-9])"
    r"|(?a:\b(?i:option|step|item|part|leg|segment|choice|plan|passenger|no\.)s? #?[0-9]{1,2}\b(?![.,:][0-9]))"
)
_STRING_OR_COMMA = r'("(?:\\.|[^"\\\n])*+")|,'
_WITH_A_DIGIT = rf"(?<![0-9A-Za-z])(?=[A-Za-z_-]{{0,64}}+[0-9]){WORD}"
_PHONE = r"(?<![0-9.,])\+?\(?[0-9]{1,4}\)?(?:[ -]\(?[0-9]{3,8}\)?){2,5}(?![0-9]|[.,][0-9])"
_CURRENCY_CODE = r"(?i)(?:rmb|cny|usd|eur|gbp|hkd|jpy|x)[0-9]+"
_CURRENCY_BEFORE = ("$", "¥", "￥", "€", "£")
_CURRENCY_AFTER = r" ?(?:元|块|美元|欧元|dollars?|yuan|euros?|USD|RMB|CNY|EUR)"
_HEDGE = r"(?i)(?:about|around|roughly|approximately|nearly|almost|over|under|than|[~≈约近]|大概|超过|不到)\W{0,4}$"
_HEDGE_AFTER = r" ?[多余]|\D{0,3}(?:左右|上下)"
_CODE_DIGITS = 4


class _Stated(NamedTuple):
    figure: Figure
    number: Number
    is_money: bool
    before: str  # the words on either side
    after: str

    @property
    def is_hedged(self) -> bool:
        """As in "about 1,300"."""
        return bool(pattern(_HEDGE).search(self.before) or pattern(_HEDGE_AFTER).match(self.after))

    @property
    def may_be_a_code(self) -> bool:
        return not self.is_money and self.figure.text.isdecimal() and len(self.figure.text) >= _CODE_DIGITS


def unsupported_figures(
    answer: str, given: Text, *, recent: Iterable[str] = (), counts: Iterable[int] = ()
) -> list[Figure]:
    """In the answer's order, each once.

    `given` is all that the model was told. A sum may also build on the figures of `recent`, the words just before
    the answer. `counts` are the lengths of the lists in the results.
    """
    reader = _Reader(answer)
    unsupported = [figure for figure in reader.ids() if not _has_id(given, figure.text)]
    unsupported += reader.unsupported_moments(given)
    unsupported += [figure for figure in reader.codes() if _is_unsupported_code(given, figure.text)]
    stated = list(reader.numbers())
    loose = [each for each in stated if not _is_stated(given, each)]
    if loose:
        lengths = {1, *counts}
        loose = [each for each in loose if not _is_count(each, lengths) and not _is_stated_otherwise(given, each)]
    if loose:
        earlier = [each for each in _Reader("\n".join(recent)).all_numbers() if _is_stated(given, each)]
        known = [each.number.value for each in (*stated, *earlier) if each not in loose]
        left = unexplained([each.number.value for each in loose], known)
        unsupported += [each.figure for each in loose if each.number.value in left]
    return sorted(unsupported, key=lambda figure: figure.start)[:MOST_NAMED]


class _Reader:
    """Each method blanks what it has read, so that a date is not also three numbers. Call them in order."""

    def __init__(self, answer: str) -> None:
        self._answer = answer
        self._rest = pattern(_NO_CLAIM).sub(_blank, _plain(answer))
        self._seen: set[str] = set()

    def ids(self) -> Iterator[Figure]:
        for needed, shape in (("://", URL), ("@", EMAIL)):
            if needed in self._rest:
                compiled = pattern(f"(?a){shape}")
                yield from self._figures("id", [found.span() for found in compiled.finditer(self._rest)])
                self._rest = compiled.sub(_blank, self._rest)

    def unsupported_moments(self, given: Text) -> Iterator[Figure]:
        moments, _ = take_moments(self._rest.lower())
        for moment in moments[:_MOST_EXAMINED]:
            if not _has_moment(given, moment, self._rest[moment.start : moment.end]):
                yield from self._figures("date" if moment.days else "time", [(moment.start, moment.end)])
        self._blank_out([(moment.start, moment.end) for moment in moments])

    def codes(self) -> Iterator[Figure]:
        """Words with both letters and digits, and phone numbers."""
        places = [found.span() for found in pattern(_WITH_A_DIGIT).finditer(self._rest) if _is_code(found[0])]
        yield from self._figures("id", places)
        self._blank_out(places)
        places = [found.span() for found in pattern(_PHONE).finditer(self._rest)]
        yield from self._figures("id", places)
        self._blank_out(places)

    def numbers(self) -> Iterator[_Stated]:
        rest = self._rest
        read = [(found.span(), read_digits(found)) for found in pattern(f"(?a){IN_DIGITS}").finditer(rest)]
        if not rest.isascii():  # in words, only an amount is sure to be meant as a figure
            for found in pattern(f"{IN_CHINESE}(?<=..)(?<=[^一])(?=元|块|美元)").finditer(rest):
                read.append((found.span(), Number(read_chinese(found[0]), read_chinese(found[0]))))
        for (start, end), number in read[:_MOST_EXAMINED]:
            before, after = rest[max(start - 20, 0) : start], rest[end : end + 10]
            has_sign = before.endswith(_CURRENCY_BEFORE)
            is_money = has_sign or bool(pattern(_CURRENCY_AFTER).match(after))
            for figure in self._figures("number", [(start - has_sign, end)]):
                yield _Stated(figure, number, is_money, before, after)

    def all_numbers(self) -> list[_Stated]:
        list(self.ids())
        moments, _ = take_moments(self._rest.lower())
        self._blank_out([(moment.start, moment.end) for moment in moments])
        list(self.codes())
        return list(self.numbers())

    def _figures(self, kind: FigureKind, places: Sequence[tuple[int, int]]) -> Iterator[Figure]:
        for start, end in places:
            text = self._answer[start:end].rstrip(". ")
            if text not in self._seen and len(self._seen) < _MOST_EXAMINED:
                self._seen.add(text)
                yield Figure(text, kind, start)

    def _blank_out(self, places: Sequence[tuple[int, int]]) -> None:
        self._rest = blanked(self._rest, places)


def _plain(answer: str) -> str:
    """With every character in its place."""
    if not answer.isascii():
        answer = pattern(WIDE_SEPARATOR).sub(",", answer).translate(_NARROW)
    is_json = answer.startswith(("{", "[", "```json")) and answer.rstrip().endswith(("}", "]", "```"))
    return pattern(_STRING_OR_COMMA).sub(_apart, answer) if is_json else answer


def _apart(found: re.Match[str]) -> str:
    """In JSON, [100,200] is two numbers, and the n of a line break is no letter."""
    return found[0].replace("\\n", "  ") if found[1] else " "


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _is_code(word: str) -> bool:
    if word.isdecimal() or not any(map(str.isalpha, word)) or not any(map(str.isdecimal, word)):
        return False
    return not pattern(MEASURE).fullmatch(word) and not pattern(_CURRENCY_CODE).fullmatch(word)


def _has_moment(given: Text, moment: Moment, written: str) -> bool:
    if any(usual in given.lowered for usual in moment.as_data_has_it()) or given.holds_as_written(written):
        return True
    return given.quantities.has_moment(moment)


def _has_id(given: Text, text: str) -> bool:
    return given.holds(text) or given.holds(text.partition("://")[2].removeprefix("www.").rstrip("/"))


def _is_unsupported_code(given: Text, code: str) -> bool:
    if given.holds(code):
        return False
    parts = code.split("-")
    if len(parts) > 1 and all(len(part) > 2 and _is_code(part) and given.holds(part) for part in parts):
        return False  # two ids, joined
    digits = sum(map(str.isdecimal, code))
    if digits >= 3 or (len(code) >= 6 and code.isalnum() and code.isupper()):
        return True
    # MP3 and COVID-19 are words. A-18 is an id where the model was given A-17.
    same_form = re.sub("[0-9]+", "[0-9]+", re.escape(code.lower()))
    return re.search(rf"(?a)\b{same_form}\b", given.lowered) is not None


def _is_stated(given: Text, stated: _Stated) -> bool:
    """The quick look, which is all that most figures need."""
    value = stated.number.value
    if value == 0 or given.states(f"{value.normalize():f}") or given.states(stated.figure.text):
        return True
    return stated.may_be_a_code and given.has_digits_ending_in(stated.figure.text)  # a year, or the end of a card


def _is_stated_otherwise(given: Text, stated: _Stated) -> bool:
    value, unscaled = stated.number
    quantities = given.quantities
    if stated.may_be_a_code and any(day.year == unscaled for day in quantities.days):
        return True
    if quantities.has_magnitude(value, _half_a_step(value, stated.is_hedged)):
        return True
    if value < unscaled:  # a percentage that a result gives as 15
        return quantities.has_magnitude(unscaled, _half_a_step(unscaled, stated.is_hedged))
    return stated.is_money and value != value.to_integral() and quantities.has_magnitude(value * 100)  # in cents


def _half_a_step(value: Decimal, is_hedged: bool) -> Decimal:
    """How far a number may be from the one that it was rounded from."""
    last_digit = (value.normalize() if is_hedged else value).as_tuple().exponent
    return Decimal(5).scaleb(int(last_digit) - 1)


def _is_count(stated: _Stated, lengths: set[int]) -> bool:
    return not stated.is_money and stated.number.value in lengths
