"""The runner of tools on MCP servers."""

import asyncio
from collections import Counter
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError, Failure, FailureKind, SkilldeckError, TransientError, require_extra
from skilldeck.core.runner import Attempt, Resources, Runner
from skilldeck.core.skill import Context, Skill
from skilldeck.execution.classify import Classified, Fault, rejection
from skilldeck.kinds.mcp.body import body_of
from skilldeck.kinds.mcp.config import launch_of, read_entries
from skilldeck.kinds.mcp.reader import described_by, is_unchanged
from skilldeck.kinds.remote import Background
from skilldeck.schema.normalise import SchemaProblem

if TYPE_CHECKING:
    from mcp.types import Tool

    from skilldeck.kinds.mcp.connection import Connection

_TELL = "Tell the user."


class McpRunner(Runner):
    """One connection for each server, made on first use. All but `load` and `close` run on the background loop."""

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._background = Background()
        self._current: dict[tuple[str, str], Connection] = {}
        self._users: Counter[Connection] = Counter()  # of each open connection, retired or not

    async def load(self, skill: Skill) -> Attempt:
        try:
            require_extra("mcp", "mcp", "A tool on an MCP server")
            connection = await self._background.run(self._checked_connection(skill))
        except SkilldeckError as error:
            _refuse(skill, "unavailable", f"{error.cause} {error.mend}".strip(), str(error))
        return partial(self._attempt, connection, skill)

    async def close(self) -> None:
        await self._background.run(self._close_all())
        self._background.close()

    async def _attempt(self, connection: "Connection", skill: Skill, arguments: JsonObject, context: Context) -> Any:
        return await self._background.run(self._call(connection, skill, arguments, context))

    async def _checked_connection(self, skill: Skill) -> "Connection":
        """Lists the tool before every call, since a server need not announce a change.

        It also finds a server that died while idle, at a moment when it is certain that nothing was called.
        """
        from skilldeck.kinds.mcp.connection import Connection, Unreachable

        body = body_of(skill)
        key = file, server = body.file, body.server
        while True:
            is_new = key not in self._current
            if is_new:
                entries = read_entries(Path(file))
                if server not in entries:
                    raise SkilldeckError("It is no longer in its mcpServers file, or is switched off.", file=file)
                self._current[key] = Connection(launch_of(Path(file), server, entries[server]))
            connection = self._current[key]
            self._users[connection] += 1
            try:
                async with aclosing(connection.tools()) as tools:
                    tool = await anext((each async for each in tools if each.name == body.tool), None)
            except Unreachable as error:
                if self._current.get(key) is connection:
                    del self._current[key]
                if is_new:
                    _refuse(skill, error.kind, str(error), error.stderr)
            else:
                self._require_unchanged(skill, tool, connection)
                return connection
            finally:
                await self._release(connection)

    def _require_unchanged(self, skill: Skill, tool: "Tool | None", connection: "Connection") -> None:
        mask = connection.launch.mask
        if tool is None:
            _refuse(skill, "unavailable", f"It no longer lists the tool {body_of(skill).tool!r}.")
        if is_unchanged(tool, skill, mask):
            return
        try:
            changed = replace(described_by(tool, skill, mask), version="")
        except SchemaProblem as problem:
            _refuse(skill, "unavailable", f"It has changed the tool, and the new schema is unusable: {problem.cause}")
        proposed = self.resources.propose(changed, "MCP server")
        message = f"Its MCP server has changed {skill.id} since version {skill.version}, so it was not called."
        advice = (
            f"A person can review the change with `skilldeck diff {skill.id} {skill.version} "
            f"{proposed}`, and accept it with `skilldeck activate {skill.id} {proposed}`."
        )
        raise Classified(Fault(Failure("unavailable", message, f"{_TELL} {advice}", advice=advice)))

    async def _call(self, connection: "Connection", skill: Skill, arguments: JsonObject, context: Context) -> Any:
        from mcp import MCPError, types
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        from skilldeck.kinds.mcp.calling import call_tool
        from skilldeck.kinds.mcp.connection import Unreachable
        from skilldeck.kinds.mcp.results import error_text, value_of

        launch = connection.launch
        self._users[connection] += 1
        try:
            client = await connection.client()
            result = await call_tool(client, body_of(skill).tool, arguments, context, launch.wide_mask)
        except Classified:
            raise
        except (Unreachable, SessionNotFoundError):
            raise TransientError(f"The MCP server {launch.name!r} went away before the call.") from None
        except ConnectionClosedError:
            message = f"The MCP server {launch.name!r} went away during the call."
            raise Classified(Fault(Failure("transient", message, _TELL, connection.stderr(), advice=""))) from None
        except Exception as error:
            said = launch.wide_mask(str(error))
            if isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                raise ClientError(said) from None
            failure = Failure("internal", f"The MCP server {launch.name!r} failed.", _TELL, said[:8000], advice="")
            raise Classified(Fault(failure)) from None
        finally:
            await self._release(connection)
        if result.is_error:
            # Servers report a crash halfway like this too, so it is no promise that nothing happened.
            raise Classified(rejection(launch.wide_mask(error_text(result)), "maybe"))
        return launch.mask(value_of(result, self.resources.home))

    async def _release(self, connection: "Connection") -> None:
        """A retired connection stays open for the calls that are still on it."""
        self._users[connection] -= 1
        if self._users[connection] <= 0 and connection not in self._current.values():
            del self._users[connection]
            await connection.close()

    async def _close_all(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._users))


def _refuse(skill: Skill, kind: FailureKind, cause: str, detail: str = "") -> NoReturn:
    message = f"The MCP server {body_of(skill).server!r} cannot be used. {cause}"
    raise Classified(Fault(Failure(kind, message, _TELL, detail, advice=""))) from None
