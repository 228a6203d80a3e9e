"""A conversation as one viewer sees it: its messages, what waits, and what was left unfinished."""

from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

from msgspec.structs import replace

from skilldeck.core.files import Attachment
from skilldeck.core.run import Call, Pending, Run, RunHeading, Status
from skilldeck.core.sessions import SessionMessage
from skilldeck.engine import keys
from skilldeck.host.sessions import StoredConversation
from skilldeck.host.views import load_run
from skilldeck.serve.api.sessions import is_the_application
from skilldeck.serve.service import Service
from skilldeck.serve.visibility import run_for
from skilldeck.store import transcripts
from skilldeck.store.runs import ListedRun, StoredRun
from skilldeck.store.store import Store
from skilldeck.store.tokens import Token

MESSAGES = 100  # on one page

Side = Literal["user", "staff"]


@dataclass(frozen=True)
class Seat:
    """Who looks at which conversation. Only from the user's side can anyone ask the model, or answer a question."""

    token: Token  # a delegate's acts for `user`
    viewer: str
    user: str | None
    session: str
    side: Side

    @property
    def name(self) -> RunHeading:
        return RunHeading("", "", "", self.user, self.session)

    @property
    def is_own(self) -> bool:
        return self.user == self.viewer

    @property
    def whose(self) -> str:
        """The query that names the user to the API, even if there is none."""
        return f"?user={quote(self.user or '', safe='')}"


@dataclass
class Entry:
    """One thing in the conversation. A "question" waits for someone, and a "state" ends a run that is not done.

    An "outcome" tells the staff what became of a call that waited, where no model was there to say so.
    """

    kind: Literal["user", "assistant", "question", "state", "outcome"]
    id: str
    run_id: str
    text: str = ""
    attachments: list[Attachment] = field(default_factory=list)
    by: str = ""
    at: float | None = None
    run: Run | None = None  # unless it is done
    pending: Pending | None = None
    call: Call | None = None  # of an outcome
    is_appended: bool = False  # no model wrote it, so it has no steps


@dataclass
class Transcript:
    entries: list[Entry]
    earlier: str  # the `before` of the previous page, if there is one
    is_handed_off: bool
    reason: str
    latest_run: str
    running: str  # the run whose turn it is


def read_transcript(service: Service, seat: Seat, before: str | None = None) -> Transcript:
    """It waits for the store."""
    store = service.store
    # The runs first. If one ends meanwhile, its answer is taken for unfinished, and never the other way round.
    asked = _statuses(store, seat, before)
    messages = StoredConversation(service.driver, seat.session, seat.user).messages(MESSAGES + 1, before)
    shown = messages[-MESSAGES:]
    spoken = {message.run for message in shown}
    for run_id in spoken - asked.keys():  # appended, just begun, or further back
        stored = store.runs.get(run_id)
        if stored.spec.kind == "ask":
            asked[run_id] = stored.status
    loaded = (load_run(store, run_id) for run_id in sorted(asked) if asked[run_id] != "done")
    runs = {run.id: run_for(seat.token, run) for run in loaded}
    for run in runs.values():
        if run.status == "done":  # only just, so its answer may be missing here
            runs[run.id] = replace(run, status="running")

    entries = [_entry(message, runs.get(message.run), is_appended=message.run not in asked) for message in shown]
    # A run that is done and has no message here was cleared, or is on an earlier page. So are all before it.
    gone = [run_id for run_id, status in asked.items() if status == "done" and run_id not in spoken]
    gone += [message.run for message in messages[:-MESSAGES]]
    for run in runs.values():
        if run.id not in spoken and run.id > max(gone, default=""):
            _add_unanswered(entries, run)
    for run in runs.values():
        if run.pending and not before:
            _add_questions(entries, run)
        else:
            _add_state(entries, run)
    if seat.side == "staff" and is_the_application(seat.token):
        for run_id in store.approvals.decided_among(sorted(spoken)):
            _add_outcomes(entries, store, run_for(seat.token, load_run(store, run_id)))
    reason = transcripts.hand_off_reason(store.database, seat.name)
    return Transcript(
        entries,
        earlier=shown[0].id if len(messages) > MESSAGES else "",
        is_handed_off=reason is not None,
        reason=store.secrets.mask(seat.name)(reason or ""),
        latest_run=max(asked, default=""),
        running=next((run.id for run in runs.values() if run.status == "running"), ""),
    )


def _statuses(store: Store, seat: Seat, before: str | None) -> dict[str, Status]:
    """Of the latest runs that answer a message. The last page also has those that still wait, however old."""
    up_to = before and before.partition("-")[0] + "0"
    newest = store.runs.newest(MESSAGES, user=seat.user or "", session=seat.session, before=up_to)
    unfinished = [] if before else transcripts.unfinished_runs(store.database, seat.name)
    runs: list[ListedRun | StoredRun] = [*newest, *map(store.runs.get, unfinished)]
    return {run.spec.id: run.status for run in runs if run.spec.kind == "ask"}


def _entry(message: SessionMessage, run: Run | None, *, is_appended: bool) -> Entry:
    return Entry(
        message.role,
        message.id,
        message.run,
        message.text,
        message.attachments,
        message.by,
        message.at,
        run,
        is_appended=is_appended,
    )


def _add_unanswered(entries: list[Entry], run: Run) -> None:
    """A message that reached no model is not in the history. It must not vanish from under its writer's eyes."""
    place = sum(entry.run_id < run.id for entry in entries)
    entries.insert(place, Entry("user", f"{run.id}-0", run.id, run.request, run.attachments, at=run.started, run=run))


def _add_state(entries: list[Entry], run: Run) -> None:
    places = [place for place, entry in enumerate(entries) if entry.run_id == run.id]
    state = Entry("state", f"{run.id}-state", run.id, run=run)
    if places:
        entries.insert(places[-1] + 1, state)
    elif run.status == "running":
        entries.append(state)


def _add_outcomes(entries: list[Entry], store: Store, run: Run) -> None:
    """Otherwise the last word on a refund that has been paid would be that it has not been done yet."""
    if run.stop_reason != "handed_off":
        return
    waited = {key for asked in store.approvals.of_run(run.id) for key in keys.ancestors(asked.key)}
    place = 1 + max(place for place, entry in enumerate(entries) if entry.run_id == run.id)
    calls = (call for call in run.calls if call.key in waited and keys.is_own_call(call.key))
    entries[place:place] = [Entry("outcome", f"{run.id}-{call.key}-outcome", run.id, call=call) for call in calls]


def _add_questions(entries: list[Entry], run: Run) -> None:
    """Each takes the place of the message that asked it. As in any chat, the user gets one at a time."""
    notices = {each.message: each for each in run.pending if each.question is None}
    questions = [each for each in run.pending if each.question is not None]
    for pending in (*notices.values(), *questions[:1]):
        question = Entry("question", f"{run.id}-{pending.key}", run.id, run=run, pending=pending)
        places = [place for place, entry in enumerate(entries) if _asks(entry, run, pending)]
        if places:
            entries[places[-1]] = question
        else:
            entries.append(question)


def _asks(entry: Entry, run: Run, pending: Pending) -> bool:
    """A run that goes on after other talk says so in a message at the end."""
    is_of_the_run = entry.run_id == run.id or (entry.is_appended and entry.run_id > run.id)
    return entry.kind == "assistant" and is_of_the_run and entry.text == pending.message
