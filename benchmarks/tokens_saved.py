"""Tokens sent after a long result, against sending that result whole.

    uv run python benchmarks/tokens_saved.py

Tokens are estimated as the runtime does: one for each CJK character, and one for every four others.
"""

import tempfile

from skilldeck import Deck, skill
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def orders() -> list:
    """All open orders."""
    return [{"id": f"A-{number}", "state": "packed", "cents": 100 * number} for number in range(1000)]


def tokens_after_the_result(**settings):
    with tempfile.TemporaryDirectory() as home, Deck(home, ScriptedModel(call("orders"), "Many."), **settings) as deck:
        deck.add(orders)
        return deck.ask("Which orders are open?").turns[1].usage.input_tokens


whole, shortened = tokens_after_the_result(limits={"result_tokens": 10**9}), tokens_after_the_result()
print(f"{whole:,} tokens with the result whole, and {shortened:,} shortened: {1 - shortened / whole:.1%} saved")
