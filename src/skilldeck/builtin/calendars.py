"""The days on which an office works. The `holidays` package gives what the law says, which is often fewer days off."""

from collections import Counter
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from skilldeck.core.errors import ClientError

if TYPE_CHECKING:
    from holidays import HolidayBase

_SATURDAY, _SUNDAY = 5, 6
# The package's further category of days on which offices close, and the only ones to take from it, if not all.
_ALSO_CLOSED: dict[str, tuple[str, tuple[str, ...]]] = {
    "BR": ("optional", ("Carnival", "Corpus Christi")),
    "CA": ("government", ()),
    "DK": ("optional", ("Christmas Eve", "New Year's Eve")),
    "HK": ("optional", ()),
    "JP": ("bank", ()),
    "MO": ("optional", ()),
    "SE": ("de_facto", ()),
}
# Here the regions set the holidays, and no office keeps only the few that all of them share.
_SET_BY_REGIONS = frozenset({"AU", "BA", "CH", "ES", "GB", "MY"})
# Here the government moves working days by a decree for each year.
_SET_EACH_YEAR = frozenset({"AZ", "BY", "CN", "HU", "KG", "KZ", "LV", "MM", "RU", "UZ", "VN"})


class Calendar:
    """Monday to Friday."""

    def is_workday(self, day: date) -> bool:
        return day.weekday() < _SATURDAY

    def exceptions(self, days: list[date]) -> dict[str, list[str]]:
        return {}

    def describe(self) -> str:
        return "Monday to Friday, no holidays"


def calendar_of(country: str | None) -> Calendar:
    if not country:
        return Calendar()
    land, _, region = country.upper().partition("-")
    try:
        if not land.isalpha() or len(land) > 3:
            raise NotImplementedError
        return _CountryCalendar(country.upper(), _holidays(land, subdiv=region or None))
    except NotImplementedError:
        hint = "Give an ISO code such as CN, US or GB, or one with a region such as DE-BY."
        raise ClientError(f"There is no holiday calendar for {country!r}.", hint) from None


def _holidays(land: str, **options: Any) -> "HolidayBase":
    import holidays  # slow to import

    return holidays.country_holidays(land, language="en_US", **options)


class _CountryCalendar(Calendar):
    def __init__(self, code: str, public: "HolidayBase") -> None:
        self._code = code
        self._public = public
        self._land = public.country
        self._follows_regions = self._land in _SET_BY_REGIONS and not public.subdiv
        self._years: dict[int, dict[date, str]] = {}

    def is_workday(self, day: date) -> bool:
        is_holiday = day in self._holidays_of(day.year)  # first, since it loads the year's make-up days
        if day in self._public.weekend_workdays:
            return True
        # Where the law's only day of rest is Sunday, offices close on Saturday too.
        is_office_saturday = day.weekday() == _SATURDAY and self._public.weekend == {_SUNDAY}
        return not (is_holiday or is_office_saturday or self._public.is_weekend(day))

    def _holidays_of(self, year: int) -> dict[date, str]:
        if year not in self._years:
            public = self._public
            if not public.start_year <= year <= public.end_year:
                cause = f"The holidays of {self._code} are known only from {public.start_year} to {public.end_year}."
                raise ClientError(cause, "Leave out the country.")
            public.get(date(year, 1, 1))  # looking a day up loads its year
            by_law = {day: name for day, name in public.items() if day.year == year}
            self._years[year] = self._of_most_regions(year) | self._also_closed(year) | by_law
        return self._years[year]

    def _of_most_regions(self, year: int) -> dict[date, str]:
        if not self._follows_regions:
            return {}
        regions = [_holidays(self._land, subdiv=region, years=year) for region in self._public.subdivisions]
        kept_by = Counter(day for region in regions for day in region)
        return {day: name for region in regions for day, name in region.items() if 2 * kept_by[day] > len(regions)}

    def _also_closed(self, year: int) -> dict[date, str]:
        category, only = _ALSO_CLOSED.get(self._land, ("", ()))
        if category not in self._public.supported_categories:
            return {}
        if self._land == "CA" and self._public.subdiv:  # a province's offices keep its own days, not the federal ones
            return {}
        days = _holidays(self._land, subdiv=self._public.subdiv, years=year, categories=[category])
        return {day: name for day, name in days.items() if not only or name.startswith(only)}

    def exceptions(self, days: list[date]) -> dict[str, list[str]]:
        names = {day: name for year in self._years.values() for day, name in year.items()}
        return {
            "holidays": [f"{day} {names[day]}" for day in days if day in names],
            "makeup_workdays": [day.isoformat() for day in days if day in self._public.weekend_workdays],
        }

    def describe(self) -> str:
        if self._follows_regions:
            example = f"{self._land}-{self._public.subdivisions[0]}"
            return f"{self._code} holidays that most regions keep; for one region's own, give a code such as {example}"
        unknown = self._first_unannounced_year()
        if unknown:
            return f"{self._code} holidays; the make-up days of {unknown} are not known, so this is an estimate"
        return f"{self._code} holidays"

    def _first_unannounced_year(self) -> int | None:
        if self._land not in _SET_EACH_YEAR or not self._years:
            return None
        # A year may have no make-up day, so those after it show whether its decree is known.
        later = _holidays(self._land, years=range(min(self._years), min(self._years) + 10))
        makeup_days = later.weekend_workdays | self._public.weekend_workdays
        # One in a year's first week belongs to the decree of the year before.
        last_known = max(((day - timedelta(7)).year for day in makeup_days), default=0)
        return min((year for year in self._years if year > last_known), default=None)
