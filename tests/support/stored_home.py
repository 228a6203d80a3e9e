"""Makes the stored homes of the present format: `python tests/support/stored_home.py`, with `tests` on PYTHONPATH.

Run it once for each new format. The homes of released formats are never made again.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from support import unfinished_runs
from support.commands import Commands, write
from support.restoring import HOMES, KEY
from support.shop import case, evaluate

import skilldeck
from skilldeck import Deck, File
from skilldeck.store.format import FORMAT
from skilldeck.testing import ScriptedModel, call

PROJECT = {
    "skilldeck.toml": "",
    "skills/shop.py": '''
        from skilldeck import skill

        @skill(effect="read")
        def order(order_id: str) -> dict:
            """查询订单。"""
            return {"id": order_id, "state": "已发货", "scans": list(range(100))}

        @skill(approval=True, permissions=["refunds"])
        def refund(order_id: str) -> str:
            """Refund an order."""
            return f"refunded {order_id}"
    ''',
    "skills/cards.py": '''
        from skilldeck import Context, NeedsInput, skill

        @skill
        def pay_back(ctx: Context) -> str:
            """Pay money back to a card."""
            if "card" not in ctx.answers:
                raise NeedsInput("card", "退到哪张卡？", choices=["Visa", "Amex"])
            return f"{ctx.values['tenant']} paid to {ctx.answers['card']}"
    ''',
    "skills/login.py": "def login(password):\n    return len(password)\n",
    "skills/login.yaml": """
        skill:
          id: login
          description: Sign in.
          input_schema:
            password: { type: string, secret: true }
          entry: login.py:login
    """,
    "skills/give_back.yaml": """
        workflow:
          id: give_back
          input_schema:
            order_id: { type: string }
          steps:
            - { skill: order, output_var: found }
            - { skill: refund, input: { order_id: "${found.id}" } }
    """,
}


def fill(folder):
    with Deck(write(folder, PROJECT) / ".skilldeck") as deck:
        deck.sync(folder / "skills", name="first")
        deck.add(write(folder, {"skills/login.py": "def login(password):\n    return -1\n"}) / "skills")
        deck.rollback("login")
        model = ScriptedModel([call("order", '{"orderId": "A-17",}'), call("login", password="hunter22")], "已发货。")
        limits = {"result_tokens": 50, "preview_tokens": 30}
        asked = deck.ask("A-17 到哪了？ My password is hunter22", user="u1", session="s1", model=model, limits=limits)
        paused = deck.call("give_back", {"order_id": "A-17"}, grants=["refunds"])
        hold_conversations(deck)
    with Deck(folder / ".skilldeck", ScriptedModel(*[call("order", order_id="A-1"), "Here."] * 3)) as deck:
        evaluate(deck, [case(f"Where is A-{number}?", ("order", {"order_id": f"A-{number}"})) for number in (1, 2, 3)])
    return asked.id, paused.id


def hold_conversations(deck):
    receipt = File(b"teapot, 2", "receipt.txt")
    deck.ask("这是收据。", user="u2", session="staff", attachments=[receipt], model=ScriptedModel("收到。"))
    with_staff = deck.session("staff", user="u2")
    with_staff.hand_off("A damaged teapot.")
    with_staff.append("We will send another.", role="assistant")
    model = ScriptedModel(call("pay_back"))
    deck.ask("退了吧", user="u2", session="card", context={"tenant": "cn"}, idempotency_key="m1", model=model)


def keep(name, text, scratch):
    portable = text.replace(scratch, "/shop").replace(skilldeck.__path__[0], "/site-packages/skilldeck")
    (HOMES / name).write_text(portable + "\n", "utf-8")


def dump(folder):
    """With SQLite's own program, since Python's `iterdump` cannot write a full-text index."""
    return subprocess.check_output(["sqlite3", folder / ".skilldeck/deck.db", ".dump"], encoding="utf-8").strip()


def make_home():
    with tempfile.TemporaryDirectory() as scratch:
        folder, cli = Path(scratch), Commands(scratch)
        asked, paused = fill(folder)
        cli("mark", asked, "good")
        cli("token", "create", "u1", "--grant", "refunds")
        views = ["history login", "diff login 1.0.0 1.0.1", "runs", f"trace {asked}", f"trace {paused}"]
        views += ["cases", f"cases show {asked}", "eval --list", "eval --history", "token list"]
        views += ["releases", "sessions --user u2", "runs --text 收据"]
        shown = json.dumps({view: cli.json(*view.split()) for view in views}, ensure_ascii=False, indent=1)
        keep(f"format-{FORMAT}.json", shown, scratch)
        keep(f"format-{FORMAT}.sql", dump(folder), scratch)


def make_unfinished_runs():
    with tempfile.TemporaryDirectory() as scratch:
        unfinished_runs.fill(Path(scratch))
        keep(f"format-{FORMAT}-unfinished.sql", dump(Path(scratch)), scratch)


if __name__ == "__main__":
    os.environ["SKILLDECK_SECRET_KEY"] = KEY
    make_home()
    make_unfinished_runs()
