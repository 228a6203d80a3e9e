"""What every outside loop shares: dealing a hand for its conversation, and running one reply's calls on record."""

import asyncio
import logging
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.effects import Select
from skilldeck.core.errors import Failure
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.model import Tool
from skilldeck.core.run import Run, RunSpec
from skilldeck.core.selection import Hand
from skilldeck.core.text import clip, count_tokens
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import driver_of, runtime_of
from skilldeck.engine import keys
from skilldeck.engine.results import failure_text, said_once
from skilldeck.host.specs import AskOptions, ask_spec
from skilldeck.models.names import skill_ids
from skilldeck.registry.shelf import CallerShelf
from skilldeck.schema.reply import read_reply
from skilldeck.selection.conversation import cues_in, last_called
from skilldeck.selection.latest import Latest
from skilldeck.selection.tools import guides_of
from skilldeck.store.runs import Step
from skilldeck.store.uncollected import Uncollected

_REQUEST_CHARACTERS = 20_000
_KEPT_HANDS = 1024
_REPLY = keys.model(keys.turn(keys.TOP, 0))
_STOPPED_HINT = "Unless it was refused, the call may or may not have taken effect. Tell the user."
_log = logging.getLogger("skilldeck")


class ApprovalNeeded(Exception):
    """A call waits for a person. `run.pending` says which: approve or deny `run.id`, then execute the same reply."""

    def __init__(self, run: Run) -> None:
        skills = ", ".join(pending.skill for pending in run.pending)
        super().__init__(f"{skills} waits for a person to approve or deny run {run.id}.")
        self.run = run


class Dealing(NamedTuple):
    hand: Hand
    tools: tuple[Tool, ...]
    rules: str  # the guides of the packs in the hand


class Relay:
    """It holds no conversation: each method is given what the user has said and the results so far, in order."""

    def __init__(self, deck: Deck, options: AskOptions, *, fixed_tools: bool = False) -> None:
        self.deck = deck
        self._fixed_tools = fixed_tools
        self._runtime = runtime_of(deck)
        # Bad options are refused now, and iterators read once.
        spec = ask_spec(self._runtime.ports, "…", options, own_loop=False)
        self._options: AskOptions = options | {"grants": spec.grants, "skills": spec.only, "tags": spec.tags}
        self._caller = spec
        self._uncollected = Uncollected(self._runtime.database)
        self._offered: Latest[Hand] = Latest(_KEPT_HANDS)

    @property
    def recovers_calls(self) -> bool:
        return self._runtime.settings.model_options(self._caller.model).recover_calls

    def deal(self, seen: Sequence[Message]) -> Dealing:
        """Dealt at each message of the user. Until the next, the hand stays, and may grow."""
        caller, offers = self._caller, self._runtime.offers
        shelf = offers.shelf(caller.grants, caller.model, caller.only, caller.tags)
        messages = _with_skill_ids(seen, shelf.usable)
        cues, said = cues_in(messages), _said(seen)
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
        hand = self._offered.get(digest(_said(seen)))
        return self.deal(seen) if hand is None else self._dealing(hand, seen)

    async def run(self, reply: Reply, seen: Sequence[Message], hand: Hand) -> list[ToolResult]:
        """Raises `ApprovalNeeded`. Given the same reply again, it goes on with the same run."""
        calls = [(call.id, call.name, call.arguments) for call in reply.calls]
        fingerprint = digest(["reply", self._caller.user, self._caller.session, _said(seen)[-1], calls])
        run_id = self._uncollected.find(fingerprint)
        try:
            if run_id:
                results = await self.resume(run_id)
            else:
                spec = self._spec(seen)
                run_id, now = spec.id, time.time()
                steps = [Step(keys.SELECT, "select", hand, now, 0), Step(_REPLY, "model", reply, now, 0)]
                results = _results_of(await driver_of(self.deck).start(spec, self._options.get("model"), None, steps))
        except (ApprovalNeeded, asyncio.CancelledError):
            self._uncollected.keep(fingerprint, run_id or "")
            raise
        self._uncollected.forget(fingerprint, run_id)
        given = {message.content for message in seen if isinstance(message, ToolResult)}
        return [said_once(result, given) for result in results]

    async def run_one(
        self, call: ToolCall, seen: Sequence[Message], dealing: Dealing | None = None, *, at_limit: bool = False
    ) -> ToolResult:
        """For a framework that hands calls over singly, and has room for one result each."""
        dealing = dealing or await asyncio.to_thread(self.offered, seen)
        reply = Reply(calls=(call,), finish="length" if at_limit else "stop")
        read = read_reply(reply, dealing.tools, (), recover=False)
        [result] = await self.run(read if len(read.calls) == 1 else reply, seen, dealing.hand)
        return result

    async def resume(self, run_id: str) -> list[ToolResult]:
        caller, model = self._caller, self._options.get("model")
        run = self.deck.trace(run_id, user=caller.user or "") if self._is_cancelled(run_id) else None
        run = run or await driver_of(self.deck).resume(
            run_id, user=caller.user or "", grants=caller.grants, model=model
        )
        return _results_of(run)

    def _is_cancelled(self, run_id: str) -> bool:
        """Resuming would undo a person's cancellation."""
        return self._runtime.store.runs.get(run_id).status == "cancelled"

    def _spec(self, seen: Sequence[Message]) -> RunSpec:
        said = _said(seen)
        spec = ask_spec(self._runtime.ports, said[-1], self._options, own_loop=False)
        # A write whose outcome is unknown is remembered by session, and must be from one reply to the next.
        session = spec.session or f"loop-{digest(said[0])[:12]}"
        return replace(spec, kind="reply", session=session, history=_latest(seen, spec))

    def _dealing(self, hand: Hand, seen: Sequence[Message]) -> Dealing:
        reads = self._fixed_tools or any(isinstance(message, ToolResult) and message.shortened for message in seen)
        catalog = self._runtime.catalogs.current()
        rules = guides_of(catalog.version(dealt.skill, dealt.version) for dealt in hand.skills)
        return Dealing(hand, self._runtime.offers.offer(hand, reads_results=reads).tools, "\n\n".join(rules))


def _results_of(run: Run) -> list[ToolResult]:
    for warning in run.warnings:
        _log.info("%s", warning)
    if run.status == "paused":
        raise ApprovalNeeded(run)
    if run.status == "done":
        return msgspec.convert(run.output, list[ToolResult])
    error = run.error or Failure("cancelled", "The run was stopped.")
    text = failure_text(replace(error, hint=_STOPPED_HINT))
    return [ToolResult(call["id"], call["name"], text, ok=False) for call in run.turns[0].calls]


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


def _said(seen: Sequence[Message]) -> list[str]:
    texts = (message.text for message in seen if isinstance(message, UserMessage) and not message.from_runtime)
    return [clip(text, _REQUEST_CHARACTERS) for text in texts if text.strip()] or ["…"]


def _latest(seen: Sequence[Message], spec: RunSpec) -> tuple[Message, ...]:
    """The evidence for grounded arguments. Every run stores it, so it is bounded as a session's history is."""
    kept: list[Message] = []
    room = spec.limits.history_tokens
    has_request = False
    for message in reversed(seen):
        if not isinstance(message, Reply) and (room > 0 or (isinstance(message, UserMessage) and not has_request)):
            kept.append(message)
            room -= count_tokens(message.content if isinstance(message, ToolResult) else message.text)
            has_request = has_request or isinstance(message, UserMessage)
    return tuple(reversed(kept))
