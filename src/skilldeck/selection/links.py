"""How skills belong together, as far as their definitions tell: by pack, and by one supplying another's parameter."""

import re

from skilldeck.core.data import JsonObject, Record, digest
from skilldeck.core.skill import Skill
from skilldeck.selection.exclusions import without_exclusions
from skilldeck.selection.words import name_term, parts, stems, words

_LOOKUP_VERBS = frozenset(stems("get list search find lookup look query view show retrieve fetch 查询 搜索 获取 列出"))
_ID_WORDS = frozenset({"id", "ids", "name", "number", "no", "code", "key", "token"})
_CHINESE_ID_ENDINGS = ("编号", "号码", "名称", "号")
_IDENTIFIER = re.compile(r"\b[a-z]+(?:_[a-z0-9]+)+\b")
_MOST_NEEDS = 60


class Links(Record, frozen=True):
    """Terms of the index. No request has such a term, so they change no search."""

    pack: str
    needs: tuple[str, ...]  # the things that its parameters speak of
    supplies: tuple[str, ...]  # the things that it looks up or returns


def links_of(skill: Skill) -> Links:
    pack = pack_of(skill)
    parameters = _needed_parameters(skill.input_schema)
    if pack:
        text = " ".join(f"{name} {_description(schema)}" for name, schema in parameters.items())
        needs = stems(text)
    else:  # among unrelated skills, only a name such as order_id says enough
        needs = [thing for name in parameters for thing in _identified_by(name)]

    # "Call list_orders first" names a supplier outright.
    told = " ".join((without_exclusions(skill.description[:2000]), *map(_description, parameters.values())))
    named = [name_term(identifier) for identifier in _IDENTIFIER.findall(told) if identifier not in parameters]

    supplies = [thing for name in _field_names(skill.output_schema) for thing in _identified_by(name)]
    name = stems(f"{skill.id} {skill.name}")
    if pack or _LOOKUP_VERBS.intersection(name):
        supplies += name
    # get_order(order_id) cannot tell an order's id.
    not_supplied = _LOOKUP_VERBS.union(stems(" ".join((pack, *parameters))))
    supplies = [thing for thing in supplies if thing not in not_supplied]
    return Links(pack, (*dict.fromkeys(named), *_terms(pack, needs))[:_MOST_NEEDS], _terms(pack, supplies))


def pack_of(skill: Skill) -> str:
    """Outside a pack, the last tag stands for one: that is an MCP tool's server, or an OpenAPI operation's tag."""
    if skill.pack:
        return skill.pack.id
    return skill.tags[-1] if skill.tags else ""


def pack_term(pack: str) -> str:
    return f"#{digest(pack)[:12]}"


def _terms(pack: str, things: list[str]) -> tuple[str, ...]:
    prefix = pack_term(pack) if pack else "#"
    return tuple(f"{prefix}>{thing}" for thing in dict.fromkeys(things) if len(thing) > 1)


def _needed_parameters(schema: JsonObject) -> JsonObject:
    """Many definitions never say what is required. Then any parameter may be."""
    properties = schema.get("properties", {})
    required = schema.get("required") or properties
    return {name: properties[name] for name in required if name in properties}


def _description(schema: object) -> str:
    return str(schema.get("description", ""))[:300] if isinstance(schema, dict) else ""


def _identified_by(name: str) -> list[str]:
    """ "order" for order_id, and 订单 for 订单号."""
    for ending in _CHINESE_ID_ENDINGS:
        if name.endswith(ending):
            return [name.removesuffix(ending)[-2:]]
    pieces = [piece for word in words(name) for piece in parts(word)]
    if len(pieces) > 1 and pieces[-1] in _ID_WORDS:
        return stems(pieces[-2])
    return []


def _field_names(schema: object, depth: int = 3) -> list[str]:
    if not isinstance(schema, dict) or depth == 0:
        return []
    fields = schema.get("properties", {})
    nested = [name for field in fields.values() for name in _field_names(field, depth - 1)]
    return [*fields, *nested, *_field_names(schema.get("items"), depth)]
