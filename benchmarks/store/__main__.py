"""What the store costs an event loop, for this checkout and for an earlier commit, in one run.

    uv run python benchmarks/store [--before COMMIT]

Needs PostgreSQL. Each version runs in a process of its own, and reaches the server through a link in this one.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.proxy import Link  # noqa: E402
from support.servers import PostgresServer  # noqa: E402

FIRST_RELEASE = "95587d3"
SLOW_LINK_SECONDS = 0.005
OUTAGE_SECONDS = 2
ROUNDS = 3


class Application:
    """The process under test. It answers each order with one line of JSON."""

    def __init__(self, process):
        self._process = process

    def order(self, name):
        print(name, file=self._process.stdin, flush=True)

    def answer(self):
        return json.loads(self._process.stdout.readline())

    def do(self, name):
        self.order(name)
        return self.answer()


@contextmanager
def application(source, home, url=""):
    environment = os.environ | {"PYTHONPATH": str(source), "SKILLDECK_DATABASE": url}
    command = [sys.executable, HERE / "application.py", home]
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            started = Application(process)
            started.answer()
            yield started
        finally:
            process.kill()


def round_trips(app, link, order):
    counts = []
    for _ in range(9):
        before = link.sent
        app.do(order)
        counts.append(link.sent - before)
    return statistics.median(counts)


def throughput(app, link):
    """Messages a second with no delay, and the share of that which is left over the slow link."""
    app.do("converse")  # so that connections are open
    quick, shares = [], []
    for _ in range(ROUNDS):
        quick.append(app.do("converse"))
        link.delay = SLOW_LINK_SECONDS
        shares.append(app.do("converse") / quick[-1])
        link.delay = 0
    return statistics.median(quick), statistics.median(shares)


def queries_while_waiting(app, link):
    app.do("begin_waiting")
    time.sleep(1)
    before = link.sent
    time.sleep(5)
    return (link.sent - before) / 5


def longest_stall(app, interrupt, restore):
    """In milliseconds. Requests keep coming while the store cannot be used."""
    app.do("begin_watching")
    interrupt()
    time.sleep(OUTAGE_SECONDS)
    restore()
    return app.do("longest_stall") * 1000


def measure(source, postgres, scratch):
    figures = {}
    with Link(postgres.new_database()) as link, application(source, scratch / "remote", link.url) as app:
        figures["Round trips: an ask with one read call, in a session"] = round_trips(app, link, "ask")
        figures["Round trips: a direct write"] = round_trips(app, link, "write")
        figures["The loop's longest stall while PostgreSQL is away, ms"] = longest_stall(app, link.cut, link.restore)
        quick, share = throughput(app, link)
        figures["200 conversations at once, messages a second"] = quick
        figures["The same over a 5 ms link, as a share of that"] = share
        figures["Queries a second from 1,000 waiting runs"] = queries_while_waiting(app, link)
    with (
        application(source, scratch / "local") as app,
        closing(sqlite3.connect(scratch / "local/deck.db", timeout=10, isolation_level=None)) as other,
    ):
        stall = longest_stall(app, lambda: other.execute("BEGIN IMMEDIATE"), lambda: other.execute("COMMIT"))
        figures["The loop's longest stall while SQLite is locked, ms"] = stall
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", default=FIRST_RELEASE, help="the commit to compare with")
    commit = parser.parse_args().before
    with tempfile.TemporaryDirectory() as folder, PostgresServer() as postgres:
        scratch = Path(folder)
        archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, check=True, stdout=subprocess.PIPE)
        subprocess.run(["tar", "-x"], cwd=scratch, input=archive.stdout, check=True)
        now = measure(ROOT / "src", postgres, scratch / "now")
        before = measure(scratch / "src", postgres, scratch / "before")
    print(f"| | {commit} | now |\n|---|--:|--:|")
    for label in now:
        print(f"| {label} | {before[label]:.3g} | {now[label]:.3g} |")


main()
