"""Plugging in the optional parts that stand above the deck. They are found by name, so that it never imports them."""

import importlib
import sys
from functools import cache
from typing import Any

from skilldeck.core.errors import require_extra
from skilldeck.host.driver import Driver
from skilldeck.host.runtime import Runtime


def driver_for(runtime: Runtime) -> Driver:
    settings = runtime.settings
    if settings.otel.enabled:
        spans = cache(lambda: _load("skilldeck.integrations.otel", "SpanObserver")(runtime))
        # Only an application that has imported OpenTelemetry can have a tracer, and the others should not pay for it.
        runtime.observer = lambda: spans() if "opentelemetry.trace" in sys.modules else None
    if settings.temporal is None:
        return Driver(runtime.ports)
    require_extra("temporal", "temporalio", "A Temporal address")
    driver: Driver = _load("skilldeck.temporal.driver", "TemporalDriver")(runtime.ports, runtime.project.root)
    return driver


def _load(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)
