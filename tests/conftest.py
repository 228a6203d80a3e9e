import os
import signal

import pytest
from support.browser import browser  # noqa: F401
from support.commands import Commands
from support.servers import PostgresServer

from skilldeck import Deck
from skilldeck.execution import backoff

_OUTSIDE_SETTINGS = (
    "SKILLDECK_HOME",
    "SKILLDECK_MODEL",
    "SKILLDECK_DATABASE",
    "SKILLDECK_SECRET_KEY",
    "OPENAI_BASE_URL",
    "ANTHROPIC_BASE_URL",
)

# A shell starts background jobs deaf to Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, request):
    """No test may reach the developer's own home or a paid model."""
    for name in list(os.environ):
        if name in _OUTSIDE_SETTINGS or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    if "postgres" in request.fixturenames:
        monkeypatch.setenv("SKILLDECK_SECRET_KEY", os.urandom(32).hex())
    monkeypatch.setattr(backoff, "FIRST_SECONDS", 0.002)


@pytest.fixture(scope="session")
def postgres():
    if not PostgresServer.programs():
        pytest.skip("PostgreSQL is not installed")
    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def either_database(request, monkeypatch, own_environment):
    """Runs a test once on each database."""
    if request.param == "sqlite":
        return None
    url = request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("SKILLDECK_SECRET_KEY", os.urandom(32).hex())
    monkeypatch.setenv("SKILLDECK_DATABASE", url)  # for every deck and process of the test
    return url


@pytest.fixture
def make_deck(tmp_path):
    """Opens decks on one home in a fresh project, and closes them afterwards."""
    decks = []

    def make(model=None, **options):
        decks.append(Deck(options.pop("home", tmp_path / ".skilldeck"), model, **options))
        return decks[-1]

    yield make
    for deck in decks:
        deck.close()


@pytest.fixture
def deck(make_deck):
    return make_deck()


@pytest.fixture
def cli(tmp_path):
    """The real command line, in the same project as `deck`."""
    (tmp_path / "skilldeck.toml").touch()
    return Commands(tmp_path)
