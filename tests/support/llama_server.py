"""Real models for live tests: the starter's weights with a template that renders tools, and `llama-server`."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from threading import Event
from types import SimpleNamespace

import httpx2
import pytest

from skilldeck.models.local import weights

# Hermes' tags, which llama.cpp knows how to parse.
TOOL_TEMPLATE = """\
{%- if tools -%}
<|im_start|>system
You are an expert in composing functions. You have access to the following tools:
<tools>{{ tools | tojson }}</tools>
Call one like this:
<tool_call>
{"name": "func_name", "arguments": {"argument": "value"}}
</tool_call><|im_end|>
{% endif -%}
{%- for message in messages -%}
{%- if message.role == "tool" -%}
<|im_start|>user
The result is {{ message.content }}. Tell me in one sentence.<|im_end|>
{% else -%}
<|im_start|>{{ message.role }}
{{ message.content or "" }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endif -%}
{%- endfor -%}
{%- if add_generation_prompt -%}
<|im_start|>assistant
{% endif -%}
"""


def starter_file():
    return weights.finder("")(Event())


def write_gguf_with_tool_template(target):
    """What a user's own GGUF is like: its template knows tools."""
    import gguf
    from gguf.scripts.gguf_new_metadata import MetadataDetails, copy_with_new_metadata

    template = {"tokenizer.chat_template": MetadataDetails(gguf.GGUFValueType.STRING, TOOL_TEMPLATE)}
    copy_with_new_metadata(gguf.GGUFReader(starter_file()), gguf.GGUFWriter(target, "llama"), template, [])
    return target


@contextmanager
def llama_server(folder):
    """Yields an object with the server's `url`. Skips the test where the program is absent."""
    program = shutil.which("llama-server")
    if program is None:
        pytest.skip("llama-server is not on PATH; conda-forge's llama.cpp package has it")
    (template := folder / "template.jinja").write_text(TOOL_TEMPLATE)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [program, "-m", starter_file(), "--host", "127.0.0.1", "--port", str(port), "--offline", "--no-webui"]
    command += ["--jinja", "--chat-template-file", template, "-c", "1024", "-np", "1", "--temp", "0", "--no-warmup"]
    log = folder / "llama-server.log"
    environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process:
        try:
            while not _healthy(port):
                assert process.poll() is None, log.read_text()
                time.sleep(0.2)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
        finally:
            process.kill()


def _healthy(port):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False
