"""One `skilldeck serve` on SQLite under many concurrent streaming runs: errors, and memory from first to last.

    python benchmarks/service_load.py --runs 10000 --concurrency 200

Each run is two streamed replies of a slow mock model and one call of a skill, and its answer is checked. The server
is its own process, and reports its memory and CPU time at /metrics, which needs Linux.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

SKILL = '''
from skilldeck import skill

@skill(effect="read", timeout=60)
def order_status(order_id: str) -> dict[str, str]:
    """Look up where an order is. Use whenever the user asks about a delivery."""
    return {"order_id": order_id, "state": "shipped"}
'''
SETTINGS = """
model = "openai-chat:slow"
[models.openai-chat]
base_url = "http://127.0.0.1:{port}/v1"
[server]
requests_per_minute = 1000000
"""
MOST_GROWTH = 1.1


class SlowModel:
    """Speaks just enough Chat Completions, on bare sockets so as to leave the CPU to the server."""

    def __init__(self, seconds: float, crowd: int) -> None:
        self.seconds, self.crowd = seconds, crowd
        self.open = self.most_open = self.connections = 0
        self.crowded = asyncio.Event()

    async def attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections += 1
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                await self.reply(json.loads(body)["messages"][-1], writer)
        except asyncio.IncompleteReadError:
            writer.close()

    async def reply(self, last: dict, writer: asyncio.StreamWriter) -> None:
        def send(data: str) -> None:
            frame = f"data: {data}\n\n".encode()
            writer.write(b"%x\r\n%s\r\n" % (len(frame), frame))

        order = re.search(r"A-\d+", last["content"])[0]
        if last["role"] == "tool":
            deltas = [{"content": word} for word in re.findall(r"\S+ ?", answer_for(order))]
        else:
            function = {"name": "order_status", "arguments": json.dumps({"order_id": order})}
            deltas = [{"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}]
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
        # The first replies wait for each other, so that a slow machine too must hold them all at once.
        if self.open >= self.crowd:
            self.crowded.set()
        await self.crowded.wait()
        for delta in deltas:
            await asyncio.sleep(self.seconds / len(deltas))
            send(json.dumps({"choices": [{"index": 0, "delta": delta}]}))
        send(json.dumps({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}))
        send("[DONE]")
        writer.write(b"0\r\n\r\n")
        self.open -= 1


def answer_for(order: str) -> str:
    return f"Your order {order} has shipped, and will arrive on Monday."


async def one_run(port: int, token: str, number: int, retries: list[str]) -> str | None:
    """What went wrong, if anything. A model request that was sent again is added to `retries`."""
    order = f"A-{number}"
    body = json.dumps({"request": f"Where is order {order}?", "stream": True})
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"POST /v1/runs HTTP/1.0\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n"
    writer.write((head + body).encode())
    response = (await reader.read()).decode()
    writer.close()
    events = [json.loads(line[6:]) for line in response.split("\n") if line.startswith("data: ")]
    run = events[-1]["run"] if events else None
    if run is None:
        return response[-300:] or "no answer"
    retries += [note for turn in run["turns"] for note in turn["notes"]]
    streamed = "".join(event["text"] for event in events if event["type"] == "text")
    results = [call["result"] for call in run["calls"]]
    right = streamed == run["output"] == answer_for(order) and results == [{"order_id": order, "state": "shipped"}]
    return None if right and run["status"] == "done" else f"{run['status']}: {run['error'] or streamed}"


async def load(url: str, token: str, runs: int, concurrency: int) -> dict:
    numbers, errors, retries, samples = iter(range(runs)), [], [], []
    finished = 0
    async with httpx2.AsyncClient(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120) as http:

        async def gauges() -> dict[str, float]:
            text = (await http.get("/metrics")).text
            return {name: float(value) for name, value in re.findall(r"(?m)^(\w+) (\S+)$", text)}

        async def client() -> None:
            nonlocal finished
            for number in numbers:
                try:
                    problem = await one_run(http.base_url.port, token, number, retries)
                except OSError as error:
                    problem = repr(error)
                errors.extend([problem] if problem else [])
                finished += 1
                if finished % max(runs // 10, 1) == 0:
                    done, now = finished, await gauges()
                    rss_mb = round(now["process_resident_memory_bytes"] / 1e6, 1)
                    samples.append({"runs": done, "in_flight": int(now["skilldeck_runs_in_flight"]), "rss_mb": rss_mb})
                    print(samples[-1], f"{len(errors)} errors, {len(retries)} retries", file=sys.stderr)

        before, began = await gauges(), time.monotonic()
        await asyncio.gather(*(client() for _ in range(concurrency)))
        after = await gauges()
    return {
        "runs": finished,
        "errors": len(errors),
        "first_errors": errors[:3],
        "retries": len(retries),
        "first_retries": retries[:3],
        "seconds": round(time.monotonic() - began),
        "server_cpu_ms_a_run": round(
            (after["process_cpu_seconds_total"] - before["process_cpu_seconds_total"]) / runs * 1e3, 1
        ),
        "idle_rss_mb": round(before["process_resident_memory_bytes"] / 1e6, 1),
        "memory": samples,
        "growth": round(max(sample["rss_mb"] for sample in samples) / samples[0]["rss_mb"], 3),
    }


async def measure(options: argparse.Namespace, project: Path) -> dict:
    model = SlowModel(options.reply_seconds, min(options.concurrency, options.runs))
    listener = await asyncio.start_server(model.attend, "127.0.0.1", 0, backlog=2048)
    (project / "skilldeck.toml").write_text(SETTINGS.format(port=listener.sockets[0].getsockname()[1]))
    (project / "orders.py").write_text(SKILL)
    skilldeck = [sys.executable, "-m", "skilldeck", "--home", str(project / ".skilldeck")]
    subprocess.run([*skilldeck, "add", project / "orders.py"], check=True, capture_output=True)
    token = json.loads(subprocess.check_output([*skilldeck, "token", "create", "load", "--json"]))["secret"]
    server = await asyncio.create_subprocess_exec(*skilldeck, "serve", "--port", "0", "--json", stdout=subprocess.PIPE)
    try:
        url = json.loads(await server.stdout.read())["url"]
        figures = await load(url, token, options.runs, options.concurrency)
    finally:
        server.terminate()
        await server.wait()
        listener.close()
    return figures | {"most_model_requests_at_once": model.most_open, "model_connections": model.connections}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--concurrency", type=int, default=200)
    parser.add_argument("--reply-seconds", type=float, default=5, help="how long the model takes over each reply")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as project:
        figures = asyncio.run(measure(options, Path(project)))
    print(json.dumps(figures, indent=2))
    held = figures["most_model_requests_at_once"] >= min(options.concurrency, options.runs)
    return 0 if held and not figures["errors"] and figures["growth"] <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
