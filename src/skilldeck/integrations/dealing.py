"""Dealing hands for conversations that another loop holds."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.effects import Select
from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.core.model import Tool
from skilldeck.core.run import RunSpec
from skilldeck.core.selection import FIND_SKILLS, Hand
from skilldeck.core.text import clip
from skilldeck.execution.runtime_skills import RUNTIME_SKILLS
from skilldeck.host.offers import Offers
from skilldeck.models.names import skill_ids, wire_name
from skilldeck.models.wire import decode_object
from skilldeck.registry.shelf import CallerShelf
from skilldeck.selection.conversation import cues_in, last_called
from skilldeck.selection.latest import Latest
from skilldeck.selection.tools import guides_of, tool_for

_REQUEST_CHARACTERS = 20_000
_KEPT_HANDS = 1024
_KEPT_FOUND = 10


class Dealing(NamedTuple):
    hand: Hand
    tools: tuple[Tool, ...]
    found: tuple[Tool, ...]  # what find_skills has returned besides, which a model may call by name
    rules: str  # the guides of the packs in the hand
    shelf: CallerShelf

    @property
    def callable(self) -> tuple[Tool, ...]:
        return (*self.tools, *self.found)

    def skill_named(self, name: str) -> str | None:
        """The id of the skill that a model means by a name. If it is not on offer, the deck may refuse the call."""
        if offered := next((tool.name for tool in self.callable if name in (tool.name, wire_name(tool.name))), None):
            return offered
        if name in RUNTIME_SKILLS or name in self.shelf.usable:
            return name
        if usable := _ids_by_wire_name(self.shelf.usable).get(name):
            return usable
        return name if self.shelf.catalog.exists(name) else skill_ids(self.shelf.locked).get(name)

    def is_read(self, name: str) -> bool:
        reads = (dealt.skill for dealt in self.hand.skills if dealt.effect == "read")
        return any(name in (skill_id, wire_name(skill_id)) for skill_id in reads)


class Hands:
    """Those of one caller. Each method is given the conversation so far, and may wait for the store."""

    def __init__(self, offers: Offers, caller: RunSpec, *, fixed_tools: bool) -> None:
        self._offers = offers
        self._caller = caller
        self._fixed_tools = fixed_tools
        self._offered: Latest[Hand] = Latest(_KEPT_HANDS)

    def deal(self, seen: Sequence[Message]) -> Dealing:
        """Dealt at each message of the user. Until the next, the hand stays, and may grow."""
        caller, offers = self._caller, self._offers
        shelf = self._shelf()
        messages = _with_skill_ids(seen, shelf.usable)
        cues, said = cues_in(messages), requests_in(seen)
        hand = self._offered.get(digest(said)) if cues.under_way else None
        if hand is None or not _is_current(hand, shelf):
            select = Select(said[-1], caller.only, caller.tags)
            hand = offers.deal(select, caller.grants, caller.model, _before_the_request(messages))
        if cues.under_way and hand.may_grow and not self._fixed_tools:
            hand = hand.joined_by(offers.grow(hand, messages, caller.grants, caller.model, may_introduce=False))
        hand = replace(hand, last_called=last_called(cues, shelf.usable))
        self._offered.put(digest(said), hand)
        return self._dealing(hand, seen)

    def offered(self, seen: Sequence[Message]) -> Dealing:
        """What the model was last offered, so that its calls run the versions that it was told of."""
        hand = self._offered.get(digest(requests_in(seen)))
        return self.deal(seen) if hand is None else self._dealing(hand, seen)

    def _shelf(self) -> CallerShelf:
        caller = self._caller
        return self._offers.shelf(caller.grants, caller.model, caller.only, caller.tags)

    def _dealing(self, hand: Hand, seen: Sequence[Message]) -> Dealing:
        shelf = self._shelf()
        has_shortened = any(isinstance(message, ToolResult) and message.shortened for message in seen)
        tools = self._offers.offer(hand, reads_results=self._fixed_tools or has_shortened).tools
        beyond = [name for name in dict.fromkeys(_found_in(seen)) if name in shelf.usable and name not in hand.listed]
        found = tuple(tool_for(shelf.skill(name)) for name in beyond[-_KEPT_FOUND:] if hand.more)
        rules = guides_of(shelf.catalog.version(dealt.skill, dealt.version) for dealt in hand.skills)
        return Dealing(hand, tools, found, "\n\n".join(rules), shelf)


def _found_in(seen: Sequence[Message]) -> Iterator[str]:
    searches: set[str] = set()
    for message in seen:
        if isinstance(message, Reply):
            searches |= {call.id for call in message.calls if call.name == FIND_SKILLS}
        elif isinstance(message, ToolResult) and message.call_id in searches:
            searches.remove(message.call_id)
            match decode_object(message.content):
                case {"result": {"skills": list(skills)}}:
                    yield from (str(each.get("skill")) for each in skills if isinstance(each, dict))


def _is_current(hand: Hand, shelf: CallerShelf) -> bool:
    return all(
        dealt.skill in shelf.usable and shelf.skill(dealt.skill).version == dealt.version for dealt in hand.skills
    )


def _before_the_request(seen: Sequence[Message]) -> Sequence[Message]:
    requests = [place for place, each in enumerate(seen) if isinstance(each, UserMessage) and not each.from_runtime]
    return seen[: max(requests, default=0)]


def _with_skill_ids(seen: Sequence[Message], usable: frozenset[str]) -> list[Message]:
    """Another loop knows a skill by the name that a provider allows, which may not be its id."""
    messages: list[Message] = []
    for message in seen:
        if isinstance(message, Reply) and not usable.issuperset(call.name for call in message.calls):
            ids = _ids_by_wire_name(usable)
            calls = tuple(replace(call, name=ids.get(call.name, call.name)) for call in message.calls)
            messages.append(replace(message, calls=calls))
        else:
            messages.append(message)
    return messages


@lru_cache(maxsize=4)
def _ids_by_wire_name(usable: frozenset[str]) -> dict[str, str]:
    return skill_ids(usable)


def requests_in(seen: Sequence[Message]) -> list[str]:
    texts = (message.text for message in seen if isinstance(message, UserMessage) and not message.from_runtime)
    return [clip(text, _REQUEST_CHARACTERS) for text in texts if text.strip()] or ["…"]
