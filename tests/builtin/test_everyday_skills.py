import re
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skilldeck.builtin.arithmetic import calculate
from skilldeck.builtin.dates import get_current_date, get_date_offset, get_working_day_offset, get_working_days_between
from skilldeck.builtin.lists import count_items
from skilldeck.core.errors import ClientError


def clock():
    return datetime(2025, 6, 14, 0, 30, tzinfo=ZoneInfo("Asia/Shanghai"))  # still the 13th in UTC


def test_dates_follow_the_clock_and_its_zone():
    dates = get_current_date(clock), get_date_offset(3, clock), get_date_offset(-10, clock)
    assert dates == ("2025-06-14", "2025-06-17", "2025-06-04")


@pytest.mark.parametrize(
    ("start", "days", "country", "expected"),
    [
        (None, 1, None, "2025-06-16"),
        (None, -1, None, "2025-06-13"),
        (date(2025, 9, 30), 1, "CN", "2025-10-09"),
        (date(2025, 9, 30), 3, "cn", "2025-10-11"),  # a Saturday that makes up for the holiday
        (date(2025, 12, 31), 1, "CN", "2026-01-04"),
        (date(2025, 7, 3), 1, "US", "2025-07-07"),
        (date(2025, 6, 18), 1, "DE-BY", "2025-06-20"),
        (date(2025, 7, 3), 1, "SA", "2025-07-06"),  # the weekend there is Friday and Saturday
        (date(2027, 3, 25), 1, "GB", "2027-03-30"),  # past Easter Monday
        (date(2027, 3, 25), 1, "UK", "2027-03-30"),
        (date(2027, 3, 25), 1, "GB-SCT", "2027-03-29"),
        (date(2027, 3, 25), 1, "HK", "2027-03-30"),
        (date(2026, 3, 6), 1, "HK", "2026-03-09"),  # an ordinary Saturday
        (date(2026, 4, 2), 1, "CH", "2026-04-07"),
        (date(2026, 12, 24), 1, "AU", "2026-12-29"),
        (date(2026, 10, 9), 1, "CA", "2026-10-13"),
        (date(2026, 11, 10), 1, "CA-ON", "2026-11-11"),
        (date(2025, 12, 30), 1, "JP", "2026-01-05"),
        (date(2026, 6, 18), 1, "SE", "2026-06-22"),
        (date(2026, 2, 13), 1, "BR", "2026-02-18"),
    ],
)
def test_working_days_ahead(start, days, country, expected):
    assert get_working_day_offset(days, clock, start, country)["date"] == expected


def test_working_days_in_a_period():
    october = get_working_days_between(date(2025, 10, 31), clock, date(2025, 10, 1), "CN")
    assert (october["workdays"], october["makeup_workdays"]) == (18, ["2025-10-11"])
    assert get_working_days_between(date(2025, 6, 20), clock)["workdays"] == 5
    assert "estimate" in get_working_days_between(date(2090, 10, 31), clock, date(2090, 10, 1), "CN")["calendar"]


@pytest.mark.parametrize(
    ("country", "year", "words"),
    [
        ("RU", 2090, "of 2090 are not known"),
        ("RU", 2023, "RU holidays$"),
        ("CN", 2025, "CN holidays$"),
        ("GB", 2025, "GB-ENG"),
    ],
)
def test_the_calendar_says_where_it_is_not_exact(country, year, words):
    assert re.search(words, get_working_days_between(date(year, 5, 10), clock, date(year, 5, 1), country)["calendar"])


@pytest.mark.parametrize(
    ("end", "country", "words"),
    [(date(2025, 1, 1), None, "before"), (date(2025, 7, 1), "Narnia", "no holiday"), (date(2120, 1, 1), "US", "known")],
)
def test_an_unanswerable_period_is_refused(end, country, words):
    with pytest.raises(ClientError, match=words):
        get_working_days_between(end, clock, None, country)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("7.35 × 0.18", "1.323"),
        ("0.1 + 0.2", "0.3"),
        ("1 / 3 * 3", "1"),
        ("2 / 3", "0.66666666666666666667"),
        ("（１２８＋２）÷４＝？", "32.5"),
        ("2^100", str(2**100)),
        ("-2^2 + 3²", "5"),
        ("2²³", "8388608"),
        ("5 × 10⁻³ + 2¹⁰", "1024.005"),
        ("(2²)³ + 3²x2", "82"),
        ("10 % -3", "-2"),
        ("10% - 3", "-2.9"),
        ("￥5 + ¥10x2", "25"),
        ("80 * 15%", "12"),
        ("200 * (1 + 10%)", "220"),
        ("10 % 3", "1"),
        ("$1,234.50 x 2", "2469"),
        ("1.5万 + 007", "15007"),
        ("max(100,200) + sum(1, 2)", "203"),
        ("sqrt(2.25) + 8^(1/3)", "3.5"),
        ("round(-2.5) + round(1.005, 2)", "-1.99"),
        ("round(1000 * (1 + 0.05/365)^(365*30), 2)", "4481.23"),
        ("1e3 - 1000", "0"),
        ("2000/12/10 * 3 + 2026 - 03 - 10", "2063"),
    ],
)
def test_calculations(expression, expected):
    assert calculate(expression) == expected


def test_money_rounds_half_up_and_keeps_its_zeros():
    assert [calculate(each, 2) for each in ("2.675", "0.125", "-0.125", "3")] == ["2.68", "0.13", "-0.13", "3.00"]


@pytest.mark.parametrize(
    "expression",
    [
        "9^9^9",
        "1e999999999",
        "10^999 * 10^999",
        "1/0",
        "0^-1",
        "sqrt(-1)",
        "200 + 10%",
        "1,5 + 2",
        "2 3",
        "2²^3",
        "2² ³",
        "0x10",
        "$5 + €3",
        "½",
        "",
        "abs",
        "'a' * 3",
        "True + 1",
        "abs.__doc__",
        "sum(1,200, 3,400)",
        "max(1,000,2)",
        "min($1,200,$900)",
        "2026-12-25",
        "2026/12/25 - 2026/12/10",
        "(" * 400,
        "round(1, 10^9)",
        "round(2.55, places=1)",
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_calculated_is_a_client_error(expression):
    with pytest.raises(ClientError):
        calculate(expression)


amounts = st.decimals(-(10**6), 10**6, places=4)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(amounts, amounts, amounts)
def test_sums_and_products_are_exact(a, b, c):
    assert Decimal(calculate(f"{a} * {b} + {c}")) == a * b + c


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*"0129.+-*/^%(),e万 ", "sqrt(", "round(", "max("]), max_size=12).map("".join))
def test_any_expression_gives_a_number_or_a_client_error(expression):
    try:
        value = calculate(expression)
    except ClientError:
        return
    assert Decimal(value).is_finite()


def test_counting_keeps_types_apart():
    assert count_items([1, 1.0, "1", True, {"a": 1, "b": 2}, {"b": 2.0, "a": 1}, 1]) == {
        "total": 7,
        "distinct": 4,
        "duplicates": [{"item": 1, "count": 3}, {"item": {"a": 1, "b": 2}, "count": 2}],
    }
