"""Two functions that happen to share a name. Adding one again is an upgrade, but adding the other is a mistake."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from skilldeck.core.errors import Conflict
from skilldeck.core.skill import Definition
from skilldeck.kinds.function.decorator import MARK
from skilldeck.kinds.function.wrapping import layers, owner_of

_Function = Callable[..., Any]
_FIX = 'Give each an id of its own: skill(functools.partial(function), id="…").'


def check_names(definitions: Sequence[Definition], in_use: Mapping[str, _Function | None]) -> dict[str, str]:
    """Raises `Conflict`, or gives warnings by id. `in_use` is what each id calls in this process."""
    holders = dict(in_use)
    warnings = {}
    for definition in definitions:
        skill, new = definition.skill, definition.function
        old = holders.get(skill.id)
        holders[skill.id] = new
        if old is None or new is None or _states_its_id(new):
            continue
        if owner_of(old) != owner_of(new):
            cause = f"{skill.id} is the name of a function of {owner_of(old)}, and now of one of {owner_of(new)}."
            fix = f"{_FIX} To replace the first, state that id, or remove the skill."
            raise Conflict(cause, fix, file=skill.origin.file, line=skill.origin.line())
        if _bound_objects(old) != _bound_objects(new):
            warnings[skill.id] = f"{skill.id} is now bound to another object than before. If you need both: {_FIX}"
    return warnings


def _states_its_id(function: _Function) -> bool:
    return any("id" in getattr(layer, MARK, {}) for layer in layers(function))


def _bound_objects(function: _Function) -> list[int]:
    """The identities of its instance, and of what its partials fix."""
    objects = []
    for layer in layers(function):
        if inspect.ismethod(layer):
            objects.append(layer.__self__)
        elif isinstance(layer, partial):
            objects += [*layer.args, *layer.keywords.values()]
    return [id(each) for each in objects]
