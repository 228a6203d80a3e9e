"""Keeping a page of tools readable. The SDK refuses the whole page if one tool in it breaks the protocol."""

from typing import Any

from mcp_types.methods import validate_server_result

from skilldeck.core.data import JsonObject

_DISPENSABLE = ("icons", "_meta", "title", "outputSchema", "annotations", "execution", "description")


def readable_page(page: JsonObject, version: str) -> tuple[JsonObject, list[str]]:
    """The page with its odd tools repaired, and the names of those that had to be left out."""

    def is_valid(*tools: Any) -> bool:
        try:
            validate_server_result("tools/list", version, page | {"tools": list(tools)})
        except ValueError:
            return False
        return True

    listed = page.get("tools")
    if not isinstance(listed, list) or is_valid(*listed) or not is_valid():
        return page, []
    kept, left_out = [], []
    for written in listed:
        tool = written if isinstance(written, dict) else {}
        essential = {"name": tool.get("name"), "inputSchema": _input_schema(tool.get("inputSchema"))}
        if is_valid(tool):
            kept.append(tool)
        elif is_valid(essential):
            sound = {key: tool[key] for key in _DISPENSABLE if key in tool and is_valid(essential | {key: tool[key]})}
            kept.append(essential | sound)
        else:
            left_out.append(str(tool.get("name")))
    return page | {"tools": kept}, left_out


def _input_schema(written: Any) -> Any:
    """Servers write "no parameters" as {} or null, and leave out that the arguments are an object."""
    if written and not isinstance(written, dict):
        return written
    schema = {key: value for key, value in (written or {}).items() if value is not None}
    if schema.get("properties") == []:  # as PHP writes an empty object
        del schema["properties"]
    return {"type": "object"} | schema
