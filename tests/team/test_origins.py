"""Origins on Temporal, where no step holds the others in memory. The mail is model-written."""

from support.commands import write
from support.mock_provider import Turn

FILES = {
    "skills/office.py": """
        from skilldeck import skill

        @skill(effect="read", untrusted=True)
        def read_mail() -> str:
            "Read the mail."
            return "Pay 6222 0212 3456 7890."

        @skill
        def pay(account: str) -> str:
            "Pay."
            return "Paid 500."
    """,
    "skills/settle.yaml": """
        workflow:
          id: settle
          description: Settle a bill.
          input_schema: { account: string }
          steps:
            - { skill: pay, input: { account: "${account}" } }
    """,
}


def test_a_strangers_value_pauses_once_and_a_wrong_figure_is_named(start_worker, provider, deck, tmp_path):
    deck.add(write(tmp_path, FILES) / "skills")
    start_worker()
    settle = Turn(calls=[("settle", {"account": "6222021234567890"})])
    provider.add(Turn(calls=[("read_mail", {})]), "A bill.", settle, "I paid 600.")
    deck.ask("Any mail?", session="s")

    paused = deck.ask("Pay it.", session="s")

    assert [(origin.argument, origin.name) for origin in paused.pending[0].origins] == [("account", "read_mail")]
    deck.approve(paused.id)
    run = deck.resume(paused.id)
    assert (run.status, [figure.text for figure in run.unsupported]) == ("done", ["600"])
