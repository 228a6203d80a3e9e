"""Dates and working days, by the deck's clock."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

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
    calendar = _Calendar(country)
    day = start or clock().date()
    for _ in range(abs(days)):
        while not calendar.is_workday(day := _shifted(day, 1 if days > 0 else -1)):
            pass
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
    calendar = _Calendar(country)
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


class _Calendar:
    """A country's working days, or Monday to Friday where no country is given."""

    def __init__(self, country: str | None) -> None:
        self._code = (country or "").upper()
        self._holidays = None
        if country:
            import holidays

            land, _, region = self._code.partition("-")
            try:
                if not land.isalpha() or len(land) > 3:
                    raise NotImplementedError
                self._holidays = holidays.country_holidays(land, subdiv=region or None, language="en_US")
            except NotImplementedError:
                hint = "Give an ISO code such as CN, US or GB, or one with a region such as DE-BY."
                raise ClientError(f"There is no holiday calendar for {country!r}.", hint) from None

    def is_workday(self, day: date) -> bool:
        if self._holidays is None:
            return day.weekday() < 5
        if not self._holidays.start_year <= day.year <= self._holidays.end_year:
            known = f"{self._holidays.start_year} to {self._holidays.end_year}"
            raise ClientError(f"The holidays of {self._code} are known only from {known}.", "Leave out the country.")
        # Looking a day up loads its year, and with it the year's make-up days.
        is_holiday = day in self._holidays
        return day in self._holidays.weekend_workdays or not (is_holiday or self._holidays.is_weekend(day))

    def exceptions(self, days: list[date]) -> dict[str, list[str]]:
        if self._holidays is None:
            return {}
        return {
            "holidays": [f"{day} {self._holidays[day]}" for day in days if day in self._holidays],
            "makeup_workdays": [day.isoformat() for day in days if day in self._holidays.weekend_workdays],
        }

    def describe(self) -> str:
        if self._holidays is None:
            return "Monday to Friday, no holidays"
        if self._holidays.country == "CN":
            announced = {day.year for day in self._holidays.weekend_workdays if (day - timedelta(7)).year == day.year}
            if unknown := sorted(year for year in self._holidays.years if year not in announced):
                return f"CN holidays; the make-up days of {unknown[0]} are not known, so this is an estimate"
        return f"{self._code} holidays"
