"""A version holds the project's modules that it imports, and shares them with the application while they agree."""

import importlib
import shutil
import subprocess
import sys

import pytest
from support.commands import write

from skilldeck.sources import code, read_source


def fee(deck):
    run = deck.call("fee", {"amount": 10})
    assert run.status == "done", run.error
    return run.output


def stored(project):
    return sorted(read_source(project / "shop/skills").definitions[0].skill.files)


def test_a_changed_module_makes_a_version_and_a_rollback_restores_it(project, deck):
    ledger = importlib.import_module("shop.ledger")
    deck.add("shop/skills")
    assert fee(deck) == 20
    write(project, {"shop/rates.py": "RATE = 3\n"})
    assert [(each.version, each.change) for each in deck.add("shop/skills")] == [("1.0.1", "added")]
    assert fee(deck) == 30
    deck.rollback("fee")
    assert fee(deck) == 20
    assert ledger.ENTRIES == [10, 10, 10]  # it never changed, so it is the application's own throughout
    assert sys.modules["shop.rates"].RATE == 2


def test_a_process_that_loaded_the_module_before_it_changed_runs_the_new_version(project, deck, cli):
    importlib.import_module("shop.rates")
    write(project, {"shop/rates.py": "RATE = 3\n"})
    cli("add", "shop/skills")
    assert fee(deck) == 30


def test_a_new_process_runs_the_restored_code_even_with_the_project_gone(project, cli):
    cli("add", "shop/skills")
    write(project, {"shop/rates.py": "RATE = 3\n"})
    run = cli.json("call", "fee", "--args", '{"amount": 10}')
    assert run["output"] == 20 and "rates.py" in run["warnings"][0]
    shutil.rmtree(project / "shop")
    assert cli.json("call", "fee", "--args", '{"amount": 10}')["output"] == 20


@pytest.mark.parametrize(
    ("files", "imports", "rate"),
    [
        ({}, "import shop.rates", "shop.rates.RATE"),
        ({}, "import shop.rates as rates", "rates.RATE"),
        ({}, "from shop import rates", "rates.RATE"),
        ({}, "from shop.rates import *", "RATE"),
        ({"shop/__init__.py": "from .rates import RATE"}, "import shop", "shop.RATE"),
        ({"shop/a/b.py": "def rate():\n from ..rates import RATE\n return RATE"}, "from shop.a import b", "b.rate()"),
        ({"prices.py": "from shop import rates"}, "import prices", "prices.rates.RATE"),
    ],
)
def test_every_way_of_importing_is_restored(project, make_deck, files, imports, rate):
    body = f'{imports}\nfrom shop.ledger import ENTRIES\ndef fee(amount: int):\n "A fee."\n ENTRIES.append(1)\n'
    write(project, files | {"shop/skills/fee.py": f"{body} return amount * {rate}"})
    make_deck().add("shop/skills/fee.py")
    write(project, {"shop/rates.py": "RATE = 30\n"})
    for name in [name for name in sys.modules if name.partition(".")[0] in ("shop", "prices")]:
        del sys.modules[name]  # as in a process that starts now
    ledger = importlib.import_module("shop.ledger")
    assert (fee(make_deck()), ledger.ENTRIES) == (20, [1])
    sys.modules.pop("prices", None)


def test_a_copy_that_stops_sharing_state_says_so(project, deck, caplog):
    deck.add("shop/skills")
    ledger = importlib.import_module("shop.ledger")
    write(project, {"shop/ledger.py": "ENTRIES = []\nMORE = 1\n"})
    deck.add("shop/skills")
    run = deck.call("fee", {"amount": 10})
    [warning] = run.warnings
    assert (run.output, ledger.ENTRIES) == (20, [])
    assert "stored copy of shop.ledger" in warning and "# skilldeck: shared" in warning and warning in caplog.text


def test_a_module_that_is_marked_shared_is_always_the_applications(project, make_deck):
    make_deck().add("shop/skills")
    write(project, {"shop/ledger.py": "# skilldeck: shared\nENTRIES = ['new']\n"})
    assert stored(project) == ["@project/shop/__init__.py", "@project/shop/rates.py", "fee.py"]
    del sys.modules["shop.ledger"], sys.modules["shop"]
    ledger = importlib.import_module("shop.ledger")
    assert (fee(make_deck()), ledger.ENTRIES) == (20, ["new", 10])  # even for the version that had stored it


def test_a_module_that_git_ignores_is_not_stored(project):
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    write(project, {".gitignore": "rates.py\n"})
    assert stored(project) == ["@project/shop/__init__.py", "@project/shop/ledger.py", "fee.py"]


def test_a_project_that_is_also_installed_stores_the_same_modules(project, monkeypatch, tmp_path_factory):
    (project / "shop/skills").rename(project / "skills")
    checked_out = read_source(project / "skills").definitions[0].skill.files
    installed = tmp_path_factory.mktemp("python") / "site-packages"
    shutil.copytree(project / "shop", installed / "shop")
    monkeypatch.syspath_prepend(installed)
    del sys.modules["shop"]
    assert read_source(project / "skills").definitions[0].skill.files == checked_out
    assert "@project/shop/rates.py" in checked_out


def test_the_schema_comes_from_the_modules_as_they_are_on_disk(project, deck):
    source = 'from shop.rates import Size\ndef fee(size: Size):\n "A fee."'
    sizes = "from typing import Literal\nSize = Literal['s', %s]"
    write(project, {"shop/skills/fee.py": source, "shop/rates.py": sizes % "'m'"})
    deck.add("shop/skills/fee.py")
    write(project, {"shop/rates.py": sizes % "'m', 'l'"})
    deck.add("shop/skills/fee.py")
    assert deck.get("fee").input_schema["properties"]["size"]["enum"] == ["s", "m", "l"]


def test_an_export_carries_the_modules(project, cli, make_deck, tmp_path_factory):
    cli("add", "shop/skills")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    cli("export", "fee", "--to", elsewhere)
    shutil.rmtree(project / "shop")
    other = make_deck(home=elsewhere / ".skilldeck")
    other.add(elsewhere / "fee")
    assert fee(other) == 20


def test_versions_from_before_modules_were_stored_keep_their_number_and_their_rollback(project, deck, monkeypatch):
    numbered = "skill: {id: numbered, version: 1.0.0, description: A fee., entry: 'fee.py:fee'}"
    write(project, {"shop/skills/numbered.yaml": numbered})
    with monkeypatch.context() as earlier:
        earlier.setattr(code, "own_modules", lambda *_: {})
        deck.add("shop/skills")
        file = project / "shop/skills/fee.py"
        file.write_text(file.read_text() + "# a bad edit\n")
        write(project, {"shop/skills/numbered.yaml": numbered.replace("1.0.0", "2.0.0")})
        deck.add("shop/skills")
    deck.rollback("fee")
    assert [each.change for each in deck.add("shop/skills")] == ["held", "unchanged"]
