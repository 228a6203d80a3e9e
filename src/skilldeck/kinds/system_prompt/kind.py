"""The kind `system_prompt`."""

from skilldeck.core.kind import Kind
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill


class SystemPromptKind(Kind):
    name = "system_prompt"
    can_be_called = False


def system_prompt(text: str) -> Skill:
    return Skill(SYSTEM_PROMPT_ID, "The system prompt.", kind=KIND.name, body={"text": text})


def text_of(prompt: Skill) -> str:
    return str(prompt.body["text"])


def misuses_its_id(skill: Skill) -> bool:
    """The system prompt has one id, which nothing else may have."""
    return (skill.id == SYSTEM_PROMPT_ID) != (skill.kind == KIND.name)


KIND = SystemPromptKind()
