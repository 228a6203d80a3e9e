"""A schema seen from one value's place in it, with references followed and `allOf` merged. Built as it is needed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import quote

from skilldeck.core.data import JsonObject
from skilldeck.schema.keywords import TYPES, Path, children, resolve

if TYPE_CHECKING:
    import jsonschema_rs

_ROOT = "json-schema:///skilldeck"
_CHOICES = ("anyOf", "oneOf")
_CONDITIONS = ("if", "then", "else", "dependentSchemas", "allOf")
_MOST_CHOICES = 5  # for one value: their branches multiply. Any further ones are left to the validator.
_TYPE_OF = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    tuple: "array",
    dict: "object",
}
# As ISO 8601 and Python write it. The format's own grammar has no sign or fraction, and refuses "PT1H30S".
_DURATION = r"-?P(?!$)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?!$)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?"
_INPUT_FORMATS: dict[str, Callable[[str], bool]] = {
    "duration": lambda text: re.fullmatch(_DURATION, text, re.ASCII) is not None
}

Part = tuple[Path, JsonObject]


def compile_schema(schema: JsonObject, **options: Any) -> "jsonschema_rs.Validator":
    import jsonschema_rs  # slow to import, and many commands never validate

    formats = _INPUT_FORMATS | options.pop("formats", {})
    return jsonschema_rs.validator_for(schema, offline=True, validate_formats=True, formats=formats, **options)


def _never_fetch(address: str) -> NoReturn:
    raise ValueError(f"remote references are never fetched: {address}")


def type_of(value: object) -> str:
    return "null" if value is None else _TYPE_OF.get(type(value), "number")


class Document:
    """A whole schema, and the shapes made from it so far."""

    def __init__(self, schema: JsonObject, formats: Mapping[str, Callable[[str], bool]] | None = None) -> None:
        """`formats` replace the usual checks of those names."""
        self.schema = schema
        self._formats = dict(formats or {})
        self._shapes: dict[tuple[frozenset[Path], frozenset[Path]], Shape] = {}
        self.root = self.shape([((), schema)])

    @cached_property
    def validator(self) -> "jsonschema_rs.Validator":
        return compile_schema(self.schema, formats=self._formats)

    @cached_property
    def _registry(self) -> "jsonschema_rs.Registry":
        import jsonschema_rs

        return jsonschema_rs.Registry([(_ROOT, self.schema)], retriever=_never_fetch)

    @cached_property
    def has_recursive_union(self) -> bool:
        unions = (part for part in self.reach([self.schema]) if not part.keys().isdisjoint(_CHOICES))
        return any(part is union for union in unions for part in self.reach(child for _, child in children(union)))

    def reach(self, parts: Iterable[JsonObject]) -> Iterator[JsonObject]:
        """These schemas, and all that they hold or refer to."""
        waiting = list(parts)
        seen = set()
        for part in waiting:
            if id(part) not in seen and isinstance(part, dict):
                seen.add(id(part))
                yield part
                waiting.extend(child for _, child in children(part))
                if "$ref" in part and (target := resolve(self.schema, part["$ref"])):
                    waiting.append(target[1])

    def validator_at(self, paths: Iterable[Path]) -> "jsonschema_rs.Validator":
        pointers = ("".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path) for path in paths)
        references = [{"$ref": f"{_ROOT}#{quote(pointer)}"} for pointer in pointers]
        return compile_schema({"allOf": references or [True]}, registry=self._registry, formats=self._formats)

    def shape(self, parts: Iterable[tuple[Path, Any]], chosen: frozenset[Path] = frozenset()) -> "Shape":
        """The shape of a value that must fit all of `parts`. `chosen` lists the choices already made among them."""
        merged: dict[Path, JsonObject] = {}
        waiting = list(parts)
        for path, part in waiting:
            if isinstance(part, dict) and path not in merged:
                merged[path] = part
                if "$ref" in part and (target := resolve(self.schema, part["$ref"])):
                    waiting.append(target)
                waiting.extend(((*path, "allOf", at), child) for at, child in enumerate(part.get("allOf", ())))
        key = (frozenset(merged), chosen)
        if key not in self._shapes:
            self._shapes[key] = Shape(self, list(merged.items()), chosen)
        return self._shapes[key]


class Shape:
    def __init__(self, document: Document, parts: list[Part], chosen: frozenset[Path]) -> None:
        self._document = document
        self._parts = parts
        self._chosen = chosen

    def get(self, keyword: str, default: Any = None) -> Any:
        return next((part[keyword] for _, part in self._parts if keyword in part), default)

    def has(self, keyword: str) -> bool:
        return any(keyword in part for _, part in self._parts)

    def accepts(self, value: object) -> bool:
        return self._validator.is_valid(value)

    @cached_property
    def _validator(self) -> "jsonschema_rs.Validator":
        return self._document.validator_at(path for path, _ in self._parts)

    @cached_property
    def options(self) -> list[Any] | None:
        return [self.get("const")] if self.has("const") else self.get("enum")

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types that may stand here. With "number" comes "integer"."""
        allowed = set(TYPES)
        for _, part in self._parts:
            if declared := part.get("type"):
                names = {declared} if isinstance(declared, str) else set(declared)
                allowed &= names | {"integer"} if "number" in names else names
        if self.options is not None:
            listed = {type_of(option) for option in self.options}
            allowed &= listed | {"integer"} if "number" in listed else listed
        if self.alternatives:
            allowed &= {name for alternative in self.alternatives for name in alternative.types}
        return frozenset(allowed)

    @cached_property
    def alternatives(self) -> list["Shape"]:
        """This shape with each branch of its first open `anyOf` or `oneOf`."""
        for path, part in self._parts if len(self._chosen) < _MOST_CHOICES else ():
            for keyword in _CHOICES:
                if keyword in part and (choice := (*path, keyword)) not in self._chosen:
                    return [
                        self._document.shape([*self._parts, ((*choice, at), branch)], self._chosen | {choice})
                        for at, branch in enumerate(part[keyword])
                        if branch is not False
                    ]
        return []

    @cached_property
    def variants(self) -> list["Shape"]:
        """The shapes that remain once every choice is made."""
        return [variant for alternative in self.alternatives for variant in alternative.variants] or [self]

    @cached_property
    def holds_decimal(self) -> bool:
        """pydantic writes a Decimal as a choice of a number, and then a string."""
        return any(
            first.get("type") == "number" and second.get("type") == "string" and second.options is None
            for first, second in pairwise(self.variants)
        )

    @cached_property
    def takes_decimal_text(self) -> bool:
        formats = [variant.get("format") for variant in self.variants if "string" in variant.types]
        return self.holds_decimal or "decimal" in formats

    @cached_property
    def trims(self) -> bool:
        return self.get("trim") is True

    @cached_property
    def is_constrained_text(self) -> bool:
        return self.options is not None or self.has("format") or self.has("pattern")

    @cached_property
    def passes(self) -> frozenset[type]:
        """The Python types whose values need no fitting here."""
        unchanged = {int: "integer", bool: "boolean", type(None): "null"}
        if not (self.trims or self.is_constrained_text):
            unchanged[str] = "string"
        return frozenset(() if self.alternatives else (kind for kind, name in unchanged.items() if name in self.types))

    @cached_property
    def required(self) -> list[str]:
        return list(dict.fromkeys(name for _, part in self._parts for name in part.get("required", ())))

    @cached_property
    def properties(self) -> dict[str, "Shape"]:
        """Every key that the schema names, even if only as required or under a condition."""
        declared: dict[str, list[Part]] = {}
        for path, part in self._parts:
            for name, child in part.get("properties", {}).items():
                declared.setdefault(name, []).append(((*path, "properties", name), child))
        if declared or self._is_root:
            for _, part in self._parts:
                for name in _mentioned(part):
                    declared.setdefault(name, [])
        return {name: self._document.shape(parts) for name, parts in declared.items()}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The defaults of optional keys, leaving out those that their own schema rejects."""
        return {
            name: shape.get("default")
            for name, shape in self.properties.items()
            if shape.has("default") and name not in self.required and shape.accepts(shape.get("default"))
        }

    @cached_property
    def is_patch(self) -> bool:
        """An argument that lists changes, where naming a field differs from leaving it to its default.

        A schema cannot say so, but such a model requires nothing, and has fields that default to null.
        """
        return not self._is_root and not self.required and None in self.defaults.values()

    @property
    def _is_root(self) -> bool:
        return bool(self._parts) and self._parts[0][0] == ()

    @cached_property
    def is_open(self) -> bool:
        """Whether keys that the schema does not name may stand here. Saying nothing does not allow them."""
        stated = self.get("additionalProperties", self.get("unevaluatedProperties"))
        if stated is not None:
            return stated is not False
        return not (self.properties or self._is_root or self.has("patternProperties"))

    @cached_property
    def _patterns(self) -> list[tuple["jsonschema_rs.Validator", Part]]:
        return [
            (compile_schema({"pattern": pattern}), ((*path, "patternProperties", pattern), child))
            for path, part in self._parts
            for pattern, child in part.get("patternProperties", {}).items()
        ]

    @cached_property
    def _other_keys(self) -> "Shape":
        return self._document.shape(self._held("additionalProperties") or self._held("unevaluatedProperties"))

    def key(self, name: str) -> "Shape | None":
        """The shape under a key, or None if the key is not allowed."""
        if name in self.properties:
            return self.properties[name]
        if matching := [part for pattern, part in self._patterns if pattern.is_valid(name)]:
            return self._document.shape(matching)
        return self._other_keys if self.is_open else None

    @cached_property
    def _items(self) -> list["Shape"]:
        """The shapes of a tuple's leading items, then that of all the rest."""
        tuples = self._held("prefixItems")[:1]
        positions = [[((*path, at), child)] for path, held in tuples for at, child in enumerate(held)]
        return [self._document.shape(parts) for parts in [*positions, self._held("items")]]

    def item(self, index: int) -> "Shape":
        return self._items[min(index, len(self._items) - 1)]

    def _held(self, keyword: str) -> list[tuple[Path, Any]]:
        return [((*path, keyword), part[keyword]) for path, part in self._parts if keyword in part]

    def is_marked(self, extension: str, mark: bool | str = True) -> bool:
        return any(part.get(extension) == mark for variant in self.variants for _, part in variant._parts)

    @cached_property
    def is_secret(self) -> bool:
        return self.is_marked("secret")

    @property
    def anything(self) -> "Shape":
        return self._document.shape([])

    @cached_property
    def holds_secret(self) -> bool:
        return self.holds("secret")

    def holds(self, extension: str) -> bool:
        """Whether this value, or any inside it, bears the mark."""
        return any(part.get(extension) is True for part in self._document.reach(part for _, part in self._parts))


def _mentioned(part: JsonObject) -> Iterator[str]:
    yield from part.get("properties", ())
    yield from part.get("required", ())
    # The branches of a plain union are different objects. Beside `properties`, they are rules for one object.
    same_object = _CONDITIONS + _CHOICES if "properties" in part else _CONDITIONS
    for step, child in children(part):
        if step[0] in same_object:
            yield from _mentioned(child)
