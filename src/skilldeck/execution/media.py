"""Images and other binary results of remote tools. Like any file, they go to the store, and not to a model."""

import mimetypes
from pathlib import Path

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.files import File, describe


def keep_media(folder: Path | None, content: bytes, mime_type: str) -> JsonObject:
    """With a `folder`, the result also has the path of a copy there, as `file`."""
    described = describe(File(content, mime_type=mime_type))
    if folder is None:
        return described
    copy = folder / f"{digest(content)}{mimetypes.guess_extension(mime_type) or ''}"
    folder.mkdir(exist_ok=True)
    copy.write_bytes(content)
    return described | {"file": str(copy)}


def kept_media(home: Path, described: JsonObject) -> bytes | None:
    """For a result of format 1, which has only the copy. Any skill can return that shape, so no other file is read."""
    file = Path(str(described.get("file")))
    try:
        return file.read_bytes() if file.parent == home / "media" else None
    except (OSError, ValueError):
        return None
