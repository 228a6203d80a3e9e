"""The real OpenAI and MCP SDKs against the service."""

import asyncio

import httpx2
import openai
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from skilldeck.core.messages import Reply, UserMessage


@pytest.fixture
def chat(shop):
    key = shop.token("ann", grants=["orders.refund"]).secret
    with openai.OpenAI(base_url=f"{shop.url}/v1", api_key=key, _strict_response_validation=True) as client:
        yield client


def ask(chat, text, **options):
    return chat.chat.completions.create(model="skilldeck", messages=[{"role": "user", "content": text}], **options)


def test_a_chat_client_gains_the_skills(shop, chat):
    assert [model.id for model in chat.models.list()] == ["skilldeck", "test:shop"]
    answer = ask(chat, "Where is A-17?", temperature=0.2, user="mallory")
    [choice] = answer.choices
    assert "in transit" in choice.message.content and choice.finish_reason == "stop" and not choice.message.tool_calls
    assert (answer.model, answer.usage.total_tokens) == ("test:shop", 840)
    assert shop.service.deck.trace(answer.skilldeck["run"]).user == "ann"
    assert ask(chat, "Where is A-17?", tool_choice="none").choices[0].message.content == "You said: Where is A-17?"


def test_it_streams(chat):
    chunks = list(ask(chat, "Where is A-17?", stream=True, stream_options={"include_usage": True}))
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1])
    assert len(chunks) > 5 and text == ask(chat, "Where is A-17?").choices[0].message.content
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].choices, chunks[-1].usage.total_tokens) == ("stop", [], 840)


def test_the_model_gets_the_clients_whole_history(chat, model):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "我叫李雷"}]},
        {"role": "assistant", "content": "你好"},
        {"role": "user", "content": "我叫什么？"},
    ]
    chat.chat.completions.create(model="any-name", messages=messages)
    assert model.requests[-1].messages == (
        UserMessage("Be brief.", from_runtime=True),
        UserMessage("我叫李雷"),
        Reply("你好"),
        UserMessage("我叫什么？"),
    )


def test_a_pause_is_explained_in_the_users_language(chat, ledger):
    assert "needs approval first" in ask(chat, "refund A-1").choices[0].message.content
    assert "需要审批" in "".join(c.choices[0].delta.content or "" for c in ask(chat, "退款 A-1", stream=True))
    assert ledger.read_text() == ""


def test_a_failed_run_is_an_error_that_the_sdk_does_not_send_again(chat, model):
    with pytest.raises(openai.InternalServerError, match="The model gave no answer"):
        ask(chat, "break")
    assert len(model.requests) == 1
    with pytest.raises(openai.APIError, match="The model gave no answer"):
        list(ask(chat, "break", stream=True))


def test_what_cannot_be_done_is_refused(chat):
    for options in ({"n": 2}, {"tool_choice": "required"}, {"response_format": {"type": "xml"}}):
        with pytest.raises(openai.BadRequestError):
            ask(chat, "hi", **options)
    with pytest.raises(openai.BadRequestError, match="no URL is ever fetched"):
        ask(chat, [{"type": "image_url", "image_url": {"url": "data:,"}}])
    with pytest.raises(openai.AuthenticationError):
        ask(chat.with_options(api_key="sd_wrong"), "hi")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_mcp_serves_what_the_token_may_call(shop, mode):
    async def session(token):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token.secret}"}, trust_env=False) as http,
            Client(streamable_http_client(f"{shop.url}/mcp", http_client=http), mode=mode) as client,
        ):
            names = {tool.name for tool in (await client.list_tools()).tools}
            return names, await client.call_tool("order_status", {"order_id": "A-17"})

    names, result = asyncio.run(session(shop.token("ann")))
    assert "refund" not in names and "in transit" in result.content[0].text
    assert "refund" in asyncio.run(session(shop.token("bob", grants=["orders.refund"])))[0]
    assert [run.user for run in shop.service.deck.runs()] == ["bob", "ann"]
    assert 'skilldeck_runs_total{kind="call",status="done"} 2.0' in shop.client("ann").get("/metrics").text
