"""Numbers as people write them: `1,299.50`, `1.2万`, `15%`, `两千五`, `twenty-five`. The text is already folded."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from skilldeck.core.text import pattern

IN_DIGITS = (
    r"(?P<digits>[0-9]{1,3}(?:,[0-9]{3}){1,8}(?![0-9])(?:\.[0-9]{1,18})?|[0-9]{1,400}(?:\.[0-9]{1,18})?)"
    r"(?: ?(?P<scale>万亿|千万|百万|[%万亿]|千(?![克米瓦卡焦])|(?:percent|thousand|million|billion|bn)\b)"
    r"|(?P<letter>[kKM])(?![A-Za-z0-9]))?"
)
IN_CHINESE = (
    "[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,24}(?:点[零一二三四五六七八九]{1,6}[万亿]?)?"
)
CHINESE_DIGITS = dict(zip("零〇一幺二两三四五六七八九", "0011223456789", strict=True))

_POWERS = {"%": -2, "percent": -2, "十": 1, "百": 2, "千": 3, "万": 4, "百万": 6, "千万": 7, "亿": 8, "万亿": 12}
_POWERS |= {"hundred": 2, "k": 3, "K": 3, "thousand": 3, "M": 6, "million": 6, "bn": 9, "billion": 9}
_UP_TO_NINETEEN = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_UP_TO_NINETEEN.split())}
_WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_MULTIPLIERS = ("hundred", "thousand", "million", "billion")
_ANY_WORD = "|".join([*_WORDS, *_MULTIPLIERS])
_IN_ENGLISH = rf"\b(?:{_ANY_WORD})\b(?:(?:[ -]|(?<=dred) and |(?<=sand) and )(?:{_ANY_WORD})\b){{0,12}}"


class Number(NamedTuple):
    """The last digit of each is the last that was written, so that `1.2万` is known to be rounded."""

    value: Decimal
    unscaled: Decimal  # 15 for `15%`, whose value is 0.15


def read_digits(found: re.Match[str]) -> Number:
    """`found` matched `IN_DIGITS`."""
    unscaled = Decimal(found["digits"].replace(",", ""))
    scale = found["scale"] or found["letter"]
    if not scale:
        return Number(unscaled, unscaled)
    return Number(unscaled.scaleb(_POWERS[scale]), unscaled)


def read_chinese(written: str) -> Decimal:
    """`written` matched `IN_CHINESE`."""
    whole, _, fraction = written.partition("点")
    if not fraction:
        return Decimal(_whole_in_chinese(whole))
    decimals = "".join(CHINESE_DIGITS.get(each, "") for each in fraction)
    return Decimal(f"{_whole_in_chinese(whole)}.{decimals}").scaleb(_POWERS.get(fraction[-1], 0))


def numbers_in_words(lowered: str) -> Iterator[Decimal]:
    for found in pattern(_IN_ENGLISH).findall(lowered):
        yield Decimal(_read_english(found))
    if not lowered.isascii():
        yield from map(read_chinese, pattern(IN_CHINESE).findall(lowered))


def _whole_in_chinese(written: str) -> int:
    if all(each in CHINESE_DIGITS for each in written):  # digit by digit, as a year is read
        return int("".join(CHINESE_DIGITS[each] for each in written))
    total = digit = 0
    for character in written:
        if character in CHINESE_DIGITS:
            digit = int(CHINESE_DIGITS[character])
            continue
        unit = 10 ** _POWERS[character]
        if character in "万亿":  # it multiplies all that is smaller
            smaller = total % unit
            total += (smaller + digit) * unit - smaller
        else:
            total += (digit or 1) * unit
        digit = 0
    if digit and written[-2] in _POWERS:  # 两千五 is 2,500, and 两千零五 is 2,005
        digit *= 10 ** (_POWERS[written[-2]] - 1)
    return total + digit


def _read_english(written: str) -> int:
    total = group = 0
    for word in written.replace("-", " ").split():
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _MULTIPLIERS:
            total += (group or 1) * 10 ** _POWERS[word]
            group = 0
        else:
            group += _WORDS.get(word, 0)
    return total + group
