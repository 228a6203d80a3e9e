"""An application that is killed on purpose: `sweep`, `hang` or `resume RUN`, in the folder given first."""

import itertools
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from skilldeck import Deck, SkilldeckError, skill
from skilldeck.core.messages import Reply
from skilldeck.store.sqlite import Sqlite
from skilldeck.testing import ScriptedModel, call

TURNS = ([call("look", what="a"), call("look", what="b"), call("pay", cents=1)], call("pay", cents=2), "all paid")


def start(folder, *arguments):
    return subprocess.Popen([sys.executable, __file__, folder, *arguments], stdout=subprocess.PIPE, text=True)


def logged(folder):
    return (folder / "log").read_text().splitlines() if (folder / "log").exists() else []


def prepare(deck, folder, after_paying=lambda: None):
    """Add the skills, and give a model that answers by the conversation, so that it serves a resumed run too."""

    def log(line):
        with (folder / "log").open("a") as file:
            file.write(line + "\n")

    @skill(effect="read")
    def look(what: str) -> str:
        """Look."""
        log(f"look {what}")
        return what

    @skill(timeout=200)
    def pay(cents: int) -> str:
        """Pay."""
        log(f"pay {cents}")
        after_paying()
        return "paid"

    def turn(request):
        number = sum(isinstance(message, Reply) for message in request.messages)
        log(f"turn {number}")
        return TURNS[number]

    deck.add(look, pay)
    return ScriptedModel(*[turn] * len(TURNS))


def run_and_die(folder, fatal):
    """Die at the given boundary: before or after a batch of statements, or in the middle of a payment."""
    boundaries = itertools.count(1)

    def boundary():
        if next(boundaries) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    def batch(*arguments, real=Sqlite.batch, **options):
        boundary()
        results = real(*arguments, **options)
        boundary()
        return results

    deck = Deck(folder / ".skilldeck")
    model = prepare(deck, folder, boundary)
    Sqlite.batch = batch
    return deck.ask("pay", session="s", model=model)


def sweep(folder):
    """Leave a crashed home for each boundary, and print how many there are. Forking saves an import each."""
    for fatal in itertools.count(1):
        if (child := os.fork()) == 0:
            os._exit(0 if run_and_die(folder / str(fatal), fatal).status == "done" else 1)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            print(fatal - 1 if code == 0 else "failed")
            return


def main(folder, mode, run_id=None):
    if mode == "sweep":
        return sweep(folder)
    deck = Deck(folder / ".skilldeck")
    if mode == "hang":
        model = prepare(deck, folder, lambda: (print("paying", flush=True), threading.Event().wait()))
        return deck.ask("pay", session="s", model=model)
    try:
        return print(deck.resume(run_id, model=prepare(deck, folder)).status)
    except SkilldeckError:
        return print("refused")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
