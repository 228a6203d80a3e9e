"""The hand among real MCP servers' tools, for tasks that need several of them and name none.

    python benchmarks/mcp_tasks.py MCP_JSON

MCP_JSON starts the servers that docs/reference/selection.md lists, under the names files, memory, github, slack,
browser, git and time. They are only asked for their tools: the tasks are played on stand-ins with the same definitions
and tags. The tasks in mcp_tasks.jsonl, and the tools that each needs, are model-written.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from conversations import Decks, with_logs, with_no_history
from retrieval import read

from skilldeck import Deck


def recall(tasks, find):
    shares = []
    for task in tasks:
        found = {skill.id for skill in find(task["query"])}
        shares.append(len(found.intersection(task["tools"])) / len(task["tools"]))
    return f"{100 * statistics.mean(shares):.1f} ± {100 * statistics.stdev(shares) / len(shares) ** 0.5:.1f}"


def as_conversation(number, task):
    calls = [{"name": name, "arguments": {}} for name in task["tools"]]
    return {"id": f"task_{number}", "turns": [{"user": task["query"], "calls": calls, "answer": "Done."}]}


def as_tool(skill):
    """The stand-in requires nothing, so that a task need not give arguments."""
    parameters = {**skill.input_schema, "required": []}
    return {"name": skill.id, "description": skill.description, "parameters": parameters, "group": skill.tags[-1]}


def main():
    tasks = read(Path(__file__).with_suffix(".jsonl"))
    with tempfile.TemporaryDirectory() as folder:
        with Deck(Path(folder, "servers")) as deck:
            deck.add(sys.argv[1])
            tools = [as_tool(skill) for skill in deck.skills()]
            print(f"{len(tools)} tools, {len(tasks)} tasks")
            print("recall@10 of deck.search:", recall(tasks, deck.search))
            print("recall of the first hand:", recall(tasks, deck.select))
        decks = Decks(Path(folder), tools, [])
        conversations = [as_conversation(number, task) for number, task in enumerate(tasks)]
        for label, play in (("no history", with_no_history), ("after the other tasks", with_logs)):
            player = play(decks, tools, conversations, {})
            print(f"calls in hand, {label}: {100 * statistics.mean(player.in_hand):.1f}")


if __name__ == "__main__":
    main()
