"""A stored version means the same, and has the same digest, whatever the defaults of a later release are."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.commands import Commands, write

import skilldeck
from skilldeck import Deck
from skilldeck.serve.visibility import run_for
from skilldeck.sources import read_source

FIRST_HOME = Path(__file__).parents[1] / "data/homes/format-1.sql"
OPENAPI = {
    "openapi": "3.0.0",
    "info": {"title": "Shop"},
    "servers": [{"url": "https://shop.example"}],
    "security": [{"key": []}],
    "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    "paths": {
        "/orders/{id}": {
            "put": {
                "operationId": "put_order",
                "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
                "requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}},
            }
        }
    },
}
SOURCES = {
    "pack/pack.yaml": "pack: {id: shop}",
    "pack/pay.py": "def pay(yuan: int = 1) -> int:\n    return yuan\n",
    "pack/pay.yaml": """
        skill:
          id: pay
          version: 1.0.0
          description: 付款
          entry: pay.py:pay
          input_schema: {yuan: {type: integer, default: 1}}
          samples: [{input: {yuan: 2, a: 1}}, {output: null}, {error: client}]
        """,
    "bound.yaml": "skill: {id: bound, description: Bound., effect: write, retries: 0, timeout: 5, hidden: true}",
    "ask.yaml": "skill: {id: ask, description: Asks., prompt: Say hello.}",
    "once.yaml": "skill: {id: once, description: Asks., prompt: Say hello., regenerations: 1, model: a}",
    "five.yaml": "skill: {id: five, description: Pays five., preset: {skill: pay, arguments: {yuan: 5}}}",
    "flow.yaml": """
        workflow:
          id: flow
          steps:
            - {for_each: [1, 2], skill: pay, input: {yuan: "${item}"}, output_var: paid}
            - {skill: pay, input: {}, on_error: continue}
            - parallel: {a: {value: null}, b: {value: 0}}
          output: null
        """,
    "prompt.yaml": "system_prompt: {text: Be brief.}",
    "motto/SKILL.md": "---\nname: motto\ndescription: Our motto.\n---\nBe kind.",
    "shop.json": json.dumps(OPENAPI),
}
# As the first release worked them out.
DIGESTS = {
    "ask": "8df0152aa334d50bbc3f3eda1da8724e",
    "bound": "e2da615fd123765f1c618eac270f05fd",
    "five": "d2d09a53467129735e900d7ed28e5383",
    "flow": "c1a2083163c3646bc2df46efbe2326fa",
    "once": "737792322cc0a99c6eb4ecff493ce7a8",
    "system_prompt": "972d6b2d3e0eac1a7e4863990e371dac",
    "pay": "532161a2ecbfa565dd86197f3a774b1b",
    "motto": "2518b7aeff0ce3739ad1e6d20770940d",
    "put_order": "05b56c1dfbcee993b585ab5cfa0a1755",
}
NEW_DEFAULTS = [
    ("core/skill.py", "retries: int = 3", "retries: int = 1"),
    ("core/skill.py", "approval: bool | str = False", "approval: bool | str = True"),
    ("sources/fields.py", "le=100)] = 3", "le=100)] = 1"),
    ("kinds/function/kind.py", "default_timeout = 5.0", "default_timeout = 9.0"),
    ("kinds/prompt/body.py", "regenerations: int = 1", "regenerations: int = 4"),
    ("engine/workflow/plan.py", 'when: str = ""', 'when: str = "false"'),
    ("registry/card.py", "hidden: bool = False", "hidden: bool = True"),
]


def test_digests_are_those_of_the_first_release(tmp_path):
    write(tmp_path, SOURCES)
    definitions = [*read_source(tmp_path).definitions, *read_source(tmp_path / "shop.json").definitions]
    assert {each.skill.id: each.skill.content_digest() for each in definitions} == DIGESTS


@pytest.fixture(scope="module")
def later_release(tmp_path_factory):
    """A copy of the package in which some defaults really differ."""
    copy = shutil.copytree(Path(skilldeck.__file__).parent, tmp_path_factory.mktemp("later") / "skilldeck")
    for file, old, new in NEW_DEFAULTS:
        code = (copy / file).read_text("utf-8")
        assert code.count(old) == 1, f"{file} has changed"
        (copy / file).write_text(code.replace(old, new), "utf-8")
    return str(copy.parent)


@pytest.fixture
def cli(tmp_path):
    commands = Commands(write(tmp_path, SOURCES))
    commands("add", "pack", "ask.yaml", "flow.yaml")
    return commands


def test_an_old_version_keeps_its_meaning(cli, later_release):
    cli("export", "pay", "--to", "exported")
    cli.environment["PYTHONPATH"] = later_release
    pay = cli.json("show", "pay")
    assert (pay["retries"], pay["approval"], pay["timeout"], pay["offered"]) == (3, False, 5.0, True)
    assert [call["skill"] for call in cli.json("call", "flow")["calls"]] == ["flow", "pay", "pay", "pay"]
    assert "pay" in [each["id"] for each in cli.json("search", "付款")]
    cli("export", "pay", "--to", "exported_later")
    for folder in ("exported", "exported_later"):
        assert [each["change"] for each in cli.json("add", folder)] == ["unchanged"]


def test_a_definition_that_takes_a_new_default_is_a_new_version(cli, later_release):
    cli.environment["PYTHONPATH"] = later_release
    assert "already registered with different content" in cli("add", "pack", code=2).stderr
    assert [each["version"] for each in cli.json("add", "ask.yaml")] == ["1.0.1"]
    del cli.environment["PYTHONPATH"]
    shown = [cli.json("show", f"ask@{version}") for version in ("1.0.0", "1.0.1")]
    assert [(each["retries"], each["body"].get("regenerations")) for each in shown] == [(3, None), (1, 4)]


def test_a_recorded_warning_of_format_1_that_names_a_path_stays_private(tmp_path):
    (tmp_path / ".skilldeck").mkdir()
    warnings = ["It differs. Register it with `skilldeck add /srv/a.yaml`.", "No enabled skill has the tag 'a'."]
    with closing(sqlite3.connect(tmp_path / ".skilldeck/deck.db")) as database, database:
        database.executescript(FIRST_HOME.read_text("utf-8"))
        seq, run_id, data = database.execute("SELECT seq, run, data FROM steps WHERE key = 'select'").fetchone()
        changed = json.dumps(json.loads(data) | {"warnings": warnings})
        database.execute("UPDATE steps SET data = ? WHERE seq = ?", (changed, seq))
    with Deck(tmp_path / ".skilldeck") as deck:
        run = deck.trace(run_id)
    seen = run_for(SimpleNamespace(is_admin=False, grants=[], rights=["call"]), run)
    assert run.warnings[:2] == warnings
    assert seen.warnings == run.warnings[1:]
    assert list(seen.hand.warnings) == warnings[1:]
    assert "/srv" not in json.dumps(seen.to_dict())
