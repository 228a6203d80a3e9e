"""A write happens once: when models reword and repeat, callers click twice, and results are refused."""

import asyncio
import json
from datetime import datetime
from decimal import Decimal

import pytest
from support.commands import write

from skilldeck import ClientError, SkilldeckError, skill
from skilldeck.deck.inside import driver_of
from skilldeck.host.specs import call_spec
from skilldeck.store.journal import Journal
from skilldeck.store.sqlite import Sqlite
from skilldeck.testing import ScriptedModel, call

FLOWS = {
    "twice.yaml": """
        workflow:
          id: pay_each
          input_schema: { amounts: { type: array } }
          steps:
            - { for_each: "${amounts}", as: cents, concurrency: 2, skill: pay, input: { cents: "${cents}" } }
    """,
    "settle.yaml": """
        workflow:
          id: settle
          input_schema: { cents: { type: integer } }
          steps:
            - { skill: pay, input: { cents: "${cents}" } }
            - { skill: refund, input: { cents: "${cents}" } }
    """,
}


class Bank:
    def __init__(self):
        self.paid, self.refunded = [], []
        self.trouble = []  # raised by the next payments, after they have taken effect
        self.seconds = 0


@pytest.fixture
def bank(deck, tmp_path):
    bank = Bank()

    async def pay(cents: int, memo: str = "") -> str:
        """Pay."""
        bank.paid.append(cents)
        receipt = f"receipt {len(bank.paid)}"
        await asyncio.sleep(bank.seconds)
        if bank.trouble:
            raise bank.trouble.pop()
        return receipt

    @skill(approval=True)
    def refund(cents: int) -> str:
        """Refund."""
        bank.refunded.append(cents)
        return "refunded"

    deck.add(pay, refund, write(tmp_path / "flows", FLOWS))
    return bank


def ask(deck, *replies, session="s"):
    model = ScriptedModel(*replies, "over")
    return deck.ask("go", session=session, model=model), model


def told(model):
    return json.loads(model.requests[-1].messages[-1].content)


def test_an_equal_write_for_one_request_gets_the_first_result_and_is_told_so(either_database, deck, bank):
    run, model = ask(deck, call("pay", cents=5), call("pay", '{"cents": "5", "memo": ""}'))

    assert (bank.paid, [made.result for made in run.calls]) == ([5], ["receipt 1", "receipt 1"])
    assert "already made" in told(model)["note"]
    assert run.calls[1].notes == ["not run: the same write was made in this run"]
    ask(deck, call("pay", cents=5))
    assert bank.paid == [5, 5]  # the user has asked again


def test_a_repeatable_write_is_made_each_time(deck):
    rolls = iter(range(9))

    @skill(repeatable=True)
    def roll() -> int:
        """Roll a die."""
        return next(rolls)

    deck.add(roll)
    assert [made.result for made in ask(deck, [call("roll"), call("roll")])[0].calls] == [0, 1]


def test_a_write_that_said_nothing_happened_may_be_tried_again(deck, bank):
    bank.trouble.append(ClientError("The account is locked."))
    run, _ = ask(deck, call("pay", cents=5), call("pay", cents=5))
    assert [made.ok for made in run.calls] == [False, True]


def test_a_workflows_loop_runs_equal_items_but_the_workflow_runs_once(either_database, deck, bank):
    again = call("pay_each", amounts=[5, 5, 5])
    run, model = ask(deck, again, again)

    assert (run.status, bank.paid) == ("done", [5, 5, 5])
    assert len(told(model)["result"]) == 3
    assert "already made" in told(model)["note"]


@pytest.mark.parametrize(("name", "arguments"), [("pay", {"cents": 5}), ("pay_each", {"amounts": [5]})])
def test_a_double_click_waits_for_the_first_result(either_database, make_deck, deck, bank, name, arguments):
    bank.seconds = 0.3

    async def click_twice():
        return await asyncio.gather(*(deck.aio.call(name, arguments, session="s") for _ in range(2)))

    first, second = asyncio.run(click_twice())
    assert (bank.paid, first.status, second.output) == ([5], "done", first.output)


def test_one_who_waited_for_a_write_that_then_failed_is_asked(deck, bank):
    bank.seconds, bank.trouble = 0.2, [KeyError("receipt")]

    async def click_twice():
        return await asyncio.gather(*(deck.aio.call("pay", {"cents": 5}, session="s") for _ in range(2)))

    assert ([run.status for run in asyncio.run(click_twice())], bank.paid) == (["failed", "paused"], [5])


@pytest.mark.parametrize(
    "returned", [{"receipt": None}, {"receipt": "x" * 17_000_000}], ids=["off-schema", "too large"]
)
def test_a_write_whose_result_is_refused_has_happened(deck, returned):
    paid = []

    def pay() -> dict[str, str]:
        """Pay."""
        paid.append(1)
        return returned

    deck.add(pay)
    run, model = ask(deck, call("pay"), call("pay"))
    assert (run.status, paid) == ("done", [1])
    assert "has taken effect" in told(model)["error"]["message"]


def test_a_reworded_call_in_a_later_message_pauses_and_shows_both(either_database, deck, bank):
    bank.trouble.append(KeyError("receipt"))
    first, _ = ask(deck, call("pay", cents=5, memo="rent"))
    second, _ = ask(deck, call("pay", cents=5, memo="the rent"))

    [pending] = second.pending
    assert (pending.reason, pending.arguments["memo"], bank.paid) == ("outcome_unknown", "the rent", [5])
    assert [(each.run, each.arguments["memo"]) for each in pending.earlier] == [(first.id, "rent")]
    assert all(way in pending.explanation for way in ("`effect`", "`ClientError`", "idempotency key"))


def test_rewording_the_arguments_of_a_workflow_does_not_get_round_the_doubt(deck, bank):
    bank.trouble.append(KeyError("receipt"))
    run, _ = ask(deck, call("pay_each", amounts=[5]), call("pay_each", amounts=[2, 3]))
    assert (run.status, bank.paid) == ("paused", [5])


@pytest.mark.parametrize(("decision", "paid"), [("approve", [5, 6, 7]), ("deny", [5, 7])])
def test_one_answer_settles_a_doubt(either_database, deck, bank, decision, paid):
    bank.trouble.append(KeyError("receipt"))
    run, model = ask(deck, call("pay", cents=5), call("pay", cents=6))
    getattr(deck, decision)(run.id)
    assert deck.resume(run.id, model=model).status == "done"

    assert (ask(deck, call("pay", cents=7))[0].status, bank.paid) == ("done", paid)


def test_a_model_that_was_refused_a_repeat_cannot_reword_it_once_more(deck, bank):
    bank.trouble.append(KeyError("receipt"))
    run, model = ask(deck, *(call("pay", cents=5, memo=memo) for memo in "abc"))
    deck.deny(run.id)
    assert (deck.resume(run.id, model=model).status, bank.paid) == ("done", [5])


def test_approving_another_payment_does_not_approve_repeating_the_first(deck, bank):
    bank.trouble.append(KeyError("receipt"))
    run, model = ask(deck, call("pay", cents=5), call("pay", cents=6), call("pay", cents=5))
    deck.approve(run.id)
    assert (deck.resume(run.id, model=model).status, bank.paid) == ("paused", [5, 6])


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ({"amount": "5.00"}, {"amount": 5}, "paused"),
        ({}, {"memo": None}, "paused"),
        ({"tags": ["a", "b"]}, {"tags": ["b", "a"]}, "paused"),
        ({"at": "2027-01-01T10:00:00Z"}, {"at": "2027-01-01T18:00:00+08:00"}, "paused"),
        ({"amount": "5"}, {"amount": "5.01"}, "failed"),
        ({"memo": "007"}, {"memo": "7"}, "failed"),
    ],
)
def test_a_direct_call_pauses_only_for_equal_values(deck, first, second, status):
    def pay(amount: Decimal = Decimal(1), memo: str | None = None, at: datetime | None = None, tags: set[str] = ()):
        """Pay."""
        raise KeyError("receipt")

    deck.add(pay)
    deck.call("pay", first, session="s")
    assert deck.call("pay", second, session="s").status == status


@pytest.mark.parametrize(("decision", "refunded"), [("approve", [5]), ("deny", [])])
def test_a_call_that_is_made_twice_in_one_reply_is_one_question(deck, bank, decision, refunded):
    run, model = ask(deck, [call("refund", cents=5), call("refund", cents=5)])
    getattr(deck, decision)(run.id)
    assert (deck.resume(run.id, model=model).status, bank.refunded) == ("done", refunded)


@pytest.mark.parametrize(("name", "paid"), [("refund", []), ("settle", [5])])
def test_a_call_that_is_repeated_while_it_waits_is_one_question(either_database, deck, bank, name, paid):
    first, model = ask(deck, call(name, cents=5))
    second, second_model = ask(deck, call(name, cents=5))
    clicked = deck.call(name, {"cents": 5}, session="s")

    assert (second.status, clicked.error.kind) == ("done", "repeated")
    assert first.id in told(second_model)["error"]["message"]
    assert [run.id for run in deck.runs(status="paused")] == [first.id]
    deck.resume(deck.approve(first.id).id, model=model)
    assert (bank.paid, bank.refunded) == (paid, [5])


def test_a_second_click_on_approve_does_not_fall_on_the_next_refund(deck, bank):
    run, model = ask(deck, call("refund", cents=5), call("refund", cents=900))
    run = deck.resume(deck.approve(run.id).id, model=model)

    with pytest.raises(SkilldeckError, match="say which call"):
        deck.approve(run.id)
    assert (deck.resume(run.id, model=model).status, bank.refunded) == ("paused", [5])
    deck.approve(run.id, call=run.pending[0].key)
    assert (deck.resume(run.id, model=model).status, bank.refunded) == ("done", [5, 900])


def refunder(log, version):
    @skill(id="refund", version=version, approval=True)
    def refund() -> None:
        """Refund."""
        log.append(version)

    return refund


def test_a_version_that_was_rolled_back_while_it_waited_does_not_run(either_database, deck, make_deck):
    log = []
    deck.add(refunder(log, "1"))
    deck.add(refunder(log, "2"))
    run, model = ask(deck, call("refund"), call("refund"))
    make_deck().rollback("refund")

    run = deck.resume(deck.approve(run.id).id, model=model)

    assert "rolled back" in run.calls[0].error.message
    assert (log, run.pending[0].version) == ([], "1")  # though its hand holds version 2
    named = deck.call("refund@2")
    assert (deck.resume(deck.approve(named.id).id).status, log) == ("done", ["2"])


def test_a_workflow_that_was_rolled_back_while_its_step_waited_goes_no_further(deck, bank, tmp_path):
    deck.add(write(tmp_path / "flows", {"settle.yaml": FLOWS["settle.yaml"].replace('"${cents}"', "999")}))
    run = deck.call("settle", {"cents": 5})
    deck.rollback("settle")

    assert "rolled back" in deck.resume(deck.approve(run.id).id).error.message
    assert bank.refunded == []


@pytest.mark.parametrize(("memo", "status"), [("rent", "done"), ("the rent", "paused")])
def test_a_run_that_goes_on_late_does_not_repeat_what_a_later_message_has_made(
    either_database, deck, bank, memo, status
):
    waiting, model = ask(deck, [call("refund", cents=1), call("pay", cents=5, memo="rent")])
    ask(deck, call("pay", cents=5, memo=memo))

    assert (deck.resume(deck.approve(waiting.id).id, model=model).status, bank.paid) == (status, [5])


TRANSFER = """
workflow:
  id: transfer
  input_schema: { to: { type: string }, cents: { type: integer } }
  steps:
    - { skill: debit, input: { cents: "${cents}" } }
    - { skill: pay, input: { cents: "${cents}", memo: "${to}" } }
"""


@pytest.fixture
def debited(deck, bank, tmp_path):
    debited = []

    def debit(cents: int) -> None:
        """Debit."""
        debited.append(cents)

    deck.add(debit, write(tmp_path / "more", {"transfer.yaml": TRANSFER}))
    return debited


def test_two_calls_of_a_workflow_each_make_the_step_that_they_share(deck, bank, debited):
    run, _ = ask(deck, [call("transfer", to="ann", cents=100), call("transfer", to="bob", cents=100)])
    assert (run.status, debited, bank.paid) == ("done", [100, 100], [100, 100])


@pytest.mark.parametrize("trouble", [KeyError("receipt"), ClientError("The account is locked.")], ids=repr)
@pytest.mark.parametrize(("decision", "times"), [("approve", 2), ("deny", 1)])
def test_a_half_done_workflow_asks_once_before_it_begins_again(
    either_database, deck, bank, debited, trouble, decision, times
):
    bank.trouble.append(trouble)
    ask(deck, call("transfer", to="ann", cents=100))
    again, model = ask(deck, call("transfer", to="ann", cents=100))
    assert (again.pending[0].skill, again.pending[0].earlier[0].arguments["to"], debited) == ("transfer", "ann", [100])

    getattr(deck, decision)(again.id)
    assert (deck.resume(again.id, model=model).status, debited) == ("done", [100] * times)
    assert ask(deck, call("transfer", to="bob", cents=7))[0].status == "done"


def test_a_workflow_that_was_cancelled_between_its_steps_is_in_doubt(either_database, deck, bank):
    deck.cancel(deck.call("settle", {"cents": 5}, session="s").id)
    assert (deck.call("settle", {"cents": 5}, session="s").pending[0].skill, bank.paid) == ("settle", [5])


def test_a_direct_call_during_a_message_casts_no_doubt(deck, bank):
    async def ask_and_pay():
        model = ScriptedModel(call("pay", cents=5), "Paid.")
        reply = model.reply

        async def after_a_direct_call(request, on_text):
            if not model.requests:
                await deck.aio.call("pay", {"cents": 9}, session="s")
            return await reply(request, on_text)

        model.reply = after_a_direct_call
        return await deck.aio.ask("go", session="s", model=model)

    assert (asyncio.run(ask_and_pay()).status, bank.paid) == ("done", [9, 5])


def test_a_second_click_while_an_approved_write_runs_joins_it(deck):
    began = []

    @skill(approval=True)
    async def refund() -> int:
        """Refund."""
        began.append(1)
        await asyncio.sleep(0.3)
        return len(began)

    async def click_again(run):
        resumed = asyncio.ensure_future(deck.aio.resume(run.id))
        while not began:
            await asyncio.sleep(0.01)
        return await asyncio.gather(deck.aio.call("refund", session="s"), resumed)

    deck.add(refund)
    runs = asyncio.run(click_again(deck.approve(deck.call("refund", session="s").id)))
    assert [(run.status, run.output) for run in runs] == [("done", 1)] * 2


def test_every_batch_of_a_write_may_be_sent_twice(deck, bank, monkeypatch):
    def twice(*arguments, send=Sqlite.batch, **options):
        send(*arguments, **options)  # as when its answer is lost
        return send(*arguments, **options)

    monkeypatch.setattr(Sqlite, "batch", twice)
    assert (ask(deck, call("pay", cents=5))[0].status, bank.paid) == ("done", [5])


def test_two_stopped_messages_that_are_both_resumed_pay_once(either_database, deck, bank):
    first, second = (deck.ask("pay", session="s", model=ScriptedModel(OSError("down"))) for _ in range(2))
    for run in (first, second):
        assert deck.resume(run.id, model=ScriptedModel(call("pay", cents=5), "Paid.")).status == "done"
    assert bank.paid == [5]


def test_an_interrupted_write_that_is_approved_and_fails_again_is_in_doubt_again(deck, bank):
    async def interrupt():
        paying = asyncio.ensure_future(deck.aio.call("pay", {"cents": 5}, session="s"))
        while not bank.paid:
            await asyncio.sleep(0.01)
        paying.cancel()
        await asyncio.wait([paying])

    bank.seconds = 60
    asyncio.run(interrupt())
    bank.seconds, bank.trouble = 0, [KeyError("receipt")]
    run = deck.resume(deck.runs()[0].id)
    assert deck.resume(deck.approve(run.id).id).status == "failed"
    assert (deck.call("pay", {"cents": 5}, session="s").status, bank.paid) == ("paused", [5, 5])


def test_a_call_that_died_before_its_first_step_and_was_sent_again_pays_once(either_database, deck, bank):
    ports = driver_of(deck).ports
    spec = call_spec(ports, "pay", {"cents": 5}, {"session": "s"})
    asyncio.run(Journal.begin(ports.store, spec, "a process that has died"))

    assert deck.call("pay", {"cents": 5}, session="s").output == "receipt 1"
    assert (deck.resume(spec.id).output, bank.paid) == ("receipt 1", [5])
