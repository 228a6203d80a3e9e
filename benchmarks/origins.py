"""What the checks on origins cost in recorded conversations: needless pauses, false alarms and CPU.

    python benchmarks/origins.py CONVERSATIONS [--split dev] [--list]

CONVERSATIONS is as for conversations.py, and only its folder `airline` is read. docs/reference/origins.md gives the
method and names the source.
"""

import argparse
import json
import random
import re
import tempfile
import time
from collections import deque
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from retrieval import read

from skilldeck import Deck, skill
from skilldeck.host import answers, local
from skilldeck.plugins import Reply, ToolCall
from skilldeck.testing import ScriptedModel, call

WRITES = ("book_", "cancel_", "send_", "transfer_", "update_")
# The recorded model had the airline's policy as its system prompt, which the data lacks. These are its figures.
POLICY = (
    "It is now 2024-05-15 15:00. A booking has up to five passengers and three gift cards. From 0 to 3 bags are free, "
    "and a further one is $50. Insurance is $30 each. Cancelling is free for 24 hours, and a refund takes 5 to 7 "
    "business days. A passenger may be given $100 for a cancelled flight, or $50 for a delay."
)
FIGURES = {"an amount": r"(?<=\$)\d+", "an id": r"(?<=[A-Z]{3})\d{3}\b", "a date": r"(?<=May )[12]\d\b"}


class Player:
    """A model that makes the recorded calls, one a reply, and then gives the recorded answer."""

    name = "recorded"

    def __init__(self):
        self.answers = []  # each with the request that it was the reply to
        self._calls, self._answer, self._result, self._count = deque(), "", "", 0

    def play(self, deck, conversation):
        """Yields each run as it pauses or ends. Every pause is approved."""
        for turn in conversation["turns"]:
            self._calls, self._answer = deque(turn["calls"]), turn["answer"]
            run = deck.ask(turn["user"], session=conversation["id"], model=self, limits={"turns": 100})
            while run.status == "paused":
                yield run
                deck.approve(run.id, call=run.pending[0].key)
                run = deck.resume(run.id, model=self)
            yield run

    def result(self):
        with suppress(ValueError):
            return json.loads(self._result)
        return self._result

    async def reply(self, request, on_text):
        if not self._calls:
            self.answers.append((self._answer, request))
            return Reply(self._answer)
        made = self._calls.popleft()
        self._result, self._count = made["result"], self._count + 1
        return Reply(calls=(ToolCall(f"call_{self._count}", made["name"], json.dumps(made["arguments"])),))

    async def load(self):
        pass

    async def close(self):
        pass


def stand_in(tool, player, untrusted):
    def run(**arguments):
        return player.result()

    effect = "write" if tool["name"].startswith(WRITES) else "read"
    about = {"id": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
    return skill(run, **about, effect=effect, repeatable=True, untrusted=untrusted)


def play_all(tools, conversations, *, untrusted, policy):
    player = Player()
    settings = {"selection": {"offer_all": 100, "budget": 10**6}, "system_prompt": POLICY if policy else None}
    with tempfile.TemporaryDirectory() as home, Deck(home, **settings) as deck:
        deck.add(*(stand_in(tool, player, untrusted) for tool in tools))
        return [run for conversation in conversations for run in player.play(deck, conversation)], player


@contextmanager
def cpu_of_the_check():
    """Yields a list, which gets the seconds of each check."""
    spent = []

    def timed(reply, request):
        started = time.thread_time()
        checked = answers.with_figures_checked(reply, request)
        spent.append(time.thread_time() - started)
        return checked

    with patch.object(local, "with_figures_checked", timed):
        yield spent


def report_pauses(label, runs):
    ended = [run for run in runs if run.status != "paused"]
    writes = sum(made.effect == "write" and made.status != "refused" for run in ended for made in run.calls)
    paused = [run for run in runs if run.pending and run.pending[0].origins]
    sessions = len({run.session for run in paused})
    print(f"{label}: {len(paused)} of {writes} writes pause, in {sessions} conversations")


def report_warnings(label, runs, *, listed):
    ended = [run for run in runs if run.status != "paused"]
    warned = [run for run in ended if run.unsupported]
    print(f"{label}: {len(warned)} of {len(ended)} answers warn ({100 * len(warned) / len(ended):.1f}%)")
    for run in warned if listed else ():
        print(f"  {run.session}: {', '.join(figure.text for figure in run.unsupported)}")


def report_planted(player):
    """One digit of one figure is changed, in each answer that gave no warning."""
    chance = random.Random(0)
    sound = [each for each in player.answers if not answers.with_figures_checked(Reply(each[0]), each[1]).unsupported]
    for label, form in FIGURES.items():
        caught = []
        for answer, request in sound:
            places = [place for found in re.finditer(form, answer) for place in range(*found.span())]
            if places:
                at = chance.choice(places)
                digits = "12" if answer[:at].endswith("May ") else "123456789"
                changed = answer[:at] + chance.choice(digits.replace(answer[at], "")) + answer[at + 1 :]
                caught.append(bool(answers.with_figures_checked(Reply(changed), request).unsupported))
        print(f"a wrong digit in {label}: {sum(caught)} of {len(caught)} are named")


def report_short_requests():
    @skill(effect="read")
    def order(order_id: str) -> dict:
        """Find an order."""
        return {"total": 1299.5, "arrives": "2027-01-03"}

    with tempfile.TemporaryDirectory() as home, Deck(home) as deck:
        deck.add(order)
        for answer in (
            "It is on its way.",
            "SO1002 costs $1,299.50.",
            "SO1002 costs $1,299.50, and arrives on January 3.",
            "共¥1,299.50，1月3日送达。",
        ):
            for count in (20, 500):  # the first round only warms up
                with cpu_of_the_check() as spent:
                    started = time.process_time()
                    for _ in range(count):
                        deck.ask("Where is SO1002?", model=ScriptedModel(call("order", order_id="SO1002"), answer))
                    whole = time.process_time() - started
            print(
                f"{answer!r}: {1e6 * sum(spent) / count:.0f} µs, {100 * sum(spent) / whole:.1f}% of the request's CPU"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--list", action="store_true", help="list the answers that warn")
    options = parser.parse_args()
    tools = read(options.conversations / "airline" / "tools.jsonl")
    conversations = read(options.conversations / "airline" / f"{options.split}.jsonl")

    with cpu_of_the_check() as spent:
        started = time.process_time()
        runs, player = play_all(tools, conversations, untrusted=False, policy=True)
        share = 100 * sum(spent) / (time.process_time() - started)
    report_pauses("every skill trusted", runs)
    report_warnings("with the policy's figures", runs, listed=options.list)
    print(f"the check: {1e3 * sum(spent) / len(player.answers):.2f} ms an answer, {share:.1f}% of the CPU")
    report_planted(player)
    runs, _ = play_all(tools, conversations, untrusted=True, policy=False)
    report_pauses("every skill untrusted", runs)
    report_warnings("with no policy", runs, listed=False)
    report_short_requests()


if __name__ == "__main__":
    main()
