"""The CPU that indexing for search adds to a plain request: `python benchmarks/indexing_cost.py [POSTGRESQL_URL]`.

A scripted model answers at once, so this is the most that the share can be. Rounds with and without take turns.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from skilldeck import Deck
from skilldeck.store import claims
from skilldeck.store.journal import Journal
from skilldeck.testing import ScriptedModel

ROUNDS, REQUESTS = 7, 256  # SQLite indexes 128 runs at a time
TEXTS = {
    "English": (
        "Hello, where is my order SO{}? It should have arrived on Monday.",
        "Your order left our warehouse yesterday, and the carrier expects to deliver it tomorrow before {} o'clock.",
    ),
    "Chinese": (
        "你好，我的订单SO{}到哪了？说好周一送到的。",
        "您的订单昨天已经从仓库发出，快递预计明天{}点之前送达，请留意来电。",
    ),
}


def cpu_of_request(deck, request, answer):
    model = ScriptedModel(*(answer.format(random.randrange(24)) for _ in range(REQUESTS)))
    began = time.process_time()
    for _ in range(REQUESTS):
        deck.ask(request.format(random.randrange(10**6)), model=model)
    return (time.process_time() - began) / REQUESTS * 1e6


def main(url=None):
    with tempfile.TemporaryDirectory() as folder, Deck(Path(folder) / "home", database=url) as deck:
        for language, texts in TEXTS.items():
            indexed, bare = [], []
            for _ in range(ROUNDS):
                indexed.append(cpu_of_request(deck, *texts))
                with mock.patch.object(Journal, "_release", lambda self, ended, ending: claims.release(ended)):
                    bare.append(cpu_of_request(deck, *texts))
            with_index, without = statistics.median(indexed), statistics.median(bare)
            print(f"{language}: {with_index:.0f} µs against {without:.0f} µs, {with_index / without:.2f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
