import asyncio

import pytest

from skilldeck import ClientError, skill
from skilldeck.core.data import to_json
from skilldeck.core.errors import Conflict, NotFound, SkilldeckError
from skilldeck.deck.inside import runtime_of
from skilldeck.quality import evals
from skilldeck.quality.evals import Expected
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def order(order_id: str, detail: bool = False) -> dict:
    """Where an order is."""
    if order_id == "A-0":
        raise ClientError("Unknown order.")
    return {"city": "Oslo"}


@skill(secret=["password"])
def login(name: str, password: str) -> str:
    """Sign a user in."""
    return f"signed in with {password}"


@pytest.fixture
def open_deck(make_deck):
    def make(*replies):
        model = ScriptedModel(*replies)
        deck = make_deck(model)
        deck.add(order, login)
        return deck, runtime_of(deck), model

    return make


def test_a_good_run_becomes_a_case_that_puts_the_same_conversation_to_the_model(open_deck):
    second = [call("order", order_id="A-0"), call("order", order_id="A-2")]
    deck, runtime, model = open_deck(
        call("order", order_id="A-1"), "In Oslo.", *second, "Oslo too.", *second, "Oslo too."
    )
    deck.ask("Where is A-1?", session="s")
    run = deck.ask("And A-0, or else A-2?", session="s")
    stored = evals.mark_run(runtime.ports, run.id, "good", by="ann")
    assert (stored.state, stored.mark, stored.by) == ("confirmed", "good", "ann")
    assert [(c.arguments, c.result, c.error and c.error.message) for c in stored.case.calls] == [
        ({"order_id": "A-0"}, None, "Unknown order."),
        ({"order_id": "A-2"}, {"city": "Oslo"}, None),
    ]
    scores = (
        asyncio.run(evals.Evaluation(runtime.ports, evals.usual_cases(runtime.catalogs, runtime.project.root)).run())
        .results[0]
        .scores
    )
    assert (scores.passed.count, scores.recovered.count) == (1, 1)

    def words(request):
        return [getattr(message, "text", None) or getattr(message, "content", "") for message in request.messages]

    assert words(model.requests[6]) == words(model.requests[3])


def test_drafts_are_kept_apart_until_they_are_reviewed(either_database, open_deck):
    deck, runtime, _ = open_deck("Hi.", "Hi.", "Bye.")
    _, hello, bye = (deck.ask(request).id for request in ("Hello", "Hello", "Goodbye"))
    deck.call("order", {"order_id": "A-1"})
    assert [draft.id for draft in evals.draft_cases(runtime.ports)] == [bye, hello]
    assert (
        evals.usual_cases(runtime.catalogs, runtime.project.root),
        len(evals.stored_cases(runtime.database, drafts=True)),
    ) == ([], 2)
    evals.review_case(runtime.database, hello, "confirmed")
    evals.review_case(runtime.database, bye, "discarded")
    assert evals.draft_cases(runtime.ports) == []
    assert (
        [case.id for case in evals.usual_cases(runtime.catalogs, runtime.project.root)]
        == [each.id for each in evals.list_cases(runtime.database)]
        == [hello]
    )


def test_a_bad_run_counts_only_once_it_is_corrected(open_deck):
    deck, runtime, _ = open_deck("It is on its way.")
    run = deck.ask("Where is A-1?")
    assert evals.mark_run(runtime.ports, run.id, "bad").state == "draft"
    assert evals.stored_cases(runtime.database, drafts=True) == []
    with pytest.raises(Conflict, match="marked bad"):
        evals.review_case(runtime.database, run.id, "confirmed")
    with pytest.raises(SkilldeckError, match="Did you mean 'order_id'"):
        evals.mark_run(runtime.ports, run.id, "bad", calls=[Expected("order", {"orderid": "A-1"})])
    stored = evals.mark_run(runtime.ports, run.id, "bad", calls=[Expected("order", {"order_id": "A-1"})])
    assert (stored.mark, [case.required for case in evals.usual_cases(runtime.catalogs, runtime.project.root)]) == (
        "corrected",
        [["order"]],
    )


def test_secrets_are_masked_in_every_part_of_a_case(open_deck):
    deck, runtime, _ = open_deck(
        call("login", name="ann", password="hunter22"), "In, with hunter22.", "Welcome.", "No."
    )
    first = deck.ask("I am ann, password hunter22", session="s")
    second = deck.ask("Thanks", session="s")
    never_called = deck.ask("I am bob, password swordfish")
    correction = [Expected("login", {"name": "bob", "password": "swordfish"})]
    stored = [
        evals.mark_run(runtime.ports, first.id, "good", note="hunter22 worked"),
        evals.mark_run(runtime.ports, second.id, "good"),
        evals.mark_run(runtime.ports, never_called.id, "bad", calls=correction),
    ]
    everything = to_json([stored, runtime.database.query("SELECT * FROM cases")])
    assert "hunter22" not in everything and "swordfish" not in everything
    assert stored[0].case.calls[0].arguments == {"name": "ann", "password": {"$any": True}}
    assert stored[1].case.history[0].user == "I am ann, password ***"


def test_a_recorded_value_with_dollar_keys_is_not_read_as_a_form(open_deck):
    def find(where: dict) -> list:
        """Find rows."""
        return []

    deck, runtime, _ = open_deck(call("find", where={"$gt": 1}), "None.", call("find", where={"$gt": 2}))
    deck.add(find)
    evals.mark_run(runtime.ports, deck.ask("Over 1?").id, "good")
    assert (
        asyncio.run(evals.Evaluation(runtime.ports, evals.usual_cases(runtime.catalogs, runtime.project.root)).run())
        .results[0]
        .scores.passed.count
        == 0
    )


def test_one_user_cannot_reach_another_users_runs_or_cases(open_deck):
    deck, runtime, _ = open_deck("Hi.")
    run = deck.ask("Hello", user="ann")
    with pytest.raises(NotFound):
        evals.mark_run(runtime.ports, run.id, "good", user="bob")
    assert evals.mark_run(runtime.ports, run.id, "good", user="ann", confirm=False).state == "draft"
    with pytest.raises(NotFound):
        evals.review_case(runtime.database, run.id, "confirmed", user="bob")
    assert evals.list_cases(runtime.database, user="bob") == evals.draft_cases(runtime.ports, user="bob") == []
