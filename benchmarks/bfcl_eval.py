"""Evals of a real model on cases from the Berkeley Function Calling Leaderboard.

    python benchmarks/bfcl_eval.py sample DATA WORK       a seeded sample of each set
    python benchmarks/bfcl_eval.py description DATA WORK  one skill, before and after its description is changed
    python benchmarks/bfcl_eval.py tune DATA WORK         `tune` on the same skill and cases

DATA holds the folders `bfcl` and `bfcl_irrelevance`, each with `tools.jsonl` and `dev.jsonl`. WORK keeps the decks and
the results: interrupt `sample` or `description` at any time, and the same command goes on where it stopped.
"""

import argparse
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck import Deck
from skilldeck.cli.eval_output import shift_text
from skilldeck.core.skill import Definition
from skilldeck.deck.inside import run_sync, runtime_of
from skilldeck.quality import evals
from skilldeck.quality.evals import Case, Report
from skilldeck.quality.evals.scoring import Marks
from skilldeck.quality.tune import tune as tune_skill


class Size(NamedTuple):
    cases: int
    tokens: int  # the longest reply


# Where nothing should be called, the first words of a reply settle the case.
SETS = {"bfcl_irrelevance": Size(60, 16), "bfcl": Size(40, 160)}

# Three skills whose descriptions all say that they find films, and how many cases of each to take.
CHANGED = "Movies_1_FindMovies"
CONFUSABLE = {CHANGED: 12, "Movies_3_FindMovies": 4, "Media_3_FindMovies": 4}
NEW_DESCRIPTION = (
    "Find the movies showing in cinemas in a city. Use whenever the user names a city or a theater to watch a movie "
    "in. Not for movies to watch online, or for a search by director or actor."
)


@contextmanager
def open_set(name: str, home: str, options: argparse.Namespace) -> Iterator[tuple[Deck, list[Case]]]:
    limits = {"max_output_tokens": SETS[name].tokens, "threads": options.threads, "timeout": 3600}
    settings = {"selection": {"size": options.hand}, "models": {options.model: limits}}
    with Deck(options.work / home, options.model, **settings) as deck:
        deck.add(options.data / name / "tools.jsonl")
        yield deck, evals.read_cases(runtime_of(deck).catalogs, [options.data / name / "dev.jsonl"])


def evaluate(deck: Deck, cases: list[Case], versions: dict[str, str]) -> Report:
    """An eval that has finished in this home is not run again."""
    runtime = runtime_of(deck)
    for earlier in evals.list_evals(runtime.database):
        if (earlier.status, earlier.models, earlier.cases) == ("done", [runtime.settings.model], len(cases)):
            report = evals.get_eval(runtime.database, earlier.id)
            if versions.items() <= {(each.skill, each.version) for each in report.results[0].skills}:
                return report
    return run_sync(deck, evals.Evaluation(runtime.ports, cases, evals.EvalOptions(versions=versions)).run())


def show(title: str, report: Report) -> None:
    result = report.results[0]
    print(f"{title} on {result.model}, {result.errors} cases unanswered")
    for question in Marks.__struct_fields__:
        print(f"  {question:10} {getattr(result.scores, question)}")
    print(f"  {result.scores.mean_tokens} tokens a case, {result.scores.median_seconds:.1f} s at the median")


def confusable_cases(cases: list[Case]) -> list[Case]:
    """The first single-call cases of each of the three, with all three in every hand."""
    return [
        replace(case, offered=tuple(CONFUSABLE))
        for skill_id, number in CONFUSABLE.items()
        for case in [case for case in cases if [call.skill for call in case.calls] == [skill_id]][:number]
    ]


def sample(options: argparse.Namespace) -> None:
    for name, size in SETS.items():
        with open_set(name, name, options) as (deck, cases):
            show(name, evaluate(deck, random.Random(0).sample(cases, size.cases), {}))


def description(options: argparse.Namespace) -> None:
    with open_set("bfcl", "description", options) as (deck, cases):
        old = deck.get(CHANGED)
        [new] = runtime_of(deck).add([Definition(replace(old, description=NEW_DESCRIPTION, version=""), review=True)])
        before, after = (evaluate(deck, confusable_cases(cases), {CHANGED: each.version}) for each in (old, new))
    show("before", before)
    show("after", after)
    [change] = evals.compare(before, after)
    for name, shift in {"all": change.overall, **change.skills}.items():
        print(f"{name}: {shift_text(shift)}")


def tune(options: argparse.Namespace) -> None:
    with open_set("bfcl", "tune", options) as (deck, cases):
        tuning = run_sync(deck, tune_skill(runtime_of(deck).ports, CHANGED, confusable_cases(cases), candidates=2))
    print(f"{tuning.failing} of {tuning.seen} cases failed, and {tuning.held_out} were held out")
    for candidate in tuning.candidates:
        print(
            f"{candidate.description}\n  own {shift_text(candidate.own)}\n  others {shift_text(candidate.neighbours)}"
        )
    print(f"won: {tuning.winner.description if tuning.winner else 'none'}")


def main() -> None:
    experiments = {"sample": sample, "description": description, "tune": tune}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--hand", type=int, default=3, help="skills dealt for a request")
    parser.add_argument("--threads", type=int, help="for a local model")
    options = parser.parse_args()
    experiments[options.experiment](options)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(130)
