"""Which type a file has, and which types can be attached."""

import re
from pathlib import PurePath

IMAGES = frozenset(("image/png", "image/jpeg", "image/gif", "image/webp"))  # those that models take
PDF = "application/pdf"

_UNKNOWN = "application/octet-stream"
_OFFICE = "application/vnd.openxmlformats-officedocument"
# The system's own table differs from one machine to the next.
_BY_EXTENSION = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".heic": "image/heic",
    ".pdf": PDF,
    ".txt": "text/plain",
    ".log": "text/plain",
    ".md": "text/markdown",
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".json": "application/json",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".xls": "application/vnd.ms-excel",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".wav": "audio/wav",
    ".mp4": "video/mp4",
    ".mov": "video/quicktime",
}
_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
    "image/heic": rb"(?s)....ftyphei[cx]",
    PDF: rb"%PDF-",
}
_MIME_TYPE = r"[a-z0-9][a-z0-9.+_-]{0,99}/[a-z0-9][a-z0-9.+_-]{0,99}"

USUAL_ATTACHMENTS = tuple(dict.fromkeys(_BY_EXTENSION.values()))


def type_of(content: bytes, name: str, stated: str | None) -> str:
    """The content has the last word, since people rename files and providers refuse an image under another type."""
    for mime_type, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return mime_type
    stated = (stated or "").partition(";")[0].strip().lower()
    if stated != _UNKNOWN and re.fullmatch(_MIME_TYPE, stated):
        return stated
    extension = PurePath(name).suffix.lower()
    if extension in _BY_EXTENSION:
        return _BY_EXTENSION[extension]
    import mimetypes

    return mimetypes.guess_type(f"file{extension}")[0] or _UNKNOWN


def extension_of(mime_type: str) -> str:
    return next((extension for extension, each in _BY_EXTENSION.items() if each == mime_type), "")


def is_false_image(content: bytes, mime_type: str) -> bool:
    return mime_type in IMAGES and not re.match(_SIGNATURES[mime_type], content)


def is_text(mime_type: str) -> bool:
    return mime_type.startswith("text/") or mime_type == "application/json"
