"""An operation's parameters and body as one flat object of arguments."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.errors import SkilldeckError
from skilldeck.kinds.openapi.description import Description
from skilldeck.kinds.openapi.endpoint import FORM, MULTIPART, HttpParameter, Payload, Place, is_json
from skilldeck.kinds.openapi.schemas import plain_object, self_contained

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# These say where a request goes, who sends it, or how it is framed, so they are never a model's to set.
_OUR_HEADERS = re.compile(
    r"(?i)host|accept(-encoding)?|content-(type|length|encoding)|transfer-encoding|connection|upgrade|te|expect|cookie"
    r"|(proxy-)?authorization|forwarded|x-forwarded-.*|x-(http-)?method(-override)?|x-(original|rewrite)-url"
)


class _Encoding(Record, frozen=True):
    style: str = ""
    explode: bool | None = None


class _Media(Record, frozen=True):
    schema: JsonObject | bool = {}
    encoding: dict[str, _Encoding] = {}


class Declared(Record, frozen=True, rename={"place": "in"}):
    name: str
    place: Place
    description: str | None = None
    required: bool = False
    style: str = ""
    explode: bool | None = None
    schema: JsonObject = {}
    content: dict[str, _Media] = {}

    @property
    def key(self) -> tuple[str, str]:
        return self.place, self.name.lower() if self.place == "header" else self.name


class _RequestBody(Record, frozen=True):
    description: str | None = None
    required: bool = False
    content: dict[str, _Media] = {}


class Inputs(NamedTuple):
    schema: JsonObject
    parameters: tuple[HttpParameter, ...]
    payload: Payload | None


def declared_parameters(written: Iterable[Any], path: str, description: Description) -> list[Declared]:
    """A later one replaces an earlier one of the same name, as an operation's does its path's."""
    in_path = re.findall(r"\{([^{}]+)\}", path)
    found = [Declared(name, "path", schema={"type": "string"}) for name in in_path]
    found += [msgspec.convert(_with_media(each, description), Declared, strict=False) for each in written]
    return list({each.key: each for each in found if each.place != "path" or each.name in in_path}.values())


def _with_media(written: Any, description: Description) -> Any:
    """A parameter or a body, whose media types may be references too."""
    found = description.follow(written)
    if not isinstance(found, dict) or not isinstance(found.get("content"), dict):
        return found
    return found | {"content": {name: description.follow(media) or {} for name, media in found["content"].items()}}


def inputs_of(declared: Iterable[Declared], written_body: Any, description: Description) -> Inputs:
    properties: JsonObject = {}
    required, parameters = [], []
    for each in declared:
        if each.place in ("header", "cookie") and not HEADER_NAME.fullmatch(each.name):
            raise SkilldeckError(f"{each.name!r} cannot be the name of a {each.place}.")
        if each.place == "header" and _OUR_HEADERS.fullmatch(each.name):
            continue
        argument = _free(each.name, each.place, properties)
        media_type, media = next(iter(each.content.items()), ("", _Media(each.schema)))
        properties[argument] = _described(media.schema, each.description)
        if each.required or each.place == "path":
            required.append(argument)
        usual_style = "simple" if each.place in ("path", "header") else "form"
        style = "json" if is_json(media_type) else each.style or usual_style
        explode = style == "form" if each.explode is None else each.explode
        parameters.append(HttpParameter(argument, each.name, each.place, style, explode))

    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    body = msgspec.convert(_with_media(written_body or {}, description), _RequestBody, strict=False)
    payload = _add_body(body, schema, description) if body.content else None
    return Inputs(self_contained(schema, description), tuple(parameters), payload)


def _add_body(body: _RequestBody, schema: JsonObject, description: Description) -> Payload:
    """A plain object's fields stand beside the parameters. Any other body is the one argument `body`."""
    offered = min(body.content, key=lambda kind: (not is_json(kind), not kind.startswith((FORM, MULTIPART))))
    media_type = "application/json" if "*" in offered else offered
    written = body.content[offered].schema
    if not (is_json(media_type) or media_type.startswith((FORM, MULTIPART))):
        written = {"type": "string", "description": f"The body, as {media_type}."}
    fields = plain_object(written, description) or {"properties": {}}
    names = fields["properties"]
    files = tuple(name for name in names if media_type.startswith(MULTIPART) and _is_file(names[name], description))
    encodings = () if is_json(media_type) else _encodings(body.content[offered], names, description)
    if names and names.keys().isdisjoint(schema["properties"]) and (body.required or not fields["required"]):
        schema["properties"].update(names)
        schema["required"] += fields["required"]
        schema["additionalProperties"] = fields.get("additionalProperties", False)
        return Payload(media_type, "", body.required, files, encodings)
    argument = _free("body", "content", schema["properties"])
    schema["properties"][argument] = _described(written, body.description)
    schema["required"] += [argument] if body.required else []
    return Payload(media_type, argument, body.required, files, encodings)


def _encodings(media: _Media, fields: JsonObject, description: Description) -> tuple[HttpParameter, ...]:
    """Those that say how to write a list, where that is not by repeating its name. An object always has brackets."""
    found = []
    for name, encoding in media.encoding.items():
        field = description.follow(fields.get(name))
        style = encoding.style or "form"
        explode = style == "form" if encoding.explode is None else encoding.explode
        is_object = isinstance(field, dict) and field.get("type") == "object"
        if not is_object and (style, explode) != ("form", True):
            found.append(HttpParameter(name, name, "query", style, explode))
    return tuple(found)


def _is_file(field: Any, description: Description) -> bool:
    field = description.follow(field)
    choices = [field, field.get("items"), *field.get("anyOf", ())] if isinstance(field, dict) else []
    return any(
        isinstance(each, dict) and (each.get("format") == "binary" or "contentMediaType" in each) for each in choices
    )


def _described(schema: JsonObject | bool, text: str | None) -> JsonObject:
    """A parameter or a body is the caller's to give, even where it shares its schema with a read-only field."""
    own = {"readOnly": False} | ({"description": text.strip()} if text else {})
    return (schema if isinstance(schema, dict) else {}) | own


def _free(name: str, suffix: str, taken: JsonObject) -> str:
    while name in taken:
        name = f"{name}_{suffix}"
    return name
