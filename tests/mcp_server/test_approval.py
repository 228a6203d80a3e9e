import asyncio
import json

import pytest
from mcp import MCPError, types
from support.commands import write

from skilldeck import skill

YES = types.ElicitResult(action="accept", content={"approve": True})


@pytest.fixture
def paid(deck):
    payments = []

    @skill(approval=True)
    def pay(amount: int) -> dict[str, int]:
        """Pay an invoice."""
        payments.append(amount)
        return {"paid": amount}

    deck.add(pay)
    return payments


class Person:
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def __call__(self, context, params):
        self.asked.append(params.message)
        return self.answers.pop(0)


def paying(amount=5, **more):
    return lambda client: client.call_tool("pay", {"amount": amount, **more})


def error_of(result):
    assert result.is_error
    return json.loads(result.content[0].text)["error"]


@pytest.mark.parametrize(
    "call",
    [("pay", {"amount": 5}), ("call_skill", {"skill": "pay", "arguments": {"amount": 5}})],
    ids=["listed", "pair"],
)
def test_a_person_approves_in_the_client(session, deck, paid, call):
    person = Person(YES, YES)
    result = session(lambda client: client.call_tool(*call), elicitation_callback=person)
    assert (result.structured_content, paid) == ({"paid": 5}, [5])
    assert "pay 1.0.0" in person.asked[0]
    assert '"amount": 5' in person.asked[0]
    assert deck.trace(result.meta["skilldeck/run"]).calls[0].notes == ["approved by boss (MCP client)"]
    session(lambda client: client.call_tool(*call), elicitation_callback=person)
    assert (len(person.asked), paid) == (2, [5, 5])


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (types.ElicitResult(action="decline"), "denied"),
        (
            types.ElicitResult(action="accept", content={"approve": False, "reason": "可疑", "message": "太贵"}),
            "denied",
        ),
        (types.ElicitResult(action="cancel"), "permission"),
        (types.ElicitResult(action="accept", content={}), "permission"),
        (types.ElicitResult(action="accept", content={"approve": "false"}), "permission"),
    ],
)
def test_anything_but_a_yes_runs_nothing(session, deck, paid, answer, kind):
    error = error_of(session(paying(), elicitation_callback=Person(answer)))
    assert (error["kind"], paid) == (kind, [])
    assert (answer.content or {}).get("message", "") in error["message"] and "可疑" not in str(error)
    assert deck.runs()[0].status == ("failed" if kind == "denied" else "paused")


def test_neither_the_model_nor_a_caller_without_the_right_can_approve(session, paid):
    person = Person(YES)
    assert error_of(session(paying(approve=True)))["kind"] == "invalid_arguments"
    assert "skilldeck approve" in error_of(session(paying(), "clerk", elicitation_callback=person))["hint"]
    assert (person.asked, paid) == ([], [])


@pytest.mark.parametrize("resumed", [False, True])
def test_a_client_that_cannot_be_asked_collects_the_result_later(session, deck, paid, resumed):
    run_id = session(paying()).meta["skilldeck/run"]
    assert f"skilldeck approve {run_id}" in error_of(session(paying()))["hint"]
    deck.approve(run_id)
    if resumed:
        deck.resume(run_id)
    assert session(paying(6)).is_error
    assert session(paying(), "other").is_error
    result = session(paying())
    assert (result.structured_content, result.meta["skilldeck/run"], paid) == ({"paid": 5}, run_id, [5])
    assert ("Nothing was run again" in result.content[-1].text) == resumed
    assert session(paying()).meta["skilldeck/run"] != run_id
    assert paid == [5]


def test_a_cancelled_run_is_not_revived(session, deck, paid):
    run_id = session(paying()).meta["skilldeck/run"]
    deck.approve(run_id)
    deck.cancel(run_id)
    assert (error_of(session(paying()))["kind"], paid) == ("cancelled", [])


@pytest.mark.parametrize("mode", ["auto"])
def test_an_answer_counts_only_for_its_own_run_and_call(session, paid):
    def send(amount, key="boss", **options):
        def work(client):
            return client.session.call_tool("pay", {"amount": amount}, allow_input_required=True, **options)

        async def caught(client):
            try:
                return await work(client)
            except MCPError as error:
                return error

        return session(caught, key, elicitation_callback=Person())

    small, large = send(5), send(500)
    yes = {"request_state": small.request_state, "input_responses": dict.fromkeys(small.input_requests, YES)}
    assert "does not belong" in str(send(500, **yes))
    assert "does not belong" in str(send(5, "other", **yes))
    assert send(500, **yes | {"request_state": large.request_state}).is_error
    assert send(5, "clerk", **yes).is_error
    assert paid == []
    assert [send(5, **yes).structured_content for _ in range(2)] == [{"paid": 5}] * 2
    assert paid == [5]


def test_a_write_that_timed_out_is_repeated_only_on_a_persons_word(session, deck):
    started = []

    @skill(timeout=0.2)
    async def send() -> str:
        """Send the letter."""
        started.append(1)
        await asyncio.sleep(60 if len(started) == 1 else 0)
        return "sent"

    deck.add(send)
    for _ in range(2):
        assert error_of(session(lambda client: client.call_tool("send")))["kind"] == "outcome_unknown"
    assert len(started) == 1
    person = Person(YES)
    assert not session(lambda client: client.call_tool("send"), elicitation_callback=person).is_error
    assert "may already have taken effect" in person.asked[0]
    assert len(started) == 2


def test_each_step_of_a_workflow_is_asked_for(session, deck, paid, tmp_path):
    steps = "[{skill: pay, input: {amount: 1}}, {skill: pay, input: {amount: 2}}]"
    deck.add(write(tmp_path, {"w.yaml": f"workflow: {{id: settle, description: Settle., steps: {steps}}}"}) / "w.yaml")
    person = Person(YES, YES)
    result = session(lambda client: client.call_tool("settle"), elicitation_callback=person)
    assert (result.structured_content, paid, len(person.asked)) == ({"paid": 2}, [1, 2], 2)


def test_an_unknown_outcome_shows_both_calls_and_blocks_no_other(session, deck):
    sent = []

    @skill()
    def send(to: str) -> str:
        """Send the letter."""
        sent.append(to)
        if len(sent) == 1:
            raise KeyError("receipt")
        return "sent"

    def sending(to):
        return lambda client: client.call_tool("send", {"to": to})

    deck.add(send)
    first = session(sending("ann"))
    assert first.is_error and not session(sending("bob")).is_error
    assert [error_of(session(sending("ann")))["kind"] for _ in range(2)] == ["outcome_unknown"] * 2
    assert [run.status for run in deck.runs()] == ["paused", "done", "failed"]
    assert not session(sending("cy")).is_error

    person = Person(YES)
    assert not session(sending("ann"), elicitation_callback=person).is_error
    [form] = person.asked
    assert form.count('"to": "ann"') == 2 and first.meta["skilldeck/run"] in form and "ClientError" in form
    assert sent == ["ann", "bob", "cy", "ann"]
