"""How long a replay takes with the recorded replies, and what it finds.

    python benchmarks/replay_speed.py DATA [--conversations 1000] [--home FOLDER]

DATA is as for airline_cases.py. Its conversations are served again and again, each time for another user, until there
are enough. Times are of the CPU. With --home, the recorded deck is kept for the next run.
"""

import argparse
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from airline_cases import Player, manifest_of, write_skills
from retrieval import read

from skilldeck import Deck

IMPLEMENTATION = "def run(recorded, **arguments):\n    return recorded()\n"


def timed(title, work):
    began = time.process_time()
    result = work()
    print(f"{title:34} {time.process_time() - began:5.1f} s", end="  " if result else "\n", flush=True)
    return result


def serve(deck, player, conversations):
    for number, conversation in enumerate(conversations):
        for turn in conversation["turns"]:
            limits = {"turns": len(turn["calls"]) + 1}
            deck.ask(turn["user"], user=f"user-{number}", session=conversation["id"], model=player, limits=limits)


def stricter(manifest):
    """At most two passengers on one booking."""
    fields = manifest["input_schema"]["properties"]
    narrowed = fields | {"passengers": fields["passengers"] | {"maxItems": 2}}
    return manifest | {"input_schema": manifest["input_schema"] | {"properties": narrowed}}


def measure(data, count, folder):
    conversations = list(islice(cycle(read(data / "dev.jsonl")), count))
    manifests = {
        tool["name"]: manifest_of(tool) | {"dependencies": ["recorded"]} for tool in read(data / "tools.jsonl")
    }
    skills = write_skills(folder / "skills", manifests.values())
    draft = write_skills(folder / "draft", [stricter(manifests["book_reservation"])])
    (folder / "recorded.py").write_text(IMPLEMENTATION)
    bindings = dict.fromkeys(manifests, f"{folder / 'recorded.py'}:run")
    player = Player(conversations)
    with Deck(folder / "home", bindings=bindings, dependencies={"recorded": lambda: player.result}) as deck:
        if not deck.runs(1):
            deck.add(skills)
            timed("serving them", lambda: serve(deck, player, conversations))

    changes = {
        "no change": ({}, ()),
        "a stricter schema": ({}, draft),
        "a new approval rule": ({"rules": {"send_certificate": {"approval": "amount > 100"}}}, ()),
        "a hand of 8 in place of all 14": ({"selection": {"offer_all": 0, "size": 8}}, ()),
    }
    for title, (settings, drafts) in changes.items():
        with Deck(folder / "home", **settings) as deck:
            report = timed(title, lambda drafts=drafts, deck=deck: deck.replay(draft=drafts, limit=count))
        played = sum(run.status != "skipped" for run in report.runs)
        print(
            f"{report.conversations} conversations, {played} runs: {report.left} left the record, {report.differences}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--conversations", type=int, default=1000)
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.data, options.conversations, (options.home or Path(scratch)).absolute())


if __name__ == "__main__":
    main()
