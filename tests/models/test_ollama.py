"""Ollama's own route."""

import json

import pytest
from support import provider_protocols
from support.conversation import Conversation
from support.mock_provider import Raw, Turn

from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Usage
from skilldeck.core.model import ContextOverflow, Tool

OSLO = ("get_weather", {"city": "Oslo"})


@pytest.mark.parametrize("stream", [True, False])
def test_a_round_trip_sets_the_window_and_forbids_cutting(server, stream):
    server.add(Turn(calls=[OSLO, ("get_weather", {"city": "长沙"})], reasoning="Two cities."), "Sunny,\u2028and warm.")
    talk = Conversation("ollama:qwen3", server, stream=stream)
    first = talk.ask()
    assert [(json.loads(call.arguments)["city"], call.repairs) for call in first.calls] == [("Oslo", ()), ("长沙", ())]
    assert (first.reasoning, first.usage) == ("Two cities.", Usage(10, 5))
    assert talk.give_results().text == "".join(talk.shown) == "Sunny,\u2028and warm."
    body = server.requests[1]
    assert (server.paths[1], body["options"], body["truncate"]) == ("/api/chat", {"num_ctx": 16384}, False)
    assert (body["messages"][2]["thinking"], body["messages"][3]["tool_name"]) == ("Two cities.", "get_weather")


def test_options_go_where_this_route_has_them(server):
    server.add("Hi.")
    extra = {"temperature": 0.2, "reasoning_effort": "none", "keep_alive": "1h", "options": {"top_k": 5}}
    talk = Conversation("ollama:qwen3", server, context_tokens=8000, max_output_tokens=99, extra_body=extra)
    talk.ask()
    body = server.requests[0]
    assert body["options"] == {"num_ctx": 8000, "num_predict": 99, "temperature": 0.2, "top_k": 5}
    assert (body["think"], body["keep_alive"], talk.model.context_tokens) == (False, "1h", 8000)


def test_cached_tokens_are_counted(server):
    counts = {"prompt_eval_count": 90, "prompt_eval_cached_count": 70, "eval_count": 2}
    server.add(Raw({"message": {"content": "Hi."}, "done": True, **counts}))
    assert Conversation("ollama:qwen3", server).ask().usage == Usage(90, 2, 70)


def test_a_schema_is_sent_in_the_keywords_that_ollama_keeps(server):
    node = {"type": "object", "properties": {"on": {"type": "string", "format": "date"}, "next": {"$ref": "#/$defs/n"}}}
    count = {"type": "integer", "description": "How many.", "maximum": 9, "default": 1}
    properties = {"first": {"$ref": "#/$defs/n"}, "count": count, "kind": {"oneOf": [{"const": "a"}, {"type": "null"}]}}
    server.add("Hi.")
    Conversation("ollama:m", server, tools=[Tool("ship", "", {"properties": properties, "$defs": {"n": node}})]).ask()
    on = {"type": "string", "description": '(format: "date")'}
    assert server.requests[0]["tools"][0]["function"]["parameters"]["properties"] == {
        "first": {"type": "object", "properties": {"on": on, "next": {"type": "object"}}},
        "count": {"type": "integer", "description": "How many. (maximum: 9, default: 1)"},
        "kind": {"anyOf": [{"enum": ["a"]}, {"type": "null"}]},
    }


def test_a_gateway_that_serves_only_v1_is_kept_within_ollama_s_own_window(server, monkeypatch):
    monkeypatch.delitem(provider_protocols.BY_PATH, "/api/chat")
    server.add("Hi.")
    talk = Conversation("ollama:qwen3", server)
    assert (talk.ask().text, server.paths[-1], talk.model.context_tokens) == ("Hi.", "/v1/chat/completions", 4096)
    with pytest.raises(ContextOverflow):
        Conversation("ollama:qwen3", server).ask("word " * 4000)


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (Raw({"error": "model 'qwen3' not found"}, 404), "not found"),
        (Raw(b'{"error": "the runner stopped"}\n', headers={"content-type": "application/x-ndjson"}), "runner stopped"),
        (Raw({"message": {"content": "Half"}, "done": False}, headers={"content-type": "application/x-ndjson"}), "end"),
    ],
)
def test_a_failure_is_reported(server, response, said):
    server.add(response)
    with pytest.raises(ModelError, match=said):
        Conversation("ollama:qwen3", server).ask()
    assert server.paths == ["/api/chat"]
