"""A Chat Completions server that plays a script chosen by the user's message: "TURNS CALLS …"."""

import asyncio
import json


def reply_to(body):
    messages = body["messages"]
    turns, calls = map(int, next(m["content"] for m in messages if m["role"] == "user").split()[:2])
    done = sum(message["role"] == "assistant" for message in messages)
    if done >= turns:
        # Only a client that really ran every call gets the answer that the benchmark checks for.
        results = sum(m["role"] == "tool" and "in stock" in json.dumps(m["content"]) for m in messages)
        return {"role": "assistant", "content": f"{results} results"}, "stop"
    made = [
        {
            "id": f"call_{done}_{n}",
            "type": "function",
            "function": {"name": f"skill_{n}", "arguments": json.dumps({"item": f"A-{done}", "limit": 3})},
        }
        for n in range(calls)
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}, "tool_calls"


def respond(body):
    message, finish = reply_to(body)
    envelope = {"id": "c", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return "application/json", json.dumps(
            envelope | {"object": "chat.completion", "choices": [choice], "usage": usage}
        )
    deltas = [{"tool_calls": [call | {"index": n}]} for n, call in enumerate(message.get("tool_calls", ()))] or [
        message
    ]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}, {"choices": [], "usage": usage}]
    events = [json.dumps(envelope | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])


async def serve_connection(reader, writer):
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(head.partition(b"content-length:")[2].split()[0])
            kind, text = respond(json.loads(await reader.readexactly(length)))
            writer.write(
                f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(text)}\r\n\r\n{text}".encode()
            )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    server = await asyncio.start_server(serve_connection, "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
