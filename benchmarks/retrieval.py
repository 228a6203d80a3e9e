"""Recall@10 of `Deck.search` on public tool-retrieval sets, beside plain FTS5 in the same run.

    python benchmarks/retrieval.py DATA [--split dev] [--rows base semantic learning chinese] [--sets bfcl seal]

DATA holds a folder for each set, with tools.jsonl ({"name", "description", "parameters"}) and SPLIT.jsonl
({"query", "tools"}). A set with a train.jsonl is used for learning. docs/reference/selection.md names the sources.
"""

import argparse
import json
import random
import shutil
import sqlite3
import statistics
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from skilldeck import Deck
from skilldeck.deck.inside import runtime_of
from skilldeck.host.learning import learn
from skilldeck.selection.words import CJK, parts, words

SETS = ("bfcl", "toole", "toole_multi", "seal", "acebench_zh")
ROWS = ("base", "semantic", "learning", "chinese")
LIMIT = 10
VECTORS_FILE = "vectors-1.db"


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


@contextmanager
def deck_of(tools, vectors=None, **selection):
    """`vectors` is a file that carries embeddings from one deck to the next."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        with Deck(home=home, selection=selection) as deck:
            if vectors and vectors.exists():
                shutil.copy(vectors, home / VECTORS_FILE)
            try:
                deck.add(write(Path(folder, "tools.jsonl"), tools))
                yield deck
            finally:
                if vectors and (home / VECTORS_FILE).exists():
                    shutil.copy(home / VECTORS_FILE, vectors)


def searcher(deck):
    return lambda text: [skill.id for skill in deck.search(text, LIMIT)]


@contextmanager
def fts5(tools):
    """SQLite's own BM25 over name, description and schema, with identifiers split and each CJK character a word."""

    def spaced(text):
        return CJK.sub(r" \g<0> ", " ".join(part for word in words(text) for part in parts(word)))

    def search(text):
        terms = " OR ".join(f'"{word}"' for word in dict.fromkeys(spaced(text).split())) or '""'
        sql = "SELECT rowid FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 2, 1, 0.5) LIMIT ?"
        return [tools[number]["name"] for (number,) in database.execute(sql, (terms, LIMIT))]

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE tools USING fts5(name, description, schema, tokenize = porter)")
        for number, tool in enumerate(tools):
            texts = tool["name"], tool["description"], json.dumps(tool["parameters"], ensure_ascii=False)
            sql = "INSERT INTO tools (rowid, name, description, schema) VALUES (?, ?, ?, ?)"
            database.execute(sql, (number, *map(spaced, texts)))
        yield search


def report(name, method, search, queries):
    """The mean share of a request's right tools that are found, with its standard error."""
    shares = [len(set(query["tools"]) & set(search(query["query"]))) / len(set(query["tools"])) for query in queries]
    error = statistics.stdev(shares) / len(shares) ** 0.5
    print(f"{name:12} {method:56} {100 * statistics.mean(shares):5.1f} ± {100 * error:.1f}", flush=True)


def learning(name, tools, queries, train, label, vectors, semantic):
    """Log the requests of every second skill, and then of the others. Each comes from a user of its own."""
    train = random.Random(0).sample(train, len(train))
    first = {tool["name"] for tool in tools[::2]}
    halves = {
        "logged half": [query for query in queries if first.issuperset(query["tools"])],
        "unlogged half": [query for query in queries if first.isdisjoint(query["tools"])],
    }
    with deck_of(tools, vectors, semantic=semantic, learn=True) as deck:

        def log(wanted):
            for number, row in enumerate(train):
                if skills := list(filter(wanted, row["tools"])):
                    learn(runtime_of(deck).database, f"run {number}", f"user {number}", row["query"], (), skills)

        for half, asked in halves.items():
            report(name, f"{label}, {half}, before any logs", searcher(deck), asked)
        log(lambda tool: tool in first)
        for half, asked in halves.items():
            report(name, f"{label}, {half}", searcher(deck), asked)
        log(lambda tool: tool not in first)
        report(name, f"{label}, all logged", searcher(deck), queries)


def in_english(tool):
    """A tool of a Chinese set with only what its authors wrote in English: its name and its parameters' names."""
    names = [name for name in tool["parameters"].get("properties", {}) if name.isascii()]
    return {
        "name": tool["name"],
        "description": " ".join(part for word in words(tool["name"]) for part in parts(word)),
        "parameters": {"type": "object", "properties": {name: {"type": "string"} for name in names}},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--model", help="an embedding model, instead of the default ones")
    parser.add_argument("--vectors", type=Path, help="a file that keeps embeddings from run to run")
    options = parser.parse_args()
    semantic = options.model or True
    for name in options.sets:
        folder = options.data / name
        tools, queries = read(folder / "tools.jsonl"), read(folder / f"{options.split}.jsonl")
        if "base" in options.rows:
            with fts5(tools) as search:
                report(name, "FTS5", search, queries)
            with deck_of(tools) as deck:
                report(name, "base install", searcher(deck), queries)
        if "semantic" in options.rows:
            with deck_of(tools, options.vectors, semantic=semantic) as deck:
                report(name, "semantic", searcher(deck), queries)
        if "learning" in options.rows and (folder / "train.jsonl").exists():
            train = read(folder / "train.jsonl")
            learning(name, tools, queries, train, "base with learning", None, False)
            learning(name, tools, queries, train, "semantic with learning", options.vectors, semantic)
        if "chinese" in options.rows and name.endswith("_zh"):
            english = [in_english(tool) for tool in tools if tool["name"].isascii()]
            asked = [query for query in queries if all(tool.isascii() for tool in query["tools"])]
            with fts5(english) as search:
                report(name, "English skills, FTS5", search, asked)
            for label, setting in (("base install", False), ("semantic", semantic)):
                with deck_of(english, options.vectors, semantic=setting) as deck:
                    report(name, f"English skills, {label}", searcher(deck), asked)


if __name__ == "__main__":
    main()
