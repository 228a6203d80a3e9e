"""Many random schedules of messages, decisions and mishaps, against the invariants in tests/support/schedules.py.

    uv run python benchmarks/schedules.py [--schedules 10000]

It then takes out the ledger, and the fence, and counts the schedules until a write is made twice.
"""

import argparse
import logging
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis.stateful import run_state_machine_as_test

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.schedules import Shop, options, take_out_the_fence, take_out_the_ledger

totals = Counter()


class CountedShop(Shop):
    def close(self):
        totals["schedules"] += 1
        totals["runs"] += len(self.operator.runs(1000))
        totals["writes"] += self.made.total()
        totals["decisions"] += self.approved.total() + len(self.denied)
        totals["kills"] += len(self.retired)
        if totals["schedules"] % 500 == 0:
            print(dict(totals), file=sys.stderr, flush=True)
        super().close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=10_000)
    schedules = parser.parse_args().schedules
    logging.disable(logging.WARNING)
    run_state_machine_as_test(CountedShop, settings=options(schedules))
    print("No invariant was broken:", ", ".join(f"{count:,} {name}" for name, count in totals.items()))
    for name, take_out in {"ledger": take_out_the_ledger, "fence": take_out_the_fence}.items():
        totals.clear()
        with pytest.MonkeyPatch.context() as patch, pytest.raises(AssertionError, match="was made twice"):
            take_out(patch)
            run_state_machine_as_test(CountedShop, settings=options(schedules))
        print(f"Without the {name}, a write was made twice within {totals['schedules']:,} schedules.")


main()
