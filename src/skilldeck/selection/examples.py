"""Asking a model for the requests that a skill answers, so that search finds it before it has any logs."""

import re

from skilldeck.core.skill import Skill
from skilldeck.core.text import clip
from skilldeck.selection.exclusions import without_exclusions
from skilldeck.selection.words import CJK

# One prompt for each language, and in it: a small model asked for both writes only one.
_PROMPTS = {
    "English": (
        "An assistant has this tool.\n\nName: {name}\nPurpose: {purpose}\nInputs: {inputs}\n\n"
        "Write {count} different things that a user might ask the assistant, which this tool would answer. "
        "Use everyday words and concrete details, and do not name the tool. "
        "Write in English, one request on each line, and nothing else."
    ),
    "Chinese": (
        "一个助手有下面这个工具。\n\n名称：{name}\n用途：{purpose}\n参数：{inputs}\n\n"
        "请写出用户可能向助手提出的 {count} 个不同的请求，每个都要用这个工具来完成。"
        "用日常说法和具体细节，不要提到工具的名称。用中文写，每行一个请求，不要写别的内容。"
    ),
}
LANGUAGES = tuple(_PROMPTS)
_LONGEST = 300
_ITEM = re.compile(r"\s*(?:[-*•]\s|\d{1,2}(?:[.)](?!\d)|[、）]))\s*")


def prompt_for(skill: Skill, language: str, count: int) -> str:
    return _PROMPTS[language].format(
        name=f"{skill.id} {skill.name}".strip(),
        purpose=clip(" ".join(without_exclusions(skill.description).split()), 2000),
        inputs=clip(", ".join(skill.input_schema.get("properties", ())), 500) or "-",
        count=count,
    )


def requests_in(reply: str, language: str, count: int) -> list[str]:
    """The reply's lines that are requests in this language. In a list, only its items are."""
    lines = [line for line in reply.splitlines() if not line.lstrip().startswith(("#", "```"))]
    items = [_ITEM.sub("", line, count=1) for line in lines if _ITEM.match(line)]
    texts = (line.strip().strip('"“”*`,，') for line in items or lines)
    wanted = (
        text
        for text in texts
        if 3 < len(text) <= _LONGEST
        and not text.endswith((":", "："))
        and bool(CJK.search(text)) == (language == "Chinese")
    )
    return list(dict.fromkeys(wanted))[:count]
