"""Questions on the command line."""

import pytest
from support.commands import write
from support.mock_provider import MockProvider, Turn

SKILLS = '''
    from skilldeck import Context, NeedsInput, skill

    @skill(confirm="Ship it?")
    def ship(ctx: Context) -> dict:
        """Ship the parcel."""
        if "to" not in ctx.answers:
            raise NeedsInput("to", "Where to?", schema={"city": "string"})
        return ctx.answers["to"]
'''


@pytest.fixture
def project(cli, deck, tmp_path):
    deck.add(write(tmp_path, {"ship.py": SKILLS}) / "ship.py")


def test_answer_takes_a_yes_and_then_a_form(cli, deck, project):
    asked = cli("call", "ship", code=3).stderr
    assert ("Ship it?" in asked, "skilldeck answer" in asked, "approve" in asked) == (True, True, False)
    assert "Ship it?" in cli("pending").stdout
    cli("answer", "last", "好的")
    run = deck.resume(deck.runs()[0].id)
    assert "city" in cli("answer", run.id, "{}", code=2).stderr
    cli("answer", run.id, '{"city": "杭州"}')
    assert deck.resume(run.id).output == {"city": "杭州"}


def test_in_chat_the_next_line_is_the_answer(cli, project):
    with MockProvider(Turn(calls=[("ship", {})]), "On its way.") as provider:
        cli.environment |= provider.env
        said = cli("chat", "--model", "openai-chat:mock", stdin="Ship my parcel\nyes\nParis\n")
    assert said.stdout == "Ship it?\nReply yes or no.\nWhere to?\nOn its way.\n"
    assert "Paris" in provider.requests[-1]["messages"][-1]["content"]
