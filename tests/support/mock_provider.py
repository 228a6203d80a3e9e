"""A scripted model server on loopback. It speaks each protocol, and refuses what the real servers refuse.

    with MockProvider(Turn(calls=[("add", {"a": 1})]), "It is 1.") as server:
        ...  # point a model at `server.url`, or set the variables in `server.env`
        server.requests  # the JSON bodies, in order

A step of the script is an answer's text, a `Turn`, a `Raw` response, or a function from the request's body to one.
"""

import json
import sys
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from support import provider_protocols as protocols


@dataclass
class Turn:
    """A reply, in whichever protocol is asked for. A call is (name, arguments) or (name, arguments, id)."""

    text: str = ""
    calls: Sequence = ()
    reasoning: str = ""
    finish: str = "stop"  # or "length", "refusal"
    usage: tuple = (10, 5, 0)  # input, output, cached
    broken: bool = False  # the connection drops halfway


@dataclass
class Raw:
    """An exact response: a `body` (JSON or bytes), or `events` to stream (JSON or text)."""

    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    events: Sequence | None = None
    broken: bool = False
    hang: bool = False  # after the events, say nothing until the server closes


def error(status, message="Something went wrong.", **headers):
    return Raw({"error": {"message": message}}, status, {k.replace("_", "-"): str(v) for k, v in headers.items()})


def corpus_reply(reply):
    """A reply of the corpus, as it was recorded: `chunks`, or a `message` with its `finish_reason`."""
    if "chunks" in reply:
        return Raw(events=[*reply["chunks"], "[DONE]"])
    return Raw({"id": "chatcmpl-1", "object": "chat.completion", "choices": [{"index": 0, **reply}]})


class MockProvider:
    def __init__(self, *script, key=None):
        self.script = deque(script)
        self.key = key
        self.requests = []
        self.headers = []
        self.paths = []
        self.rejections = []  # why each request that was answered with 400 was
        self.connections = 0
        self.closing = threading.Event()
        self._ids = count(1)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {
            "OPENAI_BASE_URL": self.url,
            "ANTHROPIC_BASE_URL": self.url.removesuffix("/v1"),
            "OPENAI_API_KEY": key or "test-key",
            "ANTHROPIC_API_KEY": key or "test-key",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def add(self, *script):
        self.script.extend(script)

    def respond(self, path, headers, body):
        self.requests.append(body)
        self.headers.append(headers)
        self.paths.append(path)
        protocol = protocols.BY_PATH.get(path.partition("?")[0])
        if protocol is None:
            return error(404, f"No such path: {path}")
        if self.key and headers.get("authorization") != f"Bearer {self.key}":
            return error(401, f"Incorrect API key provided: {headers.get('authorization')}")
        try:
            protocol.check(body, headers)
            protocols.need(self.script, "the script has no reply left")
        except (protocols.Rejected, KeyError, TypeError, ValueError) as fault:
            self.rejections.append(repr(fault))
            return error(400, repr(fault))
        step = self.script.popleft()
        step = step(body) if callable(step) else step
        if isinstance(step, Raw):
            return step
        turn = Turn(step) if isinstance(step, str) else step
        calls = [self._call(*call) for call in turn.calls]
        if not body.get("stream"):
            return Raw(protocol.body(turn, calls), broken=turn.broken)
        events = list(protocol.events(turn, calls))
        if getattr(protocol, "lines", False):
            lines = "".join(f"{json.dumps(event, ensure_ascii=False)}\n" for event in events)
            return Raw(lines.encode(), headers={"content-type": "application/x-ndjson"}, broken=turn.broken)
        return Raw(events=events[: len(events) // 2] if turn.broken else events, broken=turn.broken)

    def _call(self, name, arguments, call_id=None):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        return protocols.Call(f"call_{next(self._ids)}" if call_id is None else call_id, name, text)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # a client may hang up
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.provider.connections += 1

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        raw = provider.respond(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        if raw.events is None:
            kind, content = (
                "application/json",
                raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode(),
            )
            chunks = [content[: len(content) // 2] if raw.broken else content]
        else:
            kind, chunks = "text/event-stream", [_frame(event) for event in raw.events]
        self.send_response(raw.status)
        for name, value in {"content-type": kind, "transfer-encoding": "chunked", **raw.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if raw.hang:
            provider.closing.wait()
        if raw.broken or raw.hang:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


def _frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
