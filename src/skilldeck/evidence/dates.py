"""Dates and times of day as people write them: `2027-01-03`, `2027年1月3日`, `January 3rd`, `7 PM`, `晚上七点半`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skilldeck.core.text import pattern
from skilldeck.evidence.numbers import read_chinese

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
)
_CENTURIES = ("19", "20")
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?(?![0-9a-z]|[:.][0-9])"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})(?<![0-9a-z]....)(?<![0-9a-z]-....)(?![0-9])"
_LAST_YEAR = r"(?P<year>(?:19|20)[0-9]{2})(?![0-9])"
_START = r"(?<![0-9a-z])(?<![0-9a-z][-/.:])"
_SMALL = "[0-9]{1,2}|[一二两三四五六七八九十]{1,3}"
_CHINESE_YEAR = "(?P<year>[0-9]{4}|[零〇一二三四五六七八九]{4}) ?年 ?"

# Each with the words of which a text must hold one for it to be worth trying. The first to claim a place has it.
_DATES = (
    (_CENTURIES, rf"{_YEAR}[-/.](?P<month>[01]?[0-9])[-/.](?P<day>[0-3]?[0-9])(?![0-9])"),
    (("月",), rf"(?:{_CHINESE_YEAR})?(?P<month>{_SMALL}) ?月(?:份| ?(?P<day>{_SMALL}) ?[日号])?"),
    (_MONTHS, rf"(?<![a-z]){_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?"),
    (_MONTHS, rf"{_START}{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?"),
    (_MONTHS, rf"(?<![a-z]){_MONTH},? {_YEAR}"),
    (_CENTURIES, rf"{_START}(?P<either>[0-3]?[0-9])[-/.](?P<other>[0-3]?[0-9])[-/.]{_LAST_YEAR}"),
    (_CENTURIES, rf"{_YEAR}-(?P<month>[01][0-9])(?![0-9-])"),
)
_PACKED_DATE = r"(?<![0-9])((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])(?:[0-9]{6})?(?![0-9])"
_PART_OF_DAY = "(?:(?P<part>凌晨|早上|上午|中午|下午|傍晚|晚上|今晚|明晚) ?)?"
_HALF_OF_DAY = r" ?(?P<half>[ap])\.?m(?![a-z])"
_TIMES = (
    ((":",), rf"{_PART_OF_DAY}(?<![0-9:])(?P<hour>[0-2]?[0-9]):(?P<minute>[0-5][0-9])(?::[0-9.]+)?(?:{_HALF_OF_DAY})?"),
    (("am", "pm", ".m"), rf"{_START}(?P<hour>[01]?[0-9]){_HALF_OF_DAY}"),
    (("点",), rf"{_PART_OF_DAY}(?<![0-9.])(?P<hour>{_SMALL}) ?点(?:(?P<minute>半|{_SMALL})分?)?"),
)
_FORMS = (*_DATES, *_TIMES)
_AFTER_NOON = ("p", "下午", "傍晚", "晚上", "今晚", "明晚")


class Day(NamedTuple):
    year: int | None
    month: int
    day: int | None

    def fits(self, source: "Day") -> bool:
        """Either may leave out the year, but a whole month is no source for one of its days."""
        same_year = None in (self.year, source.year) or self.year == source.year
        return same_year and self.month == source.month and self.day in (None, source.day)


class Moment(NamedTuple):
    """A date or a time in a text, with each thing that it may mean. A time is in minutes since midnight."""

    start: int
    end: int
    days: tuple[Day, ...] = ()
    minutes: tuple[int, ...] = ()

    def as_data_has_it(self) -> Iterator[str]:
        """Parts of its ISO form, which are far quicker to look for than every way to write it."""
        for year, month, day in self.days:
            if day:
                yield f"{year or ''}-{month:02}-{day:02}"
        for minutes in self.minutes:
            yield from (f"{before}{minutes // 60:02}:{minutes % 60:02}" for before in 't "')


def take_moments(lowered: str) -> tuple[list[Moment], str]:
    """The dates and times in a folded text, and the text with spaces in their places."""
    moments: list[Moment] = []

    def take(found: re.Match[str]) -> str:
        parts = {name: part for name, part in found.groupdict().items() if part}
        if "hour" in parts:
            moment = Moment(*found.span(), minutes=_minutes(parts))
        else:
            moment = Moment(*found.span(), days=_days(parts))
        if not moment.days and not moment.minutes:
            return found[0]
        moments.append(moment)
        return " " * len(found[0])

    for needed, form in _FORMS:
        if any(map(lowered.__contains__, needed)):
            lowered = pattern(form).sub(take, lowered)
    return moments, lowered


def packed_days(text: str) -> Iterator[Day]:
    """Such as 20270103, which may as well be a number."""
    for year, month, day in pattern(_PACKED_DATE).findall(text):
        yield Day(int(year), int(month), int(day))


def _days(parts: dict[str, str]) -> tuple[Day, ...]:
    year = _whole(parts["year"]) if "year" in parts else None
    if "either" in parts:  # 3/1/2027 is in March in one country, and in January in the next
        either, other = int(parts["either"]), int(parts["other"])
        readings = [Day(year, either, other), Day(year, other, either)]
    else:
        name = parts["month"][:3]
        month = _MONTHS.index(name) + 1 if name in _MONTHS else _whole(name)
        readings = [Day(year, month, _whole(parts["day"]) if "day" in parts else None)]
    return tuple(each for each in readings if 1 <= each.month <= 12 and each.day in (None, *range(1, 32)))


def _minutes(parts: dict[str, str]) -> tuple[int, ...]:
    hour = _whole(parts["hour"])
    minute = 30 if parts.get("minute") == "半" else _whole(parts.get("minute", "0"))
    half = parts.get("half") or parts.get("part")
    if hour > 24 or minute > 59 or parts == {"hour": "一"}:  # 一点 is mostly "a little"
        return ()
    if hour > 12 or half == "中午":
        hours = [hour + 12 if hour < 3 else hour % 24]
    elif half:
        hours = [hour % 12 + (12 if half in _AFTER_NOON else 0)]
    elif parts["hour"].startswith("0"):
        hours = [hour]
    else:
        hours = [hour % 12, hour % 12 + 12]
    return tuple(60 * each + minute for each in hours)


def _whole(written: str) -> int:
    return int(written) if written.isascii() else int(read_chinese(written))
