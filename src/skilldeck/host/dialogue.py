"""A run's questions and its user's answers, as messages for display. Its model read only the calls' results."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from skilldeck.core.data import to_json
from skilldeck.core.wording import say
from skilldeck.engine import keys
from skilldeck.host.pending import message_for_user
from skilldeck.store.approvals import StoredQuestion


class Line(NamedTuple):
    role: Literal["user", "assistant"]
    text: str


def dialogue(questions: Sequence[StoredQuestion], continued_after: int | None) -> dict[int, list[Line]]:
    """By the turn of the model that led to them.

    `continued_after` counts the questions that stand here, where what followed stands later in the conversation.
    """
    lines: defaultdict[int, list[Line]] = defaultdict(list)
    for number, asked in enumerate(questions[:continued_after], 1):
        of_turn = lines[keys.turn_number(asked.key)]
        line = Line("assistant", message_for_user(asked.question))
        if line not in of_turn[-1:]:
            of_turn.append(line)
        if asked.decision is None and asked.question.is_for_user:  # they are put one at a time
            break
        if number != continued_after or _was_answered_outside_the_chat(asked):
            of_turn += _closing(asked)
    return lines


def _was_answered_outside_the_chat(asked: StoredQuestion) -> bool:
    """Such as with a button. Then no later message has the answer."""
    return asked.decision is not None and not asked.decision.said and not asked.decision.lapse


def _closing(asked: StoredQuestion) -> list[Line]:
    question, decision = asked.question, asked.decision
    if decision is None:
        return []
    if decision.lapse:  # a later message tells of the others
        return [Line("assistant", say("expired", question.language))] if decision.lapse == "expired" else []
    if question.reason not in ("confirm", "input"):
        return []
    answer = decision.approved if decision.answer is None else decision.answer
    if isinstance(answer, bool):
        answer = say("true" if answer else "false", question.language)
    return [Line("user", decision.said or (answer if isinstance(answer, str) else to_json(answer)))]
