"""The dependencies that a deck has from the start: the clock, and those that the settings name."""

import os
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from skilldeck.execution.dependencies import Dependencies, Factory
from skilldeck.execution.functions import load_from_project
from skilldeck.execution.runners import Workshop


def provide_from_settings(dependencies: Dependencies, workshop: Workshop) -> None:
    settings = workshop.settings
    zone = ZoneInfo(settings.timezone) if settings.timezone else None
    dependencies.provide("clock", lambda: datetime.now(zone) if zone else datetime.now().astimezone())
    if settings.files_root:
        dependencies.provide("files_root", workshop.project / Path(settings.files_root).expanduser())
    for name, source in settings.dependencies.items():
        if source.factory:
            dependencies.provide(name, Factory(partial(load_from_project, workshop, source.factory)))
        elif source.env is None:
            dependencies.provide(name, source.value)
        elif source.env in os.environ:
            dependencies.provide(name, os.environ[source.env])
