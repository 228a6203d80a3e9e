"""Questions for the user become the client's own input requests."""

import json

import pytest
from mcp import types

from skilldeck import Context, NeedsInput, skill


def accept(**content):
    return types.ElicitResult(action="accept", content=content)


class User:
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    async def __call__(self, context, params):
        self.asked.append(params)
        return self.answers.pop(0)


@pytest.fixture
def booked(deck):
    bookings = []

    @skill(confirm="Book for ${day}?")
    def book(day: str, ctx: Context) -> str:
        """Book a table."""
        if "room" not in ctx.answers:
            raise NeedsInput("room", "Which room?", choices=["Garden", "Hall"])
        if "party" not in ctx.answers:
            raise NeedsInput("party", "Who is coming?", schema={"adults": {"type": "integer", "minimum": 1}})
        bookings.append(dict(ctx.answers))
        return "booked"

    deck.add(book)
    return bookings


def booking(client):
    return client.call_tool("book", {"day": "Monday"})


def test_a_user_who_may_not_approve_confirms_and_answers(session, booked):
    user = User(accept(answer=True), accept(answer="Hall"), accept(adults=2))
    assert not session(booking, "clerk", elicitation_callback=user).is_error
    assert booked == [{"room": "Hall", "party": {"adults": 2}}]
    assert [each.message for each in user.asked] == ["Book for Monday?", "Which room?", "Who is coming?"]
    assert user.asked[1].requested_schema["properties"]["answer"]["enum"] == ["Garden", "Hall"]


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ([accept(answer=False)], "did not confirm"),
        ([types.ElicitResult(action="decline")], "did not confirm"),
        ([accept()], "waits for the user"),
        ([types.ElicitResult(action="cancel")], "waits for the user"),
        ([accept(answer=True), accept(answer="Roof")], "not one of the choices"),
    ],
)
def test_nothing_runs_without_a_fitting_answer(session, booked, answers, said):
    result = session(booking, elicitation_callback=User(*answers))
    assert (said in result.content[0].text, booked) == (True, [])


def test_a_client_with_no_forms_is_told_how_the_user_can_answer(session, deck, booked):
    result = session(booking)
    error, run_id = json.loads(result.content[0].text)["error"], result.meta["skilldeck/run"]
    assert ("Book for Monday?" in error["message"], f"skilldeck answer {run_id}" in error["hint"]) == (True, True)
    deck.answer(run_id, True)
    assert "Which room?" in session(booking).content[0].text
