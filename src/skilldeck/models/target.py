"""The model that a request is written for, and the conversation as that model may see it."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, Record, to_json
from skilldeck.core.messages import Message, Reply, ToolResult
from skilldeck.core.model import ModelOptions, ModelRequest, Tool
from skilldeck.models.names import skill_ids, wire_call_id, wire_name
from skilldeck.models.providers import PROVIDERS, Provider
from skilldeck.schema.keywords import resolve

# OpenAI and Anthropic refuse the whole request if one tool's schema begins with any of these.
_REFUSED_AT_THE_ROOT = ("allOf", "anyOf", "oneOf", "not", "enum")


class Target(Record, frozen=True):
    name: str = ""  # "provider:model"
    provider: Provider = PROVIDERS["openai-chat"]
    options: ModelOptions = ModelOptions()

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]

    def tool_name(self, skill_id: str) -> str:
        return wire_name(skill_id, self.provider.reserved_names)

    def skill_ids(self, request: ModelRequest) -> dict[str, str]:
        """Every name that the model has seen in this request, with the skill id that it stands for."""
        earlier = [call.name for reply in request.messages if isinstance(reply, Reply) for call in reply.calls]
        offered = [tool.name for tool in request.callable_tools]
        return skill_ids([*earlier, *offered], self.provider.reserved_names)

    def history(self, messages: Iterable[Message]) -> Iterator[Message]:
        """The messages with names and ids that this provider accepts, and with no other model's state.

        One prefix, such as `openrouter:`, may stand for many vendors, so only the whole name tells whose state it is.
        """
        reserved = self.provider.reserved_names
        taken: set[str] = set()
        ids: dict[str, str] = {}
        for message in messages:
            if isinstance(message, Reply):
                own = message.model == self.name
                calls = []
                for call in message.calls:
                    ids[call.id] = call_id = wire_call_id(call.id, taken, own=own)
                    taken.add(call_id)
                    name = wire_name(call.name, reserved)
                    calls.append(replace(call, id=call_id, name=name, extra=call.extra if own else {}))
                yield replace(message, calls=tuple(calls), extra=message.extra if own else {})
            elif isinstance(message, ToolResult):
                call_id = ids.get(message.call_id, message.call_id)
                yield replace(message, call_id=call_id, name=wire_name(message.name, reserved))
            else:
                yield message


ANY_MODEL = Target()


def describe(tool: Tool, *, returns: bool = True) -> str:
    # The wire name of a Chinese id says nothing, so the description carries the id.
    description = tool.description if tool.name.isascii() else f"{tool.name}: {tool.description}"
    return f"{description}\n{tool.returns}".strip() if returns and tool.returns else description


def parameters(tool: Tool) -> JsonObject:
    """Providers refuse a schema that does not say it is an object, and some one that lists no properties."""
    schema = tool.parameters
    if not schema.keys().isdisjoint(_REFUSED_AT_THE_ROOT):
        schema = _without_rules(schema, {key: schema[key] for key in _REFUSED_AT_THE_ROOT if key in schema})
    return schema if "type" in schema and "properties" in schema else {"type": "object", "properties": {}, **schema}


def _without_rules(schema: JsonObject, rules: JsonObject) -> JsonObject:
    """The rules are told in words instead, and the parameters that they declare are listed. They are still enforced."""
    declared: dict[str, list[JsonObject]] = {}
    branches = [branch for key in ("allOf", "anyOf", "oneOf") for branch in rules.get(key, ())]
    for branch in branches:
        if isinstance(branch, dict) and "$ref" in branch and (target := resolve(schema, branch["$ref"])):
            branch = target[1]
        for name, field in branch.get("properties", {}).items() if isinstance(branch, dict) else ():
            if field not in declared.setdefault(name, []):
                declared[name].append(field)
    properties = {name: fields[0] if len(fields) == 1 else {"anyOf": fields} for name, fields in declared.items()}
    return {key: value for key, value in schema.items() if key not in rules} | {
        "properties": properties | schema.get("properties", {}),
        "description": f"{schema.get('description', '')} The arguments must also fit: {to_json(rules)}".lstrip(),
    }


def spoken_text(reply: Reply) -> str:
    """A reply's text to send back. A broken call that was taken out of it returns, or its feedback would puzzle."""
    return reply.raw_text if reply.raw_text and reply.feedback and not reply.calls else reply.text


def text_or_stand_in(reply: Reply) -> str:
    """Some servers refuse a turn that holds nothing, and some templates two of the user's turns in a row."""
    text = spoken_text(reply)
    return text if reply.calls or text.strip() else "(no reply)"
