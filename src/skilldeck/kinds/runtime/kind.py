"""The kind `runtime`."""

from skilldeck.core.kind import Kind


class RuntimeKind(Kind):
    name = "runtime"
    internal = True


KIND = RuntimeKind()
