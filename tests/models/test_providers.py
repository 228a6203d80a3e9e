"""Naming a model, and what each provider demands beyond its protocol."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace
from support.conversation import WEATHER, Conversation
from support.mock_provider import Raw, Turn, error

from skilldeck.core.errors import ModelError, SkilldeckError
from skilldeck.core.messages import Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.core.model import ContextOverflow, ModelOptions, Tool
from skilldeck.models import access, anthropic, chat
from skilldeck.models.opening import open_model
from skilldeck.models.providers import PROVIDERS
from skilldeck.models.schemas import is_strict

OSLO = ("get_weather", {"city": "Oslo"})


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("olama:qwen3", {}, "Did you mean 'ollama'"),
        ("gpt-6.1-sol", {}, "provider:model"),
        ("ollama", {}, "ollama:qwen3"),
        ("openai:gpt-6.1-sol", {}, "export OPENAI_API_KEY="),
        ("deepseek:deepseek-flash", {}, "export DEEPSEEK_API_KEY="),
        ("azure:m", {}, "Set AZURE_OPENAI_ENDPOINT"),
        ("azure:m", {"base_url": "https://mine.openai.azure.com"}, "export AZURE_OPENAI_API_KEY="),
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
    named = {"api_key_env": PROVIDERS[provider].key_variable} if PROVIDERS[provider].lends_its_name else {}
    talk = Conversation(f"{provider}:owner/model:8b", server, **named)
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
    code = "import sys, skilldeck.models.opening; print({'httpx2', 'xllamacpp', 'numpy'} & sys.modules.keys())"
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


@pytest.mark.parametrize(
    "change",
    [
        lambda talk: setattr(talk, "system", "Be long."),
        lambda talk: setattr(talk, "tools", (replace(WEATHER, description="Weather."),)),
        lambda talk: talk.messages.insert(0, UserMessage("A message that came meanwhile.")),
    ],
)
def test_anthropic_thinking_is_dropped_once_anything_before_it_changes(server, change):
    server.add(Turn(calls=[OSLO], reasoning="Hm."), "Sunny.", Turn("Again.", reasoning="Anew."), "Yes.")
    talk = Conversation("anthropic:m", server)
    talk.ask(), talk.give_results()
    change(talk)
    talk.ask(), talk.ask()
    assert ["Hm." in json.dumps(body) for body in server.requests] == [False, True, False, False]
    assert "Anew." in json.dumps(server.requests[-1])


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
    assert is_strict(tool["output_schema"])


CLOSED = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"], "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        (CLOSED, True),
        ({"type": "array", "items": CLOSED}, True),
        (CLOSED | {"required": []}, False),
        (CLOSED | {"additionalProperties": True}, False),
        ({"type": "array", "items": {"type": "object"}}, False),
        ({"type": "array"}, False),
        ({"allOf": [CLOSED]}, False),
    ],
)
def test_responses_gets_an_output_schema_only_if_it_is_strict_and_true(server, schema, sent):
    server.add(Turn(calls=[OSLO]), "It failed.")
    talk = Conversation("openai:m", server, tools=[replace(WEATHER, output_schema=schema)])
    talk.ask(), talk.give_results('{"ok":false}', ok=False)
    first, second = (body["tools"][0] for body in server.requests)
    assert ("output_schema" in first, "Returns" in first["description"]) == (sent, not sent)
    assert "output_schema" not in second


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


def test_anthropic_gets_keys_that_it_accepts_and_the_skill_gets_its_own(server):
    place = {"type": "object", "properties": {"城市": {"type": "string"}}, "required": ["城市"]}
    schema = {"type": "object", "properties": {"page[size]": {"type": "number"}, "地点": place, "q": {}}}

    def call_it(body):
        properties = body["tools"][0]["input_schema"]["properties"]
        size, where, plain = properties
        [city] = properties[where]["required"]
        assert (plain, properties[where]["properties"][city]["description"]) == ("q", "城市")
        return Turn(calls=[("find", {size: 2, where: {city: "长沙"}, "q": f'"{size}":'})])

    server.add(call_it, "Done.")
    talk = Conversation("anthropic:m", server, tools=[Tool("find", "Finds.", schema)])
    arguments = json.loads(talk.ask().calls[0].arguments)
    assert (arguments["page[size]"], arguments["地点"], arguments["q"][:10]) == (2, {"城市": "长沙"}, '"page_size')
    talk.give_results()
    body = server.requests[1]
    assert body["messages"][1]["content"][0]["input"].keys() == body["tools"][0]["input_schema"]["properties"].keys()


def test_kimi_gets_no_type_beside_any_of(server):
    server.add("Hi.")
    day = {"type": "string", "anyOf": [{"format": "date"}, {"const": "today"}]}
    Conversation("kimi:m", server, tools=[Tool("find", "Finds.", {"properties": {"day": day}})]).ask()
    sent = server.requests[0]["tools"][0]["function"]["parameters"]["properties"]["day"]
    assert sent == {"anyOf": [{"format": "date", "type": "string"}, {"const": "today", "type": "string"}]}


@pytest.mark.parametrize("provider", ["openai-chat", "openrouter"])
def test_one_model_s_reasoning_does_not_go_to_another_behind_the_same_prefix(server, provider):
    server.add(Turn(calls=[OSLO], reasoning="Private."), "Sunny.")
    talk = Conversation(f"{provider}:glm", server)
    talk.ask()
    talk.switch(f"{provider}:mistral", server)
    talk.give_results()
    assert "Private." not in json.dumps(server.requests[1])


@pytest.mark.parametrize(
    ("provider", "base_url", "goes"),
    [
        ("openai-chat", "https://api.groq.example/v1", False),
        ("openai-chat", "http://127.0.0.1:1/v1", False),
        ("openai", "https://eu.api.openai.com/v1", True),
        ("openai", "https://api.openai.com.example/v1", False),
        ("anthropic", "https://api.deepseek.com/anthropic", False),
        ("deepseek", "https://another.example/v1", False),
        ("qwen", "https://dashscope-us.aliyuncs.com/compatible-mode/v1", True),
        ("kimi", "https://api.moonshot.ai/v1", True),
        ("vllm", "http://gpu.example/v1", True),
    ],
)
def test_a_vendor_s_key_goes_to_another_host_only_when_it_is_named(monkeypatch, provider, base_url, goes):
    """Nothing is sent."""
    row = PROVIDERS[provider]
    monkeypatch.setenv(row.key_variable, "its-key")

    def key(**options):
        options = ModelOptions(base_url=base_url, **options)
        return access.credential("m", row, options, access.address("m", row, options, "/responses")).key

    assert (key(), key(api_key_env=row.key_variable)) == ("its-key" * goes, "its-key")


@pytest.mark.parametrize(
    ("provider", "variable", "value", "url"),
    [
        ("azure", "AZURE_OPENAI_ENDPOINT", "https://a.openai.azure.com/", "https://a.openai.azure.com/openai/v1/x"),
        ("bedrock", "AWS_REGION", "eu-west-1", "https://bedrock-mantle.eu-west-1.api.aws/anthropic/x"),
    ],
)
def test_a_cloud_s_address_is_made_from_its_usual_variable(monkeypatch, provider, variable, value, url):
    monkeypatch.setenv(variable, value)
    assert access.address("m", PROVIDERS[provider], ModelOptions(), "/x") == url


def ended(reason, **more):
    return Raw({"choices": [{"message": {"content": "The first half"}, "finish_reason": reason}], **more})


@pytest.mark.parametrize(
    ("name", "response"),
    [
        ("gemini:m", ended("function_call_filter: MALFORMED_FUNCTION_CALL")),
        ("vllm:m", ended("something_new")),
        ("minimax:m", ended("stop", base_resp={"status_code": 1002, "status_msg": "rate limit"})),
        ("anthropic:m", Raw({"content": "The first half", "stop_reason": "something_new"})),
        ("openai:m", Raw({"output": [], "status": "in_progress"})),
    ],
)
def test_an_unknown_end_is_no_clean_one(server, name, response):
    server.add(response)
    with pytest.raises(ModelError) as raised:
        Conversation(name, server).ask()
    assert raised.value.retryable


@pytest.mark.parametrize("reason", ["sensitive", "content_filter: PROHIBITED_CONTENT", "SAFETY"])
def test_a_filter_s_stop_is_a_refusal(server, reason):
    server.add(ended(reason))
    assert Conversation("zhipu:m", server).ask().finish == "refusal"


@pytest.mark.parametrize("code", [1004, 1008, 2013, 2049])
def test_minimax_is_not_asked_again_after_a_wrong_key_or_request(server, code):
    server.add(Raw({"base_resp": {"status_code": code, "status_msg": "its reason"}}))
    with pytest.raises(ModelError, match="its reason") as raised:
        Conversation("minimax:m", server).ask()
    assert not raised.value.retryable


def test_gemini_s_wait_is_read_from_its_error(server):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "45.5s"}]
    server.add(Raw([{"error": {"code": 429, "message": "Slow down.", "details": details}}], 429))
    with pytest.raises(ModelError) as raised:
        Conversation("gemini:m", server).ask()
    assert (raised.value.retryable, raised.value.retry_after) == (True, 45.5)


def test_what_openai_writes_to_its_cache_is_counted(server):
    details = {"cached_tokens": 60, "cache_write_tokens": 30}
    server.add(ended("stop", usage={"prompt_tokens": 100, "completion_tokens": 3, "prompt_tokens_details": details}))
    server.add(Raw({"output": [], "usage": {"input_tokens": 100, "output_tokens": 3, "input_tokens_details": details}}))
    for name in ("openai-chat:m", "openai:m"):
        assert Conversation(name, server).ask().usage == Usage(100, 3, 60, 30)


def test_a_model_that_never_caches_instructions_gets_them_as_its_first_message(server):
    server.add("Hi.")
    talk = Conversation("openai:gpt-6.2-sol", server)
    talk.ask()
    assert "instructions" not in server.requests[0]
    assert server.requests[0]["input"][0] == {"role": "developer", "content": talk.system}


def test_azure_is_sent_pdfs_only_in_responses(server):
    names = ("azure:m", "azure-chat:m")
    assert ["application/pdf" in Conversation(name, server).model.sees for name in names] == [True, False]


def test_thinking_that_is_only_in_the_total_is_counted(server):
    server.add(ended("stop", usage={"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 113}))
    assert Conversation("gemini:m", server).ask().usage.output_tokens == 103


@pytest.mark.parametrize(
    ("response", "window"),
    [
        (error(400, "This model's maximum context length is 40960 tokens. However, you requested 50000"), 40960),
        (error(400, "prompt is too long: 213462 tokens > 200000 maximum"), 200000),
        (error(400, "The input token count (2000) exceeds the maximum number of tokens allowed (1024)."), 1024),
        (error(400, "The request exceeds the maximum number of tokens allowed (1048576)."), 1048576),
        (error(400, "request (600 tokens) exceeds the available context size (512 tokens)"), 512),
        (error(400, "Range of input length should be [1, 30720]"), 30720),
        (error(500, "the input length exceeds the context length"), None),
        (error(413), None),
        (Raw(events=[{"error": {"code": "context_length_exceeded", "message": "No."}}]), None),
        (ended("model_context_window_exceeded"), None),
    ],
)
def test_an_overflow_is_known_in_each_server_s_words(server, response, window):
    server.add(response)
    with pytest.raises(ContextOverflow) as raised:
        Conversation("vllm:m", server).ask()
    assert (raised.value.window, raised.value.retryable) == (window, False)


@pytest.mark.parametrize("pieces", [["So", " it", " is."], ["So", "So it", "So it is."]])
def test_minimax_reasoning_goes_back_once_however_it_was_streamed(server, pieces):
    deltas = [{"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": piece}]} for piece in pieces]
    server.add(Raw(events=[*({"choices": [{"delta": delta}]} for delta in deltas), "[DONE]"]), "Yes.")
    talk = Conversation("minimax:m", server)
    assert talk.ask().reasoning == "So it is."
    talk.ask()
    assert server.requests[1]["messages"][2]["reasoning_details"][0]["text"] == "So it is."
    assert server.requests[1]["reasoning_split"]
