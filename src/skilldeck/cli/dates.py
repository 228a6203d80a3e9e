"""Options that take a time back, or a date in the local time zone."""

from datetime import date, datetime, time, timedelta

import click

from skilldeck.cli.values import seconds_in


def time_or_date(context: click.Context, parameter: click.Parameter, value: str | None) -> datetime | timedelta | None:
    if value is None:
        return None
    if seconds := seconds_in(value):
        return timedelta(seconds=seconds)
    try:
        return datetime.fromisoformat(value)
    except ValueError:
        raise click.BadParameter("write a time back, such as 12h or 7d, or a date, such as 2027-01-03.") from None


def end_of_period(context: click.Context, parameter: click.Parameter, value: str | None) -> datetime | timedelta | None:
    """A date with no time of day includes that whole day."""
    try:
        return datetime.combine(date.fromisoformat(value or ""), time.max)
    except ValueError:
        return time_or_date(context, parameter, value)
