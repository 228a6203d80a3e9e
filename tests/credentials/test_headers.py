"""An MCP server's headers, from a dependency that differs by user."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.service import until

from skilldeck import SkilldeckError
from skilldeck.kinds.mcp import connection, pool

HEADERS = {"Authorization": "Bearer ${dependency:crm_login}"}


@pytest.fixture
def keys(crm):
    return {person: crm.key_for(person) for person in ("ann", "bob", "cy")}


@pytest.fixture
def personal(deck, configure, keys):
    deck.provide("crm_login", factory=lambda ctx: keys.get(ctx.user_id))
    deck.add(configure(headers=HEADERS), user="ann")
    return deck


@pytest.fixture
def connections(personal, monkeypatch):
    """Each that the deck opens from now on, and whether it is still open."""
    is_open, hold = {}, connection.Connection._hold

    async def watched(self):
        is_open[self] = True
        await hold(self)
        is_open[self] = False

    monkeypatch.setattr(connection.Connection, "_hold", watched)
    return is_open


def whoami(deck, user):
    run = deck.call("crm_whoami", user=user, session="same")
    assert run.status == "done", run.error
    return run.output["result"]


def test_each_user_has_one_connection_of_their_own(personal, connections, keys, tmp_path):
    users = ["ann", "bob"] * 3
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda user: whoami(personal, user), users)) == [f"{user} ***" for user in users]
    assert len(connections) == 2
    personal.close()
    assert not any(connections.values())
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".skilldeck").glob("*.*"))
    assert not any(key.encode() in stored for key in keys.values())


def test_a_changed_credential_closes_the_connection_that_had_the_old_one(personal, connections, keys, crm):
    assert whoami(personal, "ann") == "ann ***"
    keys["ann"] = crm.key_for("ann-at-work")
    assert whoami(personal, "ann") == "ann-at-work ***"
    until(lambda: list(connections.values()) == [False, True])


def test_connections_are_bounded_and_idle_ones_closed(personal, connections, monkeypatch):
    monkeypatch.setattr(pool, "MOST_PERSONAL", 2)
    for user in ("ann", "bob", "ann", "cy"):
        whoami(personal, user)
    until(lambda: list(connections.values()) == [True, False, True])
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)  # so it is retired while the call is on it
    assert whoami(personal, "cy") == "cy ***"
    until(lambda: list(connections.values()) == [True, False, False])


@pytest.mark.parametrize(("key", "said"), [(None, "no credential"), ("wrong-key", "401"), ("a\r\nb: c", "be sent")])
def test_a_user_with_no_good_credential_is_refused_and_nothing_is_in_doubt(personal, keys, crm, key, said):
    whoami(personal, "ann")
    keys["eve"] = key
    error = personal.call("crm_note", {"text": "hi"}, user="eve").error
    assert (error.kind, error.in_doubt, crm.notes) == ("permission", False, [])
    assert said in error.message


def test_add_says_what_it_lacks(deck, configure, keys):
    file = configure(headers=HEADERS)
    with pytest.raises(SkilldeckError, match="crm_login is not provided"):
        deck.add(file)
    deck.provide("crm_login", factory=lambda ctx: keys[ctx.user_id])
    with pytest.raises(SkilldeckError, match=r"gave no credential \(KeyError\). Name a user"):
        deck.add(file)
    with pytest.raises(SkilldeckError, match="outside its headers and env"):
        deck.add(configure(url="http://127.0.0.1/${dependency:crm_login}"))


def test_a_server_on_stdio_gets_a_process_for_each_user(deck, tmp_path):
    (tmp_path / "server.py").write_text(
        "import os\nfrom mcp.server import MCPServer\nserver = MCPServer('s')\n"
        "@server.tool()\ndef tenant() -> str:\n    return os.environ.get('TENANT', '')\nserver.run()\n"
    )
    entry = {"command": sys.executable, "args": ["server.py"], "env": {"TENANT": "${dependency:tenant}"}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"s": entry}}))
    deck.provide("tenant", factory=lambda ctx: ctx.values["tenant"])
    deck.add(tmp_path / "mcp.json")
    outputs = [deck.call("s_tenant", user=name, context={"tenant": name}).output for name in ("cn", "uk")]
    assert outputs == [{"result": "cn"}, {"result": "uk"}]
