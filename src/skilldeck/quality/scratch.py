"""A deck that runs skills for real and leaves no record."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from skilldeck.core.selection import SelectionOptions
from skilldeck.host.project import Project
from skilldeck.host.runtime import Runtime


@asynccontextmanager
async def scratch_runtime(project: Project) -> AsyncIterator[Runtime]:
    """The project's models, bindings and dependencies, over an empty home of its own."""
    settings = replace(
        project.settings, database=None, temporal=None, withdraw=None, system_prompt=None, selection=SelectionOptions()
    )
    with TemporaryDirectory(prefix="skilldeck-", ignore_cleanup_errors=True) as home:
        runtime = Runtime(Project(project.root, Path(home), settings), {})
        try:
            if "files_root" not in runtime.dependencies:
                runtime.dependencies.provide("files_root", project.root)
            yield runtime
        finally:
            await runtime.close_connections()
            runtime.close_files()
