"""In a conversation, the user's next message may answer a question or take a request back."""

import asyncio

import pytest
from support.desk import CHAT

from skilldeck import Context, NeedsInput, SkilldeckError, skill
from skilldeck.core.question import Question
from skilldeck.core.replies import withdraws
from skilldeck.schema.chat_answers import answer_in
from skilldeck.testing import call

CANCEL, REFUND, PAY = (call(name, order_id="A1") for name in ("cancel_order", "refund", "pay"))


@pytest.mark.parametrize("said", ["好的", "好的，谢谢！", "嗯，确认", "是的。", "ＯＫ", "Yes, please.", "ok go ahead"])
def test_these_are_a_yes(said):
    assert answer_in(said, Question("confirm")) is True


@pytest.mark.parametrize(
    "said",
    [
        *(
            "好的吧？",
            "好的，但是只退一半",
            "不好",
            "好贵",
            "好像不对",
            "是不是",
            "对不起",
            "可以吗",
            "行不行",
            "嗯",
            "谢谢",
        ),
        *(
            "好的，算了",
            "不是的",
            "ok?",
            "ok...",
            "好。。。",
            "yes no",
            "yes, but only half",
            "yesterday",
            "not ok",
            "okay wait",
        ),
        *("I said yes to the other one", "1", "true", "👍?", "y" * 200, "yy", "確認一下"),
    ],
)
def test_these_are_never_a_yes(said):
    assert answer_in(said, Question("confirm")) is not True


CARDS = Question("input", "?", "it", choices=("Visa", "Amex"))
NUMBER = Question("input", "?", "it", schema={"type": "integer"})
FORM = Question("input", "?", "it", schema={"type": "object", "properties": {"ok": {"type": "boolean"}}})
TEXT = Question("input", "?", "it")


@pytest.mark.parametrize(
    ("question", "said", "answer"),
    [
        *(
            (CARDS, said, "Visa")
            for said in ("visa", "用Visa吧", "Visa, please.", "1", "visa卡", "my Visa card", "第一个", "The first one")
        ),
        *((CARDS, said, None) for said in ("not Visa", "Visa?", "Visa or Amex", "不要Visa", "3", "好的")),
        (Question("input", "?", "it", choices=("2 kg", "5 kg")), "2", None),
        (NUMBER, "３", 3),
        (NUMBER, "3 or 4", None),
        (FORM, "是的", {"ok": True}),
        *(
            (TEXT, said, said)
            for said in ("1 Main St", "No. 5 Wait Lane", "When I plug it in, it sparks", "怎么都打不开")
        ),
        *(
            (TEXT, said, None)
            for said in ("no thanks", "不用了", "稍等，我查一下", "I don't know", "你好", "我要转人工")
        ),
        *((TEXT, said, None) for said in ("let me talk to a person", "where is my other order", "另一个订单到哪了")),
        *((TEXT, said, None) for said in ("Why do you ask?", "必须填吗", "never mind", "ok thanks")),
        (Question("sign_in", link="https://example.com"), "yes", None),
    ],
)
def test_an_answer_is_taken_only_if_it_clearly_is_one(question, said, answer):
    assert answer_in(said, question) == answer


@pytest.mark.parametrize(
    ("said", "as_next", "later"),
    [
        *(
            (said, True, True)
            for said in (
                "算了，不退了",
                "撤销退款申请",
                "Cancel my refund request",
                "我不想退款了",
                "Actually, I don't want the refund anymore.",
            )
        ),
        *((said, True, False) for said in ("算了", "Never mind, thanks", "算了，不换了")),
        *(
            (said, False, False)
            for said in (
                "不退了？",
                "你们不退了",
                "算了，不催了",
                "算了，不跟你说了",
                "取消换货申请",
                "不用了，谢谢",
                "算了多少钱",
                "don't hurry",
            )
        ),
    ],
)
def test_a_change_of_mind_must_be_plain(said, as_next, later):
    request = "我要退款 refund"
    assert (withdraws(said, request, is_next=True), withdraws(said, request, is_next=False)) == (as_next, later)


@pytest.mark.parametrize(
    ("asked", "said"), [("灯不亮了，我要退货", "不亮了"), ("They don't fit. Refund!", "Don't fit")]
)
def test_repeating_the_complaint_is_no_change_of_mind(asked, said):
    assert not withdraws(said, asked, is_next=True)


def test_the_next_message_confirms_after_a_restart(desk, either_database):
    asked = desk.open(CANCEL).ask("帮我取消 A1", **CHAT)
    assert asked.output == "要取消订单 A1 吗？\n请回复“确认”或“不用”。"
    deck = desk.open("已取消。")
    run = deck.ask("好的", **CHAT)
    assert (run.id, run.output, desk.done) == (asked.id, "已取消。", [("cancel", "A1")])
    assert [each.id for each in deck.runs()] == [asked.id]


def test_a_streamed_choice_goes_on_with_the_run_and_its_model_is_told(desk):
    async def main(deck):
        assert (await deck.aio.ask("Pay for A1", **CHAT)).output == "Which card?\n1. Visa\n2. Amex"
        return [event async for event in deck.aio.stream("Visa", **CHAT)]

    events = asyncio.run(main(desk.open(PAY, "Paid.")))
    assert [event.type for event in events] == ["start", "result", "text", "end"]
    assert '"user_answered":{"Which card?":"Visa"}' in desk.last_read()


def test_a_yes_that_is_sent_twice_under_one_key_confirms_one_call(desk):
    deck = desk.open([CANCEL, call("cancel_order", order_id="A2")])
    deck.ask("Cancel both", **CHAT)
    runs = [deck.ask("yes", idempotency_key="m2", **CHAT) for _ in range(2)]
    assert ([run.pending[0].question for run in runs], desk.done) == (["Cancel order A2?"] * 2, [("cancel", "A1")])


def test_a_form_is_spelt_out_and_filled_in_line_by_line(desk):
    form = {"name": {"type": "string", "title": "姓名"}, "seat": {"type": "string", "enum": ["aisle", "window"]}}

    @skill
    def book(ctx: Context) -> dict:
        """Book a seat."""
        if not ctx.answers:
            raise NeedsInput("who", "请填写：", schema=form)
        return ctx.answers["who"]

    deck = desk.open(call("book"), "订好了。")
    deck.add(book)
    assert deck.ask("我要订座", **CHAT).output.splitlines()[1:3] == ["- 姓名", "- seat (aisle / window)"]
    assert deck.ask("姓名：李雷\nseat: Window", **CHAT).calls[0].result == {"name": "李雷", "seat": "window"}


def test_a_no_declines(desk):
    deck = desk.open(CANCEL, "Kept.")
    deck.ask("Cancel A1", **CHAT)
    assert (deck.ask("no thanks", **CHAT).calls[0].error.kind, desk.done) == ("denied", [])


@pytest.mark.parametrize(
    "elsewhere", [{"user": "u2", "session": "s1"}, {"user": "u1", "session": "s2"}, {"user": "u1"}]
)
def test_a_yes_in_another_conversation_answers_nothing(desk, elsewhere):
    deck = desk.open(CANCEL, "Yes to what?")
    deck.ask("Cancel A1", **CHAT)
    assert (deck.ask("yes", **elsewhere).output, desk.done) == ("Yes to what?", [])


def test_a_yes_to_the_models_own_question_confirms_nothing(desk):
    deck = desk.open(CANCEL, "Would you like a coupon?", "Here it is.")
    asked = deck.ask("Cancel A1", **CHAT)
    deck.ask("How much do I get back?", **CHAT)
    assert (deck.ask("yes", **CHAT).output, desk.done) == ("Here it is.", [])
    assert deck.trace(asked.id).status == "paused"


def test_a_yes_never_approves(desk):
    deck = desk.open(REFUND, "It still waits.")
    assert deck.ask("我要退款", **CHAT).output == "此操作需要审批，已提交，目前尚未执行。"
    assert (deck.ask("同意", **CHAT).output, desk.done) == ("It still waits.", [])


def test_the_same_call_made_again_asks_afresh_and_runs_once(desk, either_database):
    deck = desk.open(CANCEL, CANCEL, "Cancelled.")
    first = deck.ask("Cancel A1", **CHAT)
    second = deck.ask("Yes, cancel that one for me", **CHAT)
    assert (second.status, deck.trace(first.id).stop_reason, desk.done) == ("paused", "superseded", [])
    assert (deck.ask("yes", **CHAT).output, desk.done) == ("Cancelled.", [("cancel", "A1")])


def test_a_question_that_the_model_repeats_word_for_word_can_be_answered(desk):
    deck = desk.open(PAY, "We take both.\nWhich card?\n1. Visa\n2. Amex", "Paid.")
    deck.ask("Pay for A1", **CHAT)
    deck.ask("Which cards do you take?", **CHAT)
    assert (deck.ask("Amex", **CHAT).output, desk.done) == ("Paid.", [("pay", "A1", "Amex")])


def test_questions_of_calls_side_by_side_are_put_one_at_a_time(desk):
    @skill(effect="read")
    def look(what: str, ctx: Context) -> str:
        """Look something up."""
        if not ctx.answers:
            raise NeedsInput("where", f"Where is {what}?")
        return ctx.answers["where"]

    deck = desk.open([call("look", what="tea"), call("look", what="milk")], "Found.")
    deck.add(look)
    run, where = deck.ask("Find both", **CHAT), {"Where is tea?": "shelf", "Where is milk?": "fridge"}
    for _ in where:
        run = deck.ask(where[run.output], **CHAT)
    assert [each.result for each in run.calls] == ["shelf", "fridge"]


def test_an_ok_is_no_yes_to_a_question_that_came_after_an_approval(desk):
    deck = desk.open([REFUND, CANCEL], "Anything else?")
    run = deck.ask("Refund and cancel A1", **CHAT)
    deck.approve(run.id)
    assert deck.resume(run.id).pending[0].reason == "confirm"
    deck.ask("ok", **CHAT)
    assert desk.done == [("refund", "A1")]


@pytest.mark.parametrize("approved_already", [False, True])
def test_a_change_of_mind_withdraws_the_call_for_good(desk, either_database, approved_already):
    deck = desk.open([REFUND, PAY], "好的，已撤回。")
    run = deck.ask("我要退款", **CHAT)
    if approved_already:
        deck.approve(run.id)
    assert deck.ask("算了，不退了", **CHAT).output == "好的，已撤回。"
    assert "The user withdrew this call" in desk.last_read()
    with pytest.raises(SkilldeckError, match="was withdrawn"):
        deck.approve(run.id)
    run = deck.resume(run.id)
    assert (run.status, run.stop_reason, run.output, desk.done) == (
        "cancelled",
        "withdrawn",
        "该请求已撤回，不再继续。",
        [],
    )


def asking(desk, **question):
    @skill
    def change_address(ctx: Context) -> str:
        """Change the address."""
        if not ctx.answers:
            raise NeedsInput("it", "Tell me more.", **question)
        desk.done.append(ctx.answers["it"])
        return "changed"

    deck = desk.open(call("change_address"), "Noted.")
    deck.add(change_address)
    return deck, deck.ask("我要改地址", **CHAT)


@pytest.mark.parametrize(
    "said",
    ["算了，还是寄到原来的地址吧", "不想改地址了", "不改了 太麻烦", "Oh, never mind, I'll keep the old one", "cancel"],
)
def test_a_change_of_mind_is_not_the_text_that_was_asked_for(desk, said):
    deck, run = asking(desk)
    deck.ask(said, **CHAT)
    assert (deck.trace(run.id).stop_reason, desk.done) == ("withdrawn", [])


def test_a_choice_is_an_answer_even_if_it_reads_as_a_change_of_mind(desk):
    deck, _ = asking(desk, choices=["I have moved", "I changed my mind"])
    deck.ask("I changed my mind", **CHAT)
    assert desk.done == ["I changed my mind"]


def test_the_model_can_withdraw_what_the_user_gives_up_in_other_words(desk):
    withdraw = call("withdraw_waiting_call", number=1)
    deck = desk.open(REFUND, call("withdraw_waiting_call", number=2), withdraw, "Withdrawn.", withdraw, "Hello.")
    run = deck.ask("Refund A1", **CHAT)
    second = deck.ask("It has grown on me, so I will keep it", **CHAT)
    assert [each.ok for each in second.calls] == [False, True]
    assert deck.trace(run.id).stop_reason == "withdrawn"
    assert deck.ask("Hello", **CHAT).calls[0].error.kind == "unknown_skill"
    offered = ["withdraw_waiting_call" in [tool.name for tool in request.tools] for request in desk.model.requests]
    assert offered == [False, True, True, True, False, False]


def test_messages_sent_before_the_question_was_asked_can_withdraw_but_not_confirm(desk):
    async def main(said):
        first_has_begun, second_is_queued = asyncio.Event(), asyncio.Event()

        @skill(effect="read")
        async def slow() -> None:
            """Take a while."""
            first_has_begun.set()
            await second_is_queued.wait()

        deck = desk.open(call("slow"), CANCEL, "Noted.")
        deck.add(slow)
        first = asyncio.create_task(deck.aio.ask("Cancel A1", session=said))
        await first_has_begun.wait()
        async for _ in deck.aio.stream(said, session=said):
            second_is_queued.set()
        return (await deck.aio.trace((await first).id)).status

    assert [asyncio.run(main(said)) for said in ("yes", "never mind")] == ["paused", "cancelled"]
    assert desk.done == []
