"""A deck's runners, one for each kind that it has called."""

from skilldeck.core.kind_table import KINDS
from skilldeck.core.runner import Resources, Runner
from skilldeck.core.skill import Skill


class Runners:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._open: dict[str, Runner] = {}

    def of(self, skill: Skill) -> Runner:
        if skill.kind not in self._open:
            self._open.setdefault(skill.kind, KINDS[skill.kind].runner(self.resources))
        return self._open[skill.kind]

    async def close(self) -> None:
        for runner in self._open.values():
            await runner.close()
