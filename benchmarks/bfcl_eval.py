"""An eval of a real model on cases from the Berkeley Function Calling Leaderboard.

    python benchmarks/bfcl_eval.py DATA WORK [--cases 50] [--model local]

DATA holds the folders `bfcl` and `bfcl_irrelevance`, each with `tools.jsonl` and `dev.jsonl`. WORK keeps the decks and
the results: interrupt at any time, and the same command goes on where it stopped.
"""

import argparse
import random
import sys
from contextlib import suppress
from pathlib import Path

from skilldeck import Deck
from skilldeck.deck.inside import run_sync, runtime_of
from skilldeck.quality.evals import Evaluation, Report, get_eval, list_evals, read_cases
from skilldeck.quality.evals.scoring import Marks


def evaluate(data: Path, home: Path, options: argparse.Namespace) -> Report:
    settings = {"selection": {"size": options.hand}, "models": {options.model: {"max_output_tokens": options.tokens}}}
    with Deck(home, options.model, **settings) as deck:
        runtime = runtime_of(deck)
        for earlier in list_evals(runtime, 1):
            if earlier.status == "done" and (earlier.models, earlier.cases) == ([options.model], options.cases):
                return get_eval(runtime, earlier.id)
        deck.add(data / "tools.jsonl")
        cases = random.Random(0).sample(read_cases(runtime, [data / "dev.jsonl"]), options.cases)
        return run_sync(deck, Evaluation(runtime, cases).run())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--cases", type=int, default=50, help="drawn from each set, with the seed 0")
    parser.add_argument("--hand", type=int, default=3, help="skills dealt for a request")
    parser.add_argument("--tokens", type=int, default=160, help="the longest reply")
    options = parser.parse_args()
    for name in ("bfcl", "bfcl_irrelevance"):
        result = evaluate(options.data / name, options.work / name, options).results[0]
        scores = result.scores
        print(f"{name} on {result.model}, {result.errors} cases unanswered")
        for question in Marks.__struct_fields__:
            print(f"  {question:10} {getattr(scores, question)}")
        print(f"  {scores.mean_tokens} tokens a case, {scores.median_seconds:.1f} s at the median")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(130)
