"""One parameter that a caller fills: its schema, its default, and its value from JSON."""

import copy
from collections.abc import Mapping
from inspect import Parameter
from typing import Annotated, Any

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError, SkilldeckError
from skilldeck.core.plain import is_instance, to_plain
from skilldeck.core.translatable import tr
from skilldeck.kinds.function.hints import Hint
from skilldeck.schema.strict import fingerprint

NO_DEFAULT: Any = Parameter.empty
_NO_JSON_FORM = tr("has no JSON form. Use a plain type, dataclass or model, or name the parameter in `dependencies`.")


class Input:
    def __init__(self, name: str, annotation: Any, default: Any = NO_DEFAULT, *, optional: bool = False) -> None:
        """An `optional` one may be left out though it has no default, as `*args` may."""
        self.name = name
        self.problem = ""  # fatal only when the schema must come from the hints
        self._optional = optional
        self._default = default
        self._field: Any = None  # pydantic's Field(...), where that decides the default
        if _is_field(default):
            self._field = default
            annotation = Annotated[annotation, default]
        elif default is NO_DEFAULT:
            notes = reversed(getattr(annotation, "__metadata__", ()))
            self._field = next((note for note in notes if _is_field(note) and not note.is_required()), None)
        self._hint: Hint | None = None
        try:
            self._hint = Hint(annotation)
        except TypeError:
            self.problem = _NO_JSON_FORM

    @property
    def is_required(self) -> bool:
        if self._field is not None:
            return bool(self._field.is_required())
        return self._default is NO_DEFAULT and not self._optional

    @property
    def python_knows_default(self) -> bool:
        return self._field is None

    def default(self, earlier: Mapping[str, Any]) -> Any:
        """`earlier` holds the other arguments, which pydantic lets a factory take."""
        if self._field is None:
            return self._default
        return self._field.get_default(call_default_factory=True, validated_data=dict(earlier))

    def schema(self, definitions: JsonObject) -> JsonObject:
        """Adds what it refers to to `definitions`."""
        if self._hint and not self.problem:
            try:
                schema = self._hint.schema("validation")
                if any(definitions.get(key, each) != each for key, each in schema.get("$defs", {}).items()):
                    schema = self._hint.schema("validation", prefix=f"p{len(definitions)}_")
            except TypeError:
                self.problem = _NO_JSON_FORM
            else:
                definitions.update(schema.pop("$defs", {}))
                schema.pop("default", None)
                return schema
        raise SkilldeckError(tr("The type of the parameter {name!r} {problem}", name=self.name, problem=self.problem))

    def default_to_publish(self) -> Any:
        """As JSON. None where a caller who sent that would get another value, as with bytes written in base64."""
        plain = self._plain_default()
        if plain is None or self._hint is None:
            return plain
        try:
            converted = self._hint.convert(copy.deepcopy(plain))
            is_loosely_typed = type(converted) is not type(self.default({}))  # as in `folder: Path = "./out"`
            return plain if is_loosely_typed or to_plain(converted) == plain else None
        except Exception:  # a validator may raise anything, and Python never shows it a default
            return plain

    def is_default(self, value: Any) -> bool:
        return value is not None and fingerprint(value) == fingerprint(self._plain_default())

    def own_default(self) -> Any:
        """A list or dict is copied, so that one call cannot change what the schema told the next."""
        default = self.default({})
        return copy.deepcopy(default) if type(default) in (list, dict, set) else default

    def _plain_default(self) -> Any:
        is_made_anew = self._field is not None and self._field.default_factory is not None
        if self.is_required or is_made_anew or self.default({}) is NO_DEFAULT:
            return None
        try:
            return to_plain(self.default({}))
        except ValueError:
            return None

    def convert(self, value: Any, name: str = "") -> Any:
        if self._hint is None or (value is None and self._default is None):
            return value
        try:
            return self._hint.convert(value)
        except ValueError as error:
            raise ClientError(_explained(name or self.name, error), tr("Correct the value and call again.")) from None


def _is_field(value: object) -> bool:
    return is_instance(value, "pydantic.fields", "FieldInfo")


def _explained(name: str, error: ValueError) -> str:
    """Without the value, which may be secret."""
    if not hasattr(error, "errors"):
        return tr("{name}: {error}", name=name, error=error)
    return "; ".join(f"{'.'.join([name, *map(str, each['loc'])])}: {each['msg']}" for each in error.errors()[:5])
