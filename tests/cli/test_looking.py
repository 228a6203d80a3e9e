"""Looking changes nothing, and an application's deck never gets the built-in pack."""

import pytest
from support.commands import write

from skilldeck.deck.inside import runtime_of
from skilldeck.store.format import table_names
from skilldeck.testing import ScriptedModel, call

FILES = {
    "skills/echo.yaml": """
        skill:
          id: echo
          description: Repeats a text. Use when the user asks for an echo.
          effect: read
          input_schema: { text: { type: string, description: What to repeat. } }
          entry: echo.py:echo
    """,
    "skills/echo.py": "def echo(text): return text",
}
LOOKS = [
    *("list", "show echo", "show system_prompt", "search echo", "search echo --explain", "history echo"),
    *("diff echo 1.0.0 1.0.0", "export echo --to out", "runs", "trace", "freeze RUN", "lint", "lint skills", "test"),
    *("stats", "doctor --no-model", "doctor RUN", "cases", "cases export cases.yaml", "token list"),
    *("eval --list", "eval --history", "replay"),
]


def dump(deck):
    database = runtime_of(deck).database
    return {table: sorted(map(repr, database.query(f"SELECT * FROM {table}"))) for table in table_names()}


@pytest.fixture
def application(make_deck, tmp_path):
    deck = make_deck(ScriptedModel(call("echo", text="hello"), "hello"))
    deck.add(write(tmp_path, FILES) / "skills")
    return deck


def test_no_command_that_reads_changes_the_store(either_database, cli, application, tmp_path):
    run = application.ask("Echo hello")
    cli("mark", run.id, "good")
    (tmp_path / "skilldeck.toml").write_text('system_prompt = "Edited since the last run."')
    before = dump(application)
    for look in LOOKS if either_database is None else ("runs", "list"):
        process = cli.start(*look.replace("RUN", run.id).split())
        _, err = process.communicate()
        assert process.returncode in (0, 1), f"{look}: {err}"
        assert "Traceback" not in err
        assert dump(application) == before, look


def test_commands_that_run_skills_add_none_to_an_applications_deck(cli, application):
    assert cli.json("call", "echo", "--args", '{"text": "a"}')["output"] == "a"
    assert [skill.id for skill in application.skills()] == ["echo"]


def test_a_look_makes_no_home_and_shows_what_a_new_deck_would_hold(either_database, cli, tmp_path):
    assert cli.json("runs") == []
    assert "calculate" in [skill["id"] for skill in cli.json("list")]
    assert "There is no deck at" in cli("runs", "--home", "typo").stderr
    assert [path.name for path in tmp_path.iterdir()] == ["skilldeck.toml"]
    assert cli.json("call", "calculate", "--args", '{"expression": "6 * 7"}')["output"] == "42"


def test_a_token_made_before_an_application_starts_adds_no_skills(cli, make_deck):
    cli("token", "create", "u1")
    assert make_deck().skills() == []
