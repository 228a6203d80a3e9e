"""The deployment page's backup and restore, as written."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.commands import write

PAGE = Path(__file__).parents[2] / "docs/reference/deployment.md"
SKILL = {
    "refund.yaml": "skill: {id: refund, description: 退款。, entry: 'refund.py:run', approval: true}",
    "refund.py": "def run(): return '已退款'",
}


@pytest.mark.parametrize("store", ["SQLite", "PostgreSQL"])
def test_a_run_that_paused_before_the_backup_ends_in_the_restored_deck(store, make_deck, tmp_path, request):
    original, restored, environment = {}, {}, None
    if store == "PostgreSQL":
        postgres = request.getfixturevalue("postgres")
        original, restored = {"database": postgres.whole_database("skilldeck")}, {"database": postgres.url("restored")}
        environment = postgres.client_environment()
    elif not shutil.which("sqlite3"):
        pytest.skip("sqlite3 is not on PATH")
    deck = make_deck(**original)
    deck.add(write(tmp_path / "source", SKILL))
    paused = deck.call("refund")
    shutil.rmtree(tmp_path / "source")

    commands = re.search(rf"(?ms)^# {store}.*?\n(.*?)\n(\n|```)", PAGE.read_text("utf-8"))[1]
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, check=True)

    copy = make_deck(home=tmp_path / "restored", **restored)
    copy.approve(paused.id)
    assert (copy.resume(paused.id).output, copy.search("退款")[0].id) == ("已退款", "refund")
    assert deck.trace(paused.id).status == "paused"
