"""A clerk's requests to a shop's service desk. Some wait for the clerk or a manager, whose parts this script plays."""

import argparse
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from skilldeck import Deck

HERE = Path(__file__).parent
CLERK = {
    "user": "clerk",
    "grants": ["orders.read", "orders.refund", "sales.read", "tickets.read", "messages.send", "passwords.reset"],
}
# With no model to read a request, the call beside it is made directly.
REQUESTS = [
    ("Where is order A-17?", "get_order_status", {"order_id": "A-17"}),
    ("Which open tickets are the most urgent?", "ticket_digest", {}),
    ("2025 年第二季度的销售总额是多少？", "get_quarterly_sales", {"year": 2025, "quarter": 2}),
    ("Please refund order A-14.", "refund_order", {"order_id": "A-14"}),
    ("Tell mei@example.com: Refunded.", "send_message", {"email": "mei@example.com", "text": "Refunded."}),
    ("Reset the password of sam@example.com.", "reset_password", {"email": "sam@example.com"}),
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", help="Have this model choose the skills, such as local or ollama:qwen3.")
model = parser.parse_args().model

with closing(sqlite3.connect(HERE / "shop.db")) as connection:
    connection.executescript((HERE / "shop.sql").read_text("utf-8"))

with Deck(HERE / ".skilldeck", model, dependencies={"database": HERE / "shop.db"}) as deck:
    deck.add(HERE / "skills")
    for request, skill, arguments in REQUESTS:
        print(f"> {request}")
        run = deck.ask(request, **CLERK) if model else deck.call(skill, arguments, **CLERK)
        while run.status == "paused":
            for pending in run.pending:
                if pending.question:
                    print(f"(paused: the clerk says yes to “{pending.question}”)")
                    deck.answer(run.id, True, call=pending.key)
                else:
                    print(f"(paused: {pending.skill} {pending.arguments} needs approval, which the manager gives)")
                    deck.approve(run.id, call=pending.key, by="manager", grants=["refunds.approve"])
            run = deck.resume(run.id)
        if run.error:
            sys.exit(run.error.message)
        print(f"(called: {', '.join(call.skill for call in run.calls) or 'nothing'})\n{run.output}\n")
