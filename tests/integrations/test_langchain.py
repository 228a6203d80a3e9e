"""The middleware beside LangChain's own features."""

import json

import pytest
from pydantic import BaseModel
from support.mock_provider import Turn

from skilldeck import skill
from skilldeck.integrations import Toolbox

CONFIG = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def make_agent(deck, provider):
    chat = pytest.importorskip("langchain_openai").ChatOpenAI
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver

    from skilldeck.integrations.langchain import SkillMiddleware

    def make(before=(), after=(), model="m", **options):
        middleware = [*before, SkillMiddleware(Toolbox(deck)), *after]
        model = chat(model=model, base_url=provider.url, api_key="k", extra_body={"seed": 7})
        return create_agent(model, middleware=middleware, checkpointer=InMemorySaver(), **options)

    return make


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ({"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 9}}}, [9, "told"]),
        ({"type": "reject"}, ["told"]),
    ],
)
def test_a_reviewer_is_heard_wherever_the_middleware_stands(
    make_agent, deck, provider, place, mode, decision, expected
):
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langgraph.types import Command

    done = []
    deck.add(skill(lambda amount: done.append(amount), id="pay", input_schema={"amount": "integer"}))
    deck.add(skill(lambda: done.append("told"), id="tell"))
    provider.add(Turn(calls=[("pay", {"amount": 900}), ("tell", {})]), "Done.")
    agent = make_agent(**{place: [HumanInTheLoopMiddleware({"pay": True}, interrupt_mode=mode)]})
    [asked] = agent.invoke({"messages": [("user", "Pay, and tell them.")]}, CONFIG)["__interrupt__"]
    assert done == []
    answer = {"decisions": [decision]} if mode == "batched" else {asked.id: decision}
    assert (agent.invoke(Command(resume=answer), CONFIG)["messages"][-1].text, done) == ("Done.", expected)


class Verdict(BaseModel):
    word: str


@pytest.mark.parametrize(
    ("model", "last_turn"), [("gpt-5.5", '{"word": "sent"}'), ("m", Turn(calls=[("Verdict", {"word": "sent"})]))]
)
def test_a_response_format_works_beside_skills(make_agent, deck, provider, model, last_turn):
    @skill(effect="read")
    def status(order: str, lines: int = 1) -> str:
        """The status of an order."""
        return "sent"

    deck.add(status)
    provider.add(Turn(calls=[("status", "{'order': 'A-17'}")]), last_turn)
    state = make_agent(model=model, response_format=Verdict).invoke({"messages": [("user", "A-17?")]}, CONFIG)
    assert state["structured_response"] == Verdict(word="sent")
    request = provider.requests[-1]
    assert json.loads(request["messages"][-1]["content"])["result"] == "sent" and request["seed"] == 7
    assert request["tools"][0]["function"]["parameters"]["required"] == ["order"]
    assert ("response_format" in request) == (model != "m")
