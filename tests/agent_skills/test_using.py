import json
import socket
import time

import pytest
from support.commands import write

from skilldeck.core.data import to_json
from skilldeck.core.messages import ToolResult
from skilldeck.kinds.guide import scripts as sandbox
from skilldeck.kinds.guide.kind import ScriptKind
from skilldeck.testing import ScriptedModel, call

RUN = ["scripts.run"]
INSTRUCTIONS = "Count the words with scripts/echo.py. " * 400


@pytest.fixture
def folder(tmp_path):
    return write(
        tmp_path / "words",
        {
            "SKILL.md": "---\nname: words\ndescription: 统计字数\nallowed-tools: scripts.run Bash\n---\n"
            + INSTRUCTIONS,
            "references/long.md": "A line of the reference.\n" * 2000,
            "scripts/echo.py": "import json, sys\nprint(json.dumps([sys.argv[1:], sys.stdin.read()]))",
            "scripts/do.py": "import sys\nexec(sys.stdin.read())",
            "scripts/words.py": "GREETING = 'hello'",
            "scripts/by_name.py": "from scripts.words import GREETING\nprint(GREETING)",
            "scripts/by_dot.py": "from .words import GREETING\nprint(GREETING)",
            "scripts/by-both.py": "if True:\n    from .words import GREETING\nimport words\nprint(words.GREETING)",
            "scripts/windows.sh": "set -e\r\necho hello\r\n",
            "scripts/beside.py": "from words import GREETING\nprint(GREETING)",
            "scripts/hello": '#!/bin/sh\necho "hello $1"',
        },
    )


@pytest.fixture
def sandboxed():
    if not sandbox.bubblewrap():
        pytest.skip("bubblewrap does not work here")


@pytest.fixture(params=["sandboxed", "approved"])
def run_script(request, make_deck, folder, monkeypatch):
    if request.param == "sandboxed":
        request.getfixturevalue("sandboxed")
    else:
        monkeypatch.setattr(sandbox, "bubblewrap", lambda: None)

    def run_script(script, grants=RUN, files_root=None, **arguments):
        deck = make_deck(files_root=files_root)
        deck.add(folder)
        run = deck.call("words", {"script": f"scripts/{script}", **arguments}, grants=grants)
        if request.param == "approved":
            assert run.status == "paused"
            run = deck.resume(deck.approve(run.id).id)
        return run

    return run_script


def test_disclosure_is_progressive(make_deck, folder):
    model = ScriptedModel(call("words"), call("words", file="./references/long.md"), call("words"), "Done.")
    deck = make_deck(model)
    deck.add(folder)
    assert deck.ask("统计一下字数").status == "done"
    assert "Count the words" not in to_json(model.requests[0])
    activation, file, again = (m for m in model.requests[-1].messages if isinstance(m, ToolResult))
    given = json.loads(activation.content)["result"]
    assert (given["instructions"], given["files"]) == (INSTRUCTIONS.strip(), ["references/long.md"])
    assert (activation.lasting, file.lasting, file.shortened) == (True, False, True)
    assert "earlier in this conversation" in again.content


@pytest.mark.parametrize("name", ["../outside.txt", "references/../../outside.txt", ".env", "references", "logo.png"])
def test_only_bundled_text_can_be_read(deck, folder, name):
    write(folder, {".env": "private", "../outside.txt": "private"})
    (folder / "logo.png").write_bytes(b"\x89PNG")
    deck.add(folder)
    run = deck.call("words", {"file": name})
    assert (run.error.kind, run.output) == ("client", None)


def test_a_script_needs_the_callers_permission_whatever_allowed_tools_says(deck, folder):
    deck.add(folder)
    [refused] = deck.call("words", {"script": "scripts/echo.py"}).calls
    assert (refused.status, refused.error.kind) == ("refused", "permission")
    assert "--grant scripts.run" in refused.error.hint


def test_arguments_stay_text(run_script):
    args = ["a b", "$(id); *", "--help", "中文"]
    assert json.loads(run_script("echo.py", args=args, stdin="输入").output["stdout"]) == [args, "输入"]
    assert run_script("hello", args=["$HOME"]).output == {"stdout": "hello $HOME\n"}


def test_a_script_inherits_no_environment(run_script, monkeypatch):
    monkeypatch.setenv("APP_SETTING", "inherited")
    printed = run_script("do.py", stdin="import os; print(os.environ)").output["stdout"]
    assert "PATH" in printed and "inherited" not in printed


def test_failures_and_floods_are_told(run_script):
    assert "exit code 1. no such page" in run_script("do.py", stdin="sys.exit('no such page')").error.message
    assert "stopped for printing over" in run_script("do.py", stdin="while True: print('x' * 9999)").error.message
    assert "Did you mean 'scripts/echo.py'" in run_script("eco.py").error.hint


@pytest.mark.parametrize("script", ["by_name.py", "by_dot.py", "beside.py", "by-both.py", "windows.sh"])
def test_a_script_imports_its_neighbours(run_script, script):
    assert run_script(script).output == {"stdout": "hello\n"}


def test_a_failing_scripts_report_is_whole_or_can_be_read_to_its_end(make_deck, folder, monkeypatch):
    def failing(rows):
        code = f"for row in range({rows}): print(f'row {{row}}: no price')\nsys.exit(1)"
        return call("words", script="scripts/do.py", stdin=code)

    def read_the_middle(request):
        reference = json.loads(request.messages[-1].content)["report"]["reference"]
        return call("read_result", reference=reference, search="row 2500:")

    monkeypatch.setattr(sandbox, "bubblewrap", lambda: None)
    deck = make_deck(ScriptedModel(failing(100), failing(5000), read_the_middle, "Done."))
    deck.add(folder)
    run = deck.ask("统计一下字数", grants=RUN)
    while run.status == "paused":
        run = deck.resume(deck.approve(run.id, call=run.pending[0].key).id)
    short, long, middle = run.calls
    assert short.error.message.count("no price") == 100
    assert all(words in long.error.message for words in ("row 0:", "more characters", "row 4999:"))
    assert long.error.detail.count("no price") == 5000
    assert "row 2500: no price" in to_json(middle.result)


def test_a_time_out_kills_the_script_and_its_children(run_script, tmp_path, monkeypatch):
    monkeypatch.setattr(ScriptKind, "default_timeout", 3)
    (tmp_path / "data").mkdir()
    beats = "import os, time\nos.fork()\nfor _ in range(600): open('beats', 'a').write('.'); time.sleep(0.05)"
    run = run_script("do.py", [*RUN, "scripts.files"], "data", stdin=beats)
    assert run.error.kind == "outcome_unknown"
    time.sleep(0.3)
    before = (tmp_path / "data/beats").read_text()
    time.sleep(0.5)
    assert before and (tmp_path / "data/beats").read_text() == before


def test_a_script_is_never_given_the_project(run_script):
    assert run_script("echo.py", [*RUN, "scripts.files"], ".").error.kind == "permission"


def test_the_sandbox_has_no_network_no_files_and_no_way_to_change_the_skill(sandboxed, make_deck, folder, tmp_path):
    deck = make_deck(files_root="data")
    deck.add(folder)
    private = write(tmp_path / "data", {"private.txt": "private"}) / "private.txt"

    def do(code):
        return deck.call("words", {"script": "scripts/do.py", "stdin": code}, grants=RUN)

    with socket.create_server(("127.0.0.1", 0)) as own:
        connect = f"import socket; socket.create_connection({own.getsockname()}, 2)"
        assert "ConnectionRefusedError" in do(connect).error.message
    assert "FileNotFoundError" in do(f"open({str(private)!r})").error.message
    assert "FileNotFoundError" in do("open('/files/private.txt')").error.message
    assert "Read-only" in do("open('scripts/do.py', 'w')").error.message
    assert do("open('/tmp/scratch', 'w')").status == "done"


def test_a_bubblewrap_that_does_not_work_counts_as_none(tmp_path, monkeypatch):
    write(tmp_path, {"bwrap": "#!/bin/sh\nexit 1"}).joinpath("bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert sandbox.bubblewrap.__wrapped__() is None


def test_a_guide_with_scripts_is_dealt_as_a_write(make_deck, folder):
    deck = make_deck(ScriptedModel("Done."))
    deck.add(folder)
    hand = deck.trace(deck.ask("统计一下字数").id).hand
    assert [(dealt.skill, dealt.effect) for dealt in hand.skills] == [("words", "write")]


def test_a_script_runs_another(run_script, folder):
    write(folder, {"scripts/outer.sh": '"$(dirname "$0")/hello" there'})
    assert run_script("outer.sh").output == {"stdout": "hello there\n"}
