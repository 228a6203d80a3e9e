"""The dependencies that a deck has from the start: the clock, and those that the settings name."""

import os
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path

from skilldeck.core.errors import SkilldeckError
from skilldeck.execution.dependencies import Dependencies, Factory
from skilldeck.execution.functions import load_from_project
from skilldeck.execution.runners import Workshop
from skilldeck.host.project import SETTINGS_NAME


def provide_from_settings(dependencies: Dependencies, workshop: Workshop) -> None:
    settings, file = workshop.settings, workshop.project / SETTINGS_NAME
    zone = _time_zone(settings.timezone)
    dependencies.provide("clock", lambda: datetime.now(zone) if zone else datetime.now().astimezone())
    if settings.files_root:
        dependencies.provide("files_root", workshop.project / Path(settings.files_root).expanduser())
    for name, source in settings.dependencies.items():
        if sum(part is not None for part in (source.value, source.env, source.factory)) != 1:
            raise SkilldeckError(f"The dependency {name} needs exactly one of `value`, `env` and `factory`.", file=file)
        if source.factory:
            dependencies.provide(name, Factory(partial(load_from_project, workshop, source.factory)))
        elif source.env is None:
            dependencies.provide(name, source.value)
        elif source.env in os.environ:
            dependencies.provide(name, os.environ[source.env])


def _time_zone(name: str | None) -> tzinfo | None:
    if not name:
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        mend = 'Set `timezone` to an IANA name, such as "Asia/Shanghai".'
        raise SkilldeckError(f"There is no time zone {name!r}.", mend) from error
