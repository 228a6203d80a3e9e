"""skilldeck inside other loops and frameworks, and its OpenTelemetry spans."""

from skilldeck.integrations.relay import ApprovalNeeded
from skilldeck.integrations.toolbox import Toolbox

__all__ = ["ApprovalNeeded", "Toolbox"]
