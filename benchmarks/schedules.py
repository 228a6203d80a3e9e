"""Many random schedules of messages, decisions and mishaps, against the invariants in tests/support/schedules.py.

    uv run python benchmarks/schedules.py [--seeds FIRST LAST]

Each seed gives 500 schedules. It then takes out the ledger, and the fence,
and counts the schedules until a write is made twice.
"""

import argparse
import logging
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import seed
from hypothesis.stateful import run_state_machine_as_test

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.schedules import Shop, options, take_out_the_fence, take_out_the_ledger

BATCH = 500

totals = Counter()


class CountedShop(Shop):
    def close(self):
        totals["schedules"] += 1
        totals["runs"] += len(self.operator.runs(1000))
        totals["writes"] += self.made.total()
        totals["decisions"] += self.approved.total() + len(self.denied)
        totals["kills"] += len(self.retired)
        super().close()


def run_batch(number):
    run_state_machine_as_test(seed(number)(lambda: CountedShop()), settings=options(BATCH))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(1, 20), metavar=("FIRST", "LAST"))
    first, last = parser.parse_args().seeds
    logging.disable(logging.WARNING)
    for number in range(first, last + 1):
        run_batch(number)
        counts = ", ".join(f"{count:,} {name}" for name, count in totals.items())
        print(f"No invariant was broken up to seed {number}: {counts}", flush=True)
    for name, take_out in {"ledger": take_out_the_ledger, "fence": take_out_the_fence}.items():
        totals.clear()
        with pytest.MonkeyPatch.context() as patch, pytest.raises(AssertionError, match="was made twice"):
            take_out(patch)
            for number in range(first, last + 1):
                run_batch(number)
        print(f"Without the {name}, a write was made twice within {totals['schedules']:,} schedules.", flush=True)


main()
