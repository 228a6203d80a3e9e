"""Tool calling for a model or server that has none: tools in the system prompt, calls and results as tagged text."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from skilldeck.core.data import to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.core.model import Model, ModelOptions, ModelRequest, Tool
from skilldeck.models.target import spoken_text
from skilldeck.models.wrapper import Wrapper

_INSTRUCTIONS = """\
You can call these tools:
<tools>
{tools}
</tools>

To call a tool, end your reply with this, outside any code block, and then wait for the result:
<tool_call>
{{"name": "the tool's name", "arguments": {{"a parameter": "its value"}}}}
</tool_call>
{how_many} Results come back in <tool_response> tags; never write those yourself. \
When you need no tool, or have the results that you need, answer in plain words."""
_MANY = "For several calls, write one such block for each."
_ONE = "Make only one call in a reply."


class TextProtocol(Wrapper):
    """Wraps any model. Its calls are read as all calls written as text are, after it has replied."""

    def __init__(self, model: Model, options: ModelOptions) -> None:
        if not options.recover_calls:
            raise SkilldeckError(
                'With tool_protocol = "text" every call is written as text, and recover_calls = false would run none.',
                "Remove one of the two from the model's table in skilldeck.toml.",
            )
        super().__init__(model)
        self._how_many = _MANY if options.parallel_calls else _ONE

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        system = request.system
        if request.tools:
            tools = "\n".join(map(_definition, request.tools))
            system = f"{system}\n\n{_INSTRUCTIONS.format(tools=tools, how_many=self._how_many)}".lstrip()
        as_text = replace(request, system=system, messages=history_as_text(request.messages), tools=())
        if request.tools and not request.answer_is_due:  # an enforced format would leave it no way to write a call
            as_text = replace(as_text, typed_answer=False)
        return await self._model.reply(as_text, on_text)


def _definition(tool: Tool) -> str:
    description = f"{tool.description} {tool.returns}".strip()
    return to_json({"name": tool.name, "description": description, "parameters": tool.parameters})


def _tagged(tag: str, json: str) -> str:
    # In JSON, "<\/" means "</", so no value can close the tag early.
    escaped = json.replace("</tool_", r"<\/tool_")
    return f"<{tag}>\n{escaped}\n</{tag}>"


def history_as_text(messages: Iterable[Message]) -> tuple[Message, ...]:
    """Many chat templates demand that user and assistant take turns, so results and what follows them are joined."""
    sent: list[Message] = []
    for message in messages:
        if isinstance(message, Reply):
            calls = (f'{{"name":{to_json(c.name)},"arguments":{c.sendable_arguments}}}' for c in message.calls)
            text = "\n".join([spoken_text(message), *(_tagged("tool_call", call) for call in calls)]).strip()
            sent.append(replace(message, text=text, calls=(), raw_text=None))
            continue
        text = _tagged("tool_response", message.content) if isinstance(message, ToolResult) else message.text
        parts = message.parts if isinstance(message, UserMessage) else ()
        if sent and isinstance(last := sent[-1], UserMessage):
            sent[-1] = UserMessage(f"{last.text}\n{text}", parts=(*last.parts, *parts))
        else:
            sent.append(UserMessage(text, parts=parts))
    return tuple(sent)
