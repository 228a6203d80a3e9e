"""Playing the runs of one conversation, until it leaves its record.

Each message comes after the history that was recorded for it, since that is what its user was answering.
"""

import dataclasses
from collections import Counter
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.masking import Mask
from skilldeck.core.model import Model
from skilldeck.core.run import ENGINE_REVISION, Ending, RunSpec
from skilldeck.core.selection import Hand
from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.core.text import clip
from skilldeck.core.translatable import message_of, tr
from skilldeck.host.attachments import store_files
from skilldeck.host.driver import Driver
from skilldeck.host.ports import Ports
from skilldeck.host.views import total_usage
from skilldeck.replay.comparing import differences
from skilldeck.replay.record import RecordedCall, Recording
from skilldeck.replay.report import Difference, ReplayedRun
from skilldeck.replay.script import Script
from skilldeck.replay.stand_ins import RecordedCalls, RecordedModels, RecordedRules, RecordedSessions, Unasked
from skilldeck.replay.tokens import Estimator
from skilldeck.store.files import read_files
from skilldeck.store.journal import Journal
from skilldeck.store.store import Store

_SECONDS = 86_400  # a slow model is measured, and only its own time-out ends it
_CAUGHT_UP = 100  # the most earlier runs of a conversation that is joined in the middle
_LOST = tr("its secrets cannot be read, since their key is missing or wrong")


class Stage(NamedTuple):
    """What all the conversations of one replay share."""

    real: Ports
    rehearsal: Ports
    model: Model | None
    room_of: Callable[[str], int | None]  # a model's, by its name
    estimator: Estimator
    versions: set[tuple[str, str, str]]  # each skill's recorded version and today's, where they differ


class _Loaded(NamedTuple):
    spec: RunSpec
    recording: Recording
    has_its_history: bool
    mask: Mask
    is_masked: bool


class Player:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._left_in = ""  # the run in which the conversation left its record
        self._has_begun = False
        self._hand: tuple[str, ...] | None = None  # today's, for the message before
        self._reads: list[RecordedCall] = []  # since the last write

    async def play(self, run_id: str) -> ReplayedRun:
        """Raises `NotFound` for a run that has been deleted since it was chosen."""
        loaded = await self._stage.real.store.run(partial(self._load, run_id))
        spec = loaded.spec
        request = clip(loaded.mask(spec.request), 500)
        result = ReplayedRun(run=run_id, user=spec.user, session=spec.session, request=request, status="same")
        if self._left_in:
            return replace(
                result,
                status="skipped",
                reason=tr("the conversation diverged from its recording in run {run}", run=self._left_in),
            )
        if loaded.is_masked:
            return replace(result, status="error", reason=_LOST)
        if not loaded.recording.calls and not loaded.recording.replies:
            return replace(result, status="skipped", reason=tr("no model answered it, and it made no call"))
        if not loaded.has_its_history:
            return replace(result, status="skipped", reason=tr("the messages before it are no longer stored"))
        try:
            if not self._has_begun:
                self._has_begun = True
                await self._catch_up(loaded)
            result = await self._play(loaded, result)
        except SkilldeckError as error:
            return replace(result, status="error", reason=loaded.mask(message_of(error)))
        if result.status == "left":
            self._left_in = run_id
        self._note_reads(loaded.recording)
        return result

    def _load(self, run_id: str) -> _Loaded:
        real = self._stage.real
        run, steps = real.store.runs.get(run_id), real.store.runs.steps(run_id)
        recording = Recording(steps, run.ending or Ending(run.status), has_answer=run.spec.kind == "ask")
        earlier = recording.earlier
        has_history = (
            not earlier or not earlier.last or bool(real.store.sessions.between(run.spec, earlier.last, earlier.last))
        )
        is_masked = run.is_masked or any(step.is_masked for step in steps)
        return _Loaded(run.spec, recording, has_history, real.store.secrets.mask(run.spec), is_masked)

    async def _catch_up(self, first: _Loaded) -> None:
        """Where a value came from is read from the journals of earlier messages, so those are played unreported."""
        spec, stage = first.spec, self._stage
        if not (first.recording.earlier and first.recording.earlier.last):
            return
        newest = partial(stage.real.store.runs.newest, _CAUGHT_UP, user=spec.user or "", session=spec.session)
        for run in reversed(await stage.real.store.run(partial(newest, before=spec.id))):
            loaded = await stage.real.store.run(partial(self._load, run.spec.id))
            has_evidence = loaded.recording.calls or loaded.spec.attachments
            if has_evidence and loaded.spec.kind != "message" and loaded.has_its_history and not loaded.is_masked:
                script = Script(loaded.recording, stage.rehearsal.catalogs.current(), (), has_model=False)
                await self._run(loaded, script, None)
            self._note_reads(loaded.recording)
        self._hand = None

    async def _play(self, loaded: _Loaded, result: ReplayedRun) -> ReplayedRun:
        stage, before = self._stage, loaded.recording
        model = stage.model if loaded.spec.kind == "ask" else None
        catalog = stage.rehearsal.catalogs.current()
        script = Script(before, catalog, self._reads, has_model=model is not None)
        after, secrets = await self._run(loaded, script, model)
        mask = Mask([*loaded.mask, *secrets])
        result = replace(result, request=clip(mask(loaded.spec.request), 500))
        if model and after.ending.failure and after.ending.failure.kind == "model" and not after.ending.stop_reason:
            return replace(result, status="error", reason=mask(after.ending.failure.message))

        found = differences(before, after, catalog, has_model=model is not None, has_left=bool(script.left))
        found += script.of_data
        reason = script.left or _why_it_cannot_go_on(before, after)
        self._note_versions(before, after)
        status = "changed" if found else "same"
        return replace(
            result,
            status="left" if reason else status,
            reason=reason,
            differences=[_masked(difference, mask) for difference in found],
            tokens_before=total_usage(before.steps.values()),
            tokens_after=total_usage(after.steps.values()) if model else stage.estimator.estimate(before, after),
        )

    async def _run(self, loaded: _Loaded, script: Script, model: Model | None) -> tuple[Recording, Mask]:
        stage, recorded = self._stage, loaded.spec
        spec = replace(
            recorded,
            engine=ENGINE_REVISION,
            limits=replace(recorded.limits, seconds=_SECONDS),
            model=model.name if model else recorded.model,
            hooks=(),
            idempotency_key="",
            follows_unfinished=True,  # so that it is never taken for the answer to a question
            served=False,
        )
        if spec.attachments:
            await stage.real.store.run(partial(_copy_files, stage.real.store, stage.rehearsal.store, spec))
        room = stage.real.models.room(model) if model else stage.room_of(spec.model)
        journals: list[Journal] = []

        def calls(ports: Ports, journal: Journal, emit: object) -> RecordedCalls:
            journals.append(journal)
            return RecordedCalls(script, ports, journal)

        models = RecordedModels(stage.real, script, room)
        before, hand, reply = loaded.recording, None, None
        earlier, store = before.earlier, copy(stage.rehearsal.store)
        store.sessions = RecordedSessions(
            stage.rehearsal.store, stage.real.store.sessions, earlier.last if earlier else 0
        )
        rules = RecordedRules(script, stage.rehearsal.rules)
        ports = dataclasses.replace(
            stage.rehearsal, store=store, models=models, calls=calls, rules=rules, observer=lambda: script
        )
        if earlier and earlier.last and self._hand is not None:
            earlier = replace(earlier, hand=self._hand)
        if spec.kind == "reply" and before.hand:
            hand, reply = self._hand_of_a_reply(spec, before.hand), before.replies[0]
        run = await Driver(ports).start(spec, model or Unasked(spec.model), hand=hand, reply=reply, earlier=earlier)
        if run.hand and spec.kind == "ask":
            self._hand = run.hand.listed
        ending = Ending(run.status, run.output, run.stop_reason, run.error)
        [journal] = journals
        return Recording(journal.steps.values(), ending, has_answer=spec.kind == "ask"), journal.secrets

    def _hand_of_a_reply(self, spec: RunSpec, recorded: Hand) -> Hand:
        """Another loop chose the tools, so only their versions are today's."""
        catalog = self._stage.rehearsal.catalogs.current()
        kept = (dealt for dealt in recorded.skills if catalog.exists(dealt.skill))
        skills = (replace(dealt, version=catalog.choose(dealt.skill, spec.model).skill.version) for dealt in kept)
        return replace(recorded, skills=tuple(skills))

    def _note_reads(self, recording: Recording) -> None:
        for call in recording.calls.values():
            if call.prepared.effect != "read":
                self._reads = []
            elif call.outcome and not call.outcome.failure:
                self._reads.append(call)

    def _note_versions(self, before: Recording, after: Recording) -> None:
        old, new = _versions_in(before), _versions_in(after)
        for skill in old.keys() & new.keys():
            if old[skill] != new[skill]:
                self._stage.versions.add((skill, old[skill], new[skill]))


def _copy_files(real: Store, scratch: Store, spec: RunSpec) -> None:
    files = read_files(real.database, spec.user, [each.reference for each in spec.attachments])
    store_files(scratch.database, spec.user, list(files.values()))


def _versions_in(run: Recording) -> dict[str, str]:
    called = {call.prepared.skill: call.prepared.version for call in run.calls.values() if call.prepared.version}
    prompt = {SYSTEM_PROMPT_ID: run.hand.prompt_version or "default"} if run.hand else {}
    return run.offered | called | prompt


def _why_it_cannot_go_on(before: Recording, after: Recording) -> str:
    """Of a run that was played to its end: the next message counts on what this one had done."""
    missing = list(_writes(before) - _writes(after))
    return (
        tr("the recorded call of {missing} was not made, and what follows counts on it", missing=missing[0])
        if missing
        else ""
    )


def _writes(run: Recording) -> Counter[str]:
    calls = (call for call in run.calls.values() if call.prepared.effect != "read" and not call.is_composite)
    ran = (call for call in calls if call.outcome and not call.outcome.failure and not call.outcome.already_made)
    return Counter(call.prepared.skill for call in ran)


def _masked(difference: Difference, mask: Mask) -> Difference:
    before, after = (mask(value, every_key=True) for value in (difference.before, difference.after))
    return replace(
        difference, skill=mask(difference.skill), summary=mask(difference.summary), before=before, after=after
    )
