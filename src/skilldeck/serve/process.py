"""The server process: listening, and stopping without losing a run."""

import asyncio
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from skilldeck.core.errors import SkilldeckError
from skilldeck.serve.app import create_app
from skilldeck.serve.service import Service

_LAST_BYTES_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SkilldeckError(f"Cannot listen on {host}:{port}: {cause}.", "Choose another --port or --host.") from error


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _preceded_by(work: Callable[[], None], app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await asyncio.to_thread(work)
        await app(scope, receive, send)

    return answer


class Server(uvicorn.Server):
    """On the first signal it drains, and goes on answering meanwhile. On the second it stops at once."""

    def __init__(self, service: Service, before_each_request: Callable[[], None] | None = None) -> None:
        app = create_app(service)
        config = uvicorn.Config(
            _preceded_by(before_each_request, app) if before_each_request else app,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,  # longer than a proxy's, which would otherwise reuse a closing connection
            timeout_graceful_shutdown=_LAST_BYTES_SECONDS,
        )
        super().__init__(config)
        self._supervisor = service.supervisor
        self._signals = 0
        self._draining: asyncio.Task[None] | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._signals += 1

    async def on_tick(self, counter: int) -> bool:
        if self._signals and self._draining is None:
            self._draining = asyncio.create_task(self._supervisor.drain())
        if self._signals > 1:
            self._supervisor.hurry()
        if self._draining and self._draining.done():
            self.should_exit = True
        return await super().on_tick(counter)
