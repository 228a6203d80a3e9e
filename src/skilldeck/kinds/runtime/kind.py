"""The kind `runtime`."""

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import Kind
from skilldeck.core.skill import Skill
from skilldeck.core.stored import Stored


class RuntimeKind(Kind[Stored]):
    name = "runtime"
    internal = True

    def body(self, skill: Skill) -> Stored:
        """Asked of whatever is added, so no source can pass a skill off as one that needs no permission."""
        raise SkilldeckError(
            f"The kind {self.name!r} belongs to the runtime.", "Choose another.", file=skill.origin.file
        )


KIND = RuntimeKind()
