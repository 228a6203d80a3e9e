from concurrent.futures import ThreadPoolExecutor

from support.mock_provider import Turn
from support.servers import wait_until


def test_a_secret_is_in_no_dump_while_its_run_is_on_a_worker(workers, provider, deck, postgres, on_temporal, tmp_path):
    database, _ = on_temporal
    card = "5105-1051-0510"
    workers()
    log = tmp_path / "log"
    provider.add(Turn(calls=[("refund", {"card": card})]), Turn(calls=[("pay", {"log": str(log)})]), f"Paid {card}.")
    paused = deck.ask(f"Refund {card}", session="s")
    deck.approve(paused.id)
    with ThreadPoolExecutor() as pool:
        resumed = pool.submit(deck.resume, paused.id)
        wait_until(log.exists)
        meanwhile = postgres.dump(database)
        with log.open("a") as file:
            print("go on", file=file)
    assert resumed.result().output == f"Paid {card}."
    for stored in (meanwhile, postgres.dump(database)):
        assert paused.id.encode() in stored
        assert card.encode() not in stored
        assert card.encode().hex().encode() not in stored  # as a dump spells the bytes of a payload
