"""Swagger 2.0, OpenAPI 3.2, lists in brackets, and ids with a slash."""

import json
from urllib.parse import unquote_plus

import pytest
from msgspec.structs import replace

from skilldeck.core.errors import ClientError
from skilldeck.kinds.openapi.kind import KIND
from skilldeck.kinds.openapi.request import _path

FORM = "application/x-www-form-urlencoded"
TEXTS = {"type": "array", "items": {"type": "string"}}


@pytest.fixture
def swagger(deck, service, tmp_path, monkeypatch):
    def listing(name, place, **more):
        return {"name": name, "in": place, **TEXTS, **more}

    pet = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string", "x-nullable": True}}}
    finding = [listing("a", "query"), listing("b", "query", collectionFormat="multi")]
    finding += [listing("c", "query", collectionFormat="pipes"), {"$ref": "#/parameters/limit"}]
    whole = {"name": "pet", "in": "body", "required": True, "schema": {"$ref": "#/definitions/Pet"}}
    description = {
        "swagger": "2.0",
        "info": {"title": "Pets"},
        "host": service.url.removeprefix("http://"),
        "basePath": "/echo",
        "schemes": ["http"],
        "securityDefinitions": {"login": {"type": "basic"}},
        "security": [{"login": []}],
        "definitions": {"Pet": pet},
        "parameters": {"limit": {"name": "limit", "in": "query", "type": "integer", "maximum": 9}},
        "responses": {"Echo": {"schema": {"type": "object", "properties": {"path": {"type": "string"}}}}},
        "paths": {
            "/pets": {
                "get": {"operationId": "find", "parameters": finding, "responses": {200: {"$ref": "#/responses/Echo"}}},
                "post": {"operationId": "create", "parameters": [whole]},
            },
            "/pets/{id}": {
                "parameters": [{"name": "id", "in": "path", "required": True, "type": "integer"}],
                "post": {"operationId": "tag", "parameters": [listing("tags", "formData", required=True)]},
            },
            "/photo": {
                "post": {"operationId": "photo", "parameters": [{"name": "f", "in": "formData", "type": "file"}]}
            },
            "/broken": {"get": {"parameters": [{"name": "nowhere"}]}},
        },
    }
    monkeypatch.setenv("SKILLDECK_AUTH_PETS_LOGIN", "mo:open-sesame")
    (tmp_path / "pets.json").write_text(json.dumps(description))
    assert [each.id for each in deck.add(tmp_path / "pets.json")] == ["find", "create", "tag", "photo"]
    return deck


def test_swagger_parameters_responses_and_credentials(swagger, service):
    found = swagger.call("find", {"a": ["x", "y"], "b": ["x", "y"], "c": ["x", "y"], "limit": "3"}).output
    assert (found["path"], unquote_plus(found["query"])) == ("/pets", "a=x,y&b=x&b=y&c=x|y&limit=3")
    assert service.requests[0].headers["authorization"] == "Basic bW86b3Blbi1zZXNhbWU="
    assert swagger.call("find", {"limit": 10}).error.kind == "invalid_arguments"
    assert list(swagger.get("find").output_schema["properties"]) == ["path"]


def test_swagger_bodies(swagger):
    assert swagger.call("create", {"name": None}).output["body"] == '{"name":null}'
    tagged = swagger.call("tag", {"id": 7, "tags": ["x", "y"]}).output
    assert (tagged["path"], unquote_plus(tagged["body"])) == ("/pets/7", "tags=x,y")
    assert 'name="f"; filename="f"' in swagger.call("photo", {"f": "pixels"}).output["body"]


def test_the_methods_query_strings_and_shared_media_types_of_3_2(deck, described):
    shared = {"$ref": "#/components/mediaTypes/Search"}
    whole = {"name": "filter", "in": "querystring", "content": {FORM: shared}}
    item = {
        "query": {"operationId": "search", "requestBody": {"content": {"application/json": shared}}},
        "additionalOperations": {"COPY": {"operationId": "copy", "parameters": [whole]}},
    }
    media = {"Search": {"schema": {"type": "object", "properties": {"words": TEXTS}}}}
    deck.add(described({"/x": item}, openapi="3.2.0", components={"mediaTypes": media}))
    assert [deck.get(name).effect for name in ("search", "copy")] == ["read", "write"]
    searched = deck.call("search", {"words": ["a"]}).output
    assert (searched["method"], searched["body"]) == ("QUERY", '{"words":["a"]}')
    copied = deck.call("copy", {"filter": {"words": ["a&b", "c"]}}).output
    assert (copied["method"], copied["query"]) == ("COPY", "words=a%26b&words=c")


def test_lists_go_in_brackets_where_the_style_is_deep(deck, described):
    deep = {"style": "deepObject", "explode": True}
    fields = {"expand": TEXTS, "plain": TEXTS, "items": {"type": "array"}}
    media = {"schema": {"type": "object", "properties": fields}, "encoding": {"expand": deep, "items": deep}}
    parameter = {"name": "with", "in": "query", "schema": TEXTS, **deep}
    operation = {"operationId": "op", "parameters": [parameter], "requestBody": {"content": {FORM: media}}}
    deck.add(described({"/x": {"post": operation}}))
    given = {"with": ["a", "b"], "expand": ["c"], "plain": ["d", "e"], "items": [{"price": 5, "taxes": ["f", "g"]}]}
    sent = deck.call("op", given).output
    assert unquote_plus(sent["query"]) == "with[]=a&with[]=b"
    items = "items[0][price]=5&items[0][taxes][]=f&items[0][taxes][]=g"
    assert unquote_plus(sent["body"]) == f"expand[]=c&plain=d&plain=e&{items}"


def test_a_slash_is_escaped_unless_it_spells_another_operation(deck, described, service):
    paths = {"/projects/{id}": {"get": {"operationId": "op"}}, "/projects/{key}/secrets/": {"get": {}}}
    deck.add(described(paths), operations=["op"])
    for other in ("7/secrets", "7//Secrets/", "7/secrets;x"):
        assert "another operation" in deck.call("op", {"id": other}).error.message
    assert service.requests == []
    assert deck.call("op", {"id": "group/tool"}).output["path"] == "/projects/group%2Ftool"

    stored_earlier = replace(KIND.body(deck.get("op")), takes_slashes=False, lookalikes=())
    with pytest.raises(ClientError, match="added again"):
        _path(stored_earlier, {"id": "7/secrets"})


def with_query(schema):
    return {"/x": {"get": {"operationId": "find", "parameters": [{"name": "q", "in": "query", "schema": schema}]}}}


@pytest.mark.parametrize(
    ("schema", "value", "query"),
    [
        ({"type": "object"}, {"page": 1, "sort": ["a", "b"]}, "page=1&sort=a&sort=b"),
        ({"type": "string", "enum": [1, 2]}, "1", "q=1"),
        ({"type": "integer", "enum": ["1", "2"]}, 1, "q=1"),
        ({**TEXTS, "enum": ["a", "b"]}, ["a", "b"], "q=a&q=b"),
        ({"type": "Int", "maximum": "100"}, 7, "q=7"),
        ({"type": "array", "items": None}, [7], "q=7"),
    ],
)
def test_a_query_is_sent_as_its_description_meant(deck, described, schema, value, query):
    deck.add(described(with_query(schema)))
    assert deck.call("find", {"q": value}).output["query"] == query


def test_an_object_in_a_multipart_body_is_labelled_as_json(deck, described):
    body = {"content": {"multipart/form-data": {"schema": {"properties": {"meta": {"type": "object"}}}}}}
    deck.add(described({"/x": {"post": {"operationId": "send", "requestBody": body}}}))
    sent = deck.call("send", {"meta": {"a": 1}}).output["body"]
    assert 'name="meta"\r\nContent-Type: application/json\r\n\r\n{"a":1}' in sent


@pytest.mark.parametrize(("kind", "value"), [("mislabelled", {"id": 1}), ("empty", None)])
def test_a_response_need_not_be_quite_as_described(deck, described, service, kind, value):
    responses = {"200": {"content": {"application/json": {"schema": {"type": "object"}}}}}
    paths = {"/file/{kind}": {"get": {"operationId": "fetch", "responses": responses}}}
    deck.add(described(paths, servers=[{"url": service.url}]))
    run = deck.call("fetch", {"kind": kind})
    assert (run.status, run.output) == ("done", value)
