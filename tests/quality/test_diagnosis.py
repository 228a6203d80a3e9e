import pytest

from skilldeck import skill
from skilldeck.deck.inside import runtime_of
from skilldeck.quality.doctor.diagnosis import diagnose
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def order_total(order_id: str) -> dict:
    """Returns the total price of an order. Use whenever the user asks what an order costs."""
    return {"total": 1234.567, "due": "2025-06-17"}


@skill(effect="read")
def get_date_offset(days: int) -> str:
    """计算偏移日期"""
    return "2025-06-17"


@skill(effect="read", permissions=["hr.read"], grounded=["person"])
def get_salary(person: str) -> int:
    """Returns a person's salary. Use whenever the user asks about salary."""
    return 5000


@skill(effect="read")
def export_ledger() -> list:
    """Returns the whole ledger. Use whenever the user asks for the ledger."""
    return ["an entry of the ledger"] * 2000


@skill(effect="read")
def parcel_state() -> str:
    """Returns the state of the parcel. Use whenever the user asks about the parcel."""
    return "delivered"


@skill(effect="read")
def crash() -> int:
    """Fails."""
    raise KeyError


@pytest.fixture
def causes(make_deck):
    def ask(request, *replies, expected=None, settings=None, **options):
        deck = make_deck(ScriptedModel(*replies), **settings or {})
        deck.add(order_total, get_date_offset, get_salary, export_ledger, parcel_state, crash)
        found = diagnose(runtime_of(deck).ports, deck.ask(request, **options).id, expected=expected).causes
        assert all(cause.message and cause.mend for cause in found)
        return {cause.cause: cause for cause in found}

    return ask


ORDER = "What is the total price of order A-17?", call("order_total", order_id="A-17")
DATE = "三天后的日期是几号？", call("get_date_offset", days=3)
PARCEL = "Where is my parcel?", call("parcel_state")


@pytest.mark.parametrize(
    "run",
    [
        (*ORDER, "Order A-17 costs $1,234.57."),
        (*ORDER, "1. It costs about 1.2 thousand.\n2. It is due on June 17."),
        (*DATE, "3天后是2025年6月17日。"),
        (*PARCEL, "It was delivered."),
        (*PARCEL, "已经送达。"),
    ],
)
def test_a_good_run_has_no_cause(causes, run):
    assert causes(*run) == {}


def test_no_call_is_traced_to_the_description(causes):
    found = causes(DATE[0], "大概是周五。")
    assert list(found) == ["no_call"]
    assert found["no_call"].skill == "get_date_offset"
    assert "计算偏移日期。返回" in found["no_call"].mend


def test_no_call_is_traced_to_the_system_prompt(causes):
    found = causes(ORDER[0], "Ten.", settings={"system_prompt": "Avoid calling tools."})
    assert "Avoid calling tools" in found["no_call"].mend


def test_no_call_may_be_right(causes):
    assert "may be right" in causes("Hello!", "Hello.")["no_call"].message


@pytest.mark.parametrize(
    ("words", "options", "mend"),
    [
        ("What is the salary of Ann?", {}, "--grant hr.read"),
        (ORDER[0], {"skills": ["crash"]}, "--skills"),
        (
            "parcel, 多少钱",
            {"expected": "order_total", "settings": {"selection": {"offer_all": 0, "size": 1}}},
            "`keywords`",
        ),
    ],
)
def test_the_right_skill_was_not_in_the_hand(causes, words, options, mend):
    found = causes(words, "I cannot say.", **options)
    assert list(found) == ["not_in_hand"]
    assert mend in found["not_in_hand"].mend


def test_another_skill_was_called(causes):
    assert list(causes(*PARCEL, "Delivered.", expected="order_total")) == ["wrong_skill"]


def test_wrong_arguments(causes):
    found = causes(DATE[0], call("get_date_offset", days="soon"), "不知道。")
    assert list(found) == ["wrong_arguments"]
    assert "days" in found["wrong_arguments"].message


def test_an_invented_argument_that_ran(causes):
    found = causes("What does my order cost?", call("order_total", order_id="12345"), "1234.57")
    assert list(found) == ["invented_arguments"]
    assert "grounded" in found["invented_arguments"].mend


def test_an_invented_argument_that_was_refused(causes):
    found = causes("What is her salary?", call("get_salary", person="Ann"), "Whose?", grants=["hr.read"])
    assert list(found) == ["invented_arguments"]


@pytest.mark.parametrize(
    "run", [(*ORDER, "It costs $1,243."), (*DATE, "是2025年6月18日。"), (*DATE, "不知道。"), (*PARCEL, "It is lost.")]
)
def test_a_right_result_but_a_wrong_answer(causes, run):
    assert list(causes(*run)) == ["wrong_answer"]


def test_an_oversized_result(causes):
    assert list(causes("Show the ledger.", call("export_ledger"), "It has many entries.")) == ["oversized_result"]


def test_a_bloated_prompt(causes):
    found = causes(*PARCEL, "Delivered.", settings={"system_prompt": "请始终保持礼貌和耐心。" * 120})
    assert list(found) == ["bloated_prompt"]


def test_failures_of_the_skill_the_model_and_the_run(causes):
    assert list(causes("Go.", call("crash"), "It failed.")) == ["skill_failed"]
    assert list(causes("Go.", call("teleport"), "No.")) == ["unknown_skill"]
    assert list(causes(ORDER[0], RuntimeError("Down."))) == ["model_failed"]
    assert list(causes(*PARCEL, limits={"turns": 1})) == ["stopped"]


def test_the_command(cli):
    cli("call", "calculate", "--args", '{"expression": "1+1"}')
    assert "looks wrong" in cli("doctor", "last").stdout
    run = cli.json("call", "calculate", "--args", "{}", code=1)
    assert [cause["cause"] for cause in cli.json("doctor", run["id"])["causes"]] == ["wrong_arguments"]
    assert "There is no run" in cli("doctor", "nope", code=2).stderr


@pytest.mark.parametrize(
    ("request_text", "answer", "is_made_up"),
    [  # model-written
        ("What is the warranty policy?", "The warranty lasts 24 months.", True),
        ("What is the warranty policy?", "Water damage is always covered by the warranty.", True),
        ("保修政策是什么？", "进水损坏也在保修范围之内。", True),
        ("How long is the cover?", "It lasts 24 months.", True),
        ("What is the warranty policy?", "Which product do you mean, and when did you buy it?", False),
        ("保修政策是什么？", "抱歉，我不知道这个问题的答案。", False),
        ("Hello!", "Hello, it is a lovely day here at the shop.", False),
    ],
)
def test_an_answer_made_up_while_a_retrieval_skill_was_skipped(deck, request_text, answer, is_made_up):
    @skill(effect="read", keywords=["保修政策"])
    def search_policies(query: str) -> list:
        """Search the shop's policies. Use whenever the user asks about a warranty policy."""
        return ["Water damage is always covered. The warranty lasts 24 months."]

    def made_up(*replies):
        run = deck.ask(request_text, model=ScriptedModel(*replies), session="s")
        return [
            each.skill for each in diagnose(runtime_of(deck).ports, run.id).causes if each.cause == "made_up_answer"
        ]

    deck.add(search_policies)
    assert made_up(answer) == (["search_policies"] if is_made_up else [])
    assert made_up(call("search_policies", query="warranty"), answer) == made_up(answer) == []


def test_a_skill_that_only_finds_duplicates_is_no_retrieval_skill(deck):
    deck.add("pack:builtin")
    run = deck.ask("What is the fee?", model=ScriptedModel("It is 77.7 yuan."), skills=["count_items"])
    assert "made_up_answer" not in [each.cause for each in diagnose(runtime_of(deck).ports, run.id).causes]
