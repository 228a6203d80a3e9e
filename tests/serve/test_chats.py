"""The stock OpenAI client names no conversation, sends no key, and resends by itself."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import openai
import pytest
from support.proxy import Link
from support.service import running, until

from skilldeck import skill
from skilldeck.core.messages import Reply, ToolCall, ToolResult
from skilldeck.serve.chat.chores import is_chore


class Clerk:
    """A model and its skills. It never says what it was told, so only its history can hold that."""

    name = "test:clerk"

    def __init__(self):
        self.requests, self.paid, self.tickets, self.refunded = [], [], [], []
        self.may_think, self.may_pay = threading.Event(), threading.Event()
        self.may_think.set()
        self.may_pay.set()
        self.loses_receipts = False

    async def reply(self, request, on_text):
        self.requests.append(request)
        while not self.may_think.is_set():
            await asyncio.sleep(0.01)
        last = request.messages[-1]
        if not isinstance(last, ToolResult) and request.tools and (calls := self._calls(last.text, request)):
            return Reply(calls=tuple(ToolCall(f"c{len(self.requests)}{n}", *call) for n, call in enumerate(calls)))
        on_text("Done.")
        return Reply("Done.")

    def _calls(self, text, request):
        if text.startswith("Pay"):
            return [("pay", json.dumps({"amount": int(word)})) for word in text.split() if word.isdecimal()]
        if text.startswith("Open"):
            return [("open_ticket", "{}")]
        if text.startswith("Refund"):
            return [("refund", '{"ticket": "T-1"}')]
        return []

    def results_read(self):
        return [
            json.loads(each.content).get("result")
            for each in self.requests[-1].messages
            if isinstance(each, ToolResult)
        ]

    async def load(self):
        pass

    async def close(self):
        pass


@pytest.fixture
def clerk():
    return Clerk()


@pytest.fixture
def office(make_deck, clerk):
    @skill(timeout=60)
    def pay(amount: int) -> str:
        """Pay."""
        clerk.paid.append(amount)
        clerk.may_pay.wait(60)
        if clerk.loses_receipts:
            raise KeyError("receipt")
        return "paid"

    @skill()
    def open_ticket() -> str:
        """Open a ticket."""
        clerk.tickets.append(f"T-{len(clerk.tickets) + 1}")
        return clerk.tickets[-1]

    @skill(grounded=["ticket"])
    def refund(ticket: str) -> str:
        """Refund a ticket."""
        clerk.refunded.append(ticket)
        return "refunded"

    deck = make_deck(clerk, reminder=False)
    deck.add(pay, open_ticket, refund)
    with running(deck) as server:
        yield server
        clerk.may_pay.set()


@pytest.fixture
def connect(office):
    with ExitStack() as stack:

        def client(user="ann", url=office.url):
            return stack.enter_context(openai.OpenAI(base_url=f"{url}/v1", api_key=office.token(user).secret))

        yield client


def say(client, *texts, **options):
    """`texts` are the user's and the assistant's by turns."""
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return client.chat.completions.create(model="skilldeck", messages=messages, **options)


def statuses(office):
    return [run.status for run in office.service.deck.runs()]


@pytest.mark.parametrize("ends_first", [False, True], ids=["during the write", "after it"])
def test_a_resend_joins_the_first_run(either_database, office, connect, clerk, ends_first):
    clerk.may_pay.clear()
    with Link(office.url) as proxy, ThreadPoolExecutor() as pool:
        answer = pool.submit(say, connect(url=proxy.url), "Pay 5")
        until(lambda: clerk.paid)
        proxy.cut()
        proxy.restore()
        threading.Timer(0 if ends_first else 1.5, clerk.may_pay.set).start()
        assert answer.result().choices[0].message.content == "Done."
    assert (clerk.paid, statuses(office)) == ([5], ["done"])


def test_a_resend_of_an_answer_that_was_lost_on_its_way_gets_it(office, connect, clerk):
    clerk.may_pay.clear()
    with Link(office.url) as proxy, ThreadPoolExecutor() as pool:
        answer = pool.submit(say, connect(url=proxy.url), "Pay 5")
        until(lambda: clerk.paid)
        proxy.frozen = True
        clerk.may_pay.set()
        until(lambda: statuses(office) == ["done"])
        proxy.cut()
        proxy.restore()
        assert answer.result().choices[0].message.content == "Done."
    assert (clerk.paid, statuses(office)) == ([5], ["done"])


def test_a_client_that_leaves_stops_the_run_before_its_write(office, connect, clerk):
    clerk.may_think.clear()
    with say(connect(), "Pay 5", stream=True):
        until(lambda: clerk.requests)
    until(lambda: statuses(office) == ["cancelled"])
    assert clerk.paid == []


def test_a_write_under_way_ends_and_the_next_does_not_begin(office, connect, clerk):
    ann = connect()
    clerk.may_pay.clear()
    with say(ann, "Pay 5 and 6", stream=True):
        until(lambda: clerk.paid)
    database = office.service.store.database
    until(lambda: database.query("SELECT 1 FROM runs WHERE cancel_requested < 0"))
    clerk.may_pay.set()
    until(lambda: statuses(office) == ["cancelled"])
    assert clerk.paid == [5]
    say(ann, "Pay 5 and 6", "", "What happened?")
    assert clerk.results_read() == ["paid", None]


def test_try_again_meets_the_ledger(connect, clerk):
    ann, clerk.loses_receipts = connect(), True
    say(ann, "Pay 5")
    assert say(ann, "Pay 5", "Done.", "Pay 5 , try again").skilldeck["status"] == "paused"
    say(ann, "Pay 5")  # regenerated
    say(ann, "Pay 5", "An answer that the front end has changed.", "Pay 5 now")
    assert clerk.paid == [5]


def test_regenerating_repeats_no_write_and_asking_again_does(connect, clerk):
    ann, chat = connect(), ("Hi", "Done.", "Pay 5")
    say(ann, "Hi")
    say(ann, *chat)
    say(ann, *chat)
    assert clerk.paid == [5]
    say(ann, *chat, "Done.", "Pay 5")
    assert clerk.paid == [5, 5]
    say(ann, "Hi")  # a new chat, which goes the same way
    say(ann, *chat)
    assert clerk.paid == [5, 5, 5]


def test_a_chat_with_an_id_is_regenerated_from_its_first_message(connect, clerk):
    ann = connect()
    for chat_id in ("a", "a", "b"):
        say(ann, "Pay 5", extra_headers={"X-Chat-Id": chat_id})
    assert clerk.paid == [5, 5]


@pytest.mark.parametrize("stream", [False, True])
def test_a_grounded_follow_up_finds_its_earlier_result(connect, clerk, stream):
    ann = connect()
    list(say(ann, "Open a ticket", stream=stream))
    say(ann, "Open a ticket", "Done.\n", "Refund it")
    assert clerk.refunded == ["T-1"]


def test_an_edited_or_trimmed_history_is_the_history(connect, clerk):
    ann = connect()
    say(ann, "Hi")
    say(ann, "Hi", "Done.", "Open a ticket")
    say(ann, "Hi", "Done.", "Never mind")
    assert clerk.results_read() == [] and len(clerk.requests[-1].messages) == 3
    say(ann, "Open a ticket", "Done.", "Thanks")
    assert clerk.results_read() == ["T-1"]


def test_chats_that_begin_alike_share_no_history(connect, clerk):
    ann = connect()
    first, second = say(ann, "Open a ticket"), say(ann, "Open a ticket")
    assert first.id != second.id and clerk.tickets == ["T-1", "T-2"]
    say(ann, "Open a ticket", "Done.", "Which?")
    assert clerk.results_read() == []  # it could be either


def test_two_users_share_nothing(connect, clerk):
    ann = connect()
    say(ann, "Open a ticket", user="customer-1")
    say(connect("bob"), "Open a ticket", "Done.", "Which?", user="customer-1")
    assert clerk.results_read() == []
    say(ann, "Open a ticket", "Done.", "Which?", user="customer-2")
    assert clerk.results_read() == []
    say(ann, "Open a ticket", "Done.", "Which?", user="customer-1")
    assert clerk.results_read() == ["T-1"]


def test_a_second_message_waits_for_the_first_and_knows_what_it_did(connect, clerk):
    ann = connect()
    clerk.may_pay.clear()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(say, ann, "Pay 5")
        until(lambda: clerk.paid)
        threading.Timer(0.5, clerk.may_pay.set).start()
        say(ann, "Pay 5", "", "Hello?")
        first.result()
    assert clerk.results_read() == ["paid"]


def test_an_idempotency_key_says_what_is_one_request(connect, clerk):
    ann = connect()
    ids = [say(ann, "Pay 5", extra_headers={"Idempotency-Key": key}).id for key in ("k1", "k1", "k2")]
    assert ids[0] == ids[1] != ids[2] and clerk.paid == [5, 5]


def test_a_front_ends_own_prompt_gets_no_skills(connect, clerk):
    say(connect(), "### Task:\nName the themes.\n<chat_history>\nUSER: Pay 5\n</chat_history>")
    assert not clerk.requests[-1].tools


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write a concise title for this conversation in the given language.", True),
        ("Please generate a four to five word title summarizing our conversation.", True),
        ("Suggest 3-5 relevant follow-up questions based on the chat.", True),
        ("请为以上对话生成一个简短的标题", True),
        ("Create a ticket with a title that sums up this conversation", False),
        ("### Task:\nRespond to the user query using the provided context.\n<context>…</context>\nPay 5", False),
        ("根据这段对话创建一个工单，标题是退款", False),
    ],
)
def test_a_users_request_is_told_from_a_front_ends(text, expected):
    assert is_chore(text, []) == expected
