"""Releases and `--reload`, from the command line and over HTTP. The manual's page runs the usual commands."""

import json
import sqlite3
from contextlib import closing

import httpx2
import pytest
from support.commands import write
from support.mock_provider import MockProvider
from support.restoring import restore

from skilldeck.testing import ScriptedModel


def manifest(result, sample=1):
    definition = {"id": "one", "entry": "one.py:one", "effect": "read", "samples": [{"output": sample}]}
    definition["description"] = "Return the number one. Use when the user asks for it; not for other numbers."
    return {"skills/one.yaml": f"skill: {json.dumps(definition)}", "skills/one.py": f"def one(): return {result}"}


@pytest.fixture
def serve(project, cli):
    processes = []

    def start(*options):
        secret = cli.json("token", "create", "root", "--right", "admin,call")["secret"]
        processes.append(cli.start("serve", "--port", 0, "--json", *options))
        url = json.loads(processes[-1].stdout.read())["url"]
        headers = {"Authorization": f"Bearer {secret}"}
        return httpx2.Client(base_url=f"{url}/v1", headers=headers, timeout=120, trust_env=False)

    write(project, {"skilldeck.toml": 'sources = ["shop/skills"]'})
    yield start
    for process in processes:
        process.kill()
        process.communicate()


def fee(client):
    return client.post("/skills/fee/calls", json={"arguments": {"amount": 10}})


def test_a_server_syncs_compares_and_rolls_back(project, serve):
    with serve() as client:
        assert client.post("/releases", json={"name": "one"}).json()["outcome"] == "released"
        assert fee(client).json()["output"] == 20
        write(project, {"shop/rates.py": "RATE = 3\n"})
        client.post("/releases").raise_for_status()
        second = fee(client).json()
        assert (second["output"], second["release"]) == (30, "r2")
        assert client.get("/releases/r2/diff").json()[0]["files"] == ["@project/shop/rates.py"]
        client.post("/releases/previous/rollback").raise_for_status()
        assert fee(client).json()["output"] == 20
        assert [each["state"] for each in client.get("/releases").json()] == ["rolled_back", "active"]
        assert [run["id"] for run in client.get("/runs?release=r2").json()] == [second["id"]]
        assert client.get("/releases/nine").status_code == 404


def test_a_server_that_reloads_runs_what_was_saved_and_registers_nothing(project, serve, deck):
    deck.sync("shop/skills")
    with serve("--reload") as client:
        assert fee(client).json()["output"] == 20
        write(project, {"shop/rates.py": "RATE = 30\n"})
        assert fee(client).json()["output"] == 300
        write(project, {"shop/skills/fee.py": "import skilldeck\n@skilldeck.skill\ndef fee(:"})
        assert fee(client).json()["output"] == 300
        (project / "shop/skills/fee.py").unlink()
        assert fee(client).status_code == 404
    assert (deck.call("fee", {"amount": 10}).output, len(deck.releases())) == (20, 1)


def test_a_chat_that_reloads_offers_what_was_saved(cli):
    write(cli.folder, manifest(1))
    with MockProvider("First.", "Second.") as provider:
        cli.environment = provider.env
        with cli.start("chat", "--reload", "--model", "openai-chat:m") as chat:
            print("Hello", file=chat.stdin, flush=True)
            assert chat.stdout.readline() == "First.\n"
            (cli.folder / "skills/one.yaml").unlink()
            write(cli.folder, {"skills/two.yaml": "skill: {id: two, description: Two., entry: 'one.py:one'}"})
            write(cli.folder, {"skilldeck.toml": 'system_prompt = "Be curt."'})
            assert "Reloaded one, system_prompt, two." in chat.communicate("Again\n")[1]
    first, second = ({tool["function"]["name"] for tool in request["tools"]} for request in provider.requests)
    assert (first - second, second - first) == ({"one"}, {"two"})
    assert "Be curt." in provider.requests[1]["messages"][0]["content"]


def test_a_gate_lets_all_of_a_sync_through_or_none(cli, deck):
    write(
        cli.folder, manifest(2) | {"skills/two.yaml": "skill: {id: two, description: Gives two., entry: 'one.py:one'}"}
    )
    assert "sample 1 failed" in cli("sync", "skills", "--gate", code=1).stdout
    assert deck.releases() == [] and not {"one", "two"} & {skill.id for skill in deck.skills()}
    (cli.folder / "skills/two.yaml").unlink()
    write(cli.folder, manifest(1))
    assert cli.json("sync", "skills", "--gate")["release"]["skills"] == {"one": "1.0.0"}


def test_a_verdict_from_the_first_store_format_no_longer_brings_back_older_code(tmp_path, cli, make_deck):
    restore("format-1", tmp_path / ".skilldeck")  # in which order 1.0.0 is active, and failed on "scripted"
    with closing(sqlite3.connect(tmp_path / ".skilldeck/deck.db")) as stored, stored:
        data = "replace(replace(data, '1.0.0', '0.9.0'), 'shop.py:order', 'shop.py:buggy')"
        older = f"SELECT skill, '0.9.0', -1, 'older', state, added, {data} FROM versions WHERE skill = 'order'"
        stored.execute(f"INSERT INTO versions {older}")
        stored.execute("INSERT INTO verdicts VALUES ('scripted', 'order', '0.9.0', 1)")
    assert "0.9.0 passed, but differs in its code" in cli("choose", "--apply").stdout
    [dealt] = make_deck().ask("Hello", model=ScriptedModel("Hi."), skills=["order"]).hand.skills
    assert dealt.version == "1.0.0"
