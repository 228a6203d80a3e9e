"""What can be wrong with an expression, in words for the workflow's author."""

from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import joined, tr


class ExpressionError(Exception):
    """It names types and keys, but never a value, which may be a secret."""

    def __init__(self, cause: str, mend: str = "") -> None:
        super().__init__(joined(" ", [cause, mend]))
        self.cause = cause
        self.mend = mend


def kind_in_words(value: object) -> str:
    match value:
        case str():
            return tr("text")
        case bool():
            return tr("a boolean")
        case int() | float():
            return tr("a number")
        case None:
            return "null"
        case dict():
            return tr("an object")
    return tr("a list")


def missing(container: object, key: object) -> ExpressionError:
    shown = clip(repr(key), 60)
    if isinstance(container, dict):
        names = [str(name) for name in container]
        listed = tr("Its keys are: {names}.", names=clip(", ".join(names), 200)) if names else tr("It is empty.")
        return ExpressionError(tr("There is no key {shown}.", shown=shown), suggest(str(key), names) or listed)
    if isinstance(container, list) and isinstance(key, int):
        mend = tr("Test the list first, with `on_empty_…` or `when`.")
        return ExpressionError(tr("There is no item {key} in a list of {count}.", key=key, count=len(container)), mend)
    return ExpressionError(tr("There is no {shown} in {kind}.", shown=shown, kind=kind_in_words(container)))
