"""What only PostgreSQL has. The store's own suite is in tests/runtime, and runs on both databases."""

import pytest
from support.commands import write
from support.servers import free_port
from support.service import SHOP, ShopModel, running, settled

from skilldeck import SkilldeckError
from skilldeck.deck.inside import runtime_of
from skilldeck.store.format import table_names
from skilldeck.testing import ScriptedModel, call

REFUND = {
    "refund.yaml": "skill: {id: refund, description: 退款。, entry: 'refund.py:run', approval: true}",
    "refund.py": "def run(): return '已退款'",
}


def test_a_home_moves_over_with_nothing_lost(cli, make_deck, postgres, tmp_path):
    cli("add", write(tmp_path, REFUND) / "refund.yaml")
    before = make_deck()
    before.ask("第一句\0", session="s", model=ScriptedModel(call("get_current_date"), "好"))
    paused = before.call("refund")
    url = postgres.new_database()

    cli("move", url)

    after = make_deck(home=tmp_path / "another machine", database=url)
    for table in table_names():
        rows = [runtime_of(deck).database.query(f"SELECT * FROM {table}") for deck in (before, after)]
        assert sorted(rows[0], key=repr) == sorted(rows[1], key=repr), table
    after.approve(paused.id)
    assert after.resume(paused.id).output == "已退款"
    model = ScriptedModel("再见")
    after.ask("第二句", session="s", model=model)
    assert len(model.requests[0].messages) == 5
    assert "already contains a deck" in cli("move", url, code=2).stderr


def test_two_servers_with_homes_of_their_own_are_one_service(make_deck, postgres, tmp_path):
    url, ledger = postgres.new_database(), tmp_path / "ledger"
    decks = [
        make_deck(ShopModel(), home=tmp_path / h, database=url, dependencies={"ledger": str(ledger)}) for h in "ab"
    ]
    with running(decks[0]) as first, running(decks[1]) as second:
        here = first.client("ann", "call", "approve", "admin", grants=["orders.refund"])
        there = second.client()
        there.headers = here.headers
        decks[0].add(write(tmp_path / "shop", SHOP))
        assert there.get("/v1/skills?q=delivery").json()[0]["id"] == "order_status"

        ask = {"json": {"request": "refund A-1"}, "headers": {"Idempotency-Key": "k"}}
        run_id = here.post("/v1/runs", **ask).json()["id"]
        assert there.post("/v1/runs", **ask).json()["id"] == run_id
        [waiting] = there.get("/v1/approvals").json()
        assert there.post(f"/v1/runs/{run_id}/approve", json={"call": waiting["key"]}).json()["resumed"]
        settled(here, run_id)
        assert ledger.read_text() == "ann A-1 20 orders.refund\n"

        here.post(f"/v1/runs/{run_id}/mark", json={"mark": "good"}).raise_for_status()
        for page in ("/skills", "/skills/refund", "/runs", f"/runs/{run_id}", "/insights", "/evals", "/access"):
            assert "refund" in there.get(page).raise_for_status().text, page
        here.delete(f"/v1/tokens/{here.get('/v1/me').json()['id']}").raise_for_status()
        assert there.get("/v1/me").status_code == 401


def test_a_run_outlives_a_restart_of_the_server(make_deck, postgres):
    def restart(request):
        postgres.restart()
        return "still here"

    deck = make_deck(ScriptedModel(restart), database=postgres.new_database())
    run = deck.ask("go")
    assert deck.trace(run.id).output == "still here"


def test_a_database_must_be_able_to_hold_chinese(make_deck, postgres, tmp_path):
    deck = make_deck(database=postgres.whole_database("bytes", "SQL_ASCII"))
    deck.add(write(tmp_path, REFUND) / "refund.yaml")
    assert deck.search("退款")[0].description == "退款。"
    with pytest.raises(SkilldeckError, match="is in LATIN1"):
        make_deck(database=postgres.whole_database("western", "LATIN1"))


@pytest.mark.parametrize("url", ["postgresql://deck:hunter22@127.0.0.1:{port}/x", "postgres//deck:hunter22@nowhere"])
def test_a_bad_url_is_named_without_its_password(make_deck, url):
    with pytest.raises(SkilldeckError, match="PostgreSQL") as caught:
        make_deck(database=url.format(port=free_port()))
    assert "hunter22" not in str(caught.value)


@pytest.mark.parametrize("password", ["left@right", "left/right", "4711/right", "left@middle/right"])
def test_a_password_that_splits_the_url_is_refused_and_not_repeated(make_deck, monkeypatch, password):
    monkeypatch.setattr("psycopg.connect", lambda **_: pytest.fail("It tried to connect."))
    with pytest.raises(SkilldeckError, match="percent-encode the password") as caught:
        make_deck(database=f"postgresql://deck:{password}@db.invalid/x")
    assert not any(part in str(caught.value) for part in ("left", "middle", "right", "4711"))
