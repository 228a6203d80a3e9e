"""What selection costs as a deck grows, beside plain FTS5 and, if it is installed, tantivy in the same run.

    python benchmarks/selection_scale.py DATA [--sizes 5000 100000]

DATA is as for retrieval.py. A deck is drawn from all of its tools, English and Chinese. Past their number, each further
skill crosses two of them, so that words keep their real frequencies. The requests are the sets' own, each asked once.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from retrieval import SETS, fts5, read, write

from skilldeck import Deck
from skilldeck.core.skill import Skill
from skilldeck.deck.inside import runtime_of
from skilldeck.selection.entry import entry_for
from skilldeck.selection.query import parse

REQUESTS = 1000
OTHER_REQUESTS = 500
FTS5_REQUESTS = 100
MATCHES = 24
COMMAND_RUNS = 7


def tools_of(pool, size, chance):
    tools = chance.sample(pool, min(size, len(pool)))
    while len(tools) < size:
        first, second = chance.sample(pool, 2)
        description = f"{first['description']} {' '.join(second['description'].split()[-4:])[-30:]}"
        tools.append({**first, "name": f"{first['name'][:40]}_{len(tools)}", "description": description})
    return tools


def command(home, *arguments):
    """Wall seconds, CPU seconds and peak megabytes of one command."""
    # A child starts with its parent's peak memory, so a small process in between does the measuring.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    line = [sys.executable, "-c", measure, sys.executable, "-m", "skilldeck", *arguments, "--home", str(home)]
    wall, cpu, peak = map(float, subprocess.check_output(line).split())
    return wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10)


def percentiles(work, requests):
    spent = []
    for request in requests:
        start = time.process_time()
        work(request)
        spent.append(1000 * (time.process_time() - start))
    cuts = statistics.quantiles(spent, n=100)
    return f"CPU p50 {cuts[49]:.2f} ms, p95 {cuts[94]:.2f} ms, first {spent[0]:.0f} ms"


def tantivy_search(tools, folder):
    """The same terms with the same weights, so that only the engine differs."""
    import tantivy

    schema = tantivy.SchemaBuilder().add_text_field("terms", tokenizer_name="whitespace", index_option="freq").build()
    folder.mkdir()
    index = tantivy.Index(schema, path=str(folder))
    writer = index.writer(num_threads=1)
    for tool in tools:
        entry = entry_for(Skill(tool["name"], tool["description"], input_schema=tool["parameters"]))
        writer.add_document(tantivy.Document(terms=" ".join(entry.impacts)))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def weighted(term, weight):
        return tantivy.Query.boost_query(tantivy.Query.term_query(schema, "terms", term, "freq"), weight)

    def best(terms):
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, weighted(*term)) for term in terms])
        return searcher.search(query, MATCHES, count=False).hits

    def search(text):
        clauses = [list(clause.weights.items()) for clause in parse(text).clauses]
        whole = [term for clause in clauses for term in clause]
        return [best(terms) for terms in ([whole, *clauses] if len(clauses) > 1 else [whole])]

    return search


def measure(tools, requests, others, folder):
    """`others` are further requests, which no cache has seen."""
    home, empty, size = folder / "home", folder / "empty", len(tools)
    wall, cpu, peak = command(home, "add", str(write(folder / "tools.jsonl", tools)))
    stored = sum(path.stat().st_size for path in home.glob("search-*")) / 2**20
    print(f"{size:7} add             {wall:.1f} s, CPU {cpu:.1f} s, peak {peak:.0f} MB, index {stored:.0f} MB")

    command(empty, "add", "pack:builtin")
    runs = [[command(place, "search", text)[1] for place in (home, empty)] for text in requests[:COMMAND_RUNS]]
    full, bare = map(statistics.median, zip(*runs, strict=True))
    print(f"{size:7} search command  CPU {full:.3f} s, against {bare:.3f} s on a new deck: {full / bare:.2f}x")

    # A skill with no implementation is never offered.
    (folder / "unused.py").write_text("def run(**arguments): ...\n")
    bindings = dict.fromkeys((tool["name"] for tool in tools), f"{folder / 'unused.py'}:run")
    with Deck(home=home, bindings=bindings) as deck:
        print(f"{size:7} deck.select     {percentiles(deck.select, requests)}")
        search = partial(runtime_of(deck).index.search, limit=MATCHES)
        print(f"{size:7} index query     {percentiles(search, others)}")
        if len(deck.select(tools[0]["description"])) < 2:
            sys.exit("No hand was dealt, so the figure above means nothing.")
    if find_spec("tantivy"):
        print(f"{size:7} tantivy query   {percentiles(tantivy_search(tools, folder / 'tantivy'), others)}")
    with fts5(tools) as search:
        print(f"{size:7} FTS5 query      {percentiles(search, requests[:FTS5_REQUESTS])}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=(5000, 100_000))
    parser.add_argument("--split", default="dev")
    options = parser.parse_args()
    chance = random.Random(0)
    pool = {tool["name"].casefold(): tool for name in SETS for tool in read(options.data / name / "tools.jsonl")}
    asked = [row["query"] for name in SETS for row in read(options.data / name / f"{options.split}.jsonl")]
    requests = chance.sample(asked, min(REQUESTS, len(asked)))
    others = sorted(set(asked).difference(requests))
    others = random.Random(0).sample(others, min(OTHER_REQUESTS, len(others)))
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(tools_of(list(pool.values()), size, chance), requests, others, Path(folder))


if __name__ == "__main__":
    main()
