import pytest
from support.commands import write
from support.shop import always, calls_then_answers, case, evaluate

from skilldeck import skill
from skilldeck.core.messages import Reply, ToolResult
from skilldeck.deck.inside import runtime_of
from skilldeck.quality.evals import accuracy_history
from skilldeck.quality.evals.matching import wrong_arguments
from skilldeck.quality.evals.rates import rate, sign_test
from skilldeck.store.format import table_names
from skilldeck.testing import ScriptedModel, call

PARIS = case("Weather in Paris?", ("weather", {"city": "Paris"}))
CHAT = case("Hello")


def one_trial(deck, asked):
    return evaluate(deck, [asked]).results[0].trials[0]


def marks_of(trial):
    return {name: mark for name, mark in trial.marks.to_dict().items() if mark is not None}


def right(**changed):
    marks = {"passed": True, "in_hand": True, "chosen": True, "arguments": True, "invented": False} | changed
    return {name: mark for name, mark in marks.items() if mark is not None}


@pytest.mark.parametrize(
    ("asked", "replies", "marks", "fault"),
    [
        (PARIS, [call("weather", city="paris")], right(), ""),
        (PARIS, [call("weather", "{'city': 'Paris',}")], right(), ""),
        (PARIS, ["Sunny."], right(passed=False, chosen=False, arguments=None, invented=None), "did not call weather"),
        (PARIS, [call("order", order_id="Paris")], right(passed=False, chosen=False, arguments=None), "called order"),
        (PARIS, [call("weather", city="Weather")], right(passed=False, arguments=False), 'expected "Paris", got "Wea'),
        (PARIS, [call("weather", city="Lyon")], right(passed=False, arguments=False, invented=True), "weather.city"),
        (
            PARIS,
            [call("weather", city="Paris", note="for my trip")],
            right(passed=False, arguments=False, invented=True),
            "weather.note: expected nothing",
        ),
        (PARIS, [[call("weather", city="Paris")] * 2], right(passed=False, arguments=False), "once too often"),
        (PARIS, [call("weather", unit="C"), call("weather", city="Paris")], right(recovered=True), ""),
        (PARIS, [call("forecast_it"), call("weather", city="Paris")], right(recovered=True), ""),
        (
            PARIS,
            [call("weather", unit="C"), "Sorry."],
            right(passed=False, arguments=False, recovered=False),
            "weather was refused",
        ),
        (case("巴黎天气如何？", ("weather", {"city": "Paris"})), [call("weather", city="Paris")], right(), ""),
        (case("Rain?", ("weather", None)), [call("weather", city="Oslo")], right(arguments=None, invented=None), ""),
        (CHAT, ["Hi!"], {"passed": True, "abstained": True}, ""),
        (
            CHAT,
            [call("order", order_id="A-1")],
            {"passed": False, "abstained": False, "invented": True},
            "called order",
        ),
        (CHAT, [call("order", {})], {"passed": False, "abstained": False, "invented": False}, "called order"),
    ],
)
def test_each_question_is_scored_apart(shop, asked, replies, marks, fault):
    replies = replies if isinstance(replies[-1], str) else [*replies, "Done."]
    model = ScriptedModel(*replies)
    trial = one_trial(shop(model), asked)
    assert marks_of(trial) == marks
    assert fault in "; ".join(trial.faults)
    assert bool(trial.faults) != trial.marks.passed
    assert (trial.error, len(model.requests)) == (None, len(replies))


def test_a_chain_gets_the_given_results_and_may_come_in_any_order(shop):
    model = ScriptedModel(call("order", order_id="A-1"), call("weather", city="Oslo"), "Done.")
    found = {"skill": "order", "arguments": {"order_id": "A-1"}, "result": {"city": "Oslo"}}
    trial = one_trial(shop(model), case("Weather where A-1 is?", ("weather", {"city": "Oslo"}), found))
    assert marks_of(trial) == right()
    assert model.requests[1].messages[-1].content == '{"ok":true,"result":{"city":"Oslo"}}'


def test_a_loose_expectation_does_not_take_the_call_that_a_strict_one_needs(shop):
    model = ScriptedModel([call("weather", city="Paris"), call("weather", city="Oslo")], "Done.")
    assert one_trial(shop(model), case("Two", ("weather", None), ("weather", {"city": "Paris"}))).marks.passed


@pytest.mark.parametrize("first", [[], [call("order", order_id="A-1")]])
def test_an_optional_call_may_be_made_or_not(shop, first):
    asked = case("Paris?", {"skill": "order", "optional": True}, ("weather", {"city": "Paris"}))
    assert one_trial(shop(ScriptedModel(*first, call("weather", city="Paris"), "Done.")), asked).marks.passed


@pytest.mark.parametrize(("then", "recovered"), [("No such order.", True), (call("order", order_id="A-2"), False)])
def test_what_follows_a_given_error_is_judged(shop, then, recovered):
    model = ScriptedModel(call("order", order_id="A-1"), then, "Done.")
    failing = {"skill": "order", "arguments": {"order_id": "A-1"}, "error": {"message": "Unknown order."}}
    assert one_trial(shop(model), case("Where is A-1?", failing)).marks.recovered is recovered
    assert "Unknown order." in model.requests[1].messages[-1].content


def test_a_model_that_never_mends_its_call_runs_out_of_turns(shop):
    model = always(lambda request: call("weather", unit=str(len(request.messages))))
    assert not one_trial(shop(model), PARIS).marks.passed
    assert len(model.requests) == 5


def test_a_conversation_and_a_system_line_reach_the_model(shop):
    history = [
        {"user": "Where is A-1?"},
        {"calls": [{"skill": "order", "arguments": {"order_id": "A-1"}, "result": "Oslo"}]},
        {"assistant": "In Oslo."},
    ]
    model = ScriptedModel(call("weather", city="Oslo"), "Done.")
    asked = case("And the weather there?", ("weather", {"city": "Oslo"}), history=history, system="It is May.")
    assert one_trial(shop(model), asked).calls[0].unsourced == []
    _, calling, result, answer, request = model.requests[0].messages
    assert isinstance(calling, Reply) and isinstance(result, ToolResult) and result.call_id == calling.calls[0].id
    assert (answer.text, request.text) == ("In Oslo.", "And the weather there?")
    assert model.requests[0].system.endswith("It is May.")


def test_a_skill_beyond_the_hand_is_scored_so_and_can_still_be_found(shop):
    model = ScriptedModel(
        call("find_skills", query="weather"), call("call_skill", skill="weather", arguments={"city": "Paris"}), "Done."
    )
    deck = shop(model, selection={"offer_all": 0, "size": 1})
    trial = one_trial(deck, case("Order an umbrella for Paris?", ("weather", {"city": "Paris"})))
    assert marks_of(trial) == right(in_hand=False)
    assert "Today's weather" in model.requests[1].messages[-1].content


def test_a_case_that_lacks_a_grant_is_no_score(make_deck):
    @skill(permissions=["pay"])
    def refund() -> str:
        """Refund the last order."""

    deck = make_deck(calls_then_answers(lambda request: call("refund") if request.tools else "I cannot."))
    deck.add(refund)
    asked = [case("Refund me", ("refund", {}))]
    result = evaluate(deck, [case(f"Refund {n}", ("refund", {})) for n in range(6)]).results[0]
    assert (result.not_run, result.errors, result.scores.passed.total, result.usage.input_tokens) == (6, 0, 0, 0)
    assert "needs the grant pay" in result.trials[0].error
    assert accuracy_history(runtime_of(deck).registry) == []
    assert evaluate(deck, asked, grants=("pay",)).results[0].scores.passed.count == 1


def test_nothing_runs_pauses_or_is_logged(make_deck, tmp_path):
    ran = []

    @skill(approval=True)
    def pay(amount: int) -> str:
        """Pay."""
        ran.append(amount)

    files = {
        "more/tip.yaml": "skill: {id: tip, description: Tip., preset: {skill: pay, arguments: {amount: 1}}}",
        "more/poem.yaml": "skill: {id: poem, description: Rhyme., prompt: Write a poem.}",
    }
    model = ScriptedModel(call("pay", amount=5), call("tip", {}), call("poem", {}), "Done.")
    deck = make_deck(model, selection={"learn": True}, withdraw={"failures": 1})
    deck.add(pay, write(tmp_path, files) / "more")
    database = runtime_of(deck).database

    def contents():
        return {name: database.query(f"SELECT * FROM {name}") for name in table_names() if not name.startswith("eval")}

    before = contents()
    long = {"skill": "pay", "arguments": {"amount": 5}, "result": ["a row"] * 5000}
    asked = case("Pay 5, tip and rhyme", long, ("tip", {}), ("poem", {}), history=[{"user": "Hi"}, {"assistant": "Hi"}])
    assert one_trial(deck, asked).marks.passed
    assert "result://" in model.requests[1].messages[-1].content
    assert (ran, len(model.requests), contents()) == ([], 4, before)


@pytest.mark.parametrize("reply", [call("login", name="ann", password="hunter22"), "I will not use hunter22."])
def test_secrets_stay_out_of_the_results(shop, reply):
    asked = case("I am ann, password hunter22", ("login", {"name": "bob", "password": "hunter22"}))
    assert "hunter22" not in str(evaluate(shop(ScriptedModel(reply, "hunter22 worked.")), [asked]).to_dict())


def test_a_skill_answers_for_its_own_calls_and_for_those_that_it_steals(shop):
    replies = [*(reply for city in ("Paris", "A-1", "Hello") for reply in (call("weather", city=city), "Done.")), "No."]
    asked = [PARIS, case("Where is A-1?", ("order", None)), CHAT, case("And A-2?", ("order", None))]
    result = evaluate(shop(ScriptedModel(*replies)), asked).results[0]
    assert [(s.skill, s.scores.passed.count, s.scores.passed.total, s.wrongly_called) for s in result.skills] == [
        ("order", 0, 2, 0),
        ("weather", 1, 3, 2),
    ]
    assert {(each.expected, each.called): each.count for each in result.confusion} == {
        ("weather", "weather"): 1,
        ("order", "weather"): 1,
        (None, "weather"): 1,
        ("order", None): 1,
    }
    assert result.usage.input_tokens > 0


def test_shuffling_shows_a_model_that_takes_the_first_tool(shop):
    arguments = {"weather": {"city": "x"}, "order": {"order_id": "x"}, "login": {"name": "x", "password": "y"}}
    model = calls_then_answers(lambda request: call(request.tools[0].name, arguments[request.tools[0].name]))
    asked = [case(f"Weather {n}", ("weather", None)) for n in range(4)]
    result = evaluate(shop(model), asked, shuffles=8).results[0]
    assert [(each.place, each.chosen.value) for each in result.positions] == [(1, 1), (2, 0), (3, 0)]
    assert (result.changed_by_order.count, result.scores.passed.total) == (4, 4)


SCHEMA = {
    "type": "object",
    "properties": {
        "x": {},
        "sum": {"anyOf": [{"type": "number"}, {"type": "string"}], "default": "1.50"},
        "at": {"type": "string", "format": "date-time"},
        "tags": {"type": "array", "uniqueItems": True},
        "unit": {"enum": ["m", "M"]},
        "size": {"type": "integer", "default": 5},
        "box": {"type": "object", "properties": {"wide": {"type": "boolean", "default": False}, "n": {}}},
    },
}


@pytest.mark.parametrize(
    ("expected", "given", "wrong"),
    [
        ({"x": "2 + 3"}, {"x": "２+3", "size": 5}, []),
        ({"x": 3}, {"x": 3.0}, []),
        ({"x": 17}, {"x": "17"}, []),
        ({"x": 1}, {"x": True}, ["x"]),
        ({"x": 10**18}, {"x": 10**18 + 1}, ["x"]),
        ({"x": 25000000.50}, {"x": 25000000.52}, ["x"]),
        ({"x": 1e-12}, {"x": 1.0000000001e-12}, ["x"]),
        ({"x": "2²"}, {"x": "22"}, ["x"]),
        ({"sum": 12.5}, {"sum": "12.50"}, []),
        ({"sum": {"$one_of": ["12.0"]}}, {"sum": 12}, []),
        ({"sum": 12.5}, {"sum": "12.51"}, ["sum"]),
        ({}, {"sum": 1.5}, []),
        ({}, {"size": None}, ["size"]),
        ({"at": "2026-01-01T10:00:00Z"}, {"at": "2026-01-01T18:00:00+08:00"}, []),
        ({"at": "2026-01-01T10:00:00Z"}, {"at": "2026-01-01T10:00:00+08:00"}, ["at"]),
        ({"tags": [{"$any": True}, "a"]}, {"tags": ["a", "b"]}, []),
        ({"tags": ["a", "c"]}, {"tags": ["b", "a"]}, ["tags"]),
        ({"unit": "m"}, {"unit": "M"}, ["unit"]),
        ({"x": {"$exact": 1}}, {"x": True}, ["x"]),
        ({"x": 1}, {}, ["x"]),
        ({}, {"size": 6}, ["size"]),
        ({"x": [1, 2]}, {"x": [2, 1]}, ["x"]),
        ({"box": {"n": 1}}, {"box": {"n": 1, "wide": False}}, []),
        ({"box": {"n": 1}}, {"box": {"n": 1, "wide": True}}, ["box"]),
        ({"x": {"$one_of": ["北京", "Beijing"]}}, {"x": "北京"}, []),
        ({"x": {"$one_of": ["北京", "Beijing"]}}, {}, ["x"]),
        ({"x": {"$one_of": [1], "$optional": True}}, {}, []),
        ({"x": {"$one_of": [1], "$optional": True}}, {"x": 2}, ["x"]),
        ({"x": {"$contains": "refund"}}, {"x": "Refund policy"}, []),
        ({"x": {"$contains": "n"}}, {}, ["x"]),
        ({"x": {"$exact": "Ab"}}, {"x": "ab"}, ["x"]),
        ({"x": {"$any": True}}, {"x": [0]}, []),
        ({"x": {"$any": True}}, {}, ["x"]),
    ],
)
def test_matching_arguments(expected, given, wrong):
    assert wrong_arguments(expected, given, SCHEMA) == wrong


def test_wilson_intervals_and_the_sign_test():
    assert [(r.low, r.high) for r in (rate(81, 263), rate(0, 20))] == [(0.2553, 0.3662), (0, 0.1611)]
    assert (sign_test(0, 0), sign_test(6, 0), sign_test(1, 9)) == (1, 2 / 64, 22 / 1024)
