"""What `lint` costs as a deck grows, beside `add` of the same file in the same run.

    python benchmarks/lint_speed.py DATA [--sizes 5000 10000]

DATA is as for retrieval.py, and decks are drawn as in selection_scale.py.
"""

import argparse
import random
import tempfile
from pathlib import Path

from retrieval import SETS, read, write
from selection_scale import command, tools_of


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=(5000, 10_000))
    options = parser.parse_args()
    pool = {tool["name"].casefold(): tool for name in SETS for tool in read(options.data / name / "tools.jsonl")}
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            file = str(write(Path(folder, "tools.jsonl"), tools_of(list(pool.values()), size, random.Random(0))))
            home = Path(folder, "home")
            _, adding, _ = command(home, "add", file)
            for label, targets in (("file", [file]), ("registry", [])):
                _, cpu, peak = command(home, "lint", *targets, "--json", "--ignore", "no-description")
                print(f"{size:7} lint {label:9} CPU {cpu:.1f} s, {cpu / adding:.2f}x add, peak {peak:.0f} MB")


if __name__ == "__main__":
    main()
