"""The kind `system_prompt`."""

from collections.abc import Callable

from msgspec.structs import replace

from skilldeck.core.data import Record
from skilldeck.core.document import SourceDocument
from skilldeck.core.kind import Kind
from skilldeck.core.reader import Reader
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Definition, Reading, Skill
from skilldeck.core.stored import Stored, stored_data


class SystemPromptBody(Stored, frozen=True):
    text: str


class SystemPrompt(Record, frozen=True, forbid_unknown_fields=True):
    text: str
    version: str = ""


class SystemPromptReader(Reader):
    top_key = "system_prompt"
    first_key = "text"

    def read_manifest(self, document: SourceDocument) -> Reading:
        from skilldeck.sources.documents import convert
        from skilldeck.sources.fields import check_version

        manifest = convert(document, SystemPrompt)
        check_version(document, manifest.version)
        prompt = replace(system_prompt(manifest.text.strip()), version=manifest.version, origin=document.origin)
        return Reading([Definition(prompt)])


class SystemPromptKind(Kind[SystemPromptBody]):
    name = "system_prompt"
    body_type = SystemPromptBody
    reader = SystemPromptReader()
    can_be_called = False

    def behaviour(self, skill: Skill, stored_file: Callable[[str], bytes]) -> object:
        return None  # it is all wording

    def text(self, skill: Skill) -> str:
        return self.body(skill).text


KIND = SystemPromptKind()


def system_prompt(text: str) -> Skill:
    return Skill(SYSTEM_PROMPT_ID, "The system prompt.", kind=KIND.name, body=stored_data(SystemPromptBody(text)))


def text_of(prompt: Skill) -> str:
    return KIND.text(prompt)


def misuses_its_id(skill: Skill) -> bool:
    """The system prompt has one id, which nothing else may have."""
    return (skill.id == SYSTEM_PROMPT_ID) != (skill.kind == KIND.name)
