"""Seeing through partials, decorators, bound methods and callable objects."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any


def layers(function: Callable[..., Any]) -> Iterator[Any]:
    """From the outside in."""
    yield function
    if isinstance(function, partial):  # first, as `update_wrapper` can give a partial a `__wrapped__` too
        yield from layers(function.func)
    elif inspect.ismethod(function):
        yield from layers(function.__func__)
    elif hasattr(function, "__wrapped__"):
        yield from layers(function.__wrapped__)
    elif not inspect.isclass(function) and inspect.isfunction(type(function).__call__):
        yield from layers(type(function).__call__)


def innermost(function: Callable[..., Any]) -> Any:
    return list(layers(function))[-1]


def fixed_names(function: Callable[..., Any]) -> set[str]:
    """The keywords that any partial in it fixes."""
    return {name for layer in layers(function) if isinstance(layer, partial) for name in layer.keywords}


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Unlike `inspect.signature`, it never follows a `__wrapped__` past a partial. Raises as that does."""

    def ends_here(layer: Any) -> bool:
        return isinstance(layer, partial) or inspect.ismethod(layer) or hasattr(layer, "__signature__")

    outer = inspect.unwrap(function, stop=ends_here)
    if not isinstance(outer, partial):
        return inspect.signature(function)

    def stand_in(*positional: Any, **named: Any) -> None: ...

    stand_in.__signature__ = signature_of(outer.func)  # type: ignore[attr-defined]
    return inspect.signature(partial(stand_in, *outer.args, **outer.keywords))


def named_layer(function: Callable[..., Any]) -> Any:
    """What carries the name and docstring."""
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        return named_layer(function.func)
    if not hasattr(function, "__name__"):
        return type(function)
    if function.__doc__ == partial.__doc__ and hasattr(function, "__wrapped__"):  # `wraps` copied it from a partial
        return named_layer(function.__wrapped__)
    return function


def owner_of(function: Callable[..., Any]) -> str:
    """The class of a method, or else the module, by name: defining either again gives the same owner."""
    for layer in layers(function):
        if inspect.ismethod(layer):
            owner = layer.__self__ if inspect.isclass(layer.__self__) else type(layer.__self__)
            return f"{owner.__module__}.{owner.__name__}"
    inner = innermost(function)
    local_name = getattr(inner, "__qualname__", "").rpartition("<locals>.")[2]
    class_name = local_name.rpartition(".")[0]
    return f"{getattr(inner, '__module__', '')}.{class_name}".removesuffix(".")
