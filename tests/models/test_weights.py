"""Finding, downloading and converting weights, with a tiny model on a loopback hub."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np
import pytest
from huggingface_hub import constants, hf_api

from skilldeck.core import progress
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import ModelOptions
from skilldeck.models.local import weights
from skilldeck.models.local.convert import SHARDS
from skilldeck.models.opening import open_model

ROWS = np.repeat(np.arange(32, dtype=np.float32), 32).reshape(32, 32)


def shard(name):
    bits = (ROWS.view(np.uint32) >> 16).astype(np.uint16).tobytes()
    entry = {"dtype": "BF16", "shape": [32, 32], "data_offsets": [0, len(bits)]}
    header = json.dumps({name: entry}).encode().ljust(256)
    return len(header).to_bytes(8, "little") + header + bits


def tiny_model():
    added = [{"id": 2, "content": "<end>", "special": True}]
    sizes = ("num_hidden_layers", "max_position_embeddings", "intermediate_size", "bos_token_id", "eos_token_id")
    config = dict.fromkeys(sizes, 1) | {"hidden_size": 32, "num_attention_heads": 2, "num_key_value_heads": 2}
    files = {
        "config.json": config | {"rms_norm_eps": 1e-5, "rope_theta": 1e4},
        "tokenizer.json": {"model": {"vocab": {"a": 0, "aa": 1}, "merges": [["a", "a"]]}, "added_tokens": added},
    }
    encoded = {name: json.dumps(content).encode() for name, content in files.items()}
    encoded["chat_template.jinja"] = b"{{ messages }}"
    tensors = ("model.embed_tokens.weight", "model.layers.0.self_attn.q_proj.weight")
    return encoded | dict(zip(SHARDS, map(shard, tensors), strict=True))


class Hub(BaseHTTPRequestHandler):
    files = tiny_model() | {name: name.encode() for name in ("m-Q8_0.gguf", "m-Q4_K_M.gguf")}

    def do_HEAD(self):
        listing = json.dumps([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in self.files]).encode()
        content = listing if "/tree/" in self.path else self.files.get(self.path.rpartition("/")[2])
        self.send_response(200 if content else 404)
        self.send_header("content-length", len(content or b""))
        self.send_header("etag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("x-repo-commit", "c" * 40)
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setenv("SKILLDECK_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


def watch(monkeypatch, on_label):
    @contextmanager
    def display(label, total, unit):
        on_label(label)
        yield lambda amount: None

    monkeypatch.setattr(progress, "_display", display)


def find(source="", stop=None):
    return weights.finder(source)(stop or threading.Event())


def test_two_at_once_convert_once_and_faithfully(hub, monkeypatch):
    labels = []
    watch(monkeypatch, labels.append)
    with ThreadPoolExecutor() as threads:
        (file,) = set(threads.map(find, ["", ""]))
    assert labels.count(f"Downloading {SHARDS[0]}") == labels.count("Converting the model") == 1
    written = gguf.GGUFReader(file)
    assert written.fields["tokenizer.ggml.tokens"].contents() == ["a", "aa", "<end>"]
    embeddings, queries = (gguf.dequantize(tensor.data, tensor.tensor_type) for tensor in written.tensors)
    assert np.allclose(embeddings, ROWS, rtol=0.01)
    assert queries[:4, 0].round().tolist() == [0, 8, 1, 9]  # the two halves of a head are interleaved


@pytest.mark.parametrize("during", [f"Downloading {SHARDS[0]}", "Converting the model"])
def test_an_interruption_leaves_no_model_and_the_next_try_works(hub, tmp_path, monkeypatch, during):
    stop = threading.Event()
    watch(monkeypatch, lambda label: label == during and stop.set())
    with pytest.raises(weights.Interrupted):
        find(stop=stop)
    assert {path.suffix for path in (tmp_path / "cache/models").iterdir()} <= {".lock"}
    assert find().is_file()


@pytest.mark.parametrize(
    ("source", "file"), [("a/b", "m-Q4_K_M.gguf"), ("a/b:q8_0", "m-Q8_0.gguf"), ("a/b/m-Q8_0.gguf", "m-Q8_0.gguf")]
)
def test_a_model_by_its_hub_name_is_fetched_once(hub, monkeypatch, source, file):
    assert find(source).read_text() == file
    monkeypatch.setattr(Hub, "files", {})
    assert find(source).read_text() == file


@pytest.mark.parametrize(
    ("source", "said"), [("a/b:Q2_K", "m-Q8_0.gguf, m-Q4_K_M.gguf"), ("a/b/gone.gguf", "Cannot download a/b")]
)
def test_what_the_hub_lacks_is_named(hub, source, said):
    with pytest.raises(SkilldeckError, match=said):
        find(source)


def test_shards_are_fetched_together():
    shards = [f"q/m-Q4_K_M-0000{number}-of-00002.gguf" for number in (1, 2)]
    assert weights.matching_files(["mmproj-Q4_K_M.gguf", "m-IQ4_K_M.gguf", *shards], "q4_k_m") == shards


def test_a_bad_file_is_refused_at_once(tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")
    for name, said in (("page.gguf", "not a GGUF file"), ("gone.gguf", "no such file")):
        with pytest.raises(SkilldeckError, match=said):
            open_model(f"local:{tmp_path / name}", ModelOptions())


def test_a_file_that_llama_cannot_load_gives_one_message(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\x03\0\0\0")
    command = [sys.executable, "-m", "skilldeck", "ask", "Hi", "--model", "local:cut.gguf", "--home", "home"]
    environment = os.environ | {"SKILLDECK_CACHE": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment)
    assert done.returncode != 0
    assert "cannot load" in done.stderr
    assert not any(noise in done.stderr for noise in ("Traceback", "gguf_init"))


def test_without_the_extra_it_says_what_to_type(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(SkilldeckError, match="--extra local"):
        open_model("local", ModelOptions())


def test_the_cache_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.delenv("SKILLDECK_CACHE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert weights.cache_folder() == tmp_path / "skilldeck"
