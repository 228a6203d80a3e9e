"""A run's files: admitting those that a caller gives, and fetching them for a model or a skill."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import partial

from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.file_types import IMAGES, PDF, is_false_image, is_text
from skilldeck.core.files import REFERENCE, Attachment, File, attachment_for
from skilldeck.core.messages import Message, Part, UserMessage
from skilldeck.core.run import RunSpec
from skilldeck.core.settings import Settings
from skilldeck.core.text import count_tokens
from skilldeck.core.translatable import tr
from skilldeck.store.database import Database
from skilldeck.store.files import keep_file, note_use, read_files
from skilldeck.store.journal import Journal


def listed_files(given: Iterable[File] | None) -> list[File]:
    if given is None:
        return []
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    files = list(given) if is_list else []
    if not is_list or not all(isinstance(each, File) for each in files):
        raise SkilldeckError(
            tr("`attachments` takes a list of File objects."), tr('Write attachments=[File("photo.jpg")].')
        )
    return files


def admit(files: Sequence[File], settings: Settings) -> tuple[Attachment, ...]:
    """Raises unless they are within the limits of one message."""
    if len(files) > limits.ATTACHMENTS:
        cause = tr(
            "At most {limit} files can be attached, and these are {count}.", limit=limits.ATTACHMENTS, count=len(files)
        )
        raise SkilldeckError(cause, tr("Send them in several messages."))
    size = sum(file.size for file in files)
    if size > limits.ATTACHMENT_BYTES:
        cause = tr(
            "Attached files may have {limit:,} bytes together, and these have {size:,}.",
            limit=limits.ATTACHMENT_BYTES,
            size=size,
        )
        raise SkilldeckError(cause, tr("Send them in several messages."))
    for file in files:
        _require_fit(file, settings.attachment_types)
    return tuple(dict.fromkeys(map(attachment_for, files)))


def store_files(database: Database, user: str | None, files: Sequence[File]) -> None:
    if files:
        database.batch([keep_file(user, file) for file in files])


def _require_fit(file: File, types: Sequence[str]) -> None:
    if not file.content:
        raise SkilldeckError(tr("The file {file!r} is empty.", file=file.name), tr("Attach it again."))
    if not any(fnmatchcase(file.mime_type, each) for each in types):
        cause = tr(
            "The file {file!r} has the type {mime_type}, which cannot be attached.",
            file=file.name,
            mime_type=file.mime_type,
        )
        raise SkilldeckError(cause, tr("The setting `attachment_types` lists those that can."))
    if is_false_image(file.content, file.mime_type):
        cause = tr(
            "The file {file!r} is said to be {mime_type}, but does not hold such an image.",
            file=file.name,
            mime_type=file.mime_type,
        )
        raise SkilldeckError(cause, tr("Save it as PNG or JPEG, and attach it again."))


async def files_for_call(journal: Journal, arguments: JsonObject) -> dict[str, File]:
    """The user's files that the arguments refer to."""
    references = REFERENCE.findall(to_json(arguments))
    if not references:
        return {}
    files = await journal.store.run(partial(read_files, journal.store.database, journal.spec.user, references))
    journal.add(*(note_use(journal.spec, reference) for reference in files))
    return files


def keep_returned(journal: Journal, files: Iterable[File]) -> None:
    """They are saved together with the result that describes them."""
    for file in files:
        journal.add(keep_file(journal.spec.user, file), note_use(journal.spec, file.reference))


class Parts:
    """What a model could be shown of the files in one run's conversation. It reads the store, once for each file."""

    def __init__(self, database: Database, spec: RunSpec) -> None:
        self._database = database
        self._spec = spec
        self._files: dict[str, File] = {}

    def added_to(self, messages: tuple[Message, ...]) -> tuple[Message, ...]:
        places = [at for at, message in enumerate(messages) if isinstance(message, UserMessage) and message.attachments]
        if not places:
            return messages
        filled = list(messages)
        # The latest files come first, within the limits of one message.
        count, size, tokens = limits.ATTACHMENTS, limits.ATTACHMENT_BYTES, self._spec.limits.history_tokens // 2
        for at in reversed(places):
            message = messages[at]
            assert isinstance(message, UserMessage)
            readable = [each for each in message.attachments if _is_readable(each.mime_type)]
            count -= len(readable)
            size -= sum(each.bytes for each in readable)
            if count < 0 or size < 0:
                break
            share = tokens // max(sum(is_text(each.mime_type) for each in readable), 1)
            parts = [part for each in readable if (part := self._part(each, share))]
            tokens -= sum(count_tokens(part.content.decode()) for part in parts if is_text(part.mime_type))
            filled[at] = replace(message, parts=tuple(parts))
        return tuple(filled)

    def _part(self, attachment: Attachment, tokens: int) -> Part | None:
        reference = attachment.reference
        if reference not in self._files:
            self._files |= read_files(self._database, self._spec.user, [reference])
        if reference not in self._files:
            return None
        content = self._files[reference].content
        if is_text(attachment.mime_type):
            content = _start_of_text(content, tokens)
        return Part(reference, attachment.name, attachment.mime_type, content) if content else None


def _is_readable(mime_type: str) -> bool:
    return mime_type in IMAGES or mime_type == PDF or is_text(mime_type)


def _start_of_text(content: bytes, tokens: int) -> bytes:
    """Empty unless it is UTF-8."""
    try:
        text = content.decode()[: tokens * 4]
    except UnicodeDecodeError:
        return b""
    while (size := count_tokens(text)) > tokens:
        text = text[: len(text) * tokens // size]
    return text.encode()
