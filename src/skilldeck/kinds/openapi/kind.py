"""The kind `openapi`."""

from skilldeck.core.kind import Kind
from skilldeck.core.runner import Resources, Runner


class OpenApiKind(Kind):
    name = "openapi"

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.openapi.runner import OpenApiRunner

        return OpenApiRunner(resources)


KIND = OpenApiKind()
