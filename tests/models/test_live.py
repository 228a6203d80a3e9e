"""Real models: the embedded starter, which takes the path of any GGUF, and each adapter against llama.cpp's server."""

import asyncio
import json
import re
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest
from support.conversation import Conversation
from support.llama_server import llama_server

from skilldeck import ClientError, Deck
from skilldeck.core.messages import UserMessage
from skilldeck.core.model import ContextOverflow, ModelOptions, ModelRequest
from skilldeck.models.opening import open_model

pytestmark = [pytest.mark.live, pytest.mark.timeout(1800)]  # the first may download 6.2 GB


def find_order(customer: str) -> dict:
    """Find the latest order of a customer. Returns the order id."""
    return {"order_id": {"Alice": "A-17"}[customer]}


def order_status(order_id: str) -> str:
    """Look up where an order is."""
    if not order_id.startswith("A-"):
        raise ClientError("There is no such order.", f"Order ids start with A-, as in A-{order_id}.")
    return {"A-17": "in the Leeds depot"}[order_id]


def get_user_city(user: str) -> str:
    """Returns the city where a user lives."""
    return {"Bob": "Oslo"}[user]


def get_weather(city: str) -> str:
    """Current weather for a city."""
    return {"Oslo": "heavy snow"}[city]


@pytest.fixture(scope="class")
def shop(tmp_path_factory):
    with Deck(home=tmp_path_factory.mktemp("shop"), model="local") as deck:
        for function in (find_order, order_status, get_user_city, get_weather):
            deck.add(function)
        yield deck


def test_the_main_job(tmp_path):
    question = "What is the date 3 days from now, and what was it 10 days ago?"
    before = date.today()
    command = [sys.executable, "-m", "skilldeck", "ask", question, "--json", "--model", "local", "--home", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    run = json.loads(done.stdout)
    assert [(call["skill"], call["arguments"]) for call in run["calls"]] == [
        ("get_date_offset", {"days": days}) for days in (3, -10)
    ]
    results = [call["result"] for call in run["calls"]]
    assert results[0] in {str(today + timedelta(3)) for today in (before, date.today())}
    assert all(result in run["output"] for result in results)
    assert "llama" not in done.stderr


def test_the_example_of_the_readme(tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "README.md").read_text("utf-8"), re.S)
    (tmp_path / "example.py").write_text(example, "utf-8")
    done = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "Leeds" in done.stdout


class TestStarter:
    @pytest.mark.parametrize(
        ("question", "skills", "answer"),
        [
            ("Find out which city Bob lives in, then get the weather there.", ["get_user_city", "get_weather"], "Oslo"),
            ("Bob 住在哪个城市？", ["get_user_city"], "住"),
            ("Hello!", [], "Hello"),
        ],
    )
    def test_it_makes_the_calls_that_are_needed_and_no_other(self, shop, question, skills, answer):
        run = shop.ask(question)
        assert [(call.skill, call.ok) for call in run.calls] == [(skill, True) for skill in skills]
        assert answer in run.output

    def test_it_follows_two_dependent_rounds_and_a_follow_up(self, shop):
        run = shop.ask("Find Alice's latest order and tell me its status.", session="s")
        assert [call.skill for call in run.calls if call.ok] == ["find_order", "order_status"]
        assert "Leeds" in run.output
        assert "A-17" in shop.ask("What was her order's id?", session="s").output

    def test_it_corrects_a_refused_call(self, shop):
        run = shop.ask("What is the status of order 17?")
        assert [call.ok for call in run.calls] == [False, True]
        assert "Leeds" in run.output


def test_overflow_and_cancellation_leave_the_model_usable(capfd):
    model = open_model("local", ModelOptions(context_tokens=512, max_output_tokens=400))

    def ask(text, on_text=lambda text: None):
        return model.reply(ModelRequest("", (UserMessage(text),)), on_text)

    async def scenario():
        with pytest.raises(ContextOverflow) as raised:
            await ask("word " * 600)
        assert raised.value.window == 512
        story = asyncio.create_task(ask("Write a very long story.", lambda text: story.cancel()))
        with pytest.raises(asyncio.CancelledError):
            await story
        assert "Paris" in (await ask("What is the capital of France?")).text
        await model.close()

    asyncio.run(scenario())
    assert capfd.readouterr() == ("", "")


def weather_round_trip(talk):
    (call,) = talk.ask("What is the weather in Oslo?").calls
    assert (call.name, json.loads(call.arguments)) == ("get_weather", {"city": "Oslo"})
    reply = talk.give_results('{"ok":true,"result":"heavy snow"}')
    assert "snow" in "".join(talk.shown)
    assert reply.usage.input_tokens > 0


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama")) as server:
        yield server


@pytest.mark.parametrize("name", ["openai-chat:m", "openai:m", "anthropic:m"])
def test_each_adapter_against_llama_server(llama, name):
    weather_round_trip(Conversation(name, llama, system="", max_output_tokens=40, parallel_calls=False))
