"""What every outside loop shares: running one reply's calls on record."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.errors import Failure, SkilldeckError
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult
from skilldeck.core.run import Run, RunSpec
from skilldeck.core.selection import Hand
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import driver_of, ports_of
from skilldeck.engine.results import failure_text, said_once
from skilldeck.host.specs import AskOptions, ask_spec, reply_spec
from skilldeck.integrations.chats import Chats
from skilldeck.integrations.dealing import Dealing, Hands, requests_in
from skilldeck.schema.reply import read_reply
from skilldeck.store.open_calls import OpenCalls

NOT_ITS_TURN = failure_text(
    Failure(
        "unavailable",
        "This call did not run, because a call before it had to wait for a person.",
        "Make it again if it is still wanted.",
    )
)
_STOPPED_HINT = "Unless it was refused, the call may or may not have taken effect. Tell the user."
_log = logging.getLogger("skilldeck")


class ApprovalNeeded(Exception):
    """A call waits for a person. `run.pending` says which: decide or answer it, then execute the same reply."""

    def __init__(self, run: Run) -> None:
        skills = ", ".join(pending.skill for pending in run.pending)
        asks_the_user = all(pending.question is not None for pending in run.pending)
        who = "the user to answer" if asks_the_user else "a person to approve or deny"
        super().__init__(f"{skills} waits for {who} run {run.id}.")
        self.run = run


class NotItsTurn(Exception):
    """A call has not run, since one before it in its reply has no result yet."""

    def __init__(self, run_id: str | None) -> None:
        self.run_id = run_id  # if the call has been put to a person already


class Relay:
    """It holds no conversation: each method is given what the user has said and the results so far, in order."""

    def __init__(self, deck: Deck, options: AskOptions, *, fixed_tools: bool = False) -> None:
        self.deck = deck
        self._ports = ports = ports_of(deck)
        for name in ("instructions", "output_type", "idempotency_key"):
            if options.get(name) is not None:
                cause = f"`{name}` is for a request that the deck answers, and here your own loop asks the model."
                raise SkilldeckError(cause, "Leave it out.")
        # Bad options are refused now, and iterators read once.
        self._caller = caller = ask_spec(ports, "…", options, own_loop=False)
        self._options: AskOptions = options | {"grants": caller.grants, "skills": caller.only, "tags": caller.tags}
        self.hands = Hands(ports.offers, caller, fixed_tools=fixed_tools)
        self._chats = Chats(ports.store.database, caller.user, caller.session)
        self._open_calls = OpenCalls(ports.store.database)

    @property
    def recovers_calls(self) -> bool:
        return self._ports.settings.model_options(self._caller.model).recover_calls

    async def run(self, reply: Reply, seen: Sequence[Message], hand: Hand) -> list[ToolResult]:
        """Raises `ApprovalNeeded`. Given the same reply again, it goes on with the same run."""
        store, fingerprint = self._ports.store, self._fingerprint(reply, seen)
        earlier = await store.run(partial(self._earlier_spec, fingerprint))
        spec = earlier or await store.run(partial(self._new_spec, reply, seen))
        try:
            results = await (self.resume(spec.id) if earlier else self._start(spec, hand, reply))
        except ApprovalNeeded:
            await store.run(partial(self._open_calls.keep, fingerprint, spec.id))
            raise
        except asyncio.CancelledError:
            store.database.eventually(partial(self._open_calls.keep, fingerprint, spec.id))
            raise
        if earlier:
            await store.run(partial(self._open_calls.forget, fingerprint, spec.id))
        given = {message.content for message in seen if isinstance(message, ToolResult)}
        results = [said_once(result, given) for result in results]
        await store.run(partial(self._chats.note_results, spec, reply, seen, results))
        return results

    async def run_one(self, call: ToolCall, seen: Sequence[Message], *, at_limit: bool = False) -> ToolResult:
        """For a framework that hands calls over singly. `seen` holds the call's own reply. Raises `ApprovalNeeded`."""
        dealing = await asyncio.to_thread(self.hands.offered, seen)
        reply = _alone(call, dealing, seen, at_limit=at_limit)
        [result] = await self.run(reply, _before(call, seen, dealing), dealing.hand)
        return result

    def require_that_it_only_asks(self, call: ToolCall, seen: Sequence[Message]) -> None:
        """For a call that comes ahead of its turn. Raises `NotItsTurn`, and may wait for the store.

        One that will only be put to a person may go on, so that they see all of a reply's questions together.
        """
        dealing, catalog = self.hands.offered(seen), self._ports.catalogs.current()
        called = [catalog.version(each.skill, each.version) for each in dealing.hand.skills if each.skill == call.name]
        run_id = self._open_calls.find(self._fingerprint(_alone(call, dealing, seen, at_limit=False), seen))
        if run_id or not any(skill.approval is True or skill.confirm for skill in called):
            raise NotItsTurn(run_id)

    async def resume(self, run_id: str) -> list[ToolResult]:
        driver, store, caller = driver_of(self.deck), self._ports.store, self._caller
        user = caller.user or ""
        stored = await store.run(partial(store.runs.get, run_id, user))
        if stored.status == "cancelled":  # resuming would undo a person's cancellation
            return _results_of(await driver.load(run_id, user))
        model = self._options.get("model")
        return _results_of(await driver.resume(run_id, user=user, grants=caller.grants, model=model))

    async def _start(self, spec: RunSpec, hand: Hand, reply: Reply) -> list[ToolResult]:
        return _results_of(await driver_of(self.deck).start(spec, self._options.get("model"), hand=hand, reply=reply))

    def _fingerprint(self, reply: Reply, seen: Sequence[Message]) -> str:
        calls = [(call.id, call.name, call.arguments) for call in reply.calls]
        return digest(["reply", self._caller.user, self._caller.session, requests_in(seen)[-1], calls])

    def _earlier_spec(self, fingerprint: str) -> RunSpec | None:
        run_id = self._open_calls.find(fingerprint)
        return self._ports.store.runs.get(run_id).spec if run_id else None

    def _new_spec(self, reply: Reply, seen: Sequence[Message]) -> RunSpec:
        place = self._chats.place_of(reply, seen)
        spec = reply_spec(self._ports, requests_in(seen)[-1], self._options, seen, *place)
        self._chats.note_calls(spec, reply, seen)
        return spec


def _alone(call: ToolCall, dealing: Dealing, seen: Sequence[Message], *, at_limit: bool) -> Reply:
    """A reply of one call. Joined calls are not split, since the framework has room for one result."""
    given = Reply(calls=(call,), finish="length" if at_limit else "stop")
    read = read_reply(given, dealing.callable, (), recover=False, messages=seen)
    return read if len(read.calls) == 1 else given


def _before(call: ToolCall, seen: Sequence[Message], dealing: Dealing) -> list[Message]:
    """Of the call's own reply, only the calls stay that are sure to have been made before it."""
    messages = list(seen)
    for position, message in reversed(list(enumerate(seen))):
        if isinstance(message, Reply) and any(each.id == call.id for each in message.calls):
            earlier = takewhile(lambda each: each.id != call.id, message.calls)
            messages[position] = Reply(calls=tuple(each for each in earlier if not dealing.is_read(each.name)))
            break
    return messages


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
