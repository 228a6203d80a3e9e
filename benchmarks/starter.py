"""The starter model as a newcomer meets it: the wait for the first answer, and a few everyday questions, one try each.

    python benchmarks/starter.py time
    python benchmarks/starter.py questions [NUMBER…]

The answers are printed for a reader to judge, beside today's date.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path
from threading import Event

from openpyxl import Workbook

from skilldeck.models.local import weights

README_QUESTION = "What is the date 3 days from now, and what was it 10 days ago?"
# Each conversation is a list of messages.
QUESTIONS = {
    "1": [["三天后是几号？十天前呢？"]],
    "2": [["今天是几号，五天后的工作日是哪天？"]],
    "3": [["What is 7.35 × 0.18, exactly?"]],
    "4": [["What is in the third column of staff.xlsx?"]],
    "5": [["Hello!"], ["Who wrote Hamlet?"]],
    "6": [["Find Alice's latest order and tell me its status.", "And Bob's?"]],
}
SETTINGS = """
model = "local"
models.local = { threads = 1, timeout = 3600 }
limits = { seconds = 3600 }
"""
ORDERS = '''
from skilldeck import skill

@skill(effect="read")
def find_order(customer: str) -> dict:
    """Find the latest order of a customer. Returns the order id."""
    return {"order_id": {"Alice": "A-17", "Bob": "B-42"}[customer]}

@skill(effect="read")
def order_status(order_id: str) -> str:
    """Look up where an order is."""
    return {"A-17": "in the Leeds depot", "B-42": "delivered"}[order_id]
'''


def skilldeck(folder, *arguments):
    command = [sys.executable, "-m", "skilldeck", *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8").stdout


def ask(folder, question, *options):
    """Returns the CPU seconds of a whole `skilldeck ask`, from the start of its process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = json.loads(skilldeck(folder, "ask", question, "--json", *options))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"> {question}")
    for call in run["calls"]:
        print(f"  {call['skill']}({call['arguments']}) = {call['result'] or call['error']}")
    print(f"  {run['status']}: {run['output'] or run['error']}", flush=True)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def new_project(scratch, name):
    folder = Path(scratch, name)
    folder.mkdir()
    (folder / "skilldeck.toml").write_text(SETTINGS)
    return folder


def time_the_first_answer(scratch):
    weights.finder("")(Event())  # the download and the conversion are not measured
    cache = Path(scratch, "cache")
    cache.mkdir()
    (cache / "models").symlink_to(weights.cache_folder() / "models")
    os.environ["SKILLDECK_CACHE"] = str(cache)
    project = new_project(scratch, "readme")
    first, again = ask(project, README_QUESTION), ask(project, README_QUESTION)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(f"first {first:.0f} CPU s, again {again:.0f} CPU s, at most {megabytes} MB")


def ask_the_questions(scratch, numbers):
    print(f"Today is {date.today():%A %Y-%m-%d}.")
    for number in numbers or QUESTIONS:
        project, options = new_project(scratch, number), []
        if number == "4":
            book = Workbook()
            for row in (["id", "team", "city"], [1, "sales", "Oslo"], [2, "support", "Lima"], [3, "sales", "Wuhan"]):
                book.active.append(row)
            book.save(project / "staff.xlsx")
            options = ["--grant", "files.read"]
        if number == "6":
            (project / "orders.py").write_text(ORDERS)
            skilldeck(project, "add", "orders.py")
        for session, messages in enumerate(QUESTIONS[number]):
            for message in messages:
                ask(project, message, "--session", str(session), *options)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("experiment", choices=["time", "questions"])
parser.add_argument("numbers", nargs="*")
chosen = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    if chosen.experiment == "time":
        time_the_first_answer(scratch)
    else:
        ask_the_questions(scratch, chosen.numbers)
