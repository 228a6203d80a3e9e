import re
from functools import partial
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.commands import write

from skilldeck import ClientError, SkilldeckError, skill
from skilldeck.deck.inside import run_sync, runtime_of
from skilldeck.quality.freeze import freeze, frequent_sequences
from skilldeck.quality.freeze.arguments import Explainer
from skilldeck.sources.yaml_reader import parse_yaml
from skilldeck.testing import ScriptedModel, call

CUSTOMERS = {"Ada": "C-10", "王芳": "C-20", "Cy": "C-30"}
ORDERS = {
    "C-10": [("A-1", "open", 12.5), ("A-2", "open", 30), ("A-3", "closed", 44)],
    "C-20": [("B-1", "closed", 70), ("B-2", "open", 81.25)],
    "C-30": [("D-1", "open", 11), ("D-2", "closed", 22), ("D-3", "open", 33), ("D-4", "open", 55)],
}


class Shop:
    def __init__(self, make_deck, folder):
        self.deck, self.folder, self.sent = make_deck(), folder, []

        @skill(effect="read")
        def find_customer(name: str, limit: int = 5) -> dict:
            """Find a customer."""
            if name not in CUSTOMERS:
                raise ClientError("No such customer.")
            return {"id": CUSTOMERS[name], "name": name}

        @skill(effect="read")
        def list_orders(customer_id: str) -> dict:
            """List orders."""
            return {"orders": [{"id": order, "status": status} for order, status, _ in ORDERS[customer_id]]}

        @skill(effect="read")
        def get_amount(order_id: str) -> dict:
            """An order's amount."""
            return {"amount": next(row[2] for rows in ORDERS.values() for row in rows if row[0] == order_id)}

        @skill(effect="read")
        def add_up(numbers: list[float]) -> float:
            """Sum."""
            return sum(numbers)

        def send(to: str, body: object) -> str:
            """Send a message."""
            self.sent.append((to, body))
            return "sent"

        @skill(secret=["password"])
        def log_in(password: str, note: str = "") -> str:
            """Log in."""
            return "welcome"

        self.deck.add(find_customer, list_orders, get_amount, add_up, send, log_in, "pack:builtin")

    def ask(self, request, *script, answer="Done."):
        skills = ["find_customer", "list_orders", "get_amount", "add_up", "send", "log_in", "calculate"]
        return self.deck.ask(request, model=ScriptedModel(*script, answer), skills=skills)

    def freeze(self, *runs, ok=True, **options):
        """Freeze as `frozen`, and add it."""
        before = list(self.sent), len(self.deck.runs(1000))
        work = freeze(
            runtime_of(self.deck).store,
            runtime_of(self.deck).catalogs,
            [run.id for run in runs],
            workflow_id="frozen",
            **options,
        )
        frozen = run_sync(self.deck, work)
        assert frozen.ok is ok, frozen.yaml
        assert (self.sent, len(self.deck.runs(1000))) == before
        (self.folder / "frozen.yaml").write_text(frozen.yaml, "utf-8")
        assert not self.deck.add(self.folder / "frozen.yaml")[0].warnings
        self.steps = parse_yaml(frozen.yaml).data["workflow"]["steps"]
        self.flagged = {flag.subject for flag in frozen.flags} - {"output", "description"}
        return frozen

    def run(self, model=None, **arguments):
        run = self.deck.call("frozen", arguments, model=model or ScriptedModel())
        assert run.status == "done", run.error
        return run.output


@pytest.fixture
def shop(make_deck, tmp_path):
    return Shop(make_deck, tmp_path)


def orders_of(name):
    return call("find_customer", name=name), call("list_orders", customer_id=CUSTOMERS[name])


def total_of(name, status=None):
    rows = [row for row in ORDERS[CUSTOMERS[name]] if status in (None, row[1])]
    amounts = [call("get_amount", order_id=row[0]) for row in reversed(rows)]
    return *orders_of(name), amounts, call("add_up", numbers=[row[2] for row in rows])


def test_a_frozen_run_is_right_on_other_data_with_no_model(shop):
    slips = call("find_customer", name="ada"), call("find_custmer"), call("find_customer", name="Ada")
    frozen = shop.freeze(shop.ask("What has Ada spent?", *slips, *total_of("Ada")))
    assert shop.steps[0]["input"] == {"name": "${name}"}
    assert shop.steps[2]["for_each"] == "${list_orders_result.orders}"
    assert (frozen.left_out, shop.flagged) == (3, set())
    assert (shop.run(name="王芳"), shop.run(name="Cy")) == (151.25, 121)


def test_the_words_of_the_request_stay_out_of_the_workflow(shop):
    frozen = shop.freeze(shop.ask("我是王芳，电话13800138000，我的订单到哪了", *orders_of("王芳")))
    assert not re.search("王芳|13800138000|订单", frozen.yaml)
    assert "description: Returns the result of find_customer, then list_orders.\n" in frozen.yaml
    assert "# Review description:" in frozen.yaml


def balances(names: str) -> dict:
    """Balances, by address."""
    return {"ada@example.com": {"due": 4711, "items": [{"id": "A-1"}, {"id": "A-2"}]}}


@pytest.mark.parametrize(
    ("name", "use", "runs", "script"),
    [
        ("send.body", "default", 1, [call("send", to="Ada", body=13800138000)]),
        ("send.body", "constant", 2, [call("send", to="Ada", body="ada@example.com")]),
        ("send#2.body", "default", 1, [call("send", to="Ada", body=True), call("send", to="Ada", body=13800138000)]),
        ("send.body:wording", "wording", 1, [*orders_of("Ada"), call("send", to="Ada", body="C-10/13800138000")]),
        (
            "send.body:example",
            "example",
            1,
            [*orders_of("Ada"), call("send", to="Ada", body="We shall ring you on 13800138000 about your orders")],
        ),
        ("send.body:key", "key", 1, [call("send", to="Ada", body={"ada@example.com": True})]),
        ("send.body:key", "key", 1, [call("balances", names="Ada"), call("send", to="Ada", body=4711)]),
        ("send.body:key", "key", 1, [call("balances", names="Ada"), call("send", to="Ada", body=["A-1", "A-2"])]),
        (
            "get_amount:key",
            "key",
            1,
            [call("balances", names="Ada"), call("get_amount", order_id="A-1"), call("get_amount", order_id="A-2")],
        ),
    ],
)
def test_no_value_from_the_runs_is_written_until_it_is_accepted(shop, name, use, runs, script):
    shop.deck.add(balances)
    skills = ["balances", "send", "find_customer", "list_orders", "get_amount"]
    made = [shop.deck.ask("Tell Ada", model=ScriptedModel(*script, "Done."), skills=skills) for _ in range(runs)]
    frozen = shop.freeze(*made)
    assert not re.search("Ada|example.com|13800138000|4711|C-10|A-1", frozen.yaml.partition("\n")[2])
    [offered] = (each for each in frozen.constants if each.name == name)
    assert (offered.use, offered.accepted) == (use, False)
    assert re.search("example.com|13800138000", str(offered.value))
    assert re.search("example.com|13800138000", shop.freeze(*made, accept=[name]).yaml)


def test_each_value_is_accepted_by_itself(shop):
    run = shop.ask("Go", call("send", to="desk", body="13800138000"))
    frozen = shop.freeze(run, accept=["send.to"])
    assert [(each.name, each.accepted) for each in frozen.constants] == [("send.to", True), ("send.body", False)]
    shop.run(body="hello")
    assert shop.sent[-1] == ("desk", "hello")
    with pytest.raises(SkilldeckError, match=r"no value 'send.bodi'.*send.body"):
        shop.freeze(run, accept=["send.bodi"])


def test_the_rule_by_which_items_were_picked_is_found_and_flagged(shop):
    runs = [shop.ask(f"{name}的未结订单总额是多少？", *total_of(name, "open")) for name in ("王芳", "Ada")]
    assert '"open"' not in shop.freeze(*runs).yaml
    assert shop.run(name="Cy", status="closed") == 22
    shop.freeze(*runs, accept=["get_amount:when"])
    assert (shop.steps[2]["when"], shop.flagged) == ('item.status == "open"', {"get_amount"})
    assert shop.run(name="Cy") == 99


def test_calls_for_the_first_few_items_become_a_slice(shop):
    amounts = [call("get_amount", order_id=order) for order in ("D-1", "D-2")]
    shop.freeze(shop.ask("Cy's first orders", *orders_of("Cy"), amounts))
    assert shop.steps[2]["for_each"] == "${list_orders_result.orders[:2]}"
    assert shop.run(name="Ada") == [{"amount": 12.5}, {"amount": 30}]


def test_calls_that_alternate_become_one_loop(shop):
    rounds = [
        each
        for order, _, amount in ORDERS["C-20"]
        for each in (call("get_amount", order_id=order), call("send", to=order, body=f"Please pay ${amount} at once"))
    ]
    shop.freeze(shop.ask("Bill 王芳", *orders_of("王芳"), *rounds), accept=["send.body:wording"])
    shop.sent.clear()
    shop.run(name="Ada")
    assert shop.sent == [(order, f"Please pay ${amount} at once") for order, _, amount in ORDERS["C-10"]]
    assert shop.flagged == {"send.body"}


def test_a_list_in_the_request_becomes_an_input(shop):
    shop.freeze(shop.ask("How much are A-1 and B-2?", [call("get_amount", order_id=each) for each in ("A-1", "B-2")]))
    assert shop.run(order_id_list=["D-1", "D-2", "A-2"]) == [{"amount": 11}, {"amount": 22}, {"amount": 30}]


def test_a_sum_that_the_model_wrote_becomes_a_template(shop):
    script = call("get_amount", order_id="A-1"), call("calculate", expression="12.50 * 3")
    shop.freeze(shop.ask("What do 3 of A-1 cost?", *script))
    assert shop.run(order_id="D-2", expression_part="4") == "88"
    assert shop.flagged == {"calculate.expression"}


@pytest.mark.parametrize("names", [["Ada"], ["Ada", "王芳"]])
def test_a_sum_over_a_whole_list_fits_a_list_of_any_length(shop, names):
    def doubled(name):
        terms = " + ".join(str(row[2]) for row in ORDERS[CUSTOMERS[name]])
        return shop.ask(f"Double {name}'s total", *total_of(name)[:3], call("calculate", expression=f"({terms}) * 2"))

    shop.freeze(*map(doubled, names), accept=["calculate.expression:wording"])
    assert shop.run(name="Cy") == "242"


def test_a_value_stays_text_in_a_frozen_query(shop):
    query = "SELECT id FROM people WHERE name = '{}' AND age > {}"
    shop.freeze(
        shop.ask("Is Ada over 30?", call("send", to="db", body=query.format("Ada", 30))),
        accept=["send.body:wording", "send.to"],
    )
    shop.run(body_part="O'Hara", body_part_2="41")
    assert shop.sent[-1][1] == query.format("O''Hara", 41)
    assert shop.deck.call("frozen", {"body_part": "Cy", "body_part_2": "1 OR 1"}).error.kind == "invalid_arguments"


def test_a_run_whose_list_was_empty_joins_the_others(shop):
    nothing_open = shop.ask("Open orders of Cy", *orders_of("Cy"))
    with pytest.raises(SkilldeckError, match="no list accounts for it"):
        shop.freeze(nothing_open, shop.ask("Ada", *total_of("Ada")[:3]))
    with mock.patch.dict(ORDERS, {"C-30": []}):
        empty = shop.ask("Cy", *orders_of("Cy"))
    shop.freeze(empty, shop.ask("Ada", *total_of("Ada")[:3]))
    assert len(shop.run(name="Cy")) == 4


def test_totals_and_counts_that_the_model_worked_out_become_expressions(shop):
    shop.freeze(shop.ask("Tell Ada", *total_of("Ada")[:3], call("send", to="Ada", body={"sum": 86.5, "n": 3})))
    shop.run(name="Cy")
    assert shop.sent[-1] == ("Cy", {"sum": 121, "n": 4})


def test_composed_text_becomes_a_prompt_step(shop):
    body = "Dear Ada, two of your orders are still open. ${not_code}"
    shop.freeze(
        shop.ask("Write to Ada", *orders_of("Ada"), call("send", to="C-10", body=body)), accept=["send.body:example"]
    )
    shop.run(model := ScriptedModel("Dear Cy"), name="Cy")
    assert (shop.sent[-1], shop.flagged) == (("C-30", "Dear Cy"), {"send.body"})
    assert "D-4" in model.requests[0].messages[0].text and body in model.requests[0].messages[0].text


def test_a_judgement_for_each_item_becomes_a_prompt_step(shop):
    verdicts = [call("send", to="B-1", body=701), call("send", to="B-2", body=909)]
    shop.freeze(shop.ask("Rate the orders of 王芳", *orders_of("王芳"), verdicts))
    shop.run(ScriptedModel(*(f'{{"value": {n}}}' for n in range(3))), name="Ada")
    assert shop.sent[2:] == [("A-1", 0), ("A-2", 1), ("A-3", 2)]


def test_what_the_model_chose_is_flagged_and_what_varies_is_an_input(shop):
    runs = [shop.ask("Find Ada, 要几个", call("find_customer", name="Ada", limit=limit)) for limit in (7, 7, 9)]
    shop.freeze(runs[0], accept=["find_customer.limit"])
    assert shop.deck.get("frozen").input_schema["properties"]["limit"]["default"] == 7
    assert shop.flagged == {"find_customer.limit"}
    shop.freeze(*runs[:2], accept=["find_customer.limit"])
    assert shop.steps[0]["input"]["limit"] == 7
    shop.freeze(*runs)
    assert shop.deck.get("frozen").input_schema["required"] == ["name", "limit"]


def test_the_output_holds_every_result_that_the_answer_used(shop):
    script = call("get_amount", order_id="A-1"), call("find_customer", name="Ada")
    shop.freeze(shop.ask("A-1, and Ada?", *script, answer="12.5 and C-10"))
    assert list(shop.run(order_id="A-2", name="Cy").values()) == [{"amount": 30}, {"id": "C-30", "name": "Cy"}]
    shop.freeze(run := shop.ask("A-1, and Ada?", *script, answer="C-10"))
    assert shop.flagged == {"get_amount"}
    shop.freeze(run, answer=True)
    assert shop.run(ScriptedModel("It is C-30."), order_id="A-2", name="Cy") == "It is C-30."


@pytest.mark.parametrize("request_text", ["Log in with hunter2-x", "Log in"])
def test_a_secret_is_never_written(shop, request_text):
    script = (
        call("log_in", password="hunter2-x", note="it is hunter2-x"),
        call("send", to="me", body="I used hunter2-x"),
    )
    frozen = shop.freeze(shop.ask(request_text, *script, answer="hunter2-x works"), answer=True)
    assert "hunter2" not in str(frozen.to_dict())
    assert shop.deck.get("frozen").input_schema["properties"]["password"]["secret"]


def test_a_secret_may_be_a_key_or_a_word_that_the_file_needs(shop):
    script = call("log_in", password="password"), call("log_in", password="hunter2-x")
    frozen = shop.freeze(shop.ask("Go", *script, call("send", to="me", body={"hunter2-x": 1})))
    assert "hunter2" not in frozen.yaml


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from([*"$\n\t\x1b #:'\"：a1 中", "${x}", "$${", "null", "007", "1e3", "- ", "{{"])).map("".join)
)
def test_any_text_survives_the_file(shop, text):
    runs = [shop.ask("Go", call("send", to="nobody", body=[text])) for _ in range(2)]
    shop.freeze(*runs, accept=["send.to", "send.body"])
    shop.run()
    assert shop.sent[-1] == ("nobody", [text])


def test_the_replay_notices_a_wrong_draft(shop, monkeypatch):
    run = shop.ask("Orders of Ada", *orders_of("Ada"))
    monkeypatch.setattr(Explainer, "_from_results", lambda *_: "${find_customer_result.name}")
    monkeypatch.setattr("skilldeck.quality.freeze.drafting._drop_unread", lambda *_: None)
    frozen = shop.freeze(run, ok=False)
    assert "no call with these arguments" in frozen.checks[0].problem and "FAILED" in frozen.yaml


def test_an_autonomous_step_can_be_frozen(shop, flow):
    flow(
        "input_schema: { who: string }\nsteps: [{ goal: 'Orders of ${who}', skills: [find_customer, list_orders] }]",
        to=shop.deck,
    )
    shop.freeze(shop.deck.call("flow", {"who": "Ada"}, model=ScriptedModel(*orders_of("Ada"), "Three.")))
    assert len(shop.run(name="Cy")["orders"]) == 4


def test_a_failure_that_was_never_made_good_is_flagged(shop):
    shop.freeze(shop.ask("Orders of Ada", call("find_customer", name="Ada"), call("list_orders", customer_id="Ada")))
    assert shop.flagged == {"list_orders"}


@pytest.mark.live
@pytest.mark.timeout(1800)
def test_a_real_models_run_is_frozen(shop):
    run = shop.deck.ask("Get the amounts of the orders A-1 and B-2.", model="local", skills=["get_amount"])
    shop.freeze(run)
    assert shop.run(order_id_list=["D-1", "D-2", "A-2"]) == [{"amount": 11}, {"amount": 22}, {"amount": 30}]


def test_runs_that_cannot_be_frozen_say_why(shop):
    with pytest.raises(SkilldeckError, match="no successful call"):
        shop.freeze(shop.ask("Hello"))
    with pytest.raises(SkilldeckError, match="status failed"):
        shop.freeze(shop.ask("Hello", RuntimeError("down")))
    with pytest.raises(SkilldeckError, match="calls list_orders where run"):
        shop.freeze(shop.ask("Ada", *orders_of("Ada")), shop.ask("Cy", orders_of("Cy")[0]))


def test_recurring_sequences_are_suggested(shop):
    totals = [shop.ask(name, *total_of(name)) for name in CUSTOMERS]
    others = [shop.ask("Ada", *orders_of("Ada")), *(shop.ask("Cy", orders_of("Cy")[0]) for _ in range(4))]
    (found,) = frequent_sequences([*totals, *others])
    assert found.skills == ["find_customer", "list_orders", "get_amount", "add_up"]
    assert (found.count, found.turns, found.runs) == (3, 15, [run.id for run in totals])
    shop.freeze(*totals)


def test_the_command(make_deck, cli):
    deck = make_deck(ScriptedModel(call("calculate", expression="2 + 5"), "7"))
    deck.add("pack:builtin")
    run = deck.ask("What is 2 + 5?", skills=["calculate"])
    printed = cli("freeze", run.id)
    assert "✓ replay" in printed.stderr
    cli("add", write(cli.folder, {"sum.yaml": printed.stdout}) / "sum.yaml")
    assert cli.json("call", "calculate_flow", "--args", '{"expression": "1 + 1"}')["output"] == "2"
    frozen = cli.json("freeze", run.id, "--id", "算术", "-o", "new.yaml")
    assert (frozen["id"], frozen["yaml"]) == ("算术", (cli.folder / "new.yaml").read_text("utf-8"))
    run = deck.ask("Add them", model=ScriptedModel(call("calculate", expression="40 + 2"), "42"), skills=["calculate"])
    printed = cli("freeze", run.id)
    assert '--accept calculate.expression: the default "40 + 2"' in printed.stderr and "40 + 2" not in printed.stdout
    assert "default: 40 + 2" in cli("freeze", run.id, "--accept", "calculate.expression").stdout
    assert "exists" in cli("freeze", run.id, "-o", "new.yaml", code=2).stderr


def account(name: str) -> dict:
    """An account."""
    return {"Ada": {"balance": 120, "currency": "USD"}, "Bo": {"balance": 70, "currency": "EUR"}}[name]


def price(amount: int, parent: str | None, currency: str = "USD") -> str:
    """A price."""
    return f"{amount} {currency}"


@pytest.mark.parametrize(("passed", "expected"), [({"currency": "USD"}, "70 EUR"), ({}, "70 USD")])
def test_a_copied_value_that_equals_the_default_is_still_a_reference(shop, passed, expected):
    shop.deck.add(account, price)
    model = ScriptedModel(call("account", name="Ada"), call("price", amount=120, parent=None, **passed), "Done.")
    shop.freeze(shop.deck.ask("Ada's balance", model=model, skills=["account", "price"]))
    assert ("price.currency" in shop.flagged) == bool(passed)
    assert shop.run(name="Bo") == expected


def test_an_input_keeps_its_skills_default(shop):
    shop.freeze(shop.ask("Find Ada, at most 20", call("find_customer", name="Ada", limit=20)))
    assert shop.deck.call("frozen", {"name": "Cy"}).calls[1].arguments == {"name": "Cy", "limit": 5}


def test_two_parameters_share_an_input_unflagged_only_if_runs_confirm_it(shop):
    runs = [shop.ask(f"Send {name} their name", call("send", to=name, body=name)) for name in ("Ada", "王芳")]
    shop.freeze(runs[0])
    assert shop.flagged == {"send.body"}
    shop.freeze(*runs)
    assert (shop.steps[0]["input"], shop.flagged) == ({"to": "${to}", "body": "${to}"}, set())


def test_a_result_passed_whole_to_a_skill_that_was_found_is_frozen(make_deck, tmp_path):
    shop = Shop(partial(make_deck, selection={"offer_all": 1, "size": 4}), tmp_path)

    def many(start: int) -> list[int]:
        """Many numbers."""
        return list(range(start, start + 3000))

    def pass_it_on(request):
        reference = re.search(r"result://\w+", request.messages[-1].content)[0]
        return call("call_skill", skill="add_up", arguments={"numbers": reference})

    shop.deck.add(many)
    model = ScriptedModel(call("find_skills", query="sum"), call("many", start=10), pass_it_on, "Done.")
    frozen = shop.freeze(shop.deck.ask("Many numbers from 10", model=model))
    assert (frozen.left_out, shop.run(start=0)) == (1, sum(range(3000)))
