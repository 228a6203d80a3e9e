import asyncio
import json
import logging
import os
import signal
import subprocess
import sys

import pytest
from mcp.server import MCPServer
from starlette.responses import Response
from support.loopback import serving

from skilldeck import SkilldeckError
from skilldeck.kinds.mcp import connection as mcp_connection
from skilldeck.kinds.mcp.config import read_entries

KEY = "sk-first-0123456789"


def stored(deck_home):
    return b"".join(file.read_bytes() for file in deck_home.rglob("*") if file.is_file())


def test_every_page_is_read_and_clashing_names_stay_apart(deck, servers, caplog):
    broken = {"name": "broken", "inputSchema": {"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}}}
    servers.offer("find", "s_find", "a.b", "查询", broken)
    added = deck.add(servers.configure(s=servers.entry("one"), t=servers.entry("two")))
    reached = {(run.output["args"][0], run.output["tool"]) for run in (deck.call(each.id) for each in added)}
    assert reached == {(server, tool) for server in ("one", "two") for tool in ("find", "s_find", "a.b", "查询")}
    assert {"s_find", "t_find", "s_a_b", "s_查询"} < {each.id for each in added}
    assert "Skipped s_broken" in caplog.text


def test_one_connection_serves_any_event_loop_and_ends_with_the_deck(deck, servers):
    servers.offer("look")

    async def in_a_notebook():
        deck.add(servers.configure())
        return await asyncio.gather(*(deck.aio.call("s_look") for _ in range(8)))

    runs = [*asyncio.run(in_a_notebook()), deck.call("s_look"), asyncio.run(deck.aio.call("s_look"))]
    [pid] = {run.output["pid"] for run in runs}
    deck.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_server_that_dies_during_a_write_is_not_asked_again(deck, servers):
    servers.offer({"name": "send", "dies": True})
    deck.add(servers.configure(s=servers.entry(env={"API_KEY": KEY})))
    run = deck.call("s_send", session="a")
    assert "outcome is unknown" in run.error.message
    assert KEY not in str(run.to_dict())
    again = deck.call("s_send", session="a")
    assert (again.status, servers.calls()) == ("paused", ["send"])
    deck.approve(again.id)
    assert deck.resume(again.id).status == "done"


def test_a_server_that_dies_during_a_read_is_restarted(deck, servers):
    servers.offer({"name": "look", "dies": True, "annotations": {"readOnlyHint": True}})
    deck.add(servers.configure(), trust=["s"])
    run = deck.call("s_look")
    assert (run.status, servers.calls()) == ("done", ["look", "look"])
    assert "went away" in run.calls[0].notes[0]


def test_a_server_that_died_while_idle_costs_a_write_nothing(deck, servers):
    servers.offer("send")
    deck.add(servers.configure())
    os.kill(pid := deck.call("s_send").output["pid"], signal.SIGKILL)
    assert deck.call("s_send").output["pid"] != pid
    assert servers.calls() == ["send", "send"]


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("tool", "output", "kind"),
    [
        ({"result": {"content": []}}, None, None),
        ({"result": {"content": [text("42")]}}, "42", None),
        ({"result": {"content": [text("a"), text("[1]")]}}, ["a", [1]], None),
        ({"result": {"content": [text("{}")], "structuredContent": {"a": 1}}}, {"a": 1}, None),
        ({"outputSchema": {"type": "object", "required": ["a"]}}, None, "invalid_output"),
        ({"result": {"content": [{"type": "image", "data": "a", "mimeType": "image/png"}]}}, None, "invalid_output"),
        ({"result": {"content": [text("no such row")], "isError": True}}, None, "client"),
        ({"result": {"content": "not a list"}}, None, "internal"),
        ({"code": -32602}, None, "client"),
        ({"code": -32603}, None, "internal"),
    ],
)
def test_results_and_errors(deck, servers, tool, output, kind):
    servers.offer({"name": "t", **tool})
    deck.add(servers.configure())
    run = deck.call("s_t")
    assert (run.output, run.error and run.error.kind, servers.calls()) == (output, kind, ["t"])


def test_credentials_are_read_on_connecting_and_never_stored(make_deck, servers, monkeypatch, tmp_path):
    servers.offer({"name": "look", "description": f"Looks with {KEY}."})
    monkeypatch.setenv("OUTSIDE", "postgres://me:variable-password@db/x")
    arguments = ("--token", "flag-secret", "--api-key=joined-secret", "${OUTSIDE}", "a1" * 12, "${UNSET:-/srv/data}")
    first = make_deck()
    first.add(servers.configure(s=servers.entry(*arguments, env={"API_KEY": KEY, "PORT": 80})))
    output = first.call("s_look").output
    assert (output["length"], output["args"][-1]) == (len(KEY), "/srv/data")
    first.close()

    servers.offer({"name": "look", "description": "Looks with sk-rotated."})
    servers.configure(s=servers.entry(env={"API_KEY": "sk-rotated"}))
    run = make_deck().call("s_look")
    assert (run.output["length"], run.warnings) == (len("sk-rotated"), [])
    everything = stored(tmp_path / ".skilldeck")
    for secret in (KEY, "sk-rotated", "flag-secret", "joined-secret", "variable-password", "a1" * 12):
        assert secret.encode() not in everything


def test_a_noisy_server_leaves_the_terminal_alone(cli, servers):
    servers.offer("look")
    assert cli("add", servers.configure()).stderr == ""
    called = cli("call", "s_look", "--json")
    assert json.loads(called.stdout)["status"] == "done"
    assert "starting up" not in called.stderr
    assert "banner" not in called.stderr


CRASH = "import os, sys; sys.exit('bad key ' + os.environ['K'])"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "no-such-program -y"}, "'no-such-program' cannot be used"),
        ({"command": sys.executable, "args": ["-c", CRASH], "env": {"K": KEY}}, "stderr ends: bad key ***"),
        ({"command": sys.executable, "cwd": "nowhere"}, '"cwd" cannot be used'),
        ({"command": "x", "args": ["${NOT_SET_ANYWHERE}"]}, "${NOT_SET_ANYWHERE}, which is not set"),
        ({"command": "x", "env": []}, "`env`: Expected keys with values"),
        ({"command": "x", "skilldeck": {"trustd": True}}, "Did you mean 'trusted'"),
        ({"url": "localhost/mcp"}, "not a well-formed"),
        ({}, 'either a "command" or a "url"'),
        ("text", "must be a mapping"),
    ],
)
def test_a_bad_server_is_named_and_blocks_no_other(deck, servers, caplog, entry, cause):
    servers.offer("look")
    with pytest.raises(SkilldeckError) as raised:
        deck.add(servers.configure(bad=entry))
    assert cause in str(raised.value)
    added = deck.add(servers.configure(bad=entry, s=servers.entry(), off=servers.entry(disabled=True)))
    assert [each.id for each in added] == ["s_look"]
    assert "Skipped the MCP server 'bad'" in caplog.text


def test_silence_and_endless_lists_are_given_up_on(deck, servers, monkeypatch, tmp_path):
    servers.offer("a", "b", "c")
    with pytest.raises(SkilldeckError, match="does not end"):
        deck.add(servers.configure(s=servers.entry(env={"ENDLESS": "1"})))
    monkeypatch.setattr(mcp_connection, "START_SECONDS", 0.5)
    with pytest.raises(SkilldeckError, match="did not answer in time"):
        deck.add(servers.configure(s={"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}))


def test_misuse_is_refused_before_anything_starts(deck, servers):
    with pytest.raises(SkilldeckError, match="Did you mean 'time'"):
        deck.add(servers.configure(time=servers.entry()), trust=["tiem"])
    with pytest.raises(SkilldeckError, match="'base_url' does not apply"):
        deck.add(servers.file, base_url="x")


def test_a_missing_file_or_entry_is_explained_at_call_time(deck, servers):
    servers.offer("look")
    deck.add(servers.configure())
    servers.configure(t=servers.entry())
    assert "no longer in its mcpServers file" in deck.call("s_look").error.message
    servers.file.unlink()
    assert "cannot be read" in deck.call("s_look").error.message


def guarded_app(transport="http"):
    server = MCPServer("sums", log_level="WARNING")

    @server.tool()
    async def add(a: int, b: int, pause: float = 0) -> int:
        """Add two numbers."""
        await asyncio.sleep(pause)
        return a + b

    @server.tool()
    def repeat(times: int) -> str:
        """Give a long text."""
        return "x" * times

    inner = server.sse_app() if transport == "sse" else server.streamable_http_app()

    async def app(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", f"Bearer {KEY}".encode()) in scope["headers"]
        await (inner if allowed else Response(status_code=401))(scope, receive, send)

    return app


def test_streamable_http_with_credentials_a_time_out_and_a_restart(deck, servers, monkeypatch, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with serving(guarded_app()) as url:
        entry = {"url": f"{url}/mcp?key=query-secret", "headers": {"Authorization": "Bearer ${SUMS}"}}
        servers.configure(sums=entry | {"skilldeck": {"timeout": 2}})
        monkeypatch.setenv("SUMS", "wrong")
        with pytest.raises(SkilldeckError, match="HTTP 401"):
            deck.add(servers.file)
        monkeypatch.setenv("SUMS", KEY)
        deck.add(servers.file)
        assert deck.call("sums_add", {"a": 1, "b": 2, "pause": 60}).error.kind == "outcome_unknown"
        assert deck.call("sums_add", {"a": 1, "b": 2}).output == {"result": 3}
    down = deck.call("sums_add", {"a": 1, "b": 2})
    assert (down.error.kind, "unknown" in down.error.message) == ("transient", False)
    with serving(guarded_app(), int(url.rpartition(":")[2])):
        assert deck.call("sums_add", {"a": 2, "b": 2}).output == {"result": 4}
    ours = "\n".join(record.getMessage() for record in caplog.records if not record.name.startswith("uvicorn"))
    for secret in (KEY, "query-secret"):
        assert secret.encode() not in stored(tmp_path / ".skilldeck") + ours.encode()


def test_the_older_sse_transport_in_the_vs_code_layout(deck, servers):
    with serving(guarded_app("sse")) as url:
        entry = {"type": "sse", "url": f"{url}/sse", "headers": {"Authorization": f"Bearer {KEY}"}}
        servers.file.write_text("\ufeff" + json.dumps({"servers": {"sums": entry}}), "utf-8")
        deck.add(servers.file)
        assert deck.call("sums_add", {"a": 1, "b": 2}).output == {"result": 3}
        deck.close()


def test_comments_and_trailing_commas_as_vs_code_allows(deck, servers):
    servers.offer("ping")
    entry = json.dumps(servers.entry(env={"PAGE": 'http://a/*b*/",}'}))
    text = f'{{\n  // "ours\n  "servers": {{\n    "s": {entry}, /* the\n only one */\n  }},\n}}'
    servers.file.write_text(text)
    assert [each.id for each in deck.add(servers.file)] == ["s_ping"]
    assert read_entries(servers.file) == {"s": json.loads(entry)}
    servers.file.write_text(text.replace("*/", "*/ oops"))
    with pytest.raises(SkilldeckError, match=r"mcp\.json:5: Not valid JSON at column 14"):
        deck.add(servers.file)


def test_credentials_are_masked_however_the_entry_gives_them(deck, servers, tmp_path):
    secrets = ["pg-hunter", "camel-case", "in%2Fquery", "in/query", "aaa.bbb.ccc", "first-header", "second-header"]
    said = " ".join([*secrets, "unremarkable"])
    servers.offer(
        {"name": "says", "result": {"content": [{"type": "text", "text": said}]}},
        {"name": "fails", "result": {"content": [{"type": "text", "text": said}], "isError": True}},
    )
    arguments = ["https://mcp.invalid/mcp?api_key=in%2Fquery", "--header", "Authorization: Bearer aaa.bbb.ccc"]
    arguments += ["--header=X-Api-Key: first-header", "--header=X-Token:second-header", "auth-image:unremarkable"]
    env = {"PGPASSWORD": "pg-hunter", "apiToken": "camel-case", "OTHER": "unremarkable"}
    deck.add(servers.configure(s=servers.entry(*arguments, env=env)))
    assert deck.call("s_says").output == "*** " * len(secrets) + "unremarkable"
    assert deck.call("s_fails").error.message == "*** " * (len(secrets) + 1) + "Its outcome is unknown."
    everything = stored(tmp_path / ".skilldeck")
    assert [secret for secret in secrets if secret.encode() in everything] == []


def test_sse_on_loopback_passes_the_proxy_by_and_carries_a_big_result(deck, servers, monkeypatch):
    with serving(guarded_app("sse")) as url, serving(Response(status_code=502)) as proxy:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HTTP_PROXY", proxy)
        entry = {"type": "sse", "url": f"{url}/sse", "headers": {"Authorization": f"Bearer {KEY}"}}
        deck.add(servers.configure(sums=entry))
        assert len(deck.call("sums_repeat", {"times": 600_000}).output["result"]) == 600_000
        deck.close()


def test_a_file_from_git_is_refused(deck, servers, tmp_path):
    servers.offer("look")
    servers.configure()
    for command in (
        "init -q",
        "add mcp.json tools.json",
        "-c user.name=t -c user.email=t@example.invalid commit -qm t",
    ):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    with pytest.raises(SkilldeckError, match="Clone the repository"):
        deck.add(f"git+{tmp_path.as_uri()}#subdirectory=mcp.json")
    assert not list(deck.skills())
