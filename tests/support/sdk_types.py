"""Checking a request against the types of its vendor's SDK."""

import json
from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter


@cache
def sdk_type(path, stream):
    if path.endswith("completions"):
        from openai.types.chat import completion_create_params as module

        name = "CompletionCreateParams"
    elif path.endswith("responses"):
        from openai.types.responses import response_create_params as module

        name = "ResponseCreateParams"
    else:
        from anthropic.types import message_create_params as module

        name = "MessageCreateParams"
    return TypeAdapter(getattr(module, name + ("Streaming" if stream else "NonStreaming")))


def settled(value):
    """The SDKs type their lists as iterables, which pydantic checks only as they are read."""
    if isinstance(value, dict):
        return {key: settled(item) for key, item in value.items()}
    return [settled(item) for item in value] if isinstance(value, list | Iterator) else value


def check_against_sdk(path, body):
    body = json.loads(json.dumps(body))
    for message in body.get("messages", []):
        message.pop("reasoning_content", None)  # the server's own field, sent back
    # Validation drops the keys that a type lacks, so equality also proves that there are none.
    assert settled(sdk_type(path, bool(body.get("stream"))).validate_python(body)) == body
