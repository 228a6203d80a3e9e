import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Skill
from skilldeck.selection.semantic import similarity
from skilldeck.selection.semantic.local import LocalEncoder
from skilldeck.selection.semantic.vectors import embed

TOPICS = [("weather", "brolly"), ("music", "earworm"), ("order", "porch"), ("gizmo",)]


class Embeddings(BaseHTTPRequestHandler):
    """One dimension for each topic, answered out of order."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.texts += body["input"]
        self.server.last = self.path, self.headers["authorization"], body["model"]
        data = [
            {"index": n, "embedding": [float(any(word in text for word in topic)) for topic in TOPICS]}
            for n, text in enumerate(body["input"])
        ]
        status, content = self.server.fault or (200, json.dumps({"data": data[::-1]}).encode())
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.texts, server.fault = [], None
        server.options = {"semantic": "small", "embeddings_url": f"http://127.0.0.1:{server.server_port}/v1"}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def found(index, text, allowed=None):
    return [match.skill for match in index.search(text, 5, allowed)]


def test_an_endpoint_finds_what_keywords_cannot(make_index, server, monkeypatch):
    monkeypatch.setenv("EMBED_KEY", "sesame")
    index = make_index(**server.options, embeddings_key_env="EMBED_KEY")
    assert found(make_index(), "my brolly") == []
    assert found(index, "my brolly") == ["get_weather"]
    assert server.last == ("/v1/embeddings", "Bearer sesame", "small")
    assert "likeness in meaning 1.00" in index.search("my brolly", 1)[0].why
    assert found(index, "My brolly. An earworm.", frozenset({"play_music"})) == ["play_music"]


def test_vectors_are_stored_by_content(make_index, server, feed):
    make_index(**server.options).refresh()
    assert len(server.texts) == len(feed.skills)
    feed.name = "another store"
    feed.put(Skill("gizmo", "Spins."))
    server.texts.clear()
    make_index(**server.options).refresh()
    assert server.texts == ["gizmo: Spins."]


def test_changes_and_logs_are_followed(make_index, server, feed):
    index = make_index(**server.options, learn=True)
    assert found(index, "brolly") == ["get_weather"]
    feed.remove("get_weather")
    feed.put(Skill("sky", "The weather."))
    assert found(index, "brolly") == ["sky"]
    feed.hint("set_alarm", "log", "music")
    assert found(index, "earworm") == ["play_music", "set_alarm"]


def test_logs_are_not_sent_with_learning_off(make_index, server, feed):
    feed.hint("set_alarm", "log", "a secret")
    make_index(**server.options).refresh()
    assert server.texts
    assert "a secret" not in server.texts


@pytest.mark.parametrize("fault", [(503, b"busy"), (200, b"<html>"), (200, b'{"data": []}')])
def test_a_failing_endpoint_leaves_keywords_and_a_warning(make_index, server, fault, monkeypatch):
    monkeypatch.setattr(similarity, "RETRY_SECONDS", 0)
    index = make_index(**server.options)
    server.fault = fault
    assert found(index, "weather")[0] == "get_weather"
    assert "keywords alone" in index.warnings[0]
    server.fault = None
    assert (found(index, "brolly"), index.warnings) == (["get_weather"], ())


def test_bad_settings_name_the_mend(make_index, make_deck, server, tmp_path):
    (tmp_path / "empty").mkdir()
    for options, message in (
        ({"semantic": "empty"}, "has no onnx/model.onnx"),
        ({"semantic": "./no/such/folder"}, "Check `semantic`"),
        ({"semantic": "small", "embeddings_url": "localhost"}, "not an HTTP URL"),
        (server.options | {"embeddings_key_env": "UNSET_VARIABLE"}, "UNSET_VARIABLE holds no key"),
    ):
        with pytest.raises(SkilldeckError, match=message):
            make_index(**options).search("weather", 1)
    with pytest.raises(SkilldeckError, match="name of the endpoint's model"):
        make_deck(selection=server.options | {"semantic": True})


@pytest.mark.live
@pytest.mark.parametrize(
    ("text", "skill"), [("I'm starving and have only eggs", "find_recipe"), ("七点叫我起床", "set_alarm")]
)
def test_the_default_models(make_index, text, skill):
    assert skill not in found(make_index(), text)
    assert found(make_index(semantic=True), text)[0] == skill


@pytest.mark.live
def test_safetensors_give_what_onnx_gives(tmp_path):
    texts = ["Will it rain?", "A longer text, so that the first one is padded in its batch."]
    names = "Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"
    from huggingface_hub import hf_hub_download

    for file in ("model.safetensors", "config.json", "tokenizer.json"):
        (tmp_path / file).symlink_to(hf_hub_download(names[1], file))
    onnx, plain = (embed(LocalEncoder(name, tmp_path), texts) for name in (names[0], "."))
    np.testing.assert_allclose(plain, onnx, atol=0.003)
