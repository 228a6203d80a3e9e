"""The weekly report for a busy week and for an empty one, and then three requests to silence an alert."""

import argparse
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from skilldeck import Deck

HERE = Path(__file__).parent
SILENCES = [("search-lag", "2025-06-17"), ("search-lag", "2025-12-31"), ("payments-down", "2025-06-17")]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", help="Have this model word the summary, such as local or ollama:qwen3.")
model = parser.parse_args().model

with closing(sqlite3.connect(HERE / "events.db")) as connection:
    connection.executescript((HERE / "events.sql").read_text("utf-8"))

with Deck(HERE / ".skilldeck", model, dependencies={"database": HERE / "events.db"}) as deck:
    deck.add(HERE / "skills")
    if model:
        deck.add(HERE / "with_model", draft=True)
    for week_start in ("2025-06-09", "2025-06-16"):
        run = deck.call("weekly_report", {"week_start": week_start})
        if run.error:
            sys.exit(run.error.message)
        print(f"Week of {week_start}: {' → '.join(call.skill for call in run.calls[1:])}\n\n{run.output}\n")
    for alert, last_day in SILENCES:
        run = deck.call("silence_alert", {"alert": alert, "first_day": "2025-06-16", "last_day": last_day})
        print(f"Silence {alert} until {last_day}: {run.error.message if run.error else run.status}")
