"""Naming a model, and what each provider demands beyond its protocol."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace
from support.conversation import WEATHER, Conversation
from support.mock_provider import Raw, Turn

from skilldeck.core.errors import ModelError, SkilldeckError
from skilldeck.core.messages import Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.model import ModelOptions, Tool
from skilldeck.models import anthropic, chat, open_model
from skilldeck.models.providers import PROVIDERS

OSLO = ("get_weather", {"city": "Oslo"})


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("olama:qwen3", {}, "Did you mean 'ollama'"),
        ("gpt-5", {}, "provider:model"),
        ("ollama", {}, "ollama:qwen3"),
        ("openai:gpt-5", {}, "export OPENAI_API_KEY="),
        ("deepseek:deepseek-chat", {}, "export DEEPSEEK_API_KEY="),
        ("vllm:m", {"api_key_env": "UNSET_KEY"}, "export UNSET_KEY="),
        ("vllm:m", {"api_key_env": "sk-pasted"}, "not the name of an environment variable"),
        ("vllm:m", {"base_url": "localhost:8000"}, "not an HTTP URL"),
        ("vllm:m", {"headers": {"x": "a\nb"}}, "printable ASCII"),
        ("vllm:m", {"tool_protocol": "text", "recover_calls": False}, "Remove one of the two"),
    ],
)
def test_misuse_says_what_to_type(name, options, said):
    with pytest.raises(SkilldeckError, match=said) as raised:
        open_model(name, ModelOptions(**options))
    assert "sk-pasted" not in str(raised.value)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_provider_makes_a_round_trip_with_its_own_key(server, monkeypatch, provider):
    server.key = "its-key"
    monkeypatch.setenv(PROVIDERS[provider].key_variable, "its-key")
    server.add(Turn(calls=[OSLO]), "Sunny.")
    talk = Conversation(f"{provider}:owner/model:8b", server)
    talk.ask()
    assert (talk.give_results().text, server.requests[1]["model"]) == ("Sunny.", "owner/model:8b")


@pytest.mark.parametrize("provider", ["openai", "openai-chat", "anthropic"])
def test_the_url_comes_from_the_environment(server, monkeypatch, provider):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    server.add("Hi.")
    assert Conversation(f"{provider}:m").ask().text == "Hi."


def test_a_plug_in_adds_a_provider(tmp_path, monkeypatch):
    (tmp_path / "acme_models.py").write_text(
        "import types\nopen = lambda model, options: types.SimpleNamespace(name=model)"
    )
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[skilldeck.models]\nacme = acme_models:open\nbroken = acme_models:gone\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert open_model("acme:big", ModelOptions()).name == "acme:big"
    with pytest.raises(SkilldeckError, match="cannot be loaded"):
        open_model("broken:big", ModelOptions())


def test_importing_loads_no_adapter():
    code = "import sys, skilldeck.models; print({'httpx2', 'xllamacpp', 'numpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_qwen_is_offered_no_tool_named_search(server):
    server.add(lambda body: Turn(calls=[(body["tools"][0]["function"]["name"], {})]))
    assert Conversation("qwen:m", server, tools=[Tool("search", "Finds.", {})]).ask().calls[0].name == "search"
    assert server.requests[0]["tools"][0]["function"]["name"] != "search"


@pytest.mark.parametrize(("name", "field"), [("deepseek:m", "reasoning_content"), ("gemini:m", "thought_signature")])
def test_a_turn_from_elsewhere_gets_the_fields_that_a_provider_demands(server, name, field):
    server.add(Turn(calls=[OSLO]), "Sunny.")
    talk = Conversation("anthropic:m", server)
    talk.ask()
    talk.switch(name, server)
    talk.give_results()
    assert field in json.dumps(server.requests[1]["messages"][2])


def test_a_provider_gets_its_own_odd_ids_back(server):
    server.add(Turn(calls=[(*OSLO, "functions.get_weather:0")]), "Sunny.")
    talk = Conversation("kimi:m", server)
    talk.ask(), talk.give_results()
    assert server.requests[1]["messages"][-1]["tool_call_id"] == "functions.get_weather:0"


def test_anthropic_thinking_is_dropped_when_the_prefix_changes(server):
    server.add(Turn(calls=[OSLO], reasoning="Hm."), "Sunny.", "Again.")
    talk = Conversation("anthropic:m", server)
    talk.ask(), talk.give_results()
    talk.prefix = "another hand"
    talk.ask()
    assert ["Hm." in json.dumps(body) for body in server.requests] == [False, True, False]


def test_anthropic_blocks_go_back_in_their_order(server):
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "signed:"},
        {"type": "text", "text": "First."},
        {"type": "tool_use", "id": "a", "name": "get_weather", "input": {"city": "Oslo"}},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "Second."},
        {"type": "tool_use", "id": "b", "name": "get_weather", "input": {"city": "Pune"}},
    ]
    server.add(Raw({"content": blocks, "stop_reason": "tool_use"}), "Sunny.")
    talk = Conversation("anthropic:m", server)
    talk.ask(), talk.give_results(ok=False)
    body = server.requests[1]
    assert body["messages"][1]["content"] == blocks
    assert [block["is_error"] for block in body["messages"][2]["content"]] == [True, True]
    assert all("cache_control" in part[-1] for part in (body["system"], body["messages"][2]["content"]))


@pytest.mark.parametrize("stream", [True, False])
def test_anthropic_arguments_at_the_token_limit_do_not_run(server, stream):
    server.add(Turn(calls=[OSLO, ("get_weather", '{"city": "Pu' if stream else '{"city": "Pu"}')], finish="length"))
    assert [call.cut_off for call in Conversation("anthropic:m", server, stream=stream).ask().calls] == [False, True]


def test_responses_describes_the_whole_output_string(server):
    server.add("Hi.")
    schema = {"$ref": "#/$defs/day", "$defs": {"day": {"type": "string"}}}
    Conversation("openai:m", server, tools=[replace(WEATHER, output_schema=schema)]).ask()
    (tool,) = server.requests[0]["tools"]
    assert (tool["strict"], server.requests[0]["store"]) == (False, False)
    assert tool["output_schema"]["properties"]["result"] == {"$ref": "#/$defs/day"}
    assert tool["output_schema"]["$defs"] == schema["$defs"]


@pytest.mark.parametrize("shape", [chat, anthropic])
def test_the_pure_functions_read_what_they_write(shape):
    reply = Reply("Looking.", (ToolCall("a", "天气.now", '{"city":"长沙"}'),))
    _, assistant, _ = shape.wire_messages([UserMessage("?"), reply, ToolResult("a", "天气.now", "{}")])
    assert "天气" not in json.dumps(assistant, ensure_ascii=False)
    assert shape.parse_reply(assistant, ["天气.now"]) == reply


@pytest.mark.parametrize("name", ["openai:m", "openai-chat:m", "anthropic:m"])
def test_a_choice_at_the_root_of_a_schema_is_told_in_words(server, name):
    by_id = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    schema = WEATHER.parameters | {"oneOf": [{"$ref": "#/$defs/id"}, {"required": ["city"]}], "$defs": {"id": by_id}}
    server.add("Hi.")
    Conversation(name, server, tools=[replace(WEATHER, parameters=schema)]).ask()
    (tool,) = server.requests[0]["tools"]
    sent = tool.get("input_schema") or tool.get("function", tool)["parameters"]
    assert ("oneOf" in sent, "oneOf" in sent["description"], list(sent["properties"])) == (False, True, ["id", "city"])


def test_responses_keeps_the_phase_of_each_message_and_knows_an_unfinished_call(server):
    said = [("commentary", "Looking. "), ("final_answer", "One moment.")]
    output = [{"type": "message", "phase": phase, "content": [{"text": text}]} for phase, text in said]
    call = {"type": "function_call", "call_id": "a", "name": "get_weather", "arguments": "{}", "status": "incomplete"}
    server.add(Raw({"output": [*output, call]}), "Sunny.")
    talk = Conversation("openai:m", server)
    assert talk.ask().calls[0].cut_off
    talk.give_results(ok=False)
    assert [(item["phase"], item["content"]) for item in server.requests[1]["input"][1:3]] == said


def test_anthropic_thinking_that_was_cut_off_before_its_signature_is_not_sent_back(server):
    blocks = [{"type": "text", "text": "Well."}, {"type": "thinking", "thinking": "So", "signature": ""}]
    server.add(Raw({"content": blocks, "stop_reason": "max_tokens"}), "Sunny.")
    talk = Conversation("anthropic:m", server)
    talk.ask(), talk.ask("Go on.")
    assert server.requests[1]["messages"][1]["content"] == blocks[:1]


@pytest.mark.parametrize(
    ("error", "retryable"),
    [
        ({"type": "billing_error"}, False),
        ({"code": "misalignment_policy_violation"}, False),
        ({"code": 402}, False),
        ({"code": 502}, True),
        ({"type": "overloaded_error"}, True),
    ],
)
def test_an_error_within_a_stream_is_retried_only_if_it_may_pass(server, error, retryable):
    server.add(Raw(events=[{"error": error}]))
    with pytest.raises(ModelError) as caught:
        Conversation("openai:m", server).ask()
    assert caught.value.retryable is retryable
