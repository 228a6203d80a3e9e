"""The steps of the weekly report. Those that make sense only within it are hidden from models."""

import sqlite3
from collections import Counter
from contextlib import closing
from datetime import date, timedelta

from skilldeck import skill


@skill(effect="read", dependencies=["database"])
def get_events(week_start: date, database: str) -> list[dict]:
    """Returns the releases and incidents of one week. Use when the user asks what happened. Not for a report.

    Args:
        week_start: The week's first day, such as 2025-06-09. If they name no week, ask.
    """
    days = week_start.isoformat(), (week_start + timedelta(days=6)).isoformat()
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        rows = connection.execute("SELECT * FROM events WHERE day BETWEEN ? AND ? ORDER BY day", days)
        return [dict(row) for row in rows]


@skill(effect="read", hidden=True)
def analyze_trend(events: list[dict]) -> dict:
    """Returns the counts, the downtime and the worst incident of some events. Use after get_events.

    Args:
        events: At least one event, as get_events returns them.
    """
    worst = max(events, key=lambda event: event["minutes_down"])
    return {
        "counts": Counter(event["kind"] for event in events),
        "minutes_down": sum(event["minutes_down"] for event in events),
        "worst": worst if worst["minutes_down"] else None,
    }


@skill(effect="read", hidden=True)
def fallback_policy() -> dict:
    """Returns the analysis to report for a quiet week. Use when a week has no events."""
    return {"counts": {}, "minutes_down": 0, "worst": None, "advice": "Check that events are still being recorded."}


@skill(effect="read", hidden=True)
def summary_report(analysis: dict) -> dict:
    """Returns a headline and the main points of a week. Use once its events have been analysed.

    Args:
        analysis: What analyze_trend or fallback_policy returned.
    """
    counts = ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in sorted(analysis["counts"].items()))
    points = [f"Downtime: {analysis['minutes_down']} minutes."]
    if worst := analysis["worst"]:
        points.append(f"Worst incident: {worst['title']} ({worst['day']}, {worst['minutes_down']} minutes).")
    if advice := analysis.get("advice"):
        points.append(advice)
    return {"headline": counts or "No events", "points": points}


@skill(effect="read", hidden=True)
def format_markdown(headline: str, points: list[str]) -> str:
    """Returns a report as Markdown text. Use as the last step, when its wording is settled.

    Args:
        headline: The report in a few words.
        points: One sentence for each bullet.
    """
    return "\n".join([f"# Weekly report: {headline}", "", *(f"- {point}" for point in points)])
