"""The kind `runtime`."""

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import Kind
from skilldeck.core.skill import Skill
from skilldeck.core.stored import Stored
from skilldeck.core.translatable import tr


class RuntimeKind(Kind[Stored]):
    name = "runtime"
    internal = True

    def body(self, skill: Skill) -> Stored:
        """Asked of whatever is added, so no source can pass a skill off as one that needs no permission."""
        raise SkilldeckError(
            tr("The kind {name!r} belongs to the runtime.", name=self.name),
            tr("Choose another."),
            file=skill.origin.file,
        )


KIND = RuntimeKind()
