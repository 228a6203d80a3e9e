"""Factories of dependencies: for each user, and once for a process."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import write

from skilldeck import Context, PermissionDenied, SkilldeckError, TransientError, skill


@skill(effect="read", dependencies=["crm"])
def whose(crm) -> str:
    """Say which client this is."""
    return str(crm)


def annotated(caller: Context):
    return caller.user_id


def postponed(region="cn", *, caller: "Context | None" = None):
    return caller.user_id


async def awaited(ctx):
    return ctx.user_id


def yielded(context):
    yield context.user_id


class Client:
    def __init__(self, ctx, /):
        self.user = ctx.user_id

    def __str__(self):
        return self.user


@pytest.mark.parametrize(
    "factory", [lambda ctx: ctx.user_id, annotated, postponed, awaited, yielded, lambda c: yielded(c), Client]
)
def test_a_factory_that_takes_the_context_gives_each_user_their_own(deck, factory):
    deck.add(whose)
    deck.provide("crm", factory=factory)
    users = [f"u{number}" for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda user: deck.call("whose", user=user).output, users)) == users


@pytest.mark.parametrize("factory", [lambda client="kept": client, lambda ctx="kept": ctx, lambda *more: "kept"])
def test_a_parameter_with_a_value_of_its_own_keeps_it(deck, factory):
    deck.add(whose)
    deck.provide("crm", factory=factory)
    assert deck.call("whose", user="ann").output == "kept"


def test_a_factory_can_turn_a_user_away(deck):
    def crm(ctx):
        raise PermissionDenied(f"{ctx.user_id} has no account.")

    deck.add(whose)
    deck.provide("crm", factory=crm)
    error = deck.call("whose", user="bob").error
    assert (error.kind, error.message) == ("permission", "bob has no account.")


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"factory": lambda ctx, url: url}, "needs the argument `url`"),
        ({"factory": lambda ctx: ctx, "once": True}, "would serve every user as the first"),
        ({"factory": "crm"}, "is not a function"),
        ({"value": 1, "once": True}, "`once` is for a `factory`"),
    ],
)
def test_a_factory_that_cannot_work_is_refused_at_once(deck, given, said):
    with pytest.raises(SkilldeckError, match=said):
        deck.provide("crm", **given)


def test_once_makes_one_value_for_all_threads_and_loops_and_cleans_up_at_close(deck):
    events = []

    def pool():
        events.append("open")
        yield "pool"
        events.append("close")

    deck.add(whose)
    deck.provide("crm", factory=pool, once=True)
    assert events == []
    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(lambda _: asyncio.run(deck.aio.call("whose")).output, range(4)))
    assert [*outputs, deck.call("whose").output] == ["pool"] * 5
    assert events == ["open"]
    deck.close()
    assert events == ["open", "close"]


@pytest.mark.parametrize("closes", ["awaited", "sync", "never"])
def test_an_async_value_is_used_and_cleaned_up_on_its_own_loop(deck, closes):
    opened, closed = [], []

    async def pool():
        opened.append(asyncio.current_task())
        yield asyncio.get_running_loop()
        closed.append(asyncio.current_task())

    @skill(effect="read", dependencies=["crm"])
    async def at_home(crm) -> bool:
        """Whether the pool is of this loop."""
        return crm is asyncio.get_running_loop()

    async def application():
        runs = await asyncio.gather(*(deck.aio.call("at_home") for _ in range(3)))
        assert [run.output for run in runs] == [True] * 3
        if closes == "awaited":
            await deck.aio.close()
            assert len(closed) == 2
        elif closes == "sync":
            deck.close()

    deck.add(at_home)
    deck.provide("crm", factory=pool, once=True)
    assert deck.call("at_home").output is True
    asyncio.run(application())
    deck.close()
    assert len(opened) == 2
    assert set(closed) == set(opened)


def test_a_failed_making_is_tried_again_and_a_slow_one_is_not_begun_twice(deck):
    attempts, may_end = [], threading.Event()

    def pool():
        attempts.append(1)
        if len(attempts) == 1:
            raise TransientError("The database is starting.")
        may_end.wait()
        return "pool"

    @skill(effect="read", dependencies=["crm"], timeout=0.05, retries=0)
    def hasty(crm) -> str:
        """Give up soon."""
        return crm

    @skill(effect="read", dependencies=["crm"], retries=0)
    def patient(crm) -> str:
        """Wait for it."""
        return crm

    deck.add(hasty, patient)
    deck.provide("crm", factory=pool, once=True)
    assert deck.call("patient").error.kind == "transient"
    assert deck.call("hasty").error.kind == "timeout"
    may_end.set()
    assert deck.call("patient").output == "pool"
    assert len(attempts) == 2


def test_a_broken_clean_up_stops_no_other(deck, caplog):
    closed = []

    def sound():
        yield 1
        closed.append("sound")

    def broken():
        yield 2
        raise OSError("postgres://app:hunter22@db")

    @skill(effect="read", dependencies=["a", "b"])
    def both(a, b) -> int:
        """Add them."""
        return a + b

    deck.add(both)
    deck.provide("a", factory=sound, once=True)
    deck.provide("b", factory=broken, once=True)
    assert deck.call("both").output == 3
    deck.close()
    assert closed == ["sound"]
    assert "dependency b failed with OSError" in caplog.text
    assert "hunter22" not in caplog.text


def test_the_settings_name_both_kinds_of_factory(cli, tmp_path):
    files = {
        "skilldeck.toml": """
            [dependencies]
            crm = { factory = "wiring.py:crm" }
            pool = { factory = "wiring.py:pool", once = true }
        """,
        "wiring.py": """
            from pathlib import Path

            def crm(ctx):
                return ctx.user_id

            def pool():
                yield "pool"
                Path("closed").touch()
        """,
        "look.py": '''
            from skilldeck import skill

            @skill(effect="read", dependencies=["crm", "pool"])
            def look(crm, pool) -> list:
                """Look."""
                return [crm, pool]
        ''',
    }
    write(tmp_path, files)
    cli("add", "look.py")
    assert cli.json("call", "look", "--user", "ann")["output"] == ["ann", "pool"]
    assert (tmp_path / "closed").exists()

    write(tmp_path, {"skilldeck.toml": files["skilldeck.toml"].replace("wiring.py:pool", "wiring.py:crm")})
    assert "would serve every user" in cli.json("call", "look", code=1)["error"]["message"]
