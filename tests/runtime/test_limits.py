"""The limits on input that docs/reference/security.md states, where no other test meets them."""

import pytest

from skilldeck import SkilldeckError, skill
from skilldeck.core import limits
from skilldeck.testing import ScriptedModel


@pytest.mark.parametrize("fields", [{}, {"isolation": "process"}], ids=["thread", "process"])
def test_a_result_over_the_limit_is_refused_as_such(deck, monkeypatch, fields):
    monkeypatch.setattr(limits, "RESULT_BYTES", 1000)

    @skill(**fields)
    def fill(size: int) -> str:
        """Fill."""
        return "x" * size

    deck.add(fill)
    assert len(deck.call("fill", {"size": 998}).output) == 998
    for size in (999, 100_000):
        assert "over the limit of 1,000 bytes" in deck.call("fill", {"size": size}).error.message


def test_a_manifest_over_the_limit_is_refused(deck, tmp_path):
    (tmp_path / "big.yaml").write_text(f"skill:\n  id: big\n  description: {'x' * limits.MANIFEST_BYTES}")
    with pytest.raises(SkilldeckError, match=r"big\.yaml.*1,000,000 bytes"):
        deck.add(tmp_path / "big.yaml")


def test_a_request_or_a_name_over_the_limit_starts_no_run(make_deck):
    deck = make_deck(ScriptedModel())
    with pytest.raises(SkilldeckError, match="1,000,000"):
        deck.ask("好" * (limits.REQUEST_BYTES // 3 + 1))
    with pytest.raises(SkilldeckError, match="200"):
        deck.ask("Hi", user="u" * (limits.IDENTIFIER_LENGTH + 1))
    assert not deck.runs()
