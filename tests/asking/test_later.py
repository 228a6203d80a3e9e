"""What happens while a run waits: it expires, or is decided elsewhere, and the application hears of it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing

import pytest
from support.desk import CHAT

from skilldeck import SkilldeckError, skill
from skilldeck.testing import call

CANCEL, REFUND = call("cancel_order", order_id="A1"), call("refund", order_id="A1")
AT_ONCE = {"question_seconds": 1e-6, "approval_seconds": 1e-6}


def test_by_default_a_users_question_lasts_a_day_and_an_approval_for_ever(desk):
    @skill(approval=True, expires_in=60)
    def hurry() -> None:
        """Hurry."""

    deck = desk.open()
    deck.add(hurry)
    question, brief = deck.call("cancel_order", {"order_id": "A1"}), deck.call("hurry")
    assert question.pending[0].expires >= question.started + 86_400
    assert brief.started + 60 <= brief.pending[0].expires < brief.started + 86_400
    assert deck.call("refund", {"order_id": "A1"}).pending[0].expires is None


def test_an_expired_approval_cannot_be_given(desk, either_database):
    deck = desk.open(REFUND, expiry=AT_ONCE)
    run = deck.ask("我要退款", **CHAT)
    with pytest.raises(SkilldeckError, match="has expired"):
        deck.approve(run.id)
    run = deck.resume(run.id)
    assert (run.status, run.stop_reason, desk.done) == ("cancelled", "expired", [])
    assert "已失效" in run.output


def test_a_yes_that_comes_too_late_is_an_ordinary_message(desk):
    deck = desk.open(CANCEL, "That has expired.", expiry=AT_ONCE)
    deck.ask("Cancel A1", **CHAT)
    assert (deck.ask("yes", **CHAT).output, desk.done) == ("That has expired.", [])
    assert "Nobody answered in time" in desk.last_read()


def test_wait_ends_at_the_expiry_or_at_its_timeout(desk):
    deck = desk.open(expiry={"question_seconds": 0.2})
    assert deck.wait(deck.call("cancel_order", {"order_id": "A1"}).id).stop_reason == "expired"
    assert deck.wait(deck.call("refund", {"order_id": "A1"}).id, 0.01).status == "paused"


@pytest.mark.parametrize("approver_resumes", [False, True])
def test_wait_hears_a_decision_of_another_deck(desk, either_database, approver_resumes):
    deck, office = desk.open(), desk.open()
    run = deck.call("refund", {"order_id": "A1"})
    with ThreadPoolExecutor() as pool:
        waited = pool.submit(deck.wait, run.id)
        office.approve(run.id)
        if approver_resumes:
            assert office.resume(run.id).output == "refunded"
        assert (waited.result().output, desk.done) == ("refunded", [("refund", "A1")])


def test_updates_bring_each_outcome_once_and_go_on_after_a_restart(desk, either_database):
    deck = desk.open()
    first, others, second = (deck.call("refund", {"order_id": "A1"}, user=user) for user in ("u1", "u2", "u1"))
    with closing(deck.updates(user="u1")) as updates:
        deck.approve(others.id)
        deck.approve(first.id)
        update = next(updates)
    assert (update.run.id, update.run.output) == (first.id, "refunded")
    assert deck.trace(others.id).status == "paused"
    deck.cancel(second.id)

    async def after_a_restart():
        async with aclosing(desk.open().aio.updates(user="u1", after=update.cursor)) as updates:
            return (await anext(updates)).run

    missed = asyncio.run(after_a_restart())
    assert (missed.id, missed.status) == (second.id, "cancelled")


def test_what_a_chat_message_brought_about_is_no_update(desk):
    deck = desk.open(CANCEL, "Cancelled.", REFUND, expiry={"approval_seconds": 0.1})
    deck.ask("Cancel A1", **CHAT)
    deck.ask("yes", **CHAT)
    waiting = deck.ask("Refund A1", **CHAT)
    with closing(deck.updates(after=0)) as updates:
        run = next(updates).run
    assert (run.id, run.stop_reason) == (waiting.id, "expired")


def test_all_that_waits_is_listed_oldest_first(desk, either_database):
    deck = desk.open(REFUND)
    asked = deck.ask("Refund A1", **CHAT)
    decided, other = (deck.call("pay", {"order_id": "A1"}, user="u2") for _ in range(2))
    deck.answer(decided.id, "Visa")
    [first] = deck.pending(1)
    assert (first.run, first.request, first.session, first.reason) == (asked.id, "Refund A1", "s1", "approval")
    assert deck.pending(after=first.run) == deck.pending(user="u2")
    assert [(each.run, each.question) for each in deck.pending(user="u2")] == [(other.id, "Which card?")]


def transcript(deck):
    return [(each.role[0], each.text) for each in deck.session("s1", user="u1").messages()]


WAITS = "This needs approval first. It has been passed on, and has not been done yet."
SURE = "Cancel order A1?\nReply yes or no."


def test_questions_and_answers_stand_in_the_conversation(desk, either_database):
    deck = desk.open(CANCEL, REFUND, "All done.")
    run = deck.ask("Cancel it and refund it", **CHAT)
    assert transcript(deck)[1:] == [("a", SURE)]
    deck.ask("ok, thanks", **CHAT)
    deck.approve(run.id)
    deck.resume(run.id)
    assert transcript(deck)[1:] == [("a", SURE), ("u", "ok, thanks"), ("a", WAITS), ("a", "All done.")]


def test_an_outcome_that_comes_after_other_talk_stands_at_the_end(desk, either_database):
    deck = desk.open(REFUND, "We open at nine.", CANCEL, "Both are done.", "You are welcome.")
    run = deck.ask("Refund it and cancel it", **CHAT)
    deck.ask("When do you open?", **CHAT)
    deck.approve(run.id)
    deck.resume(run.id)
    deck.ask("yes", **CHAT)
    other_talk = [("u", "When do you open?"), ("a", "We open at nine.")]
    assert transcript(deck)[1:] == [("a", WAITS), *other_talk, ("a", SURE), ("u", "yes"), ("a", "Both are done.")]
    deck.ask("Thank you", **CHAT)
    assert desk.last_read().endswith("Both are done.\nThank you")


def test_a_yes_to_a_person_on_the_staff_confirms_nothing(desk):
    deck = desk.open(CANCEL)
    deck.ask("Cancel A1", **CHAT)
    deck.session("s1", user="u1").hand_off()
    assert (deck.ask("yes", **CHAT).stop_reason, desk.done) == ("handed_off", [])
