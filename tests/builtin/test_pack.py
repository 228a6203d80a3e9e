from datetime import UTC, datetime

import msgspec
import pytest

from skilldeck.sources import read_source

SKILLS = [definition.skill for definition in read_source("pack:builtin").definitions]
GRANTS = ["files.read", "files.write", "db.read"]


@pytest.fixture
def deck(make_deck, tmp_path):
    deck = make_deck(files_root=tmp_path, dependencies={"clock": lambda: datetime(2025, 6, 14, tzinfo=UTC)})
    deck.add("pack:builtin")
    return deck


@pytest.mark.parametrize("skill", SKILLS, ids=lambda skill: skill.id)
def test_each_skill_passes_its_own_samples(deck, skill):
    assert skill.samples
    for sample in skill.samples:
        run = deck.call(skill.id, sample.input, grants=GRANTS)
        assert (run.error and run.error.kind) == sample.error
        assert sample.output is msgspec.UNSET or run.output == sample.output


def test_results_fit_their_schemas_and_need_their_permission(deck, tmp_path):
    (tmp_path / "a.csv").write_text("item,total\ntea,3\n")
    (tmp_path / "a.db").touch()
    for skill, arguments, key, expected in [
        ("read_spreadsheet", {"path": "a.csv", "column": 2}, "values", ["3"]),
        ("read_spreadsheet", {"path": "a.csv"}, "rows", [["tea", "3"]]),
        ("read_file", {"path": "a.csv"}, "text", "item,total\ntea,3\n"),
        ("list_files", {"pattern": "*.csv"}, "files", [{"path": "a.csv", "bytes": 17}]),
        ("query_sqlite", {"path": "a.db", "sql": "SELECT 1"}, "rows", [[1]]),
        ("move_file", {"source": "a.csv", "destination": "b.csv"}, "destination", "b.csv"),
    ]:
        assert deck.call(skill, arguments).error.kind == "permission"
        assert deck.call(skill, arguments, grants=GRANTS).output[key] == expected


def test_the_clock_is_the_decks(deck):
    assert deck.call("get_date_offset", {"days": 3}).output == "2025-06-17"


@pytest.mark.parametrize(
    ("request_text", "best"),
    [
        ("What is 19.99 times 3?", "calculate"),
        ("五个工作日之后是几号", "get_working_day_offset"),
        ("What is in the second column of budget.xlsx?", "read_spreadsheet"),
        ("这些编号里有重复的吗", "count_items"),
    ],
)
def test_requests_in_both_languages_find_their_skill(deck, request_text, best):
    assert deck.search(request_text)[0].id == best
