import sqlite3
from contextlib import closing

import pytest

from skilldeck.builtin import database
from skilldeck.builtin.database import query_sqlite
from skilldeck.builtin.files import list_files, move_file, read_file
from skilldeck.builtin.spreadsheets import read_spreadsheet
from skilldeck.core.errors import ClientError, PermissionDenied


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "root"
    (folder / "docs").mkdir(parents=True)
    (folder / "docs/a.txt").write_text("你好", encoding="utf-8")
    for private in (tmp_path / "outside.csv", folder / ".env", folder / "skilldeck.toml"):
        private.write_text("hush")
    (folder / "out.csv").symlink_to(tmp_path / "outside.csv")
    (folder / "env.csv").symlink_to(folder / ".env")
    (folder / "up").symlink_to(tmp_path)
    with closing(sqlite3.connect(folder / "shop #1.db")) as connection:
        connection.executescript("CREATE TABLE orders(id, total); INSERT INTO orders VALUES (1, 2.5), (2, x'00');")
    return folder


@pytest.mark.parametrize(
    "path",
    [
        "../outside.csv",
        "out.csv",
        "up/outside.csv",
        ".env",
        "docs/../.env",
        "env.csv",
        "skilldeck.toml",
        "home/deck.db",
        "mcp.json",
        "prod.env",
        "docs/credentials.json",
        "id_rsa",
    ],
)
def test_no_skill_leaves_the_folder_or_reaches_hidden_files(root, path):
    for attempt in (
        lambda: read_file(path, root),
        lambda: read_spreadsheet(path, root),
        lambda: query_sqlite(path, "SELECT 1", root),
        lambda: list_files(root, path),
        lambda: move_file(path, "b.txt", root),
        lambda: move_file("docs/a.txt", path, root),
    ):
        with pytest.raises(PermissionDenied):
            attempt()


def test_listing_and_reading(root):
    top = list_files(root)
    assert ([each["path"] for each in top["files"]], top["folders"]) == (["shop #1.db"], ["docs"])
    assert list_files(root, pattern="*.TXT", recursive=True)["files"] == [{"path": "docs/a.txt", "bytes": 6}]
    assert read_file("docs/a.txt", root) == {"text": "你好"}

    (root / "long.txt").write_text("a" * 100_000 + "end")
    assert read_file("long.txt", root, read_file("long.txt", root)["next_offset"]) == {"text": "end"}
    (root / "long.txt").write_text("\ufeff" + "好" * 250_000 + "end", "utf-8")
    assert [read_file("long.txt", root, offset) for offset in (249_999, 10**15)] == [{"text": "好end"}, {"text": ""}]


def test_a_move_never_overwrites(root):
    assert move_file("docs/a.txt", "2025/", root) == {"source": "docs/a.txt", "destination": "2025/a.txt"}
    (root / "a.txt").write_text("other")
    with pytest.raises(ClientError, match="already exists"):
        move_file("a.txt", "2025", root)
    assert [read_file(path, root)["text"] for path in ("a.txt", "2025/a.txt")] == ["other", "你好"]


def test_a_query_gives_rows_and_a_wrong_name_gives_the_tables(root):
    found = query_sqlite("shop #1.db", "SELECT * FROM orders;", root)
    assert found == {"columns": ["id", "total"], "rows": [[1, 2.5], [2, "<1 bytes>"]], "truncated": False}
    with pytest.raises(ClientError) as caught:
        query_sqlite("shop #1.db", "SELECT * FROM sales", root)
    assert "orders(id, total)" in caught.value.hint


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM orders",
        "SELECT 1; DROP TABLE orders",
        "ATTACH '{}/new.db' AS o",
        "VACUUM INTO '{}/new.db'",
        "PRAGMA query_only = OFF",
        "CREATE TEMP TABLE t(a)",
        "SELECT zeroblob(1000000000)",
    ],
)
def test_a_query_changes_nothing(root, sql):
    before = (root / "shop #1.db").read_bytes()
    with pytest.raises(ClientError):
        query_sqlite("shop #1.db", sql.format(root), root)
    assert ((root / "shop #1.db").read_bytes(), (root / "new.db").exists()) == (before, False)


def test_an_endless_query_is_bounded(root, monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    found = query_sqlite("shop #1.db", endless.format("i"), root)
    assert (len(found["rows"]), found["truncated"]) == (1000, True)
    monkeypatch.setattr(database, "MAX_SECONDS", 0.05)
    with pytest.raises(ClientError, match="took over"):
        query_sqlite("shop #1.db", endless.format("count(*)"), root)
