"""What rules and hooks cost a call, and what a skill that has none pays for them.

    python benchmarks/rules_overhead.py [--calls 20] [--rounds 100]

The skill and its rules do nothing. The cases take turns, and each figure is the median of the rounds' CPU time. The
baseline is the same code with the chain's three points for rules and hooks taken out.
"""

import argparse
import asyncio
import cProfile
import statistics
import tempfile
import time
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from skilldeck import Deck, skill
from skilldeck.host.guarding import Guards
from skilldeck.host.local import LocalHost

BASELINE = "with no place for rules"


async def passes(yuan: int) -> None:
    pass


async def sees(call: object) -> None:
    pass


async def unchanged(guards: Guards, key: str, call: object, *outcome: Any) -> Any:
    return outcome[0] if outcome and outcome[0] is not None else call


def without_guards() -> ExitStack:
    stack = ExitStack()
    stack.enter_context(patch.multiple(Guards, once_prepared=unchanged, after=unchanged, apply_to=lambda *_: False))
    stack.enter_context(
        patch.object(LocalHost, "_prepare_with_rules", lambda host, *rest: (host._prepare(*rest), None))
    )
    return stack


def deck_with(stack: ExitStack, settings: dict[str, Any] | None = None, **rules: Any) -> Deck:
    @skill(effect="read", **rules)
    async def work(yuan: int) -> int:
        """Do nothing."""
        return yuan

    deck = stack.enter_context(Deck(stack.enter_context(tempfile.TemporaryDirectory()), **settings or {}))
    deck.add(work)
    return deck


async def microseconds(deck: Deck, calls: int) -> float:
    started = time.process_time()
    for yuan in range(calls):
        run = await deck.aio.call("work", {"yuan": yuan})
        assert run.output == yuan, run.error
    return (time.process_time() - started) / calls * 1e6


def functions_called(deck: Deck, calls: int) -> float:
    """Unlike a time, this does not depend on what else the machine is doing."""
    with cProfile.Profile() as profile:
        asyncio.run(microseconds(deck, calls))
    return sum(entry.callcount for entry in profile.getstats()) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    with ExitStack() as stack:
        for_others = {"rules": {f"other_{number}_*": {"approval": True} for number in range(100)}}
        decks = {
            BASELINE: deck_with(stack),
            "the same again (noise)": deck_with(stack),
            "no rules": deck_with(stack),
            "no rules, 100 tables for others": deck_with(stack, for_others),
            "an expression": deck_with(stack, approval="yuan < 0"),
            "a check": deck_with(stack, check=passes),
            "two hooks": deck_with(stack),
        }
        decks["two hooks"].hook(before=sees, after=sees)
        unguarded = list(decks)[:2]
        times: dict[str, list[float]] = {name: [] for name in decks}
        for _ in range(options.rounds + 1):
            for name, deck in decks.items():
                with without_guards() if name in unguarded else ExitStack():
                    times[name].append(asyncio.run(microseconds(deck, options.calls)))
        counts = {}
        for name, deck in decks.items():
            with without_guards() if name in unguarded else ExitStack():
                counts[name] = functions_called(deck, options.calls)
    for name, measured in times.items():
        ratios = [mine / base for mine, base in zip(measured[1:], times[BASELINE][1:], strict=True)]
        spent, ratio = statistics.median(measured[1:]), statistics.median(ratios)
        print(f"{name:34}{spent:7.0f} µs {ratio:6.2f}× {counts[name]:7.0f} function calls")


if __name__ == "__main__":
    main()
