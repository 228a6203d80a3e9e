"""The dependencies that a deck has from the start: the clock, and those that the settings name."""

import os
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from skilldeck.core.runner import Resources
from skilldeck.core.settings import Settings
from skilldeck.core.translatable import tr
from skilldeck.execution.dependencies import Dependencies
from skilldeck.execution.factories import Factory
from skilldeck.sources.loader import load_from_project

HOW_TO_PROVIDE = {"files_root": tr("set it at the top of skilldeck.toml")}


def provide_from_settings(dependencies: Dependencies, settings: Settings, resources: Resources) -> None:
    zone = ZoneInfo(settings.timezone) if settings.timezone else None
    dependencies.provide("clock", lambda: datetime.now(zone) if zone else datetime.now().astimezone())
    if resources.files_root:
        dependencies.provide("files_root", resources.files_root)
    for name, source in settings.dependencies.items():
        if source.factory:
            find = partial(load_from_project, resources.project, source.factory)
            dependencies.provide(name, Factory(find, source.once))
        elif source.env is None:
            dependencies.provide(name, source.value)
        elif source.env in os.environ:
            dependencies.provide(name, os.environ[source.env])
