"""What is recorded when a run that waited for a person has come to its next stop."""

from collections.abc import Iterable
from functools import partial

from skilldeck.core.run import Ending, RunSpec
from skilldeck.store import waiting
from skilldeck.store.database import Statement
from skilldeck.store.journal import Journal
from skilldeck.store.runs import Step
from skilldeck.store.signals import QUESTIONS
from skilldeck.store.store import Store


async def sequel(journal: Journal, ending: Ending, steps: Iterable[Step], *, waited: bool = False) -> list[Statement]:
    """To be sent with the ending. `waited` is for a run that is ended without going on from its question."""
    if ending.status == "paused":
        journal.topics_at_end.append(QUESTIONS)  # listeners must know when it expires
    if not waited and not any(step.kind == "approve" for step in steps):
        return []
    statements = await journal.store.run(partial(_statements, journal.store, journal.spec, ending))
    if statements:
        journal.topics_at_end.append(QUESTIONS)
    return statements


def _statements(store: Store, spec: RunSpec, ending: Ending) -> list[Statement]:
    questions = store.approvals.of_run(spec.id)
    decided = sorted((each for each in questions if each.decision), key=lambda each: each.decided or 0)
    if not questions or (ending.status == "paused" and not decided):
        return []
    latest = decided[-1].decision if decided else None
    if latest and latest.said:  # a message of the user's did this, and gets the outcome as its reply
        return []
    stop = f"{len(decided)} {ending.status}"
    if waiting.has_update(store.database, spec.id, stop):
        return []
    return [waiting.note_update(spec.id, stop)]
