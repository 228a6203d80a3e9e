"""The skills of a shop's service desk."""

import hashlib
import secrets
import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from skilldeck import ClientError, skill

URGENCIES = ("high", "normal", "low")


def query(database: str, sql: str, *parameters: object) -> list[dict]:
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql, parameters)]


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


@skill(effect="read", dependencies=["database"], permissions=["orders.read"], grounded=["order_id"])
def get_order_status(order_id: str, database: str) -> dict:
    """Returns an order's status, date and amount. Use when the user asks where an order is. Not for refunds.

    Args:
        order_id: The order's id, such as A-12, only from the user's words.
    """
    for order in query(database, "SELECT * FROM orders WHERE id = ?", order_id):
        return {"id": order_id, "status": order["status"], "placed": order["placed"], "amount": money(order["cents"])}
    raise ClientError(f"There is no order {order_id}.", "Ask the user to check the id.")


@skill(effect="read", dependencies=["database"], permissions=["sales.read"])
def get_quarterly_sales(year: int, quarter: Annotated[int, Field(ge=1, le=4)], database: str) -> dict:
    """Returns a quarter's total sales, less refunds. Use when the user asks about revenue. Not for one order.
    If they name no quarter, ask which.

    Args:
        year: The calendar year, such as 2024.
        quarter: From 1 to 4, such as 1 for January to March.
    """
    months = f"{year}-{quarter * 3 - 2:02}", f"{year}-{quarter * 3:02}"
    sql = "SELECT cents FROM orders WHERE status <> 'refunded' AND substr(placed, 1, 7) BETWEEN ? AND ?"
    orders = query(database, sql, *months)
    return {"orders": len(orders), "total": money(sum(order["cents"] for order in orders))}


def is_refundable(order_id: str, database: str) -> None:
    """No manager is asked about a refund that could not be made."""
    if not query(database, "SELECT 1 FROM orders WHERE id = ? AND status <> 'refunded'", order_id):
        raise ClientError(f"Order {order_id} does not exist, or is already refunded.", "Look up its status.")


def is_large(order_id: str, database: str) -> bool:
    [order] = query(database, "SELECT cents FROM orders WHERE id = ?", order_id)
    return money(order["cents"]) > 50


@skill(
    effect="write",
    check=is_refundable,
    approval=is_large,
    approver="refunds.approve",
    dependencies=["database"],
    permissions=["orders.refund"],
    grounded=["order_id"],
)
def refund_order(order_id: str, database: str) -> dict:
    """Refunds a whole order and returns the amount. Use when the user asks for a refund. Not for an order's status.

    Args:
        order_id: The order's id, such as A-12, only from the user's words.
    """
    sql = "UPDATE orders SET status = 'refunded' WHERE id = ? AND status <> 'refunded' RETURNING cents"
    for order in query(database, sql, order_id):
        return {"id": order_id, "refunded": money(order["cents"])}
    raise ClientError(f"Order {order_id} has just been refunded by someone else.")


def is_a_customer(email: str, database: str) -> None:
    if not query(database, "SELECT 1 FROM customers WHERE email = ?", email):
        raise ClientError(f"No customer has the address {email}.", "Ask the user to check it.")


# A message cannot be taken back, and sending it again sends two. So it is a `write`, which its sender sees first.
@skill(
    effect="write",
    check=is_a_customer,
    confirm="Send this to ${email}? ${text}",
    dependencies=["database"],
    permissions=["messages.send"],
    grounded=["email"],
)
def send_message(email: str, text: str, database: str) -> dict:
    """Sends a customer a message and returns its number. Use when the user asks to write to one. Not for passwords.

    Args:
        email: The customer's address, such as mei@example.com, only from the user's words.
        text: The whole message, such as "Your parcel leaves today."
    """
    [sent] = query(database, "INSERT INTO outbox (email, text) VALUES (?, ?) RETURNING id", email, text)
    return {"message": sent["id"]}


# It hands an account to whoever reads the mail, so nobody does it alone. The new code never passes through a model.
@skill(
    effect="write",
    check=is_a_customer,
    approval=True,
    second_person=True,
    dependencies=["database"],
    permissions=["passwords.reset"],
    grounded=["email"],
)
def reset_password(email: str, database: str) -> dict:
    """Resets a customer's password and returns where its code went. Use when one cannot sign in. Not for other mail.

    Args:
        email: The customer's address, such as mei@example.com, only from the user's words.
    """
    code = secrets.token_urlsafe(16)
    with closing(sqlite3.connect(database)) as connection, connection:  # both, or neither
        digest = hashlib.sha256(code.encode()).hexdigest()
        connection.execute("UPDATE customers SET reset_digest = ? WHERE email = ?", (digest, email))
        connection.execute("INSERT INTO outbox (email, text) VALUES (?, ?)", (email, f"Your one-time code: {code}"))
    return {"code_sent_to": email}


@skill(effect="read", hidden=True, dependencies=["database"], permissions=["tickets.read"])
def get_open_tickets(database: str) -> list[dict]:
    """Returns every support ticket that is still open. Use as the first step of a digest."""
    return query(database, "SELECT id, opened, urgency, subject FROM tickets WHERE status = 'open'")


@skill(effect="read", hidden=True)
def sort_by_urgency(tickets: list[dict]) -> list[dict]:
    """Returns tickets with the most urgent first, and then the oldest. Use before they are summarised.

    Args:
        tickets: As get_open_tickets returns them.
    """
    return sorted(tickets, key=lambda ticket: (URGENCIES.index(ticket["urgency"]), ticket["opened"]))


@skill(effect="read", hidden=True)
def summarise_tickets(tickets: list[dict]) -> str:
    """Returns a count by urgency, and a line for each ticket. Use as the last step of a digest.

    Args:
        tickets: In the order in which to list them.
    """
    counts = Counter(ticket["urgency"] for ticket in tickets)
    heading = f"{len(tickets)} open: " + ", ".join(f"{counts[urgency]} {urgency}" for urgency in URGENCIES)
    return "\n".join([heading, *(f"#{t['id']} [{t['urgency']}] {t['subject']}" for t in tickets)])
