"""The real command line."""

import pytest
from support.commands import write
from support.mock_provider import MockProvider, Turn

from skilldeck.testing import ScriptedModel, call

SKILL = '''
    from skilldeck import skill

    @skill({})
    def refund(yuan: float) -> str:
        """Refund the last order."""
        return "R-7"
'''


@pytest.fixture
def recorded(cli, make_deck, tmp_path):
    files = {"skilldeck.toml": 'sources = ["skills"]', "skills/shop.py": SKILL.format("")}
    write(tmp_path, files | {"skills/greet.yaml": "skill: {id: greet, description: Say hello., prompt: Hello.}"})
    deck = make_deck(ScriptedModel(call("refund", yuan=900), "Refunded as R-7.", call("refund", yuan=20), "Done."))
    deck.sync()
    return [deck.ask(text, skills=["refund", "greet"]).id for text in ("退 900\x1b[2J", "退 20")]


def test_a_release_is_tried_and_its_difference_becomes_a_case_that_catches_it(cli, recorded, tmp_path):
    write(tmp_path, {"skills/shop.py": SKILL.format('approval="yuan > 500"')})
    (tmp_path / "skills/greet.yaml").unlink()
    shown = cli("replay", "--sync", "--fail-on", "rules", "--save", "evals/changed.yaml", code=1).stdout
    for words in (
        "2 changed, and 1 of",
        "refund now waits for approval",
        "greet left the hand",
        "Wrote 1 case",
        "\\x1b",
    ):
        assert words in shown
    with MockProvider() as server:
        cli.environment = server.env | {"SKILLDECK_MODEL": "openai-chat:a"}
        server.add(Turn(calls=[("refund", {"yuan": 900})]), "Done.", Turn(calls=[("refund", {"yuan": 900})]))
        before, after = (cli.json("eval", *more)["results"][0]["trials"][0] for more in ((), ("--draft", "skills")))
    assert (before["case"], before["faults"]) == (recorded[0], [])
    assert after["faults"] == ["refund paused for approval, which was not expected"]


def test_another_models_answer_is_saved_as_what_it_must_say(cli, recorded, tmp_path):
    with MockProvider() as server:
        cli.environment = server.env
        server.add(Turn(calls=[("refund", {"yuan": 900})]), "Refunded as R-8.")
        report = cli.json("replay", recorded[0], "--model", "openai-chat:b", "--save", "a.yaml")
    assert (report["differences"], report["saved"], report["failures"]) == ({"answer": 1}, recorded[:1], [])
    assert "says:\n    - R-7\n" in (tmp_path / "a.yaml").read_text("utf-8")


def test_misuse_and_an_empty_record(cli):
    assert "7d" in cli("replay", "--since", "last week", code=2).stderr
    assert "The file exists" in cli("replay", "--save", write(cli.folder, {"a.yaml": ""}) / "a.yaml", code=2).stderr
    assert "nothing to check" in cli("replay", "--fail-on", "any", code=1).stdout
