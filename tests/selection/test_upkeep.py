"""The index stays right through changes, damage, threads and processes."""

import math
import subprocess
import sys
import tempfile
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.skill_feed import MemoryFeed

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.selection import SelectionOptions
from skilldeck.core.skill import Skill
from skilldeck.selection import keyword_scorer, postings
from skilldeck.selection.index import FILE_NAME, Index
from skilldeck.selection.lanes import Posting, mask_of, score

WORDS = ["apple", "pear", "plum", "苹果", "香蕉"]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)
steps = st.tuples(st.sampled_from(["put", "put", "remove", "log", "model"]), st.sampled_from("wxyz"), texts)


def scores(index):
    return [{match.skill: round(match.score, 4) for match in index.search(word, 10)} for word in WORDS]


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.lists(steps, max_size=4), max_size=5), st.booleans())
def test_catching_up_gives_what_a_rebuild_gives(batches, learn):
    feed, options = MemoryFeed(), SelectionOptions(learn=learn)
    with tempfile.TemporaryDirectory() as folder, closing(Index(Path(folder, "a"), feed, options)) as followed:
        for batch in batches:
            for action, name, text in batch:
                if action == "put":
                    feed.put(Skill(name, text))
                elif action == "remove":
                    feed.remove(name)
                else:
                    feed.hint(name, action, text)
            scores(followed)
        with closing(Index(Path(folder, "b"), feed, options)) as rebuilt:
            assert scores(followed) == scores(rebuilt)


lists = st.tuples(st.dictionaries(st.integers(0, 59), st.integers(1, 255), max_size=50), st.floats(0.001, 10))


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.lists(lists, max_size=5), min_size=1, max_size=3), st.sets(st.integers(0, 59), min_size=20))
def test_lanes_agree_with_plain_sums(clauses, allowed):
    packed = [[(Posting(array("I", d).tobytes(), bytes(d.values()), 60, 60), w) for d, w in each] for each in clauses]
    whole = score(packed, 60, mask_of(allowed, 60))[0]
    rarity = [math.ceil(32 * math.log(1 + (60.5 - count) / (count + 0.5))) / 32 * 2.5 / 255 for count in range(60)]
    plain = [
        sum(d.get(n, 0) * w * rarity[len(d)] for each in clauses for d, w in each) * (n in allowed) for n in range(60)
    ]
    assert whole.at(range(60)) == pytest.approx(plain, abs=0.02)
    assert whole.at(whole.top(7)) == pytest.approx(sorted(filter(None, plain), reverse=True)[:7], abs=0.02)


def test_small_buffers_change_no_result(make_index, monkeypatch):
    def results(index):
        return [(m.skill, m.score) for text in ("send the price", "hotel 请假") * 2 for m in index.search(text, 10)]

    expected = results(make_index("a"))
    monkeypatch.setattr(postings, "_PENDING_POSTINGS", 5)
    monkeypatch.setattr(keyword_scorer, "_CACHE_BYTES", 1000)
    assert results(make_index("b")) == expected != []


def test_nothing_is_made_before_use_and_then_only_for_the_owner(index, tmp_path):
    assert not (tmp_path / "home").exists()
    index.refresh()
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "home").iterdir()} == {0o600}


def test_a_current_index_is_opened_without_reading_the_skills(make_index, feed):
    make_index().refresh()
    feed.changed_since = None
    assert make_index().search("weather", 1)[0].skill == "get_weather"


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"rubbish" * 999)])
def test_a_lost_index_is_rebuilt(index, feed, tmp_path, harm):
    index.refresh()
    harm(tmp_path / "home" / FILE_NAME)
    feed.put(Skill("quokka", "Feeds the quokka."))
    assert {match.skill for match in index.search("quokka weather", 2)} == {"quokka", "get_weather"}


def test_a_store_restored_from_an_older_backup_is_followed(index, feed):
    feed.put(Skill("quokka", "Feeds the quokka."))
    assert index.search("quokka", 1)
    del feed.skills["quokka"], feed.changes[-1]
    assert not index.search("quokka", 1)


def test_an_interrupted_update_loses_nothing(index, feed, monkeypatch):
    def interrupted(cursor):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(feed, "hints_since", interrupted)
        index.refresh()
    assert index.search("weather", 1)[0].skill == "get_weather"


def test_an_unusable_place_is_named(index, tmp_path):
    (tmp_path / "home" / FILE_NAME).mkdir(parents=True)
    with pytest.raises(SkilldeckError, match=f"{FILE_NAME}: The search index cannot be used"):
        index.search("weather", 1)


def test_threads_share_one_index(index, feed):
    def work(n):
        feed.put(Skill(f"skill{n}", f"Handles case {n}."))
        return index.search(f"skill{n}", 1)[0].skill

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(24))) == [f"skill{n}" for n in range(24)]


WRITER = """
import json, pathlib, sys
from skilldeck import Deck
home, me = sys.argv[1:]
with Deck(home=home) as deck:
    for n in range(5):
        path = pathlib.Path(home).with_name(f"{me}{n}.json")
        path.write_text(json.dumps([{"name": f"{me}_{n}", "description": "Feeds the quokka."}]))
        deck.add(path)
        assert deck.search(f"{me}_{n}")[0].id == f"{me}_{n}"
"""


def test_processes_share_one_index(deck, tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / ".skilldeck", f"w{me}"]) for me in "wxyz"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(deck.search("quokka", 50)) == 20
