"""The mock model of a page, and the scripts that the page gives it."""

import json
from itertools import groupby

from ruamel.yaml import YAML
from support.mock_provider import MockProvider, Turn, error


class PageModel:
    def __init__(self):
        self.server = MockProvider(self._reply)
        self._scripts = {}  # by the model's name, or "" for any
        self.environment = self.server.env | {
            "SKILLDECK_MODEL": "openai-chat:scripted",
            "OLLAMA_BASE_URL": self.server.url.removesuffix("/v1"),
            "VLLM_BASE_URL": self.server.url,
        }

    def script(self, model, text):
        self._check_used(model)
        self._scripts[model] = _load(text)

    def check_all_used(self):
        for model in self._scripts:
            self._check_used(model)

    def _check_used(self, model):
        script = self._scripts.get(model)
        assert not (isinstance(script, list) and script), f"the model was never asked for {script}"

    def _reply(self, body):
        self.server.add(self._reply)
        script = self._scripts.get(body["model"], self._scripts.get(""))
        replies = _replies_left(script, body) if isinstance(script, dict) else script
        if not replies:
            return error(400, f"The page's script has no reply to {_text(_messages(body)[-1]):.300}")
        return _turn(replies.pop(0))


def _load(text):
    yaml = YAML(typ="safe", pure=True)
    # A date in a call's arguments stays text, as it does in JSON.
    return json.loads(json.dumps(yaml.load(text), default=str))


def _turn(reply):
    if isinstance(reply, str):
        return reply
    mappings = reply if isinstance(reply, list) else [reply]
    return Turn(calls=[(name, arguments or {}) for calls in mappings for name, arguments in calls.items()])


def _replies_left(script, body):
    """Those for the last user's message that has a script, without the ones that were given since."""
    messages = _messages(body)
    for place, message in reversed(list(enumerate(messages))):
        matches = [words for words in script if message.get("role") == "user" and words in _text(message)]
        if matches:
            given = sum(is_reply for is_reply, _ in groupby(messages[place:], _is_reply))
            return script[max(matches, key=len)][given:]
    return []


def _messages(body):
    return body.get("messages") or body["input"]


def _is_reply(message):
    return message.get("role") == "assistant" or message.get("type") == "function_call"


def _text(message):
    return json.dumps(message, ensure_ascii=False)
