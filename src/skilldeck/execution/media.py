"""Images and other binary results, kept as files so that they reach neither a model's context nor the journal."""

import mimetypes
from pathlib import Path

from skilldeck.core.data import JsonObject, digest


def keep_media(home: Path, content: bytes, mime_type: str) -> JsonObject:
    file = home / "media" / f"{digest(content)}{mimetypes.guess_extension(mime_type) or ''}"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)
    return {"mime_type": mime_type, "bytes": len(content), "file": str(file)}


def kept_media(home: Path, described: JsonObject) -> bytes | None:
    """The content behind what `keep_media` gave. Any skill can return that shape, so no other file is ever read."""
    file = Path(str(described.get("file")))
    try:
        return file.read_bytes() if file.parent == home / "media" else None
    except (OSError, ValueError):
        return None
