import json
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.commands import write

from skilldeck import SkilldeckError, skill
from skilldeck.core import progress
from skilldeck.deck.inside import runtime_of
from skilldeck.registry.diff import diff_versions
from skilldeck.testing import ScriptedModel, call

pytestmark = pytest.mark.usefixtures("either_database")


def greeter(folder, word, fields=""):
    files = {
        "greet.yaml": "skill:\n  id: greet\n  description: Hi.\n  entry: greet.py:run\n  files: [mark.txt]\n" + fields,
        "greet.py": """
            from pathlib import Path
            def run():
                import words
                return words.WORD + (Path(__file__).parent / "mark.txt").read_text()
        """,
        "words.py": f"WORD = {word!r}",
        "mark.txt": "!",
        ".env": "KEY=never-stored",
    }
    return write(folder / "skills", files)


def changes(added):
    return [(each.version, each.change) for each in added]


def test_versions_are_immutable(deck, tmp_path):
    assert changes(deck.add(greeter(tmp_path, "hi", "  version: 1.10"))) == [("1.10", "added")]
    assert changes(deck.add(greeter(tmp_path, "hi", "  version: 1.10  # a comment"))) == [("1.10", "unchanged")]
    with pytest.raises(SkilldeckError, match=r"greet.yaml:6: .*different content.*1\.10\.1"):
        deck.add(greeter(tmp_path, "hello", "  version: 1.10"))
    assert deck.call("greet").output == "hi!"
    assert sorted(deck.get("greet").files) == ["greet.py", "mark.txt", "words.py"]


def test_a_rollback_restores_the_code_in_a_running_process(make_deck, tmp_path):
    running, admin = make_deck(), make_deck()
    outputs = []
    for word in ("hi", "hello"):
        admin.add(greeter(tmp_path, word))
        outputs.append(running.call("greet").output)
    admin.rollback("greet")
    run = running.call("greet")

    assert [*outputs, run.output, running.call("greet@1.0.1").output] == ["hi!", "hello!", "hi!", "hello!"]
    assert "differ from the active version 1.0.0 (words.py). A rollback is in effect" in run.warnings[0]
    admin.add(greeter(tmp_path, "mended"))
    greeter(tmp_path, "edited")
    assert "Register them with `skilldeck add" in running.call("greet").warnings[0]


def test_adding_at_every_start_does_not_undo_a_rollback(deck, tmp_path):
    def add(word):
        return changes(deck.add(greeter(tmp_path, word)))[0], deck.get("greet").version

    for word in "abc":
        add(word)
    assert add("b") == (("1.0.1", "reactivated"), "1.0.1")
    assert add("c") == (("1.0.2", "reactivated"), "1.0.2")
    deck.rollback("greet")
    assert add("c") == (("1.0.2", "held"), "1.0.1")
    assert add("a") == (("1.0.0", "held"), "1.0.1")
    assert add("d") == (("1.0.3", "added"), "1.0.3")
    assert deck.rollback("greet").version == "1.0.1"  # not the one that was rolled back
    assert deck.rollback("greet", "1.0.2").version == "1.0.2"


def test_disabling_outlasts_adding_and_removing_keeps_the_history(deck, tmp_path):
    deck.add(greeter(tmp_path, "a"))
    deck.disable("greet")
    deck.add(greeter(tmp_path, "b"))
    assert (deck.select("greet"), deck.call("greet").error.kind, len(deck.search("greet"))) == ([], "unavailable", 1)
    deck.enable("greet")
    run = deck.call("greet")
    deck.remove("greet")
    assert deck.skills() == deck.search("greet") == deck.select("greet") == []
    assert deck.trace(run.id).calls[0].version == "1.0.1"
    assert changes(deck.add(greeter(tmp_path, "b"))) == [("1.0.1", "reactivated")]


def test_a_run_in_flight_keeps_its_version(deck, tmp_path):
    deck.add(greeter(tmp_path, "old"))

    def upgrade_then_call(request):
        deck.add(greeter(tmp_path, "new"))
        return call("greet")

    assert deck.ask("go", model=ScriptedModel(upgrade_then_call, "ok")).calls[0].result == "old!"
    assert deck.call("greet").output == "new!"


def test_each_process_keeps_its_own_function_until_that_is_rolled_back(make_deck):
    old, new, bystander = make_deck(), make_deck(), make_deck()
    old.add(skill(id="f", version="1", description="Old.")(lambda: "old"))
    new.add(skill(id="f", version="2", description="New.")(lambda: "new"))
    assert [deck.call("f").output for deck in (old, new, bystander)] == ["old", "new", None]
    bystander.rollback("f")
    assert [deck.call("f").output for deck in (old, new)] == ["old", None]


def test_a_draft_runs_here_alone_and_is_not_registered(make_deck, tmp_path):
    author, other = make_deck(), make_deck()
    author.add(greeter(tmp_path, "released"))
    author.add(greeter(tmp_path, "draft"), draft=True)

    run = author.ask("go", model=ScriptedModel(call("greet"), "ok"))

    assert (run.calls[0].result, run.warnings, other.call("greet").output) == ("draft!", [], "released!")
    assert run.calls[0].version.startswith("draft-")
    assert [entry.version for entry in runtime_of(other).registry.history("greet")] == ["1.0.0"]


def test_a_module_entry_warns_when_its_source_drifts(make_deck, tmp_path, monkeypatch):
    manifest = "skill: {id: ref, description: By reference., entry: 'drifting_module:run'}"
    write(tmp_path, {"ref.yaml": manifest, "lib/drifting_module.py": "def run(): return 1"})
    monkeypatch.syspath_prepend(tmp_path / "lib")
    monkeypatch.delitem(sys.modules, "drifting_module", raising=False)  # from the run on the other database
    make_deck().add(tmp_path / "ref.yaml")
    assert make_deck().call("ref").warnings == []
    write(tmp_path, {"lib/drifting_module.py": "def run(): return 22"})
    assert "has changed since" in make_deck().call("ref").warnings[0]


def test_projects_bind_their_own_implementations_to_a_shared_definition(make_deck, tmp_path):
    definition = {"name": "stock.level", "description": "Stock level.", "parameters": {"type": "object"}}
    write(tmp_path, {"shared.jsonl": json.dumps(definition), "mine.py": "def level(): return 7"})
    unbound = make_deck()
    unbound.add(tmp_path / "shared.jsonl")
    assert (len(unbound.search("stock")), unbound.select("stock")) == (1, [])
    assert "no implementation" in unbound.call("stock.level").error.message

    write(tmp_path, {"skilldeck.toml": '[bindings]\n"stock.level" = "mine.py:level"'})
    assert make_deck().call("stock.level").output == 7


def preset(folder, target="search", arguments="{scope: faq}", name="faq"):
    text = f"skill:\n  id: {name}\n  description: The FAQ.\n  preset:\n    skill: {target}\n    arguments: {arguments}"
    return write(folder, {"faq.yaml": text}) / "faq.yaml"


def test_a_preset_fixes_arguments_and_inherits_the_rest(deck, tmp_path):
    @skill(effect="read", permissions=["kb"])
    def search(query: str, scope: str) -> str:
        """Search."""
        return f"{query} in {scope}"

    deck.add(search, preset(tmp_path))

    assert (deck.get("faq").effect, list(deck.get("faq").input_schema["properties"])) == ("read", ["query"])
    assert deck.call("faq", {"query": "q"}, grants=["kb"]).output == "q in faq"
    assert deck.call("faq", {"query": "q", "scope": "hr"}, grants=["kb"]).error.kind == "invalid_arguments"
    assert (deck.select("faq"), deck.call("faq", {"query": "q"}).error.kind) == ([], "permission")
    deck.disable("search")
    assert deck.select("faq", grants=["kb"]) == []

    for bad, message in (
        ({"target": "nope"}, "faq.yaml:5"),
        ({"arguments": "{scop: a}"}, "'scope'"),
        ({"target": "faq"}, "cycle"),
    ):
        with pytest.raises(SkilldeckError, match=message):
            deck.add(preset(tmp_path, **bad))


def test_adding_many_is_all_or_nothing(deck, tmp_path):
    deck.add(greeter(tmp_path, "a", "  version: '1'"))
    with pytest.raises(SkilldeckError):
        deck.add(skill(id="fine", description="Fine.")(lambda: 1), greeter(tmp_path, "b", "  version: '1'"))
    assert [each.id for each in deck.skills()] == ["greet"]


def test_queries_by_tag_and_keyword(deck):
    deck.add(
        skill(id="a", description="查订单。", tags=["shop"])(lambda: 1),
        skill(id="b", description="B.", keywords=["Tax"])(lambda: 1),
    )
    found = (deck.skills(tag="shop"), deck.skills(keyword="订单"), deck.skills(keyword="tax"), deck.skills(tag="sho"))
    assert [[each.id for each in skills] for skills in found] == [["a"], ["a"], ["b"], []]


CLOSED = {"type": "object", "properties": {"a": {"type": "string"}}}


def or_null(**limits):
    return {"a": {"anyOf": [{"type": "integer", **limits}, {"type": "null"}]}}


@pytest.mark.parametrize(
    ("old", "new", "breaking"),
    [
        ({}, {"description": "Other words."}, False),
        ({}, {"input_schema": {"a": {"type": "integer", "default": 1}}}, False),
        ({}, {"input_schema": {"a": {"type": "integer"}}}, True),
        ({"input_schema": {"a": "integer"}}, {"input_schema": {"a": "number"}}, False),
        ({"input_schema": {"a": "number"}}, {"input_schema": {"a": "integer"}}, True),
        ({"input_schema": {"a": "string"}}, {}, True),
        ({"input_schema": {"a": {"enum": [1]}}}, {"input_schema": {"a": {"enum": [1, 2]}}}, False),
        ({"input_schema": {"a": {"enum": [1, 2]}}}, {"input_schema": {"a": {"enum": [1]}}}, True),
        ({"input_schema": {"a": "integer"}}, {"input_schema": {"a": {"type": "integer", "maximum": 5}}}, True),
        ({"output_schema": {"a": "string"}}, {"output_schema": {"a": "string", "b": "string"}}, False),
        ({"output_schema": {"a": "string", "b": "string"}}, {"output_schema": {"a": "string"}}, True),
        ({"input_schema": CLOSED}, {"input_schema": CLOSED | {"additionalProperties": True}}, False),
        ({"input_schema": CLOSED | {"additionalProperties": True}}, {"input_schema": CLOSED}, True),
        ({"input_schema": {"a": "integer"}}, {"input_schema": or_null()}, False),
        ({"input_schema": or_null()}, {"input_schema": {"a": "integer"}}, True),
        ({"input_schema": or_null(maximum=5)}, {"input_schema": or_null(maximum=9)}, False),
        ({"input_schema": or_null(maximum=9)}, {"input_schema": or_null(maximum=5)}, True),
        ({"output_schema": {"a": "integer"}}, {"output_schema": or_null()}, True),
        ({}, {"permissions": ["more"]}, True),
        ({"permissions": ["more"]}, {}, False),
    ],
)
def test_diff_flags_what_breaks_callers(deck, tmp_path, old, new, breaking):
    for fields in (old, new):
        deck.add(
            write(tmp_path, {"s.yaml": json.dumps({"skill": {"id": "s", "description": "S."} | fields})}) / "s.yaml"
        )
    difference = diff_versions(runtime_of(deck).registry, "s")
    assert difference.changes
    assert difference.breaking is breaking


WRITER = """
import sys
from skilldeck import Deck, skill
with Deck(".skilldeck") as deck:
    for n in range(10):
        deck.add(skill(id=f"own_{sys.argv[1]}_{n}", description="Own.")(lambda: 1))
        deck.add(skill(id="shared", description=f"By {sys.argv[1]}, {n}.")(lambda: 1))
        assert deck.call(f"own_{sys.argv[1]}_{n}").output == 1
"""


def test_eight_processes_writing_at_once_lose_nothing(make_deck, tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)], cwd=tmp_path) for n in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    deck = make_deck()
    assert (len(deck.skills()), len(runtime_of(deck).registry.history("shared")), len(deck.runs(999))) == (81, 80, 80)


KILLED = """
import os, signal
from skilldeck import Deck
from skilldeck.registry.changes import Changes
real = Changes._store
def store(self, skill, *rest, **more):
    real(self, skill, *rest, **more)
    if skill.id == "s2500":
        os.kill(os.getpid(), signal.SIGKILL)
Changes._store = store
Deck(".skilldeck").add("many.jsonl")
"""


def test_a_kill_during_a_write_leaves_the_registry_as_it_was(deck, tmp_path):
    deck.add(greeter(tmp_path, "hi"))
    lines = (json.dumps({"name": f"s{n}", "description": "Padding. " * 100}) for n in range(3000))
    write(tmp_path, {"many.jsonl": "\n".join(lines)})
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path).returncode == -9
    assert [each.id for each in deck.skills()] == ["greet"]
    assert deck.call("greet").output == "hi!"


def test_a_store_from_a_later_release_is_refused_untouched(make_deck):
    runtime_of(make_deck()).database.execute("UPDATE meta SET format = 99")
    with pytest.raises(SkilldeckError, match=r"format 99.*Upgrade"):
        make_deck()


def test_adding_many_reports_its_progress(deck, tmp_path, monkeypatch):
    steps = []

    @contextmanager
    def display(label, total, unit):
        yield lambda amount: steps.append((label, total, amount))

    monkeypatch.setattr(progress, "_display", display)
    (tmp_path / "many.json").write_text(json.dumps([{"name": f"s{n}", "description": "One."} for n in range(30)]))
    deck.add(tmp_path / "many.json")
    assert steps.count(("Adding skills", 30, 1)) == 30


def test_ask_warns_once_that_the_source_files_have_changed(deck, tmp_path):
    deck.add(greeter(tmp_path, "old"))
    greeter(tmp_path, "edited")
    run = deck.ask("go", model=ScriptedModel(call("greet"), "ok"))
    [warning] = run.warnings
    assert run.calls[0].result == "old!" and "differ from the active version" in warning
