"""How often the hand holds the skill that a recorded conversation calls next, and what that costs.

    python benchmarks/conversations.py CONVERSATIONS RETRIEVAL [--sizes 8 12 16] [--rows "airline alone"]

CONVERSATIONS holds a folder for each set, with tools.jsonl ({"name", "description", "parameters", "group"}) and
SPLIT.jsonl ({"id", "turns": [{"user", "calls": [{"name", "arguments", "result"}], "answer"}]}). RETRIEVAL is as for
retrieval.py, and supplies the crowds. docs/reference/selection.md gives the method and names the sources.
"""

import argparse
import re
import shutil
import statistics
import tempfile
from collections import deque
from contextlib import contextmanager
from pathlib import Path

from retrieval import read, write

from skilldeck import Deck
from skilldeck.core.data import to_json
from skilldeck.core.text import count_tokens
from skilldeck.plugins import Reply, ToolCall, UserMessage
from skilldeck.selection.tools import tool_tokens

ROWS = {
    "airline alone": ("airline", None),
    "airline in the bfcl crowd": ("airline", "bfcl"),
    "bfcl_turns": ("bfcl_turns", None),
    "acebench_zh_turns in its crowd": ("acebench_zh_turns", "acebench_zh"),
}
FOLDS = 5
CACHED_PRICE = 0.1
OWN_TOOLS = ("find_skills", "call_skill", "read_result")
EVERYTHING = {"offer_all": 10**6, "budget": 10**9}
IMPLEMENTATION = "def run(recorded, **arguments):\n    return recorded()\n"


class Player:
    """A model that makes the recorded calls, one a reply, and keeps the score."""

    name = "recorded"

    def __init__(self, tools):
        self.in_hand = []  # for each call
        self.sizes = []  # for each request
        self.cost = 0.0
        self._descriptions = {tool["name"]: to_json(tool["description"].strip())[1:-1] for tool in tools}
        self._openings = {}  # the tokens of each system prompt with its tools that was ever sent
        self._last_opening, self._last_messages = None, ()
        self._calls, self._answer, self._result = deque(), "", ""

    def play(self, deck, conversation):
        for turn in conversation["turns"]:
            self._calls, self._answer = deque(turn["calls"]), turn["answer"]
            deck.ask(turn["user"], session=conversation["id"], model=self, limits={"turns": len(turn["calls"]) + 1})

    def result(self):
        return self._result

    async def reply(self, request, on_text):
        self._pay(request)
        listed = {tool.name for tool in request.tools}
        described = self._described_in(request.messages)
        self.sizes.append(len((listed | described).difference(OWN_TOOLS)))
        if not self._calls:
            return Reply(self._answer)
        call = self._calls.popleft()
        self._result = call.get("result", "ok")
        name, arguments = call["name"], call["arguments"]
        self.in_hand.append(name in listed or name in described)
        if not self.in_hand[-1]:
            name, arguments = "call_skill", {"skill": name, "arguments": arguments}
        return Reply(calls=(ToolCall(f"call_{len(self.in_hand)}", name, to_json(arguments)),))

    async def load(self):
        pass

    async def close(self):
        pass

    def _described_in(self, messages):
        """The skills whose name and description stand in a message that the runtime wrote."""
        texts = [message.text for message in messages if isinstance(message, UserMessage) and message.from_runtime]
        text = "\n".join(texts)
        named = self._descriptions.keys() & re.findall(r'"([^"]+)",', text)
        return {name for name in named if self._descriptions[name] in text}

    def _pay(self, request):
        opening = request.system, tuple(tool.name for tool in request.tools)
        if opening in self._openings:
            self.cost += CACHED_PRICE * self._openings[opening]
        else:
            self._openings[opening] = count_tokens(request.system) + sum(map(tool_tokens, request.tools))
            self.cost += self._openings[opening]
        messages = [text_of(message) for message in request.messages]
        cached = opening == self._last_opening
        for place, text in enumerate(messages):
            cached = cached and place < len(self._last_messages) and text == self._last_messages[place]
            self.cost += count_tokens(text) * (CACHED_PRICE if cached else 1)
        self._last_opening, self._last_messages = opening, messages


def text_of(message):
    if isinstance(message, Reply):
        return message.text + "".join(call.name + call.arguments for call in message.calls)
    return message.text if isinstance(message, UserMessage) else message.content


class Decks:
    """Fresh copies of one home, in which each group of tools is a pack."""

    def __init__(self, folder, tools, crowd):
        self.folder = folder
        self.untouched = folder / "untouched"
        source = folder / "skills"
        for number, tool in enumerate(tools):
            group = source / tool.get("group", "loose")
            group.mkdir(parents=True, exist_ok=True)
            if "group" in tool:
                (group / "pack.yaml").write_text(f"pack: {to_json({'id': tool['group']})}")
            manifest = {"id": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
            manifest |= {"effect": "read", "dependencies": ["recorded"]}
            (group / f"{number}.yaml").write_text(f"skill: {to_json(manifest)}", "utf-8")
        if crowd:
            write(source / "crowd.jsonl", crowd)
        (folder / "recorded.py").write_text(IMPLEMENTATION)
        self._bindings = {tool["name"]: f"{folder / 'recorded.py'}:run" for tool in (*tools, *crowd)}
        with Deck(self.untouched) as deck:
            deck.add(source)
            deck.search("build the index")

    @contextmanager
    def copy(self, origin, name, player, selection):
        home = self.folder / name
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(origin, home)
        with Deck(home, bindings=self._bindings, dependencies={"recorded": player.result}, selection=selection) as deck:
            yield deck


def task_of(conversation):
    return int(re.search(r"\d+", conversation["id"])[0])


def in_one_deck(decks, tools, conversations, selection):
    player = Player(tools)
    with decks.copy(decks.untouched, "served", player, selection) as deck:
        for conversation in conversations:
            player.play(deck, conversation)
    return player


def with_no_history(decks, tools, conversations, selection):
    player = Player(tools)
    for conversation in conversations:
        with decks.copy(decks.untouched, "playing", player, selection) as deck:
            player.play(deck, conversation)
    return player


def with_logs(decks, tools, conversations, selection):
    """Each conversation is played on a deck that has served the tasks of the other folds, and nothing else."""
    tasks = sorted({task_of(conversation) for conversation in conversations})
    player = Player(tools)
    for fold in range(FOLDS):
        tested = tasks[fold::FOLDS]
        in_one_deck(decks, tools, [each for each in conversations if task_of(each) not in tested], selection)
        for conversation in conversations:
            if task_of(conversation) in tested:
                with decks.copy(decks.folder / "served", "playing", player, selection) as deck:
                    player.play(deck, conversation)
    return player


def figures(player, cost_of_all):
    share = 100 * statistics.mean(player.in_hand)
    return f"{share:.1f} | {player.cost / cost_of_all:.2f} | {statistics.mean(player.sizes):.1f}, {max(player.sizes)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("retrieval", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[None], help="values of `size`, instead of the default")
    options = parser.parse_args()
    print("| | size | No history: in hand, % | cost | skills: mean, most | With logs: in hand, % | cost | skills |")
    for row in options.rows:
        name, crowd_name = ROWS[row]
        tools = read(options.conversations / name / "tools.jsonl")
        conversations = read(options.conversations / name / f"{options.split}.jsonl")
        own = {tool["name"].casefold() for tool in tools}
        others = read(options.retrieval / crowd_name / "tools.jsonl") if crowd_name else []
        crowd = [tool for tool in others if tool["name"].casefold() not in own]
        with tempfile.TemporaryDirectory() as folder:
            decks = Decks(Path(folder), tools, crowd)
            playing = decks, [*tools, *crowd], conversations
            cost_of_all = in_one_deck(*playing, EVERYTHING).cost
            for size in options.sizes:
                selection = {"size": size} if size else {}
                first = figures(with_no_history(*playing, selection), cost_of_all)
                second = figures(with_logs(*playing, selection), cost_of_all)
                print(f"| {row} | {size or 'default'} | {first} | {second} |", flush=True)


if __name__ == "__main__":
    main()
