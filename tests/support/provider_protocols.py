"""The server's side of the three protocols, for the mock provider: what each refuses, and how it replies."""

import json
import re
from collections import namedtuple

Call = namedtuple("Call", "id name arguments")


class Rejected(Exception):
    pass


def need(condition, message):
    if not condition:
        raise Rejected(message)


def signature(reasoning):
    return f"signed:{reasoning}"


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def _check_name(name):
    need(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"invalid tool name {name!r}")


def _check_tools(tools, schema_key):
    need(len({tool["name"] for tool in tools}) == len(tools), "tool names must be unique")
    for tool in tools:
        _check_name(tool["name"])
        need(tool[schema_key]["type"] == "object", "a tool's schema must be an object")


class _Pairing:
    """Each call has an id of its own, and one result before anything else is said."""

    def __init__(self):
        self.seen, self.open = set(), set()

    def call(self, call_id, name, arguments):
        need(call_id and call_id not in self.seen, f"missing or repeated call id {call_id!r}")
        need(isinstance(arguments, dict), "arguments must be a JSON object")
        _check_name(name)
        self.seen.add(call_id)
        self.open.add(call_id)

    def result(self, call_id):
        need(call_id in self.open, f"a result for {call_id!r}, which is no open call")
        self.open.remove(call_id)

    def settled(self):
        need(not self.open, f"calls without results: {sorted(self.open)}")


class Chat:
    def check(self, body, headers):
        need(body["model"] and body["messages"], "model and messages are required")
        need(0 < len(body.get("tools", [0])) <= 128, "tools must hold 1 to 128 items")
        need("tools" in body or "parallel_tool_calls" not in body, "parallel_tool_calls needs tools")
        need(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        _check_tools([tool["function"] for tool in body.get("tools", [])], "parameters")
        pairing = _Pairing()
        for message in body["messages"]:
            need(message.get("tool_calls") != [], "tool_calls may not be empty")
            need(message.get("tool_calls") or message["content"] is not None, "content is required")
            need(message["role"] != "assistant" or message.get("tool_calls") or message["content"], "an empty turn")
            if message["role"] == "tool":
                pairing.result(message["tool_call_id"])
                continue
            pairing.settled()
            for call in message.get("tool_calls") or []:
                need(len(call["id"]) <= 40, "a call id is too long")
                pairing.call(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
        pairing.settled()

    def _finish(self, turn):
        usual = "tool_calls" if turn.calls else "stop"
        return {"stop": usual, "length": "length", "refusal": "content_filter"}[turn.finish]

    def _envelope(self, kind, choices, turn=None):
        envelope = {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "mock", "choices": choices}
        if turn:
            read, written, cached = turn.usage
            envelope["usage"] = {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
                "prompt_tokens_details": {"cached_tokens": cached},
            }
        return envelope

    def _call(self, call, arguments):
        return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}

    def body(self, turn, calls):
        message = {"role": "assistant", "content": turn.text or None}
        if calls:
            message["tool_calls"] = [self._call(call, call.arguments) for call in calls]
        if turn.reasoning:
            message["reasoning_content"] = turn.reasoning
        choice = {"index": 0, "message": message, "finish_reason": self._finish(turn)}
        return self._envelope("chat.completion", [choice], turn)

    def events(self, turn, calls):
        deltas = [{"role": "assistant"}]
        deltas += [{"reasoning_content": piece} for piece in _pieces(turn.reasoning)]
        deltas += [{"content": piece} for piece in _pieces(turn.text)]
        for index, call in enumerate(calls):
            parts = [self._call(call, ""), *({"function": {"arguments": piece}} for piece in _pieces(call.arguments))]
            deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
        for delta in [*deltas, {}]:
            choice = {"index": 0, "delta": delta, "finish_reason": None if delta else self._finish(turn)}
            yield self._envelope("chat.completion.chunk", [choice])
        yield self._envelope("chat.completion.chunk", [], turn)
        yield "[DONE]"


class Responses:
    def check(self, body, headers):
        need(body["model"] and body["input"], "model and input are required")
        _check_tools(body.get("tools", []), "parameters")
        pairing = _Pairing()
        items = [] if isinstance(body["input"], str) else body["input"]
        for item, following in zip(items, [*items[1:], {"role": "user"}], strict=False):
            kind = item.get("type", "message")
            if kind == "function_call":
                need(len(item["call_id"]) <= 64, "a call id is too long")
                pairing.call(item["call_id"], item["name"], json.loads(item["arguments"]))
            elif kind == "function_call_output":
                pairing.result(item["call_id"])
            elif kind == "reasoning":
                need(item["encrypted_content"] == signature(item["summary"][0]["text"]), "invalid encrypted content")
                need(following.get("role") != "user", "reasoning without its following item")
            else:
                pairing.settled()
        pairing.settled()

    def body(self, turn, calls):
        output = []
        if turn.reasoning:
            summary = [{"type": "summary_text", "text": turn.reasoning}]
            sealed = signature(turn.reasoning)
            output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": sealed})
        if turn.text:
            content = [{"type": "output_text", "text": turn.text, "annotations": []}]
            output.append(
                {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
            )
        for call_id, name, arguments in calls:
            output.append(
                {
                    "type": "function_call",
                    "id": f"fc_{call_id}",
                    "call_id": call_id,
                    "name": name,
                    "arguments": arguments,
                }
            )
        reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(turn.finish)
        read, written, cached = turn.usage
        return {
            "id": "resp_1",
            "object": "response",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": output,
            "usage": {
                "input_tokens": read,
                "output_tokens": written,
                "input_tokens_details": {"cached_tokens": cached},
            },
        }

    def events(self, turn, calls):
        response = self.body(turn, calls)
        yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}
        for index, item in enumerate(response["output"]):
            place = {"output_index": index, "item_id": item["id"]}
            yield {"type": "response.output_item.added", "item": {"type": item["type"], "id": item["id"]}, **place}
            for piece in _pieces(turn.text) if item["type"] == "message" else []:
                yield {"type": "response.output_text.delta", "delta": piece, **place}
            for piece in _pieces(item.get("arguments", "")):
                yield {"type": "response.function_call_arguments.delta", "delta": piece, **place}
            yield {"type": "response.output_item.done", "item": item, **place}
        yield {"type": f"response.{response['status']}", "response": response}


class Messages:
    def check(self, body, headers):
        need(body["model"] and body["max_tokens"] and headers["anthropic-version"], "a required field is empty")
        need(not {"temperature", "top_p", "top_k"} & body.keys(), "this version has no sampling parameters")
        need(json.dumps(body).count('"cache_control": {') <= 4, "at most four cache breakpoints")
        need(body["messages"][-1]["role"] == "user", "the last message must be the user's")
        _check_tools(body.get("tools", []), "input_schema")
        for key in (key for tool in body.get("tools", []) for key in tool["input_schema"].get("properties", ())):
            need(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key), f"invalid property key {key!r}")
        pairing = _Pairing()
        for message in body["messages"]:
            content = message["content"]
            need(content, "content may not be empty")
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            results = [block for block in blocks if block["type"] == "tool_result"]
            need(blocks[: len(results)] == results, "results must come before any text")
            for block in results:
                pairing.result(block["tool_use_id"])
            pairing.settled()
            for block in blocks:
                if block["type"] == "text":
                    need(block["text"].strip(), "text blocks must hold text")
                elif block["type"] == "thinking":
                    need(block["signature"] == signature(block["thinking"]), "invalid signature")
                elif block["type"] == "tool_use":
                    need(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), f"invalid call id {block['id']!r}")
                    pairing.call(block["id"], block["name"], block["input"])

    def _blocks(self, turn, calls, read_input):
        if turn.reasoning:
            yield {"type": "thinking", "thinking": turn.reasoning, "signature": signature(turn.reasoning)}
        if turn.text:
            yield {"type": "text", "text": turn.text}
        for call in calls:
            yield {"type": "tool_use", "id": call.id, "name": call.name, "input": read_input(call.arguments)}

    def body(self, turn, calls):
        usual = "tool_use" if turn.calls else "end_turn"
        read, written, cached = turn.usage
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "mock",
            "content": list(self._blocks(turn, calls, json.loads)),
            "stop_reason": {"stop": usual, "length": "max_tokens", "refusal": "refusal"}[turn.finish],
            "usage": {"input_tokens": read - cached, "cache_read_input_tokens": cached, "output_tokens": written},
        }

    def events(self, turn, calls):
        message = self.body(turn, [])
        usage = {**message["usage"], "output_tokens": 1}
        yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None, "usage": usage}}
        for index, block in enumerate(self._blocks(turn, calls, str)):
            streamed = {key: block[key] for key in ("thinking", "signature", "text", "input") if key in block}
            empty = {key: {} if key == "input" else "" for key in streamed}
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for key, text in streamed.items():
                kind, name = ("input_json_delta", "partial_json") if key == "input" else (f"{key}_delta", key)
                for piece in _pieces(text):
                    yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, name: piece}}
            yield {"type": "content_block_stop", "index": index}
        delta = {"stop_reason": message["stop_reason"]}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": turn.usage[1]}}
        yield {"type": "message_stop"}


class Ollama:
    lines = True  # its stream is lines of JSON

    def check(self, body, headers):
        need(body["model"] and body["messages"], "model and messages are required")
        for message in body["messages"]:
            for call in message.get("tool_calls", ()):
                need(isinstance(call["function"]["arguments"], dict), "arguments must be an object")

    def _calls(self, calls):
        return [{"function": {"name": call.name, "arguments": json.loads(call.arguments)}} for call in calls]

    def body(self, turn, calls):
        message = {"role": "assistant", "content": turn.text, "thinking": turn.reasoning}
        counts = {"prompt_eval_count": turn.usage[0], "eval_count": turn.usage[1]}
        return {
            "message": message | {"tool_calls": self._calls(calls)},
            "done": True,
            "done_reason": turn.finish,
        } | counts

    def events(self, turn, calls):
        parts = [{"thinking": piece} for piece in _pieces(turn.reasoning)]
        parts += [{"content": piece} for piece in _pieces(turn.text)]
        parts += [{"tool_calls": [call]} for call in self._calls(calls)]
        for part in parts:
            yield {"message": {"role": "assistant", "content": ""} | part, "done": False}
        yield self.body(turn, []) | {"message": {"role": "assistant", "content": ""}}


BY_PATH = {
    "/v1/chat/completions": Chat(),
    "/v1/responses": Responses(),
    "/v1/messages": Messages(),
    "/api/chat": Ollama(),
}
