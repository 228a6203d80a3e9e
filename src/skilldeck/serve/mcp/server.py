"""The protocol's handlers over a deck, whatever the transport."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import lru_cache, partial
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import Conflict, Failure, SkilldeckError
from skilldeck.core.messages import Reply, ToolCall
from skilldeck.core.run import Run
from skilldeck.core.selection import Hand
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip
from skilldeck.execution.prepare import authorise
from skilldeck.execution.runtime_skills import CALL, FIND
from skilldeck.host.specs import as_ask_options, reply_spec
from skilldeck.models.names import skill_ids
from skilldeck.registry.shelf import CallerShelf
from skilldeck.serve.attendance import Attendance
from skilldeck.serve.live_run import NoRoom
from skilldeck.serve.mcp import tools
from skilldeck.serve.mcp.caller import Caller
from skilldeck.serve.mcp.calls import Answer, ClientCall, Context, Serving, is_legacy, stamped
from skilldeck.serve.visibility import outside_of
from skilldeck.store.database import StoreError

_WATCH_SECONDS = 1.0
_WATCHING_SESSIONS = 1000
_AGAIN_LATER = "Make the same call again later, for its result."
_log = logging.getLogger("skilldeck.serve")
_ids_by_name = lru_cache(32)(skill_ids)


class DeckServer(Server[None]):
    def __init__(self, caller_of: Callable[[Context], Caller], serving: Serving) -> None:
        self._ports = serving.supervisor.driver.ports
        self._store = self._ports.store
        self._attendance = Attendance(serving.supervisor)
        self._caller_of = caller_of
        self._serving = serving
        self._bus = InMemorySubscriptionBus()
        self._listed_to: dict[str, ServerSession] = {}  # clients of the earlier revisions, which cannot subscribe
        self.listeners = ListenHandler(self._bus)
        super().__init__(
            "skilldeck",
            version=version("skilldeck"),
            lifespan=lambda _: self._watching(),
            get_tool_input_schema=lambda _: None,  # or each call over HTTP would list all tools first
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=self.listeners,
        )

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    async def _list_tools(self, context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        if is_legacy(context):
            self._listed_to[context.request.headers.get("mcp-session-id", "") if context.request else ""] = (
                context.session
            )
            if len(self._listed_to) > _WATCHING_SESSIONS:
                del self._listed_to[next(iter(self._listed_to))]
        caller, most = self._caller_of(context), self._serving.max_tools
        listed = await self._store.run(
            lambda: tools.listing(self._shelf(caller), most, objects_only=is_legacy(context))
        )
        return types.ListToolsResult(tools=listed)

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Answer:
        try:
            return await self._answer(context, params)
        except (Conflict, NoRoom) as error:
            return tools.failure(Failure("transient", error.cause, _AGAIN_LATER))
        except StoreError as error:
            _log.error("%s", error)  # it names the server's files or its database
            return tools.failure(Failure("transient", "The store cannot be used.", _AGAIN_LATER))
        except SkilldeckError as error:
            return tools.failure(Failure("unavailable", error.cause, error.mend))

    async def _answer(self, context: Context, params: types.CallToolRequestParams) -> Answer:
        caller, name, arguments = self._caller_of(context), params.name, params.arguments or {}
        if name == CALL.id:
            checked = self._ports.contracts.of(CALL).arguments.check(arguments)
            if checked.failure:
                return _result_of(await self._as_a_models_call(caller, name, arguments))
            name, arguments = checked.arguments["skill"], checked.arguments["arguments"]
        if name == FIND.id:
            return _result_of(await self._as_a_models_call(caller, name, arguments))
        skill = await self._store.run(partial(self._resolve, name, caller))
        if skill:
            return await ClientCall(self._serving, self._attendance, context, caller, skill, arguments).answer(params)
        run = await self._as_a_models_call(caller, name, arguments, may_search=False)
        message = f"There is no skill named {clip(name, 200)!r} here."
        if params.name == CALL.id:
            return stamped(tools.failure(Failure("unknown_skill", message, f"Use {FIND.id} to look for one.")), run)
        raise MCPError(types.INVALID_PARAMS, message)

    async def _as_a_models_call(
        self, caller: Caller, name: str, arguments: JsonObject, *, may_search: bool = True
    ) -> Run:
        """Run it as the reply of a model that was offered no skill, and at most the find-and-call pair."""
        supervisor = self._serving.supervisor
        options = as_ask_options(self._serving.options_for(caller))
        spec = reply_spec(self._ports, clip(name.strip(), 200) or "…", options)
        hand = Hand(more=may_search, only=caller.only, tags=caller.tags)
        reply = Reply(calls=(ToolCall("mcp", name, to_json(arguments)),))
        return await supervisor.ending(spec.id, await supervisor.start(spec, hand=hand, reply=reply))

    def _shelf(self, caller: Caller) -> CallerShelf:
        model = self._serving.model or self._ports.settings.model
        return self._ports.offers.shelf(caller.grants, model, caller.only, caller.tags)

    def _resolve(self, name: str, caller: Caller) -> Skill | None:
        shelf = self._shelf(caller)
        skill_id = name if name in shelf.usable else _ids_by_name(shelf.usable).get(name)
        if skill_id:
            return shelf.skill(skill_id)
        # One that the call path is sure to refuse goes there, so that the refusal is recorded and names the grant.
        if name in shelf.locked and authorise(shelf.skill(name), caller.grants, shelf.catalog):
            return shelf.skill(name)
        return None

    @asynccontextmanager
    async def _watching(self) -> AsyncIterator[None]:
        watcher = asyncio.create_task(self._announce_changes(await self._store.run(self._ports.catalogs.current)))
        try:
            yield
        finally:
            watcher.cancel()

    async def _announce_changes(self, known: object) -> None:
        """Any process may change the registry, so it is polled."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            with suppress(SkilldeckError):  # a busy store: the next round will see the change
                catalog = await self._store.run(self._ports.catalogs.current)
                if catalog is not known:
                    known = catalog
                    await self._bus.publish(ToolsListChanged())
                    sessions, self._listed_to = self._listed_to, {}
                    told = (session.send_tool_list_changed() for session in sessions.values())
                    await asyncio.gather(*told, return_exceptions=True)  # some have gone away


def _result_of(run: Run) -> types.CallToolResult:
    """Of a run whose one call was to the find-and-call pair."""
    run = outside_of(run)
    failure = run.error or run.calls[0].error
    if failure:
        return stamped(tools.failure(failure), run)
    return stamped(tools.success(FIND, run.calls[0].result, objects_only=True), run)
