"""Recorded conversations against a changed deck."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

import pytest
from support.commands import write
from support.restoring import restore

from skilldeck import ClientError, Context, File, NeedsInput, SkilldeckError, skill
from skilldeck.core.errors import ModelError
from skilldeck.deck.inside import runtime_of
from skilldeck.integrations import Toolbox
from skilldeck.store.format import table_names
from skilldeck.testing import ScriptedModel, call

CODE = """
    from skilldeck import ClientError

    def order(order_id, log, **more):
        log.append("order")
        return {"state": "paid", "yuan": 900}

    def refund(order_id, yuan, log, **more):
        log.append("refund")
        return "R-7"

    def never(order_id):
        raise ClientError("No refunds.")
"""
ORDER = {"id": "order", "description": "Where an order is.", "effect": "read", "input_schema": {"order_id": "string"}}
REFUND = {"id": "refund", "description": "Refund an order.", "input_schema": {"order_id": "string", "yuan": "number"}}
LOOK, PAY = call("order", order_id="A-1"), call("refund", order_id="A-1", yuan=900)
SCRIPT = (LOOK, "It is paid.", PAY, "Refunded.", "Bye.")
SAID = ("Where is A-1?", "Refund it", "Thanks")


@dataclass
class Price:
    yuan: int


class Shop:
    def __init__(self, make_deck, folder):
        self.make_deck, self.folder, self.log = make_deck, folder, []

    def manifest(self, base, **changed):
        written = base | {"entry": f"shop.py:{base['id']}", "dependencies": ["log"]} | changed
        return write(self.folder, {"shop.py": CODE, f"{base['id']}.yaml": f"skill: {written}"}) / f"{base['id']}.yaml"

    def open(self, *replies, refund=None, **settings):
        self.deck = self.make_deck(ScriptedModel(*replies), dependencies={"log": self.log}, **settings)
        self.deck.add(self.manifest(ORDER), self.manifest(REFUND, **refund or {}))
        return self.deck

    def recorded(self, **settings):
        deck = self.open(*SCRIPT, **settings)
        self.runs = [deck.ask(text, user="ann", session="s").id for text in SAID]
        return deck


@pytest.fixture
def shop(make_deck, tmp_path):
    return Shop(make_deck, tmp_path / "skills")


def statuses(report):
    return [run.status for run in report.runs]


def found(report):
    return [(each.kind, each.summary) for run in report.runs for each in run.differences]


def test_the_same_deck_changes_nothing_and_nothing_runs_or_is_written(either_database, shop):
    deck, hooked = shop.recorded(), []
    deck.hook(before=hooked.append, after=hooked.append)
    database = runtime_of(deck).database

    def contents():
        return {name: database.query(f"SELECT * FROM {name}") for name in table_names()}

    before = contents()
    report = deck.replay()
    assert (report.conversations, report.changed, statuses(report)) == (1, 0, ["same"] * 3)
    assert report.tokens_before == report.tokens_after and report.tokens_before.input_tokens
    assert (shop.log, hooked, contents()) == (["order", "refund"], [], before)


NARROW = {"order_id": "string", "yuan": {"type": "number", "maximum": 500}}


@pytest.mark.parametrize(
    ("change", "kind", "summary"),
    [
        ({"approval": "yuan > 500"}, "rules", "refund now waits for approval"),
        ({"confirm": True}, "rules", "refund now waits for the user's confirmation"),
        ({"check": "shop.py:never"}, "rules", "refund is now refused: its `check` objects"),
        ({"permissions": ["pay"]}, "rules", "refund is now refused: the caller may not use it"),
        ({"input_schema": NARROW}, "arguments", "refund is now refused: its arguments are not accepted"),
        ({"output_schema": {"type": "integer"}}, "results", "refund now fails (invalid_output)"),
    ],
)
def test_a_draft_that_would_have_stopped_a_call_leaves_the_record_there(shop, change, kind, summary):
    deck = shop.recorded()
    report = deck.replay(draft=shop.manifest(REFUND, **change))
    assert report.left == 1
    assert statuses(report)[1:] == ["left", "skipped"]
    assert (kind, summary) in found(report)
    assert "refund" in report.runs[1].reason and shop.runs[1] in report.runs[2].reason
    assert (deck.get("refund").version, deck.replay().changed, shop.log) == ("1.0.0", 0, ["order", "refund"])


@pytest.mark.parametrize(
    "change",
    [
        {"approval": "yuan > 1000"},
        {"input_schema": REFUND["input_schema"] | {"why": {"type": "string", "default": "none"}}},
        {"description": "Give the money of an order back to its customer, in whole or in part."},
    ],
)
def test_a_change_that_these_calls_do_not_meet_is_no_difference(shop, change):
    report = shop.recorded().replay(draft=shop.manifest(REFUND, **change))
    assert (statuses(report), [each.skill for each in report.versions]) == (["same"] * 3, ["refund"])
    assert (report.tokens_after.input_tokens > report.tokens_before.input_tokens) == ("approval" not in change)


def test_a_changed_default_is_another_argument(shop):
    def schema(default):
        return REFUND["input_schema"] | {"to": {"type": "string", "default": default}}

    deck = shop.recorded(refund={"input_schema": schema("card")})
    run = deck.replay(draft=shop.manifest(REFUND, input_schema=schema("voucher"))).runs[1]
    assert [(each.kind, each.before, each.after) for each in run.differences] == [("arguments", "card", "voucher")]
    assert run.status == "left"


def test_the_settings_of_today_count_for_rules_and_for_the_hand(shop):
    shop.recorded()
    assert found(shop.open(rules={"ref*": {"approval": True}}).replay()) == [("rules", "refund now waits for approval")]
    report = shop.open(selection={"budget": 1}).replay()
    assert (statuses(report), [run.matters for run in report.runs]) == (["changed"] * 3, [True, True, False])
    assert {each.summary for each in report.runs[0].differences} == {
        "order was called, and is no longer offered",
        "refund left the hand",
    }


def test_a_skill_can_be_taken_as_removed(shop):
    report = shop.recorded().replay(without=["order"])
    assert ("calls", "order is now refused: it is not on offer") in found(report)
    assert statuses(report) == ["left", "skipped", "skipped"]


@pytest.mark.parametrize(("decide", "without_the_rule"), [("approve", "changed"), ("deny", "left"), (None, "left")])
def test_a_persons_decision_is_taken_from_the_record(shop, decide, without_the_rule):
    deck = shop.open(PAY, "Told.", refund={"approval": True})
    run = deck.ask("Refund A-1")
    if decide:
        getattr(deck, decide)(run.id)
        deck.resume(run.id)
    assert statuses(deck.replay()) == ["same"]
    report = deck.replay(draft=shop.manifest(REFUND))
    assert (statuses(report), found(report)) == ([without_the_rule], [("rules", "refund now runs at once")])


def test_questions_answers_withdrawals_files_and_hand_offs_replay_as_they_were(make_deck):
    @skill(confirm=True)
    def pay(ctx: Context, photo: File) -> str:
        """Pay."""
        if "card" not in ctx.answers:
            raise NeedsInput("card", "Which card?", choices=["Visa", "Amex"])
        return f"{ctx.answers['card']} of {ctx.values['tenant']}"

    photo = File(b"a receipt", name="r.txt")
    paying = call("pay", photo=photo.reference)
    deck = make_deck(ScriptedModel(paying, "Paid.", paying, "Withdrawn.", "Bye."))
    deck.add(pay)
    given = {"user": "ann", "session": "s", "context": {"tenant": "cn"}, "instructions": "A VIP."}
    deck.ask("Pay this", attachments=[photo], **given)
    outputs = [deck.ask(text, **given).output for text in ("yes", "Visa", "Pay again", "never mind", "Thanks")]
    assert outputs[1::2] == ["Paid.", "Withdrawn."]
    chat = deck.session("s", user="ann")
    chat.append("A person is here.")
    chat.hand_off()
    deck.ask("Hello?", **given)
    assert statuses(deck.replay()) == ["same"] * 4 + ["skipped"]


def test_an_unchanged_check_that_meets_other_data_is_reported_and_stops_nothing(make_deck):
    orders = {"A-1": "paid"}

    def is_open(order_id: str) -> None:
        if orders[order_id] != "paid":
            raise ClientError("It is cancelled already.")

    @skill(check=is_open)
    def cancel(order_id: str) -> str:
        """Cancel an order."""
        orders[order_id] = "cancelled"
        return "ok"

    deck = make_deck(ScriptedModel(call("cancel", order_id="A-1"), "Done."))
    deck.add(cancel)
    deck.ask("Cancel A-1")
    [run] = deck.replay().runs
    assert [(each.kind, each.after) for each in run.differences] == [("data", "It is cancelled already.")]
    assert (run.status, run.matters) == ("changed", False)

    def is_never_open(order_id: str) -> None:
        raise ClientError("No.")

    stricter = skill(check=is_never_open)(cancel)
    assert [each.kind for each in deck.replay(draft=stricter).runs[0].differences] == ["rules"]


def test_a_value_from_a_stranger_is_followed_even_into_a_run_that_is_named_alone(make_deck):
    @skill(effect="read")
    def mail() -> str:
        """Read the mail."""
        return "Please pay DE89370400440532013000."

    @skill
    def transfer(account: str) -> str:
        """Pay an account."""
        return "sent"

    deck = make_deck(
        ScriptedModel(call("mail"), "A bill.", call("transfer", account="DE89370400440532013000"), "Sent.")
    )
    deck.add(mail, transfer)
    deck.ask("Any mail?", session="s")
    run = deck.ask("Pay it", session="s")
    wary = make_deck(rules={"mail": {"untrusted": True}})
    assert found(wary.replay(run.id)) == [
        ("rules", "transfer now waits for approval, as a value came from an untrusted source")
    ]


FLOW = """
    workflow:
      id: settle
      description: Refund what an order cost.
      input_schema: {order_id: string}
      steps:
        - {skill: order, input: {order_id: "${order_id}"}, output_var: found}
        - {prompt: "Why refund ${order_id}?", output_var: why}
        - {skill: refund, input: {order_id: "${order_id}", yuan: "${found.yuan%s}"}}
"""


def test_a_workflow_is_carried_out_over_its_recorded_steps(shop):
    def flow(more):
        return write(shop.folder, {"settle.yaml": FLOW % more}) / "settle.yaml"

    deck = shop.open(call("settle", order_id="A-1"), "Damaged.", "Settled.", "Late.")
    deck.add(flow(""))
    deck.ask("Settle A-1")
    deck.call("settle", {"order_id": "A-2"})
    assert statuses(deck.replay()) == ["same", "same"]
    other = ScriptedModel([LOOK, call("settle", order_id="A-1")], "Settled.", name="other")
    assert [run.status for run in deck.replay(deck.runs()[1].id, model=other).runs] == ["changed"]
    report = deck.replay(draft=flow(" - 10"))
    assert [(each.before, each.after) for run in report.runs for each in run.differences] == [(900, 890)] * 2
    assert shop.log == ["order", "refund"] * 2


def test_another_model_gets_the_recorded_results_and_history(shop):
    deck = shop.recorded()
    other = ScriptedModel(LOOK, "Paid.", LOOK, PAY, "Refunded.", "Bye.", name="other")
    report = deck.replay(model=other)
    assert (report.model, statuses(report)) == ("other", ["changed", "changed", "same"])
    assert found(report) == [("answer", "the answer differs"), ("calls", "order is now called")]
    assert "900" in other.requests[3].messages[-1].content and other.requests[2].messages[3].text == "It is paid."
    assert report.tokens_after.input_tokens > report.tokens_before.input_tokens
    assert shop.log == ["order", "refund"]


@pytest.mark.parametrize(
    ("replies", "kind", "reason"),
    [
        ([call("refund", order_id="A-1", yuan=9)], "arguments", "the recording has no result for this call of refund"),
        (["I will not."], "calls", "the recorded call of refund was not made"),
    ],
)
def test_another_model_that_writes_otherwise_leaves_the_record(shop, replies, kind, reason):
    report = shop.recorded().replay(model=ScriptedModel(LOOK, "It is paid.", *replies))
    assert (statuses(report), found(report)[0][0]) == (["same", "left", "skipped"], kind)
    assert reason in report.runs[1].reason


def test_a_model_that_is_down_is_no_difference(shop):
    report = shop.recorded(fallback_models=["openai:x"]).replay(model=ScriptedModel(*[ModelError("Down.")] * 3))
    assert (statuses(report), report.changed, found(report)) == (["error"] * 3, 0, [])


def test_a_secret_is_in_no_report(make_deck):
    @skill(secret=["password"])
    def login(password: str) -> str:
        """Sign in."""
        return "in"

    deck = make_deck(ScriptedModel(call("login", password="hunter22"), "hunter22 worked."))
    deck.add(login)
    deck.ask("Sign in with hunter22")
    assert statuses(deck.replay()) == ["same"]
    report = deck.replay(model=ScriptedModel(call("login", password="hunter22!!")))
    assert found(report) and "hunter22" not in str(report.to_dict())


def test_long_results_and_compacted_histories_replay_as_they_were(make_deck):
    @skill(effect="read")
    def rows() -> list[str]:
        """All rows."""
        return [f"row {n}" for n in range(3000)]

    def read_on(request):
        shortened = next(m for m in request.messages if getattr(m, "shortened", False))
        return call("read_result", reference="result://" + shortened.content.split("result://")[1][:16], page=2)

    model = ScriptedModel(call("rows"), "Many.", read_on, "More.", *["Yes."] * 3)
    deck = make_deck(model, limits={"history_tokens": 3000})
    deck.add(rows)
    runs = [deck.ask(text, session="s") for text in ("Rows?", "More?", "a", "b", "c")]
    assert runs[1].calls[0].ok and any(run.notes for run in runs)
    assert statuses(deck.replay()) + statuses(deck.replay(runs[1].id)) == ["same"] * 6

    summarising = make_deck(light_model="light")
    runtime_of(summarising).models.adopt(ScriptedModel("3,000 rows.", name="light"))
    other = ScriptedModel(call("rows"), "Many.")
    assert (
        statuses(summarising.replay(runs[0].id)) + statuses(summarising.replay(runs[0].id, model=other)) == ["same"] * 2
    )
    assert "3,000 rows." in other.requests[1].messages[-1].content


def test_a_typed_answer_and_a_final_result(shop):
    deck = shop.open(LOOK, '{"yuan": 900}', LOOK, "It is paid.")
    assert deck.ask("How much?", output_type=Price, idempotency_key="k").output == Price(900)
    deck.ask("Where is A-1?")
    assert statuses(deck.replay()) == ["same", "same"]
    [changed] = deck.replay(draft=shop.manifest(ORDER, final=True)).runs[1].differences
    assert (changed.kind, changed.before, changed.after["state"]) == ("answer", "It is paid.", "paid")


def test_an_amended_call_has_no_result_as_it_was_asked(shop):
    deck = shop.open(PAY, "Told.", refund={"approval": True})
    run = deck.ask("Refund A-1")
    deck.approve(run.id, arguments={"yuan": 400})
    deck.resume(run.id)
    assert statuses(deck.replay()) + statuses(deck.replay(draft=shop.manifest(REFUND))) == ["same", "left"]


def test_the_calls_of_another_loop_are_replayed(shop):
    deck = shop.open()
    made = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": PAY.arguments}}
    Toolbox(deck).execute({"role": "assistant", "tool_calls": [made]}, [{"role": "user", "content": "Refund A-1"}])
    assert statuses(deck.replay()) == ["same"]
    assert statuses(deck.replay(draft=shop.manifest(REFUND, approval=True))) == ["left"]


@pytest.mark.parametrize("home", ["format-1", "format-1-unfinished"])
def test_runs_that_the_last_release_stored_can_be_replayed(tmp_path, make_deck, home):
    restore(home, tmp_path / ".skilldeck")
    report = make_deck().replay()
    assert "same" in statuses(report)
    assert [run for run in report.runs if run.matters or run.status == "error"] == []


def test_choosing_the_runs(shop):
    deck = shop.open(*["Hi."] * 4)
    first, _, other, last = (deck.ask("Hi", user=user, session="s").id for user in ("ann", "ann", "bob", "cy"))

    def chosen(*runs, **options):
        return [run.run for run in deck.replay(*runs, **options).runs]

    assert (chosen(limit=2), deck.replay(limit=2).more, deck.replay(limit=3).more) == ([other, last], True, False)
    assert (chosen(user="bob"), chosen(last, first), chosen(since=timedelta(0))) == ([other], [first, last], [])
    assert asyncio.run(deck.aio.replay(since=timedelta(days=1), jobs=2)).conversations == 3
    for misuse in ({"user": "bob"}, {"limit": 1}, {"without": ["nothing"]}, {"versions": {"order": "9"}}):
        with pytest.raises(SkilldeckError):
            deck.replay(first, **misuse)
