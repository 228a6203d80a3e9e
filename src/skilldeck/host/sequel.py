"""What is recorded when a run that waited for a person has come to its next stop."""

from collections.abc import Iterable
from functools import partial

from skilldeck.core.data import to_json
from skilldeck.core.masking import MASK, Mask
from skilldeck.core.messages import Message, Reply, UserMessage
from skilldeck.core.run import Ending, RunSpec
from skilldeck.core.text import clip
from skilldeck.host.handing_off import message_spec
from skilldeck.host.pending import pending_of, text_for_user
from skilldeck.store import waiting
from skilldeck.store.database import Statement
from skilldeck.store.journal import Journal
from skilldeck.store.runs import Step
from skilldeck.store.signals import PAUSED, updates_topic
from skilldeck.store.store import Store
from skilldeck.store.transcripts import appending

_SHOWN_OF_REQUEST = 200
_WENT_ON = "The user's earlier request {request}, which waited for a person, has gone on. Its status is now: {status}."


async def sequel(journal: Journal, ending: Ending, steps: Iterable[Step], *, waited: bool = False) -> list[Statement]:
    """To be sent with the ending. `waited` is for a run that is ended without going on from its question."""
    if ending.status == "paused":
        journal.topics_at_end.append(PAUSED)
    if not waited and not any(step.kind == "approve" for step in steps):
        return []
    statements = await journal.store.run(partial(_statements, journal.store, journal.spec, ending))
    if statements:
        journal.topics_at_end += [updates_topic(None), updates_topic(journal.spec.user or "")]
    return statements


def _statements(store: Store, spec: RunSpec, ending: Ending) -> list[Statement]:
    questions = store.approvals.of_run(spec.id)
    decided = sorted((each for each in questions if each.decision), key=lambda each: each.decided or 0)
    if not questions or (ending.status == "paused" and not decided):
        return []
    latest = decided[-1].decision if decided else None
    stop = f"{len(decided)} {ending.status}"
    if latest and latest.said and latest.lapse:  # the reply to that message tells of it
        return []
    if waiting.has_update(store.database, spec.id, stop):
        return []
    said = latest.said if latest else ""
    if said and latest and latest.secrets:  # the model must not read it
        said = MASK
    statements = [] if said else [waiting.note_update(spec.id, stop)]  # a message gets the outcome as its reply
    if _has_moved_on(store, spec):
        text = ending.output if isinstance(ending.output, str) else ""
        text = text or text_for_user(pending_of(questions, Mask()))
        statements += _continuation(spec, said, text, ending.status)
        statements.append(waiting.note_continuation(spec.id, len(decided) or len(questions)))
    return statements


def _has_moved_on(store: Store, spec: RunSpec) -> bool:
    if not spec.takes_turns or spec.brings_history:
        return False
    last = waiting.last_exchange(store.database, spec)
    return last is not None and last.run != spec.id


def _continuation(spec: RunSpec, said: str, text: str, status: str) -> list[Statement]:
    """The run's own exchange stands further up, where nobody looks, and a summary may stand for it by now."""
    note = _WENT_ON.format(request=to_json(clip(spec.request, _SHOWN_OF_REQUEST)), status=status)
    messages: list[Message] = [UserMessage(note, from_runtime=True)]
    if said:
        messages.append(UserMessage(said))
    if text:
        messages.append(Reply(text))
    return appending(message_spec(spec.user, spec.session, text or note), messages)
