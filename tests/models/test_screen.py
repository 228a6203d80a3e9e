"""What people see of a reply as it arrives."""

import asyncio

import pytest
from support.conversation import WEATHER

from skilldeck.core.messages import Reply
from skilldeck.core.model import ModelOptions, ModelRequest
from skilldeck.models.screen import Screened

CALL = '{"name": "get_weather", "arguments": {"city": "Oslo"}}'
EXAMPLE = f"Write `<tool_call>{CALL}</tool_call>` to call it."


class Typist:
    name = "typist"

    def __init__(self, text, step):
        self.text, self.step = text, step

    async def reply(self, request, on_text):
        for start in range(0, len(self.text), self.step):
            on_text(self.text[start : start + self.step])
        return Reply(self.text)


def shown(text, step, tools=(WEATHER,)):
    pieces = []
    asyncio.run(Screened(Typist(text, step), ModelOptions()).reply(ModelRequest("", (), tools), pieces.append))
    return pieces


@pytest.mark.parametrize("step", [1, 3, 1000])
@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("1 < 2, and [3] <", "1 < 2, and [3] <"),
        ("\n<think>Is it?</think>\n\n是的。", "是的。"),
        ("<think>Never closed", ""),
        ("<thin ice>", "<thin ice>"),
        (f"One moment.<tool_call>{CALL}</tool_call>", "One moment."),
        (f"<tool_call>{CALL[:30]}", ""),
        (f"[TOOL_CALLS][{CALL}]", ""),
        (f"<think>Hm.</think>{CALL}", ""),
        ('{"answer": 3}', '{"answer": 3}'),
        (EXAMPLE, EXAMPLE),
    ],
)
def test_only_prose_is_shown(text, seen, step):
    assert "".join(shown(text, step)) == seen


def test_nothing_waits_that_cannot_be_a_call():
    assert shown("Hello", 1) == list("Hello")
    assert shown("{1,2}", 1, tools=()) == list("{1,2}")
