"""A `rate_limit` for each user."""

import pytest
from support.commands import write

from skilldeck import SkilldeckError, skill

CODES = """
    from skilldeck import skill

    @skill(rate_limit="3/hour, 2/hour per user")
    def send_code() -> str:
        "Send a code."
        return "sent"
"""


def test_each_user_has_their_own_within_the_shared_one_in_every_process(either_database, deck, cli, tmp_path):
    deck.add(write(tmp_path, {"codes.py": CODES}) / "codes.py")

    def refusal(user):
        error = deck.call("send_code", user=user).error
        return error and error.message

    assert cli.json("call", "send_code", "--user", "ann")["output"] == "sent"
    assert refusal("ann") is None
    assert "2/hour per user" in refusal("ann")
    assert refusal("bob") is None
    # A call that the shared limit refuses does not use up the user's own.
    assert all("of 3/hour," in refusal("bob") for _ in range(3))


@pytest.mark.parametrize("rate", ["2/hour per team", "1/hour, 2/day", "per user"])
def test_a_rate_that_is_not_understood_is_refused(deck, rate):
    with pytest.raises(SkilldeckError, match="3/hour per user"):
        deck.add(skill(id="send", description="Send.", rate_limit=rate)(lambda: None))
