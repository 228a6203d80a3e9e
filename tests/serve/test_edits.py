"""Editing a skill's wording over HTTP: the patch for its source, and what adding and syncing do to the edit."""

import subprocess

import pytest
from support.commands import write

WORDING = {
    "description": 'Says it back: "exactly" # all of it.\n\n用户要求复述时使用。',
    "keywords": ["复述", "yes", "a: b"],
    "examples": ["Repeat this, please", "007"],
}
SHORT = {"description": "Says it back. Use when asked to repeat."}
FUNCTION = 'def say(text: str) -> str:\n    """Old.\n\n    Args:\n        text: 内容\n    """\n    return text\n'
SOURCES = {
    "block": (
        "say.yaml",
        "# Ours\nskill:\n  id: say\n  description: >\n    Old\n    text.\n\n  # why\n  effect: read\n",
    ),
    "lists": ("say.yaml", "skill:\n  id: say\n  keywords:\n  - a\n  - b  # c\n  examples:\n  description: Old.  # d"),
    "flow": ("say.yml", "skill: {id: say, description: Old., version: 2.0.0}\n"),
    "windows": ("my 技能/say.yaml", "\ufeffskill:\r\n  id: say\r\n  description: Old.\r\n"),
    "workflow": ("say.yaml", "workflow:\n  id: say\n  steps:\n    - value: 1\n"),
    "plain function": (
        "say.py",
        f'{FUNCTION}\n\ndef other(skill: str) -> int:\n    """Other."""\n    return len(skill)\n',
    ),
    "bare decorator": ("say.py", f"from skilldeck import skill\n\n\n@skill\n{FUNCTION}"),
    "options": (
        "say.py",
        'import skilldeck\n\n\n@skilldeck.skill(\n    id="say",\n'
        '    name="说", description="Old.",\n    version="2.0",\n)\n' + FUNCTION.replace("say", "speak"),
    ),
}


@pytest.fixture
def admin(shop):
    return shop.client("root", "admin")


def save(admin, skill="echo", **wording):
    return admin.post("/v1/edits", json={"skill": skill, **wording}).raise_for_status().json()


def activate(admin, edit):
    return admin.post(f"/v1/skills/{edit['skill']}/activate", json={"version": edit["version"]})


def patched(shop, admin, folder, name, text, wording):
    """The edit, once its patch is applied and the source added again. The project is a folder of the repository."""
    file = folder / "project" / name
    file.parent.mkdir(parents=True)
    file.write_bytes(text.encode())
    (folder / "project/skilldeck.toml").touch()
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    shop.service.deck.add(file)
    edit = save(admin, "say", **wording)
    activate(admin, edit).raise_for_status()
    subprocess.run(["git", "apply"], cwd=folder / "project", input=edit["patch"]["diff"].encode(), check=True)
    return edit, file, shop.service.deck.add(file)


def change(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize("source", SOURCES)
def test_git_applies_the_patch_and_the_source_then_has_the_edit(shop, admin, tmp_path, source):
    _, file, added = patched(shop, admin, tmp_path / "repo", *SOURCES[source], WORDING)
    skill = shop.service.registry.get("say")
    assert [skill.description, list(skill.keywords), list(skill.examples)] == list(WORDING.values())
    assert skill.origin.edit is None and added[0].warnings == []
    assert len(added) == 1 + (source == "plain function")
    if file.suffix == ".py":
        assert skill.input_schema["properties"]["text"]["description"] == "内容"
    for comment in ("# Ours", "# why", "# c", "# d"):
        assert (comment in file.read_text("utf-8")) == (comment in SOURCES[source][1])


def test_a_description_alone_changes_only_the_docstring(shop, admin, tmp_path):
    _, file, _ = patched(shop, admin, tmp_path / "repo", "say.py", FUNCTION, SHORT)
    assert file.read_text("utf-8") == FUNCTION.replace("Old.", SHORT["description"])


def test_a_skill_md_takes_all_but_the_examples_which_stay_in_the_deck(shop, admin, tmp_path):
    text = "---\nname: say\ndescription: Old: not YAML\n  at all\ntriggers: [x]\n---\n\nSay it.\n"
    edit, _, _ = patched(shop, admin, tmp_path / "repo", "say/SKILL.md", text, WORDING)
    skill = shop.service.registry.get("say")
    source = skill.origin.edit.source
    assert (source.description, list(source.keywords)) == (WORDING["description"], WORDING["keywords"])
    assert list(skill.examples) == WORDING["examples"] and "no place for examples" in edit["patch"]["advice"][1]


def test_a_skill_with_no_source_says_what_to_do_and_keeps_its_edit(shop, admin, tmp_path):
    api = """
        openapi: 3.0.0
        info: {title: Pets, version: '1'}
        servers: [{url: 'http://127.0.0.1:1'}]
        paths: {/pets: {get: {operationId: pets, summary: Pets., responses: {'200': {description: ok}}}}}
    """
    file = write(tmp_path / "api", {"api.yaml": api}) / "api.yaml"
    [added] = shop.service.deck.add(file)
    edit = save(admin, added.id, **SHORT)
    assert edit["patch"]["diff"] == "" and "no source to patch" in edit["patch"]["advice"][0]
    activate(admin, edit).raise_for_status()
    assert [(each.change, each.version) for each in shop.service.deck.add(file)] == [("unchanged", edit["version"])]


def test_syncing_keeps_an_edit_until_the_source_rewords_that_field(shop, admin, tmp_path):
    deck, folder = shop.service.deck, tmp_path / "shop"
    edit = save(admin, keywords=["复述"], **SHORT)
    assert save(admin, keywords=["复述"], **SHORT) == edit and deck.get("echo").version == "1.0.0"
    activate(admin, edit).raise_for_status()
    assert "keeps wording from the console" in " ".join(deck.sync(folder).warnings)
    assert deck.get("echo").version == "1.0.0-edit.1"

    change(folder / "shop.py", "return text", "return text * 2")
    deck.sync(folder)
    assert (deck.call("echo", {"text": "a"}).output, deck.get("echo").description) == ("aa", SHORT["description"])
    assert deck.sync(folder).outcome == "unchanged"

    change(folder / "echo.yaml", "Provides information.", "From the source.")
    assert "replaces wording from the console or `tune` (description)" in " ".join(deck.sync(folder).warnings)
    assert (deck.get("echo").description, deck.get("echo").keywords) == ("From the source.", ("复述",))
    assert "does not have all that was edited here in 1.0.1-edit.1" in admin.get("/skills/echo").text


@pytest.mark.parametrize("whole_deck", [False, True])
@pytest.mark.parametrize("edited", ["before the bad code", "after the rollback"])
def test_an_edit_does_not_bring_back_code_that_was_rolled_back(shop, admin, tmp_path, whole_deck, edited):
    deck, folder = shop.service.deck, tmp_path / "shop"
    deck.sync(folder)
    if edited == "before the bad code":
        activate(admin, save(admin, **SHORT)).raise_for_status()
    change(folder / "shop.py", "return text", "return 'bad'")
    deck.sync(folder)
    deck.rollback(release="r1") if whole_deck else deck.rollback("echo")
    if edited == "after the rollback":
        activate(admin, save(admin, **SHORT)).raise_for_status()
    version = deck.get("echo").version
    for start in (deck.sync, deck.add):
        start(folder)
        assert (deck.call("echo", {"text": "a"}).output, deck.get("echo").version) == ("a", version)


def test_a_function_object_runs_its_edit_also_after_it_is_added_again(shop, admin):
    def double(n: int) -> int:
        """Doubles."""
        return n * 2

    deck = shop.service.deck
    deck.add(double)
    activate(admin, save(admin, "double", **SHORT)).raise_for_status()
    for _ in range(2):
        [call] = deck.call("double", {"n": 2}).calls
        assert (call.version, call.result) == ("1.0.0-edit.1", 4)
        deck.add(double)


def test_the_second_of_two_editors_cannot_undo_the_first(shop, admin):
    first, second = save(admin, **SHORT), save(admin, keywords=["复述"])
    activate(admin, first).raise_for_status()
    refused = activate(admin, second)
    assert refused.status_code == 409 and "no longer the active version" in refused.text
    assert admin.delete("/v1/edits/echo", params={"version": first["version"]}).status_code == 409
    admin.delete("/v1/edits/echo", params={"version": second["version"]}).raise_for_status()
    assert [each["version"] for each in admin.get("/v1/skills/echo/versions").json()] == ["1.0.0", first["version"]]


def test_bad_edits_and_callers_who_are_not_administrators_are_refused(shop, admin):
    for wording in ({}, {"description": " "}, {"examples": ["a\x00"]}):
        assert admin.post("/v1/edits", json={"skill": "echo", **wording}).status_code == 400
    assert len(shop.service.registry.history("echo")) == 1
    [finding] = admin.post("/v1/workflows/check", json={"yaml": "skill: {id: a, description: b}"}).json()["findings"]
    assert finding["message"] == "This is not a workflow."

    ann = shop.client("ann", "call", "approve")
    for path in ("/v1/edits", "/v1/replays", "/v1/workflows/check"):
        assert ann.post(path, json={}).status_code == 403
    for path in ("/v1/edits/echo", "/edits/echo", "/editor/echo", "/releases", "/releases/r1", "/releases/r1/plan"):
        assert ann.get(path).status_code == 403
    assert ann.delete("/v1/edits/echo?version=1").status_code == 403


def test_the_chinese_console_gets_findings_in_chinese_and_programs_in_english(admin):
    edit, workflow = {"skill": "echo", "dry_run": True}, {"yaml": "workflow: {id: a, stepz: []}"}
    for path, body in (("/v1/edits", edit), ("/v1/workflows/check", workflow)):
        for headers, is_english in (({}, True), ({"X-CSRF-Token": "any"}, False)):
            answer = admin.post(path, json=body, headers={"Accept-Language": "zh", **headers}).json()
            assert answer["findings"][0]["message"].isascii() == is_english
