"""One recorded run while it is played: which recorded call each of today's stands for, and where they part."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Effect, Outcome, Paused, Prepared
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Reply
from skilldeck.core.run import RunSpec
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.host.ports import Report
from skilldeck.registry.catalog import Catalog
from skilldeck.replay.record import RecordedCall, Recording
from skilldeck.replay.report import Difference
from skilldeck.schema.values import by_value
from skilldeck.store.runs import Step

_STEP: ContextVar[str] = ContextVar("step")  # the key of the effect that this task is performing


class Script:
    """It is also the run's observer. `earlier_reads` are those of earlier messages, whose results still hold."""

    def __init__(
        self, recorded: Recording, catalog: Catalog, earlier_reads: Sequence[RecordedCall], *, has_model: bool
    ) -> None:
        self.recorded = recorded
        self.catalog = catalog
        self.has_model = has_model
        self.left = ""  # why it has left its record
        self.of_data: list[Difference] = []  # where an unchanged rule decides otherwise now
        self._earlier_reads = earlier_reads
        self._pairs: dict[str, RecordedCall] = {}  # by today's key
        self._taken: set[RecordedCall] = set()
        self._reads_otherwise = ""  # a skill whose outcome is not the one that the next recorded reply answers

    @property
    def step(self) -> str:
        return _STEP.get()

    @contextmanager
    def __call__(self, spec: RunSpec, key: str, effect: Effect | None, secrets: Mask) -> Iterator[Report]:
        token = _STEP.set(key)
        try:
            yield partial(self._note, key)
        finally:
            _STEP.reset(token)

    def leave(self, reason: str) -> NoReturn:
        """It unwinds as for a pause, which cuts no other call off."""
        self.left = self.left or reason
        raise Paused

    def pair(self, call_key: str, call: Prepared) -> RecordedCall | None:
        """The recorded call that did the same. A write stands for one call, and a read for any number."""
        if call_key not in self._pairs:
            found = next((each for each in self._candidates(call_key, call) if self._does_the_same(each, call)), None)
            if found is None:
                return None
            self._pairs[call_key] = found
            self._taken.add(found)
        return self._pairs[call_key]

    def counterpart(self, key: str) -> Step | None:
        """The recorded step at the same place within the nearest call that has been paired."""
        for call_key in keys.ancestors(key):
            if recorded := self._pairs.get(call_key):
                return recorded.step(recorded.key + key.removeprefix(call_key))
        return None

    def own_reply(self) -> Reply:
        if self._reads_otherwise:
            self.leave(
                tr(
                    "the model would be told something else of {skill}, and its reply is unknown",
                    skill=self._reads_otherwise,
                )
            )
        step = self.recorded.steps.get(self.step)
        if step is None and self.recorded.is_whole:
            self.leave(tr("the model would be asked once more, and its reply is unknown"))
        if step is None:
            raise Paused  # the record ends here too
        reply: Reply = step.result
        return reply

    def _candidates(self, call_key: str, call: Prepared) -> Iterator[RecordedCall]:
        at_the_same_place = self.recorded.calls.get(call_key)
        if at_the_same_place and at_the_same_place not in self._taken:
            yield at_the_same_place
        yield from (each for each in self.recorded.calls.values() if each not in self._taken)
        if call.effect == "read":
            yield from reversed(self._pairs.values())
            yield from reversed(self._earlier_reads)

    def _does_the_same(self, recorded: RecordedCall, call: Prepared) -> bool:
        before = recorded.prepared
        return before.skill == call.skill and not before.refusal and not changed_arguments(before, call, self.catalog)

    async def _note(self, key: str, result: Any) -> None:
        call_key = keys.parent(key)
        recorded = self.recorded.calls.get(call_key)
        if self.has_model or recorded is None or not keys.is_own_call(call_key):
            return
        if isinstance(result, Prepared) and result.refusal:
            result = Outcome(failure=result.refusal)
        elif recorded.is_internal and not recorded.prepared.refusal:
            return  # a search may find other skills, and the calls that follow show whether that matters
        if isinstance(result, Outcome) and result.is_final and not same_outcome(recorded.outcome, result):
            self._reads_otherwise = self._reads_otherwise or recorded.prepared.skill


def same_outcome(before: Outcome | None, after: Outcome) -> bool:
    """The wording of an error may change."""
    if before is None:
        return False
    if before.failure or after.failure:
        return bool(before.failure and after.failure and before.failure.kind == after.failure.kind)
    return bool(before.value == after.value)


def changed_arguments(before: Prepared, after: Prepared, catalog: Catalog) -> list[str]:
    """Their names. A parameter that is new and left at its default is no change."""
    if before.arguments == after.arguments:
        return []
    if before.refusal or after.refusal:  # so they were not validated
        return _differing(before.arguments, after.arguments)
    schema = catalog.version(after.skill, after.version).input_schema
    return _differing(by_value(schema, before.arguments), by_value(schema, after.arguments))


def _differing(before: JsonObject, after: JsonObject) -> list[str]:
    return [name for name in before | after if before.get(name) != after.get(name)]
