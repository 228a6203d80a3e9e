import copy
import json
from contextlib import suppress
from urllib.parse import unquote

import pytest
from support.commands import write

from skilldeck import SkilldeckError
from skilldeck.kinds.openapi.reader import read_openapi

LIST, OBJECT = ["a", "b"], {"r": 1, "g": 2}


def posting(schema, media_type="application/json", **more):
    body = {"required": True, "content": {media_type: {"schema": schema}}}
    return {"/x": {"post": {"operationId": "op", "requestBody": body, **more}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    ("place", "style", "explode", "value", "sent"),
    [
        ("query", "form", True, LIST, "c=a&c=b"),
        ("query", "form", False, LIST, "c=a,b"),
        ("query", "form", True, OBJECT, "r=1&g=2"),
        ("query", "form", False, OBJECT, "c=r,1,g,2"),
        ("query", "spaceDelimited", False, LIST, "c=a b"),
        ("query", "pipeDelimited", False, LIST, "c=a|b"),
        ("query", "deepObject", True, OBJECT, "c[r]=1&c[g]=2"),
        ("path", "simple", False, LIST, "/x/a,b"),
        ("path", "simple", True, OBJECT, "/x/r=1,g=2"),
        ("path", "label", True, LIST, "/x/.a.b"),
        ("path", "matrix", True, LIST, "/x/;c=a;c=b"),
        ("path", "matrix", False, OBJECT, "/x/;c=r,1,g,2"),
        ("header", "simple", False, LIST, "a,b"),
    ],
)
def test_parameter_styles(deck, described, place, style, explode, value, sent):
    parameter = {"name": "c", "in": place, "style": style, "explode": explode, "schema": {}}
    [added] = deck.add(described({"/x/{c}" if place == "path" else "/x": {"get": {"parameters": [parameter]}}}))
    echoed = deck.call(added.id, {"c": value}).output
    assert unquote(echoed["headers"]["c"] if place == "header" else echoed[place]) == sent


def test_a_yaml_description_in_several_files(deck, service, tmp_path):
    files = {
        "api.yaml": f"""
            openapi: 3.0.3
            info: {{title: 宠物商店}}
            servers:
              - url: "{service.url}/{{root}}"
                variables: {{root: {{default: echo}}}}
            x-skilldeck: {{permissions: [pets]}}
            paths:
              /pets/{{id}}:
                parameters:
                  - $ref: "#/components/parameters/Id"
                post:
                  summary: 修改宠物
                  x-skilldeck: {{effect: idempotent}}
                  parameters:
                    - {{name: id, in: query, schema: {{type: string}}}}
                    - {{name: Host, in: header, schema: {{type: string}}}}
                  requestBody:
                    required: true
                    content:
                      application/json:
                        schema:
                          $ref: parts/pet.yaml
                  responses:
                    200: {{description: ok}}
            components:
              parameters:
                Id: {{name: id, in: path, schema: {{type: integer}}}}
        """,
        "parts/pet.yaml": """
            allOf:
              - $ref: "base.yaml#/Named"
              - required: [created]
                properties:
                  created: {type: string, readOnly: true}
                  age: {type: number, minimum: 0, exclusiveMinimum: true, default: 1}
                  kind: {type: string, enum: [cat], nullable: true}
        """,
        "parts/base.yaml": "Named: {required: [name], properties: {name: {$ref: '#/Name'}}}\nName: {type: string}",
    }
    deck.add(write(tmp_path, files) / "api.yaml")
    skill = deck.get("post_pets_id")
    assert (skill.description, skill.effect, skill.permissions, skill.origin.line()) == (
        "修改宠物",
        "idempotent",
        ("pets",),
        11,
    )
    assert set(skill.input_schema["properties"]) == {"id", "id_query", "name", "age", "kind"}

    def call(**arguments):
        return deck.call(skill.id, {"id": 7, "name": "咪", **arguments}, grants=["pets"])

    echoed = call(id_query="q", kind=None).output
    assert (echoed["path"], echoed["query"], json.loads(echoed["body"])) == (
        "/pets/7",
        "id=q",
        {"name": "咪", "kind": None},
    )
    assert call(age=0).error.kind == "invalid_arguments"


@pytest.mark.parametrize(
    ("schema", "media_type", "arguments", "sent"),
    [
        ({"type": "string", "pattern": "^(?:{a)\\Z"}, "application/json", {"body": "a"}, '"a"'),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, "application/json", {"body": 1}, "1"),
        ({"type": "array"}, "application/json", {"body": [1]}, "[1]"),
        ({"type": "object"}, "application/merge-patch+json", {"body": {"a": 1}}, '{"a":1}'),
        ({"properties": {"a": {}}, "additionalProperties": True}, "*/*", {"b": 2}, '{"b":2}'),
        ({"properties": {"a": {}}}, "application/json", {}, "{}"),
        ({"properties": {"a": {}}}, "application/x-www-form-urlencoded", {"a": {"b": [1, 2]}}, "a[b][]=1&a[b][]=2"),
        ({"type": "object"}, "application/xml", {"body": "<a/>"}, "<a/>"),
    ],
)
def test_kinds_of_body(deck, described, schema, media_type, arguments, sent):
    deck.add(described(posting(schema, media_type)))
    echoed = deck.call("op", arguments).output
    assert (unquote(echoed["body"]), echoed["headers"]["content-type"]) == (
        sent,
        media_type.replace("*/*", "application/json"),
    )


def test_a_service_that_declares_no_security_can_still_be_sent_a_credential(deck, described, service, monkeypatch):
    monkeypatch.setenv("HUB_AUTH", "token 0123456789")
    deck.add(described({"/x": {"get": {}}}), credentials={"Authorization": "HUB_AUTH"})
    assert deck.call("get_x").output["headers"]["authorization"] == "***"
    assert service.requests[0].headers["authorization"] == "token 0123456789"


def test_a_response_is_held_to_its_types_and_no_more(deck, described):
    def outcome(schema):
        deck.add(described(posting({}, responses={"200": {"content": {"application/json": {"schema": schema}}}})))
        return deck.call("op", {"body": 1}).status

    assert (
        outcome({"type": "object", "required": ["gone"], "properties": {"path": {"type": "string", "enum": ["a"]}}})
        == "done"
    )
    assert outcome({"type": "object", "properties": {"path": {"type": "integer"}}}) == "failed"


def test_schemas_that_all_refer_to_each_other_stay_small(deck, described):
    schemas = {
        f"S{at}": {"type": "object", "properties": {f"p{step}": ref(f"S{(at * 7 + step) % 2000}") for step in range(8)}}
        for at in range(2000)
    }
    responses = {"200": {"content": {"application/json": {"schema": ref("S1")}}}}
    deck.add(described(posting(ref("S0"), responses=responses), components={"schemas": schemas}))
    skill = deck.get("op")
    assert len(json.dumps([skill.input_schema, skill.output_schema])) < 50_000
    assert deck.call("op", {"p1": {"p2": {}}}).status == "done"
    assert deck.call("op", {"p1": {"p2": 3}}).error.kind == "invalid_arguments"


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (ref("Nothing"), "points to nothing"),
        (ref("Loop"), "back to itself"),
        ({"$ref": "../outside.json"}, "never fetched"),
        ({"$ref": "{url}/echo/schema.json"}, "never fetched"),
        ({"type": "array", "minItems": "many"}, "not valid JSON Schema"),
    ],
)
def test_a_bad_operation_blocks_no_other(deck, described, service, caplog, schema, cause):
    paths = posting(json.loads(json.dumps(schema).replace("{url}", service.url))) | {"/ok": {"get": {}}}
    file = described(paths, components={"schemas": {"Loop": ref("Loop")}})
    assert [each.id for each in deck.add(file)] == ["get_ok"]
    assert ("Skipped POST /x" in caplog.text, cause in caplog.text, service.requests) == (True, True, [])
    with pytest.raises(SkilldeckError, match=cause):
        deck.add(file, operations=["op"])


@pytest.mark.parametrize(
    ("more", "options", "said"),
    [
        ({"openapi": "2.0"}, {}, "only OpenAPI 3"),
        ({"servers": [{"url": "/v1"}]}, {}, "--base-url"),
        ({}, {"base_url": "localhost:8000"}, "not a complete http"),
        ({}, {"base_url": "http://me:secret@localhost"}, "may hold no credentials"),
        ({}, {"tags": ["pet"]}, "Did you mean 'pets'"),
        ({}, {"operations": ["opp"]}, "Did you mean 'op'"),
        ({}, {"trust": ["x"]}, "does not apply"),
        ({"x-skilldeck": {"aproval": True}}, {}, "Did you mean 'approval'"),
    ],
)
def test_misuse(deck, described, more, options, said):
    with pytest.raises(SkilldeckError, match=said):
        deck.add(described(posting({}, tags=["pets"]), **more), **options)


def test_an_edited_file_is_a_new_version_but_another_api_does_not_take_an_id(deck, described):
    deck.add(described(posting({})))
    assert deck.add(described(posting({}, summary="Edited")))[0].change == "added"
    assert deck.add(described(posting({}), info={"title": "Another"}))[0].change == "review"


def test_a_wrong_value_anywhere_is_a_message_and_never_a_crash(service, tmp_path):
    whole = service.app.openapi()
    paths = {"/orders": whole["paths"]["/orders"], "/s": whole["paths"]["/secured/header"]}
    components = whole["components"] | {
        "schemas": {name: whole["components"]["schemas"][name] for name in ("Order", "Line")}
    }
    sound = whole | {"paths": paths, "components": components, "servers": [{"url": service.url}]}
    file, read = tmp_path / "api.json", 0

    def places(node, path=()):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
            yield path, key
            yield from places(child, (*path, key))

    for path, key in places(sound):
        for wrong in (None, 7, "x", [[]], {"a": []}):
            holder = broken = copy.deepcopy(sound)
            for step in path:
                holder = holder[step]
            holder[key] = wrong
            file.write_text(json.dumps(broken))
            with suppress(SkilldeckError):
                read += len(read_openapi(file).definitions)
    assert read > 500


def test_a_parameter_with_a_read_only_schema_is_kept(deck, described):
    paths = {
        "/u/{id}": {"get": {"operationId": "op", "parameters": [{"name": "id", "in": "path", "schema": ref("Id")}]}}
    }
    deck.add(described(paths, components={"schemas": {"Id": {"type": "integer", "readOnly": True}}}))
    assert deck.get("op").input_schema["properties"] == {"id": {"type": "integer"}}
    assert deck.call("op", {"id": 7}).output["path"] == "/u/7"


@pytest.mark.parametrize(
    "item",
    [
        {"allOf": [ref("Base"), {"required": ["id", "name"]}]},
        {"allOf": [ref("Base")], "required": ["id", "name"]},
        {"allOf": [ref("Needs"), {"allOf": [ref("Base")]}]},
    ],
)
def test_a_read_only_field_is_not_required_across_all_of(deck, described, item):
    schemas = {
        "Base": {"type": "object", "properties": {"id": {"type": "integer", "readOnly": True}, "name": {}}},
        "Needs": {"required": ["id", "name"], "properties": {"child": {"allOf": [ref("Needs"), ref("Base")]}}},
    }
    deck.add(described(posting({"type": "array", "items": item}), components={"schemas": schemas}))
    assert json.loads(deck.call("op", {"body": [{"name": "x"}]}).output["body"]) == [{"name": "x"}]
    assert deck.call("op", {"body": [{}]}).error.kind == "invalid_arguments"
