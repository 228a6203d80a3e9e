"""What the saved prompt state gains on the starter model: the same question, first with an empty cache and then again.

uv run --extra local python benchmarks/starter.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from skilldeck.models.local.weights import cache_folder

QUESTION = "What is the date 3 days from now, and what was it 10 days ago?"


def ask(question, folder, cache):
    """Seconds for a whole `skilldeck ask`, from the start of its process, and what came of it."""
    command = [sys.executable, "-m", "skilldeck", "ask", question, "--json", "--model", "local"]
    environment = os.environ | {"SKILLDECK_CACHE": str(cache)}
    began = time.perf_counter()
    run = json.loads(subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE).stdout)
    return time.perf_counter() - began, ([(call["skill"], call["arguments"]) for call in run["calls"]], run["output"])


with tempfile.TemporaryDirectory() as scratch:
    ask("Hello", scratch, cache_folder())  # the download and the conversion are not measured
    cache = Path(scratch, "cache")
    cache.mkdir()
    (cache / "models").symlink_to(cache_folder() / "models")
    (first, said), (second, said_again) = (ask(QUESTION, scratch, cache) for _ in range(2))
    print(f"first {first:.1f} s, again {second:.1f} s: {second / first:.2f} of the time")
    print("the same calls and answer" if said == said_again else f"they differ:\n{said}\n{said_again}")
