"""A small service desk whose skills stop for a person in each way."""

from skilldeck import Context, NeedsInput, skill
from skilldeck.testing import ScriptedModel

CHAT = {"user": "u1", "session": "s1"}


class Desk:
    def __init__(self, make_deck):
        self._make_deck = make_deck
        self.done = []
        self.model = None

    def open(self, *replies, **settings):
        """A new deck on the same home, as after a restart."""

        @skill(confirm={"en": "Cancel order ${order_id}?", "zh": "要取消订单 ${order_id} 吗？"})
        def cancel_order(order_id: str) -> str:
            """Cancel an order."""
            self.done.append(("cancel", order_id))
            return "cancelled"

        @skill(approval=True)
        def refund(order_id: str) -> str:
            """Refund an order."""
            self.done.append(("refund", order_id))
            return "refunded"

        @skill
        def pay(order_id: str, ctx: Context) -> str:
            """Pay for an order."""
            if "card" not in ctx.answers:
                raise NeedsInput("card", "Which card?", choices=["Visa", "Amex"])
            self.done.append(("pay", order_id, ctx.answers["card"]))
            return "paid"

        self.model = ScriptedModel(*replies)
        deck = self._make_deck(self.model, **settings)
        deck.add(cancel_order, refund, pay)
        return deck

    def last_read(self):
        """All that the model read in its latest request."""
        return "\n".join(getattr(each, "content", None) or each.text for each in self.model.requests[-1].messages)
