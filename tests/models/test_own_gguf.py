"""A user's own GGUF. llama.cpp really loads each file and renders its template; the weights are a few zeros."""

import asyncio

import pytest
from support.conversation import WEATHER
from support.llama_server import TOOL_TEMPLATE
from support.mock_provider import Turn

from skilldeck.core.messages import Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.model import ContextOverflow, ModelOptions, ModelRequest
from skilldeck.models.opening import open_model

gguf, numpy = pytest.importorskip("gguf"), pytest.importorskip("numpy")
pytest.importorskip("xllamacpp")

from skilldeck.models.local.server import Server  # noqa: E402
from skilldeck.models.local.template import BoundedThinking  # noqa: E402

DROPS_CALLS = TOOL_TEMPLATE.replace("message.tool_calls or []", "[]")
ROUND = (
    UserMessage("Weather?"),
    Reply(calls=(ToolCall("a", "get_weather", '{"city": "Oslo"}'),)),
    ToolResult("a", "get_weather", "sunny"),
)


def write_tiny_gguf(path, template):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(2048)
    writer.add_embedding_length(32)
    writer.add_feed_forward_length(32)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([2, 3, 3, *[6] * 256])
    writer.add_chat_template(template)
    shapes = {"token_embd": (len(tokens), 32), "output_norm": 32, "blk.0.attn_norm": 32, "blk.0.ffn_norm": 32}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        shapes[f"blk.0.{name}"] = (32, 32)
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", numpy.zeros(shape, numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("template", [TOOL_TEMPLATE, DROPS_CALLS], ids=["keeps calls", "drops calls"])
def test_the_model_is_shown_its_own_calls_whatever_the_template(tmp_path, monkeypatch, template):
    monkeypatch.setenv("SKILLDECK_CACHE", str(tmp_path))
    prompts = []
    endpoint_of = Server.endpoint

    def watched(server, path):
        endpoint = endpoint_of(server, path)
        post = endpoint.post
        endpoint.post = lambda body, reader: prompts.append(server.prompt_for(body)) or post(body, reader)
        return endpoint

    monkeypatch.setattr(Server, "endpoint", watched)
    options = ModelOptions(context_tokens=2048, max_output_tokens=1, threads=1, extra_body={"temperature": 0})
    model = open_model(f"local:{write_tiny_gguf(tmp_path / 'tiny.gguf', template)}", options)

    async def scenario():
        try:
            reply = await model.reply(ModelRequest("", ROUND, (WEATHER,)), print)
            with pytest.raises(ContextOverflow) as raised:
                await model.reply(ModelRequest("", (UserMessage("word " * 600),)), print)
            return reply, raised.value.window
        finally:
            await model.close()

    reply, window = asyncio.run(scenario())
    assert all(text in prompts[0] for text in ("Current weather", "Oslo", "sunny"))
    assert (bool(reply.notes), window) == (template == DROPS_CALLS, 2048)


@pytest.mark.parametrize("spent", [Turn(reasoning="Hm", finish="length"), Turn("<think>Hm", finish="length")])
def test_thinking_that_uses_up_the_limit_is_turned_off(server, spent):
    def asked(**extra):
        return open_model("vllm:m", ModelOptions(base_url=server.url, extra_body=extra))

    server.add(spent, "Sunny.", "Again.")
    model = BoundedThinking(asked(), asked(think=False))
    first, second = (asyncio.run(model.reply(ModelRequest("", ROUND), print)) for _ in range(2))
    assert (first.text, first.usage.output_tokens, second.text) == ("Sunny.", 10, "Again.")
    assert "thinking used up" in first.notes[0]
    assert [body.get("think") for body in server.requests] == [None, False, False]
