"""Finding the chat that a request belongs to, from its words alone.

The history is always the client's own. Where an exchange in it is surely one that a run of ours served, the run's calls
and results are put back. The session is a best guess, which is safe: it shares the ledger of writes, and no history.
"""

import time
from collections.abc import Container, Sequence
from typing import NamedTuple

from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.models.sizes import message_tokens
from skilldeck.serve.chat.transcript import Exchange, Transcript
from skilldeck.store.chat_turns import ChatTurn, ChatTurns

_RECOGNISED_EXCHANGES = 30
_COMPARED_TURNS = 20
_RESEND_SECONDS = 900  # OpenAI's clients wait for 600 s before they send again
_TRY_AGAIN_SECONDS = 86_400
_DECIDED_SINCE = UserMessage(
    "What waited there has since been decided. The results above are the outcome, which the user may not know yet.",
    from_runtime=True,
)


class Sender(NamedTuple):
    """What a request's headers and fields say of it."""

    speaker: str
    names_its_chat: bool  # `speaker` stands for one chat
    is_resend: bool | None  # None where the client does not say
    has_key: bool = False  # an idempotency key, which then alone says so


class Placing(NamedTuple):
    """With no `session` it begins a chat, and with no `message_id` it is a new message."""

    resend_of: str | None = None  # the run that serves this very request
    behind: str | None = None  # a run of the same chat that must end first
    session: str | None = None
    message_id: str | None = None
    history: tuple[Message, ...] = ()


def place(turns: ChatTurns, sender: Sender, transcript: Transcript, live: Container[str], tokens: int) -> Placing:
    """`live` are the runs that this process has in hand. `tokens` is the room for calls and results."""
    recent = transcript.earlier[-_RECOGNISED_EXCHANGES:]
    found = turns.saying(sender.speaker, [exchange.said for exchange in (*recent, transcript.latest)])
    known = [turn for turn in found if turn.status or turn.run in live]
    same = [turn for turn in known if (turn.said, turn.earlier) == (transcript.latest.said, transcript.latest.earlier)]
    for turn in same[:_COMPARED_TURNS]:
        if not sender.has_key and _is_sent_again(turn, sender):
            return Placing(resend_of=turn.run)

    matches = _matches(recent, known)
    previous = next((candidates for candidates in reversed(matches) if candidates), [])
    for turn in previous:
        if turn.status in (None, "running") and not turn.answer:
            return Placing(behind=turn.run)
    history = _history(turns, transcript, matches, tokens)
    if same and _is_regenerated(same[0], previous, sender):
        return Placing(session=same[0].session, message_id=same[0].message_id, history=history)
    return Placing(session=_session(previous, recent, known), history=history)


def _is_sent_again(turn: ChatTurn, sender: Sender) -> bool:
    is_running = turn.status in (None, "running")
    if not is_running and _age(turn) > _RESEND_SECONDS:
        return False
    if sender.is_resend or (turn.caller_left and not turn.answer):
        return True
    return is_running and sender.is_resend is None


def _is_regenerated(turn: ChatTurn, previous: Sequence[ChatTurn], sender: Sender) -> bool:
    """Whether a request that equals an earlier turn asks for another answer to that same message."""
    if sender.names_its_chat:
        return True
    if previous:
        return turn.id > previous[0].id  # or else a later chat has come the same way
    return _is_unsettled(turn)  # a first message looks just like a new chat, so it is one unless the last went wrong


def _session(previous: Sequence[ChatTurn], recent: Sequence[Exchange], known: Sequence[ChatTurn]) -> str | None:
    if previous:
        return max(previous, key=lambda turn: (_is_unsettled(turn), turn.is_last, turn.id)).session
    # The client has changed what we answered. "Try again" must meet the ledger all the same.
    said = {exchange.said for exchange in recent}
    return next((turn.session for turn in known if turn.said in said and _is_unsettled(turn)), None)


def _is_unsettled(turn: ChatTurn) -> bool:
    if turn.status in (None, "running"):
        return bool(turn.caller_left)
    went_wrong = turn.status != "done" or turn.in_doubt or not turn.answer
    return went_wrong and _age(turn) < _TRY_AGAIN_SECONDS


def _age(turn: ChatTurn) -> float:
    return time.time() - (turn.ended or 0)


def _matches(exchanges: Sequence[Exchange], known: Sequence[ChatTurn]) -> list[list[ChatTurn]]:
    """For each exchange, the turns that it may be, newest first."""
    matches = []
    for exchange in reversed(exchanges):
        candidates = _candidates(exchange, known)
        matches.append(candidates)
        if candidates:  # those before it are older
            known = [turn for turn in known if turn.id < candidates[0].id]
    return matches[::-1]


def _candidates(exchange: Exchange, known: Sequence[ChatTurn]) -> list[ChatTurn]:
    """A client may drop its oldest messages, and has part of an answer at most where it left or the run failed."""
    alike = [turn for turn in known if turn.said == exchange.said and turn.earlier.endswith(exchange.earlier)]
    for answer in (exchange.answer, ""):
        answered = [turn for turn in alike if turn.answer == answer]
        whole = [turn for turn in answered if turn.earlier == exchange.earlier]
        if answered:
            return (whole or answered)[:_COMPARED_TURNS]
    if not exchange.answer:  # the user wrote again before the answer came
        return [turn for turn in alike[:1] if _age(turn) < _RESEND_SECONDS]
    return []


def _history(
    turns: ChatTurns, transcript: Transcript, matches: Sequence[list[ChatTurn]], tokens: int
) -> tuple[Message, ...]:
    unrecognised = len(transcript.earlier) - len(matches)
    parts: list[list[Message]] = []
    placed: set[str] = set()  # a run that asked a question has served two exchanges, and its calls go with the later
    for exchange, candidates in reversed(list(zip(transcript.earlier, [*[[]] * unrecognised, *matches], strict=True))):
        runs = {turn.run for turn in candidates}
        work = _work_of(turns, candidates) if tokens > 0 and not runs & placed else []
        placed |= runs
        tokens -= sum(map(message_tokens, work))
        if tokens < 0 and parts:  # the latest exchange always keeps its results
            work = []
        news = [_DECIDED_SINCE] if work and candidates[0].went_on else []
        parts.append([exchange.message, *work, *exchange.followed_by, *news])
    return (*transcript.opening, *(message for part in reversed(parts) for message in part))


def _work_of(turns: ChatTurns, candidates: Sequence[ChatTurn]) -> list[Message]:
    """The calls and results behind an answer. None, if chats that read alike differ in them."""
    stored = turns.messages_of([turn.run for turn in candidates])
    works = [list(filter(_is_work, stored.get(turn.run, ()))) for turn in candidates]
    if len({_without_ids(work) for work in works}) != 1:
        return []
    return works[0]


def _is_work(message: Message) -> bool:
    return isinstance(message, ToolResult) or (isinstance(message, Reply) and bool(message.calls))


def _without_ids(work: Sequence[Message]) -> tuple[tuple[str, str], ...]:
    calls = [(call.name, call.arguments) for message in work if isinstance(message, Reply) for call in message.calls]
    return (*calls, *((message.name, message.content) for message in work if isinstance(message, ToolResult)))
