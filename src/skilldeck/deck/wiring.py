"""Plugging in the optional parts that stand above the deck. They are found by name, so that it never imports them."""

import importlib
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from skilldeck.core.errors import require_extra
from skilldeck.host.driver import Driver
from skilldeck.host.ports import Ports


def driver_for(ports: Ports, root: Path) -> Driver:
    settings = ports.settings
    if settings.otel.enabled:
        spans = cache(lambda: _load("skilldeck.integrations.otel", "SpanObserver")(ports))
        # Only an application that has imported OpenTelemetry can have a tracer, and the others should not pay for it.
        ports = replace(ports, observer=lambda: spans() if "opentelemetry.trace" in sys.modules else None)
    if settings.temporal is None:
        return Driver(ports)
    require_extra("temporal", "temporalio", "A Temporal address")
    driver: Driver = _load("skilldeck.temporal.driver", "TemporalDriver")(ports, root)
    return driver


def _load(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)
