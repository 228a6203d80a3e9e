"""A replay: choosing the runs, setting up the deck that they meet, and playing them."""

import asyncio
import dataclasses
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.progress import Advance, progress
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.host.ports import Ports
from skilldeck.host.rehearsal import rehearsal_ports, with_empty_store
from skilldeck.models.wrapper import Wrapper
from skilldeck.replay.choosing import Chosen
from skilldeck.replay.conversation import Player, Stage
from skilldeck.replay.report import ReplayedRun, ReplayReport, VersionChange, replay_report
from skilldeck.replay.tokens import Estimator

_ERRORS_IN_A_ROW = 5
_CONVERSATIONS_A_STORE = 100  # a scratch store is in memory, so it must not grow with the replay


class Replay:
    """Await `run`. Meanwhile, and after it has been cancelled, `report` gives what has been found so far.

    `supposed` are versions to treat as the active ones, and `without` skills to treat as removed.
    """

    def __init__(
        self,
        ports: Ports,
        chosen: Chosen,
        *,
        model: Model | None = None,
        supposed: Sequence[Skill] = (),
        without: Sequence[str] = (),
        jobs: int = 1,
    ) -> None:
        self.total = len(chosen.conversations)
        self._ports = ports
        self._chosen = chosen
        self._model = Wrapper(model) if model else None  # so that no fallback answers in its place
        self._supposed, self._without = supposed, without
        self._jobs = jobs
        self._played: dict[int, list[ReplayedRun]] = {}
        self._versions: set[tuple[str, str, str]] = set()
        self._errors = 0

    def report(self) -> ReplayReport:
        conversations = [runs for _, runs in sorted(self._played.copy().items()) if runs]
        versions = [VersionChange(skill=s, before=old, after=new) for s, old, new in sorted(self._versions.copy())]
        return replay_report(conversations, versions, self._model.name if self._model else None, more=self._chosen.more)

    async def run(self) -> ReplayReport:
        """Raises `SkilldeckError` if the model keeps failing."""
        real = self._ports
        if self._model:
            await self._model.load()
        with rehearsal_ports(real, self._supposed, self._without, keeps_choices=True) as rehearsal:
            if self._model is None:
                settings = replace(rehearsal.settings, light_model=None)  # or it would summarise long results
                rehearsal = dataclasses.replace(rehearsal, settings=settings, checks_figures=False)
            room_of = cache(real.models.room)  # a model that has no key fails to open each time
            stage = Stage(real, rehearsal, self._model, room_of, Estimator(rehearsal.offers), self._versions)
            waiting = deque(enumerate(self._chosen.conversations))
            with progress("Replaying", self.total) as advance:
                try:
                    async with asyncio.TaskGroup() as group:
                        for _ in range(self._jobs):
                            group.create_task(self._work_through(stage, waiting, advance))
                except ExceptionGroup as failures:
                    raise failures.exceptions[0] from None
        return self.report()

    async def _work_through(self, stage: Stage, waiting: deque[tuple[int, list[str]]], advance: Advance) -> None:
        while waiting:
            with with_empty_store(stage.rehearsal, stage.real) as ports:
                for _ in range(_CONVERSATIONS_A_STORE):
                    if not waiting:
                        return
                    number, run_ids = waiting.popleft()
                    self._played[number] = await self._play(Player(stage._replace(rehearsal=ports)), run_ids)
                    advance(1)

    async def _play(self, player: Player, run_ids: Sequence[str]) -> list[ReplayedRun]:
        played = []
        for run_id in run_ids:
            with suppress(NotFound):  # it has just been pruned, or its user forgotten
                played.append(await player.play(run_id))
                self._count_errors(played[-1])
            await asyncio.sleep(0)  # or other work on this loop might wait for the whole replay
        return played

    def _count_errors(self, run: ReplayedRun) -> None:
        self._errors = self._errors + 1 if run.status == "error" else 0
        if self._model and self._errors >= _ERRORS_IN_A_ROW:
            raise SkilldeckError(
                tr("{errors} runs in a row could not be replayed: {reason}", errors=self._errors, reason=run.reason)
            )
