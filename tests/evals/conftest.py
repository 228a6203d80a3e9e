import pytest
from support.commands import write
from support.shop import SKILLS


@pytest.fixture
def shop(make_deck, tmp_path):
    """Opens a deck of the shop's skills on a model."""

    def make(model=None, **settings):
        deck = make_deck(model, **settings)
        deck.add(write(tmp_path, SKILLS) / "skills")
        return deck

    return make
