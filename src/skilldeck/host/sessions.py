"""What an application does with a session, besides asking in it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import get_args

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.files import REFERENCE_PREFIX, Attachment, File, attachments_in
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.core.run import RunHeading, RunSpec
from skilldeck.core.sessions import Role, SessionMessage, SessionSummary
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.host.attachments import admit, listed_files, store_files
from skilldeck.host.dialogue import Line, dialogue
from skilldeck.host.driver import Driver
from skilldeck.host.handing_off import message_spec
from skilldeck.host.specs import count, identifier, request_text, string
from skilldeck.store import idempotency, transcripts
from skilldeck.store.audit import audit_entry
from skilldeck.store.database import Statement, Unmet
from skilldeck.store.sealing import sealed
from skilldeck.store.signals import conversation_topic
from skilldeck.store.store import Store
from skilldeck.store.transcripts import StoredExchange, StoredSession

_TITLE_LENGTH = 80
_EXCHANGES_AT_ONCE = 50
_TAKEN_BACK = UserMessage(
    "A person on the staff took this conversation over for a time, and wrote the assistant's replies in that time. "
    "They have now handed it back, so you answer again.",
    from_runtime=True,
)


class StoredConversation:
    """One user's session. Every method but `clear` waits for the store."""

    def __init__(self, driver: Driver, session: str, user: str | None) -> None:
        self._driver = driver
        self._store = driver.ports.store
        self._database = self._store.database
        user = None if user is None else identifier(user, "user")
        self._name = RunHeading("", "", "", user, identifier(session, "session"))

    def messages(self, limit: int = 50, before: str | None = None) -> list[SessionMessage]:
        """The latest `limit` before the message with that id, oldest first."""
        count(limit, "limit")
        run, place = _place_of(before) if before is not None else (None, 0)
        mask = self._store.secrets.mask(self._name)
        found: list[SessionMessage] = []
        for stored in self._exchanges_from(run):
            questions = self._store.approvals.of_run(stored.spec.id) if stored.has_questions else []
            shown = _shown(stored, dialogue(questions, stored.continued_after), mask)
            found += reversed(shown[:place] if stored.spec.id == run else shown)
            if len(found) >= limit:
                break
        return found[:limit][::-1]

    def append(
        self, text: str, role: Role, by: str = "", attachments: Iterable[File] | None = None, key: str | None = None
    ) -> None:
        """The same message with the same idempotency `key` is added once."""
        if role not in get_args(Role):
            raise SkilldeckError(
                tr("There is no role {role!r:.80}.", role=role),
                tr("They are {names}.", names=", ".join(get_args(Role))),
            )
        files = listed_files(attachments)
        attached = admit(files, self._driver.ports.settings)
        spec = self._spec(request_text(text, may_be_empty=bool(files)), attached)
        by = by and identifier(by, "by")
        if key:
            asked = digest([spec.kind, spec.session, text, role, by, attached])
            holder = idempotency.claim(self._database, idempotency.Key(spec.user or "", key, asked), spec.id)
            if holder.has_begun:
                return
            spec = replace(spec, id=holder.run)  # if the first is still on its way, the store takes one of the two
        store_files(self._database, spec.user, files)
        self._send(transcripts.appending(spec, _as_messages(text, role, attached), by))

    def is_handed_off(self) -> bool:
        return transcripts.is_handed_off(self._database, self._name)

    def hand_off(self, reason: str = "", actor: str = "") -> None:
        spec = self._spec(request_text(reason, may_be_empty=True))
        if not self.is_handed_off():
            self._send([*transcripts.handing_off(spec), audit_entry(actor, "take over", spec.id)])

    def take_back(self, actor: str = "") -> None:
        spec = self._spec(_TAKEN_BACK.text)
        with suppress(Unmet):
            self._send([*transcripts.taking_back(spec, _TAKEN_BACK), audit_entry(actor, "hand back", spec.id)])

    async def clear(self) -> None:
        while True:
            await stop_runs(self._driver, await self._store.run(self._unfinished), self._name.user or "")
            if await self._store.run(partial(transcripts.clear, self._database, self._name)):
                return

    def _unfinished(self) -> list[str]:
        return transcripts.unfinished_runs(self._database, self._name)

    def _exchanges_from(self, run: str | None) -> Iterator[StoredExchange]:
        """Newest first, beginning with that run's own."""
        before = run and run + "0"
        while some := transcripts.exchanges_before(self._database, self._name, before, _EXCHANGES_AT_ONCE):
            yield from some
            before = some[-1].spec.id

    def _spec(self, text: str, attachments: tuple[Attachment, ...] = ()) -> RunSpec:
        return message_spec(self._name.user, self._name.session, text, attachments)

    def _send(self, statements: Sequence[Statement]) -> None:
        mask = self._store.secrets.mask(self._name)
        batch = [sealed(statement, mask, self._database.vault) for statement in statements]
        self._database.batch(batch, lock=self._name.scope, announce=[conversation_topic(self._name.scope)])


async def stop_runs(driver: Driver, runs: Iterable[str], user: str | None) -> None:
    """Cancel them, and wait until no process drives them."""
    runs = list(runs)
    for run in runs:
        with suppress(NotFound):
            await driver.cancel(run, user=user)
    for run in runs:
        with suppress(NotFound):
            await driver.ending(run)


def list_sessions(
    store: Store, limit: int, *, user: str | None, handed_off: bool | None = None, before: str | None = None
) -> list[SessionSummary]:
    user, before = user and identifier(user, "user"), before and identifier(before, "before")
    found = transcripts.list_sessions(
        store.database, count(limit, "limit"), user=user, handed_off=handed_off, before=before
    )
    return [_summary(stored, store.secrets.mask(stored.name)) for stored in found]


def _summary(stored: StoredSession, mask: Mask) -> SessionSummary:
    opening = stored.opening.request if stored.opening else ""
    return SessionSummary(
        id=stored.name.session or "",
        user=stored.name.user,
        title=clip(" ".join(mask(opening).split()), _TITLE_LENGTH),
        started=stored.started,
        updated=stored.updated,
        handed_off=stored.handed_off,
        reason=mask(stored.hand_off.request) if stored.hand_off else "",
        last_run=stored.last_run,
    )


def _place_of(message_id: str) -> tuple[str, int]:
    run, _, place = string(message_id, "before", tr("Pass `message.id`.")).partition("-")
    if not (run.isascii() and run.isalnum() and place.isascii() and place.isdecimal() and len(place) < 10):
        raise SkilldeckError(
            tr("{message_id!r:.80} is not the id of a message.", message_id=message_id),
            tr("Pass `message.id` as `before`."),
        )
    return run, int(place)


def _as_messages(text: str, role: Role, attachments: tuple[Attachment, ...]) -> list[Message]:
    if role != "assistant":
        return [UserMessage(text, from_runtime=role == "note", attachments=attachments)]
    if not attachments:
        return [Reply(text)]
    # Providers take files only in the user's turn.
    return [Reply(text), UserMessage("That reply came with these files.", from_runtime=True, attachments=attachments)]


def _shown(stored: StoredExchange, asked: dict[int, list[Line]], mask: Mask) -> list[SessionMessage]:
    """What the two parties said, with none of the calls, results and notes in between."""
    spec, exchange = stored.spec, stored.exchange
    messages = (
        exchange.conversation.messages if exchange else (UserMessage(spec.request, attachments=spec.attachments),)
    )
    shown: list[SessionMessage] = []

    def show(role: str, text: str, attachments: Sequence[Attachment]) -> None:
        message = SessionMessage(
            id=f"{spec.id}-{len(shown)}",
            role="user" if role == "user" else "assistant",
            text=mask(text),
            attachments=list(dict.fromkeys(attachments)),
            by=exchange.by if exchange else "",
            at=stored.started if role == "user" else stored.ended,
            run=spec.id,
        )
        shown.append(message)

    # The files that go with the assistant's next words.
    is_appended_reply = spec.kind == "message" and any(isinstance(message, Reply) for message in messages)
    files = list(spec.attachments) if is_appended_reply else []
    turn = 0
    last_turn = max(asked) if asked and stored.continued_after is not None else len(messages)
    for message in messages:
        if isinstance(message, UserMessage) and not message.from_runtime:
            show("user", message.text, message.attachments)
        elif isinstance(message, UserMessage) and message.corrects and shown[-1].role == "assistant":
            files = shown.pop().attachments  # that answer was asked for again
        elif isinstance(message, ToolResult) and message.ok and REFERENCE_PREFIX in message.content:
            files += attachments_in(msgspec.json.decode(message.content))
        elif isinstance(message, Reply):
            if message.text.strip() and not message.feedback and turn <= last_turn:
                show("assistant", message.text, files)
                files = []
            for line in asked.get(turn, ()):
                show(line.role, line.text, ())
            turn += 1
    if files:
        show("assistant", "", files)
    return shown
