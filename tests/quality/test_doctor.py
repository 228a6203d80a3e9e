import asyncio

import pytest
from support.commands import write
from support.mock_provider import MockProvider, Raw, Turn, error

from skilldeck.deck.inside import runtime_of
from skilldeck.quality.doctor.probes import probe_model
from skilldeck.quality.doctor.setup import check_setup
from skilldeck.registry.releasing import Releasing

MODEL = "openai-chat:m"
ALICE, BOB = (("get_locker_code", {"person": name}) for name in ("Alice", "Bob"))
SOUND = {
    "plain": ["One, two, three, four, five, six, seven, eight, nine, ten."],
    "single": [Turn(calls=[ALICE]), "It is 7316."],
    "both": [Turn(calls=[ALICE, BOB]), "7316 and 5842."],
    "product": [Turn(calls=[("multiply", {"left": 48271, "right": 9377})]), "452637167"],
    "stock": [*(Turn(calls=[("get_stock", {"item": item})]) for item in ("teapot", "SKU-204")), "63"],
}
AT_ONCE = Raw(
    events=[{"choices": [{"index": 0, "delta": {"content": "One, two."}, "finish_reason": "stop"}]}, "[DONE]"]
)
LEAKED = '<tool_call>{"name": "get_locker_code", "arguments": {"person": "Alice"}}</tool_call>'


def script(**faults):
    return [step for steps in (SOUND | faults).values() for step in steps]


def probed(deck, model):
    async def collect():
        return [done async for done in probe_model(runtime_of(deck).project, model)]

    return asyncio.run(collect())


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ({}, {}),
        ({"plain": [error(401)]}, {"model": "failed"}),
        ({"plain": [AT_ONCE]}, {"streaming": "warning"}),
        ({"single": [error(400, "tools are not supported")]}, {"native calls": "failed"}),
        ({"single": ["It is 1234."]}, {"native calls": "failed"}),
        ({"single": [LEAKED, "It is 7316."]}, {"native calls": "warning"}),
        ({"single": [Turn(calls=[ALICE]), "It is 1234."]}, {"reads results": "warning"}),
        ({"both": [Turn(calls=[ALICE]), Turn(calls=[BOB]), "Both."]}, {"several at once": "warning"}),
        ({"both": [Turn(calls=[ALICE]), "One."]}, {"several at once": "warning"}),
        ({"both": [error(400)]}, {"several at once": "failed"}),
        ({"product": ["About 450 million."]}, {"calls, not guesses": "warning"}),
        ({"stock": [SOUND["stock"][0], "Sorry."]}, {"corrects itself": "warning"}),
    ],
)
def test_each_fault_of_a_model_is_named_with_a_mend(deck, monkeypatch, faults, expected):
    with MockProvider(*script(**faults)) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        troubles = [done for done in probed(deck, MODEL) if done.status != "ok"]
    assert {done.name: done.status for done in troubles} == expected
    assert all(done.mend for done in troubles)


def test_the_command_checks_both_and_leaves_no_trace(cli):
    with MockProvider(*script()) as server:
        cli.environment = server.env
        report = cli.json("doctor", "--model", MODEL)
    assert report["ok"]
    assert {done["status"] for done in report["checks"]} == {"ok"}
    assert {"home", "lint", "native calls", "corrects itself"} <= {done["name"] for done in report["checks"]}
    assert cli.json("runs") == []
    assert cli.json("list", "--keyword", "locker") == []


def test_a_bad_model_name_or_settings_file_is_a_failed_check(cli):
    assert "Did you mean 'ollama'" in cli("doctor", "--model", "olama:x", code=1).stdout
    write(cli.folder, {"skilldeck.toml": "modle = 'local'\n"})
    assert "skilldeck.toml:1" in cli("doctor", "--no-model", code=1).stdout


def test_the_set_up(make_deck, tmp_path):
    manifest = "skill:\n  id: {}\n  description: 提供信息\n  {}\n"
    files = {
        "skilldeck.toml": '[bindings]\nunbond = "gone.py:f"\n[dependencies]\nkey = { env = "NO_SUCH_VARIABLE" }\n',
        "s/a.yaml": manifest.format("unbound", ""),
        "s/b.yaml": manifest.format("gated", "entry: b.py:b\n  approval: true"),
        "s/b.py": "def b(): ...\n",
    }
    write(tmp_path, files)
    deck = make_deck()
    deck.add(tmp_path / "s")
    paused = deck.call("gated")
    write(tmp_path, {"s/b.py": "def b(): return 1\n"})
    checks = {done.name: done for done in check_setup(runtime_of(deck).project, runtime_of(deck).ports)}
    assert [done.status for done in checks.values()] == ["ok", "failed", "warning", "warning", "warning", "warning"]
    assert all(part in checks["settings"].message for part in ("'unbound'", "NO_SUCH_VARIABLE", "gone.py"))
    assert "unbound is not offered" in checks["skills"].message
    assert "b.py" in checks["sources"].message
    assert paused.id in checks["runs"].message


def test_a_source_that_was_rolled_back_or_deleted(deck, tmp_path):
    def sources():
        return next(
            done for done in check_setup(runtime_of(deck).project, runtime_of(deck).ports) if done.name == "sources"
        )

    for description in ("One.", "Two."):
        deck.add(write(tmp_path, {"s/a.yaml": f"skill: {{ id: a, description: {description} }}"}) / "s")
    deck.rollback("a")
    assert "A rollback is in effect" in sources().message and "skilldeck add" not in sources().message
    (tmp_path / "s/a.yaml").unlink()
    assert "a.yaml is gone" in sources().message and "`skilldeck remove a`" in sources().message
    (tmp_path / "s").rmdir()
    assert sources().status == "ok"


def test_no_sync_is_suggested_for_a_skill_that_the_rollback_of_a_release_brought_back(deck, tmp_path):
    files = {f"s/{name}.yaml": f"skill: {{ id: {name}, description: One. }}" for name in "ab"}
    deck.sync(write(tmp_path, files) / "s", name="first")
    (tmp_path / "s/b.yaml").unlink()
    deck.sync(tmp_path / "s")
    runtime = runtime_of(deck)
    Releasing(runtime.registry).roll_back("first")
    assert deck.sync(tmp_path / "s").outcome == "held"
    [sources] = [done for done in check_setup(runtime.project, runtime.ports) if done.name == "sources"]
    assert "b.yaml is gone" in sources.message and "A rollback is in effect" in sources.message
    assert "`skilldeck sync`" not in sources.message


@pytest.mark.live
@pytest.mark.timeout(1800)
def test_the_embedded_model_is_probed(deck):
    checks = {done.name: done for done in probed(deck, "local")}
    print(*checks.values(), sep="\n")
    assert [checks[name].status for name in ("model", "streaming", "native calls")] == ["ok"] * 3
    assert "corrects itself" in checks
