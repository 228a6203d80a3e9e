"""What is wrong with a declared schema."""

from skilldeck.core.text import suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.schema.keywords import TYPES, Path, dotted

_OTHER_TYPE_NAMES = {
    "string": ("str", "text", "date", "datetime", "字符串", "文本"),
    "integer": ("int", "long", "整数"),
    "number": ("float", "double", "decimal", "数字"),
    "boolean": ("bool", "布尔"),
    "array": ("list", "tuple", "set", "数组", "列表"),
    "object": ("dict", "map", "对象"),
    "null": ("none",),
}


class SchemaProblem(Exception):
    """`path` is dotted, and relative to the schema as it was declared."""

    def __init__(self, path: str, cause: str, mend: str = "") -> None:
        super().__init__(joined(" ", [path and f"{path}:", cause, mend]))
        self.path = path
        self.cause = cause
        self.mend = mend


def check_type_names(declared: object, path: Path) -> None:
    for name in declared if isinstance(declared, list) else [declared]:
        if name not in TYPES:
            word = str(name).lower()
            meant = next((right for right, others in _OTHER_TYPE_NAMES.items() if word in (right, *others)), None)
            mend = tr("Did you mean {meant!r}?", meant=meant) if meant else suggest(word, TYPES)
            raise SchemaProblem(
                dotted(path),
                tr("{name!r} is not a type.", name=name),
                mend or tr("Use one of {types}.", types=", ".join(TYPES)),
            )
