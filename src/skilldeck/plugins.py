"""What a plugin needs to add a model or a source of skills. `Skill` and `SkilldeckError` are in `skilldeck`."""

from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.core.model import Model, ModelOptions, ModelRequest
from skilldeck.core.skill import Definition, Reading

__all__ = [
    "Definition",
    "Model",
    "ModelError",
    "ModelOptions",
    "ModelRequest",
    "Reading",
    "Reply",
    "ToolCall",
    "ToolResult",
    "Usage",
    "UserMessage",
]
