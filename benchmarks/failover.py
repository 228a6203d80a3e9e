"""Two workers and 200 runs, with one worker killed for good midway and PostgreSQL restarted once.

    uv run python benchmarks/failover.py

Needs PostgreSQL and Temporal's command line. Each run looks, pays, and pays again. Every payment is a line in a file.
"""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.commands import Commands, write
from support.servers import PostgresServer, TemporalServer

from skilldeck import Deck

RUNS = 200
FILES = {
    "skills/shop.py": """
        import time
        from skilldeck import skill

        @skill(effect="read", timeout=60)
        def look(order: int) -> int:
            "Look at an order."
            time.sleep(0.2)
            return order

        @skill(timeout=60)
        def pay(order: int, part: int, ledger: str) -> str:
            "Pay a part of an order."
            with open(ledger, "a") as file:
                file.write(f"{order}/{part}\\n")
            time.sleep(0.5)
            return "paid"
    """,
    "skills/checkout.yaml": """
        workflow:
          id: checkout
          input_schema: { order: integer, ledger: string }
          steps:
            - skill: look
              input: { order: "${order}" }
            - skill: pay
              input: { order: "${order}", part: 1, ledger: "${ledger}" }
            - skill: pay
              input: { order: "${order}", part: 2, ledger: "${ledger}" }
    """,
}


async def run_with_faults(deck, ledger, doomed, postgres):
    async def after_payments(count, fault):
        while len(ledger.read_text().split()) < count:
            await asyncio.sleep(0.02)
        await asyncio.to_thread(fault)

    calls = [deck.aio.call("checkout", {"order": order, "ledger": str(ledger)}) for order in range(RUNS)]
    await asyncio.gather(*calls, after_payments(RUNS // 2, doomed.kill), after_payments(RUNS, postgres.restart))


def main():
    with tempfile.TemporaryDirectory() as scratch, PostgresServer() as postgres, TemporalServer() as temporal:
        folder = Path(scratch)
        settings = f'database = "{postgres.new_database()}"\n[temporal]\naddress = "{temporal.address}"\n'
        cli = Commands(write(folder, FILES | {"skilldeck.toml": settings, "ledger": ""}))
        cli("add", "skills")
        workers = [cli.start("worker", "--home", f"worker{number}", output=subprocess.DEVNULL) for number in range(2)]
        try:
            with Deck(folder / ".skilldeck") as deck:
                began = time.monotonic()
                asyncio.run(run_with_faults(deck, folder / "ledger", workers[0], postgres))
                seconds = time.monotonic() - began
                runs = [deck.trace(summary.id) for summary in deck.runs(2 * RUNS)]
        finally:
            for worker in workers:
                worker.kill()
        payments = Counter((folder / "ledger").read_text().split())

    endings = Counter(run.pending[0].reason if run.pending else run.status for run in runs)
    done = [run.calls[0].arguments["order"] for run in runs if run.status == "done"]
    lost = RUNS - endings["done"] - endings["outcome_unknown"]
    repeated = sum(count > 1 for count in payments.values())
    unpaid = sum(f"{order}/{part}" not in payments for order in done for part in (1, 2))
    print(f"{len(runs)} runs in {seconds:.0f} s: {dict(endings)}")
    print(f"lost: {lost}; writes: {payments.total()}, run twice: {repeated}, missing from a finished run: {unpaid}")
    sys.exit(bool(lost or repeated or unpaid))


main()
