"""What a plugin needs to add a model, a source or a kind of skill. `Skill` and the errors are in `skilldeck`."""

from skilldeck.core.document import SourceDocument
from skilldeck.core.errors import ModelError
from skilldeck.core.kind import Flaw, Kind
from skilldeck.core.messages import Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.core.model import Model, ModelOptions, ModelRequest
from skilldeck.core.reader import Reader
from skilldeck.core.runner import Runner
from skilldeck.core.skill import Definition, Reading
from skilldeck.core.stored import Stored, stored_data
from skilldeck.sources.documents import convert
from skilldeck.sources.fields import CallFields, build_skill

__all__ = [
    "CallFields",
    "Definition",
    "Flaw",
    "Kind",
    "Model",
    "ModelError",
    "ModelOptions",
    "ModelRequest",
    "Reader",
    "Reading",
    "Reply",
    "Runner",
    "SourceDocument",
    "Stored",
    "ToolCall",
    "ToolResult",
    "Usage",
    "UserMessage",
    "build_skill",
    "convert",
    "stored_data",
]
