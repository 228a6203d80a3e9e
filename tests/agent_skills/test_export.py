import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import write

from skilldeck import SkilldeckError
from skilldeck.deck.inside import runtime_of
from skilldeck.kinds.guide.export import export

skills_ref = pytest.importorskip("skills_ref")

SHOP = {
    "pack.yaml": "pack:\n  id: shop\n  guide: Never promise a date.",
    "price.yaml": """
        skill:
          id: get_price
          description: "Prices an item --- in \\"cents\\": always."
          input_schema: {item: string, count: {type: integer, default: 1}}
          entry: price.py:price
          files: [prices.json]
          effect: read
          samples: [{input: {item: tea}}]
        """,
    "price.py": """
        import json, pathlib
        def price(item, count):
            return json.loads((pathlib.Path(__file__).parent / "prices.json").read_text())[item] * count
        """,
    "prices.json": '{"tea": 3}',
    ".env": "SHOP_KEY=never-exported",
    "tea.yaml": "skill:\n  id: 茶价\n  description: 茶的价格\n  preset: {skill: get_price, arguments: {item: tea}}",
    "flow.yaml": "workflow:\n  id: two_teas\n  steps:\n    - skill: 茶价\n      input: {count: 2}",
    "pitch.yaml": "skill:\n  id: pitch\n  description: Sells.\n  input_schema: {tea: string}\n  prompt: Sell {{ tea }}",
    "later.yaml": "skill:\n  id: get-price\n  description: Not written yet.",
    "odd/SKILL.md": f"""
        ---
        name: Odd Notes
        description: Use when: {"长" * 1100}
        version: 2
        allowed-tools: [Read, Bash]
        metadata: {{app: {{bins: [jq]}}}}
        disable-model-invocation: true
        ---
        Read a.md.
        """,
    "odd/a.md": "A reference.",
}


@pytest.fixture
def shop(deck, tmp_path):
    deck.add(write(tmp_path / "shop", SHOP))
    return deck


def exported(deck, folder, *names):
    folders = export(runtime_of(deck).catalogs.current(), names, folder)
    assert {str(page): found for page in folder.rglob("SKILL.md") if (found := skills_ref.validate(page.parent))} == {}
    return folders


def contents(deck):
    return {skill.id: skill.content_digest() for skill in deck.skills()}


@pytest.mark.parametrize("names", [(), ("shop",), ("two_teas",), ("pitch",), ("Odd-Notes",)])
def test_an_export_is_valid_and_comes_back_as_the_same_skills(shop, make_deck, tmp_path, names):
    folders = exported(shop, tmp_path / "out", *names)
    other = make_deck(home=tmp_path / "other")
    other.add(tmp_path / "out")
    ids = {skill_id for folder in folders for skill_id in folder.skills}
    assert contents(other) == {skill_id: contents(shop)[skill_id] for skill_id in ids}
    assert len(ids) == {("two_teas",): 3, ("pitch",): 1, ("Odd-Notes",): 1}.get(names, 6)
    assert {each.change for each in shop.add(tmp_path / "out")} == {"unchanged"}
    assert not list((tmp_path / "out").rglob(".*"))


def test_a_packs_description_lists_what_its_skills_do(shop, tmp_path):
    exported(shop, tmp_path / "out", "shop")
    description = skills_ref.read_properties(tmp_path / "out/shop").description
    assert description.startswith("The shop skills: ") and "; Sells; " in description


def test_a_standard_guide_needs_no_manifest(deck, tmp_path):
    text = '---\nname: notes\ndescription: "Takes notes."\nlicense: MIT\n---\n\nWrite.\n'
    deck.add(write(tmp_path / "notes", {"SKILL.md": text}))
    exported(deck, tmp_path / "out")
    assert {path.name: path.read_text() for path in (tmp_path / "out/notes").iterdir()} == {"SKILL.md": text}


@pytest.mark.parametrize(("name", "page", "output"), [("two_teas", "two-teas", 6), ("shop", "shop/references/茶价", 3)])
def test_another_agent_can_follow_the_page(shop, tmp_path, tmp_path_factory, name, page, output):
    exported(shop, tmp_path / "out", name)
    folder = tmp_path / "out" / page
    text = (folder / "SKILL.md").read_text("utf-8")
    assert "Never promise a date." in text
    command = re.search("```sh\n(.*?)```", text, re.DOTALL)[1].replace("FOLDER", str(folder))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    elsewhere = write(tmp_path_factory.mktemp("elsewhere"), {"skilldeck.toml": ""})
    done = subprocess.run(command, shell=True, cwd=elsewhere, env=os.environ | path, capture_output=True)
    assert json.loads(done.stdout).get("output") == output, done.stderr


def test_a_pinned_version_goes_along_and_does_not_become_active(shop, make_deck, tmp_path):
    pinned = "workflow:\n  id: old\n  steps:\n    - skill: get_price@1.0.0\n      input: {item: tea}"
    shop.add(write(tmp_path / "shop", {"prices.json": '{"tea": 4}', "old.yaml": pinned}))
    exported(shop, tmp_path / "out")
    other = make_deck(home=tmp_path / "other")
    other.add(tmp_path / "out")
    assert (other.call("old").output, other.call("茶价").output) == (3, 4)


def test_edited_code_is_a_new_version_and_a_broken_manifest_is_named(shop, tmp_path):
    exported(shop, tmp_path / "out", "get_price")
    folder = write(tmp_path / "out/get-price", {"scripts/prices.json": '{"tea": 5}'})
    assert shop.add(folder)[0].version == "1.0.1"
    manifest = folder / "skilldeck-manifest.json"
    manifest.write_text(manifest.read_text().replace('"prices.json"', '"../../../shop/prices.json"'))
    with pytest.raises(SkilldeckError, match=r"skilldeck-manifest\.json: .* leads outside"):
        shop.add(folder)


def test_credentials_are_never_written(deck, tmp_path, monkeypatch):
    files = {
        "a.yaml": "skill:\n  id: login\n  description: Logs in.\n  input_schema: {pin: {type: string, secret: true}}",
        "b.yaml": "skill:\n  id: mine\n  description: As me.\n  preset: {skill: login, arguments: {pin: '8421'}}",
        "c/SKILL.md": "---\nname: c\ndescription: Calls.\n---\nSend the key tok-5512345.",
    }
    deck.add(write(tmp_path / "in", files))
    monkeypatch.setenv("SHOP_TOKEN", "tok-5512345")
    for name, cause in (("mine", "secret parameter"), ("c", "credential from this environment")):
        with pytest.raises(SkilldeckError, match=cause):
            exported(deck, tmp_path / "out", "login", name)
    assert not list((tmp_path / "out").iterdir())


def test_the_command_exports_everything_and_never_overwrites(cli, tmp_path):
    folders = cli.json("export", "--to", "out")
    assert {folder["id"] for folder in folders} == {skill["id"] for skill in cli.json("list")}
    assert not any(skills_ref.validate(tmp_path / folder["path"]) for folder in folders)
    assert {each["change"] for each in cli.json("add", "out")} == {"unchanged"}
    assert "never overwritten" in cli("export", "builtin", "calculate", "--to", "out", code=2).stderr
    assert not (tmp_path / "out/builtin").exists()
    assert "Did you mean 'calculate'" in cli("export", "calculat", code=2).stderr
