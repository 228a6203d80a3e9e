import asyncio
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from support.commands import write

from skilldeck import ClientError, Context, PermissionDenied, TransientError, skill
from skilldeck.execution.backoff import delay_before_retry
from skilldeck.testing import ScriptedModel, call


def http_error(status):
    request = httpx2.Request("GET", "http://shop.test/orders?key=abc")
    return httpx2.HTTPStatusError("failed", request=request, response=httpx2.Response(status, request=request))


def sqlite_error(*statements):
    connection = sqlite3.connect(":memory:")
    with pytest.raises(sqlite3.Error) as caught:
        connection.executescript(";".join(statements))
    connection.close()
    return caught.value


class Sold(Exception):
    pass


class NoResponse(Exception):
    @property
    def response(self):
        raise RuntimeError("there was none")


def failing(deck, error, effect, failures=99, **fields):
    attempts = []

    @skill(effect=effect, **fields)
    def flaky(ctx: Context) -> str:
        """Fails."""
        attempts.append(ctx.idempotency_key)
        if len(attempts) <= failures:
            raise error
        return "ok"

    deck.add(flaky)
    return attempts


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (TransientError("busy"), "transient"),
        (ConnectionResetError(), "transient"),
        (socket.gaierror(), "transient"),
        (httpx2.ReadTimeout("slow"), "transient"),
        (http_error(503), "transient"),
        (http_error(429), "transient"),
        (sqlite3.OperationalError("database is locked"), "transient"),
        (subprocess.TimeoutExpired("private", 1), "transient"),
        (ExceptionGroup("private", [TimeoutError(), ConnectionResetError()]), "transient"),
        (TransientError("busy", retry_after="0"), "transient"),
        (TransientError("busy", retry_after="soon"), "transient"),
        (ExceptionGroup("private", [TimeoutError(), KeyError()]), "internal"),
        (NoResponse(), "internal"),
        (ClientError("no"), "client"),
        (http_error(404), "client"),
        (urllib.error.HTTPError("http://shop.test", 400, "Bad", {}, None), "client"),
        (FileNotFoundError(2, "No such file", "/srv/private/a.txt"), "client"),
        (sqlite_error("CREATE TABLE t (a NOT NULL)", "INSERT INTO t VALUES (NULL)"), "client"),
        (Sold("sold out"), "client"),
        (PermissionDenied("no"), "permission"),
        (PermissionError(), "permission"),
        (http_error(403), "permission"),
        (sqlite_error("SELECT * FROM nowhere"), "internal"),
        (KeyError("private"), "internal"),
        (SystemExit(3), "internal"),
        (StopIteration(), "internal"),
    ],
    ids=repr,
)
def test_errors_are_classified_and_only_transient_ones_retried(make_deck, error, kind):
    deck = make_deck(errors={Sold: "client"})
    attempts = failing(deck, error, "read")

    run = deck.call("flaky")

    assert (run.status, run.error.kind, len(attempts)) == ("failed", kind, 4 if kind == "transient" else 1)
    assert "private" not in run.error.message and "key=abc" not in run.error.message
    assert len(run.calls[0].notes) == len(attempts) - 1


@pytest.mark.parametrize(
    ("effect", "error", "tries"),
    [("idempotent", ConnectionResetError(), 3), ("write", TransientError(), 3), ("write", ConnectionResetError(), 1)],
)
def test_a_write_is_retried_only_on_its_own_word(deck, effect, error, tries):
    attempts = failing(deck, error, effect, failures=2)
    assert (deck.call("flaky").status, len(attempts)) == ("done" if tries == 3 else "failed", tries)
    assert len(set(attempts)) == 1
    deck.call("flaky")
    assert len(set(attempts)) == 2


def test_backoff_grows_with_jitter_and_obeys_the_other_side():
    delays = [[delay_before_retry(failures, 3, None) for _ in range(20)] for failures in (1, 2, 3)]
    assert max(delays[0]) < min(delays[1]) < max(delays[1]) < min(delays[2])
    assert [delay_before_retry(*given) for given in ((4, 3, None), (1, 3, 7), (1, 3, 600))] == [None, 7, None]


def test_internal_details_reach_the_trace_and_not_the_model(make_deck):
    model = ScriptedModel(call("flaky"), "sorry")
    deck = make_deck(model)
    failing(deck, RuntimeError("table users_v2 is corrupt"), "read")
    assert "users_v2" in deck.ask("go").calls[0].error.detail
    assert "users_v2" not in model.requests[1].messages[-1].content


@pytest.mark.parametrize("error", [SystemExit(1), KeyboardInterrupt(), asyncio.CancelledError()], ids=repr)
def test_an_async_skill_cannot_stop_the_loop(deck, error):
    async def leave() -> None:
        """Leaves."""
        raise error

    deck.add(leave)
    assert [deck.call("leave").error.kind for _ in range(2)] == ["internal", "internal"]


def test_a_skill_that_ignores_cancellation_still_times_out(deck):
    release = threading.Event()

    @skill(effect="read", timeout=0.05, retries=0)
    async def stubborn() -> None:
        """Will not stop."""
        while not release.is_set():
            try:  # noqa: SIM105
                await asyncio.sleep(0.01)
            except asyncio.CancelledError:
                pass

    deck.add(stubborn)
    assert deck.call("stubborn").error.kind == "timeout"
    release.set()


def test_a_hung_sync_skill_blocks_neither_the_run_nor_the_exit(tmp_path):
    script = """
        import threading
        from skilldeck import Deck, skill

        @skill(effect="read", timeout=0.05)
        def hang() -> None:
            "Hangs."
            threading.Event().wait()

        deck = Deck(".skilldeck")
        deck.add(hang)
        print(deck.call("hang").error.kind)
    """
    write(tmp_path, {"app.py": script})
    done = subprocess.run([sys.executable, "app.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "timeout\n", "")


def test_the_time_out_does_not_count_the_import(deck, tmp_path):
    manifest = "skill: {id: heavy, description: Slow to import., entry: 'heavy.py:run', timeout: 1, retries: 0}"
    write(tmp_path, {"heavy.yaml": manifest, "heavy.py": "import time\ntime.sleep(1.3)\ndef run(): return 1\n"})
    deck.add(tmp_path / "heavy.yaml")
    assert deck.call("heavy").output == 1


def test_process_isolation_really_kills_and_survives_a_crash(deck, tmp_path):
    @skill(effect="read", timeout=2, retries=0, isolation="process")
    def isolated(what: str) -> int:
        """Runs apart."""
        (tmp_path / "pid").write_text(str(os.getpid()))
        if what == "crash":
            os._exit(9)
        if what == "refuse":
            raise ClientError("No.")
        while what == "spin":
            pass
        return os.getpid()

    deck.add(isolated)
    assert deck.call("isolated", {"what": "answer"}).output not in (None, os.getpid())
    assert deck.call("isolated", {"what": "refuse"}).error.message == "No."
    assert "exit code 9" in deck.call("isolated", {"what": "crash"}).error.detail
    assert deck.call("isolated", {"what": "spin"}).error.kind == "timeout"
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_context_and_dependencies_are_injected_out_of_the_models_reach(make_deck):
    log = []

    def connect():
        log.append("open")
        try:
            yield "connection"
        finally:
            log.append("close")

    async def client():
        yield "client"
        log.append("async close")

    @skill(effect="read", dependencies=["db", "http", "region"])
    def who(ctx: Context, db, http, region) -> list:
        """Who asks."""
        return [ctx.user_id, ctx.session_id, sorted(ctx.grants), ctx.request_id, db, http, region]

    model = ScriptedModel([call("who"), call("who", db="mine"), call("who", ctx={"user_id": "root"})], "ok")
    deck = make_deck(model, dependencies={"region": "eu"})
    deck.add(who)
    assert deck.select("who") == []
    assert "needs the dependency db, http" in deck.call("who").error.message
    deck.provide("db", factory=connect)
    deck.provide("http", factory=client)

    run = deck.ask("who", user="u1", session="s", grants=["a"])

    assert run.calls[0].result == ["u1", "s", ["a"], run.id, "connection", "client", "eu"]
    assert [c.status for c in run.calls[1:]] == ["refused", "refused"]
    assert log == ["open", "async close", "close"]
    assert model.requests[0].tools[0].parameters["properties"] == {}


def test_a_bad_output_is_reported_and_never_rerun(deck):
    ran = []

    @skill(effect="read", output_schema={"total": {"type": "integer"}})
    def total(what: str):
        """A total."""
        ran.append(what)
        return {"wrong": {"total": "many"}, "object": object(), "huge": {"total": 1, "x": "x" * 17_000_000}}[what]

    deck.add(total)
    kinds = [deck.call("total", {"what": what}).error.kind for what in ("wrong", "object", "huge")]
    assert (kinds, ran) == (["invalid_output", "invalid_output", "limit"], ["wrong", "object", "huge"])
    error = deck.call("total", {"what": "wrong"}).error
    assert error.message.startswith("The skill ran") and "total" in error.message and "Do not call" in error.hint


def test_a_skill_that_changes_its_arguments_does_not_change_the_record(deck):
    def drain(items: list) -> int:
        """Empties a list."""
        items.clear()
        return 0

    deck.add(drain)
    assert deck.call("drain", {"items": [1]}).calls[0].arguments == {"items": [1]}


def test_a_rate_limit_refuses_quickly(deck):
    attempts = failing(deck, None, "write", failures=0, rate_limit="2/hour")
    assert [deck.call("flaky").status for _ in range(3)] == ["done", "done", "failed"]
    assert len(attempts) == 2


def test_a_concurrency_limit_holds_across_runs(deck):
    inside, peak = [], []

    @skill(effect="read", concurrency=2)
    def narrow() -> None:
        """Two at a time."""
        inside.append(1)
        peak.append(len(inside))
        time.sleep(0.05)
        inside.pop()

    deck.add(narrow)
    with ThreadPoolExecutor(6) as pool:
        assert {run.status for run in pool.map(deck.call, ["narrow"] * 6)} == {"done"}
    assert max(peak) <= 2


def test_a_thread_that_timed_out_keeps_its_place_until_it_ends(deck):
    began, release = [], threading.Event()

    @skill(effect="idempotent", concurrency=1, timeout=0.2, retries=1)
    def narrow() -> int:
        """One at a time."""
        began.append(1)
        release.wait(60)
        return len(began)

    deck.add(narrow)
    errors = [deck.call("narrow").error for _ in range(2)]
    release.set()
    assert [(error.kind, "did not start" in error.message) for error in errors] == [
        ("timeout", False),
        ("timeout", True),
    ]
    assert deck.call("narrow").output == 2


def test_a_skill_that_keeps_failing_is_withdrawn_for_a_while_if_asked(make_deck):
    deck = make_deck(withdraw={"failures": 2, "seconds": 600})
    failing(deck, RuntimeError(), "read")
    deck.call("flaky")
    assert len(deck.select("go")) == 1
    deck.call("flaky")

    run = deck.ask("go", model=ScriptedModel("no"))
    assert (run.hand.skills, run.hand.dropped[0].skill) == ((), "flaky")
    for settings in ({}, {"withdraw": {"failures": 2, "seconds": 0.001}}):
        other = make_deck(**settings)
        failing(other, RuntimeError(), "read")
        assert len(other.select("go")) == 1


def test_a_dependency_cannot_swallow_the_skills_failure(deck):
    rolled_back = []

    async def transaction():
        try:
            yield "db"
        except ClientError as error:
            rolled_back.append(str(error))

    @skill(dependencies=["db"])
    def save(db) -> None:
        """Save."""
        raise ClientError("no such order")

    deck.add(save)
    deck.provide("db", factory=transaction)
    assert (deck.call("save").error.kind, rolled_back) == ("client", ["no such order"])
