"""What the shop's assistant can do. Each rule is beside its skill, and holds whatever the model says."""

import sqlite3
from contextlib import closing
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from skilldeck import ClientError, Context, File, NeedsInput, skill

OrderId = Annotated[str, Field(description="The order's id, such as SO1234, from the user's words or list_orders.")]
ABOUT_AN_ORDER = {"dependencies": ["database"], "grounded": ["order_id"]}


def query(database: str, sql: str, *parameters: object) -> list[dict]:
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql, parameters)]


def in_yuan(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def own_order(order_id: str, ctx: Context, database: str) -> dict:
    """Another customer's order is refused in the same words as one that does not exist."""
    for order in query(database, "SELECT * FROM orders WHERE id = ? AND customer = ?", order_id, ctx.user_id):
        return order
    raise ClientError(f"This customer has no order {order_id}.", "Use list_orders.")


def is_own(order_id: str, ctx: Context, database: str) -> None:
    own_order(order_id, ctx, database)


def is_not_sent(order_id: str, ctx: Context, database: str) -> None:
    status = own_order(order_id, ctx, database)["status"]
    if status != "paid":
        raise ClientError(f"Order {order_id} is {status}, so it can no longer be changed.")


def is_refundable(order_id: str, yuan: Decimal, ctx: Context, database: str) -> None:
    """An order has one refund, so a large one cannot pass the manager in small parts."""
    order = own_order(order_id, ctx, database)
    if order["status"] != "delivered":
        raise ClientError(f"Order {order_id} is {order['status']}, so it cannot be refunded.")
    if yuan > in_yuan(order["cents"]):
        raise ClientError(f"Order {order_id} cost only {in_yuan(order['cents'])} yuan.")


@skill(effect="read", dependencies=["database"])
def list_orders(ctx: Context, database: str) -> list[dict]:
    """Returns the customer's orders, with price and status. Use when they ask about an order. Not for parcels."""
    orders = query(database, "SELECT * FROM orders WHERE customer = ?", ctx.user_id)
    return [
        {"id": order["id"], "item": order["item"], "yuan": in_yuan(order["cents"]), "status": order["status"]}
        for order in orders
    ]


# A courier writes this text, so an address or account that stands only here goes into no write unseen.
@skill(effect="read", check=is_own, untrusted=True, **ABOUT_AN_ORDER)
def track_parcel(order_id: OrderId, ctx: Context, database: str) -> dict:
    """Returns the courier's note on an order. Use when the customer asks where a parcel is. Not for prices."""
    ctx.progress("正在联系快递" if ctx.values.get("language") == "zh" else "Asking the courier")
    return {"note": own_order(order_id, ctx, database)["courier_note"]}


@skill(check=is_own, **ABOUT_AN_ORDER)
def report_damage(order_id: OrderId, photo: File, damage: str, database: str) -> dict:
    """Files a damage claim and returns its number. Use when the customer sends a photo of damage. Not for refunds.

    Args:
        photo: The photo that the customer attached.
        damage: What is broken, such as "the lid is cracked".
    """
    sql = "INSERT INTO claims (order_id, damage, photo) VALUES (?, ?, ?) RETURNING id"
    [claim] = query(database, sql, order_id, damage, photo.reference)
    return {"claim": claim["id"]}


@skill(
    check=is_not_sent,
    confirm={"en": "Cancel order ${order_id}?", "zh": "确定取消订单 ${order_id} 吗？"},
    **ABOUT_AN_ORDER,
)
def cancel_order(order_id: OrderId, database: str) -> dict:
    """Cancels an order and returns its status. Use when the customer no longer wants it. Not for delivered orders."""
    sql = "UPDATE orders SET status = 'cancelled' WHERE id = ? AND status = 'paid' RETURNING id"
    if not query(database, sql, order_id):
        raise ClientError(f"Order {order_id} has just been sent.")
    return {"status": "cancelled"}


@skill(
    check=is_refundable,
    approval="yuan > 500",
    approver="refunds.approve",
    second_person=True,
    **ABOUT_AN_ORDER,
)
def refund_order(
    order_id: OrderId, yuan: Annotated[Decimal, Field(gt=0, decimal_places=2)], ctx: Context, database: str
) -> dict:
    """Refunds a delivered order and returns the amount. Use when the customer wants money back. Not for unsent ones.

    Args:
        yuan: How much, such as 45.50. The order's whole price unless the customer names less.
    """
    cards = [card["name"] for card in query(database, "SELECT name FROM cards WHERE customer = ?", ctx.user_id)]
    if len(cards) > 1 and "card" not in ctx.answers:
        question = "退到哪张卡？" if ctx.values.get("language") == "zh" else "Which card should get the refund?"
        raise NeedsInput("card", question, choices=cards)
    card = ctx.answers.get("card", cards[0])
    with closing(sqlite3.connect(database)) as connection, connection:  # both, or neither
        connection.execute("INSERT INTO refunds VALUES (?, ?, ?)", (order_id, int(yuan * 100), card))
        connection.execute("UPDATE orders SET status = 'refunded' WHERE id = ?", (order_id,))
    return {"refunded": yuan, "card": card}


@skill(check=is_not_sent, dependencies=["database"], grounded={"order_id": True, "address": "user"})
def change_address(order_id: OrderId, address: str, database: str) -> dict:
    """Changes where an unsent order goes, and returns the address. Use when the customer gives one. Not for email.

    Args:
        address: The new address, such as "5 Sample Road", exactly as the customer wrote it.
    """
    query(database, "UPDATE orders SET address = ? WHERE id = ?", address, order_id)
    return {"address": address}


@skill(check=is_own, **ABOUT_AN_ORDER)
def send_invoice(order_id: OrderId, email: str, database: str) -> dict:
    """Emails an order's invoice and returns its number. Use when the customer wants a receipt. Not for refunds.

    Args:
        email: Where to send it, such as me@example.com, only from the user's words.
    """
    [invoice] = query(database, "INSERT INTO invoices (order_id, email) VALUES (?, ?) RETURNING id", order_id, email)
    return {"invoice": invoice["id"]}


@skill(effect="idempotent")
def talk_to_a_person(reason: str, ctx: Context) -> str:
    """Hands the chat to the staff and returns a receipt. Use when the customer asks for a person. Not for refunds.

    Args:
        reason: For the staff, such as "disputes a charge".
    """
    ctx.hand_off(reason)
    return "A member of the staff will answer here."
