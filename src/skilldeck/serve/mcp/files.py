"""The files in a result, as MCP content. A client has no other way to them."""

import base64
from pathlib import Path
from typing import Any

from mcp import types

from skilldeck.core.files import File, attachments_in
from skilldeck.execution.media import kept_media
from skilldeck.store.database import Database
from skilldeck.store.files import read_files


def content_for_files(value: Any, database: Database, user: str | None, home: Path) -> list[types.ContentBlock]:
    """It reads the store."""
    files = list(read_files(database, user, (each.reference for each in attachments_in(value))).values())
    for part in value if isinstance(value, list) else [value]:
        if isinstance(part, dict) and "mime_type" in part and "reference" not in part:
            content = kept_media(home, part)
            files += [File(content, mime_type=str(part["mime_type"]))] if content else []
    return list(map(_block, files))


def _block(file: File) -> types.ContentBlock:
    data = base64.b64encode(file.content).decode()
    if file.mime_type.startswith("image/"):
        return types.ImageContent(data=data, mime_type=file.mime_type)
    if file.mime_type.startswith("audio/"):
        return types.AudioContent(data=data, mime_type=file.mime_type)
    resource = types.BlobResourceContents(uri=file.reference, blob=data, mime_type=file.mime_type)
    return types.EmbeddedResource(resource=resource)
