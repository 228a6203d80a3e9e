"""A conversation with one adapter, doing between requests what the host does."""

import asyncio

from msgspec.structs import replace

from skilldeck.core.messages import Reply, ToolResult, UserMessage
from skilldeck.core.model import ModelOptions, ModelRequest, Tool
from skilldeck.models.opening import open_model
from skilldeck.schema.reply import read_reply

WEATHER = Tool(
    "get_weather",
    "Current weather for a city.",
    {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    {"type": "string"},
    "Returns: string",
)


class Conversation:
    def __init__(self, name, server=None, *, tools=(WEATHER,), system="Be brief.", **options):
        self.tools, self.system, self.prefix = tuple(tools), system, "p1"
        self.messages, self.shown = [], []
        self.switch(name, server, **options)

    def switch(self, name, server=None, **options):
        self.model = open_model(name, ModelOptions(base_url=server and server.url, **options))

    def ask(self, text="What is the weather?"):
        self.messages.append(UserMessage(text))
        return self.go_on()

    def give_results(self, *contents, ok=True, reminder=None):
        calls = self.messages[-1].calls
        contents = contents or ['{"ok":true,"result":"sunny"}'] * len(calls)
        self.messages += [ToolResult(c.id, c.name, content, ok) for c, content in zip(calls, contents, strict=True)]
        if reminder:
            self.messages.append(UserMessage(reminder, from_runtime=True))
        return self.go_on()

    def request(self):
        return ModelRequest(self.system, tuple(self.messages), self.tools, self.prefix)

    def go_on(self):
        self.shown.clear()
        reply = asyncio.run(self.model.reply(self.request(), self.shown.append))
        taken = {call.id for message in self.messages if isinstance(message, Reply) for call in message.calls}
        reply = replace(reply, model=self.model.name, prefix=self.prefix)
        reply = read_reply(reply, self.tools, taken, recover=True, messages=self.messages)
        self.messages.append(reply)
        return reply
