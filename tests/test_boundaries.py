"""Rules of the architecture that import-linter cannot see."""

import ast
import re
from pathlib import Path

import pytest

import skilldeck

SOURCE = Path(skilldeck.__file__).parent
SQL = re.compile(r"\bSELECT\b.*\bFROM\b|\bINSERT INTO\b|\bUPDATE \w+ SET\b|\bDELETE FROM\b", re.DOTALL)
KEY_TEXT = re.compile(r"(^|/)turn/|/call/|/(prepare|invoke|authorise|conclude|shorten)(\.|$)")
SPLITS_A_KEY = re.compile(r"\bkey\.(r?split|r?partition|count)\(\"/\"")


def texts_in(source):
    return [node.value for node in ast.walk(ast.parse(source)) if isinstance(getattr(node, "value", None), str)]


def holds_sql(source):
    return any(map(SQL.search, texts_in(source)))


def handles_keys(source):
    return bool(SPLITS_A_KEY.search(source)) or any(KEY_TEXT.search(t) for t in texts_in(source) if " " not in t)


def takes_the_runtime(source):
    return "runtime_of" in source or "._runtime" in source


@pytest.mark.parametrize(
    ("does_it", "allowed"),
    [
        # The search index and the user's own SQLite files are other databases.
        (
            holds_sql,
            (
                "store/",
                "selection/database.py",
                "selection/postings.py",
                "selection/semantic/vectors.py",
                "builtin/database.py",
            ),
        ),
        # A migration reads the keys of an earlier engine.
        (handles_keys, ("engine/keys.py", "store/formats/")),
        (takes_the_runtime, ("deck/", "cli/")),
    ],
)
def test_only_its_own_part_does_it(does_it, allowed):
    found = [file.relative_to(SOURCE).as_posix() for file in SOURCE.rglob("*.py") if does_it(file.read_text("utf-8"))]
    assert found and [file for file in found if not file.startswith(allowed)] == []
