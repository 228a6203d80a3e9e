"""What a workflow and its activities say to each other."""

from dataclasses import dataclass
from typing import TypeGuard

import msgspec

from skilldeck.core.data import Record
from skilldeck.core.effects import Authorise, Effect, Invoke, Rejoin
from skilldeck.core.run import ENGINE_REVISION, Ending, RunSpec

# Each name holds the engine's revision, so that no worker is given the work of another engine.
WORKFLOW = f"skilldeck.run.{ENGINE_REVISION}"
BEGIN = f"begin.{ENGINE_REVISION}"
WAIT_FOR_TURN = f"wait_for_turn.{ENGINE_REVISION}"
PERFORM = f"perform.{ENGINE_REVISION}"
FINISH = f"finish.{ENGINE_REVISION}"
EARLIER_WORKFLOWS = ("skilldeck.run", *(f"skilldeck.run.{revision}" for revision in range(2, ENGINE_REVISION)))


@dataclass(frozen=True)
class Stretch:
    """A run from its start, or a resume, to its end or its next pause. Temporal sees this as it is."""

    run: str
    claim: str


class Opening(Record, frozen=True):
    spec: RunSpec
    recorded: dict[str, msgspec.Raw]  # the results in the journal, by key
    must_wait: bool  # an earlier message of its conversation is still running


class Answer(Record, frozen=True):
    """To a request for one effect."""

    result: msgspec.Raw = msgspec.Raw(b"null")
    paused: bool = False
    stop: Ending | None = None  # there is no result, and the run must end so


def waiting_queue(task_queue: str) -> str:
    """Activities that wait for another run have slots of their own, or they could take all those that it needs."""
    return f"{task_queue}-waiting"


def waits(effect: Effect) -> TypeGuard[Authorise | Invoke | Rejoin]:
    """Whether it may wait for other activities: for an equal write, or for its turn at a workflow."""
    return isinstance(effect, Authorise | Rejoin) or (isinstance(effect, Invoke) and bool(effect.waits_for))
