"""A replay: choosing the runs, setting up the deck that they meet, and playing them."""

import asyncio
import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.progress import Advance, progress
from skilldeck.core.skill import Skill
from skilldeck.host.ports import Ports
from skilldeck.host.rehearsal import rehearsal_ports
from skilldeck.models.wrapper import Wrapper
from skilldeck.replay.choosing import Chosen
from skilldeck.replay.conversation import Player, Stage
from skilldeck.replay.report import ReplayedRun, ReplayReport, VersionChange, replay_report
from skilldeck.replay.tokens import Estimator

_ERRORS_IN_A_ROW = 5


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
            if self._model is None:  # or it would be asked to summarise long results
                rehearsal = dataclasses.replace(rehearsal, settings=replace(rehearsal.settings, light_model=None))
            room_of = cache(real.models.room)  # a model that has no key fails to open each time
            stage = Stage(real, rehearsal, self._model, room_of, Estimator(rehearsal.offers), self._versions)
            waiting = enumerate(self._chosen.conversations)
            with progress("Replaying", self.total) as advance:
                try:
                    async with asyncio.TaskGroup() as group:
                        for _ in range(self._jobs):
                            group.create_task(self._work_through(stage, waiting, advance))
                except ExceptionGroup as failures:
                    raise failures.exceptions[0] from None
        return self.report()

    async def _work_through(self, stage: Stage, waiting: Iterator[tuple[int, list[str]]], advance: Advance) -> None:
        for number, run_ids in waiting:
            player, played = Player(stage), []
            for run_id in run_ids:
                with suppress(NotFound):  # it has just been pruned, or its user forgotten
                    played.append(await player.play(run_id))
                    self._count_errors(played[-1])
                await asyncio.sleep(0)  # or other work on this loop might wait for the whole replay
            self._played[number] = played
            advance(1)

    def _count_errors(self, run: ReplayedRun) -> None:
        self._errors = self._errors + 1 if run.status == "error" else 0
        if self._model and self._errors >= _ERRORS_IN_A_ROW:
            raise SkilldeckError(f"{self._errors} runs in a row could not be played: {run.reason}")
