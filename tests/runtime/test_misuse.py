from pathlib import Path

import pytest

import skilldeck
from skilldeck import Deck, SkilldeckError
from skilldeck.testing import ScriptedModel


class Shop:
    def stock(self, item: str) -> int:
        """Count an item."""
        return len(item)


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        (lambda deck: deck.ask("hi", user=123, model=ScriptedModel()), "`user` must be a string"),
        (lambda deck: deck.call("stock", item="tea"), "Arguments go in a dict"),
        (lambda deck: deck.add(Shop.stock), "such as Shop().stock"),
        (lambda deck: ScriptedModel(["a", "b"]), 'ScriptedModel("a", "b")'),
    ],
)
def test_a_slip_is_refused_with_its_mend(deck, slip, said):
    deck.add(Shop().stock)
    with pytest.raises(SkilldeckError) as raised:
        slip(deck)
    assert said in str(raised.value)


def test_a_model_given_as_the_home_makes_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SkilldeckError, match="model='openai-chat:mock'"):
        Deck("openai-chat:mock")
    assert not list(tmp_path.iterdir())
    for home in ("./openai-chat:mock", "openai-chat:mock"):
        Deck(home).close()


def test_a_missing_files_root_is_named_as_a_top_level_setting(deck):
    deck.add(Path(skilldeck.__file__).parent / "builtin" / "read_file.yaml")
    run = deck.call("read_file", {"path": "a"}, grants=["files.read"])
    assert "set it at the top of skilldeck.toml" in run.error.message
