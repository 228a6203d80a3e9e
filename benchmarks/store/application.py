"""An async application with a scripted model, which does what each line of its input names."""

import asyncio
import itertools
import json
import sys
import time

from skilldeck import Deck, skill
from skilldeck.testing import ScriptedModel, call

CONVERSATIONS, MESSAGES = 200, 2
WAITING_RUNS = 1000
TICK_SECONDS = 0.002

sessions = map(str, itertools.count())
waiting = []


@skill(effect="read", timeout=600)
async def order_status(order_id: str) -> str:
    """Look an order up."""
    return "shipped"


@skill(timeout=600)
async def pay(cents: int) -> str:
    """Pay."""
    return "paid"


@skill(effect="read", timeout=600)
async def wait() -> None:
    """Stands for a model that is thinking."""
    waiting.append(1)
    await asyncio.sleep(600)


class Orders:
    def __init__(self, deck):
        self._deck = deck.aio
        self._tasks = []
        self._longest = 0
        self._watching = False

    async def ask(self, session="one"):
        model = ScriptedModel(call("order_status", order_id="A-17"), "It has shipped.")
        run = await self._deck.ask("Where is order A-17?", session=session, model=model)
        assert run.status == "done" and run.calls[0].ok, run

    async def write(self):
        assert (await self._deck.call("pay", {"cents": 5})).status == "done"

    async def converse(self):
        async def conversation(session):
            for _ in range(MESSAGES):
                await self.ask(session)

        began = time.perf_counter()
        await asyncio.gather(*(conversation(next(sessions)) for _ in range(CONVERSATIONS)))
        return CONVERSATIONS * MESSAGES / (time.perf_counter() - began)

    async def begin_waiting(self):
        self._tasks = [asyncio.ensure_future(self._deck.call("wait")) for _ in range(WAITING_RUNS)]
        while len(waiting) < WAITING_RUNS:
            await asyncio.sleep(0.1)

    async def begin_watching(self):
        await self.ask()  # so that no import is taken for a stall
        self._watching = True
        self._tasks = [asyncio.ensure_future(self._tick()), asyncio.ensure_future(self._keep_asking())]

    async def longest_stall(self):
        self._watching = False
        await asyncio.gather(*self._tasks)
        return self._longest

    async def _tick(self):
        while self._watching:
            before = time.perf_counter()
            await asyncio.sleep(TICK_SECONDS)
            self._longest = max(self._longest, time.perf_counter() - before - TICK_SECONDS)

    async def _keep_asking(self):
        asks = []
        while self._watching:
            asks.append(asyncio.ensure_future(self.ask(next(sessions))))
            await asyncio.sleep(0.05)
        await asyncio.gather(*asks)


async def main():
    deck = Deck(sys.argv[1])
    deck.add(order_status, pay, wait)
    orders = Orders(deck)
    print("null", flush=True)
    while name := (await asyncio.to_thread(sys.stdin.readline)).strip():
        print(json.dumps(await getattr(orders, name)()), flush=True)


asyncio.run(main())
