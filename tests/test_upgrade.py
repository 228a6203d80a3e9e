"""Runs that a release left unfinished go on under this code, and no write is made twice.

The homes were made by each release's own code, from `support/unfinished_runs.py`.
"""

import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.restoring import KEY, STORED_FORMATS, restore
from support.unfinished_runs import CONVERSATION, REPLY

import skilldeck
from skilldeck import SkilldeckError
from skilldeck.integrations import Toolbox
from skilldeck.store import format as store_format
from skilldeck.store import formats
from skilldeck.store.database import StoreError
from skilldeck.store.opening import open_database
from skilldeck.store.postgres import Postgres
from skilldeck.store.sqlite import Sqlite
from skilldeck.testing import ScriptedModel, call


@pytest.fixture
def writes(tmp_path, monkeypatch):
    """Gives those made since the upgrade."""
    log = tmp_path / "log"
    log.touch()
    monkeypatch.setenv("BANK_LOG", str(log))
    return lambda: log.read_text().splitlines()


def latest(deck, session):
    return deck.trace(deck.runs(session=session)[0].id)


def approve_and_resume(deck, run, *replies):
    deck.approve(run.id, call=run.pending[0].key)
    return deck.resume(run.id, model=ScriptedModel(*replies))


@pytest.mark.parametrize("number", STORED_FORMATS)
class TestUnfinishedRuns:
    @pytest.fixture(autouse=True)
    def restored(self, tmp_path, number, either_database, monkeypatch):
        monkeypatch.setenv("SKILLDECK_SECRET_KEY", KEY)
        restore(f"format-{number}-unfinished", tmp_path / ".skilldeck", either_database)

    def test_a_paused_ask_goes_on_and_its_repeated_write_gets_the_first_result(self, deck, writes):
        model = ScriptedModel(call("pay", account="A", currency="CNY"), "Done.", "Yes.")
        paused = latest(deck, "paused_ask")
        deck.approve(paused.id)
        run = deck.resume(paused.id, model=model)
        assert (run.output, [c.result for c in run.calls]) == ("Done.", ["paid A", "refunded B", "paid A"])
        assert writes() == ["refund B"]
        deck.ask("Really?", session="paused_ask", model=model)
        said = [getattr(message, "text", "") for message in model.requests[-1].messages]
        assert list(filter(None, said)) == ["Hello.", "Hello!", "Pay A and refund B.", "Done.", "Really?"]

    def test_a_call_that_waits_is_still_one_question(self, deck, writes):
        run = deck.ask("Refund B!", session="paused_ask", model=ScriptedModel(call("refund", account="B"), "It waits."))
        assert (run.status, run.calls[0].error.kind, writes()) == ("done", "repeated", [])

    def test_a_write_that_had_failed_with_a_bug_is_now_in_doubt(self, deck, writes):
        run = approve_and_resume(deck, latest(deck, "paused_after_a_bug"), call("pay", account="A"))
        assert (run.pending[0].reason, writes()) == ("outcome_unknown", ["refund B"])

    @pytest.mark.parametrize("session", ["killed_ask", "failed_ask"])
    def test_an_ask_that_stopped_at_its_model_goes_on(self, deck, writes, session):
        run = deck.resume(latest(deck, session).id, model=ScriptedModel("Paid."))
        assert (run.output, run.calls[0].result, writes()) == ("Paid.", "paid A", [])

    def test_the_next_message_learns_what_a_killed_ask_did(self, deck):
        model = ScriptedModel("It is paid.")
        assert deck.ask("Hello?", session="killed_ask", model=model).status == "done"
        assert "paid A" in model.requests[0].messages[2].content

    def test_an_ask_killed_in_a_write_asks_a_person(self, deck, writes):
        run = deck.resume(latest(deck, "killed_in_a_write").id, model=ScriptedModel())
        assert (run.pending[0].reason, run.pending[0].arguments["account"], writes()) == ("outcome_unknown", "B", [])
        assert (approve_and_resume(deck, run, "Both paid.").output, writes()) == ("Both paid.", ["pay B"])

    def test_a_write_in_doubt_stops_its_twin_however_it_is_spelt(self, deck, writes):
        respelt = deck.call("pay", {"account": "A", "amount": 5, "currency": "CNY"}, session="doubt")
        reworded = deck.ask("Again.", session="doubt", model=ScriptedModel(call("pay", account="Mr A", amount=5)))
        assert [run.pending[0].reason for run in (respelt, reworded)] == ["outcome_unknown"] * 2
        assert (deck.call("pay", {"account": "Z"}, session="doubt").status, writes()) == ("done", ["pay Z"])

    def test_a_write_in_doubt_stops_its_twin_though_its_run_was_pruned(self, deck, writes):
        twin = deck.call("pay", {"account": "A", "amount": "5.00"}, session="pruned_doubt")
        assert (twin.status, writes()) == ("paused", [])
        assert deck.call("pay", {"account": "Z"}, session="pruned_doubt").status == "done"
        assert approve_and_resume(deck, twin).status == "done"
        assert deck.call("pay", {"account": "A", "amount": "5.00"}, session="pruned_doubt").status == "done"
        assert writes() == ["pay Z", "pay A", "pay A"]

    def test_a_question_about_a_doubt_shows_both_calls_and_one_answer_settles_it(self, deck, writes):
        paused = latest(deck, "paused_on_doubt")
        [earlier] = paused.pending[0].earlier
        assert (earlier.run, earlier.arguments["account"]) == (deck.runs(session="paused_on_doubt")[1].id, "A")
        assert (approve_and_resume(deck, paused).output, writes()) == ("paid A", ["pay A"])

    def test_a_workflow_paused_in_a_loop_goes_on(self, deck, writes):
        greeting, results, farewell = approve_and_resume(deck, latest(deck, "paused_workflow"), "Bye").output
        assert (greeting, results[1], farewell, writes()) == ("Dear staff", "refunded B", "Bye", ["refund B", "pay C"])

    def test_a_workflow_killed_in_a_write_asks_a_person(self, deck, writes):
        run = deck.resume(latest(deck, "killed_workflow").id)
        assert (run.pending[0].reason, run.pending[0].arguments["account"], writes()) == ("outcome_unknown", "C", [])
        assert (approve_and_resume(deck, run, "Bye").status, writes()) == ("done", ["pay C", "pay D"])

    def test_a_preset_that_was_refused_stays_refused(self, deck, writes):
        run = approve_and_resume(deck, latest(deck, "refused_preset"))
        assert (run.output, run.calls[1].error.kind, writes()) == ("refunded A", "unavailable", ["refund A"])

    def test_an_approval_given_before_the_upgrade_holds(self, deck, writes):
        assert (deck.resume(latest(deck, "approved_call").id).output, writes()) == ("refunded A", ["refund A"])

    def test_a_reply_from_another_loop_goes_on_in_the_same_run(self, deck, writes):
        deck.approve(latest(deck, "paused_reply").id)
        _, paid, refunded = Toolbox(deck, session="paused_reply").execute(REPLY, CONVERSATION)
        assert ("paid A" in paid["content"], "refunded B" in refunded["content"]) == (True, True)
        assert (len(deck.runs(session="paused_reply")), writes()) == (1, ["refund B"])


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM steps WHERE kind = 'prepare' AND run = ?",
        "UPDATE steps SET data = '{\"skill\":' WHERE key = 'turn/0/call/0/prepare' AND run = ?",
        "UPDATE steps SET data = replace(data, '1.0.0', '9.0.0') WHERE kind = 'prepare' AND run = ?",
    ],
)
def test_a_damaged_run_does_not_keep_its_home_shut(tmp_path, make_deck, writes, caplog, damage):
    restore("format-1-unfinished", tmp_path / ".skilldeck")
    with closing(sqlite3.connect(tmp_path / ".skilldeck/deck.db")) as stored, stored:
        [(run_id,)] = stored.execute("SELECT id FROM runs WHERE session_id = 'killed_in_a_write'")
        stored.execute(damage, (run_id,))

    deck = make_deck()

    assert run_id in caplog.text
    with pytest.raises(SkilldeckError, match="engine revision 1"):
        deck.resume(run_id)
    assert deck.call("pay", {"account": "B"}, session="killed_in_a_write").status == "paused"
    assert (deck.resume(latest(deck, "approved_call").id).status, writes()) == ("done", ["refund A"])


@pytest.fixture
def add_format(tmp_path, monkeypatch, request):
    """Makes a next format of the files given."""

    def add(files):
        number = store_format.FORMAT + 1
        folder = shutil.copytree(store_format._FORMATS, tmp_path / "formats")
        (folder / str(number)).mkdir()
        for name, text in files.items():
            (folder / str(number) / name).write_text(text)
        monkeypatch.setattr(store_format, "FORMAT", number)
        monkeypatch.setattr(store_format, "_FORMATS", folder)
        monkeypatch.setattr(formats, "__path__", [str(folder)])
        request.addfinalizer(lambda: forget_modules(f"{formats.__name__}.{number}"))

    return add


def forget_modules(package):
    for name in [name for name in sys.modules if name.startswith(package)]:
        del sys.modules[name]


def test_a_migration_can_hold_braces_and_python(tmp_path, either_database, add_format):
    restore("format-1", tmp_path, either_database)
    table = """
        CREATE TABLE notes (seq {serial}, data TEXT NOT NULL DEFAULT '{}', text TEXT);
        INSERT INTO notes (text) VALUES ('{"a": "100%; {b}"}');
    """
    python = "def migrate(database):\n    database.execute('UPDATE notes SET text = text || ?', ('!',))\n"
    add_format({"notes.sql": table, "notes.py": python})
    with closing(open_database(tmp_path, either_database)) as database:
        assert database.query("SELECT seq, data, text FROM notes") == [(1, "{}", '{"a": "100%; {b}"}!')]


@pytest.mark.parametrize(
    ("files", "error"),
    [
        ({"bad.sql": "DELETE FROM runs;\nDROP TABLE missing;\n"}, StoreError),
        ({"bad.py": "def migrate(database):\n    database.execute('DELETE FROM runs')\n    raise OSError\n"}, OSError),
    ],
)
def test_a_failed_migration_changes_nothing(tmp_path, either_database, add_format, files, error):
    def contents():
        with closing(Postgres(either_database) if either_database else Sqlite(tmp_path)) as database:
            tables = [name for name in store_format.table_names() if database.has_table(name)]
            return {name: database.query(f"SELECT * FROM {name} ORDER BY 1, 2") for name in tables}

    restore("format-1-unfinished", tmp_path, either_database)
    before = contents()
    add_format(files)
    with pytest.raises(error):
        open_database(tmp_path, either_database)
    assert before["runs"] and contents() == before


def test_every_insert_names_its_columns():
    """So that a later format can add one."""
    inserts = []
    for file in Path(skilldeck.__path__[0]).rglob("*"):
        if file.suffix in (".py", ".sql"):
            found = re.findall(r"(?:INSERT(?: OR \w+)?|REPLACE) INTO \S+[\s\"]+f?\"?(\S)", file.read_text("utf-8"))
            inserts += [(file.name, following) for following in found]
    assert len(inserts) > 10
    assert [name for name, following in inserts if following != "("] == []
