"""Tables as people save them."""

import tracemalloc
import zipfile
from datetime import date, timedelta

import openpyxl
import pytest

from skilldeck.builtin.spreadsheets import read_spreadsheet
from skilldeck.core.errors import ClientError

CSV = "name,city,金额\nAda,杭州,12.50\nBo,Oslo,007\n"


@pytest.fixture
def root(tmp_path):
    return tmp_path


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
        "Sales\n" + CSV,
        "Sales\n" + CSV.replace(",", ", "),
        "Sales, by person\n" + CSV.replace(",", ";"),
        ",,单位：元\n" + CSV,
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


@pytest.mark.parametrize(
    ("text", "headers", "count"),
    [
        (",score\nAda,n/a\nBo,5\n", [None, "score"], 2),
        (",a,b\nx,low,high\ny,1,2\n", [None, "a", "b"], 2),
        ("Marks,\n,score\nAda,4\nBo,5,late\nCy,6\n", [None, "score", None], 3),
        (",2024,2025\nnorth,1,2\n", [None, "2024", "2025"], 1),
    ],
)
def test_headers_whose_first_cell_is_empty_are_not_passed_over(root, text, headers, count):
    (root / "a.csv").write_text(text)
    found = read_spreadsheet("a.csv", root)
    assert (found["headers"], found["count"]) == (headers, count)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
@pytest.mark.parametrize(
    "values",
    [
        ["Lyon, France", "Porto, Portugal", "Graz, Austria"],
        ["Lyon", "Porto, Portugal", "Graz, Styria, Austria", "Oslo"],
        ["12, Mill Lane", "3, High Street"],
        ["1,200", "950", "12,500.50"],
        ["red|blue", "green", "grey|pink", "white"],
    ],
)
def test_one_column_keeps_its_header_and_its_whole_values(root, name, values):
    (root / name).write_text("\n".join(["entry", *values]))
    found = read_spreadsheet(name, root, 1)
    assert (found["header"], found["values"]) == ("entry", values)


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("staff\nSmith,John\nDoe,Jane\n", ["staff"], ["Smith", "John"]),
        (",,total\nnorth,2024,5\nsouth,2024,6\n", [None, None, "total"], ["north", "2024", "5"]),
    ],
)
def test_a_file_with_two_readings_is_read_only_once_one_is_chosen(root, text, first, second):
    (root / "a.csv").write_text(text)
    with pytest.raises(ClientError, match="two readings") as caught:
        read_spreadsheet("a.csv", root)
    assert "header_row" in caught.value.hint
    assert [read_spreadsheet("a.csv", root, header_row=row)["headers"] for row in (1, 2)] == [first, second]


def merged_book(root, rows, *areas):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in areas:
        book.active.merge_cells(area)
    book.save(root / "a.xlsx")
    return "a.xlsx"


def test_a_merged_value_is_given_for_each_of_its_cells_with_a_note(root):
    rows = [
        ["Rates"],
        ["room", "Season"],
        [None, "low", "high"],
        ["single", 80, 90],
        ["twin", None, 95],
        ["suite", 190],
    ]
    name = merged_book(root, rows, "A1:C1", "A2:A3", "B2:C2", "B4:B5", "B6:C6")
    found = read_spreadsheet(name, root)
    assert found["headers"] == ["room", "low", "high"]
    assert found["rows"] == [["single", 80, 90], ["twin", 80, 95], ["suite", 190, 190]]
    assert "(B4:B5, B6:C6)" in found["notes"][0]
    assert read_spreadsheet(name, root, cells="B5")["rows"] == [[80]]
    assert "notes" not in read_spreadsheet(name, root, "room")


def test_a_merged_header_names_each_of_its_columns(root):
    name = merged_book(root, [["id", "Name"], [1, "Ada", "Lee"], [2, "Bo", "Wu"]], "B1:C1")
    assert read_spreadsheet(name, root)["headers"] == ["id", "Name", "Name"]
    assert read_spreadsheet(name, root, "name")["values"] == ["Ada", "Bo"]


def test_equal_headers_are_told_apart_by_their_groups(root):
    rows = [["shop", 2025, None, 2026], [None, "best", "worst", "best", "worst"], ["York", "tea", "jam", "rice", "oil"]]
    name = merged_book(root, rows, "A1:A2", "B1:C1", "D1:E1")
    found = read_spreadsheet(name, root)
    assert found["headers"] == ["shop", "2025 best", "2025 worst", "2026 best", "2026 worst"]
    assert found["rows"] == rows[2:]
    assert read_spreadsheet(name, root, "2026 best")["values"] == ["rice"]


def test_durations_are_written_as_the_sheet_shows_them(root):
    name = merged_book(root, [["overtime"], [timedelta(hours=36, minutes=5)], [timedelta(minutes=-5)]])
    assert read_spreadsheet(name, root, 1)["values"] == ["36:05:00", "-0:05:00"]


@pytest.mark.parametrize("text", ["item,cost,,\ntea,12,kg,new\nrice,7,kg,old\n", "item,cost\ntea,12\nrice,7,a,b,c\n"])
def test_a_row_of_values_is_not_taken_for_the_headers_for_being_fuller(root, text):
    (root / "a.csv").write_text(text)
    with pytest.raises(ClientError, match="two readings: row 1"):
        read_spreadsheet("a.csv", root)
    assert read_spreadsheet("a.csv", root, "cost", header_row=1)["values"] == ["12", "7"]


@pytest.mark.parametrize(
    ("text", "headers"),
    [
        ("Account:,123\nFrom:,May\n\nday,item,cost\n4,tea,12\n", ["day", "item", "cost"]),
        ("Sales,May\nname,1,2,3\nAda,8,8,7\n", ["name", "1", "2", "3"]),
        ("Sales,York\nitem,2024,2025,2026\ntea,8,8,7\n", ["item", "2024", "2025", "2026"]),
        ("item:,cost:\ntea,12,new\n", ["item:", "cost:", None]),
    ],
)
def test_the_headers_below_remarks(root, text, headers):
    (root / "a.csv").write_text(text)
    found = read_spreadsheet("a.csv", root)
    assert (found["headers"], found["count"]) == (headers, 1)


def test_totals_among_the_rows_are_pointed_out(root):
    (root / "a.csv").write_text("item,cost\ntea,1\nSubtotal,1\nrice,2\n合计,3\nMade by Li\n", encoding="utf-8")
    found = read_spreadsheet("a.csv", root, "cost")
    assert found["values"] == ["1", "1", "2", "3", None] and "rows 3, 5." in found["notes"][0]


def test_records_that_are_two_rows_tall_are_not_doubled(root):
    name = merged_book(root, [["item", "cost"], ["tea", 3], [], ["rice", 4]], "A2:A3", "B2:B3", "A4:A5", "B4:B5")
    assert read_spreadsheet(name, root)["rows"] == [["tea", 3], ["rice", 4]]


def test_an_empty_file_or_sheet_has_no_rows(root):
    (root / "a.csv").write_text("")
    assert [read_spreadsheet(name, root)["count"] for name in ("a.csv", merged_book(root, []))] == [0, 0]


def test_a_long_file_is_counted_whole_and_never_held(root):
    (root / "a.csv").write_text("a,b\n" + "10,20\n" * 100_000 + "30,40,50\nTotal,7\n")
    tracemalloc.start()
    last = read_spreadsheet("a.csv", root, cells="B100002:C100002")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert last["rows"] == [["40", "50"]]
    assert peak < 4_000_000  # its rows as lists take 19 MB
    found = read_spreadsheet("a.csv", root, "b")
    assert (found["count"], len(found["values"]), found["total_row"]) == (100_001, 50_000, ["7"])
    assert found["truncated"] and "Row 100002" in found["notes"][0]


@pytest.mark.parametrize(("commas", "words"), [(1_000_001, "1,000,000 characters"), (20_000, "16,384 cells")])
def test_a_vast_line_is_refused(root, commas, words):
    (root / "a.csv").write_text("a,b\n" + "," * commas + "\n1,2\n")
    with pytest.raises(ClientError, match=words):
        read_spreadsheet("a.csv", root)


def test_one_long_text_in_many_cells_is_refused_before_it_is_copied(root):
    with zipfile.ZipFile(root / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>a</t></si><si><t>{'b' * 30_000}</t></si></sst>")
        book.writestr("xl/worksheets/sheet1.xml", '<row><c t="s"><v>1</v></c></row>' * 10_000)
    with pytest.raises(ClientError, match="200 MB of text"):
        read_spreadsheet("a.xlsx", root)
