"""Factories of dependencies: which take the caller's `Context`, and how what they make is entered and cleaned up."""

import inspect
import re
from collections.abc import Awaitable, Callable
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from inspect import Parameter
from typing import Any, NamedTuple

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Context
from skilldeck.execution.threads import in_thread

NO_EXCEPTION = (None, None, None)


class Factory(NamedTuple):
    """Makes a value for each attempt, or `once`. A generator or context manager is cleaned up afterwards."""

    find: Callable[[], Callable[..., Any]]  # so that one named in the settings is imported only when needed
    once: bool = False


class Made(NamedTuple):
    value: Any
    is_async: bool  # so it may work only on the event loop where it was made
    clean_up: Callable[..., Awaitable[Any]] | None = None  # takes an exception's type, value and traceback


def context_parameter(name: str, factory: Callable[..., Any], *, once: bool) -> Parameter | None:
    """The parameter that takes the `Context`, if any does. Raises for a factory that cannot be called as asked."""
    if not callable(factory):
        raise SkilldeckError(f"The factory of {name} is not a function.", "Pass the function itself, uncalled.")
    try:
        parameters = list(inspect.signature(factory).parameters.values())
    except (TypeError, ValueError):
        return None
    required = [each for each in parameters if _is_required(each)]
    chosen = next(filter(_names_the_context, parameters), None)
    if chosen is None and required and required[0].annotation in (Parameter.empty, Any):
        chosen = required[0]
    for parameter in required:
        if parameter is not chosen:
            cause = f"The factory of {name} needs the argument `{parameter.name}`, which nothing supplies."
            raise SkilldeckError(cause, "A factory takes no argument, or the Context alone.")
    if chosen and once:
        cause = f"The factory of {name} takes the Context, so its one value would serve every user as the first."
        raise SkilldeckError(cause, "Leave out `once`, or the parameter.")
    return chosen


def with_context(factory: Callable[..., Any], parameter: Parameter | None, context: Context) -> Callable[[], Any]:
    if parameter is None:
        return factory
    if parameter.kind is Parameter.POSITIONAL_ONLY:
        return partial(factory, context)
    return partial(factory, **{parameter.name: context})


async def make(factory: Callable[[], Any]) -> Made:
    made = await in_thread(factory)
    if inspect.isasyncgen(made):
        made = asynccontextmanager(partial(_itself, made))()
    elif inspect.isgenerator(made):
        made = contextmanager(partial(_itself, made))()
    is_async = inspect.iscoroutine(made)
    if is_async:
        made = await made
    if hasattr(made, "__aenter__"):
        return Made(await made.__aenter__(), True, made.__aexit__)
    if hasattr(made, "__enter__"):
        return Made(await in_thread(made.__enter__), is_async, partial(_exit_in_thread, made))
    return Made(made, is_async)


def _itself(value: Any) -> Any:
    return value


async def _exit_in_thread(manager: Any, *exception: Any) -> None:
    await in_thread(partial(manager.__exit__, *exception))


def _is_required(parameter: Parameter) -> bool:
    takes_any_number = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return parameter.default is Parameter.empty and not takes_any_number


def _names_the_context(parameter: Parameter) -> bool:
    if parameter.annotation in (Context, Context | None):
        return True
    if isinstance(parameter.annotation, str):  # as under `from __future__ import annotations`
        return bool(re.search(r"(?<![\w.])(skilldeck\.)?Context\b", parameter.annotation))
    # `lambda ctx=tls_context: …` only keeps a value of the application's.
    has_own_value = parameter.default is not Parameter.empty and parameter.default is not None
    return parameter.name == "ctx" and parameter.annotation is Parameter.empty and not has_own_value
