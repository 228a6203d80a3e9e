"""A runner for each kind of skill that is not carried out by the engine."""

import importlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import FailureKind
from skilldeck.core.settings import Settings
from skilldeck.core.skill import Context, Skill
from skilldeck.registry.catalog import Bindings
from skilldeck.registry.registry import Registry

Attempt = Callable[[JsonObject, Context], Awaitable[Any]]

# Imported on first use, as some need an extra.
_RUNNERS = {
    "function": "skilldeck.execution.functions:FunctionRunner",
    "guide": "skilldeck.execution.guides:GuideRunner",
    "guide_file": "skilldeck.execution.guides:FileRunner",
    "script": "skilldeck.execution.guides:ScriptRunner",
    "mcp": "skilldeck.execution.mcp:McpRunner",
    "openapi": "skilldeck.execution.openapi:OpenApiRunner",
}


@dataclass(frozen=True, slots=True)
class Workshop:
    """What runners may draw on."""

    home: Path
    project: Path
    settings: Settings
    registry: Registry
    bindings: Bindings
    error_kinds: Mapping[type[BaseException], FailureKind]

    def unpack(self, skill: Skill) -> Path:
        """A folder that holds the version's stored files. Skills that store the same files share it."""
        folder = self.home / "code" / digest(skill.files)
        if not folder.exists():
            import shutil
            import tempfile

            folder.parent.mkdir(exist_ok=True)
            draft = Path(tempfile.mkdtemp(dir=folder.parent))
            for name, content_digest in skill.files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content := self.registry.file(content_digest))
                if content.startswith(b"#!"):  # modes are not stored, and one script may run another
                    (draft / name).chmod(0o755)
            try:
                draft.rename(folder)
            except OSError:
                shutil.rmtree(draft)  # another process has just unpacked the same files
        return folder


class Runner:
    default_timeout = 30.0

    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop

    async def load(self, skill: Skill) -> Attempt:
        """Import or connect, off the attempt's clock. Called for every call, on any event loop, so cache."""
        raise NotImplementedError

    def as_called(self, skill: Skill, arguments: JsonObject) -> Skill:
        """The skill as this call uses it, where the arguments decide its kind, effect or permissions."""
        return skill

    def needs_approval(self, skill: Skill) -> bool:
        """Whether this machine calls for a person's word where the definition does not."""
        return False

    async def close(self) -> None:
        pass


class Runners:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._open: dict[str, Runner] = {}

    def of(self, skill: Skill) -> Runner:
        if skill.kind not in self._open:
            module, _, name = _RUNNERS[skill.kind].partition(":")
            self._open.setdefault(skill.kind, getattr(importlib.import_module(module), name)(self._workshop))
        return self._open[skill.kind]

    async def close(self) -> None:
        for runner in self._open.values():
            await runner.close()
