from contextlib import ExitStack

import pytest
from support.commands import write
from support.service import SHOP, ShopModel, running


@pytest.fixture
def model():
    return ShopModel()


@pytest.fixture
def ledger(tmp_path):
    """A line for each refund that was made: user, order, amount and grants."""
    (path := tmp_path / "ledger.txt").touch()
    return path


@pytest.fixture
def serve(make_deck, model, ledger, tmp_path):
    """Starts a server on the shop, with these `[server]` settings. Several share one home."""
    with ExitStack() as stack:

        def start(**options):
            deck = make_deck(model, dependencies={"ledger": str(ledger)}, server=options)
            deck.add(write(tmp_path / "shop", SHOP))
            return stack.enter_context(running(deck))

        yield start


@pytest.fixture
def shop(serve):
    return serve()
