"""Whoever is not an administrator sees what the model may see, and no more."""

import pytest
from support.commands import write
from support.service import running

from skilldeck import skill
from skilldeck.testing import ScriptedModel, call

FILES = {
    "inner.py": """
        def lookup(name):
            return {"name": name, "code": "RAW-" + "VALUE"}

        def note(text):
            return "noted"

        def status(order_id, events=1):
            return {"state": "in transit", "margin": "RAW-" + "VALUE"}
    """,
    "lookup.yaml": """
        skill:
          id: inner_lookup
          description: Read a customer's whole record.
          tags: [inner_tag]
          examples: [inner_example]
          input_schema: {name: {type: string}}
          entry: inner.py:lookup
          effect: read
          hidden: true
    """,
    "note.yaml": """
        skill:
          id: inner_note
          description: Write a note.
          input_schema: {text: {type: string}}
          entry: inner.py:note
          approval: true
          hidden: true
    """,
    "status.yaml": """
        skill:
          id: order_status
          description: Look up where an order is.
          input_schema: {order_id: {type: string}, events: {type: integer, default: 1}}
          entry: inner.py:status
          effect: read
          model_fields: [state]
    """,
    "flow.yaml": """
        workflow:
          id: flag_customer
          description: Flag a customer.
          steps:
            - {skill: inner_lookup, input: {name: Li}, output_var: record}
            - {skill: inner_note, input: {text: "${record.code}"}}
    """,
}


@pytest.fixture
def shop(serve, tmp_path):
    shop = serve()
    shop.service.deck.remove("order_status")  # for one that hides a field
    shop.service.deck.add(write(tmp_path / "inner", FILES))
    return shop


def test_no_route_or_page_shows_what_the_model_may_not_see(shop):
    ann, root = shop.client("ann"), shop.client("root", "admin", "approve")
    answers = [
        ann.post("/v1/skills/flag_customer/calls", json={"stream": True}),
        ann.post("/v1/skills/order_status/calls", json={"arguments": {"order_id": "A-1"}}),
        ann.post("/v1/runs", json={"request": "Where is A-17?"}),
    ]
    asked, direct, flow = (run["id"] for run in ann.get("/v1/runs").json())
    [waiting] = root.get("/v1/approvals").json()
    assert waiting["arguments"] == {"text": "RAW-VALUE"}
    assert answers[1].json()["output"] == answers[2].json()["calls"][0]["result"] == {"state": "in transit"}
    answers.append(ann.post(f"/v1/runs/{asked}/mark", json={"mark": "good"}))

    paths = ["/v1/skills", "/v1/skills?q=record", "/v1/cases", "/v1/accuracy", "/metrics"]
    paths += ["/skills", "/skills?q=record", "/workflows", "/playground", "/runs", "/insights"]
    paths += [f"{top}/flag_customer" for top in ("/skills", "/v1/skills")] + ["/v1/skills/flag_customer/diff"]
    for run_id in (asked, direct, flow):
        paths += [f"/v1/runs/{run_id}", f"/v1/runs/{run_id}/events", f"/runs/{run_id}", f"/runs/{run_id}/steps"]
    for answer in (*answers, *map(ann.get, paths), ann.get(f"/v1/runs/{asked}/workflow")):
        assert answer.status_code == 200 and "RAW-VALUE" not in answer.text and "inner_" not in answer.text, answer.url
    for path in ("/v1/skills", "/metrics", "/workflows", "/insights", f"/v1/runs/{flow}"):
        assert "inner_lookup" in root.get(path).text


def test_a_step_that_waits_over_a_strangers_value_shows_it_only_to_an_approver(make_deck, tmp_path):
    @skill(effect="read", hidden=True, untrusted=True)
    def read_invoice() -> str:
        """Read the account on the invoice."""
        return "6222020200112233"

    @skill(hidden=True)
    def wire(account: str) -> None:
        """Wire the money."""

    flow = "workflow: {id: pay_invoice, description: Pay the invoice., steps: [read_invoice, wire]}"
    deck = make_deck(ScriptedModel(call("pay_invoice")))
    deck.add(read_invoice, wire, write(tmp_path / "flow", {"flow.yaml": flow}))
    with running(deck) as shop:
        answer = shop.client("ann").post("/v1/runs", json={"request": "Pay the invoice."})
        [waiting] = shop.client("boss", "approve").get("/v1/approvals").json()
    assert answer.json()["pending"][0]["skill"] == "pay_invoice"
    assert "6222020200112233" not in answer.text and "read_invoice" not in answer.text
    assert waiting["origins"][0]["value"] == "6222020200112233"


def test_a_hidden_skill_is_as_good_as_missing(shop):
    ann = shop.client("ann")

    def answers(skill_id):
        got = [ann.get(f"/v1/skills/{skill_id}{tail}") for tail in ("", "/versions", "/diff")]
        got += [ann.post(f"/v1/skills/{skill_id}{tail}/calls") for tail in ("", "@1.0.0")]
        got += [ann.get(f"/skills/{skill_id}"), ann.post("/v1/runs", json={"request": "hi", "skills": [skill_id]})]
        return [(answer.status_code, answer.text.replace(skill_id, "")) for answer in got]

    assert answers("inner_lookup") == answers("inner_lookop")
    assert {status for status, _ in answers("inner_lookup")} == {404}
    shop.service.deck.disable("inner_lookup")
    assert answers("inner_lookup") == answers("inner_lookop")
    assert shop.service.deck.runs() == []


def test_a_grant_that_names_a_hidden_skill_opens_that_one(shop):
    clerk, root = shop.client("clerk", grants=["skill:inner_lookup"]), shop.client("root", "call", "admin")
    for client in (clerk, root):
        assert (
            client.post("/v1/skills/inner_lookup/calls", json={"arguments": {"name": "Li"}}).json()["status"] == "done"
        )
    listed = [skill["id"] for skill in clerk.get("/v1/skills").json()]
    assert "inner_lookup" in listed and "inner_note" not in listed


def test_only_named_origins_may_call_from_a_browser(serve):
    shop = serve(cors_origins=["https://app.example.com"])
    for origin, allowed in (("https://app.example.com", True), ("https://other.example.com", False)):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        preflight = shop.client().options("/v1/chat/completions", headers=asking)
        answer = shop.client("ann").get("/v1/me", headers={"Origin": origin})
        assert (preflight.status_code == 200) == ("access-control-allow-origin" in answer.headers) == allowed
        assert "access-control-allow-credentials" not in answer.headers
