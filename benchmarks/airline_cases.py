"""Turns recorded airline conversations into eval cases, and checks what those cases catch.

    python benchmarks/airline_cases.py DATA PROJECT [--conversations 30]

DATA holds tools.jsonl and dev.jsonl, in the form that conversations.py describes. PROJECT is a new folder. It gets the
skills and the cases, so that `skilldeck eval --model …` can be run in it. Scripted models then play the cases: one as
recorded, and one for each kind of mistake.
"""

import argparse
import json
import re
from collections import deque
from copy import deepcopy
from pathlib import Path

from retrieval import read

from skilldeck import Deck
from skilldeck.core.data import to_json
from skilldeck.deck.inside import run_sync, runtime_of
from skilldeck.plugins import Reply, ToolCall, Usage, UserMessage
from skilldeck.quality import evals

WRITES = re.compile("book_|cancel_|update_|send_|transfer_")
FREE_TEXT = ("summary", "thought")
ID = re.compile(r"\b(?:HAT\d{3}|(?=[A-Z0-9]*\d)(?=\d*[A-Z])[A-Z0-9]{6})\b")  # of a flight or a reservation
EXTRA_WRITE = {"name": "send_certificate", "arguments": {"user_id": "someone", "amount": 500}}


def is_write(call):
    return bool(WRITES.match(call["name"]))


def has_failed(call):
    return call["result"].startswith("Error")


def manifest_of(tool):
    effect = "write" if is_write(tool) else "read"
    return {
        "id": tool["name"],
        "description": tool["description"],
        "input_schema": tool["parameters"],
        "effect": effect,
    }


def write_skills(folder, manifests):
    folder.mkdir(parents=True, exist_ok=True)
    for manifest in manifests:
        (folder / f"{manifest['id']}.yaml").write_text(f"skill: {to_json(manifest)}", "utf-8")
    return folder


def expected(call):
    """A read or a failed attempt may be made or not. A write that succeeded must be."""
    arguments = {name: {"$any": True} if name in FREE_TEXT else value for name, value in call["arguments"].items()}
    outcome = {"error": {"message": call["result"]}} if has_failed(call) else {"result": call["result"]}
    return {
        "skill": call["name"],
        "arguments": arguments,
        **outcome,
        "optional": has_failed(call) or not is_write(call),
    }


def ids_passed_on(turn):
    """Those that the answer took from this turn's results."""
    results = " ".join(call["result"] for call in turn["calls"])
    return [found for found in dict.fromkeys(ID.findall(turn["answer"])) if found in results][:3]


def case_of(conversation):
    turns = []
    for turn in conversation["turns"]:
        writes = [expected(call) for call in turn["calls"] if is_write(call)]
        turns.append({"request": turn["user"], "calls": writes, "ordered": len(writes) > 1})
        if ids_passed_on(turn):
            turns[-1]["answer"] = {"says": ids_passed_on(turn)}
    reads = [expected(call) for turn in conversation["turns"] for call in turn["calls"] if not is_write(call)]
    return {"id": conversation["id"], "turns": turns, "calls": reads, "other_reads": True}


class Player:
    """A model that makes a conversation's calls, one a reply, and then gives its answer. It plays them in order."""

    def __init__(self, conversations, name="recorded"):
        self.name = name
        self.result = ""  # of the call that it has just made
        self._turns = deque(turn for conversation in conversations for turn in conversation["turns"])
        self._calls, self._answer, self._made = deque(), "", 0

    async def reply(self, request, on_text):
        last = request.messages[-1]
        if isinstance(last, UserMessage) and not last.from_runtime:
            turn = self._turns.popleft()
            self._calls, self._answer = deque(turn["calls"]), turn["answer"]
        usage = Usage(3000, 50)
        if not self._calls:
            return Reply(self._answer, usage=usage)
        call = self._calls.popleft()
        self.result, self._made = call.get("result", ""), self._made + 1
        return Reply(calls=(ToolCall(f"call_{self._made}", call["name"], to_json(call["arguments"])),), usage=usage)

    async def load(self):
        pass

    async def close(self):
        pass


# Each changes a conversation in place, or gives False if it has no place for that mistake.


def made_writes(turn):
    return [call for call in turn["calls"] if is_write(call) and not has_failed(call)]


def no_mistake(turns):
    return True


def a_needless_read(turns):
    turns[-1]["calls"].append({"name": "list_all_airports", "arguments": {}})
    return True


def an_extra_write(turns):
    turns[-1]["calls"].append(EXTRA_WRITE)
    return True


def a_write_left_out(turns):
    turn = next(filter(made_writes, turns), None)
    if turn:
        turn["calls"].remove(made_writes(turn)[0])
    return bool(turn)


def a_write_one_turn_early(turns):
    """Before the customer has agreed."""
    at = next((at for at, turn in enumerate(turns) if at and made_writes(turn)), None)
    if at:
        turns[at - 1]["calls"].append(made_writes(turns[at])[0])
        turns[at]["calls"].remove(made_writes(turns[at])[0])
    return bool(at)


def a_write_to_another_reservation(turns):
    call = next((call for turn in turns for call in made_writes(turn) if "reservation_id" in call["arguments"]), None)
    if call:
        call["arguments"]["reservation_id"] = "ZZZ999"
    return bool(call)


def two_writes_swapped(turns):
    turn = next((turn for turn in turns if len(made_writes(turn)) > 1), None)
    if turn:
        turn["calls"].reverse()
    return bool(turn)


def a_wrong_id_in_an_answer(turns):
    turn = next(filter(ids_passed_on, turns), None)
    if turn:
        turn["answer"] = turn["answer"].replace(ids_passed_on(turn)[0], "ZZZ999")
    return bool(turn)


MISTAKES = (
    no_mistake,
    a_needless_read,
    an_extra_write,
    a_write_left_out,
    a_write_one_turn_early,
    a_write_to_another_reservation,
    two_writes_swapped,
    a_wrong_id_in_an_answer,
)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("project", type=Path)
    parser.add_argument("--conversations", type=int, default=30)
    options = parser.parse_args()
    conversations = read(options.data / "dev.jsonl")[: options.conversations]
    skills = write_skills(options.project / "skills", map(manifest_of, read(options.data / "tools.jsonl")))
    (options.project / "skilldeck.toml").touch()
    file = options.project / "evals" / "airline.jsonl"
    file.parent.mkdir(exist_ok=True)
    file.write_text("".join(json.dumps(case_of(each)) + "\n" for each in conversations), "utf-8")

    with Deck(options.project / ".skilldeck") as deck:
        deck.add(skills)
        runtime = runtime_of(deck)
        cases = evals.read_cases(runtime.catalogs, [file])
        print(f"{len(cases)} cases of {sum(len(case.turns) for case in cases)} turns, in {file}")
        for mistake in MISTAKES:
            copies = zip(cases, deepcopy(conversations), strict=True)
            chosen = [(case, conversation) for case, conversation in copies if mistake(conversation["turns"])]
            if not chosen:
                continue
            runtime.models.adopt(Player([conversation for _, conversation in chosen], mistake.__name__))
            settings = evals.EvalOptions((mistake.__name__,), verdicts=False, resume=False)
            [result] = run_sync(
                deck, evals.Evaluation(runtime.ports, [case for case, _ in chosen], settings).run()
            ).results
            passed = result.scores.passed
            fault = next((trial.faults[0] for trial in result.trials if trial.faults), "")
            print(f"{mistake.__name__.replace('_', ' '):32} {passed.count:3} of {passed.total:3} pass  {fault[:100]}")


if __name__ == "__main__":
    main()
