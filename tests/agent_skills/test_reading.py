import logging
import os
import sys

import pytest
from support.commands import write

from skilldeck import SkilldeckError
from skilldeck.core import limits
from skilldeck.sources import read_source

BODY = "# Steps\n\nFirst this.\n\n---\n\nThen that."
HEAD = "name: notes\ndescription: Takes notes.\n"


def guide(name, description="Takes notes.", body=BODY):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "notes").mkdir(exist_ok=True)
        (tmp_path / "notes/SKILL.md").write_bytes(content if isinstance(content, bytes) else content.encode())
        reading = read_source(tmp_path / "notes/SKILL.md")
        return reading.definitions[0].skill, " ".join(reading.warnings)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + guide("notes"),
        guide("notes").replace("\n", "\r\n"),
        guide("notes").replace("---\nname", "--- \nname"),
        "\n\n" + guide("notes"),
        "<!-- Generated.\nDo not edit. -->\n" + guide("notes"),
        f"````skill\n{guide('notes')}\n````\n",
        f"---\n{HEAD}\n{BODY}",
        f"---\n\n## {HEAD}\n{BODY}",
        f"---\n\n## name: notes description: Takes notes.\n\n{BODY}",
        f"---\n\n## name: notes\n\ndescription: >\nTakes\nnotes.\n\n{BODY}",
        f"---\nname：notes\ndescription：Takes notes.\n---\n{BODY}",
        f"---\nName: notes\nDescription:Takes notes.\n---\n{BODY}",
        f"---\n{HEAD}name: again\n---\n{BODY}",
        f"---\n{HEAD}\n# A comment\nlicense:\n---\n{BODY}",
    ],
)
def test_a_file_as_people_save_it_is_the_same_skill(read, saved):
    clean, warnings = read(guide("notes"))
    assert (clean.body["instructions"], warnings) == (BODY, "")
    assert read(saved)[0].content_digest() == clean.content_digest()


@pytest.mark.parametrize(
    "description",
    [
        "Use when: the user asks. Example: this",
        '"Notes" are taken, "well"!',
        "[Beta] Takes notes",
        "[TODO]",
        "`notes` takes them",
        "**Always** use it",
        "@team notes",
        "记笔记。触发词: 记一下、备忘",
        "2048",
    ],
)
def test_a_description_that_yaml_would_misread_is_kept_as_written(read, description):
    skill, _ = read(f"---\nname: notes\ndescription: {description}\ntags: [a, b]\n---\n{BODY}")
    assert (skill.description, skill.tags) == (description, ("a", "b"))


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("argument-hint: [file] [--all]", "SKILL.md:4: Not valid YAML"),
        ("user-invocable: true\nversion: 1.10", "Kept, with no effect: user-invocable, version."),
        ('metadata: {"app": {"bins": ["jq"]}, "n": 1}', ""),
        ("metadata:\n\tauthor: ops", "key by key"),
        ("allowed-tools: [Read, Bash(git *)]", ""),
        ("allowed-tools: Read, Bash(git:*)", ""),
    ],
)
def test_other_keys_never_stop_a_file(read, lines, warning):
    skill, warnings = read(f"---\n{HEAD}{lines}\ndisable-model-invocation: true\n---\n{BODY}")
    assert (skill.id, skill.description, skill.hidden, skill.permissions) == ("notes", "Takes notes.", True, ())
    assert warning in warnings if warning else not warnings


@pytest.mark.parametrize(
    ("name", "skill_id", "warning"),
    [
        ("other", "other", "differs from the folder"),
        ("My Notes, v2", "My-Notes-v2", "lowercase"),
        ("会议纪要", "会议纪要", "differs from the folder"),
        ("x" * 200, "x" * 128, "up to 64"),
        ("find_skills", "find-skills", "lowercase"),
        ("", "notes", "`name` is missing"),
    ],
)
def test_any_name_gives_an_id(read, name, skill_id, warning):
    skill, warnings = read(guide(name))
    assert skill.id == skill_id and warning in warnings


def test_a_long_description_is_kept_whole(read):
    skill, warnings = read(guide("notes", "长" * 2000))
    assert len(skill.description) == 2000 and "over 1,024" in warnings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Notes", "no frontmatter"),
        ("", "no frontmatter"),
        ("---\n---\n", "`description` is missing"),
        (guide("notes", ""), "`description` is missing"),
        (guide("notes", "笔记").encode("gbk"), "not UTF-8"),
        (guide("notes", "x" * 70_000), "over the limit"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_is_refused_alone_and_skipped_in_a_tree(read, tmp_path, content, cause):
    with pytest.raises(SkilldeckError, match=cause):
        read(content)
    reading = read_source(write(tmp_path, {"good/SKILL.md": guide("good")}))
    assert [each.skill.id for each in reading.definitions] == ["good"]
    assert cause in reading.warnings[0]


def test_a_tree_as_people_have_it(deck, tmp_path, caplog):
    tree = write(
        tmp_path / "repo",
        {
            ".agents/skills/a/SKILL.md": guide("a"),
            ".claude/skills/a/SKILL.md": guide("a"),
            ".claude/skills/b/skill.md": guide("b"),
            ".claude/skills/settings.yaml": "skill:\n  broken",
            ".cache/c/SKILL.md": guide("hidden"),
            "node_modules/d/SKILL.md": guide("vendored"),
            "old/a-copy/SKILL.md": guide("a", "Another."),
            "skills/.curated/e/SKILL.md": guide("e"),
            "skills/f/SKILL.md": guide("f"),
            "skills/f/GUIDE.md": "Only a bundled file.",
            "skills/f/assets/template/SKILL.md": guide("template"),
            "skills/f/g/SKILL.md": guide("g"),
            "tool.yaml": "skill:\n  id: b\n  description: A manifest.",
        },
    )
    with caplog.at_level(logging.WARNING):
        deck.add(tree)
    assert [skill.name or skill.id for skill in deck.skills()] == ["a", "a", "b", "b", "e", "f", "g"]
    assert (deck.get("a").description, deck.get("b").kind, deck.get("f").pack) == ("Takes notes.", "function", None)
    assert caplog.text.count("too, so this one is") == 2
    assert {each.change for each in deck.add(tree)} == {"unchanged"}


def test_harmless_warnings_do_not_bury_a_skipped_file(tmp_path):
    names = ["", "Not Lowercase", *(f"other-{n}" for n in range(28))]
    files = {f"s{n}/SKILL.md": guide(name, f"{'x' * 1100}\nversion: 1") for n, name in enumerate(names)}
    reading = read_source(write(tmp_path, files | {"a/SKILL.md": "# No frontmatter"}))
    assert (len(reading.definitions), len(reading.warnings)) == (30, 12)
    assert reading.warnings[-2].startswith("80 more") and reading.warnings[-1].startswith("Skipped")


def test_an_edit_is_a_new_version_whatever_the_version_key_says(deck, tmp_path):
    text = f"---\n{HEAD}version: 1.0.0\n---\n{BODY}"
    deck.add(write(tmp_path / "notes", {"SKILL.md": text, "references/a.md": "old"}))
    [added] = deck.add(write(tmp_path / "notes", {"references/a.md": "new"}))
    assert added.version == "1.0.1"
    deck.rollback("notes")
    assert deck.call("notes", {"file": "references/a.md"}).output == "old"


def test_only_the_folders_own_files_are_bundled_and_only_as_many_as_fit(tmp_path, monkeypatch):
    names = (".env", "keys/api.pem", ".git/config", "scripts/a.py", "a.md", "docs/b.md", "docs/c.md")
    folder = write(tmp_path / "notes", {"SKILL.md": guide("notes")} | dict.fromkeys(names, "x"))
    (tmp_path / "outside.txt").write_text("private")
    (folder / "LINK.txt").symlink_to(tmp_path / "outside.txt")
    (folder / "ENV.txt").symlink_to(folder / ".env")
    monkeypatch.setattr(limits, "STORED_FILES", 3)
    reading = read_source(folder)
    assert list(reading.definitions[0].skill.files) == ["a.md", "scripts/a.py", "docs/b.md"]
    assert "leads outside" in reading.warnings[0] and "1 of its files were left out" in reading.warnings[1]


def test_another_tools_file_is_only_a_warning_beside_a_skill_md(deck, tmp_path):
    files = {
        "ci.yml": "workflow:\n  rules: []\nbuild:\n  script: [make]",
        "b.yaml": "skill:\n  id: b\n  description: B.",
    }
    tree = write(tmp_path / "repo", files)
    with pytest.raises(SkilldeckError, match="is beside"):
        deck.add(tree)
    assert not list(deck.skills())
    reading = read_source(write(tree, {"skills/a/SKILL.md": guide("a")}))
    assert {each.skill.id for each in reading.definitions} == {"a", "b"}
    assert "ci.yml" in reading.warnings[0]


def test_a_dangling_skill_md_link_is_a_warning(tmp_path):
    tree = write(tmp_path / "repo", {"a/SKILL.md": guide("a"), "b/notes.txt": "x"})
    (tree / "b/SKILL.md").symlink_to("gone.md")
    assert read_source(tree).warnings == [f"{tree / 'b/SKILL.md'}: Skipped: the link leads to nothing."]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_whose_name_is_not_utf8_is_skipped(cli, tmp_path):
    name = os.fsdecode("中文".encode("gbk"))
    tree = write(tmp_path / "repo", {"a/SKILL.md": guide("a"), f"{name}/SKILL.md": guide("b")})
    assert r"\xd6\xd0\xce\xc4/SKILL.md: A name in its path is not UTF-8" in read_source(tree).warnings[0]
    assert [each["id"] for each in cli.json("add", tree)] == ["a"]


def test_what_is_not_bundled_is_named_unless_nobody_would_miss_it(tmp_path):
    names = ("shared/lib.py", "assets/slides.key", "assets/ref.sqlite", ".env", "__pycache__/a.pyc")
    folder = write(tmp_path / "notes", {"SKILL.md": guide("notes")} | dict.fromkeys(names, "x"))
    (folder / "lib").symlink_to("shared")
    reading = read_source(folder / "SKILL.md")
    assert list(reading.definitions[0].skill.files) == ["shared/lib.py"]
    [warning] = reading.warnings
    assert warning.endswith("not bundled: 'lib', 'assets/ref.sqlite', 'assets/slides.key'.")
