"""The CPU that indexing for search adds to a plain request: `python benchmarks/indexing_cost.py [POSTGRESQL_URL]`.

A scripted model answers at once, so this is the most that the share can be. Requests with and without take turns.
"""

import random
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

from skilldeck import Deck
from skilldeck.store import claims
from skilldeck.store.journal import Journal
from skilldeck.testing import ScriptedModel

REQUESTS = 1280  # of each. SQLite indexes 128 runs at a time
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


def without_indexing():
    return mock.patch.object(Journal, "_release", lambda self, ended, ending: claims.release(ended))


def cpu_of_request(deck, request, answer, setting):
    model, text = ScriptedModel(answer.format(random.randrange(24))), request.format(random.randrange(10**6))
    with setting():
        began = time.process_time()
        deck.ask(text, model=model)
        return (time.process_time() - began) * 1e6


def main(url=None):
    with tempfile.TemporaryDirectory() as folder, Deck(Path(folder) / "home", database=url) as deck:
        cpu_of_request(deck, *TEXTS["English"], nullcontext)  # imports
        for language, texts in TEXTS.items():
            indexed = bare = 0
            for _ in range(REQUESTS):
                indexed += cpu_of_request(deck, *texts, nullcontext) / REQUESTS
                bare += cpu_of_request(deck, *texts, without_indexing) / REQUESTS
            print(f"{language}: {indexed:.0f} µs against {bare:.0f} µs, {indexed / bare:.2f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
