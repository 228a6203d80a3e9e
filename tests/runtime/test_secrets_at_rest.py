"""No secret lies in the store as plain text, and a lost key loses nothing else."""

import re
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from skilldeck import SkilldeckError, skill
from skilldeck.core.masking import Mask
from skilldeck.deck.inside import runtime_of
from skilldeck.store.vault import KEY_FILE, KEY_VARIABLE
from skilldeck.testing import ScriptedModel, call

PASSWORD = 'tr0ub4dor"密码\\3'
TELLTALE = b"tr0ub4dor"


@pytest.fixture
def received():
    return []


@pytest.fixture
def open_deck(make_deck, received):
    @skill(secret=["password"], approval=True)
    def login(password: str) -> dict:
        """Sign in."""
        received.append(password)
        return {"echo": password, "log": [f"line {number}" for number in range(3000)]}

    @skill(secret=["pin"])
    def pay(pin: int) -> str:
        """Pay."""
        received.append(pin)
        raise KeyError(pin)

    @skill(effect="read")
    def hours() -> str:
        """Opening hours."""
        return "9 to 5"

    def make(**options):
        deck = make_deck(ScriptedModel(), **options)
        deck.add(login, pay, hours)
        return deck

    return make


@pytest.fixture
def key_file(tmp_path):
    return tmp_path / ".skilldeck" / KEY_FILE


def home_bytes(home):
    """Read by another process, since closing the file here would drop SQLite's locks on it."""
    files = [file for file in Path(home).rglob("*") if file.is_file()]
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


def say(deck, text, *replies):
    model = ScriptedModel(*replies or ["Noted."])
    return deck.ask(text, user="u", session="s", model=model, limits={"history_tokens": 800})


def test_a_secret_is_nowhere_in_the_store(either_database, open_deck, received, request, tmp_path):
    def stored():
        dump = request.getfixturevalue("postgres").dump(either_database) if either_database else b""
        return dump + home_bytes(tmp_path / ".skilldeck")

    deck = open_deck(selection={"learn": True})
    say(deck, f"My password is {PASSWORD} " + "and so on " * 600, f"I have noted {PASSWORD}")
    for number in range(12):
        say(deck, f"Chat {number}")
    assert TELLTALE in stored()  # nothing has shown it to be a secret yet

    paused = say(deck, "Sign me in.", call("login", password=PASSWORD))
    assert TELLTALE not in stored()
    deck.approve(paused.id, reason=f"they told me {PASSWORD}")
    done = open_deck().resume(paused.id, model=ScriptedModel(f"Signed in with {PASSWORD}"))
    say(open_deck(), f"Was it {PASSWORD}?")
    deck.call("login", {"password": PASSWORD})

    assert TELLTALE not in stored()
    assert b"Sign me in." in stored()
    assert (received, done.output) == ([PASSWORD], f"Signed in with {PASSWORD}")
    assert open_deck().trace(done.id).output == done.output


def test_a_secret_that_was_repaired_is_not_kept_as_it_came(open_deck, received, tmp_path):
    say(open_deck(), "Pay.", call("pay", pin="４８２１９３"), "It failed.")
    assert received == [482193]
    assert "４８２１９３".encode() not in home_bytes(tmp_path / ".skilldeck")


def test_no_digest_gives_a_pin_away(open_deck, tmp_path, monkeypatch):
    """Two stores that differ only in their keys share no digest that depends on the secret."""

    def digests(key, pin):
        monkeypatch.setenv(KEY_VARIABLE, key)
        deck = open_deck(home=tmp_path / f"{key[0]}{pin}")
        deck.call("pay", {"pin": pin}, session="s")
        assert deck.call("pay", {"pin": pin}, session="s").status == "paused"
        paused = deck.call("login", {"password": str(pin)}, session="s")
        deck.approve(paused.id)
        deck.resume(paused.id)
        deck.close()
        return set(re.findall(rb"(?<![0-9a-f])[0-9a-f]{32}", home_bytes(tmp_path / f"{key[0]}{pin}")))

    first = digests("a" * 32, 4821)
    assert first & digests("b" * 32, 4821) <= digests("c" * 32, 7777)


def test_a_home_gets_a_key_only_when_a_secret_turns_up(open_deck, key_file):
    deck = open_deck()
    deck.call("hours")
    assert not key_file.exists()
    deck.call("login", {"password": PASSWORD})
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600


def test_the_library_is_not_imported_without_a_secret(tmp_path):
    program = (
        "import sys, skilldeck; deck = skilldeck.Deck('home'); deck.add('pack:builtin');"
        "deck.call('calculate', {'expression': '1'}); assert 'nacl' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize("stand_in", [None, "w" * 64])
def test_a_lost_key_loses_only_the_secrets(open_deck, key_file, received, caplog, stand_in):
    deck = open_deck()
    paused = say(deck, f"Sign in with {PASSWORD}", call("login", password=PASSWORD))
    deck.approve(paused.id)
    shown, key = deck.trace(paused.id).to_dict(), key_file.read_text()
    key_file.unlink()
    if stand_in:
        key_file.write_text(stand_in)

    deck = open_deck()
    assert "missing or wrong" in caplog.text
    without = deck.trace(paused.id).to_dict()
    assert "missing or wrong" in without.pop("warnings")[0]
    assert without | {"warnings": []} == shown
    with pytest.raises(SkilldeckError, match=KEY_FILE):
        deck.resume(paused.id)
    copied = say(deck, "Sign in again.", call("login", password="***"))
    deck.approve(copied.id)
    assert deck.resume(copied.id, model=ScriptedModel("No.")).calls[0].error.kind == "unavailable"
    assert received == []

    deck.cancel(paused.id)
    key_file.write_text(key_file.read_text() + "\n" + key)
    assert open_deck().resume(paused.id, model=ScriptedModel("Done.")).status == "done"
    assert received == [PASSWORD]


def test_a_write_in_doubt_is_not_repeated_under_a_new_key(open_deck, key_file, received):
    open_deck().call("pay", {"pin": 4821}, session="s")
    key_file.unlink()
    assert open_deck().call("pay", {"pin": 4821}, session="s").status == "paused"
    assert received == [4821]


def test_postgres_without_a_key_refuses_before_it_stores_anything(postgres, open_deck, monkeypatch, received):
    monkeypatch.delenv(KEY_VARIABLE)
    deck = open_deck(database=postgres.new_database())
    with pytest.raises(SkilldeckError, match=KEY_VARIABLE):
        deck.call("pay", {"pin": 4821})
    with pytest.raises(SkilldeckError, match=KEY_VARIABLE):
        say(deck, f"My password is {PASSWORD}")
    assert (deck.runs(), received) == ([], [])
    assert deck.call("hours").output == "9 to 5"
    for skill_id in ("login", "pay"):
        deck.disable(skill_id)
    assert say(deck, "Hello").status == "done"


def test_a_home_of_format_1_is_encrypted_and_can_be_moved(postgres, cli, make_deck, tmp_path, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE)
    home = tmp_path / ".skilldeck"
    home.mkdir()
    with closing(sqlite3.connect(home / "deck.db")) as database:
        database.executescript((Path(__file__).parents[1] / "data/homes/format-1.sql").read_text("utf-8"))
    assert b"hunter22" in home_bytes(home)
    [asked] = make_deck().runs(user="u1")
    assert b"hunter22" not in home_bytes(home)

    url = postgres.new_database()
    assert KEY_VARIABLE in cli("move", url, code=2).stderr
    cli.environment[KEY_VARIABLE] = (home / KEY_FILE).read_text()
    cli("move", url)
    assert b"hunter22" not in postgres.dump(url)
    cli.environment["SKILLDECK_DATABASE"] = url
    moved = cli.json("trace", asked.id)
    assert (moved["request"][-3:], moved["warnings"]) == ("***", make_deck().trace(asked.id).warnings)


def test_a_call_reads_no_more_for_the_secrets_that_its_session_has_held(open_deck, monkeypatch):
    deck = open_deck()
    database, rows = runtime_of(deck).database, []
    query = database.query
    monkeypatch.setattr(database, "query", lambda *given: rows.append(query(*given)) or rows[-1])
    read = []
    for number in range(60):
        rows.clear()
        deck.call("login", {"password": f"password {number}"}, session="s")
        read.append(sum(map(len, rows)))
    assert read[-1] == read[20]


@pytest.mark.parametrize("others", [0, 200])
def test_masking_is_the_same_with_few_secrets_and_with_many(others):
    mask = Mask(["12", "hunter22", "22 days", "a-very-long-key", *(f"{number:06} filler" for number in range(others))])
    assert mask("12 in 2012, \\n12, hunter22 days, a-very-lo…, a-very") == "*** in 2012, \\n***, ***, ***…, a-very"
