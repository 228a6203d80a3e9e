"""What a deck asks of the link to PostgreSQL, and what it does when that link is lost or pooled."""

import asyncio
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support.commands import write
from support.proxy import Link
from support.servers import free_port, is_listening, unprivileged_user, wait_until

from skilldeck import SkilldeckError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.store.postgres import Postgres
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def look(order_id: str) -> str:
    """Look an order up."""
    return "shipped"


def pay(cents: int) -> str:
    """Pay."""
    return "paid"


@pytest.fixture
def link(postgres):
    with Link(postgres.new_database()) as link:
        yield link


@pytest.fixture
def deck(link, make_deck):
    deck = make_deck(database=link.url)
    deck.add(look, pay)
    return deck


@pytest.mark.parametrize("others", [0, 40], ids=["a small deck", "a deck that is searched"])
@pytest.mark.parametrize("session", [None, "s"])
def test_a_request_takes_at_most_eight_round_trips(deck, link, session, others):
    for number in range(others):
        deck.add(skill(id=f"other_{number}", description=f"Does thing {number}.")(lambda: None))

    def ask():
        model = ScriptedModel(call("look", order_id="A-17"), "Shipped.")
        return deck.ask("Look order A-17 up", session=session, model=model)

    for request in (ask, lambda: deck.call("pay", {"cents": 5}, session=session)):
        trips = []
        for _ in range(4):  # the first fills the caches, and any may open a connection
            before = link.sent
            assert request().calls[0].ok
            trips.append(link.sent - before)
        assert sorted(trips)[1] <= 8


def test_runs_that_wait_ask_nothing(deck, link):
    async def wait_together():
        began, release = [], asyncio.Event()

        @skill(effect="read", timeout=60)
        async def wait() -> None:
            """Wait."""
            began.append(1)
            await release.wait()

        await deck.aio.add(wait)
        runs = [asyncio.ensure_future(deck.aio.call("wait")) for _ in range(30)]
        while len(began) < len(runs):
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.5)  # for the pool to finish growing
        before = link.sent
        await asyncio.sleep(1.2)
        asked = link.sent - before
        release.set()
        await asyncio.gather(*runs)
        return asked

    assert asyncio.run(wait_together()) < 5


FILES = {
    "flow.yaml": "workflow: {id: flow, steps: [{skill: long, input: {}}, {skill: sign, input: {}}, {prompt: Done?}]}",
    "skills.py": '''
        from skilldeck import skill

        @skill(effect="read")
        def long() -> list[str]:
            """Rows."""
            return [f"row {number}" for number in range(3000)]

        @skill(approval=True, secret=["pin"])
        def sign(pin: str = "") -> str:
            """Sign."""
            return "signed"
    ''',
}


def test_no_query_is_made_on_an_event_loop(postgres, make_deck, tmp_path, monkeypatch):
    url = postgres.new_database()
    make_deck(database=url).add(write(tmp_path / "skills", FILES))
    deck = make_deck(database=url, withdraw={"failures": 3}, selection={"offer_all": 1, "size": 2, "learn": True})
    borrow = Postgres._borrow

    def off_the_loop(self, first_use):
        assert asyncio._get_running_loop() is None
        return borrow(self, first_use)

    monkeypatch.setattr(Postgres, "_borrow", off_the_loop)
    model = ScriptedModel(call("find_skills", query="rows"), call("long"), call("flow"), "Yes.", "Signed.", "Bye.")

    paused = list(deck.stream("Sign the rows", session="s", model=model))[-1].run
    done = deck.resume(deck.approve(paused.id).id, model=model)
    later = deck.ask("Thanks", session="s", skills=["long"], model=model)
    cancelled = deck.cancel(deck.call("sign").id)

    assert [run.status for run in (paused, done, later, cancelled)] == ["paused", "done", "done", "cancelled"]
    assert [made.error for made in done.calls] == [None] * 5


def test_a_run_waits_out_a_lost_link_and_the_loop_does_not(deck, link):
    database = runtime_of(deck).database

    async def pay_meanwhile():
        link.cut()
        paying = asyncio.ensure_future(deck.aio.call("pay", {"cents": 5}))
        while not database.is_away():
            await asyncio.sleep(0.02)
        await asyncio.sleep(0.3)
        assert not paying.done()
        link.restore()
        return await paying

    assert asyncio.run(pay_meanwhile()).output == "paid"
    assert wait_until(lambda: not database.is_away())


@contextmanager
def pooler(url, mode):
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        pytest.skip("pgbouncer is not installed")
    address, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        settings = f"""
            [databases]
            * = host=127.0.0.1 port={address.port}
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = {port}
            unix_socket_dir =
            auth_type = trust
            auth_file = {folder}/users
            pool_mode = {mode}
        """
        write(Path(folder), {"pooler.ini": settings, "users": '"deck" ""\n'})
        process = subprocess.Popen(
            [program, f"{folder}/pooler.ini"], user=unprivileged_user(), stderr=subprocess.DEVNULL
        )
        try:
            wait_until(lambda: is_listening(port))
            yield url.replace(f":{address.port}", f":{port}")
        finally:
            process.kill()
            process.wait()


def test_a_pooler_works_in_session_mode_and_is_refused_in_transaction_mode(postgres, make_deck):
    url = postgres.whole_database("pooled")
    with pooler(url, "session") as pooled, make_deck(database=pooled) as deck:
        deck.add(pay)
        assert deck.call("pay", {"cents": 5}).output == "paid"
    with pooler(url, "transaction") as pooled, pytest.raises(SkilldeckError, match="session mode"):
        make_deck(database=pooled)
