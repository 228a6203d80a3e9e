"""Journal keys. A key is a step's place in its run, such as `turn/2/call/0/prepare` or `call/step/1.item.7/0/invoke.0`.

Only this module builds or reads one. To change a key is to change the engine's revision.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal

TOP = ""  # the run's own conversation with its model
RECALL = "recall"
SELECT = "select"
REMEMBER = "remember"
DIRECT_CALL = "call"  # the one call of a run that has no model
FIRST_STEPS = (RECALL, SELECT, f"{DIRECT_CALL}/prepare")  # every run begins with one of these

# The things that a workflow's step may do besides its own work, each of which has keys below `{step}.{aspect}`.
Aspect = Literal["when", "else", "empty", "failed", "error", "notes", "route", "default", "keep"]

_REGENERATION = "typed/again."
_OWN_TURN = re.compile(r"turn/\d+/model(\.\d+)?")  # the suffix marks a reply that was set aside
_OWN_GROWTH = re.compile(r"turn/\d+/grow")
_OWN_CALL = re.compile(r"turn/\d+/call/\d+")
_LAST_MODEL_CALL = re.compile(r"(?P<conversation>(.*/)?)turn/\d+/call/\d+")


# A conversation with a model: the run's own, a prompt skill's, or a workflow's step that pursues a goal.


def select(conversation: str) -> str:
    return _within(conversation, SELECT)


def turn(conversation: str, number: int) -> str:
    return _within(conversation, f"turn/{number}")


def model(turn_key: str) -> str:
    return f"{turn_key}/model"


def grow(turn_key: str) -> str:
    return f"{turn_key}/grow"


def model_call(turn_key: str, position: int) -> str:
    return f"{turn_key}/call/{position}"


# A typed answer. Attempt 0 is the first, and any later one is a regeneration.


def regeneration(attempt: int) -> str:
    return f"{_REGENERATION}{attempt}"


def answer_repairs(attempt: int) -> str:
    return f"typed/repairs.{attempt}"


def answer_check(attempt: int) -> str:
    return f"typed/check.{attempt}"


# The steps of one call. A call has a further attempt after it has waited for a person or for an equal write.


def prepare(call: str) -> str:
    return f"{call}/prepare"


def confirm(call: str) -> str:
    return f"{call}/confirm"


def confirm_amended(call: str) -> str:
    return f"{call}/confirm.amended"


def answer(call: str, attempt: int) -> str:
    return f"{call}/answer.{attempt}"


def approve(call: str) -> str:
    return f"{call}/approve"


def approve_repeat(call: str, attempt: int) -> str:
    return f"{call}/approve.{attempt}"


def authorise(call: str, attempt: int) -> str:
    return f"{call}/authorise.{attempt}"


def invoke(call: str, attempt: int) -> str:
    return f"{call}/invoke.{attempt}"


def hooks(call: str) -> str:
    return f"{call}/hooks"


def progress(call: str, attempt: str, number: int) -> str:
    return f"{call}/progress.{attempt}.{number}"


def leave(call: str) -> str:
    return f"{call}/leave"


def waits(step: str) -> str:
    return f"{step}.waits"


def load(call: str) -> str:
    return f"{call}/load"


def conclude(call: str) -> str:
    return f"{call}/conclude"


def shorten(call: str) -> str:
    return f"{call}/shorten"


# Within a preset or a workflow.


def preset_target(call: str) -> str:
    return f"{call}/target"


def workflow_steps(call: str) -> str:
    return f"{call}/step"


def workflow_step(sequence: str, position: int) -> str:
    return f"{sequence}/{position}"


def aspect(step: str, name: Aspect) -> str:
    return f"{step}.{name}"


def member(step: str, name: Literal["case", "branch", "item"], position: int) -> str:
    return f"{step}.{name}.{position}"


def describe(call: str, position: int) -> str:
    return f"{call}/describe.{position}"


# Reading keys.


def parent(key: str) -> str:
    """The call or turn that a step belongs to."""
    return key.rpartition("/")[0]


def ancestors(key: str) -> Iterator[str]:
    """All the places that hold this one, the nearest first."""
    while key := parent(key):
        yield key


def is_own_turn(key: str) -> bool:
    """Whether a step is a reply in the run's own conversation, and not within a skill that it called."""
    return _OWN_TURN.fullmatch(key) is not None


def is_turn_of(key: str, conversation: str) -> bool:
    """Whether a step is a reply in this conversation."""
    return parent(parent(parent(key))) == conversation


def is_regeneration(key: str) -> bool:
    return key.startswith(_REGENERATION)


def is_own_growth(key: str) -> bool:
    """Whether a step adds to the hand of the run's own conversation."""
    return _OWN_GROWTH.fullmatch(key) is not None


def is_own_call(call: str) -> bool:
    """Whether the run's own model made this call."""
    return _OWN_CALL.fullmatch(call) is not None


def origin(key: str) -> str:
    """The call on whose account a step is taken: the nearest that a model made, or else the run's direct call."""
    found = _LAST_MODEL_CALL.match(key)
    return found[0] if found else DIRECT_CALL


def outermost_call(key: str) -> str:
    """The call of the run's own model, or its direct call, that a step is within."""
    found = _OWN_CALL.match(key)
    return found[0] if found else DIRECT_CALL


def turn_number(key: str) -> int:
    """That of the run's own turn which a step is within."""
    return int(key.split("/")[1])


def is_workflow_step(key: str) -> bool:
    """Whether a workflow stands between the step and its `origin`."""
    return "/step/" in key.removeprefix(origin(key))


def conversation_of(key: str) -> str:
    """The conversation in which the step's `origin` was made."""
    found = _LAST_MODEL_CALL.match(key)
    return found["conversation"].removesuffix("/") if found else TOP


def failure_was_handled(key: str, recorded: Iterable[str]) -> bool:
    """Whether the run went on from the failure of this step: a model was told of it, or an `on_error` took it."""
    if origin(key) != DIRECT_CALL:
        return True
    for other in recorded:
        step, _, name = other.rpartition(".")
        is_inside = key.startswith((f"{step}/", f"{step}."))
        if name == "failed" and is_inside and not key.startswith(aspect(step, "error")):
            return True
    return False


def in_call_order(calls: Iterable[str]) -> list[str]:
    """Parallel calls are recorded in any order. Those of one reply go by their number, and others as they came."""
    came: dict[tuple[object, str], int] = {}

    def place(key: str) -> tuple[int, ...]:
        path: tuple[int, ...] = ()
        for before, part in pairwise(["", *key.split("/")]):
            is_position = before == "call" and part.isdecimal()
            name, number = ("", int(part)) if is_position else (part, 0)
            arrival = came.setdefault((path, name), len(came))
            path += (arrival, number)
        return path

    return sorted(calls, key=place)


def _within(conversation: str, key: str) -> str:
    return f"{conversation}/{key}" if conversation else key
