"""Forgetting a user, checked against the raw bytes of the home and a dump of PostgreSQL."""

import asyncio
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.files import PDF, PNG
from support.service import running

from skilldeck import Context, File, NeedsInput, skill
from skilldeck.core.data import digest
from skilldeck.core.errors import NotFound
from skilldeck.deck.inside import runtime_of
from skilldeck.execution.media import keep_media
from skilldeck.quality import evals
from skilldeck.selection.database import VECTORS_FILE, VECTORS_SCHEMA, connect
from skilldeck.store.audit import read_audit
from skilldeck.store.forgetting import has_had_rights
from skilldeck.store.format import table_names, tables_of_runs, tables_of_users
from skilldeck.store.retention import prune
from skilldeck.testing import ScriptedModel, call

NAME = "zenobia-张"
# What she says or is given, each word in one place. They are their own stems, so the search index would show them.
WORDS = {
    place: f"zq{place}qz"
    for place in (
        *("ask", "argument", "long", "reply", "instruct", "context", "photo", "filename", "returned", "remote"),
        *("append", "handoff", "card", "secret", "wait", "remark", "chat", "idem", "session", "case", "learn"),
    )
} | {"chinese": "翡翠手镯"}

# `forget` reaches any table by its column `run` or `user_id`. Every other table must be listed here.
ERASED_BY_OWN_CODE = {"audit", "eval_trials", "releases", "starts"}
FREE_OF_USERS_DATA = {
    *("meta", "skills", "versions", "blobs", "verdicts", "choices", "synced"),  # the registry
    *("evals", "eval_scores", "failure_streaks", "skill_usage"),  # counts and verdicts, by skill
    "signals",  # ids of runs and processes
}


@skill(effect="read", rate_limit="100/hour per user")
def track(parcel: str) -> str:
    """Look up a delivery."""
    return f"{WORDS['long']} " * 3000 if parcel == WORDS["argument"] else "On its way."


@skill(effect="read")
def label() -> File:
    """Print a label."""
    return File(PDF + WORDS["returned"].encode())


@skill(secret=["password"])
def pay(password: str, ctx: Context) -> str:
    """Pay."""
    if "card" not in ctx.answers:
        raise NeedsInput("card", "Which card?")
    raise ConnectionResetError  # so that its outcome stays unknown


@skill(approval=True)
def refund(why: str) -> str:
    """Refund."""
    return "refunded"


@pytest.fixture
def deck(either_database, make_deck, tmp_path):
    deck = make_deck(ScriptedModel(*["Hello."] * 2, call("track", parcel="x"), "Soon."), selection={"learn": True})

    @skill(effect="read")
    def snapshot(ctx: Context) -> dict:
        """Stands for a remote tool with a binary result."""
        content = WORDS["remote"].encode() if ctx.user_id == NAME and ctx.session_id else b"everyone's"
        return keep_media(tmp_path / ".skilldeck/media", PNG + content, "image/png")

    deck.add(track, label, pay, refund, snapshot)
    return deck


def ask(deck, text, *replies, user=NAME, **options):
    return deck.ask(text, user=user, model=ScriptedModel(*replies), **options)


def leave_something_everywhere(deck):
    words, ports = WORDS, runtime_of(deck).ports
    session = words["session"]
    calls = [call("track", parcel=words["argument"]), call("label"), call("snapshot")]
    photo = File(PNG + words["photo"].encode(), words["filename"])
    given = {"instructions": words["instruct"], "context": {"vip": words["context"]}, "attachments": [photo]}
    ask(deck, f"{words['ask']} {words['chinese']}", calls, words["reply"], session=session, **given)
    paying = ask(deck, f"Use {words['secret']}", call("pay", password=words["secret"]), session=session)
    deck.answer(paying.id, words["card"])
    deck.resume(paying.id, model=ScriptedModel("It is unknown."))
    assert not has_had_rights(runtime_of(deck).database, NAME), "a customer's own answer makes her no staff"
    ask(deck, "Refund.", call("refund", why=words["wait"]), session=session)
    deck.session(session, user=NAME).append(words["append"])
    deck.session(session, user=NAME).hand_off(words["handoff"])
    deck.call("snapshot", user=NAME)

    with running(deck) as service:
        client = service.client(NAME)
        client.post("/v1/runs", json={"request": "Hi"}, headers={"Idempotency-Key": words["idem"]}).raise_for_status()
        chat = {"messages": [{"role": "user", "content": words["chat"]}]}
        client.post("/v1/chat/completions", json=chat).raise_for_status()

    evals.mark_run(ports, ask(deck, words["case"], call("track", parcel="x"), "Soon.").id, "good")
    asyncio.run(evals.Evaluation(ports, evals.usual_cases(ports.catalogs, runtime_of(deck).project.root)).run())

    anothers = ask(deck, "Refund me.", call("refund", why="late"), user="bo")
    deck.approve(anothers.id, by=NAME, reason=words["remark"])
    deck.resume(anothers.id, model=ScriptedModel("Refunded."))
    evals.mark_run(ports, anothers.id, "bad", by=NAME)
    deck.session("helped", user="bo").append("It has shipped.", by=NAME)
    return anothers


def everything_stored(home, database, request):
    """By another process, since closing a file of SQLite's would drop this one's locks on it."""
    files = [path for path in home.rglob("*") if path.is_file()]
    stored = subprocess.run(["cat", *files], capture_output=True, check=True).stdout + str(files).encode()
    if database:
        stored += request.getfixturevalue("postgres").dump(database)
    return stored


def found_in(stored):
    sought = WORDS | {"name": NAME, "digest of the name": digest(NAME)}
    return {
        place for place, word in sought.items() if word.encode() in stored or word.encode().hex().encode() in stored
    }


def test_no_byte_of_a_user_is_left_and_nothing_of_another_is_lost(deck, either_database, tmp_path, request):
    home = tmp_path / ".skilldeck"
    for user in ("first", "second"):  # search learns a word from its third user
        ask(deck, WORDS["learn"], call("track", parcel="x"), "Soon.", user=user)
    between = time.time()
    ask(deck, WORDS["learn"], call("track", parcel="x"), "Soon.")
    prune(runtime_of(deck).database, home, between)
    assert deck.search(WORDS["learn"])
    anothers = leave_something_everywhere(deck)
    kept = ask(deck, "Mine.", call("snapshot"), "Yours.", user="bo", session=WORDS["session"][:3])
    deck.search("delivery")
    assert found_in(everything_stored(home, either_database, request)) == {*WORDS, "name", "digest of the name"} - {
        "secret"  # which is encrypted
    }

    forgotten = deck.forget(NAME, by="ann")
    assert (forgotten.files, forgotten.cases) == (4, 1)
    assert found_in(everything_stored(home, either_database, request)) == set()
    database = runtime_of(deck).database
    for table in set(tables_of_runs()) - {"hints"}:
        assert not database.query(f"SELECT * FROM {table} WHERE run NOT IN (SELECT id FROM runs)"), table
    entry = read_audit(database)[0]
    assert (entry.actor, entry.action, entry.subject) == ("ann", "forget", "a user")

    assert deck.runs(user=NAME) == deck.sessions(user=NAME) == deck.search(WORDS["learn"]) == []
    assert deck.trace(anothers.id).calls[0].notes == ["approved by (forgotten)"]
    [reply] = deck.session("helped", user="bo").messages()
    assert (reply.text, reply.by) == ("It has shipped.", "(forgotten)")
    assert Path(kept.calls[0].result["file"]).read_bytes() == deck.file(kept.files[0], user="bo").content
    assert evals.get_eval(database, evals.list_evals(database)[0].id).results
    assert ask(deck, "I am back.", "Welcome.", session=WORDS["session"]).output == "Welcome."


def test_every_table_is_erased_or_declared_free_of_users_data(make_deck):
    sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    sql += " AND name NOT LIKE 'term_index%'"  # which follows the table run_terms
    tables = {name for (name,) in runtime_of(make_deck()).database.query(sql)}
    reached = {*tables_of_runs(), *tables_of_users()}
    assert tables == set(table_names())
    assert tables - reached == ERASED_BY_OWN_CODE | FREE_OF_USERS_DATA, "Have store/forgetting.py erase it, or list it."


def test_a_run_under_way_is_stopped_and_erased(deck):
    async def scenario():
        began = asyncio.Event()

        @skill
        async def wait() -> None:
            """Wait."""
            began.set()
            await asyncio.Future()

        await deck.aio.add(wait)
        asking = asyncio.create_task(deck.aio.ask("Wait.", user=NAME, session="s", model=ScriptedModel(call("wait"))))
        await began.wait()
        return await deck.aio.forget(NAME), await asking

    forgotten, run = asyncio.run(scenario())
    assert (forgotten.runs, run.status) == (1, "cancelled")
    with pytest.raises(NotFound):
        deck.trace(run.id)
    assert runtime_of(deck).database.query("SELECT 1 FROM writes UNION SELECT 1 FROM exchanges") == []


def test_media_of_format_1_opens_until_its_user_is_forgotten(make_deck, tmp_path):
    old = tmp_path / ".skilldeck/media" / f"{digest(PNG)}.png"
    old.parent.mkdir(parents=True)
    old.write_bytes(PNG)
    deck = make_deck()
    described = {"type": "image", "mime_type": "image/png", "bytes": len(PNG), "file": str(old)}
    deck.add(skill(id="shot", description="Take one.", effect="read")(lambda: described))
    run = deck.call("shot", user=NAME)
    deck.forget("another")
    assert Path(deck.trace(run.id).output["file"]).read_bytes() == PNG
    deck.forget(NAME)
    assert not old.exists()


def test_the_vectors_of_learnt_requests_go_even_with_semantic_search_off(make_deck, tmp_path):
    deck, path = make_deck(), tmp_path / ".skilldeck" / VECTORS_FILE
    with closing(connect(path, VECTORS_SCHEMA)) as vectors:
        vectors.execute("INSERT INTO vectors VALUES ('a', '', 'of a skill'), ('b', 'an earlier identity', 'of a user')")
    deck.forget(NAME)
    assert b"of a skill" in path.read_bytes() and b"of a user" not in path.read_bytes()
