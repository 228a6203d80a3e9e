import os
import sys
import threading

import pytest
from support.commands import write
from support.mock_provider import MockProvider
from support.servers import TemporalServer

SKILLS = """
    import os
    import time
    from pathlib import Path

    from skilldeck import skill

    @skill(effect="read")
    def where(size: int = 0) -> dict:
        "Where this runs."
        return {"pid": os.getpid(), "padding": "x" * size}

    @skill(approval=True, secret=["card"])
    def refund(card: str) -> str:
        "Refund."
        return "refunded"

    @skill
    def note(log: str) -> str:
        "Take a note."
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        return "noted"

    @skill(timeout=200)
    def pay(log: str) -> str:
        "Pay, and hang until the log has a second line."
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        while len(Path(log).read_text().split()) == 1:
            time.sleep(0.1)
        return "paid"

    @skill(effect="read")
    def render(poison: str) -> str:
        "Kill the process for as long as a file exists."
        if Path(poison).exists():
            os._exit(137)
        return "rendered"
"""


@pytest.fixture(scope="session")
def temporal():
    if not TemporalServer.program():
        pytest.skip("Temporal's command line is not installed")
    with TemporalServer() as server:
        yield server


@pytest.fixture
def provider():
    with MockProvider() as server:
        yield server


@pytest.fixture
def on_temporal(temporal, postgres, provider, tmp_path, monkeypatch):
    """Gives the project a database and a task queue of its own."""
    database, task_queue = postgres.new_database(), os.urandom(4).hex()
    settings = f"""
        model = "openai-chat:mock"
        database = "{database}"
        otel = {{ content = true }}
        temporal = {{ address = "{temporal.address}", task_queue = "{task_queue}", heartbeat_seconds = 4 }}
    """
    write(tmp_path, {"skilldeck.toml": settings})
    for name, value in provider.env.items():
        monkeypatch.setenv(name, value)
    return database, task_queue


@pytest.fixture
def start_worker(on_temporal, cli):
    """Starts workers, each with a home of its own."""
    started, readers = [], []

    def start(*options):
        started.append(cli.start("worker", "--home", f"worker{len(started)}", *options))
        assert any("Taking runs" in line for line in started[-1].stderr)
        readers.append(threading.Thread(target=sys.stderr.writelines, args=[started[-1].stderr], daemon=True))
        readers[-1].start()  # a full pipe would stop the worker
        return started[-1]

    yield start
    for worker, reader in zip(started, readers, strict=False):
        worker.kill()
        reader.join()
        worker.communicate()


@pytest.fixture
def workers(start_worker, deck, tmp_path):
    """`start_worker`, with skills whose source file is gone."""
    deck.add(write(tmp_path, {"skills.py": SKILLS}) / "skills.py")
    (tmp_path / "skills.py").unlink()
    return start_worker
