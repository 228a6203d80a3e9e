import json

import pytest

from skilldeck import skill
from skilldeck.core.messages import Reply, ToolResult
from skilldeck.deck.inside import runtime_of
from skilldeck.testing import ScriptedModel, call

pytestmark = pytest.mark.usefixtures("either_database")


@skill(effect="read")
def weather(city: str) -> str:
    """The weather in a city."""
    return f"Sunny in {city}. " * 8


def texts(request):
    return [getattr(message, "text", None) or getattr(message, "content", "") for message in request.messages]


def assert_whole(request):
    """Each call is directly followed by its result."""
    messages = list(request.messages)
    while messages:
        message = messages.pop(0)
        assert not isinstance(message, ToolResult)
        for made in message.calls if isinstance(message, Reply) else ():
            assert messages.pop(0).call_id == made.id


def test_a_session_goes_on_in_another_deck_with_another_model(make_deck):
    first, second = ScriptedModel(call("weather", city="Oslo"), "Sunny."), ScriptedModel("Oslo.", name="other")
    for model, request in ((first, "Weather in Oslo?"), (second, "Which city?")):
        deck = make_deck(model)
        deck.add(weather)
        deck.ask(request, session="s", user="u1")

    assert second.requests[0].messages[:3] == first.requests[1].messages
    assert texts(second.requests[0])[-2:] == ["Sunny.", "Which city?"]
    assert (second.requests[0].system, second.requests[0].tools) == (first.requests[0].system, first.requests[0].tools)


def test_sessions_of_one_name_are_apart_by_user(make_deck):
    model = ScriptedModel("a", "b", "c")
    deck = make_deck(model)
    for user in ("u1", "u2", None):
        deck.ask(f"from {user}", session="s", user=user)
    assert [len(request.messages) for request in model.requests] == [1, 1, 1]


def test_a_run_stopped_by_a_limit_leaves_a_whole_history(make_deck):
    model = ScriptedModel([call("weather", city="a"), call("weather", city="b")], "ok")
    deck = make_deck(model)
    deck.add(weather)
    deck.ask("go", session="s", limits={"calls": 1})
    deck.ask("again", session="s")
    assert len(model.requests[1].messages) == 5
    assert_whole(model.requests[1])


def test_a_long_session_is_compacted_without_parting_a_call_from_its_result(make_deck):
    model = ScriptedModel(*[line for n in range(30) for line in (call("weather", city=f"city{n}"), f"answer {n}")])
    deck = make_deck(model, limits={"history_tokens": 800})
    deck.add(weather)

    runs = [deck.ask(f"question {n}", session="s") for n in range(30)]

    for request in model.requests:
        assert_whole(request)
    assert max(len(request.messages) for request in model.requests) < 80  # of 120 in all
    assert texts(model.requests[-1])[0].startswith("Summary")
    assert "answer 28" in texts(model.requests[-1])
    compactions = [note for run in runs for note in run.notes if "compacted" in note.text]
    assert len({request.prefix for request in model.requests}) == 1 + len(compactions) < 8


def test_a_light_model_writes_the_summary(make_deck):
    model = ScriptedModel(*["answer " * 40] * 4)
    deck = make_deck(model, light_model="light", limits={"history_tokens": 200})
    runtime_of(deck).models.adopt(ScriptedModel("They like Oslo.", name="light"))
    for n in range(4):
        deck.ask(f"question {n}", session="s")
    assert texts(model.requests[-1])[0].endswith("They like Oslo.")


def test_the_store_grows_linearly_with_a_session(make_deck):
    deck = make_deck(ScriptedModel(*["answer"] * 40))

    def stored():
        queries = (f"SELECT SUM(LENGTH(data)) FROM {table}" for table in ("steps", "exchanges"))
        return sum(runtime_of(deck).database.query(sql)[0][0] for sql in queries)

    sizes = []
    for _ in range(2):
        for _ in range(20):
            deck.ask("question", session="s")
        sizes.append(stored())
    assert sizes[1] < 2.1 * sizes[0]


@skill(effect="read")
def orders() -> dict:
    """All orders."""
    return {"total": 500, "orders": [{"id": f"A-{n}", "note": f"备注 {n} " * 5} for n in range(500)]}


@skill(effect="read")
def count(data: dict) -> int:
    """Count orders."""
    return len(data["orders"])


def last_result(request):
    return json.loads(request.messages[-1].content)


def test_a_long_result_is_previewed_paged_searched_and_passed_whole(make_deck):
    def reference(request):
        return json.loads(request.messages[2].content)["result"]["reference"]

    model = ScriptedModel(
        call("orders"),
        lambda request: call("read_result", reference=reference(request), page=2),
        lambda request: call("read_result", reference=reference(request), search="A-417"),
        lambda request: call("count", data=reference(request)),
        "500",
    )
    deck = make_deck(model)
    deck.add(orders, count)

    run = deck.ask("go", user="u1")

    shown, page, found, counted = (last_result(request)["result"] for request in model.requests[1:])
    assert len(model.requests[1].messages[-1].content) <= 8000
    assert (shown["preview"]["total"], shown["preview"]["orders"][0]) == (500, orders()["orders"][0])
    assert page["page"] == 2 < page["pages"]
    assert found["parts"] == {"$.orders[417]": orders()["orders"][417]}
    assert counted == 500
    assert run.calls[0].result == orders() == deck.call("orders").output
    assert "shortened" in run.calls[0].notes[0]

    thief = ScriptedModel(
        [call("read_result", reference=shown["reference"]), call("count", data=shown["reference"])], ""
    )
    assert [c.ok for c in deck.ask("go", user="u2", model=thief).calls] == [False, False]


def test_a_light_model_summarises_a_long_result_and_a_preview_stands_in_when_it_fails(make_deck):
    deck = make_deck(light_model="light")
    runtime_of(deck).models.adopt(ScriptedModel("500 orders.", name="light"))
    deck.add(orders)
    shown = [json.loads(deck.ask("go", model=ScriptedModel(call("orders"), "ok")).calls[0].shown) for _ in range(2)]
    assert shown[0]["result"]["summary_of_the_start"] == "500 orders."
    assert "preview" in shown[1]["result"]


def test_a_manifest_names_the_fields_that_the_model_sees(make_deck):
    @skill(effect="read", model_fields=["hits.title"])
    def find() -> dict:
        """Find."""
        return {"hits": [{"title": "a", "vector": [1, 2]}], "debug": "x"}

    model = ScriptedModel(call("find"), "ok")
    deck = make_deck(model)
    deck.add(find)
    assert deck.ask("go").calls[0].result == find()
    assert last_result(model.requests[1])["result"] == {"hits": [{"title": "a"}]}
