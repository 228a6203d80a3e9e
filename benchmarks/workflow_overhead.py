"""What the workflow engine costs a step, with the journal on, and whether that stays flat as a loop grows.

    python benchmarks/workflow_overhead.py [--sizes 100 1000 10000] [--repeats 3]

The skill does nothing, so all the time is overhead: expressions, validation, the call path, the journal and the final
`Run`. Each figure is the process's CPU time in the best of the repeats. The peer is a LangGraph chain of nodes that do
nothing, with its in-memory checkpointer, which stores nothing on disk.
"""

import argparse
import os
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import TypedDict

from skilldeck import Deck, skill

CHAIN = 100
TARGET_MS = 1.0


@skill(effect="read")
async def async_read(n: int) -> int:
    """Do nothing."""
    return n


@skill(effect="read")
def sync_read(n: int) -> int:
    """Do nothing, in a thread."""
    return n


@skill(effect="write")
def sync_write(n: int) -> int:
    """Do nothing, with the ledger of writes forced to disk first."""
    return n


def per_step(work, steps, repeats):
    """Milliseconds of CPU time, and of wall time."""
    timings = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        work()
        timings.append((time.process_time() - cpu, time.perf_counter() - wall))
    return [min(each) * 1000 / steps for each in zip(*timings, strict=True)]


def measure(steps_yaml, arguments, expected, steps, repeats):
    with tempfile.TemporaryDirectory() as folder, Deck(Path(folder) / ".skilldeck") as deck:
        file = Path(folder) / "flow.yaml"
        file.write_text(f"workflow: {{ id: flow, input_schema: {{ n: integer }}, steps: [{steps_yaml}] }}")
        deck.add(async_read, sync_read, sync_write, file)
        deck.call("flow", {"n": 1})

        def work():
            run = deck.call("flow", arguments)
            assert (run.output, len(run.calls)) == (expected, steps + 1), run.error

        return per_step(work, steps, repeats)


def langgraph_chain(repeats):
    os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        n: int

    graph = StateGraph(State).add_sequence([(f"step{at}", lambda state: state) for at in range(CHAIN)])
    chain = graph.add_edge(START, "step0").compile(InMemorySaver())
    threads = iter(range(repeats))
    return per_step(
        lambda: chain.invoke({"n": 1}, {"recursion_limit": CHAIN + 1, "configurable": {"thread_id": next(threads)}}),
        CHAIN,
        repeats,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    def row(label, timing, remark=""):
        print(f"{label:<38}{timing[0]:>8.3f}{timing[1]:>9.3f}  {remark}", flush=True)
        return timing[0]

    print(f"{'ms a step':<38}{'CPU':>8}{'wall':>9}")
    chain = measure(", ".join(["sync_read"] * CHAIN), {"n": 1}, 1, CHAIN, options.repeats)
    worst = row(f"{CHAIN} steps in sequence, sync_read", chain)
    if find_spec("langgraph"):
        peer = langgraph_chain(options.repeats)
        row(f"{CHAIN} LangGraph nodes in sequence", peer, f"skilldeck takes {chain[0] / peer[0]:.2f} of its CPU time")
    for name in ("async_read", "sync_read", "sync_write"):
        loop, smallest = f"{{ for_each: range(n), skill: {name}, input: {{ n: '${{item}}' }} }}", None
        for size in options.sizes:
            timing = measure(loop, {"n": size}, list(range(size)), size, options.repeats)
            smallest = smallest or timing
            growth = f"{timing[0] / smallest[0]:.2f} of the cost at {options.sizes[0]:,}"
            worst = max(worst, row(f"for_each of {size:,}, {name}", timing, growth))
    print(f"The most CPU time a step is {worst:.3f} ms, {'within' if worst <= TARGET_MS else 'OVER'} {TARGET_MS:g} ms.")


if __name__ == "__main__":
    main()
