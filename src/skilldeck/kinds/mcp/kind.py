"""The kind `mcp`."""

from skilldeck.core.kind import Kind
from skilldeck.core.runner import Resources, Runner


class McpKind(Kind):
    name = "mcp"
    default_timeout = 60.0

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.mcp.runner import McpRunner

        return McpRunner(resources)


KIND = McpKind()
