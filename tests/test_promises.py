"""What was released keeps working: names, flags and routes, and the homes that users have stored."""

import json
from pathlib import Path

import pytest
from support import surface
from support.restoring import HOMES, KEY, STORED_FORMATS, restore

from skilldeck.testing import ScriptedModel

PROMISES = Path(__file__).parent / "data/promises"
FRAMEWORKS = {"pydantic_ai": "pydantic_ai", "openai_agents": "agents", "langchain": "langchain"}


def assert_as_promised(name, lines):
    promised, present = set((PROMISES / f"{name}.txt").read_text("utf-8").splitlines()), set(lines)
    assert sorted(promised - present) == [], "These were released, and must keep working."
    assert sorted(present - promised) == [], f"If these are to be kept for good, add them to {name}.txt."


@pytest.mark.parametrize("module", ["skilldeck", "skilldeck.testing", "skilldeck.integrations", "skilldeck.plugins"])
def test_the_public_names(module):
    assert_as_promised(module, surface.python_lines(module))


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_names_of_each_adapter(framework):
    pytest.importorskip(FRAMEWORKS[framework])
    module = f"skilldeck.integrations.{framework}"
    assert_as_promised(module, surface.python_lines(module))


def test_each_method_has_its_async_namesake(deck):
    assert {name for name in dir(deck) if not name.startswith("_")} - set(dir(deck.aio)) == {"aio", "hook", "provide"}


def test_the_commands():
    assert_as_promised("commands", surface.command_lines())


def test_the_routes(deck):
    assert_as_promised("routes", surface.route_lines(deck))


def test_the_keys_of_files():
    assert_as_promised("keys", surface.key_lines())


def with_only_the_keys_of(then, now):
    """A later release may show more."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: with_only_the_keys_of(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(with_only_the_keys_of, then, now))
    return now


@pytest.mark.parametrize("number", STORED_FORMATS)
class TestAStoredHome:
    @pytest.fixture(autouse=True)
    def restored(self, tmp_path, number, either_database, monkeypatch):
        monkeypatch.setenv("SKILLDECK_SECRET_KEY", KEY)
        restore(f"format-{number}", tmp_path / ".skilldeck", either_database)

    def test_it_shows_all_that_it_showed(self, cli, number):
        then = json.loads((HOMES / f"format-{number}.json").read_text("utf-8"))
        assert with_only_the_keys_of(then, {view: cli.json(*view.split()) for view in then}) == then

    def test_its_code_runs_in_each_version(self, deck):
        assert [deck.call(skill, {"password": "abc"}).output for skill in ("login", "login@1.0.1")] == [3, -1]
        assert deck.search("订单")[0].id in ("order", "refund")

    def test_its_paused_run_goes_on(self, deck):
        [paused] = deck.runs(status="paused", skill="give_back")
        deck.approve(paused.id)
        assert deck.resume(paused.id).output == "refunded A-17"

    def test_its_session_goes_on(self, deck):
        model = ScriptedModel("Still shipped.")
        deck.ask("And now?", user="u1", session="s1", model=model)
        assert model.requests[0].messages[-2].text == "已发货。"


@pytest.mark.parametrize("number", STORED_FORMATS[1:])  # the first format had none of these
class TestStoredConversations:
    @pytest.fixture(autouse=True)
    def restored(self, tmp_path, number, either_database, monkeypatch):
        monkeypatch.setenv("SKILLDECK_SECRET_KEY", KEY)
        restore(f"format-{number}", tmp_path / ".skilldeck", either_database)

    def test_a_question_is_answered_by_the_next_message(self, deck):
        run = deck.ask("Visa", user="u2", session="card", model=ScriptedModel("已退款。"))
        assert (run.output, run.calls[0].result) == ("已退款。", "cn paid to Visa")

    def test_a_hand_off_keeps_its_messages_and_its_file(self, deck):
        session = deck.session("staff", user="u2")
        first, *_, last = session.messages()
        assert (session.is_handed_off(), last.text) == (True, "We will send another.")
        assert deck.file(first.attachments[0], user="u2").content == b"teapot, 2"
