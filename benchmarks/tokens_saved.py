"""Tokens sent with 200 skills, against sending every definition and every result whole.

    uv run python benchmarks/tokens_saved.py DATA

DATA holds the folders bfcl and acebench_zh, each with tools.jsonl and dev.jsonl (see docs/selection.md).
Tokens are estimated as the runtime does: one for each CJK character, and one for every four others.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from skilldeck import Deck, skill
from skilldeck.testing import ScriptedModel, call

SKILLS = 200
EVERYTHING = {"selection": {"offer_all": SKILLS, "budget": 10**9}, "limits": {"result_tokens": 10**9}}


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def by_definitions(data, folder):
    """The first 200 tools that the set's requests need, and all the requests that need no others."""
    requests = read_lines(data / "dev.jsonl")
    names = list(dict.fromkeys(name for request in requests for name in request["tools"]))[:SKILLS]
    requests = [request for request in requests if set(request["tools"]) <= set(names)]
    tools = folder / f"{data.name}.json"
    tools.write_text(json.dumps([tool for tool in read_lines(data / "tools.jsonl") if tool["name"] in names]))
    tokens = []
    for settings in (EVERYTHING, {}):
        with Deck(folder / data.name, bindings=dict.fromkeys(names, "builtins:dict"), **settings) as deck:
            deck.add(tools)
            runs = [deck.ask(request["query"], model=ScriptedModel("")) for request in requests]
        tokens.append(statistics.mean(run.usage.input_tokens for run in runs))
    hands = [{dealt.skill for dealt in run.hand.skills} for run in runs]
    held = statistics.mean(set(request["tools"]) <= hand for request, hand in zip(requests, hands, strict=True))
    report(f"{data.name}: {len(requests)} requests; the hand held every needed skill for {held:.1%}", *tokens)


def by_result(folder):
    @skill(effect="read")
    def orders() -> list:
        """All open orders."""
        return [{"id": f"A-{number}", "state": "packed", "cents": 100 * number} for number in range(1000)]

    tokens = []
    for settings in (EVERYTHING, {}):
        with Deck(folder / "result", ScriptedModel(call("orders"), ""), **settings) as deck:
            deck.add(orders)
            tokens.append(deck.ask("Which orders are open?").turns[1].usage.input_tokens)
    report("the request after a result of 1,000 rows", *tokens)


def report(label, everything, ours):
    print(f"| {label} | {everything:,.0f} | {ours:,.0f} | {1 - ours / everything:.1%} |")


with tempfile.TemporaryDirectory() as scratch:
    print("| | Sending everything | skilldeck | Saved |\n|---|---|---|---|")
    for name in ("bfcl", "acebench_zh"):
        by_definitions(Path(sys.argv[1]) / name, Path(scratch))
    by_result(Path(scratch))
