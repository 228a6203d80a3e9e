"""A message in a conversation where something waits. It may be the answer, or take the request back."""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import to_json
from skilldeck.core.effects import Decision, Outcome, Recollection
from skilldeck.core.errors import Failure
from skilldeck.core.messages import Message, Reply, UserMessage
from skilldeck.core.replies import meaning_of, withdraws, withdraws_in_place_of_text
from skilldeck.core.run import RunHeading, RunSpec
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.execution.runtime_skills import WITHDRAW
from skilldeck.host.deciding import decision_from
from skilldeck.host.lapsing import close_if_lapsed, lapse
from skilldeck.host.pending import message_for_user
from skilldeck.host.ports import Ports
from skilldeck.schema.chat_answers import answer_in, takes_any_text
from skilldeck.store import waiting
from skilldeck.store.approvals import StoredQuestion
from skilldeck.store.runs import StoredRun
from skilldeck.store.store import Store
from skilldeck.store.transcripts import is_handed_off

_MOST_LISTED = 10
_SHOWN_OF_ARGUMENTS = 300
_STILL_WAITING = (
    "Calls of earlier messages have not run yet. The user's next message has not answered for any of them, and "
    "neither can you.\n{calls}\nIf the user no longer wants one, call {tool} with its number."
)
_ASK_AGAIN = " If they do want it, end your reply with exactly this text, so that they can answer: {message}"
_WITHDRAWN = "The user's next message has withdrawn this call, which will not run: {call}. Tell them so."


class Answer(NamedTuple):
    run: StoredRun
    question: StoredQuestion
    decision: Decision


class _Waiting(NamedTuple):
    run: StoredRun
    call: str  # the one that the model made
    subject: str  # the words in which the user may name it
    question: StoredQuestion | None  # the one that the user was shown
    message: str
    is_last_said: bool  # the user's message follows straight on ours about it
    came_late: bool  # it was asked after an approver's decision, and not in reply to the user


def answer_from(store: Store, spec: RunSpec) -> Answer | None:
    """The question that the message `spec` clearly answers, if there is one."""
    if spec.attachments or is_handed_off(store.database, RunHeading(spec.id, spec.kind, "", spec.user, spec.session)):
        return None
    others = _messages_beside(store, spec)
    if any(run.status == "running" for run in others):  # its reply may be what this message is about
        return None
    for each in reversed(_waiting_among(store, spec, others)):
        if each.question is None or not each.is_last_said:
            continue
        question = each.question.question
        if not question.choices and _is_withdrawn_by(spec, each):  # "I changed my mind" can be one of the choices
            continue
        value = answer_in(spec.request, question)
        may_only_acknowledge = each.came_late and meaning_of(spec.request) == "ok"
        if value is not None and not may_only_acknowledge:
            decision = decision_from(question, value, spec.user or "")
            return Answer(each.run, each.question, replace(decision, said=spec.request))
    return None


async def review_waiting(ports: Ports, spec: RunSpec) -> Recollection:
    """End what has expired or is taken back by the message. The result holds only what its model must know."""
    store = ports.store
    for run in await store.run(partial(_messages_beside, store, spec)):
        await close_if_lapsed(ports, run.spec.id)
    found = await store.run(lambda: _waiting_among(store, spec, _messages_beside(store, spec)))
    taken_back = [each for each in found if _is_withdrawn_by(spec, each)]
    if len(taken_back) > 1:  # "不退了" does not say which of two refunds, unless one has just been spoken of
        taken_back = [each for each in taken_back if each.is_last_said][-1:]
    notices = []
    for each in taken_back:
        found.remove(each)
        if await lapse(ports, each.run.spec.id, "withdrawn", said=spec.request):
            notices.append(_WITHDRAWN.format(call=each.call))
    found = found[-_MOST_LISTED:]
    if found:
        calls = "\n".join(f"{number}. {_described(each)}" for number, each in enumerate(found, 1))
        notices.append(_STILL_WAITING.format(calls=calls, tool=WITHDRAW.id))
    return Recollection(waiting=tuple(each.run.spec.id for each in found), notice="\n".join(notices))


async def withdraw_for_model(ports: Ports, spec: RunSpec, number: int) -> Outcome:
    """A model can stop a call that waits. It has no way to let one run."""
    recall = await ports.store.run(partial(ports.store.runs.step, spec.id, keys.RECALL))
    listed = recall.result.waiting if recall else ()
    if number > len(listed):
        return Outcome(
            failure=Failure(
                "client", tr("No waiting call has the number {number}.", number=number), tr("Use a listed number.")
            )
        )
    run_id = listed[number - 1]
    await lapse(ports, run_id, "withdrawn", said=spec.request)
    questions = await ports.store.run(partial(ports.store.approvals.of_run, run_id))
    if any(each.decision and each.decision.lapse for each in questions):
        return Outcome("It is withdrawn, and will not run.")
    hint = tr("Tell the user that it could not be withdrawn.")
    return Outcome(failure=Failure("client", tr("It has been decided meanwhile, and may have run."), hint))


def _messages_beside(store: Store, spec: RunSpec) -> list[StoredRun]:
    runs = map(store.runs.get, waiting.unfinished_beside(store.database, spec))
    return [run for run in runs if run.spec.takes_turns]


def _waiting_among(store: Store, spec: RunSpec, runs: Sequence[StoredRun]) -> list[_Waiting]:
    last_run, last_text = _said_last(store, spec)
    mask, now = store.secrets.mask(spec), time.time()
    found = []
    for run in runs:
        questions = store.approvals.of_run(run.spec.id)
        open_ones = [each for each in questions if not each.acted_on]
        if run.status != "paused" or not open_ones or any(each.lapse(now) for each in open_ones):
            continue
        for_user = next((each for each in open_ones if each.question.is_for_user and not each.decision), None)
        shown = for_user or open_ones[0]
        message = mask(message_for_user(shown.question))
        is_last_said = run.spec.id == last_run or _squeezed(last_text).endswith(_squeezed(message))
        outermost = keys.outermost_call(shown.key)
        prepared = store.runs.step(run.spec.id, keys.prepare(outermost))
        is_inner_step = keys.parent(shown.key) != outermost
        call = prepared.result if prepared and is_inner_step else shown.call  # which has any amended arguments
        described = f"{call.skill} {clip(to_json(mask(call.arguments)), _SHOWN_OF_ARGUMENTS)}"
        subject = f"{run.spec.request} {call.skill.replace('_', ' ')} {shown.question.text}"
        before = [each for each in questions if each.acted_on][-1:]
        came_late = any(not each.question.is_for_user for each in before)
        found.append(_Waiting(run, described, subject, for_user, message, is_last_said, came_late))
    return found


def _said_last(store: Store, spec: RunSpec) -> tuple[str, str]:
    """The run of the conversation's last exchange, and the text that the user was last given.

    A chat client's session is only a guess, so there the text that it sends back is all that counts.
    """
    if spec.brings_history:
        return "", _last_reply(spec.history)
    last = waiting.last_exchange(store.database, spec)
    return (last.run, _last_reply(last.exchange.conversation.messages)) if last else ("", "")


def _last_reply(messages: Sequence[Message]) -> str:
    said = [each for each in messages if not (isinstance(each, UserMessage) and each.from_runtime)]
    return said[-1].text if said and isinstance(said[-1], Reply) else ""


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _is_withdrawn_by(spec: RunSpec, each: _Waiting) -> bool:
    if withdraws(spec.request, each.subject, is_next=each.is_last_said):
        return True
    asks_for_text = each.question is not None and takes_any_text(each.question.question)
    return asks_for_text and each.is_last_said and withdraws_in_place_of_text(spec.request, each.subject)


def _described(each: _Waiting) -> str:
    if each.question is None:
        return f"{each.call} waits for an approver."
    return f"{each.call} waits for the user.{_ASK_AGAIN.format(message=to_json(each.message))}"
