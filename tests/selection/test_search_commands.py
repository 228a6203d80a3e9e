import pytest
from support.mock_provider import MockProvider

from skilldeck.selection.examples import requests_in
from skilldeck.testing import ScriptedModel, call


def test_search_lists_matches(cli):
    best = cli.json("search", "三天后是几号", "--limit", "2")
    assert [len(best), best[0]["id"], best[0]["enabled"]] == [2, "get_date_offset", True]
    assert "No skill matches" in cli("search", "xyzzy").stderr


def test_explain_says_why_each_is_dealt_or_not(cli):
    request = "Sum the second column of sales.xlsx"
    cli("disable", "calculate")
    skills = {skill["id"]: skill for skill in cli.json("search", "--explain", request)}
    assert [skills[name]["dealt"] for name in ("read_spreadsheet", "calculate", "count_items")] == [False, False, True]
    assert "needs --grant files.read" in skills["read_spreadsheet"]["why"]
    assert "disabled" in skills["calculate"]["why"]
    granted = cli("search", "--explain", request, "--grant", "files.read")
    assert granted.stdout.split()[:2] == ["offered", "read_spreadsheet"]
    assert "xlsx" in granted.stdout


def test_explain_follows_a_session(cli):
    (cli.folder / "skilldeck.toml").write_text("[selection]\noffer_all = 0\n")
    with MockProvider("Shall I calculate the expression?") as provider:
        cli.environment["OPENAI_BASE_URL"] = provider.url
        cli("ask", "Hello", "--session", "s", "--model", "openai-chat:any")
    skills = {skill["id"]: skill for skill in cli.json("search", "--explain", "好的", "--session", "s")}
    assert skills["calculate"]["dealt"] and "offered it" in skills["calculate"]["why"]


def test_examples_are_written_in_both_languages_and_searched(cli):
    with MockProvider("Sure!\n1. Split the gizmo bill\n2. Split the gizmo bill", "- 帮我分摊饭钱") as provider:
        cli.environment["OPENAI_BASE_URL"] = provider.url
        written = cli.json("examples", "calculate", "--model", "openai-chat:any")
    assert written == [{"skill": "calculate", "source": "model", "requests": ["Split the gizmo bill", "帮我分摊饭钱"]}]
    for text in ("gizmo", "分摊"):
        best = cli.json("search", text)[0]
        assert (best["id"], best["version"], "model-written" in best["why"]) == ("calculate", "1.0.0", True)


def test_examples_needs_a_choice_and_a_usable_reply(cli):
    assert "--all" in cli("examples", code=2).stderr
    with MockProvider("ok", "No.") as provider:
        cli.environment["OPENAI_BASE_URL"] = provider.url
        assert "no Chinese request" in cli("examples", "calculate", "--model", "openai-chat:any", code=1).stderr


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        ('Here they are:\n\n"Will it rain?"\n3.5 times 2?', ["Will it rain?", "3.5 times 2?"]),
        ("Intro.\n1) One thing\n2) 两件事情\n* Third thing\n- Too many\nHope it helps.", ["One thing", "Third thing"]),
    ],
)
def test_reading_a_reply(reply, requests):
    assert requests_in(reply, "English", 2) == requests


@pytest.mark.parametrize("learn", [True, False])
def test_an_answered_request_is_learned_only_when_asked(make_deck, learn):
    def track() -> str:
        """Looks up a delivery."""
        return "on its way"

    deck = make_deck(ScriptedModel(call("track"), "Soon."), selection={"learn": learn})
    deck.add(track)
    deck.ask("Where is my thingamajig?")
    assert [skill.id for skill in deck.search("thingamajig")] == ["track"] * learn
