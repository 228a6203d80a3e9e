from pathlib import Path

import pytest
from msgspec.structs import replace
from support.commands import write

import skilldeck
from skilldeck.deck.inside import runtime_of
from skilldeck.host.project import find_project
from skilldeck.quality.lint import lint_registered, lint_skills, lint_sources
from skilldeck.sources import read_source

PACKAGE = Path(skilldeck.__file__).parent
EXAMPLES = PACKAGE.parents[1] / "examples"
BARE = """
    skill:
      id: get_offset
      description: 计算偏移日期
      input_schema:
        days: { type: integer }
"""
MANIFEST = """
skill:
  id: area
  description: Returns the area of a square. Use whenever the user asks for one.
  entry: area.py:area
  dependencies: [clock]
  output_schema: {{ type: number }}
  input_schema:
    side: {{ type: number, description: In metres.{more} }}
"""


def lint_folder(folder, deck):
    return lint_sources([str(folder)], find_project(folder / ".skilldeck", {}), lambda: runtime_of(deck).registry)[0]


def test_files_are_linted_with_their_lines_and_nothing_is_registered(cli):
    write(cli.folder, {"offset.yaml": BARE})
    findings = cli.json("lint", "offset.yaml")
    assert [(f["skill"], f["rule"], f["severity"], Path(f["file"]).name, f["line"]) for f in findings] == [
        ("get_offset", "bare-description", "warning", "offset.yaml", 3),
        ("get_offset", "undescribed-parameter", "warning", "offset.yaml", 5),
    ]
    assert "offset.yaml:3: warning bare-description" in cli("lint", "offset.yaml", "--strict", code=1).stdout
    assert not (cli.folder / ".skilldeck").exists()


def test_a_broken_file_is_an_error_that_hides_no_other_finding(cli):
    write(cli.folder, {"s/a.yaml": "skill:\n  id: a\n  descripton: x\n", "s/b.yaml": BARE, "s/c.yaml": BARE})
    findings = cli.json("lint", "s", "s/b.yaml", code=1)
    assert [(f["rule"], Path(f["file"]).name, f["line"]) for f in findings] == [
        ("unreadable", "a.yaml", 3),
        ("bare-description", "b.yaml", 3),
        ("undescribed-parameter", "b.yaml", 5),
        ("duplicate-id", "c.yaml", 2),
    ]
    assert "description" in findings[0]["rewrite"]


def test_the_registry_is_linted_under_the_settings(cli):
    settings = 'system_prompt = "尽量不要调用工具。"\n[lint]\nignore = ["get_offset:undescribed-parameter"]\n'
    write(cli.folder, {"offset.yaml": BARE, "skilldeck.toml": settings})
    cli("add", "offset.yaml")
    findings = cli.json("lint", "--ignore", "bare-description")
    assert [(f["rule"], Path(f["file"]).name, f["line"]) for f in findings] == [
        ("prompt-discourages-calls", "skilldeck.toml", 1)
    ]
    assert [found["rule"] for found in cli.json("lint", "get_offset")] == ["bare-description"]
    cli("add", write(cli.folder, {"offset.yaml": BARE.replace("计算偏移日期", "提供信息")}) / "offset.yaml")
    for name, rule in (("get_offset", "vague-description"), ("get_offset@1.0.0", "bare-description")):
        assert [found["rule"] for found in cli.json("lint", name)] == [rule]


def test_bad_usage(cli):
    assert "Did you mean 'no-when'" in cli("lint", "--ignore", "no_when", code=2).stderr
    assert "no such file" in cli("lint", "missing.yaml", code=2).stderr


@pytest.mark.parametrize(
    ("code", "more", "said"),
    [
        ("def area(side: float, clock, ctx, scale=1) -> float: ...", "", []),
        ("def area(**anything): ...", "", []),
        ("@wraps_it\ndef area(other): ...", "", []),
        ("def area(sides=1): ...", "", ["does not take"]),
        ("def area(side, *, unit): ...", "", ["needs 'unit'"]),
        ("def area(side): ...", ", required: false", ["may be left out"]),
        ("def area(side: str): ...", "", ["not the string"]),
        ("def area(side) -> dict[str, float]: ...", "", ["the object that area() returns"]),
    ],
)
def test_a_manifest_is_held_against_its_function_without_running_it(tmp_path, deck, code, more, said):
    write(tmp_path, {"area.yaml": MANIFEST.format(more=more), "area.py": f"raise SystemExit\n{code}\n"})
    in_files = lint_folder(tmp_path, deck)
    assert [(found.rule, found.severity) for found in in_files] == [("function-mismatch", "error")] * len(said)
    assert all(part in found.message for part, found in zip(said, in_files, strict=True))
    deck.add(tmp_path / "area.yaml")
    (tmp_path / "area.py").unlink()
    assert lint_registered(runtime_of(deck).project, runtime_of(deck).catalogs, runtime_of(deck).index) == in_files


def test_a_broken_link_is_an_error(tmp_path, deck):
    workflow = "workflow:\n  id: flow\n  description: Use when asked for the report.\n  steps:\n    - skill: gone\n"
    findings = lint_folder(write(tmp_path, {"flow.yaml": workflow}), deck)
    assert [(found.rule, found.line) for found in findings] == [("broken-link", 5)]


def test_the_built_in_pack_and_a_new_skill_are_clean(cli):
    cli("new", "count_words")
    assert cli.json("lint", PACKAGE / "builtin", "skills") == []
    # Outside their pack, the rules about neighbours apply to them as well.
    assert lint_skills(replace(each.skill, pack=None) for each in read_source(PACKAGE / "builtin").definitions) == []


@pytest.mark.parametrize("project", sorted(file.parent.name for file in EXAMPLES.glob("*/skills")))
def test_the_examples_are_clean(cli, project):
    # Each folder alone, since one may hold another version of a skill in `skills`.
    folders = {EXAMPLES / project / "skills", *(file.parent for file in (EXAMPLES / project).glob("*/*.yaml"))}
    assert [found for folder in folders for found in cli.json("lint", folder)] == []
