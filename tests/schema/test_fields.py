import pytest

from skilldeck.core.data import to_json
from skilldeck.schema.fields import has_secrets, secret_values, trace_sources
from skilldeck.schema.normalise import normalise, normalise_full

LOGINS = normalise_full(
    {
        "properties": {"logins": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/login"}, {"type": "null"}]}}},
        "$defs": {"login": {"type": "object", "properties": {"user": {}, "api_key": {"secret": True}}}},
    },
    role="input",
)
ORDERS = normalise(
    {
        "order": {"type": ["string", "integer"], "grounded": True, "default": "latest"},
        "lines": {"type": "array", "required": False, "items": {"properties": {"sku": {"grounded": True}}}},
    },
    role="input",
)


def test_secrets_are_found_at_any_depth_even_before_repair():
    logins = [{"user": "ada", "api_key": "k1"}, None, {"apiKey": {"parts": [22, "k3"]}}]
    assert secret_values(LOGINS, {"logins": logins}) == ("k1", "22", "k3")
    assert secret_values(LOGINS, {"logins": to_json(logins)}) == ("k1", "22", "k3")


def test_a_field_named_secret_is_not_one():
    assert has_secrets(LOGINS)
    assert not has_secrets({"properties": {"secret": True, "options": {"default": {"secret": True}}}})


@pytest.mark.parametrize(
    ("value", "said", "grounded"),
    [
        ("A-1", "Where is A-1?", True),
        ("A-1", "A-17, then A-1.", True),
        ("A-1", "订单A-1到哪了", True),
        ("A-1", "订单Ａ－１到哪了", True),
        ("张三", "请问张三的订单", True),
        (12800, "refund 12,800", True),
        (100, "退100，200不退", True),
        ("A-1", "Where is A-17?", False),
        ("A-1", "BA-1 and A-1-2", False),
        (12, "refund 12.5, 0.12 or 12,800", False),
        ("ada@example.co", "ada@example.co.uk", False),
        ("", "anything", False),
    ],
)
def test_a_grounded_value_must_be_a_whole_token(value, said, grounded):
    sources, failure = trace_sources(ORDERS, {"order": value}, said=[said], results=[])
    assert (failure is None) == grounded
    assert sources == {"order": "user" if grounded else "model"}


def test_each_item_may_come_from_the_user_or_a_result():
    results = [to_json({"text": 'Stock:\nB-2\t"C\\3"'})]
    arguments = {"order": "latest", "lines": [{"sku": "A-1"}, {"sku": "B-2"}, {"sku": "C\\3"}]}
    traced = trace_sources(ORDERS, arguments, said=["A-1"], results=results)
    assert traced == ({"order": "default", "lines": "result"}, None)
    _, failure = trace_sources(ORDERS, arguments, said=[], results=results)
    assert failure.message.startswith('lines[0].sku: "A-1" is in neither')
