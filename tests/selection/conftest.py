import pytest
from support.skill_feed import MemoryFeed, everyday_skills

from skilldeck.core.selection import SelectionOptions
from skilldeck.selection.index import Index


@pytest.fixture
def feed():
    return MemoryFeed(*everyday_skills())


@pytest.fixture
def make_index(tmp_path, feed):
    opened = []

    def make(folder="home", **options):
        opened.append(Index(tmp_path / folder, feed, SelectionOptions(**options)))
        return opened[-1]

    yield make
    for index in opened:
        index.close()


@pytest.fixture
def index(make_index):
    return make_index()
