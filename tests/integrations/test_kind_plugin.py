"""A kind of skill that a plugin adds, or one new folder, with no edit to skilldeck."""

import re
import shutil
from pathlib import Path

import pytest
from support.commands import write

import skilldeck
from skilldeck import Deck

LOOKUP = """
    import csv

    from skilldeck import ClientError, Skill, SkilldeckError
    from skilldeck.plugins import (
        CallFields, Definition, Flaw, Kind, Reader, Reading, Runner, Stored, build_skill, convert, stored_data,
    )

    INPUT = {"type": "object", "properties": {"key": {"type": "string", "description": "A key."}}, "required": ["key"]}

    class Table(Stored, frozen=True):
        rows: dict[str, str]
        confidential: bool = False

    class Manifest(CallFields, frozen=True, kw_only=True):
        lookup: dict[str, str]
        confidential: bool = False

    class LookupReader(Reader):
        skill_key = "lookup"

        def manifest_keys(self):
            return Manifest.__struct_fields__

        def read_manifest(self, document):
            manifest = convert(document, Manifest)
            body = stored_data(Table(manifest.lookup, manifest.confidential))
            skill = build_skill(document, manifest, kind="lookup", body=body, input_schema=INPUT, effect="read")
            return Reading([Definition(skill)])

        def claims(self, file):
            return file.suffix == ".lookup"

        def finds_skills_in(self, file):
            return self.claims(file) or None

        def read_file(self, file, options):
            body = stored_data(Table(dict(csv.reader(file.text.splitlines()))))
            skill = Skill(file.path.stem, "Looks up.", kind="lookup", body=body, input_schema=INPUT, effect="read")
            return Reading([Definition(skill)])

    class LookupRunner(Runner):
        async def load(self, skill):
            rows = KIND.body(skill).rows

            async def attempt(arguments, context):
                if arguments["key"] not in rows:
                    raise ClientError("No such key.")
                return rows[arguments["key"]]

            return attempt

    class Lookup(Kind[Table]):
        name = "lookup"
        body_type = Table
        reader = LookupReader()
        lint_rules = {"empty-value": "error"}

        def runner(self, resources):
            return LookupRunner(resources)

        def facts(self, skill):
            return {"rows": str(len(self.body(skill).rows))}

        def lint(self, skill, code):
            for key, value in self.body(skill).rows.items():
                if not value:
                    yield Flaw("empty-value", f"lookup.{key}", f"{key} has no value.", "Give it one.")

        def breaks_callers(self, old, new):
            return not self.body(old).rows.keys() <= self.body(new).rows.keys()

        def check_export(self, skill, find):
            if self.body(skill).confidential:
                raise SkilldeckError(f"{skill.id} is confidential.")

    KIND = Lookup()
    """
MANIFEST = """
    skill:
      id: dial_code
      description: Gives a country's dialling code. Use when the user wants to call abroad.
      lookup:
        中国: "+86"
        France: "+33"
    """


def install(cli, tmp_path, code=LOOKUP, name="lookup"):
    files = {
        "acme-1.dist-info/METADATA": "Name: acme\nVersion: 1",
        "acme-1.dist-info/entry_points.txt": f"[skilldeck.kinds]\n{name} = acme:KIND",
        "acme.py": code,
    }
    cli.environment["PYTHONPATH"] = str(write(tmp_path / "site", files))


@pytest.fixture
def cli(cli, tmp_path):
    install(cli, tmp_path)
    write(cli.folder, {"skills/dial.yaml": MANIFEST})
    return cli


def test_it_is_read_listed_shown_and_called(cli):
    workflow = "workflow: {id: via, steps: [{skill: dial_code, input: {key: France}}]}"
    write(cli.folder, {"skills/capital.lookup": "France,Paris", "skills/via.yaml": workflow})
    cli("add", "skills")
    listed = {each["id"]: (each["kind"], each["effect"], each["offered"]) for each in cli.json("list")}
    assert listed["dial_code"] == listed["capital"] == ("lookup", "read", True)
    assert re.search(r"rows +2", cli("show", "dial_code").stdout)
    assert cli.json("call", "dial_code", "--args", '{"key": "中国"}')["output"] == "+86"
    assert cli.json("call", "capital", "--args", '{"key": "Peru"}', code=1)["error"]["kind"] == "client"
    assert cli.json("call", "via")["output"] == "+33"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("confidental: true", "Did you mean 'confidential'"),
        ("prompt: Hello.", "cannot have both"),
        ("isolation: process", "is for a function skill, and this is a lookup"),
    ],
)
def test_its_manifest_is_checked(cli, line, told):
    write(cli.folder, {"bad.yaml": f"{MANIFEST}  {line}"})
    assert told in cli("add", "bad.yaml", code=2).stderr


def test_it_is_linted_by_its_own_rule(cli):
    write(cli.folder, {"skills/dial.yaml": MANIFEST.replace("+33", "")})
    findings = [each for each in cli.json("lint", "skills", code=1) if each["severity"] == "error"]
    assert [(each["rule"], each["line"]) for each in findings] == [("empty-value", 6)]
    cli("lint", "skills", "--ignore", "empty-value")


def test_it_says_which_changes_break_callers(cli):
    cli("add", "skills")
    for old, new, breaking in (("+33", "0033", False), ("France", "Peru", True)):
        write(cli.folder, {"skills/dial.yaml": MANIFEST.replace(old, new)})
        cli("add", "skills")
        assert cli.json("diff", "dial_code")["breaking"] is breaking


def test_it_is_exported_and_taken_back_or_refuses(cli):
    cli("add", "skills")
    cli("export", "dial_code", "--to", "out")
    assert [each["change"] for each in cli.json("add", "out")] == ["unchanged"]
    cli("remove", "dial_code")  # its source is now the export
    write(cli.folder, {"skills/dial.yaml": f"{MANIFEST}  confidential: true"})
    cli("add", "skills")
    assert "is confidential. Nothing was written" in cli("export", "dial_code", "--to", "more", code=2).stderr


def test_without_its_plugin_the_deck_works_and_the_skill_says_why_it_does_not(cli):
    cli("add", "skills")
    run = cli.json("call", "dial_code", "--args", '{"key": "France"}')
    del cli.environment["PYTHONPATH"]
    assert "no installed plugin provides its kind, 'lookup'" in cli.json("show", "dial_code")["why_not_offered"]
    assert cli.json("call", "dial_code", "--args", '{"key": "France"}', code=1)["error"]["kind"] == "unavailable"
    assert "+33" in cli("trace", run["id"]).stdout
    with Deck(cli.folder / ".skilldeck") as deck:
        assert "dial_code" not in [each.id for each in deck.select("the dialling code of France")]
    assert "Install the plugin" in cli("export", "dial_code", "--to", "out", code=2).stderr


@pytest.mark.parametrize(
    ("code", "name", "told"),
    [
        ("import missing_module", "lookup", "failed with ModuleNotFoundError"),
        ("KIND = 1", "lookup", "must point at an instance"),
        (LOOKUP.replace('name = "lookup"', 'name = "script"'), "script", "takes the name of another kind"),
    ],
    ids=["broken", "no kind", "taken"],
)
def test_a_faulty_plugin_is_named(cli, tmp_path, code, name, told):
    install(cli, tmp_path, code, name)
    assert told in cli("add", "skills", code=2).stderr


def test_one_new_folder_does_the_same(cli, tmp_path):
    copy = shutil.copytree(Path(skilldeck.__file__).parent, tmp_path / "copy/skilldeck")
    write(copy / "kinds/lookup", {"__init__.py": "", "kind.py": LOOKUP})
    cli.environment["PYTHONPATH"] = str(copy.parent)
    cli("add", "skills")
    assert cli.json("call", "dial_code", "--args", '{"key": "France"}')["output"] == "+33"
