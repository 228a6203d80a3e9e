"""A deck that runs skills for real and leaves no record."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from skilldeck.core.selection import SelectionOptions
from skilldeck.deck.runtime import Runtime
from skilldeck.host.ports import Ports
from skilldeck.host.project import Project


@asynccontextmanager
async def scratch_ports(project: Project, dependencies: Mapping[str, object] | None = None) -> AsyncIterator[Ports]:
    """The project's models, bindings and dependencies, over an empty home of its own."""
    settings = replace(
        project.settings, database=None, temporal=None, withdraw=None, system_prompt=None, selection=SelectionOptions()
    )
    with TemporaryDirectory(prefix="skilldeck-", ignore_cleanup_errors=True) as home:
        runtime = Runtime(Project(project.root, Path(home), settings), {})
        try:
            if "files_root" not in runtime.dependencies:
                runtime.dependencies.provide("files_root", project.root)
            for name, value in (dependencies or {}).items():
                runtime.dependencies.provide(name, value)
            yield runtime.ports
        finally:
            await runtime.close_connections()
            runtime.close_files()
