"""Rules and hooks on `skilldeck worker` processes."""

import pytest
from support.commands import write
from support.mock_provider import Turn

from skilldeck import SkilldeckError

FILES = {
    "skills/shop.py": """
        from skilldeck import ClientError, Context, skill

        def may_refund(order_id, ctx: Context):
            if order_id not in ctx.values["orders"]:
                raise ClientError("That order is not yours.")

        @skill(check=may_refund, approval=lambda yuan: yuan > 500)
        def refund(order_id: str, yuan: int) -> dict:
            "Refund an order."
            return {"refunded": yuan, "card": "6222"}
    """,
    "audit.py": """
        from pathlib import Path

        def note(text):
            with Path(__file__).with_name("audit.log").open("a") as log:
                print(text, file=log)

        def before(call):
            note(f"before {call.arguments['yuan']}")

        def after(call, result):
            note(f"{call.status} {call.arguments['yuan']}")
            return result and {"refunded": result["refunded"]}
    """,
}
SETTINGS = """
[hooks]
before = "audit.py:before"
after = "audit.py:after"

[rules."ref*"]
second_person = true
"""


def test_rules_and_hooks_hold_on_workers_and_across_their_restart(start_worker, provider, make_deck, tmp_path):
    settings = write(tmp_path, FILES) / "skilldeck.toml"
    settings.write_text(settings.read_text() + SETTINGS)
    deck = make_deck()
    deck.add(tmp_path / "skills")
    first = start_worker()
    calls = [("refund", {"order_id": order, "yuan": yuan}) for order, yuan in (("B", 800), ("A", 5), ("A", 900))]
    provider.add(Turn(calls=calls), "Done.")

    run = deck.ask("Refund them.", user="ann", context={"orders": ["A"]})
    assert [(pending.arguments["yuan"], pending.second_person) for pending in run.pending] == [(900, True)]
    first.terminate()
    assert first.wait() == 0
    start_worker()
    deck.approve(run.id, by="li", arguments={"yuan": 400})
    run = deck.resume(run.id)

    assert [call.result for call in run.calls] == [None, {"refunded": 5}, {"refunded": 400}]
    assert "An approver changed" in provider.requests[-1]["messages"][-1]["content"]
    log = (tmp_path / "audit.log").read_text().splitlines()
    assert log == ["refused 800", "before 5", "done 5", "before 400", "done 400"]


def test_a_hook_that_the_workers_would_lack_is_refused(on_temporal, deck):
    with pytest.raises(SkilldeckError, match=r"workers.*\[hooks\]"):
        deck.hook(before=lambda call: None)
