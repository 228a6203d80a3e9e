"""Whether time, memory and the store grow faster than the job: each at a usual size, and at ten times that and more.

uv run python benchmarks/growth.py
"""

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from skilldeck import Deck, skill
from skilldeck.core.messages import Reply
from skilldeck.deck.inside import runtime_of
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def look(item: int) -> dict:
    """Look up an item."""
    return {"item": item, "state": "in stock"}


def store_kilobytes(deck):
    database = runtime_of(deck).database
    return database.query("PRAGMA page_count")[0][0] * database.query("PRAGMA page_size")[0][0] / 1000


def cpu_milliseconds(work, repeats=1):
    began = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - began) * 1000 / repeats


def peak_kilobytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1000


def command_milliseconds(*arguments):
    def children():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (usage.ru_utime + usage.ru_stime) * 1000

    times = []
    for _ in range(5):
        began = children()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        times.append(children() - began)
    return min(times)


def ask(deck, turns):
    model = ScriptedModel(*(Reply(calls=(call("look", item=number),)) for number in range(turns)), Reply("done"))
    run = deck.ask("Look them up.", model=model, user="u1", limits={"turns": turns + 1, "calls": turns})
    assert sum(made.ok for made in run.calls) == turns
    return run


def by_turns(folder):
    print("| Turns in a run | CPU a turn (ms) | peak memory a turn (kB) | store a turn (kB) |\n|---|---|---|---|")
    for turns in (20, 200):
        with Deck(folder / f"turns{turns}") as deck:
            deck.add(look)
            ask(deck, 1)
            empty = store_kilobytes(deck)
            cpu = cpu_milliseconds(lambda: ask(deck, turns), 10)  # noqa: B023
            store = (store_kilobytes(deck) - empty) / 10
            memory = peak_kilobytes(lambda: ask(deck, turns))  # noqa: B023
        print(f"| {turns} | {cpu / turns:.2f} | {memory / turns:.1f} | {store / turns:.2f} |")


def copy_run(database, run_id, first, last):
    """Real rows under new ids, since making a million runs one by one would take an hour."""
    numbers = f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {last})"
    new_id = "printf('%021d', i)"
    renamed = {name: f"replace({name}, id, {new_id})" for name in ("spec", "heading")}
    for table, changed, rows in (
        ("runs", {"id": new_id, "user_id": "'user' || (i % 1000)", **renamed}, "WHERE id = ?"),
        ("steps", {"seq": "NULL", "run": new_id}, "WHERE run = ? ORDER BY i, seq"),
    ):
        columns = [name for (name,) in database.query("SELECT name FROM pragma_table_info(?)", (table,))]
        assert changed.keys() <= set(columns)
        values = ", ".join(changed.get(name, name) for name in columns)
        database.execute(f"{numbers} INSERT INTO {table} SELECT {values} FROM n CROSS JOIN {table} {rows}", (run_id,))


def by_stored_runs(folder):
    print("\n| Stored runs | ask (ms) | trace (ms) | by user (ms) | by status (ms) | `runs` (ms) | a run (kB) |")
    print("|---" * 7 + "|")
    with Deck(folder / "runs") as deck:
        deck.add(look)
        template, stored = ask(deck, 1).id, 0
        for size in (10_000, 100_000, 1_000_000):
            for first in range(stored + 1, size, 10_000):
                copy_run(runtime_of(deck).database, template, first, first + 9999)
            stored = size
            figures = [
                cpu_milliseconds(lambda: ask(deck, 1), 200),
                cpu_milliseconds(lambda: deck.trace(f"{5000:021d}"), 200),
                cpu_milliseconds(lambda: deck.runs(10, user="user7"), 200),
                cpu_milliseconds(lambda: deck.runs(status="paused"), 200),
                command_milliseconds("-m", "skilldeck", "runs", "--home", folder / "runs"),
                store_kilobytes(deck) / size,
            ]
            print(f"| {size:,} |", " | ".join(f"{figure:.2f}" for figure in figures), "|", flush=True)


def start_up(folder):
    print("\n| Command | CPU (ms) |\n|---|---|")
    print(f"| `python -c pass` | {command_milliseconds('-c', 'pass'):.0f} |")
    with Deck(folder / "fresh") as deck:
        deck.add("pack:builtin")
    for command in (["--help"], ["list", "--home", folder / "fresh"]):
        print(f"| `skilldeck {command[0]}` | {command_milliseconds('-m', 'skilldeck', *command):.0f} |")


with tempfile.TemporaryDirectory() as scratch:
    for table in (by_turns, start_up, by_stored_runs):
        table(Path(scratch))
