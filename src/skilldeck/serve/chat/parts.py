"""The content of a chat client's messages: text, images and files."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.files import File, from_data_url
from skilldeck.core.messages import Message, Reply, UserMessage
from skilldeck.core.settings import Settings
from skilldeck.host.attachments import admit

_FILE_PARTS = ("image_url", "file")
_LEFT_OUT = "[A file was attached here, which you cannot see.]"


class ImageUrl(Struct, frozen=True):
    url: str


class FileData(Struct, frozen=True):
    file_data: str = ""
    filename: str | None = None


class ChatPart(Struct, frozen=True):
    """An image or a file must be a data: URL."""

    type: str
    text: str = ""
    image_url: ImageUrl | str = ""
    file: FileData = FileData()


class ChatMessage(Struct, frozen=True):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ChatPart] | None = None


class Chat(NamedTuple):
    said: str
    attached: list[File]
    history: list[Message]
    earlier_files: list[File]  # those of `history`


def read_chat(messages: Sequence[ChatMessage], settings: Settings) -> Chat:
    *earlier, last = messages
    if last.role != "user":
        raise SkilldeckError("The last message must be the user's.")
    history: list[Message] = []
    earlier_files: list[File] = []
    for message in earlier:
        text = _text(message)
        if message.role == "assistant":
            history += [Reply(text)] if text.strip() else []
            continue
        try:
            files = _files(message)
            attachments = admit(files, settings)
        except SkilldeckError:  # the client keeps a message that was refused, which must not end its chat
            text, files, attachments = f"{text}\n{_LEFT_OUT}", [], ()
        if text.strip() or files:
            history.append(UserMessage(text, from_runtime=message.role != "user", attachments=attachments))
            earlier_files += files
    return Chat(_text(last), _files(last), history, earlier_files)


def _text(message: ChatMessage) -> str:
    if not isinstance(message.content, list):
        return message.content or ""
    for part in message.content:
        if part.type not in ("text", "refusal", *_FILE_PARTS):
            raise SkilldeckError(f"A message holds a part of type {part.type!r:.40}.", "Send text, images and files.")
    return "\n".join(part.text for part in message.content if part.type not in _FILE_PARTS)


def _files(message: ChatMessage) -> list[File]:
    parts = message.content if isinstance(message.content, list) else []
    return [_file(part) for part in parts if part.type in _FILE_PARTS]


def _file(part: ChatPart) -> File:
    if part.type == "file":
        return from_data_url(part.file.file_data, part.file.filename)
    return from_data_url(part.image_url if isinstance(part.image_url, str) else part.image_url.url)
