"""Two workers and 200 runs, with one worker killed for good midway and PostgreSQL restarted once.

    uv run python benchmarks/failover.py

Needs PostgreSQL and Temporal's command line. Each run looks, pays, and pays again. Every payment is a line in a file.
The worker is killed at the worst moment: a payment is made, and not yet on record.
"""

import asyncio
import math
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.commands import Commands, write
from support.servers import PostgresServer, TemporalServer

from skilldeck import Deck

RUNS = 200
FILES = {
    "skills/shop.py": """
        import os
        import signal
        import time
        from pathlib import Path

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
            if len(Path(ledger).read_text().split()) >= float(os.environ["KILLED_AT_PAYMENT"]):
                os.kill(os.getpid(), signal.SIGKILL)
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


async def run_all(deck, ledger, postgres):
    async def restart_midway():
        while len(ledger.read_text().split()) < RUNS:
            await asyncio.sleep(0.02)
        await asyncio.to_thread(postgres.restart)
        print("PostgreSQL was restarted.", file=sys.stderr)

    patient = {"seconds": 3600}  # all start at once, and may queue for long on a small machine
    orders = ({"order": order, "ledger": str(ledger)} for order in range(RUNS))
    await asyncio.gather(*(deck.aio.call("checkout", order, limits=patient) for order in orders), restart_midway())


def start_worker(cli, name, killed_at):
    cli.environment = {"KILLED_AT_PAYMENT": str(killed_at)}
    return cli.start("worker", "--home", name, output=subprocess.DEVNULL)


def main():
    with tempfile.TemporaryDirectory() as scratch, PostgresServer() as postgres, TemporalServer() as temporal:
        folder = Path(scratch)
        settings = f'database = "{postgres.new_database()}"\n[temporal]\naddress = "{temporal.address}"\n'
        cli = Commands(write(folder, FILES | {"skilldeck.toml": settings, "ledger": ""}))
        cli("add", "skills")
        workers = [start_worker(cli, "doomed", RUNS // 2), start_worker(cli, "survivor", math.inf)]
        try:
            with Deck(folder / ".skilldeck") as deck:
                asyncio.run(run_all(deck, folder / "ledger", postgres))
                runs = [deck.trace(summary.id) for summary in deck.runs(2 * RUNS)]
            assert [worker.poll() for worker in workers] == [-signal.SIGKILL, None]
        finally:
            for worker in workers:
                worker.kill()
        payments = Counter((folder / "ledger").read_text().split())

    endings = Counter(run.pending[0].reason if run.pending else run.status for run in runs)
    done = [run.calls[0].arguments["order"] for run in runs if run.status == "done"]
    lost = RUNS - endings["done"] - endings["outcome_unknown"]
    repeated = sum(count > 1 for count in payments.values())
    unpaid = sum(f"{order}/{part}" not in payments for order in done for part in (1, 2))
    print(f"{len(runs)} runs: {dict(endings)}")
    print(f"lost: {lost}; writes: {payments.total()}, run twice: {repeated}, missing from a finished run: {unpaid}")
    sys.exit(bool(lost or repeated or unpaid))


main()
