import pytest
from support.desk import Desk


@pytest.fixture
def desk(make_deck):
    return Desk(make_deck)
