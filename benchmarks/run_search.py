"""Searching many runs: `python benchmarks/run_search.py [RUNS] [POSTGRESQL_URL]`.

The runs are made up, and seeded. They are loaded in bulk into SQLite, and into the empty PostgreSQL database if one is
given. Each figure is the median of three searches for the first 50 runs.
"""

import itertools
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from skilldeck import Deck
from skilldeck.core.data import to_json
from skilldeck.store import run_terms
from skilldeck.store.database import placeholders

TOPICS = [
    "Where is my order",
    "I want a refund for",
    "Change the address of",
    "我的订单到哪了",
    "我要退款",
    "帮我改地址",
]
YEAR = 365 * 86_400
AT_ONCE = 10_000
RUNS = "runs (id, user_id, status, cancel_requested, started, duration, usage, spec, ending, release_name)"
TERMS = "run_terms (run, terms)"
SEARCHES = {
    "a common word": {"text": "refund"},
    "a common Chinese word": {"text": "退款"},
    "an order's number": {"text": "SO100777"},
    "a word in no run": {"text": "giraffe"},
    "two common words that never meet": {"text": "refund address"},
    "a word and a user": {"text": "退款", "user": "u7"},
    "a word and a day": {"text": "refund", "since": timedelta(days=200), "until": timedelta(days=199)},
    "a word and a rare status": {"text": "refund", "status": "failed"},
    "a longer form of a common word": {"text": "refundable"},
    "a word in one run of a hundred": {"text": "urgent"},
    "a word and most of the year": {"text": "退款", "since": timedelta(days=300), "until": timedelta(days=5)},
    "a word and a release": {"text": "refund", "release": "r3"},
    "a common word that a release never has": {"text": "refund", "release": "r0"},
    "a rare skill": {"skill": "close_account"},
}


def made_up(count):
    chance, began = random.Random(1), time.time() - YEAR
    for number in range(count):
        started = began + YEAR * number / count
        run, user = f"{int(started * 1e6):013x}{number:08x}", f"u{chance.randrange(10_000)}"
        request, answer = f"{chance.choice(TOPICS)} SO{100_000 + number}", f"Done, {chance.randrange(900)} yuan."
        release = f"r{number * 20 // count}"
        if release == "r0":
            request = request.replace("refund", "return")
        if chance.random() < 0.01:
            request += " urgent"
        status = "failed" if chance.random() < 0.001 else "done"
        skill = "close_account" if chance.random() < 0.0001 else "look_up"
        spec = to_json({"id": run, "kind": "ask", "request": request, "user": user})
        row = (run, user, status, 0, started, 1, "{}", spec, to_json({"status": status, "output": answer}), release)
        yield row, (run, run_terms.joined(f"{request}\n{answer}", [run_terms.skill_label(skill, outer=False)]))


def load_sqlite(database, count):
    runs = made_up(count)
    while some := list(itertools.islice(runs, AT_ONCE)):
        with database.transaction():
            for table, rows in zip((RUNS, TERMS), zip(*some, strict=True), strict=True):
                database.execute_many(f"INSERT INTO {table} VALUES ({placeholders(rows[0])})", rows)


def copy_to_postgres(home, url):
    import psycopg

    with closing(sqlite3.connect(home / "deck.db")) as source, psycopg.connect(url, autocommit=True) as target:
        [(make_index,)] = target.execute("SELECT pg_get_indexdef('run_terms_by_term'::regclass)")
        target.execute("DROP INDEX run_terms_by_term")
        for table in (RUNS, TERMS):
            name, columns = table.split(" ", 1)
            with target.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in source.execute(f"SELECT {columns.strip('()')} FROM {name}"):
                    copy.write_row(row)
        target.execute(make_index)
        target.execute("VACUUM ANALYZE")


def measure(deck, title):
    print(title)
    for name, search in SEARCHES.items():
        times = []
        for _ in range(3):
            began = time.perf_counter()
            found = deck.runs(50, **search)
            times.append(time.perf_counter() - began)
        print(f"  {name}: {statistics.median(times) * 1000:.0f} ms, {len(found)} found", flush=True)


def main(count=1_000_000, url=None):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder) / "home"
        with Deck(home) as deck:
            load_sqlite(deck._runtime.database, int(count))
            measure(deck, "SQLite")
        if url:
            with Deck(Path(folder) / "other", database=url) as deck:
                deck.runs()  # makes the tables
                copy_to_postgres(home, url)
                measure(deck, "PostgreSQL")


if __name__ == "__main__":
    main(*sys.argv[1:])
