"""The prompts that a chat front end sends by itself, for a chat's title, its tags or questions to suggest.

They quote the chat, so a model that had skills might do again what the user asked for there.
"""

import re
from collections.abc import Iterable

_READ_CHARACTERS = 400
_PATTERNS = (
    # "Generate a concise title for this conversation", "Suggest 3 follow-up questions"
    r"^\W*(task:\W*)?(please )?(generate|write|provide|suggest|create|give( me)?|come up with) "
    r"((?!(with|and|for|ticket|issue)\b)[\w,-]+ ){0,7}(title|tags|follow-up (questions|prompts))\b"
    r".{0,200}\b(conversation|chat)\b",
    r"^\W*based on the (chat|conversation)( history)?,.{0,40}\b(title|name)\b",
    r"^\W*you are an? .{0,30}conversation (summari[sz]er|title)",
    r"^\W*(请|使用|总结|根据|为|给|你是一名擅长会话).{0,40}(对话|会话|聊天|这句话)"
    r"((?!工单|创建|发送).){0,30}(标题|简要主题)",
)
_CHORE = re.compile("|".join(_PATTERNS), re.IGNORECASE | re.DOTALL)


def is_chore(request: str, system_messages: Iterable[str]) -> bool:
    # Open WebUI's prompts, whatever their task. Its prompt for answering from documents quotes no history.
    if request.lstrip().startswith("### Task:") and "<chat_history>" in request:
        return True
    return any(_CHORE.search(text[:_READ_CHARACTERS]) for text in (request, *system_messages))
