import json
import subprocess

import pytest

from skilldeck.core.skill import Pack
from skilldeck.sources import read_source

WEATHER = {"name": "天气.查询 now", "description": "Weather.", "parameters": {"type": "object", "properties": {}}}


def manifest(skill_id):
    return f"skill:\n  id: {skill_id}\n  description: Does it.\n"


def skills(source):
    return {each.skill.id: each.skill for each in read_source(source).definitions}


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.json", json.dumps([WEATHER], indent=1), 2),
        ("a.json", json.dumps({"tools": [{"type": "function", "function": WEATHER}]}), 1),
        ("a.jsonl", "\ufeff\r\n\r\n" + json.dumps(WEATHER, ensure_ascii=False) + "\r\n", 3),
    ],
)
def test_definition_lists_give_unbound_skills(write, name, text, line):
    [definition] = read_source(write(name, text.encode())).definitions
    assert (definition.skill.id, definition.skill.body, definition.skill.origin.line()) == (WEATHER["name"], {}, line)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('{"name": "b",}', "Not valid JSON"),
        ('{"name": "b", "name": "c"}', "twice"),
        ('{"name": "b", "paramters": {}}', "Did you mean 'parameters'"),
        ('{"name": "b", "parameters": {"type": "string"}}', "schema of 'b'"),
        ('{"name": "b", "description": "\\ud800"}', "Unicode"),
        ('{"name": "a"}', "a.jsonl:1"),
        ("7", "not a function definition"),
        ('{"a":' * 5000, "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_definition_is_refused_with_its_line(write, refusal, second, words):
    error = refusal(write("a.jsonl", '{"name": "a"}\n' + second))
    assert (words in str(error), error.line) == (True, 2)


def test_a_list_that_was_cut_off_is_refused(write, refusal):
    assert "Not valid JSON" in refusal(write("a.json", '[{"name": "a"},')).cause


def test_a_python_file_gives_its_marked_functions_or_else_its_documented_ones(write, refusal):
    plain = 'from json import dumps\ndef one():\n    "One."\ndef _two():\n    "Two."\ndef three(): ...\n'
    assert list(skills(write("a.py", plain))) == ["one"]
    marked = skills(write("a.py", plain + "from skilldeck import skill\n@skill\ndef four(): ..."))
    assert (list(marked), marked["four"].body) == (["four"], {"entry": "a.py:four"})
    assert "no skill" in refusal(write("a.py", "x = 1")).cause


def test_a_folder_gives_its_skills_and_runs_nothing_else(write, tmp_path):
    write("deep/er/a.yml", manifest("a"))
    write("b.py", "import skilldeck as sd\n@sd.skill(effect='read')\ndef b(): ...")
    write("tools.json", json.dumps([WEATHER]))
    write("app.py", "import skilldeck, functools\nraise SystemExit\n@functools.cache\ndef main(): 'Doc.'")
    write("people.json", '[{"name": "a", "description": "b"}]')
    write("compose.yaml", "services: {{ broken")
    write("cases.yaml", "skill: a\ncases: []")
    write("typo.yaml", "skil:\n  id: c")
    write("env/pyvenv.cfg")
    for folder in (".hidden", "node_modules", "env"):
        write(f"{folder}/x.yaml", manifest("x"))
    reading = read_source(tmp_path)
    assert {each.skill.id for each in reading.definitions} == {"a", "b", WEATHER["name"]}
    [warning] = reading.warnings
    assert "typo.yaml" in warning


def test_a_folder_with_no_skill_is_refused(write, refusal, tmp_path):
    write("notes.txt")
    assert "No skill" in refusal(tmp_path).cause


def test_one_id_twice_names_both_places(write, refusal, tmp_path):
    first, second = write("a.yaml", manifest("same")), write("b.yaml", manifest("same"))
    assert str(refusal(tmp_path)).startswith(f"{second}:2: The id 'same' is also defined at {first}:2.")


def test_a_link_out_of_the_folder_is_skipped_with_a_warning(write, tmp_path):
    write("in/a.yaml", manifest("a"))
    (tmp_path / "in/b.yaml").symlink_to(write("b.yaml", manifest("b")))
    reading = read_source(tmp_path / "in")
    assert (len(reading.definitions), "outside" in reading.warnings[0]) == (1, True)


def test_packs_hold_the_skills_below_them_however_those_are_added(write, tmp_path):
    write("shop/pack.yaml", "pack:\n  id: store\n  guide: rules.md")
    write("shop/rules.md", "退款须经批准。\n")
    alone = write("shop/orders/a.yaml", manifest("a"))
    write("desk/GUIDE.md", "Be kind.")
    write("desk/b.yaml", manifest("b"))
    write("c.yaml", manifest("c"))
    packs = {name: skill.pack for name, skill in skills(tmp_path).items()}
    assert packs == {"a": Pack("store", "退款须经批准。"), "b": Pack("desk", "Be kind."), "c": None}
    assert skills(alone)["a"].pack == packs["a"]


@pytest.fixture
def repository(write, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path / "repo", text=True).strip()

    write("repo/skills/a.yaml", manifest("a"))
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "first")
    git("tag", "v1")
    first = git("rev-parse", "HEAD")
    write("repo/b.yaml", manifest("b"))
    git("add", ".")
    git("commit", "-qm", "second")
    return (tmp_path / "repo").as_uri(), first


def test_a_git_url_with_a_ref_or_a_subdirectory(repository):
    url, commit = repository
    assert set(skills(url)) == {"a", "b"}
    for source in (f"git+{url}@v1", f"{url}@{commit}", f"{url}#subdirectory=skills"):
        assert {name: each.origin.file for name, each in skills(source).items()} == {"a": f"{url}/skills/a.yaml"}


def test_a_bad_git_url_is_refused(repository, refusal):
    url, _ = repository
    for ending, words in [("@v9", "cannot be fetched"), ("@--help", "well formed"), ("#subdirectory=..", "no folder")]:
        assert words in refusal(url + ending).cause


def test_credentials_in_a_git_url_are_not_kept(repository, refusal, monkeypatch):
    url, _ = repository
    remote = "https://me:hush@example.invalid/repo.git"
    # git itself maps the address to the local repository, so nothing leaves the machine.
    for name, value in {"COUNT": "1", "KEY_0": f"url.{url}.insteadOf", "VALUE_0": remote}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert skills(remote)["b"].origin.file == "https://example.invalid/repo.git/b.yaml"
    assert "hush" not in str(refusal(f"{remote}@v9"))


def test_installed_packs_and_source_plugins(write, refusal, tmp_path, monkeypatch):
    write("acme_pack/a.yaml", manifest("a"))
    write(
        "acme_pack/__init__.py",
        """
        from skilldeck.core.skill import Definition, Reading, Skill
        def read(rest):
            return Reading([Definition(Skill(rest, "From a plugin."))])
        """,
    )
    write("acme-1.dist-info/METADATA", "Name: acme\nVersion: 1")
    points = "[skilldeck.packs]\nacme = acme_pack\n[skilldeck.sources]\nwiki = acme_pack:read"
    write("acme-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(tmp_path)
    assert (list(skills("pack:acme")), list(skills("wiki:page"))) == (["a"], ["page"])
    assert "Did you mean 'acme'" in refusal("pack:acne").mend
    assert "Did you mean 'wiki'" in refusal("wikki:page").mend


def test_a_wrong_path_or_option_is_refused(write, refusal, tmp_path):
    path = write("search.yaml", manifest("a"))
    assert "search.yaml" in refusal(tmp_path / "serch.yaml").mend
    assert "does not apply" in refusal(path, tags=["x"]).cause
    assert "contains no skills" in refusal(write("a.txt")).cause
