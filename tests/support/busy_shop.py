"""The shop after a busy day, so that each page of the console has something of every sort to show."""

import json

from support.commands import write
from support.oauth_server import crm_server
from support.service import settled, until
from support.shop import case, save_cases

from skilldeck import Context, NeedsInput, skill
from skilldeck.testing import ScriptedModel, call

GRANTS = ["orders.refund"]
_MARKDOWN = f"""# Orders

See [the terms](https://shop.example/terms), or ask **me**:

- where one is, by its `id`

| Carrier | Takes |
|---|---|
| DHL | {"quite-a-while-" * 12} |

```
{"a long line " * 30}
```
"""
_MORE = {
    "return.yaml": """
        workflow:
          id: handle_return
          description: Look an order up, then refund it. Use when the user sends goods back. Returns the amount.
          input_schema:
            order_id: {type: string, description: "The order's id"}
          steps:
            - {skill: order_status, input: {order_id: "${input.order_id}"}}
            - {skill: refund, input: {order_id: "${input.order_id}", amount: 20}}
    """,
    "label.yaml": """
        skill:
          id: label
          description: Print a parcel's label.
          input_schema:
            type: object
            required: [text]
            properties:
              text: {type: string, maxLength: 2000, description: What it says}
              fragile: {type: boolean}
              size: {type: string, enum: [small, large]}
              items: {type: array, minItems: 1, items: {type: object, properties: {name: {type: string}}}}
          entry: label.py:label
          effect: idempotent
    """,
    "label.py": "def label(text, fragile=False, size='small', items=()):\n    return text\n",
}


@skill(effect="read")
def ship(order_id: str, ctx: Context) -> str:
    """Ship an order."""
    raise NeedsInput("address", "Where to?", schema={"city": {"type": "string"}})


def fill(shop, folder, stack):
    """Gives the addresses of the console's pages, for the administrator `root`. `folder` holds the shop's files."""
    root = shop.client("root", "call", "approve", "admin", grants=GRANTS)
    return [
        *_skills(shop, folder),
        *_runs(shop, root),
        *_conversations(shop),
        *_evals(shop),
        *_edits(root),
        *("/insights?days=1", "/access", "/signin#sd_spent", "/nowhere"),
        _sign_in_to_a_server(shop, stack.enter_context(crm_server())),
    ]


def _skills(shop, folder):
    deck = shop.service.deck
    deck.sync(write(folder, _MORE), name="spring")
    code = folder / "shop.py"
    code.write_text(code.read_text("utf-8").replace("DHL", "顺丰"), "utf-8")
    deck.sync(folder, name="summer")
    return [
        *("/", "/skills?q=nothing+like+it", "/workflows"),
        *("/skills/order_status?old=1.0.0&new=1.0.1", "/skills/label", "/skills/handle_return"),
        *("/releases", "/releases/spring", "/releases/summer"),
    ]


def _runs(shop, root):
    deck = shop.service.deck
    talk = {"user": "王芳", "session": "web", "grants": GRANTS}
    answered = deck.ask("Where are A-1 and X-0?", **talk)
    worked = deck.ask("Where is A-17? " + "It is late. " * 200, **talk)
    waiting = deck.ask("refund A-1", **talk)
    broken = deck.ask("break", user="ann")
    denied = root.post("/v1/skills/handle_return/calls", json={"arguments": {"order_id": "A-2"}}).json()
    root.post(f"/v1/runs/{denied['id']}/deny", json={"call": denied["pending"][0]["key"]}).raise_for_status()
    settled(root, denied["id"], "failed")
    root.post(f"/v1/runs/{answered.id}/mark", json={"mark": "good"}).raise_for_status()
    traces = [f"/runs/{run}" for run in (worked.id, waiting.id, broken.id, denied["id"])]
    return ["/runs?text=late", *traces, "/approvals", f"/workflows/new?run={worked.id}"]


def _conversations(shop):
    deck = shop.service.deck
    deck.add(ship)
    model = ScriptedModel(_MARKDOWN, call("ship", order_id="A-1"))
    for request in ("What can you do?", "Ship A-1"):
        deck.ask(request, user="root", session="talk", model=model)
    deck.session("web", user="王芳").hand_off("She is upset.")
    return ["/conversations", "/conversations/web?user=王芳", "/playground", "/playground?session=talk"]


def _edits(root):
    edit = root.post("/v1/edits", json={"skill": "echo", "description": "Repeats a text."}).json()
    for version in (edit["base"], edit["version"]):
        _evaluate(root, versions={"echo": version})
    return ["/editor/echo", f"/edits/echo?version={edit['version']}"]


def _evals(shop):
    cases = [case(f"Where is A-{n}?", ("order_status", {"order_id": "A-0", "events": 2})) for n in range(3)]
    save_cases(shop.service.project.root, [*cases, case("refund A-1", ("refund", {}))])
    return ["/evals", f"/evals/{_evaluate(shop.client('first', 'admin'), needed_grants=False)}"]


def _evaluate(client, **body):
    eval_id = client.post("/v1/evals", json=body).json()["id"]
    until(lambda: client.get(f"/v1/evals/{eval_id}").json()["status"] == "done")
    return eval_id


def _sign_in_to_a_server(shop, crm):
    deck, config = shop.service.deck, shop.service.project.root / "mcp.json"
    key = {"headers": {"Authorization": f"Bearer {crm.key_for('admin')}"}}
    config.write_text(json.dumps({"mcpServers": {"crm": {"url": crm.url, **key}}}))
    deck.add(config)
    config.write_text(json.dumps({"mcpServers": {"crm": {"url": crm.url}}}))
    shop.service.sign_ins.accounts.callback = f"{shop.url}/oauth/callback"
    return crm.visit(deck.call("crm_whoami", user="ann").pending[0].link, "ann")
