"""From the content of an MCP result to plain data."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from mcp import types

from skilldeck.core import limits
from skilldeck.core.data import to_json
from skilldeck.core.errors import Failure
from skilldeck.core.translatable import tr
from skilldeck.execution.classify import Classified, Fault
from skilldeck.execution.media import keep_media
from skilldeck.kinds.mcp.body import BESIDE, NOT_AN_OBJECT
from skilldeck.schema.strict import fingerprint


def value_of(result: types.CallToolResult, media: Path | None) -> Any:
    structured = result.structured_content
    blocks = result.content
    if structured is not None:
        spellings = _spellings(structured)
        blocks = [block for block in blocks if block.type != "text" or not _repeats(block.text, structured, spellings)]
    parts = [_part(block, media) for block in blocks]
    if not parts:
        return structured
    content = parts[0] if len(parts) == 1 else parts
    if structured is None:
        return content
    fields = structured if isinstance(structured, dict) else {NOT_AN_OBJECT: structured}
    return fields | {BESIDE: content}


def error_text(result: types.CallToolResult) -> str:
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    structured = result.structured_content
    if structured is not None and not any(_repeats(text, structured, _spellings(structured)) for text in texts):
        texts.append(to_json(structured))
    return "\n".join(texts)


def _spellings(structured: Any) -> set[bytes]:
    """The SDKs repeat as text the whole value, or the one that they wrapped in an object, or each item of a list."""
    inner = structured
    if isinstance(structured, dict) and len(structured) == 1:
        [inner] = structured.values()
    items = inner if isinstance(inner, list) else []
    return {fingerprint(each) for each in (structured, inner, *items)}


def _repeats(text: str, structured: Any, spellings: set[bytes]) -> bool:
    if fingerprint(text) in spellings:
        return True
    try:
        written = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    if isinstance(written, dict) and isinstance(structured, dict) and written.items() <= structured.items():
        return True
    return fingerprint(written) in spellings


def _part(block: types.ContentBlock, media: Path | None) -> Any:
    match block:
        case types.TextContent(text=text):
            with suppress(msgspec.DecodeError, RecursionError):
                return msgspec.json.decode(text, type=dict[str, Any] | list[Any])
            return text
        case types.ImageContent() | types.AudioContent():
            return {"type": block.type, **_kept(block.data, block.mime_type, media)}
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return {"type": "resource", "uri": blob.uri, **_kept(blob.blob, blob.mime_type or "", media)}
        case types.EmbeddedResource(resource=resource):
            return {"type": "resource", **resource.model_dump(exclude_none=True, exclude={"meta"})}
    return block.model_dump(mode="json", exclude_none=True, exclude={"meta", "annotations", "icons"})


def _kept(data: str, mime_type: str, media: Path | None) -> dict[str, Any]:
    if len(data) * 3 // 4 > limits.FILE_BYTES:
        message = tr(
            "The tool ran, but its {mime_type} content is over the limit of {limit:,} bytes.",
            mime_type=mime_type,
            limit=limits.FILE_BYTES,
        )
        raise Classified(Fault(Failure("limit", message, tr("Ask for less at a time.")), "yes"))
    try:
        return keep_media(media, base64.b64decode(data), mime_type)
    except ValueError:
        failure = Failure("invalid_output", tr("The tool ran, but sent data that is not base64."))
        raise Classified(Fault(failure, "yes")) from None
