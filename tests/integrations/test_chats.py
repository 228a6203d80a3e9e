"""The rule for writes in a hand-written loop, which names neither its chat nor its message."""

import json

import pytest

from skilldeck import skill
from skilldeck.integrations import ApprovalNeeded, Toolbox

ASKED = [{"role": "user", "content": "Pay the bill."}]


@pytest.fixture
def paid(deck):
    """The first payment of 13 fails after it was made."""
    log = []

    @skill
    def pay(amount: int) -> str:
        """Pay an amount."""
        log.append(amount)
        if log == [13]:
            raise KeyError("receipt")
        return "paid"

    deck.add(pay)
    return log


def paying(deck, messages, amount, call_id, **options):
    function = {"name": "pay", "arguments": json.dumps({"amount": amount})}
    reply = {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]}
    return messages + Toolbox(deck, **options).execute(reply, messages)


@pytest.mark.parametrize("session", [None, "s1"])
def test_an_equal_write_is_made_once_for_each_message(deck, paid, session):
    messages = paying(deck, paying(deck, ASKED, 5, "c0", session=session), 5, "c1", session=session)
    assert paid == [5] and "already made" in messages[-1]["content"]
    paying(deck, messages + ASKED, 5, "c2", session=session)
    assert paid == [5, 5]


def test_chats_that_begin_alike_stay_apart_though_their_calls_have_one_id(deck, paid):
    in_doubt, other = paying(deck, ASKED, 13, "call_0"), paying(deck, ASKED, 13, "call_0")
    paying(deck, other, 14, "call_1")
    with pytest.raises(ApprovalNeeded):
        paying(deck, in_doubt, 15, "call_1")
    assert paid == [13, 13, 14]


def test_a_doubt_outlasts_the_first_message_of_a_trimmed_history(deck, paid):
    messages = paying(deck, [{"role": "user", "content": "Hello."}, *ASKED], 13, "c0")
    with pytest.raises(ApprovalNeeded):
        paying(deck, [*messages[1:], {"role": "user", "content": "Again."}], 13, "c1")


def test_a_reply_that_is_executed_twice_writes_once(deck, paid):
    for _ in range(2):
        paying(deck, ASKED, 5, "call_Xk3Jd82LmQp0Zr7TbVn5Ye1A")
    assert paid == [5]
    paying(deck, ASKED, 5, "call_Xk3Jd82LmQp0Zr7TbVn5Ye1A", user="another")
    assert paid == [5, 5]
