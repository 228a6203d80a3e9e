"""Dates and working days, by the deck's clock."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

from skilldeck.builtin.calendars import calendar_of
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError

Clock = Callable[[], datetime]

MAX_SPAN_DAYS = 36_600
_LISTED_DAYS = 40
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def get_current_date(clock: Clock) -> str:
    return clock().date().isoformat()


def get_date_offset(days: int, clock: Clock) -> str:
    return _shifted(clock().date(), days).isoformat()


def get_working_day_offset(
    days: int, clock: Clock, start: date | None = None, country: str | None = None
) -> JsonObject:
    calendar = calendar_of(country)
    day = start or clock().date()
    direction = 1 if days > 0 else -1
    for _ in range(abs(days)):
        day = _shifted(day, direction)
        while not calendar.is_workday(day):
            day = _shifted(day, direction)
    return {"date": day.isoformat(), "weekday": _WEEKDAYS[day.weekday()], "calendar": calendar.describe()}


def get_working_days_between(
    end: date, clock: Clock, start: date | None = None, country: str | None = None
) -> JsonObject:
    start = start or clock().date()
    span = (end - start).days
    if span < 0:
        raise ClientError(f"The end, {end}, is before the start, {start}.", "Give the earlier date as start.")
    if span > MAX_SPAN_DAYS:
        raise ClientError("The period is longer than 100 years.", "Give a shorter one.")
    calendar = calendar_of(country)
    days = [start + timedelta(offset) for offset in range(span + 1)]
    counted: JsonObject = {"workdays": sum(map(calendar.is_workday, days)), "calendar": calendar.describe()}
    for key, found in calendar.exceptions(days).items():
        if 0 < len(found) <= _LISTED_DAYS:
            counted[key] = found
    return counted


def _shifted(day: date, days: int) -> date:
    try:
        return day + timedelta(days)
    except OverflowError:
        raise ClientError("That date lies outside the years 1 to 9999.", "Give fewer days.") from None
