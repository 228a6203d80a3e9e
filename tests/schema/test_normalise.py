import datetime

import pydantic
import pytest

from skilldeck.schema.arguments import ArgumentChecker
from skilldeck.schema.describe import for_model, returns_line
from skilldeck.schema.normalise import SchemaProblem, normalise, normalise_full

TEXT = {"type": "string", "trim": True}


def test_shorthand_fields_are_required_unless_they_say_otherwise():
    declared = {
        "query": "string",
        "top_k": {"type": "integer", "default": 5},
        "since": {"type": "string", "default": datetime.date(2026, 1, 2), "trim": False},
        "owner": {"type": "string", "default": None},
        "rows": {"type": "array", "required": False, "items": {"properties": {"name": "string"}}},
    }
    assert normalise(declared, role="input") == {
        "type": "object",
        "properties": {
            "query": TEXT,
            "top_k": {"type": "integer", "default": 5},
            "since": {"type": "string", "default": "2026-01-02", "trim": False},
            "owner": {"type": ["string", "null"], "default": None, "trim": True},
            "rows": {"type": "array", "items": {"type": "object", "properties": {"name": TEXT}, "required": ["name"]}},
        },
        "required": ["query"],
    }


@pytest.mark.parametrize("role", ["input", "output"])
@pytest.mark.parametrize(
    "declared",
    [
        {"type": "string", "description": "string"},
        {"type": {"type": "string"}, "properties": {"type": "object"}},
        {"type": "object", "name": "string"},
        {"properties": {"type": "array", "items": "string"}},
        {"required": "boolean", "items": {"type": "array"}},
    ],
)
def test_fields_may_bear_the_names_of_keywords(declared, role):
    assert normalise(declared, role=role)["required"] == list(declared)


def test_a_full_schema_means_what_it_says():
    full = {"type": "object", "properties": {"type": {"type": "string", "x-order": 1, "nullable": False}}}
    assert normalise(full, role="input") == normalise_full(full, role="input") == full
    assert normalise(None, role="input") == normalise({"type": "object"}, role="input") == full | {"properties": {}}
    assert normalise("string", role="output") == normalise({"type": "string"}, role="output") == {"type": "string"}
    assert normalise({"type": "array", "items": "string"}, role="output")["items"] == {"type": "string"}
    assert normalise({"enum": ["yes", "no"]}, role="output") == {"enum": ["yes", "no"]}


def nested(depth):
    return {"type": "array", "items": nested(depth - 1)} if depth else "string"


@pytest.mark.parametrize(
    ("declared", "path", "words"),
    [
        ({"q": "strng"}, "q", "'string'"),
        ({"q": {"type": "int"}}, "q.type", "'integer'"),
        ({"q": {"type": "array", "items": {"tpye": "string"}}}, "q.items.tpye", "'type'"),
        ({"q": {"type": "integer", "max": 3}}, "q.max", "'maximum'"),
        ({"q": {"description": "a city", "or a town": None}}, "q.or a town", "quotes"),
        ({"q": {"city": "string"}}, "q.city", "`properties`"),
        ({"q": None}, "q", "`string`"),
        ({"q": {"type": "integer", "minimum": "1"}}, "q.minimum", "not valid"),
        ({"q": {"type": "string", "pattern": "("}}, "q.pattern", "regular expression"),
        ({"q": {"type": "string", "default": 7}}, "q.default", "quotes"),
        ({"q": {"type": "string", "secret": "yes"}}, "q.secret", "true or false"),
        ({"q": {"type": "number", "maximum": float("inf")}}, "q.maximum", "not a JSON value"),
        ({"q": {"$ref": "https://example.com/q.json"}}, "q.$ref", "never fetched"),
        ({"$defs": {"city": {}}, "properties": {"q": {"$ref": "#/$defs/ctiy"}}}, "properties.q.$ref", "#/$defs/city"),
        ({"$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}}, "$defs.a.anyOf.0.$ref", "itself"),
        ({"type": "object", "properties": {"q": {"maxLenght": 3}}}, "properties.q.maxLenght", "'maxLength'"),
        ({"$schema": "x", "type": "array"}, "type", "must be an object"),
        ({1: "string"}, "1", "quotes"),
        (["query"], "", "mapping"),
        ({"q": nested(40)}, "q" + ".items" * 31, "nested"),
    ],
)
def test_a_mistake_is_placed_and_explained(declared, path, words):
    with pytest.raises(SchemaProblem) as caught:
        normalise(declared, role="input")
    assert caught.value.path == path
    assert words in f"{caught.value.cause} {caught.value.mend}"


def test_older_drafts_are_enforced_as_they_were_meant():
    declared = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "definitions": {"size": {"type": "number", "minimum": 0, "exclusiveMinimum": True}},
        "properties": {
            "pair": {"type": "array", "items": [{"$ref": "#/definitions/size"}], "additionalItems": False},
            "same": {"$ref": "#/properties/pair/items/0"},
        },
        "dependencies": {"same": ["pair"]},
    }
    check = ArgumentChecker(normalise_full(declared, role="input")).check
    assert check({"pair": ["1"], "same": "2"}).arguments == {"pair": [1], "same": 2}
    for wrong in ({"pair": [0]}, {"pair": [1, 1]}, {"same": 1}, {"pair": [1], "same": 0}):
        assert check(wrong).failure


class Node(pydantic.BaseModel):
    title: str
    children: list["Node"] = []


def test_a_recursive_model_has_its_parameters_at_the_top():
    schema = normalise_full(Node.model_json_schema(), role="input")
    assert schema["required"] == ["title"]
    checked = ArgumentChecker(schema).check({"title": "a", "children": [{"Title": 1}]})
    assert checked.arguments == {"title": "a", "children": [{"title": "1", "children": []}]}


def test_a_model_sees_no_extension_but_every_field():
    declared = {
        "title": {"type": "string", "title": "Title", "grounded": True, "description": "As listed"},
        "secret": {"type": "object", "secret": True, "default": {"trim": True}},
    }
    schema = normalise(declared, role="input")
    assert for_model(schema)["properties"] == {
        "title": {"type": "string", "description": "As listed (only from the user's words or earlier results)"},
        "secret": {"type": "object", "default": {"trim": True}},
    }
    assert schema == normalise(declared, role="input")


def test_the_returns_line_outlines_the_output():
    schema = normalise({"total": "number", "rows": {"items": {"enum": ["好", "bad"]}}}, role="output")
    assert returns_line(schema) == 'Returns: {total: number, rows: ["好" | "bad"]}'
    assert returns_line(None) == returns_line({"title": "Result"}) == ""
