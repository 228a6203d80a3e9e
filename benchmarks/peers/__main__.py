"""skilldeck beside its peers, against one loopback mock in another process.

    uv run python benchmarks/peers

Each library gets an environment of its own with only its base install, which is also how its size is measured.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
INSTALLS = {
    "skilldeck": [str(HERE.parent.parent)],
    "pydantic_ai": ["pydantic-ai-slim[openai]"],
    "openai_agents": ["openai-agents"],
    "langchain": ["langchain", "langchain-openai"],
    "bare": ["httpx2"],
}
PEERS = ("pydantic_ai", "openai_agents", "langchain")
LIBRARIES = ("skilldeck", "skilldeck_streaming", *PEERS, "bare")
# Skills, turns, calls a turn, repeats.
SMALL, WIDE, LONG = (10, 1, 3, 100), (200, 1, 3, 40), (10, 20, 1, 10)
ROWS = (
    ("3 parallel calls and an answer, 10 skills (ms)", SMALL, "later", 0.45),
    ("the same with 200 skills (ms)", WIDE, "later", 0.15),
    ("20 turns, 10 skills (ms)", LONG, "later", 0.40),
    ("cold start, from import to the first answer (ms)", SMALL, "first", 0.35),
    ("peak memory (MB)", SMALL, "memory", 0.80),
)
NO_TELEMETRY = {"LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1", "DO_NOT_TRACK": "1"}


def install(folder, packages):
    """Returns the megabytes of files installed, with bytecode, as pip would leave them."""
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    options = ["--quiet", "--compile-bytecode", "--refresh-package", "skilldeck"]
    subprocess.run(["uv", "pip", "install", *options, "--python", folder, *packages], check=True)
    return sum(file.stat().st_size for file in (folder / "lib").rglob("*") if file.is_file()) / 1e6


def measure(scratch, library, url, work):
    python = scratch / library.removesuffix("_streaming") / "bin/python"
    home = tempfile.mkdtemp(dir=scratch)  # a cold start includes creating the store and registering the skills
    command = [python, HERE / "client.py", library, url, home, *map(str, work)]
    done = subprocess.run(command, env=os.environ | NO_TELEMETRY, cwd=scratch, check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def print_row(label, figures, target):
    best = min(figures[peer] for peer in PEERS)
    share, streaming = figures["skilldeck"] / best, figures["skilldeck_streaming"] / best
    cells = [f"{figures[library]:.1f}" for library in LIBRARIES]
    verdict = f"{share:.2f} ({streaming:.2f})", f"{target:.2f}" + ("" if share <= target else ", MISSED")
    print("|", " | ".join([label, *cells, *verdict]), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="the median is taken over this many processes")
    rounds = parser.parse_args().rounds
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([sys.executable, HERE / "mock.py"], stdout=subprocess.PIPE, text=True) as mock,
    ):
        try:
            scratch, url = Path(folder), mock.stdout.readline().strip()
            sizes = {library: install(scratch / library, packages) for library, packages in INSTALLS.items()}
            samples = {(work, library): [] for work in (SMALL, WIDE, LONG) for library in LIBRARIES}
            for _ in range(rounds):  # interleaved, so that a busy moment hits all alike
                for (work, library), taken in samples.items():
                    taken.append(measure(scratch, library, url, work))
        finally:
            mock.kill()
    print("| Work |", " | ".join(LIBRARIES), "| share of the best peer (streaming) | target |")
    print("|---" * (len(LIBRARIES) + 3) + "|")
    for label, work, figure, target in ROWS:
        medians = {library: statistics.median(s[figure] for s in samples[work, library]) for library in LIBRARIES}
        print_row(label, medians, target)
    print_row("base install (MB)", sizes | {"skilldeck_streaming": sizes["skilldeck"]}, 0.60)


main()
