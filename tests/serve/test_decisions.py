"""A server goes on with its runs wherever they are decided, and once."""

import signal

import pytest
from support.commands import write
from support.service import SHOP, running, settled, until

from skilldeck import skill

REFUND = {"request": "refund A-1"}
MADE = "ann A-1 20 orders.refund\n"


def paused_on(shop):
    ann = shop.client("ann", grants=["orders.refund"])
    run = ann.post("/v1/runs", json=REFUND).json()
    assert run["status"] == "paused"
    return ann, run


def test_a_decision_from_elsewhere_is_picked_up_by_one_of_two_servers(either_database, serve, make_deck, ledger):
    ann, run = paused_on(serve())
    serve()
    make_deck().approve(run["id"])
    settled(ann, run["id"])
    assert ledger.read_text() == MADE


def test_a_decision_made_while_no_server_ran_is_picked_up(serve, make_deck, ledger):
    first = serve()
    _, run = paused_on(first)
    first.server.handle_exit(signal.SIGTERM, None)
    until(lambda: first.server.should_exit)
    make_deck().approve(run["id"])
    settled(serve().client("ann"), run["id"])
    assert ledger.read_text() == MADE


def test_resuming_beside_the_server_joins_it(shop, make_deck, model, ledger):
    ann, run = paused_on(shop)
    elsewhere = make_deck(model, dependencies={"ledger": str(ledger)})
    model.go.clear()
    elsewhere.approve(run["id"])
    until(ledger.read_text)
    assert ann.post(f"/v1/runs/{run['id']}/resume", json={"wait": False}).status_code == 202
    model.go.set()
    assert (elsewhere.resume(run["id"]).status, ledger.read_text()) == ("done", MADE)


def test_a_run_that_a_program_began_is_left_to_it(shop, ledger):
    deck = shop.service.deck
    own = deck.ask("refund A-2", grants=["orders.refund"])
    deck.approve(own.id)
    ann, run = paused_on(shop)
    deck.approve(run["id"])
    settled(ann, run["id"])
    assert (deck.trace(own.id).status, ledger.read_text()) == ("paused", MADE)


def test_a_version_that_was_rolled_back_while_it_waited_does_not_run(shop, ledger, tmp_path):
    deck = shop.service.deck
    deck.add(write(tmp_path / "shop", {"refund.yaml": SHOP["refund.yaml"].replace("Give money", "Pay money")}))
    ann, run = paused_on(shop)
    deck.rollback("refund")
    boss = shop.client("boss", "approve")
    boss.post(f"/v1/runs/{run['id']}/approve", json={"call": run["pending"][0]["key"]}).raise_for_status()
    assert "rolled back" in settled(ann, run["id"])["calls"][0]["error"]["message"]
    assert ledger.read_text() == ""


@pytest.mark.parametrize(("language", "words"), [("en", "may or may not have"), ("zh", "可能已生效")])
def test_an_approver_is_shown_both_calls_of_an_unknown_outcome(deck, language, words):
    @skill()
    def pay(amount: float) -> None:
        """Pay."""
        raise KeyError("receipt")

    deck.add(pay)
    with running(deck) as server:
        ann, boss = server.client("ann"), server.client("boss", "approve")
        first, _ = (ann.post("/v1/skills/pay/calls", json={"arguments": {"amount": 75}, "session": "s"}) for _ in "12")
        [waiting] = boss.get("/v1/approvals").json()
        assert waiting["earlier"] == [{"run": first.json()["id"], "arguments": {"amount": 75}}]
        page = boss.get("/approvals", headers={"Accept-Language": language}).text
    assert page.count("<pre>75") == 2 and first.json()["id"] in page and words in page and "ClientError" in page
    assert 'name="reason"' in page and 'name="message"' in page
