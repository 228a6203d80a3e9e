"""Files: what a program or a skill holds, and the record that stands for one in a run."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, NamedTuple

from skilldeck.core import limits
from skilldeck.core.data import JsonObject, Record, digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.file_types import extension_of, type_of
from skilldeck.core.translatable import tr

REFERENCE_PREFIX = "attachment://"
REFERENCE = re.compile(REFERENCE_PREFIX + "[0-9a-f]{16}")
PARAMETER_PATTERN = f"^({REFERENCE_PREFIX}|data:)"  # a parameter that takes a file is known by this

_NAME_LENGTH = 200


class _AtHand(NamedTuple):
    """The files of the call that is running: those that it is lent, and those that it returns."""

    files: dict[str, "File"]  # by reference
    process: int


_at_hand: ContextVar[_AtHand | None] = ContextVar("skilldeck.files", default=None)


class Attachment(Record, frozen=True):
    """A file in the store. Only its own user's runs can reach it."""

    reference: str
    name: str
    mime_type: str
    bytes: int


class File:
    """A file's name, type and content. The content is read at once.

    Args:
        source: A path, the content as bytes, or a file that is open for reading bytes.
        name: By default that of the path.
        mime_type: By default it goes by the name. The common images and PDF are known by their content.
    """

    def __init__(
        self, source: str | os.PathLike[str] | bytes | BinaryIO, name: str | None = None, mime_type: str | None = None
    ) -> None:
        if not isinstance(name, str | None) or not isinstance(mime_type, str | None):
            raise SkilldeckError(tr("A file's `name` and `mime_type` must be strings."))
        if name is None and not isinstance(source, bytes):
            name = _name_of(source)
        name = _bare_name(name or "")
        self.content = _read(source)
        if len(self.content) > limits.FILE_BYTES:
            raise too_large(name)
        self.mime_type = type_of(self.content, name, mime_type)
        self.name = name or f"file{extension_of(self.mime_type)}"

    @property
    def size(self) -> int:
        return len(self.content)

    @property
    def reference(self) -> str:
        """What a model, a workflow or `deck.file` knows it by. It goes by the name, the type and the content."""
        return REFERENCE_PREFIX + digest([self.name, self.mime_type, self._digest])[:16]

    @cached_property
    def _digest(self) -> str:
        return digest(self.content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, File) and self.reference == other.reference

    def __hash__(self) -> int:
        return hash(self.reference)

    def __repr__(self) -> str:
        return f"File(name={self.name!r}, mime_type={self.mime_type!r}, size={self.size})"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        from pydantic_core import core_schema

        writing = core_schema.plain_serializer_function_ser_schema(describe, when_used="json")
        return core_schema.no_info_plain_validator_function(_as_argument, serialization=writing)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: object, handler: Any) -> JsonObject:
        if handler.mode == "validation":
            return {"type": "string", "pattern": PARAMETER_PATTERN}
        fields = {name: {"type": "string"} for name in ("reference", "name", "mime_type")}
        fields["bytes"] = {"type": "integer"}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": True}


def attachment_for(file: File) -> Attachment:
    return Attachment(file.reference, file.name, file.mime_type, file.size)


def describe(file: File) -> JsonObject:
    """A file within a result, as JSON data. `take_files_out` gets it back."""
    about = {"reference": file.reference, "name": file.name, "mime_type": file.mime_type, "bytes": file.size}
    at_hand = _at_hand.get()
    if at_hand and at_hand.process == os.getpid():
        at_hand.files[file.reference] = file
        return about
    # An isolated skill's result is all that reaches its parent.
    return about | {"content": base64.b64encode(file.content).decode()}


def files_described_in(value: Any) -> Iterator[JsonObject]:
    """Each object in JSON data that stands for a file."""
    match value:
        case {"reference": str(reference), "name": str(), "mime_type": str(), "bytes": int()} if REFERENCE.fullmatch(
            reference
        ):
            yield value
        case dict():
            for item in value.values():
                yield from files_described_in(item)
        case list():
            for item in value:
                yield from files_described_in(item)


def attachments_in(value: Any) -> list[Attachment]:
    found = (
        Attachment(each["reference"], each["name"], each["mime_type"], each["bytes"])
        for each in files_described_in(value)
    )
    return list(dict.fromkeys(found))


def take_files_out(value: Any) -> list[File]:
    """Leaves only their descriptions in the JSON data. Raises `ValueError` or `SkilldeckError` for a broken one."""
    files = []
    for described in files_described_in(value):
        if isinstance(described.get("content"), str):
            file = File(base64.b64decode(described.pop("content")), described["name"], described["mime_type"])
            described.update(reference=file.reference, name=file.name, mime_type=file.mime_type, bytes=file.size)
            files.append(file)
        elif described["reference"] in _files_at_hand():
            files.append(_files_at_hand()[described["reference"]])
    return files


def from_data_url(url: str, name: str | None = None) -> File:
    """Any other URL is refused: fetching it would let a user reach whatever this machine can."""
    head, _, data = url.partition(",")
    if not (head.startswith("data:") and head.endswith(";base64")):
        fix = tr("Send the content itself, as data:image/png;base64,…")
        raise SkilldeckError(tr("A file was given by its URL, and no URL is ever fetched."), fix)
    try:
        content = base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise SkilldeckError(
            tr("A file's data: URL does not hold valid base64."), tr("Encode the file again.")
        ) from None
    return File(content, name, head.removeprefix("data:").partition(";")[0])


def data_url(mime_type: str, content: bytes) -> str:
    return f"data:{mime_type};base64,{base64.b64encode(content).decode()}"


def too_large(name: str) -> SkilldeckError:
    subject = tr("The file {name!r}", name=name) if name else tr("The file")
    return SkilldeckError(
        tr("{subject} is over the limit of {limit:,} bytes.", subject=subject, limit=limits.FILE_BYTES),
        tr("Send a smaller one."),
    )


@contextmanager
def lending(files: Mapping[str, File]) -> Iterator[None]:
    """In here, a `File` parameter that is given one of these references gets that file."""
    token = _at_hand.set(_AtHand(dict(files), os.getpid()))
    try:
        yield
    finally:
        _at_hand.reset(token)


def _files_at_hand() -> Mapping[str, File]:
    at_hand = _at_hand.get()
    return at_hand.files if at_hand else {}


def _as_argument(value: object) -> File:
    """Never a path, which would let a model read this machine's files."""
    if isinstance(value, File):
        return value
    lent = _files_at_hand()
    if not isinstance(value, str) or value not in lent:
        raise ValueError(
            tr(
                "there is no such file. Copy its {reference_prefix} reference exactly, or ask for the file",
                reference_prefix=REFERENCE_PREFIX,
            )
        )
    return lent[value]


def _name_of(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    name = getattr(source, "name", "")
    return name if isinstance(name, str) else ""


def _bare_name(name: str) -> str:
    """Users choose names, and a skill may save a file under its name."""
    last = PureWindowsPath(name).name  # which splits at both kinds of slash
    spaced = "".join(" " if each.isspace() else each for each in last)
    bare = "".join(filter(str.isprintable, spaced)).strip()[-_NAME_LENGTH:]
    return bare if bare.strip(".") else ""


def _read(source: object) -> bytes:
    """At most one byte more than the limit."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as opened:
                return opened.read(limits.FILE_BYTES + 1)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            fix = tr("Give a file's path, or its content as bytes. No URL is ever fetched.")
            raise SkilldeckError(
                tr("Cannot read the file {source!r:.200}: {cause}.", source=os.fspath(source), cause=cause), fix
            ) from None
    content = source.read(limits.FILE_BYTES + 1) if hasattr(source, "read") else None
    if not isinstance(content, bytes):
        fix = tr('Give a path, bytes, or a file that was opened with "rb".')
        raise SkilldeckError(tr("A File cannot be made of a {type}.", type=type(source).__name__), fix)
    return content
