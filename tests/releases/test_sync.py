"""`sync` makes the deck equal to its sources, and a release can be brought back."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.commands import write

from skilldeck import SkilldeckError
from skilldeck.core.errors import Conflict
from skilldeck.testing import ScriptedModel, call


def skill_file(name, result=1, parameters=""):
    source = f'from skilldeck import skill\n@skill(effect="read")\ndef {name}({parameters}):\n "Gives a number."\n'
    return {f"skills/{name}.py": f"{source} return {result}\n"}


def changes(rollout):
    return {change.id: change.change for change in rollout.changes}


def ids(deck):
    return [skill.id for skill in deck.skills()]


def prompt_of(deck):
    model = ScriptedModel("Hello.")
    deck.ask("Hi", model=model)
    return model.requests[0].system


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path, {"skilldeck.toml": 'sources = ["skills"]\n'} | skill_file("a") | skill_file("b"))


@pytest.fixture
def second(root):
    """Turns the files into those of a second release: a changes, b goes and c comes."""

    def edit():
        (root / "skills/b.py").unlink()
        write(root, skill_file("a", 2) | skill_file("c"))

    return edit


def test_a_sync_adds_updates_and_retires_and_each_run_names_its_release(either_database, root, deck, second):
    assert deck.runs() == [] and changes(deck.sync()) == {"a": "added", "b": "added"}
    first = deck.call("a")
    assert deck.sync().outcome == "unchanged"
    second()
    assert changes(deck.sync(name="v2")) == {"a": "updated", "b": "retired", "c": "added"}
    assert (ids(deck), deck.call("a").output) == (["a", "c"], 2)
    assert [(each.name, each.state) for each in deck.releases()] == [("v2", "active"), ("r1", "earlier")]
    assert (first.release, deck.trace(first.id).release) == ("r1", "r1")
    assert [run.release for run in deck.runs()] == ["v2", "r1"]
    assert [run.id for run in deck.runs(release="r1")] == [first.id]


def test_a_dry_run_marks_what_breaks_and_a_failed_sync_changes_nothing(either_database, root, deck):
    deck.sync()
    (root / "skills/b.py").unlink()
    write(root, skill_file("a", parameters="needed: int") | skill_file("c"))
    plan = deck.sync(dry_run=True)
    assert [(each.id, each.breaking) for each in plan.changes] == [("a", True), ("b", True), ("c", False)]
    with pytest.raises(Conflict, match="named r1 already"):
        deck.sync(name="r1")
    assert (ids(deck), deck.get("a").version, len(deck.releases())) == (["a", "b"], "1.0.0", 1)
    assert deck.sync().release.digest == plan.release.digest


def test_a_rollback_reaches_running_processes_and_outlasts_their_restart(either_database, root, make_deck, second):
    make_deck(system_prompt="Be kind.").sync()
    second()
    running = make_deck(system_prompt="Be curt.")
    running.sync()
    assert (running.call("a").output, "Be curt." in prompt_of(running)) == (2, True)

    assert changes(make_deck().rollback(release="previous"))["c"] == "retired"
    restarted = make_deck(system_prompt="Be curt.")
    assert restarted.sync().outcome == "held"
    assert {each.change for each in restarted.add("skills")} == {"held"}
    for deck in (running, restarted):
        run = deck.call("a")
        assert (ids(deck), run.output, run.release, "Be kind." in prompt_of(deck)) == (["a", "b"], 1, "r1", True)

    write(root, skill_file("a", 3))
    assert changes(restarted.sync()) == {"a": "updated", "b": "retired", "c": "added", "system_prompt": "updated"}
    write(root, skill_file("a", 2))  # a process with the bad release starts late
    assert (restarted.sync().outcome, running.call("a").output) == ("held", 3)
    running.rollback(release=2)
    assert (restarted.sync().outcome, running.call("a").output) == ("unchanged", 2)


def test_a_rollback_takes_away_a_prompt_that_came_later_and_a_new_prompt_ends_it(root, make_deck):
    usual = prompt_of(make_deck())
    make_deck().sync()
    running = make_deck(system_prompt="Be curt.")
    running.sync()
    running.rollback(release="r1")
    assert prompt_of(running) == usual
    assert make_deck(system_prompt="Be kind.").sync().outcome == "released"
    assert "Be kind." in prompt_of(running)


def test_sources_that_are_synced_one_at_a_time_do_not_undo_a_rollback(root, deck):
    for result in (1, 2):
        write(root, skill_file("a", result) | skill_file("b", result))
        deck.sync("skills/a.py"), deck.sync("skills/b.py")
    deck.rollback(release="r2")
    assert [deck.sync(each).outcome for each in ("skills/a.py", "skills/b.py", "skills")] == ["held"] * 3
    write(root, skill_file("a", 3))
    assert [deck.sync(each).outcome for each in ("skills/a.py", "skills/b.py")] == ["released"] * 2


def test_processes_that_start_together_make_one_release(either_database, root, make_deck):
    decks = [make_deck() for _ in range(4)]
    with ThreadPoolExecutor(len(decks)) as pool:
        outcomes = sorted(pool.map(lambda deck: deck.sync(name="v1").outcome, decks))
    assert outcomes == ["released", "unchanged", "unchanged", "unchanged"]


def test_the_rollback_of_one_skill_and_a_switch_outlast_a_sync(root, deck, second):
    deck.sync()
    deck.disable("b")
    second()
    deck.sync()
    deck.rollback("a")
    assert deck.releases()[0].changed_since == ["a"]
    assert (changes(deck.sync()), deck.call("a").output) == ({"a": "held"}, 1)
    deck.rollback(release="r1")
    assert "disabled" in deck.call("b").error.message


def test_only_skills_of_these_sources_are_retired(root, make_deck):
    def own() -> int:
        """A function object."""

    write(root, {"more/m.py": 'def m():\n "Another."', "skills/plain.py": 'def plain():\n "Not marked."'})
    deck = make_deck()
    deck.add("skills", "skills/plain.py", own)
    (root / "skills/b.py").unlink()
    assert changes(deck.sync()) == {"b": "retired"}  # though it was added before there was any release
    assert changes(deck.sync("more/m.py")) == {"m": "added"}
    (root / "skills/a.py").unlink()
    assert changes(deck.sync()) == {"a": "retired"}
    deck.rollback(release="r1")
    assert ids(deck) == ["a", "own", "plain"]


def test_a_source_that_leaves_the_settings_takes_its_skills_along(root, make_deck):
    write(root, {"more/m.py": 'def m():\n "Another."'})
    make_deck(sources=["skills", {"source": "more/m.py"}]).sync()
    assert changes(make_deck().sync()) == {"m": "retired"}


def test_a_skill_that_cannot_be_read_is_not_gone(root, deck):
    server = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "support/mcp_fixture_server.py")]}
    write(root, {"tools.json": json.dumps([{"name": "echo", "inputSchema": {"type": "object"}}])})
    write(root, {"skills/g/SKILL.md": "---\nname: g\ndescription: A guide.\n---\nRead.\n"})
    write(root, {"mcp.json": json.dumps({"mcpServers": {"one": server, "two": server}})})
    deck.sync("skills", "mcp.json")
    write(root, {"mcp.json": json.dumps({"mcpServers": {"one": server, "two": {"command": "no-such-program"}}})})
    write(root, {"skills/a.py": "import skilldeck\n@skilldeck.skill\ndef a(:"})
    rollout = deck.sync("skills", "mcp.json")
    assert (rollout.outcome, len(rollout.warnings)) == ("unchanged", 2)
    with pytest.raises(SkilldeckError, match="no such file"):
        deck.sync("skils")


def test_function_objects_are_synced_and_stay_bound(root, deck):
    def one() -> int:
        """One."""
        return 1

    def two() -> int:
        """Two."""

    deck.sync(one, two)
    assert (changes(deck.sync(one)), deck.call("one").output) == ({"two": "retired"}, 1)


def test_the_digest_is_equal_in_another_checkout_with_another_history(project, make_deck, tmp_path_factory):
    write(project, {"skilldeck.toml": 'sources = ["shop/skills"]\nsystem_prompt = "Be kind."\n'})
    write(project, {"shop/skills/g/SKILL.md": "---\nname: g\ndescription: A guide.\n---\nRead.\nThink.\n"})
    write(project, {"shop/skills/p.yaml": "skill:\n  id: p\n  description: A.\n  prompt: |\n    One\n    two\n"})
    write(project, {".gitignore": "__pycache__\n"})
    staging = make_deck()
    earlier = staging.sync().release
    write(project, {"shop/rates.py": "RATE = 3\n"})
    git(project, "init", "-q"), git(project, "add", "."), git(project, "commit", "-qm", "Raise the rate")
    release = staging.sync().release

    other = tmp_path_factory.mktemp("production") / "checkout"
    git(project, "clone", "-q", "-c", "core.autocrlf=true", ".", str(other))
    assert b"\r\n" in (other / "shop/rates.py").read_bytes()
    production = make_deck(home=other / ".skilldeck")
    production.add("pack:builtin")
    there = production.sync().release
    assert there.digest == release.digest != earlier.digest
    assert (there.commit, there.uncommitted, earlier.commit) == (git(project, "rev-parse", "HEAD"), False, "")
    write(other, {"shop/rates.py": "RATE = 4\n"})
    assert production.sync().release.uncommitted


def test_a_git_url_is_one_source_whatever_its_ref(root, make_deck, second, tmp_path_factory):
    git(root, "init", "-q"), git(root, "add", "."), git(root, "commit", "-qm", "One"), git(root, "tag", "v1")
    second()
    git(root, "add", "."), git(root, "commit", "-qm", "Two"), git(root, "tag", "v2")
    deck = make_deck(home=tmp_path_factory.mktemp("deck") / ".skilldeck")
    assert deck.sync(f"git+file://{root}@v1").release.commit == git(root, "rev-parse", "v1")
    assert changes(deck.sync(f"git+file://{root}@v2")) == {"a": "updated", "b": "retired", "c": "added"}


def test_a_library_that_changed_is_reported(root, make_deck, monkeypatch, tmp_path_factory):
    installed = tmp_path_factory.mktemp("python") / "site-packages"

    def install(version):
        shutil.rmtree(installed, ignore_errors=True)
        record = {f"tax_tables-{version}.dist-info/METADATA": f"Name: tax-tables\nVersion: {version}\n"}
        write(installed, record | {"tax_tables.py": ""})
        monkeypatch.syspath_prepend(installed)

    install("1.0")
    write(root, {"skills/a.py": "import tax_tables\n" + skill_file("a")["skills/a.py"]})
    release = make_deck().sync().release
    assert (release.libraries, make_deck().call("a").warnings) == ({"tax_tables": "1.0"}, [])
    install("2.0")
    deck = make_deck()
    [warning] = deck.call("a").warnings
    assert "tax_tables was 1.0" in warning and "is 2.0" in warning
    rollout = deck.sync()
    assert (rollout.outcome, rollout.warnings, rollout.release.drift[0].installed) == ("unchanged", [warning], "2.0")
    del sys.modules["tax_tables"]


class TestTwoSourcesWithOneId:
    @pytest.fixture(autouse=True)
    def rival(self, root):
        write(root, {"other/a.py": skill_file("a", 2)["skills/a.py"]})

    @pytest.mark.parametrize("method", ["add", "sync"])
    def test_are_a_conflict_together_or_in_turn(self, deck, method):
        register = getattr(deck, method)
        with pytest.raises(SkilldeckError, match=r"other/a.py.*'a'.*skills/a.py"):
            register("skills", "other")
        register("skills")
        with pytest.raises(Conflict, match=r"other/a.py.*taken by another source.*skills/a.py"):
            register("other")
        assert deck.call("a").output == 1

    def test_but_a_skill_may_move(self, root, deck):
        deck.add("skills")
        write(root, {"skills/a.py": skill_file("z")["skills/z.py"]})
        [moved] = deck.add("other")
        assert (moved.change, "now comes from" in moved.warnings[0]) == ("added", True)

    def test_and_the_next_checkout_is_no_rival(self, root, deck):
        deck.add("skills")
        write(root / "next", {"skilldeck.toml": ""} | skill_file("a", 3))
        assert deck.add("next/skills")[0].change == "added"

    def test_nor_is_a_deployed_copy_with_nothing_to_mark_its_root(self, deck, tmp_path_factory, monkeypatch):
        for result in (1, 2):
            monkeypatch.chdir(write(tmp_path_factory.mktemp("copy"), skill_file("a", result)))
            deck.add("skills")
            assert deck.call("a").output == result
        write(Path.cwd(), {"more/skills/a.py": skill_file("a", 3)["skills/a.py"]})
        with pytest.raises(Conflict):
            deck.add("more/skills")


def test_a_wording_chosen_for_a_model_is_not_reported_as_changed_files(root, deck):
    manifest = 'skill: {id: c, description: %s, entry: "a.py:a", effect: read, models: [%s]}'
    for wording, model in (("Gives one.", "scripted"), ("Gives a one.", "other")):
        write(root, {"skills/c.yaml": manifest % (wording, model)})
        deck.add("skills/c.yaml")
    run = deck.ask("One?", model=ScriptedModel(call("c"), "Here."))
    assert (run.calls[0].version, run.warnings) == ("1.0.0", [])
