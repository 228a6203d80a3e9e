"""What can be wrong with an expression, in words for the workflow's author."""

from skilldeck.core.text import clip, suggest


class ExpressionError(Exception):
    """It names types and keys, but never a value, which may be a secret."""

    def __init__(self, cause: str, mend: str = "") -> None:
        super().__init__(f"{cause} {mend}".rstrip())
        self.cause = cause
        self.mend = mend


def kind_in_words(value: object) -> str:
    match value:
        case str():
            return "text"
        case bool():
            return "a boolean"
        case int() | float():
            return "a number"
        case None:
            return "null"
        case dict():
            return "an object"
    return "a list"


def missing(container: object, key: object) -> ExpressionError:
    shown = clip(repr(key), 60)
    if isinstance(container, dict):
        names = [str(name) for name in container]
        listed = f"Its keys are: {clip(', '.join(names), 200)}." if names else "It is empty."
        return ExpressionError(f"There is no key {shown}.", suggest(str(key), names) or listed)
    if isinstance(container, list) and isinstance(key, int):
        mend = "Test the list first, with `on_empty_…` or `when`."
        return ExpressionError(f"There is no item {key} in a list of {len(container)}.", mend)
    return ExpressionError(f"There is no {shown} in {kind_in_words(container)}.")
