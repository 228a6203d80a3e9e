"""A small shop behind the real server, on a loopback port."""

import asyncio
import json
import re
import signal
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx2

from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.serve.process import Server, listen, url_of
from skilldeck.serve.service import Service

SHOP = {
    "shop.py": """
        from skilldeck import Context

        def status(order_id, events=1):
            if order_id == "X-0":
                raise RuntimeError("the warehouse's secret trouble")
            return {"order_id": order_id, "state": "in transit", "carrier": "DHL", "eta": "Monday"}

        def refund(order_id, amount, ctx: Context):
            with open(ctx.dependencies["ledger"], "a", encoding="utf-8") as ledger:
                print(ctx.user_id, order_id, amount, *sorted(ctx.grants), file=ledger)
            return {"refunded": amount}

        def echo(text, pin=""):
            return text
    """,
    "order_status.yaml": """
        skill:
          id: order_status
          name: 订单状态
          description: Look up where an order is. Use when the user asks about a delivery. Returns its state and ETA.
          tags: [orders]
          examples: [Where is order A-17?]
          input_schema:
            order_id: {type: string, description: "The order's id from the user's words, such as A-17"}
            events: {type: integer, default: 1, description: "How many tracking events to read, such as 3"}
          entry: shop.py:status
          effect: read
    """,
    "refund.yaml": """
        skill:
          id: refund
          description: Give money back for an order. Use when the user asks for a refund. Returns the amount.
          tags: [orders, money]
          input_schema:
            order_id: {type: string, description: "The order's id from the user's words"}
            amount: {type: number, description: "In euros, such as 19.5"}
          permissions: [orders.refund]
          dependencies: [ledger]
          approval: true
          entry: shop.py:refund
    """,
    "echo.yaml": """
        skill:
          id: echo
          description: Provides information.
          input_schema:
            text: {type: string}
            pin: {type: string, secret: true, required: false}
          entry: shop.py:echo
          effect: read
    """,
}


class ShopModel:
    """Calls a skill by the words of the request, then answers. While `go` is clear, it stops after its first word."""

    def __init__(self, name="test:shop"):
        self.name = name
        self.requests = []
        self.go = threading.Event()
        self.go.set()

    async def reply(self, request, on_text):
        self.requests.append(request)
        last, usage = request.messages[-1], Usage(400, 20)
        if isinstance(last, UserMessage) and last.text == "break":
            raise ModelError("The model is down.")
        if isinstance(last, UserMessage) and request.tools and (calls := self._calls(last.text)):
            numbered = (ToolCall(f"call_{len(self.requests)}_{n}", *call) for n, call in enumerate(calls))
            return Reply(calls=tuple(numbered), usage=usage)
        text = f"Result: {last.content}" if isinstance(last, ToolResult) else f"You said: {last.text}"
        first, *rest = re.findall(r"\S+\s*", text)
        on_text(first)
        while not self.go.is_set():
            await asyncio.sleep(0.01)
        for word in rest:
            on_text(word)
        return Reply(text, usage=usage)

    def _calls(self, text):
        if text.startswith("echo "):
            return [("echo", json.dumps({"text": text[5:]}))]
        orders = re.findall(r"[A-Z]-\d+", text)
        if "refund" in text or "退款" in text:
            return [("refund", json.dumps({"order_id": order, "amount": 20})) for order in orders]
        return [("order_status", f"{{'order_id': '{order}', 'events': '2'}}") for order in orders]

    async def load(self):
        pass

    async def close(self):
        pass


class Running:
    def __init__(self, service, server, url, stack):
        self.service, self.server, self.url, self._stack = service, server, url, stack

    def token(self, user, *rights, grants=(), **options):
        return self.service.tokens.create(user, rights or ["call"], grants, actor="test", **options)

    def client(self, user=None, *rights, **options):
        """With no user, a client with no token."""
        headers = {"Authorization": f"Bearer {self.token(user, *rights, **options).secret}"} if user else {}
        return self._stack.enter_context(httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False))


@contextmanager
def running(deck):
    service = Service(deck)
    server = Server(service)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        until(lambda: server.started)
        try:
            with ExitStack() as stack:
                yield Running(service, server, url_of(listener), stack)
        finally:
            server.handle_exit(signal.SIGTERM, None)
            server.handle_exit(signal.SIGTERM, None)
            thread.join(30)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def events_of(response):
    return (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def settled(client, run_id, status="done"):
    return until(lambda: (run := client.get(f"/v1/runs/{run_id}").json())["status"] == status and run)
