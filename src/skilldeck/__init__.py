"""skilldeck: a versioned registry of skills, and a runtime that deals them to any model and records every call."""

import importlib
import logging
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skilldeck.core.errors import ClientError, NeedsInput, PermissionDenied, SkilldeckError, TransientError
    from skilldeck.core.files import File
    from skilldeck.core.run import Event, Run
    from skilldeck.core.skill import Context, Skill
    from skilldeck.deck.deck import Deck
    from skilldeck.kinds.function.decorator import skill

__all__ = [
    "ClientError",
    "Context",
    "Deck",
    "Event",
    "File",
    "NeedsInput",
    "PermissionDenied",
    "Run",
    "Skill",
    "SkilldeckError",
    "TransientError",
    "skill",
]

# Each name is imported on first use, so that `skilldeck --help` does not pay for the runtime.
_MODULES = {
    **dict.fromkeys(("ClientError", "PermissionDenied", "SkilldeckError", "TransientError"), "core.errors"),
    **dict.fromkeys(("Event", "Run"), "core.run"),
    **dict.fromkeys(("Context", "Skill"), "core.skill"),
    "Deck": "deck.deck",
    "File": "core.files",
    "NeedsInput": "core.errors",
    "skill": "kinds.function.decorator",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'skilldeck' has no attribute {name!r}")
        return getattr(importlib.import_module(f"skilldeck.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
