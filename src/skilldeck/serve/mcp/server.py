"""The protocol's handlers over a deck, whatever the transport."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import Conflict, Failure, SkilldeckError
from skilldeck.core.selection import Hand
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import runtime_of
from skilldeck.execution.prepare import authorise
from skilldeck.execution.runtime_skills import CALL, FIND
from skilldeck.models.names import skill_ids
from skilldeck.registry.shelf import CallerShelf
from skilldeck.serve.mcp import tools
from skilldeck.serve.mcp.caller import Caller
from skilldeck.serve.mcp.calls import Answer, Context, Serving, ToolCall, is_legacy

_WATCH_SECONDS = 1.0
_WATCHING_SESSIONS = 1000
_ids_by_name = lru_cache(32)(skill_ids)


class DeckServer(Server[None]):
    def __init__(self, deck: Deck, caller_of: Callable[[Context], Caller], serving: Serving) -> None:
        self._deck, self._runtime = deck, runtime_of(deck)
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
        shelf = self._shelf(self._caller_of(context))
        return types.ListToolsResult(
            tools=tools.listing(shelf, self._serving.max_tools, objects_only=is_legacy(context))
        )

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Answer:
        caller, name, arguments = self._caller_of(context), params.name, params.arguments or {}
        try:
            if name in (FIND.id, CALL.id):
                checked = self._runtime.contracts.of(FIND if name == FIND.id else CALL).arguments.check(arguments)
                if checked.failure:
                    return tools.failure(checked.failure)
                if name == FIND.id:
                    found = await asyncio.to_thread(self._find, caller, checked.arguments["query"])
                    return tools.success(FIND, found, objects_only=True)
                name, arguments = checked.arguments["skill"], checked.arguments["arguments"]
            skill = self._resolve(name, caller)
            if skill is None:
                message = f"There is no skill named {clip(name, 200)!r} here."
                if params.name == CALL.id:
                    return tools.failure(Failure("unknown_skill", message, f"Use {FIND.id} to look for one."))
                raise MCPError(types.INVALID_PARAMS, message)
            return await ToolCall(self._deck, self._serving, context, caller, skill, arguments).answer(params)
        except Conflict as error:
            return tools.failure(Failure("transient", error.cause, "Make the same call again later, for its result."))
        except SkilldeckError as error:
            return tools.failure(Failure("unavailable", error.cause, error.mend))

    def _shelf(self, caller: Caller) -> CallerShelf:
        return self._runtime.offers.shelf(
            caller.grants, self._serving.model or self._runtime.settings.model, caller.only, caller.tags
        )

    def _find(self, caller: Caller, query: str) -> JsonObject:
        model = self._shelf(caller).model
        hand = Hand(only=caller.only, tags=caller.tags)
        return self._runtime.offers.find(query, hand, caller.grants, model)

    def _resolve(self, name: str, caller: Caller) -> Skill | None:
        shelf = self._shelf(caller)
        if skill_id := name if name in shelf.usable else _ids_by_name(shelf.usable).get(name):
            return shelf.skill(skill_id)
        # One that the call path is sure to refuse goes there, so that the refusal is recorded and names the grant.
        if name in shelf.locked and authorise(skill := shelf.skill(name), caller.grants, shelf.catalog):
            return skill
        return None

    @asynccontextmanager
    async def _watching(self) -> AsyncIterator[None]:
        watcher = asyncio.create_task(self._announce_changes(self._runtime.catalogs.current()))
        try:
            yield
        finally:
            watcher.cancel()

    async def _announce_changes(self, known: object) -> None:
        """Any process may change the registry, so it is polled."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            with suppress(SkilldeckError):  # a busy store: the next round will see the change
                if (catalog := self._runtime.catalogs.current()) is not known:
                    known = catalog
                    await self._bus.publish(ToolsListChanged())
                    sessions, self._listed_to = self._listed_to, {}
                    told = (session.send_tool_list_changed() for session in sessions.values())
                    await asyncio.gather(*told, return_exceptions=True)  # some have gone away
