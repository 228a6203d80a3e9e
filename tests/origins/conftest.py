import pytest
from support.commands import write
from support.mailroom import FILES, Mailroom


@pytest.fixture
def open_mailroom(make_deck, tmp_path):
    """Each is a new deck on the same home, as after a restart."""
    write(tmp_path / "skills", FILES)

    def open_one(**settings):
        return Mailroom(make_deck(**settings), tmp_path / "skills")

    return open_one


@pytest.fixture
def mailroom(open_mailroom):
    return open_mailroom()
