"""From the content of an MCP result to plain data."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from mcp import types

from skilldeck.core import limits
from skilldeck.core.errors import Failure
from skilldeck.execution.classify import Classified, Fault
from skilldeck.execution.media import keep_media


def value_of(result: types.CallToolResult, home: Path, *, has_schema: bool) -> Any:
    structured = result.structured_content
    if structured is not None and has_schema:
        return structured
    # Beside structured content, text only repeats it.
    blocks = [block for block in result.content if structured is None or block.type != "text"]
    parts = ([] if structured is None else [structured]) + [_part(block, home) for block in blocks]
    return parts[0] if len(parts) == 1 else parts or None


def error_text(result: types.CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, types.TextContent))


def _part(block: types.ContentBlock, home: Path) -> Any:
    match block:
        case types.TextContent(text=text):
            with suppress(msgspec.DecodeError, RecursionError):
                return msgspec.json.decode(text, type=dict[str, Any] | list[Any])
            return text
        case types.ImageContent() | types.AudioContent():
            return {"type": block.type, **_kept(block.data, block.mime_type, home)}
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return {"type": "resource", "uri": blob.uri, **_kept(blob.blob, blob.mime_type or "", home)}
        case types.EmbeddedResource(resource=resource):
            return {"type": "resource", **resource.model_dump(exclude_none=True, exclude={"meta"})}
    return block.model_dump(mode="json", exclude_none=True, exclude={"meta", "annotations", "icons"})


def _kept(data: str, mime_type: str, home: Path) -> dict[str, Any]:
    if len(data) * 3 // 4 > limits.RESULT_BYTES:
        message = f"The tool ran, but its {mime_type} content is over the limit of {limits.RESULT_BYTES:,} bytes."
        raise Classified(Fault(Failure("limit", message, "Ask for less at a time."), "yes"))
    try:
        return keep_media(home, base64.b64decode(data), mime_type)
    except ValueError:
        failure = Failure("invalid_output", "The tool ran, but sent data that is not base64.")
        raise Classified(Fault(failure, "yes")) from None
