"""Connections, keys and the messages for a server that cannot be used."""

import asyncio
import gc
import logging
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.conversation import Conversation
from support.mock_provider import MockProvider, Raw, Turn
from support.provider_protocols import Chat

from skilldeck.core.errors import ModelError
from skilldeck.core.messages import UserMessage
from skilldeck.core.model import ModelOptions, ModelRequest
from skilldeck.models.opening import open_model

HELLO = ModelRequest("", (UserMessage("Hello"),))


def chat_model(url, **options):
    return open_model("openai-chat:m", ModelOptions(base_url=url, **options))


def ask(model):
    return asyncio.run(model.reply(HELLO, lambda text: None))


def test_an_unreachable_server_is_named_without_its_credentials():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"Cannot reach http://{place}/v1/chat/completions") as raised:
            ask(chat_model(f"http://me:hunter2@{place}/v1?key=sesame"))
    assert raised.value.retryable
    assert not any(secret in str(raised.value) for secret in ("hunter2", "sesame"))


def test_a_wrong_key_is_never_repeated(monkeypatch):
    with MockProvider("Hi.", key="right-key") as server:
        with pytest.raises(ModelError, match=r"401\. OPENAI_API_KEY is not sent .* `api_key_env`"):
            ask(chat_model(server.url))
        monkeypatch.setenv("OPENAI_API_KEY", "wrong-key")
        with pytest.raises(ModelError, match="Check the key in OPENAI_API_KEY") as raised:
            ask(chat_model(server.url, api_key_env="OPENAI_API_KEY"))
        assert "wrong-key" not in str(raised.value)
        assert not raised.value.retryable
        monkeypatch.setenv("MY_KEY", " right-key\n")
        assert ask(chat_model(server.url, api_key_env="MY_KEY")).text == "Hi."


def test_a_password_in_the_url_is_sent_and_not_logged(server, caplog):
    server.add("Hi.")
    with caplog.at_level(logging.INFO):
        ask(chat_model(server.url.replace("//", "//me:hunter2@") + "/?api-version=1"))
    assert (server.headers[0]["authorization"], server.paths) == (
        "Basic bWU6aHVudGVyMg==",
        ["/v1/chat/completions?api-version=1"],
    )
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("stream", [True, False])
def test_a_server_may_answer_in_the_other_form(server, stream):
    events = list(Chat().events(Turn("Streamed."), []))
    server.add(
        Raw(Chat().body(Turn("Whole."), [])),
        Raw(events=events),
        Raw(events=events, headers={"content-type": "text/plain"}),
    )
    chat = Conversation("openai-chat:m", server, stream=stream)
    assert [chat.ask().text for _ in range(3)] == ["Whole.", "Streamed.", "Streamed."]


@pytest.mark.parametrize("fault", [{"hang": True}, {"broken": True}])
def test_what_happens_after_the_last_event_does_not_matter(server, fault):
    server.add(Raw(events=list(Chat().events(Turn("Hi."), [])), **fault))
    assert ask(chat_model(server.url)).text == "Hi."


def test_a_silent_server_times_out(server):
    server.add(Raw(events=[], hang=True))
    with pytest.raises(ModelError, match=r"no whole reply in 0\.2 s") as raised:
        ask(chat_model(server.url, timeout=0.2))
    assert raised.value.retryable


def test_one_loop_uses_one_connection(server):
    server.add(*["Hi."] * 5)
    model = chat_model(server.url)

    async def five():
        for _ in range(5):
            await model.reply(HELLO, lambda text: None)
        await model.close()

    asyncio.run(five())
    assert server.connections == 1


def test_a_second_burst_uses_the_connections_of_the_first(server, monkeypatch):
    for name in ("_CONNECT_SECONDS", "_DRAIN_SECONDS", "_IDLE_SECONDS"):
        monkeypatch.setattr(f"skilldeck.models.endpoint.{name}", 200)  # so that a slow machine changes nothing
    server.add(*["Hi."] * 220)
    model = chat_model(server.url)

    async def twice():
        for _ in range(2):
            await asyncio.gather(*(model.reply(HELLO, lambda text: None) for _ in range(110)))
        await model.close()

    asyncio.run(twice())
    assert server.connections == 110


@pytest.mark.filterwarnings("error")
def test_one_model_serves_many_loops_and_leaks_no_socket(server):
    server.add(*["Hi."] * 12)
    model = chat_model(server.url)
    with ThreadPoolExecutor(4) as threads:
        assert [reply.text for reply in threads.map(ask, [model] * 12)] == ["Hi."] * 12
    asyncio.run(model.close())
    gc.collect()


def test_an_error_in_the_callers_callback_is_not_blamed_on_the_server(server):
    server.add("Hi.")
    with pytest.raises(KeyError):
        asyncio.run(chat_model(server.url).reply(HELLO, {}.__getitem__))
