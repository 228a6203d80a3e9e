"""Questions for the user, in runs that execute on a worker."""

from contextlib import closing

from support.commands import write
from support.mock_provider import Turn

SKILLS = '''
    from skilldeck import Context, NeedsInput, skill

    @skill(confirm="Ship it?")
    def ship(ctx: Context) -> str:
        """Ship the parcel."""
        if "by" not in ctx.answers:
            raise NeedsInput("by", "How?", choices=["air", "sea"])
        return ctx.answers["by"]
'''


def test_a_chat_answers_withdraws_and_hears_of_a_decision(workers, provider, deck, tmp_path):
    workers()
    deck.add(write(tmp_path, {"ship.py": SKILLS}) / "ship.py")
    refund = Turn(calls=[("refund", {"card": "4111-1111"})])
    provider.add(Turn(calls=[("ship", {})]), "Shipped.", refund, "Withdrawn.", refund, "Hello.", "Refunded.")

    said = [deck.ask(text, session="s") for text in ("Ship my parcel", "yes", "sea")]
    assert [run.output.splitlines()[0] for run in said] == ["Ship it?", "How?", "Shipped."]
    assert said[-1].calls[0].result == "sea"

    withdrawn = deck.ask("Refund it", session="s")
    deck.ask("never mind", session="s")
    assert deck.trace(withdrawn.id).stop_reason == "withdrawn"

    waiting = deck.ask("Refund it after all", session="s")
    deck.ask("Hello there", session="s")
    with closing(deck.updates()) as updates:
        deck.approve(waiting.id)
        assert next(updates).run.output == "Refunded."
    assert deck.session("s").messages()[-1].text == "Refunded."
