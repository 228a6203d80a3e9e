"""Comparing values as people write them. All the cases are model-written."""

from decimal import Decimal

import pytest

from skilldeck.evidence.copied import may_hold_a_figure, only_copies
from skilldeck.evidence.figures import unsupported_figures
from skilldeck.evidence.identifiers import identifiers_in
from skilldeck.evidence.numbers import numbers_in_words
from skilldeck.evidence.text import Text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("A-1", "Where is A-1?"),
        ("A-1", "A-17, then A-1.Then more"),
        ("A-1", "订单Ａ－１到哪了"),
        ("SO1002", "查一下so1002"),
        ("so1002", "查一下 ＳＯ １００２"),
        ("Ada@Example.com", "write to ada@example.com."),
        ("张三", "请问张三的订单"),
        ("北京市朝阳区建国路88号", "寄到 北京市 朝阳区 建国路 88 号"),
        ("6222021234567890", "卡号 6222 0212 3456 7890"),
        ("6222 0212 3456 7890", "卡号6222021234567890"),
        ("DE89370400440532013000", "IBAN de89 3704 0044 0532 0130 00"),
        ("13800138000", "电话 138-0013-8000"),
        ("13800138000", "电话 +8613800138000"),
        ("+86 138 0013 8000", "电话13800138000"),
        ("13800138000", "幺三八零零幺三八零零零"),
        ("4155550134", "call (415) 555-0134"),
        ("1001", "orders 1001 1002"),
        (12800, "refund 12,800"),
        (12800, "退１２，８００元"),
        (12800, "退1.28万"),
        (1299.5, "¥1,299.50"),
        (2500, "退两千五"),
        (25, "twenty-five of them"),
        (100, "退100，200不退"),
        (200, "退100，200不退"),
        ("2027-01-03", "2027年1月3日出发"),
        ("2027-01-03", "on January 3rd"),
    ],
)
def test_the_same_value_written_otherwise(value, text):
    assert Text([text]).holds(value)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("A-1", "Where is A-17?"),
        ("A-1", "BA-1 and A-1-2"),
        ("A-12-3", "A-1-23"),
        ("1002", "订单SO1002"),
        (1002, "订单SO-1002"),
        (100, "订单１００２"),
        (12, "refund 12.5, 0.12 or 12,800"),
        (800, "refund 12,800"),
        (7, "agent 007"),
        (3, "on 2027-01-03"),
        (-5, "add 5"),
        (100200, "100 200"),
        ("7890", "卡号 6222 0212 3456 7890"),
        (6222, "卡号 6222 0212 3456 7890"),
        (138, "电话 138 0013 8000"),
        ("622202123456", "卡号 6222 0212 3456 7890"),
        ("3800138000", "电话13800138000"),
        ("ada@example.co", "ada@example.co.uk"),
        ("ada@example.co", "ADA@EXAMPLE.CO.UK"),
        ("ab@example.com", "a.b@example.com"),
        ("2027-01-03", "2027年1月30日, or 2026-01-03"),
        ("", "anything"),
    ],
)
def test_a_piece_or_a_neighbour_is_another_value(value, text):
    assert not Text([text]).holds(value)


def test_json_is_read_as_its_reader_reads_it():
    text = Text.of_value({"sizes": [12, 800], "note": 'Stock:\nB-2\t"C\\3"', "raw": '{"city": "\\u5317\\u4eac"}'})
    assert all(map(text.holds, [12, 800, "B-2", "C\\3", "北京"]))
    assert not text.holds(12800)


@pytest.mark.parametrize(
    "text",
    [
        "pay acct6222021234567890now",
        "6222.0212.3456.7890",
        "6222\u200b0212\u20113456\n7890",
        "６２２２０２１２３４５６７８９０",
    ],
)
def test_a_long_value_is_mentioned_however_it_is_disguised(text):
    assert Text([text]).mention("6222 0212 3456 7890")


@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("十五", 15),
        ("两千零五", 2005),
        ("一万二千三百", 12300),
        ("三万五", 35000),
        ("一亿两千万", 120_000_000),
        ("一点五万", 15000),
        ("one hundred and five", 105),
        ("two thousand three hundred", 2300),
    ],
)
def test_numbers_in_words(words, number):
    assert list(numbers_in_words(words)) == [Decimal(number)]


@pytest.mark.parametrize(
    ("name", "value", "identifiers"),
    [
        ("payeeAccount", 62220212, ["62220212"]),
        ("收货地址", "杭州西湖边的小屋", ["杭州西湖边的小屋"]),
        ("to", "mallory", ["mallory"]),
        ("body", "See https://www.pay.example/a?x=1.", ["pay.example/a?x=1", "pay.example"]),
        (
            "body",
            "请致电138 0013 8000或写信给m@evil.example，单号SO1002",
            ["m@evil.example", "138 0013 8000", "SO1002"],
        ),
        ("note", "Ship to 12 Mill Road by 2027-01-03 10:30, 23kg, for $1,250,000", ["12 Mill Road"]),
        ("amount", 12_500_000, []),
        ("valid_to", "2027-01-03", []),
        ("subject", "Thank you for the 3rd order", []),
    ],
)
def test_which_values_identify(name, value, identifiers):
    assert [each.value for each in identifiers_in(name, value)] == identifiers


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("一共¥1,299.50。", 1299.5),
        ("一共１，２９９．５元", 1299.5),
        ("一共一千二百九十九元", 1299),
        ("It is $12.99.", {"cents": 1299}),
        ("About 1,300, or 1.3k.", 1312),
        ("销售额1.2万元", 12345),
        ("That is 3.14.", 3.14159),
        ("Up 15%, or 15 percent.", 0.15),
        ("Up 15%.", {"percent": 15}),
        ("2027年1月3日送达", "2027-01-03"),
        ("二〇二七年一月三日送达", "2027-01-03T09:00:00Z"),
        ("On Jan. 3, 2027, 3 January or 1/3/2027, so in January 2027.", "2027-01-03"),
        ("By 2027-01-03.", "2027年1月3日"),
        ("At 7:30 PM，晚上7点半", "19:30:00"),
        ("订单ｓｏ１００２已发货", "SO1002"),
        ("The card ending in 7890.", "6222021234567890"),
        ("Call 138-0013-8000.", "13800138000"),
        ("1. An MP3 file\n2. COVID-19, the 3rd time, see option 4", "nothing"),
        ("$152 and $103 make $255, so $510 for 2.", [152, 103, 2]),
        ("With 15% off $200 it is $170.", [0.15, 200]),
        ("```python\nprint(4242)\n```", "nothing"),
        ('{"sizes":[100,200]}', [100, 200]),
    ],
)
def test_a_figure_that_rests_on_a_result(answer, result):
    assert unsupported_figures(answer, Text.of_value(result)) == []


@pytest.mark.parametrize(
    ("answer", "result", "text", "kind"),
    [
        ("一共¥1,399.50。", 1299.5, "¥1,399.50", "number"),
        ("一共一千三百九十九元", 1299, "一千三百九十九", "number"),
        ("It is 1,299.05.", 1299.5, "1,299.05", "number"),
        ("It is 299.", 1299, "299", "number"),
        ("It is $1,300.", 1312, "$1,300", "number"),
        ("7 are left.", {"stock": 3}, "7", "number"),
        ("It takes 20 days.", "2027-01-20", "20", "number"),
        ("$152 and $103 make $256.", [152, 103], "$256", "number"),
        ("2027年1月4日送达", "2027-01-03", "2027年1月4日", "date"),
        ("By January 3, 2028.", "2027-01-03", "January 3, 2028", "date"),
        ("At 7:30 AM.", "19:30:00", "7:30 AM", "time"),
        ("订单SO1003已发货", "SO1002", "SO1003", "id"),
        ("Order A-1 has shipped.", "A-17", "A-1", "id"),
        ("Write to help@shop.example.", "care@shop.example", "help@shop.example", "id"),
        ("See https://shop.example/returns.", "https://shop.example/", "https://shop.example/returns", "id"),
        ("Call 400-820-8820.", "400-820-8821", "400-820-8820", "id"),
    ],
)
def test_a_figure_that_rests_on_nothing(answer, result, text, kind):
    [figure] = unsupported_figures(answer, Text.of_value(result))
    assert (figure.text, figure.kind, figure.start) == (text, kind, answer.index(text))
    assert may_hold_a_figure(answer) and not only_copies(answer, Text.of_value(result))


@pytest.mark.parametrize(
    "answer", ["On May 3.", "On 3 May.", "5月3日", "At 3 PM.", "3万元", "3 million", "300%", "三百元"]
)
def test_the_quick_way_leaves_digits_that_mean_something_else_to_be_read(answer):
    given = Text.of_value([3, 5, 300, "SO1002", 1299.5])
    assert only_copies("SO1002: 3件，共¥1,299.50.", given)
    assert not only_copies(answer, given)
