"""Each example, by its one command, in a copy of its folder."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.commands import Commands

from skilldeck import Deck
from skilldeck.testing import ScriptedModel

EXAMPLES = Path(__file__).parents[1] / "examples"
NAMES = sorted(script.parent.name for script in EXAMPLES.glob("*/run.py"))


@pytest.fixture
def run_example(tmp_path):
    def run(name, *arguments):
        leftovers = shutil.ignore_patterns(".skilldeck", "*.db")
        folder = shutil.copytree(EXAMPLES / name, tmp_path / name, ignore=leftovers, dirs_exist_ok=True)
        command = [sys.executable, "-X", "utf8", folder / "run.py", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, done.stderr
        assert arguments or not done.stderr
        return done.stdout

    return run


def test_the_weekly_report_and_its_empty_week(run_example, tmp_path):
    busy, quiet = run_example("weekly_report").split("Week of 2025-06-16")
    assert "# Weekly report: 3 incidents, 2 releases" in busy and "Downtime: 43 minutes" in busy
    assert "get_events → fallback_policy → summary_report" in quiet and "No events" in quiet
    short, long, paging = quiet.splitlines()[-3:]
    assert short.endswith(": done") and long.endswith(": paused") and paging.endswith("never silenced.")
    with closing(sqlite3.connect(tmp_path / "weekly_report" / "events.db")) as connection:
        silent = connection.execute("SELECT name, silent_to FROM alerts WHERE silent_to NOTNULL").fetchall()
    assert silent == [("search-lag", "2025-06-17")]
    later = Commands(tmp_path / "weekly_report").json("call", "weekly_report", "--args", '{"week_start": "2025-06-23"}')
    assert later["output"].startswith("# Weekly report: 1 release\n")


def test_the_service_desk(run_example, tmp_path):
    printed = run_example("service_desk")
    _, status, tickets, sales, refund, message, password = printed.split("> ")
    assert "shipped" in status
    assert [line[:2] for line in tickets.splitlines() if line.startswith("#")] == ["#5", "#3", "#4", "#1"]
    assert "560.65" in sales
    assert refund.index("needs approval") < refund.index("74.50")
    with closing(sqlite3.connect(tmp_path / "service_desk" / "shop.db")) as connection:
        assert connection.execute("SELECT status FROM orders WHERE id = 'A-14'").fetchone() == ("refunded",)
        sent, code = connection.execute("SELECT email, text FROM outbox").fetchall()
    assert "says yes to “Send this to mei@example.com? Refunded.”" in message
    assert sent == ("mei@example.com", "Refunded.")
    assert "needs approval" in password and code[0] == "sam@example.com" and code[1].split()[-1] not in printed
    assert run_example("service_desk") == printed


def test_the_knowledge_base_cites_its_sources(run_example):
    _, lodging, leave, tea = run_example("knowledge_base").split("问：")
    assert "每晚 600 元" in lodging and "【出处】差旅报销.md · 住宿标准" in lodging
    assert "10 天年假" in leave and "休假.md" in leave
    assert "知识库中没有" in tea and "出处" not in tea
    assert "两小时内" in run_example("knowledge_base", "电脑丢失了怎么办？")


@pytest.mark.parametrize(
    ("name", "workflow", "arguments", "reply"),
    [
        ("weekly_report", "weekly_report", {"week_start": "2025-06-09"}, '{"headline": "h", "points": ["模型"]}'),
        ("knowledge_base", "knowledge_qa", {"question": "年假有几天？"}, '{"points": ["模型"]}'),
        ("knowledge_base", "knowledge_qa", {"question": "怎样泡绿茶？"}, "模型"),
    ],
)
def test_the_prompt_skills_fit_the_same_workflows(run_example, tmp_path, monkeypatch, name, workflow, arguments, reply):
    run_example(name)
    monkeypatch.chdir(tmp_path / name)
    with Deck(model=ScriptedModel(reply)) as deck:
        deck.add("with_model", draft=True)
        assert "模型" in deck.call(workflow, arguments).output


@pytest.mark.live
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("name", "expected"),
    [("weekly_report", "# Weekly report:"), ("knowledge_base", "休假.md")],
)
def test_with_the_embedded_model(run_example, name, expected):
    assert expected in run_example(name, "--model", "local")


@pytest.mark.parametrize("name", NAMES)
def test_the_linter_finds_nothing(cli, name):
    for folder in ("skills", "with_model"):
        if (EXAMPLES / name / folder).exists():
            assert cli.json("lint", EXAMPLES / name / folder) == []
