"""Calls compared by the values that their skill would receive."""

from datetime import datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv6Address
from pathlib import Path
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import AnyUrl, BaseModel, create_model

from skilldeck.core.data import digest
from skilldeck.schema.arguments import ArgumentChecker
from skilldeck.schema.normalise import normalise, normalise_full
from skilldeck.schema.values import by_value

ID = "6f1c2a9e-0b7d-4c3a-9e55-a1b2c3d4e5f6"
OTHER_ID = "6f1c2a9e-0b7d-4c3a-9e55-a1b2c3d4e5f7"
LONG = "0.1234567890123456789012345678901234567890"
SPELLINGS = {
    int: [5, 5.0, "5", 6],
    float: [5, 5.0, "5.00", 5.5, "5.50", 0, -0.0, 1e22, 10**22],
    Decimal: [5, 5.0, "5", "5.00", "0.5e1", 0.1, "0.10", "-0", 0, LONG, LONG + "0", LONG + "1", 1e30, "1E+30"],
    str: ["7", "007", "7.0", ID, ID.upper(), "2026-01-01T10:00:00Z", "2026-01-01T10:00:00+00:00"],
    bool: [True, "true", False],
    datetime: [
        "2026-01-01T10:00:00Z",
        "2026-01-01T10:00:00.000+00:00",
        "2026-01-01T18:00:00+08:00",
        "2026-01-01T10:00:00+08:00",
    ],
    time: ["10:00:00Z", "18:00:00.0+08:00", "10:00:01Z", "01:00:00Z", "23:00:00-02:00"],
    timedelta: ["PT1H", "PT60M", "PT3600S", "P1W", "P7D", "PT1M"],
    UUID: [ID, ID.upper(), OTHER_ID],
    Path: ["a/b", "a//b", "./a/b", "/a/b"],
    IPv6Address: ["::a", "0:0:0:0:0:0:0:A", "::b"],
    AnyUrl: ["https://example.com", "HTTPS://Example.com:443/", "https://example.com/A", "https://example.com/a"],
    int | str: [7, "7", "007"],
}


def list_of(field):
    hint, values = field
    return list[hint], st.lists(values, max_size=2)


def set_of(field):
    hint, values = field
    return frozenset[hint], st.lists(values, max_size=3)


def mapping_of(field):
    hint, values = field
    return dict[str, hint], st.dictionaries(st.sampled_from("ab"), values, max_size=2)


def optional_in_model(field):
    hint, values = field
    model = create_model("Inner", inner=(hint | None, None), fee=(Decimal, Decimal("1.50")))
    optional = {"inner": values | st.none(), "fee": st.sampled_from([1.5, "1.500", 2])}
    return model, st.fixed_dictionaries({}, optional=optional)


scalars = st.sampled_from([(hint, st.sampled_from(values)) for hint, values in SPELLINGS.items()])
fields = st.recursive(
    scalars | scalars.map(set_of),
    lambda inner: inner.map(list_of) | inner.map(mapping_of) | inner.map(optional_in_model),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(fields, st.data())
def test_digests_are_equal_exactly_when_pydantic_gives_equal_values(field, data):
    hint, values = field
    model = create_model("Arguments", value=(hint, ...))
    schema = normalise_full(model.model_json_schema(), role="input")
    checker = ArgumentChecker(schema)
    calls = [checker.check({"value": value}) for value in data.draw(st.lists(values, min_size=8, max_size=8))]
    valid = [call.arguments for call in calls if not call.failure]
    seen = [(digest(by_value(schema, arguments)), model.model_validate(arguments)) for arguments in valid]
    for one_digest, one_value in seen:
        for other_digest, other_value in seen:
            assert (one_digest == other_digest) == (one_value == other_value), (one_value, other_value)


def same(field, one, other):
    schema = normalise({"value": field}, role="input")
    return digest(by_value(schema, {"value": one})) == digest(by_value(schema, {"value": other}))


DECIMAL = {"anyOf": [{"type": "number"}, {"type": "string"}]}
INSTANT = {"type": "string", "format": "date-time"}


@pytest.mark.parametrize(
    ("field", "one", "other"),
    [
        ("number", 5, "5.00"),
        ({"type": "string", "format": "decimal"}, "05.50", "5.5"),
        (DECIMAL, "1e999999999999", "10e999999999998"),
        (DECIMAL, "0e999999999999", 0),
        (DECIMAL, Decimal(LONG), LONG),
        ({"type": ["string", "null"], "format": "uuid"}, ID, ID.upper()),
        ({"allOf": [INSTANT]}, "2026-01-01T10:00:00Z", "2026-01-01t11:00:00+01:00"),
        ({"type": "object", "propertyNames": {"format": "uuid"}}, {ID: 1}, {ID.upper(): 1.0}),
        ({"type": "array", "uniqueItems": True}, [{"a": 1, "b": 2}, 3], [3, {"b": 2, "a": 1}]),
        ({"properties": {"note": {"type": ["string", "null"], "required": False}}}, {}, {"note": None}),
    ],
)
def test_spellings_of_one_value_in_a_written_schema(field, one, other):
    assert same(field, one, other)


@pytest.mark.parametrize(
    ("field", "one", "other"),
    [
        (DECIMAL, "007", "7"),
        (DECIMAL, "1e-999999999999", 0),
        (DECIMAL, "1e" + "9" * 30, "sNaN"),
        ({"anyOf": [{"type": "string"}, {"type": "number"}]}, "3.10", "3.1"),
        ({"anyOf": [INSTANT, {"type": "string"}]}, "2026-01-01T10:00:00Z", "2026-01-01T10:00:00+00:00"),
        (INSTANT, "2026-01-01T10:00:00", "2026-01-01T10:00:00Z"),
        (INSTANT, "0001-01-01T00:00:00+08:00", "2016-12-31T23:59:60Z"),
        ("array", [1, 2], [2, 1]),
        ("array", [1], [True]),
        ("object", {}, {"note": None}),
        ({"properties": {"limit": {"type": ["integer", "null"], "default": 5}}}, {}, {"limit": None}),
    ],
)
def test_different_values_stay_apart(field, one, other):
    assert not same(field, one, other)


def test_a_union_of_models_is_read_by_the_one_that_fits():
    class Note(BaseModel):
        value: str

    class Payment(BaseModel):
        value: Decimal
        to: str

    schema = normalise_full(create_model("Arguments", entry=(Note | Payment, ...)).model_json_schema(), role="input")
    assert by_value(schema, {"entry": {"value": "5.0"}}) == {"entry": {"value": "5.0"}}
    assert by_value(schema, {"entry": {"value": "5.0", "to": "b"}}) == {"entry": {"value": 5, "to": "b"}}


def test_a_default_that_lacks_itself_is_filled_once():
    schema = normalise_full({"properties": {"next": {"$ref": "#", "default": {}}}}, role="input")
    assert by_value(schema, {}) == {"next": {}}


def test_simple_arguments_keep_the_spelling_that_stored_digests_have():
    declared = {"to": "string", "yuan": "number", "tags": "array", "fast": {"type": "boolean", "default": False}}
    schema = normalise(declared | {"note": {"type": "string", "default": None}}, role="input")
    checked = ArgumentChecker(schema).check({"to": "007", "yuan": 5.0, "tags": ["b", "a", 2.5, 2.0**60]})
    stored = {"to": "007", "yuan": 5, "tags": ["b", "a", 2.5, 2**60], "fast": False, "note": None}
    assert digest(by_value(schema, checked.arguments)) == digest(stored)
