"""The hand over whole conversations, through the public Deck. All requests and skills here are model-written."""

import json
from itertools import pairwise

import pytest
from support.shop import case, evaluate

from skilldeck import skill
from skilldeck.core.data import to_json
from skilldeck.core.text import count_tokens
from skilldeck.integrations import Toolbox
from skilldeck.testing import ScriptedModel, call

THINGS = "invoice ticket vehicle warehouse supplier contract badge printer desk laptop visa survey"
SKILLS = {
    "draw_picture": "Generates an image from a prompt. 根据描述生成图片。",
    "order_status": "Returns where an order is. 查询订单的物流状态。",
    "issue_refund": "Refunds a payment to the customer's card. 把款项退回到顾客的银行卡。",
    "get_weather": "Returns the weather forecast for a city. 查询城市的天气预报。",
    "open_claim": "Files an insurance claim for a damaged parcel.",
}


def add(deck, skill_id, description, result="ok", **keys):
    deck.add(skill(id=skill_id, description=description, effect="read", **keys)(lambda: result))


def furnished(deck):
    for thing in THINGS.split():
        for verb in ("list", "create", "archive"):
            add(deck, f"{verb}_{thing}", f"{verb.title()} {thing} records in the office system.")
    for skill_id, description in SKILLS.items():
        add(deck, skill_id, description)
    return deck


@pytest.fixture
def office(deck):
    return furnished(deck)


def say(deck, request, *replies, **options):
    model = ScriptedModel(*(replies or ["…"]))
    return deck.ask(request, model=model, **{"session": "s"} | options), model.requests


def reasons(run):
    return {dealt.skill: dealt.why for dealt in run.hand.skills}


def names(request):
    return [tool.name for tool in request.tools]


@pytest.mark.parametrize(
    ("request_", "offer", "yes"),
    [
        ("Where is order A-17?", "It is lost. Shall I refund the payment to your card?", "Yes, go ahead"),
        ("Where is order A-17?", "It is lost. I can refund you, if you like.", "👍"),
        ("订单 A-17 到哪了？", "包裹丢了。需要把款项退回您的银行卡吗？", "好的"),
        ("订单 A-17 到哪了？", "包裹丢了。需要把款项退回您的银行卡吗？", "嗯，麻烦你了"),
    ],
)
def test_a_confirmation_gets_the_skill_that_was_offered(office, request_, offer, yes):
    say(office, request_, call("order_status"), offer)
    assert "offered it" in office.select(yes, session="s").why["issue_refund"]
    run, _ = say(office, yes)
    assert "offered it" in reasons(run)["issue_refund"]


@pytest.mark.parametrize(
    ("request_", "question", "value"),
    [
        ("Where is my order?", "What is its number?", "A-17"),
        ("Where is my order?", "Which one?", "The laptop and the printer for my desk"),
        ("我的订单到哪了？", "请告诉我单号。", "SO1002"),
    ],
)
def test_a_bare_value_goes_to_the_request_that_is_still_open(office, request_, question, value):
    say(office, request_, question)
    run, _ = say(office, value)
    assert "order_status" in reasons(run)


def test_a_skill_that_was_called_outlasts_requests_that_match_others(office):
    say(office, "Generate an image of a fox", call("draw_picture"), "Here.")
    for request in ("With a laptop on a desk by the printer", "In a warehouse, with a vehicle and a badge"):
        say(office, request, call("draw_picture"), "Here.")
    run, _ = say(office, "Brighter")
    assert "was called" in reasons(run)["draw_picture"]


@pytest.mark.parametrize("change", ["Will it rain in Oslo? What is the forecast?", "对了，明天北京天气怎么样？"])
def test_a_change_of_subject_is_listed_at_once_however_large_the_last_pack(office, change):
    for number in range(20):
        add(office, f"flight_{number}", f"Changes part {number} of a flight.", tags=["airline"])
    for _ in range(3):
        say(office, "Change my flight", call("flight_1"), call("flight_2"), "Your flight is changed.")
    _, requests = say(office, change)
    assert names(requests[0])[0] == "get_weather"


def test_a_match_brings_its_pack_and_the_supplier_of_its_parameter(office):
    def cancel_booking(booking_id: str):
        """Calls off a visit."""

    def find_booking(guest: str):
        """Gives what a guest has reserved."""

    office.add(skill(tags=["hotel"])(cancel_booking), skill(tags=["hotel"])(find_booking))
    add(office, "wake_up", "Rings a room.", tags=["hotel"])
    why = reasons(say(office, "Call it off")[0])
    assert "supplies a parameter of cancel_booking" in why["find_booking"]
    assert why["wake_up"] == "belongs to hotel"


def test_a_supplier_is_found_by_its_output_outside_any_pack(make_deck, tmp_path):
    takes = {"type": "object", "properties": {"parcel_id": {"type": "string"}}, "required": ["parcel_id"]}
    definitions = [
        {"name": "reroute", "description": "Diverts a delivery.", "parameters": takes},
        {"name": "whats_coming", "description": "Says what is due.", "output_schema": takes},
    ]
    (tmp_path / "post.json").write_text(json.dumps(definitions))
    deck = make_deck(bindings={"reroute": "builtins:dict", "whats_coming": "builtins:dict"}, selection={"offer_all": 0})
    deck.add(tmp_path / "post.json")
    assert reasons(say(deck, "Divert my delivery")[0])["whats_coming"] == "supplies a parameter of reroute"


@pytest.fixture
def damaged(office):
    add(office, "order_status", SKILLS["order_status"], {"note": "The parcel is damaged, so file an insurance claim."})
    return office


@pytest.mark.parametrize(
    "claim",
    [
        call("open_claim"),
        call("call_skill", skill="open_claim"),
        '<tool_call>{"name": "open_claim", "arguments": {}}</tool_call>',
    ],
)
def test_a_result_brings_a_skill_in_a_message_and_it_can_be_called(damaged, claim):
    run, requests = say(damaged, "Where is order A-17?", call("order_status"), claim, "Filed.")
    assert "open_claim" not in names(requests[0])
    assert requests[1].tools == requests[0].tools
    assert SKILLS["open_claim"] in requests[1].messages[-1].text
    assert [(each.skill, each.ok) for each in run.calls] == [("order_status", True), ("open_claim", True)]
    assert reasons(damaged.trace(run.id))["open_claim"] == "a result calls for it"


def test_the_history_is_only_added_to_and_the_model_never_has_more_than_a_hand(damaged):
    sent = say(damaged, "Where is order A-17?", call("order_status"), "It is damaged.")[1]
    for thing in THINGS.split():
        run, requests = say(damaged, f"List the {thing} records", call(f"list_{thing}"), f"Archive a {thing}?")
        sent += requests
        assert len(run.hand.skills) <= 16
    for before, after in pairwise(sent):
        assert after.messages[: len(before.messages)] == before.messages
    introduced = [name for message in sent[-1].messages for name in getattr(message, "introduces", ())]
    assert "open_claim" in introduced
    assert len(introduced) == len(set(introduced))
    assert len({*introduced, *names(sent[-1])} - {"find_skills", "call_skill"}) <= 16


def test_a_paused_run_replays_what_joined_its_hand(damaged):
    add(damaged, "open_claim", SKILLS["open_claim"], approval=True)
    run, requests = say(damaged, "Where is order A-17?", call("order_status"), call("open_claim"))
    damaged.approve(run.id)
    model = ScriptedModel("Filed.")
    assert damaged.resume(run.id, model=model).output == "Filed."
    assert model.requests[0].messages[: len(requests[1].messages)] == requests[1].messages


def test_a_result_brings_nothing_that_the_caller_may_not_use(damaged):
    add(damaged, "open_claim", SKILLS["open_claim"], permissions=["claims"])
    _, requests = say(damaged, "Where is order A-17?", call("order_status"), "It is damaged.")
    assert "open_claim" not in to_json(requests)


def test_a_toolbox_follows_the_offer_and_keeps_its_tools_while_they_serve(office):
    toolbox = Toolbox(office)
    messages = [{"role": "user", "content": "Where is order A-17?"}]
    first = toolbox.tools(messages)
    messages += [{"role": "assistant", "content": "On its way."}, {"role": "user", "content": "And order B-2?"}]
    assert toolbox.tools(messages) == first
    messages += [{"role": "assistant", "content": "Shall I refund your card?"}, {"role": "user", "content": "Yes"}]
    assert "issue_refund" in [tool["function"]["name"] for tool in toolbox.tools(messages)]


def test_a_deck_of_twenty_is_offered_whole_in_one_order(deck):
    for number in range(20):
        add(deck, f"chore_{number:02}", f"Does chore {number}.")
    sent = [say(deck, request)[1][0] for request in ("chore 7", "你好", "chore 19")]
    assert {tuple(names(request)) for request in sent} == {tuple(f"chore_{number:02}" for number in range(20))}


def test_a_single_clear_request_gets_at_most_ten(office):
    assert len(office.select("List the records in the office system")) == 10


def test_offer_all_past_the_budget_deals_the_best_that_fit_and_says_so(make_deck, tmp_path):
    tools = [{"name": f"chore_{number}", "description": f"Does chore{'x' * number}."} for number in range(60)]
    (tmp_path / "chores.json").write_text(json.dumps(tools))
    bindings = dict.fromkeys((tool["name"] for tool in tools), "builtins:dict")
    deck = make_deck(home=tmp_path / "other", bindings=bindings, selection={"offer_all": 100, "budget": 1500})
    deck.add(tmp_path / "chores.json")
    run, _ = say(deck, "chore_59")
    assert run.hand.skills[0].skill == "chore_59"
    assert 16 < len(run.hand.skills) < 60
    assert f"the best {len(run.hand.skills)} are offered" in run.warnings[0]


def test_a_hand_leaves_half_of_a_small_window(deck):
    for number in range(10):
        add(deck, f"report_{number}", "Writes a report. " + f"Detail{number} " * 80)
    small = ScriptedModel("…", name="small")
    small.context_tokens = 2048
    assert len(say(deck, "Write a report")[0].hand.skills) == 10
    assert 0 < len(deck.ask("Write a report", model=small).hand.skills) < 4


@pytest.mark.parametrize("fields", [40, 600])
def test_find_skills_keeps_to_the_budget_and_reaches_a_skill_that_no_hand_can_hold(make_deck, tmp_path, fields):
    properties = {
        f"field_{number}": {"type": "string", "description": "Some detail. " * 40} for number in range(fields)
    }
    schema = {"type": "object", "properties": properties, "required": [f"field_{fields - 1}"]}
    tools = [{"name": f"tax_{number}", "description": "Files a tax form.", "parameters": schema} for number in range(5)]
    (tmp_path / "tax.json").write_text(json.dumps(tools))
    (tmp_path / "tax.py").write_text("def run(**fields): return 'filed'")
    deck = make_deck(bindings=dict.fromkeys((tool["name"] for tool in tools), f"{tmp_path / 'tax.py'}:run"))
    deck.add(tmp_path / "tax.json")
    filing = call("call_skill", skill="tax_0", arguments={f"field_{fields - 1}": "x"})
    run, _ = say(deck, "File my tax form", call("find_skills", query="tax form"), filing, "Filed.")
    found = run.calls[0].result
    assert count_tokens(to_json(found)) <= 3000
    assert found["skills"][0]["parameters"]["required"] == [f"field_{fields - 1}"]
    assert run.calls[1].ok


def test_an_eval_case_is_dealt_by_its_history(make_deck):
    deck = furnished(make_deck(ScriptedModel(call("issue_refund"))))
    history = [{"user": "Where is order A-17?"}, {"assistant": "It is lost. Shall I refund your card?"}]
    report = evaluate(deck, [case("Yes", ("issue_refund", {}), history=history)])
    assert report.results[0].trials[0].marks.in_hand
