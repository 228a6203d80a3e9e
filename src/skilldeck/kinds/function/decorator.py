"""The `skill` decorator. It only notes its arguments on the function, so importing it costs nothing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import suggest

F = TypeVar("F", bound=Callable[..., Any])

MARK = "__skilldeck_options__"


class SkillOptions(TypedDict, total=False):
    id: str
    description: str
    version: str
    name: str
    author: str
    keywords: Sequence[str]
    tags: Sequence[str]
    examples: Sequence[str]
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    model_fields: Sequence[str]
    permissions: Sequence[str]
    timeout: float
    approval: bool | str | Callable[..., Any]
    check: str | Callable[..., Any]
    approver: str
    second_person: bool
    confirm: bool | str | Mapping[str, str]
    expires_in: float
    final: bool
    repeatable: bool
    untrusted: bool
    pinned: bool
    hidden: bool
    models: Sequence[str]
    samples: Sequence[Mapping[str, Any]]
    dependencies: Sequence[str]
    files: Sequence[str]
    effect: Literal["read", "idempotent", "write"]
    retries: int
    isolation: Literal["thread", "process"]
    rate_limit: str
    concurrency: int
    secret: Sequence[str]
    grounded: Sequence[str] | Mapping[str, bool | Literal["user"]]


@overload
def skill(function: F, /, **options: Unpack[SkillOptions]) -> F: ...
@overload
def skill(**options: Unpack[SkillOptions]) -> Callable[[F], F]: ...
def skill(function: F | None = None, /, **options: Unpack[SkillOptions]) -> F | Callable[[F], F]:
    """Mark a function as a skill, and return it unchanged.

    The options are those of a manifest. `secret` names the parameters that every view masks, and `grounded` those
    whose value must come from the user's words or an earlier result. `grounded={"account": "user"}` takes the
    user's words alone.
    """
    for key in options.keys() - SkillOptions.__optional_keys__:
        raise SkilldeckError(f"@skill has no option {key!r}.", suggest(key, SkillOptions.__optional_keys__))

    def mark(marked: F) -> F:
        if not callable(marked):
            raise SkilldeckError(f"@skill was given {marked!r}, not a function.", 'Name its options: @skill(id="…").')
        try:
            setattr(marked, MARK, getattr(marked, MARK, {}) | options)
        except AttributeError:
            mend = "Decorate the method in its class, or wrap it in functools.partial."
            raise SkilldeckError(f"@skill cannot mark {marked!r}.", mend) from None
        return marked

    return mark if function is None else mark(function)
