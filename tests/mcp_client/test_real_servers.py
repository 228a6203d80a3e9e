import base64
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from skilldeck.testing import ScriptedModel, call


def program(name):
    found = shutil.which(name, path=os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


def test_time(make_deck, servers):
    arguments = {"source_timezone": "Asia/Shanghai", "time": "09:00", "target_timezone": "Asia/Tokyo"}
    deck = make_deck(ScriptedModel(call("time_convert_time", **arguments), "Ten."))
    added = deck.add(servers.configure(time={"command": program("mcp-server-time")}))
    assert [each.id for each in added] == ["time_convert_time", "time_get_current_time"]
    run = deck.ask("What is 9:00 in Shanghai in Tokyo?")
    assert run.calls[0].result["target"]["datetime"].endswith("T10:00:00+09:00")
    wrong = deck.call("time_get_current_time", {"timezone": "Mars/Olympus"})
    assert (wrong.error.kind, "Mars/Olympus" in wrong.error.message) == ("client", True)


def test_git(cli, servers, tmp_path):
    repository = tmp_path / "仓库"
    subprocess.run(["git", "init", "-q", repository], check=True)
    (repository / "a.txt").write_text("a")
    cli("add", servers.configure(git={"command": program("mcp-server-git")}), "--trust", "git")
    effects = {each["id"]: each["effect"] for each in cli.json("list") if each["id"].startswith("git_")}
    assert (len(effects), effects["git_status"], effects["git_commit"]) == (12, "read", "write")
    cli("call", "git_add", "--args", f'{{"repo_path": "{repository}", "files": ["a.txt"]}}')
    assert subprocess.check_output(["git", "ls-files"], cwd=repository, text=True) == "a.txt\n"


def test_everything(deck, servers):
    entry = {
        "command": program("mcp-server-everything"),
        "args": ["stdio"],
        "env": {"API_KEY": "sk-not-for-the-journal"},
    }
    assert len(deck.add(servers.configure(all=entry))) >= 12
    assert "5" in deck.call("all_get-sum", {"a": 2, "b": "3"}).output
    assert deck.call("all_echo", {"message": "你好"}).output == "Echo: 你好"
    assert set(deck.call("all_get-structured-content", {"location": "Chicago"}).output) >= {"temperature", "humidity"}
    assert deck.call("all_get-env").output["API_KEY"] == "***"
    assert deck.call("all_get-resource-links", {"count": 2}).output[1]["type"] == "resource_link"
    assert "text" in deck.call("all_get-resource-reference", {"resourceType": "Text"}).output[1]
    assert deck.call("all_get-resource-reference", {"resourceType": "Blob"}).output[1]["bytes"] > 0

    run = deck.call("all_get-tiny-image")
    [image] = [part for part in run.output if isinstance(part, dict)]
    content = Path(image["file"]).read_bytes()
    assert (image["type"], image["mime_type"], content[:4]) == ("image", "image/png", b"\x89PNG")
    assert base64.b64encode(content).decode()[:40] not in str(run.to_dict())
