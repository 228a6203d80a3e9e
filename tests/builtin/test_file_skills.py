import sqlite3
from contextlib import closing
from datetime import date

import openpyxl
import pytest

from skilldeck.builtin import database
from skilldeck.builtin.database import query_sqlite
from skilldeck.builtin.files import list_files, move_file, read_file
from skilldeck.builtin.spreadsheets import read_spreadsheet
from skilldeck.core.errors import ClientError, PermissionDenied

CSV = "name,city,金额\nAda,杭州,12.50\nBo,Oslo,007\n"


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


@pytest.fixture
def workbook(root):
    book = openpyxl.Workbook()
    for row in (["Sales"], [], ["day", "item", "金额"], [date(2025, 6, 14), "tea", 3], [], [None, "rice", 0.1 + 0.2]):
        book.active.append(row)
    book.create_sheet("二月")["B2"] = "late"
    book.save(root / "sales.xlsx")
    return "sales.xlsx"


@pytest.mark.parametrize("column", [3, "3", "c", " 金额"])
def test_a_column_by_number_letter_or_header(root, workbook, column):
    found = read_spreadsheet(workbook, root, column)
    assert (found["header"], found["values"], found["header_row"]) == ("金额", [3, 0.3], 3)


def test_ranges_count_rows_as_the_spreadsheet_does(root, workbook):
    assert read_spreadsheet(workbook, root, cells="A4:$B$5")["rows"] == [["2025-06-14", "tea"], [None, None]]
    assert read_spreadsheet(workbook, root, cells="B2", sheet="二月")["rows"] == [["late"]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"column": 4}, "3 金额"),
        ({"column": "cost"}, "2 item"),
        ({"sheet": "x"}, "二月"),
        ({"cells": "B" * 9}, "B2:D10"),
        ({"cells": "Z99"}, "outside"),
    ],
)
def test_a_miss_says_what_there_is(root, workbook, arguments, words):
    with pytest.raises(ClientError) as caught:
        read_spreadsheet(workbook, root, **arguments)
    assert words in f"{caught.value} {caught.value.hint}"


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        "sep=;\n" + CSV.replace(",", ";"),
        "Sales\n\n" + CSV + ",,\n",
        "Who,,Values\n" + CSV,
    ],
)
def test_csv_as_people_save_it_gives_the_cells_as_written(root, text):
    (root / "a.csv").write_bytes(text.encode())
    found = read_spreadsheet("a.csv", root, 3)
    assert (found["header"], found["values"]) == ("金额", ["12.50", "007"])


@pytest.mark.parametrize("rows", ["Ada,x,1\nBo,y,2", "Ada,x,Oslo\nBo,y,Rome"])
def test_headers_with_a_gap_are_still_the_headers(root, rows):
    (root / "a.csv").write_text("name,,last\n" + rows)
    assert read_spreadsheet("a.csv", root, "name")["values"] == ["Ada", "Bo"]


def test_another_encoding_is_named_and_then_read(root):
    (root / "a.csv").write_bytes(CSV.encode("gbk"))
    with pytest.raises(ClientError, match="encoding"):
        read_spreadsheet("a.csv", root, "city")
    assert read_spreadsheet("a.csv", root, "city", encoding="gb18030")["values"] == ["杭州", "Oslo"]


def test_a_damaged_file_is_a_client_error(root):
    for name, content in (("a.xlsx", "name,city"), ("a.csv", 'a,b\n"open,1\n2,3')):
        (root / name).write_text(content)
        with pytest.raises(ClientError, match=name):
            read_spreadsheet(name, root)


def test_a_stray_cell_in_the_far_corner_is_refused_before_it_fills_the_memory(root):
    book = openpyxl.Workbook()
    book.active["A1"] = "name"
    book.active["XFD1000"].number_format = "0.00"
    book.save(root / "a.xlsx")
    assert read_spreadsheet("a.xlsx", root)["headers"] == ["name"]
    book.active["XFD1000"] = 1
    book.save(root / "a.xlsx")
    with pytest.raises(ClientError, match="XFD1000"):
        read_spreadsheet("a.xlsx", root)


def test_what_would_spoil_a_sum_is_set_apart_or_noted(root):
    book = openpyxl.Workbook()
    for row in (["item", "cost"], [None, "元"], ["tea", 3], ["rice", "#DIV/0!"], ["salt", "=1+1"], ["合计", 3]):
        book.active.append([None, None, *row])
    book.save(root / "a.xlsx")
    found = read_spreadsheet("a.xlsx", root, 2)
    assert found == read_spreadsheet("a.xlsx", root, "D")
    assert (found["values"], found["total_row"]) == (["元", 3, None, None], [3])
    assert [word in note for word, note in zip(("'元'", "errors", "formulas"), found["notes"], strict=True)] == [
        True
    ] * 3


def test_an_unnamed_first_column_keeps_its_header_and_a_slipped_row_is_noted(root):
    (root / "a.csv").write_text(",total\n0,5\n1,6\n")
    assert read_spreadsheet("a.csv", root, "total")["values"] == ["5", "6"]
    (root / "a.csv").write_text("name,total\nAda,5\nBo,1,200\n")
    assert "Row 3 has more cells" in read_spreadsheet("a.csv", root, "total")["notes"][0]
