"""What MCP servers and OpenAPI services have in common: a policy, ids, a loop of their own, and quiet HTTP."""

import asyncio
import logging
import re
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from typing import Annotated, Any, TypeVar

from msgspec import Meta
from msgspec.structs import force_setattr, replace

from skilldeck.core.data import Record, Seconds, digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.rules import form_of
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.sources.fields import rate_problem
from skilldeck.sources.rules import read_approval

T = TypeVar("T")

_ID_LENGTH = 128
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_in_background = ContextVar("skilldeck.in_background", default=False)
for _name in ("httpx2", "mcp.client.streamable_http", "mcp.client.sse"):  # they log whole URLs, and ours may hold a key
    logging.getLogger(_name).addFilter(lambda _: not _in_background.get())


class Policy(Record, frozen=True, forbid_unknown_fields=True):
    """The keys of a manifest that a project can set on skills that a server describes."""

    permissions: tuple[str, ...] = ()
    approval: bool | str = False  # never a function: a description that others wrote must not name code to run
    approver: str = ""
    second_person: bool = False
    confirm: bool | str | dict[str, str] = False
    expires_in: Seconds | None = None
    repeatable: bool = False
    untrusted: bool | None = None  # None: as the server says
    timeout: Seconds | None = None
    retries: Annotated[int, Meta(ge=0, le=100)] = 3
    rate_limit: str | None = None
    concurrency: Annotated[int, Meta(ge=1)] | None = None

    def __post_init__(self) -> None:
        problem = None if self.rate_limit is None else rate_problem(self.rate_limit)
        if problem:
            raise SkilldeckError(*problem)
        approval = read_approval(self.approval)
        if isinstance(approval, str) and form_of(approval) != "expression":
            raise SkilldeckError(
                tr("`approval` cannot name a function here."), tr("Name it under [rules] in skilldeck.toml.")
            )
        force_setattr(self, "approval", approval)

    def laid_over(self, skill: Skill) -> Skill:
        keys = {name: getattr(self, name) for name in Policy.__struct_fields__}
        if self.untrusted is None:
            del keys["untrusted"]
        return replace(skill, **keys)


def heeds_proxy(scheme: str, host: str) -> bool:
    """Whether to use the environment's proxy and certificate settings. A proxy cannot reach our loopback."""
    return host not in _LOOPBACK or scheme == "https"


def is_in_the_clear(scheme: str, host: str) -> bool:
    """Whether others on the network can read what is sent there."""
    return scheme == "http" and host not in _LOOPBACK


def skill_id(name: str, taken: set[str], identity: object) -> str:
    """`name` as an id that is not yet `taken`. `identity` tells apart the names that come out the same."""
    chosen = re.sub(r"[^\w-]+", "_", name).strip("_")
    if not chosen or chosen in taken or len(chosen) > _ID_LENGTH:
        chosen = f"{chosen[: _ID_LENGTH - 7]}_{digest(identity)[:6]}"
    taken.add(chosen)
    return chosen


class Background:
    """An event loop in a thread, for connections that callers on any loop, or on none, share."""

    def __init__(self) -> None:
        started: Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = Future()

        async def live() -> None:
            started.set_result((asyncio.get_running_loop(), stop := asyncio.Event()))
            await stop.wait()

        threading.Thread(target=lambda: asyncio.run(live()), name="skilldeck-remote", daemon=True).start()
        self._loop, self._stop = started.result()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        context = copy_context()
        context.run(_in_background.set, True)
        return context.run(asyncio.run_coroutine_threadsafe, work, self._loop)

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(self.submit(work))

    def close(self) -> None:
        """Cancels whatever is still running there."""
        self._loop.call_soon_threadsafe(self._stop.set)
