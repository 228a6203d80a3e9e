"""The runner of tools on MCP servers."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, aclosing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from msgspec.structs import replace

from skilldeck.core.accounts import credential_text
from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import (
    ClientError,
    Failure,
    FailureKind,
    PermissionDenied,
    SkilldeckError,
    TransientError,
    require_extra,
)
from skilldeck.core.kind_table import KINDS
from skilldeck.core.runner import Attempt, Resources, Runner
from skilldeck.core.skill import Context, Skill
from skilldeck.core.translatable import joined, message_of, tr
from skilldeck.execution.classify import Classified, Fault, rejection
from skilldeck.kinds.mcp.body import body_of
from skilldeck.kinds.mcp.config import read_launch
from skilldeck.kinds.mcp.pool import Pool, Route
from skilldeck.kinds.mcp.reader import described_by, is_unchanged
from skilldeck.kinds.remote import Background
from skilldeck.schema.normalise import SchemaProblem

if TYPE_CHECKING:
    from mcp.types import Tool

    from skilldeck.kinds.mcp.connection import Connection

_TELL = tr("Tell the user.")
# Older releases of the TypeScript SDK answer "invalid params" when a tool has run, and its result breaks its schema.
_ABOUT_THE_RESULT = "structured content"
_SHARE_FOR_CONNECTING = 0.8  # of a call's time-out


class McpRunner(Runner):
    """One connection for each server, made on first use, or one for each user where they have their own credentials.

    All but `load`, `close` and `_attempt` run on the background loop.
    """

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._background = Background()
        self._pool = Pool()
        self._signing_in: set[Route] = set()  # the shared routes to servers that have turned out to need OAuth

    async def load(self, skill: Skill) -> Attempt:
        with _refusing_bad_entries(skill):
            require_extra("mcp", "mcp", "A tool on an MCP server")
            shared = await self._background.run(self._shared_connection(skill))
        return partial(self._attempt, shared, skill)

    async def close(self) -> None:
        await self._background.run(self._pool.close())
        self._background.close()

    async def _attempt(self, shared: "Connection | None", skill: Skill, arguments: JsonObject, context: Context) -> Any:
        return await self._background.run(self._call_as_needed(shared, skill, arguments, context))

    async def _shared_connection(self, skill: Skill) -> "Connection | None":
        """None where each user needs their own."""
        from mcp.client.oauth import AuthorizationRequiredError

        route = _shared_route(skill)
        if body_of(skill).dependencies or route in self._signing_in:
            return None
        try:
            with ExitStack() as held:
                return await self._checked_connection(skill, route, {}, held)
        except AuthorizationRequiredError:
            self._signing_in.add(route)
            return None

    async def _call_as_needed(
        self, shared: "Connection | None", skill: Skill, arguments: JsonObject, context: Context
    ) -> Any:
        from mcp.client.oauth import AuthorizationRequiredError, OAuthError

        from skilldeck.kinds.mcp.oauth_failures import raise_for

        if shared:
            try:
                return await self._call(shared, skill, arguments, context)
            except AuthorizationRequiredError:  # it lists its tools for anyone, and runs this one only for a user
                self._signing_in.add(_shared_route(skill))
        body = body_of(skill)
        route = Route(body.file, body.server, is_personal=True, user=context.user_id)
        supplied = _supplied(skill, context)
        with _refusing_bad_entries(skill):
            while True:
                signs_in = _shared_route(skill) in self._signing_in
                try:
                    return await self._call_personally(skill, route, supplied, arguments, context)
                except OAuthError as error:
                    if signs_in:
                        await raise_for(error, self.resources.accounts, route, supplied)
                    self._signing_in.add(_shared_route(skill))

    async def _call_personally(
        self, skill: Skill, route: Route, supplied: dict[str, str], arguments: JsonObject, context: Context
    ) -> Any:
        """Connecting is on the attempt's clock here. It gives up first, so that a write is not left in doubt."""
        seconds = (skill.timeout or KINDS[skill.kind].default_timeout) * _SHARE_FOR_CONNECTING
        with ExitStack() as held:
            try:
                async with asyncio.timeout(seconds):
                    connection = await self._checked_connection(skill, route, supplied, held)
            except TimeoutError:
                _refuse(skill, "transient", tr("It did not answer in time."))
            return await self._call(connection, skill, arguments, context)

    async def _checked_connection(
        self, skill: Skill, route: Route, supplied: dict[str, str], held: ExitStack
    ) -> "Connection":
        """Lists the tool before every call, since a server need not announce a change.

        It also finds a server that died while idle, at a moment when it is certain that nothing was called.
        The connection stays open until `held` is left, even if it is retired meanwhile.
        """
        from mcp.client.oauth import OAuthError

        from skilldeck.kinds.mcp.connection import Unreachable

        signs_in = route.is_personal and _shared_route(skill) in self._signing_in
        credentials = digest([supplied, signs_in]) if route.is_personal else ""
        name = body_of(skill).tool
        while True:
            connection = self._pool.find(route, credentials)
            is_new = connection is None
            if connection is None:
                connection = self._connect(route, supplied, signs_in=signs_in)
                self._pool.add(route, credentials, connection)
            held.enter_context(self._pool.using(connection))
            try:
                async with aclosing(connection.tools()) as tools:
                    tool = await anext((each async for each in tools if each.name == name), None)
            except OAuthError:
                self._pool.retire(route, connection)
                raise
            except Unreachable as error:
                self._pool.retire(route, connection)
                if is_new:
                    _refuse(skill, error.kind, message_of(error), error.stderr)
            else:
                self._require_unchanged(skill, tool, connection)
                return connection

    def _connect(self, route: Route, supplied: dict[str, str], *, signs_in: bool) -> "Connection":
        from mcp.client.oauth import AuthorizationRequiredError

        from skilldeck.kinds.mcp.connection import Connection
        from skilldeck.kinds.mcp.oauth import SignIn

        launch = read_launch(Path(route.file), route.server, supplied)
        if not supplied.keys() >= set(launch.dependencies):
            raise SkilldeckError(tr("Its entry names a dependency that this version lacks."), tr("Add its file again."))
        if launch.signs_in and not signs_in:
            raise AuthorizationRequiredError
        if signs_in and launch.signs_in is not False:
            return Connection(launch, SignIn(self.resources.accounts, launch, route.user).auth())
        return Connection(launch)

    def _require_unchanged(self, skill: Skill, tool: "Tool | None", connection: "Connection") -> None:
        mask = connection.launch.mask
        if tool is None:
            _refuse(skill, "unavailable", tr("It no longer lists the tool {tool!r}.", tool=body_of(skill).tool))
        if is_unchanged(tool, skill, mask):
            return
        try:
            changed = replace(described_by(tool, skill, mask), version="")
        except SchemaProblem as problem:
            _refuse(
                skill,
                "unavailable",
                tr("It has changed the tool, and the new schema is unusable: {cause}", cause=problem.cause),
            )
        proposed = self.resources.propose(changed, "MCP server")
        message = tr(
            "Its MCP server has changed {skill} since version {version}, so it was not called.",
            skill=skill.id,
            version=skill.version,
        )
        advice = tr(
            "A person can review the change with `skilldeck diff {skill} {version} {proposed}`, and accept "
            "it with `skilldeck activate {skill} {proposed}`.",
            skill=skill.id,
            version=skill.version,
            proposed=proposed,
        )
        raise Classified(Fault(Failure("unavailable", message, joined(" ", [_TELL, advice]), advice=advice), "no"))

    async def _call(self, connection: "Connection", skill: Skill, arguments: JsonObject, context: Context) -> Any:
        from mcp import MCPError, types
        from mcp.client.oauth import OAuthError
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        from skilldeck.kinds.mcp.calling import call_tool
        from skilldeck.kinds.mcp.connection import Unreachable
        from skilldeck.kinds.mcp.results import error_text, value_of

        launch = connection.launch
        try:
            with self._pool.using(connection):
                client = await connection.client()
                result = await call_tool(client, skill, arguments, context, launch.wide_mask)
        except (Classified, OAuthError):
            raise
        except (Unreachable, SessionNotFoundError):
            raise TransientError(
                tr("The MCP server {server!r} went away before the call.", server=launch.name)
            ) from None
        except ConnectionClosedError:
            message = tr("The MCP server {server!r} went away during the call.", server=launch.name)
            raise Classified(Fault(Failure("transient", message, _TELL, connection.stderr(), advice=""))) from None
        except Exception as error:
            said = launch.wide_mask(str(error))
            if isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                if _ABOUT_THE_RESULT in said:
                    raise Classified(rejection(said, "maybe")) from None
                raise ClientError(said) from None
            failure = Failure(
                "internal", tr("The MCP server {server!r} failed.", server=launch.name), _TELL, said[:8000], advice=""
            )
            raise Classified(Fault(failure)) from None
        if result.is_error:
            # Servers report a crash halfway like this too, so it is no promise that nothing happened.
            raise Classified(rejection(launch.wide_mask(error_text(result)), "maybe"))
        return launch.mask(value_of(result, self.resources.media))


def _shared_route(skill: Skill) -> Route:
    body = body_of(skill)
    return Route(body.file, body.server)


def _supplied(skill: Skill, context: Context) -> dict[str, str]:
    names = body_of(skill).dependencies
    supplied = {
        name: credential_text(context.dependencies[name], tr("The dependency {name}", name=name)) for name in names
    }
    for name, value in supplied.items():
        if not value:
            raise PermissionDenied(
                tr("Nothing was sent: the dependency {name} gives no credential for this user.", name=name)
            )
    return supplied


@contextmanager
def _refusing_bad_entries(skill: Skill) -> Iterator[None]:
    try:
        yield
    except SkilldeckError as error:
        _refuse(skill, "unavailable", joined(" ", [error.cause, error.mend]), str(error))


def _refuse(skill: Skill, kind: FailureKind, cause: str, detail: str = "") -> NoReturn:
    message = tr("The MCP server {server!r} cannot be used. {cause}", server=body_of(skill).server, cause=cause)
    raise Classified(Fault(Failure(kind, message, _TELL, detail, advice=""), "no")) from None
