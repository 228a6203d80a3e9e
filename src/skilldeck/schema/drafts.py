"""Older drafts of JSON Schema, rewritten as 2020-12: one dialect to enforce, and the one that providers take."""

import re
from urllib.parse import quote

from skilldeck.core.data import JsonObject

_TUPLE_ITEM = re.compile(r"(?<!/properties)/items(?=/\d+(?:/|$))")


def upgrade(part: JsonObject) -> None:
    """Rewrite the keywords of one schema in place, but not those of the schemas inside it."""
    part.pop("$schema", None)
    if isinstance(part.get("items"), list):
        if leading := part.pop("items"):
            part["prefixItems"] = leading
        if "additionalItems" in part:
            part["items"] = part.pop("additionalItems")
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(part.get(exclusive), bool) and part.pop(exclusive) and bound in part:
            part[exclusive] = part.pop(bound)
    if isinstance(part.get("dependencies"), dict):
        for name, needed in part.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(needed, list) else "dependentSchemas"
            if isinstance(part.setdefault(keyword, {}), dict):
                part[keyword][name] = needed
    if isinstance(part.get("$id"), str) and part["$id"].startswith("#"):
        anchor = part.pop("$id")[1:]
        if anchor.isidentifier():
            part["$anchor"] = anchor
    if "$recursiveRef" in part:
        part["$ref"] = part.pop("$recursiveRef")
    part.pop("$recursiveAnchor", None)
    if isinstance(part.get("$ref"), str):
        # A reference is a URI, but people and programs write names such as 订单 or List[int] into it as they are.
        part["$ref"] = quote(_TUPLE_ITEM.sub("/prefixItems", part["$ref"]), safe="%#/:?@!$&'()*+,;=")
