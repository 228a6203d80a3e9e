import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from support.commands import write
from support.mock_provider import MockProvider, Turn
from support.servers import free_port, wait_until

from skilldeck.cli.output import width

SKILLS = """
    import os, pathlib, time
    from skilldeck import skill

    @skill(effect="read")
    def noisy() -> str:
        "Prints, and returns an escape sequence."
        print("chatter")
        os.system("echo more chatter")
        return "\\x1b[2Jcleared"

    @skill(approval=True)
    def refund(cents: int) -> str:
        "退款。"
        return f"refunded {cents}"

    @skill(timeout=200)
    def slow() -> None:
        "Hangs."
        pathlib.Path("began").touch()
        time.sleep(200)

    @skill
    def broken() -> None:
        "Fails."
        raise ValueError("a slip")
"""


@pytest.fixture
def skills(cli):
    write(cli.folder, {"skills.py": SKILLS})
    cli("add", "skills.py")


@pytest.fixture
def provider(cli):
    with MockProvider(key="sk-right-key") as server:
        cli.environment = server.env | {"SKILLDECK_MODEL": "openai-chat:mock"}
        yield server


def test_from_an_empty_folder_to_a_call_and_back_a_version(cli):
    (cli.folder / "skilldeck.toml").unlink()
    cli("init")
    cli("new", "word_count")
    assert cli.json("add", "skills")[0] | {"warnings": []} == {
        "id": "word_count", "version": "1.0.0", "change": "added", "enabled": True, "warnings": []
    }  # fmt: skip
    code = cli.folder / "skills/word_count.py"
    code.write_text(code.read_text().replace("len(text.split())", "99"))
    arguments = ("call", "word_count", "--args", '{"text": "a b"}')

    stale = cli(*arguments)
    assert (json.loads(stale.stdout), "differ from the active version" in stale.stderr) == ({"words": 2}, True)
    assert cli.json(*arguments, "--draft", "skills")["output"] == {"words": 99}
    cli("add", "skills")
    assert '+    return {"words": 99}' in cli("diff", "word_count").stdout
    assert cli.json("rollback", "word_count")["version"] == "1.0.0"
    assert [(v["version"], v["active"]) for v in cli.json("history", "word_count")] == [
        ("1.0.0", True),
        ("1.0.1", False),
    ]

    cli.folder = cli.folder / "skills"  # the project is found from below
    assert cli.json(*arguments)["output"] == {"words": 2}


def test_ask_shows_each_call_and_trace_shows_every_step(cli, provider):
    provider.add(Turn(calls=[("calculate", '{"expression": "7.35*0.18",}')]), "是 1.323。")

    asked = cli("ask", "7.35 乘以 0.18？", "--user", "u1", "--session", "s")

    assert asked.stdout == "是 1.323。\n"
    assert 'calculate(expression="7.35*0.18")' in asked.stderr and "1.323" in asked.stderr
    trace = cli("trace").stdout
    for part in (
        "user u1",
        "session s",
        "hand",
        '"7.35*0.18",}',
        "repaired",
        "handed back",
        "20 in, 10 out",
        "是 1.323。",
    ):
        assert part in trace
    [summary] = cli.json("runs")
    run = cli.json("trace", summary["id"])
    assert {"id", "status", "output", "usage", "calls"} <= run.keys()
    assert {"skill", "version", "arguments", "repairs", "ok", "result"} <= run["calls"][0].keys()


def test_ask_names_the_missing_grant(cli, provider):
    provider.add("It holds 1, 2 and 3.")
    assert "--grant files.read" in cli("ask", "What is in the third column of the spreadsheet sales.xlsx?").stderr


def test_chat_keeps_the_conversation_across_processes(cli, provider):
    provider.add("Hello, Ann.", "Fine.", "Ann.")
    done = cli("chat", "--session", "s", stdin="I am Ann.\n\n/help\nHow are you?\n/exit\n")
    assert done.stdout == "Hello, Ann.\nFine.\n" and "Type a request." in done.stderr
    cli("ask", "Who am I?", "--session", "s")
    assert provider.requests[-1]["messages"][1]["content"] == "I am Ann."


def test_a_wrong_key_and_an_unreachable_server_get_one_clear_message(cli, provider):
    cli.environment["OPENAI_API_KEY"] = "sk-wrong-key"
    message = cli("ask", "hi", code=1).stderr
    assert "OPENAI_API_KEY" in message and "sk-wrong-key" not in message + cli("trace").stdout

    write(cli.folder, {"skilldeck.toml": "[models.openai-chat]\nretries = 0"})
    cli.environment["OPENAI_BASE_URL"] = url = f"http://127.0.0.1:{free_port()}/v1"
    assert url in cli("ask", "hi", code=1).stderr


def test_json_is_all_that_stdout_holds_and_text_cannot_drive_the_terminal(cli, skills):
    assert cli.json("call", "noisy")["output"] == "\x1b[2Jcleared"
    assert "\\x1b[2Jcleared" in cli("call", "noisy").stdout
    assert "Did you mean 'noisy'" in cli.json("call", "noisey", code=2)["error"]["mend"]


def test_a_bad_file_registers_nothing(cli):
    good = "skill: {id: good, description: Fine., entry: 'a.py:run'}"
    bad = "skill:\n  id: bad\n  description: Broken.\n  entry: a.py:missing"
    write(cli.folder, {"s/good.yaml": good, "s/bad.yaml": bad, "s/a.py": "def run(): pass"})
    assert "bad.yaml:4" in cli("add", "s", code=2).stderr
    assert "good" not in [skill["id"] for skill in cli.json("list")]


def test_exit_codes_of_a_call(cli):
    cli("call", "calculate", "--args", "{not json", code=2)
    assert "expression" in cli("call", "calculate", code=1).stderr
    assert "--grant files.read" in cli("call", "list_files", code=1).stderr


def test_another_process_approves_a_paused_run(cli, skills):
    run = cli.json("call", "refund", "--args", '{"cents": 5}', code=3)
    cli("resume", run["id"], code=3)
    cli("approve", run["id"], "--user", "someone else", code=2)
    cli("approve", run["id"])
    assert cli("resume", run["id"]).stdout == "refunded 5\n"


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 1), ("?\n是\n".encode(), 0), ("否\n".encode(), 1)])
def test_a_terminal_asks_at_once(cli, skills, answer, code):
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "skilldeck", "call", "refund", "--args", '{"cents": 5}']
    process = subprocess.Popen(command, cwd=cli.folder, stdin=terminal, stdout=terminal, stderr=terminal)
    os.write(keyboard, answer)
    assert process.wait(60) == code
    assert b"needs approval" in os.read(keyboard, 4096)
    os.close(keyboard)
    os.close(terminal)


def test_ctrl_c_leaves_the_run_cancelled(cli, skills):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on "ignore"
    process = cli.start("call", "slow", "--json")
    signal.signal(signal.SIGINT, previous)
    wait_until((cli.folder / "began").exists)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["status"], "Traceback" in err) == (130, "cancelled", False)
    assert cli.json("runs")[0]["status"] == "cancelled"
    assert "slow was stopped midway, and may have taken effect" in err


def test_a_run_that_someone_else_cancels_exits_as_a_failure(cli, skills):
    process = cli.start("call", "slow", "--json")
    wait_until((cli.folder / "began").exists)
    cli("cancel", "last")
    out, _ = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["status"]) == (1, "cancelled")


@pytest.mark.parametrize(
    ("arguments", "told"),
    [(["list", "--bogus"], "--bogus"), (["lst"], "lst"), (["runs", "--user", os.fsdecode(b"\xff")], "UTF-8")],
)
def test_bad_usage_is_one_json_error_too(cli, arguments, told):
    assert told in cli.json(*arguments, code=2)["error"]["message"]
    plain = cli(*arguments, code=2)
    assert (plain.stdout, told in plain.stderr) == ("", True)


def test_a_store_that_cannot_be_used_is_a_failure_and_no_bad_usage(cli):
    (cli.folder / ".skilldeck/deck.db").mkdir(parents=True)
    assert "store cannot be used" in cli.json("list", code=1)["error"]["message"]


def test_a_failed_call_speaks_to_the_person_and_points_to_the_trace(cli, skills):
    failure, pointer, raised = cli("call", "broken", code=1).stderr.splitlines()
    assert raised == "raised: ValueError: a slip"
    assert failure.startswith("failed: The skill failed with an internal error.")
    assert "the user" not in failure
    assert "a slip" in cli(*pointer.split("`")[1].split()[1:]).stdout


def test_prune_deletes_finished_runs_past_their_days(cli, skills):
    cli("call", "noisy")
    waiting = cli.json("call", "refund", "--args", '{"cents": 5}', code=3)
    assert cli.json("prune") == {"deleted": 0, "days": 90}
    assert "Deleted 1 runs" in cli("prune", "--days", 0).stdout
    assert [run["id"] for run in cli.json("runs")] == [waiting["id"]]


def test_built_in_skills_are_ordinary_and_stay_removed(cli):
    cli("remove", "calculate")
    assert cli.json("disable", "count_items")["enabled"] is False
    (cli.folder / ".skilldeck/builtin").write_text("as an earlier release left it")
    listed = {skill["id"]: skill["enabled"] for skill in cli.json("list")}
    assert ("calculate" in listed, listed["count_items"], listed["get_date_offset"]) == (False, False, True)


def test_show_says_why_a_skill_is_not_offered_and_tables_line_up_in_chinese(cli):
    write(cli.folder, {"d.json": json.dumps([{"name": "查询订单", "description": "DESCRIPTION"}], ensure_ascii=False)})
    cli("add", "d.json")
    assert "no implementation" in cli("show", "查询订单").stdout
    heading, *_, row = cli("list").stdout.splitlines()
    assert width(row.partition("DESCRIPTION")[0]) == heading.index("description")


@pytest.mark.parametrize("isolation", ["thread", "process"])
def test_a_file_that_was_not_stored_is_the_skills_own_fault(cli, isolation):
    code = "import pathlib\ndef orders():\n    return (pathlib.Path(__file__).parent / 'orders.json').read_text()"
    manifest = f"skill: {{id: orders, description: Orders., entry: 'o.py:orders', isolation: {isolation}}}"
    write(cli.folder, {"o.py": code, "o.yaml": manifest, "orders.json": "[]"})
    failed = cli("call", "orders", "--draft", "o.yaml", "--json", code=1)
    assert json.loads(failed.stdout)["error"]["kind"] == "internal"
    assert "opened orders.json" in failed.stderr and "list the file in `files`" in failed.stderr


def test_a_direct_call_shows_what_was_raised_and_its_traceback_begins_in_the_skill(cli, deck):
    code = """
        from skilldeck import skill

        @skill(secret=["pin"])
        def unlock(pin: str) -> None:
            "Fails."
            raise ValueError(f"{pin} is wrong\\nsecond line")
    """
    deck.add(write(cli.folder, {"lock.py": code}) / "lock.py")
    failed = cli("call", "unlock", "--args", '{"pin": "open-sesame"}', code=1)
    assert "raised: ValueError: *** is wrong\n" in failed.stderr
    assert deck.trace(deck.runs()[0].id).error.detail.splitlines()[1].endswith("in unlock")


def test_add_warns_of_a_manifest_that_disagrees_with_its_function_without_importing_it(cli):
    manifest = "skill:\n  id: f\n  description: F.\n  entry: f.py:f\n  input_schema: {y: string}"
    write(cli.folder, {"f.py": "raise SystemExit\ndef f(x): ...", "f.yaml": manifest})
    said = cli("add", "f.yaml").stderr
    assert "f.yaml:5: The manifest declares 'y', which f() does not take." in said and "f() needs 'x'" in said


def test_a_workflow_is_shown_with_what_its_steps_need(cli, deck):
    files = {
        "pay.yaml": "skill: {id: pay, description: Pays., prompt: Pay., permissions: [money], approval: true}",
        "flow.yaml": "workflow: {id: flow, steps: [pay]}",
    }
    deck.add(write(cli.folder / "skills", files))
    assert "needs money" in cli("list", "--keyword", "flow workflow").stdout
    assert "steps need    money (pay), approval (pay)\n" in cli("show", "flow@1.0.0").stdout
    assert "9.9" in cli("show", "flow@9.9", code=2).stderr


@pytest.mark.parametrize(("typed", "meant"), [("lst", "'list'"), ("run", "'ask' or 'call'")])
def test_an_unknown_command_gets_a_suggestion(cli, typed, meant):
    assert f"Did you mean {meant}" in cli(typed, code=2).stderr


def test_last_in_a_decision_is_the_newest_paused_run(cli, deck):
    deck.add(write(cli.folder, {"skills.py": SKILLS}) / "skills.py")
    deck.call("broken")
    assert "No run is paused" in cli("deny", "last", code=2).stderr
    paused = deck.call("refund", {"cents": 5})
    deck.call("broken")
    assert cli.json("approve", "last")["id"] == paused.id


def test_making_a_named_home_is_noted_once(cli):
    assert ["Made a new home" in cli("prune", "--home", "typo").stderr for _ in range(2)] == [True, False]
