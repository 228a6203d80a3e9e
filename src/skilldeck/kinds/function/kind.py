"""The kind `function`."""

from skilldeck.core.kind import Kind
from skilldeck.core.runner import Resources, Runner


class FunctionKind(Kind):
    name = "function"
    default_timeout = 5.0

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.function.runner import FunctionRunner

        return FunctionRunner(resources)


KIND = FunctionKind()
