"""Acting on what a report has shown."""

import sqlite3
from contextlib import closing
from datetime import date

from skilldeck import ClientError, skill


def may_be_silenced(alert: str, database: str) -> None:
    with closing(sqlite3.connect(database)) as connection:
        found = connection.execute("SELECT pages FROM alerts WHERE name = ?", (alert,)).fetchone()
    if found is None:
        raise ClientError(f"There is no alert {alert}.", "Ask the user for its exact name.")
    if found[0]:
        raise ClientError(f"{alert} wakes whoever is on call, so it is never silenced.", "Tell the user.")


def is_long(first_day: date, last_day: date) -> bool:
    return (last_day - first_day).days >= 7


# It sets dates and adds no time, so doing it twice is the same as doing it once, and it may be retried.
@skill(effect="idempotent", check=may_be_silenced, approval=is_long, dependencies=["database"], grounded=["alert"])
def silence_alert(alert: str, first_day: date, last_day: date, database: str) -> dict:
    """Silences an alert for some days and returns them. Use when the user asks to mute one. Not for a report.
    If they name no days, ask which.

    Args:
        alert: Its name, such as search-lag, only from the user's words.
        first_day: The first silent day, such as 2025-06-16.
        last_day: The last silent day, such as 2025-06-17.
    """
    with closing(sqlite3.connect(database)) as connection, connection:
        sql = "UPDATE alerts SET silent_from = ?, silent_to = ? WHERE name = ?"
        connection.execute(sql, (first_day.isoformat(), last_day.isoformat(), alert))
    return {"alert": alert, "silent_from": first_day, "silent_to": last_day}
