"""The questions that wait, as people and programs see them."""

import time
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from skilldeck.core.data import JsonObject
from skilldeck.core.evidence import ValueOrigin
from skilldeck.core.masking import Mask
from skilldeck.core.question import PauseReason, Question
from skilldeck.core.run import EarlierCall, Pending, PendingCall
from skilldeck.core.translatable import joined, tr
from skilldeck.core.wording import say
from skilldeck.host.approvers import approvers_of
from skilldeck.schema.answers import is_numbered
from skilldeck.store.approvals import StoredQuestion
from skilldeck.store.store import Store

_ORIGINS_EXPLAINED = 5
_EXPLANATIONS: dict[PauseReason, str] = {
    "approval": tr("This call needs approval. Approve to run it with exactly these arguments, or deny it."),
    "outcome_unknown": (
        tr(
            "Another call of this skill may already have done the same, or part of it. Find out, then "
            "approve to run this call, or deny it if that would do one thing twice. To avoid this question, "
            "the skill's author can set `effect` to `read` if it changes nothing, raise `ClientError` when "
            "nothing has happened, or pass `ctx.idempotency_key` on as an idempotency key and set `effect` "
            "to `idempotent`."
        )
    ),
    "confirm": tr("The user must confirm this call. If they do, it runs with exactly these arguments."),
    "input": tr("The skill has a question for the user. It runs again with their answer."),
    "sign_in": tr("The user must sign in at the link. The call is then made again."),
}


def pending_of(questions: Sequence[StoredQuestion], mask: Mask) -> list[Pending]:
    now = time.time()
    if any(asked.lapse(now) for asked in questions):  # the run is as good as ended
        return []
    return [_pending(asked, mask) for asked in questions if asked.decision is None]


def list_pending(store: Store, limit: int, user: str | None, session: str | None, after: str = "") -> list[PendingCall]:
    """Oldest first. A page holds whole runs, even past `limit`, so that `after` can be the last one's id."""
    found: list[PendingCall] = []
    while run_ids := store.approvals.waiting_runs(limit, user=user, session=session, after=after):
        for run_id in run_ids:
            run = store.runs.get(run_id)
            spec, mask = run.spec, store.secrets.mask(run.spec)
            of_run: JsonObject = {"run": run_id, "user": spec.user, "session": spec.session, "started": run.started}
            for each in pending_of(store.approvals.of_run(run_id), mask):
                found.append(PendingCall(**asdict(each), **of_run, request=mask(spec.request)))
            if len(found) >= limit:
                return found
        after = run_ids[-1]
    return found


def text_for_user(pending: Sequence[Pending]) -> str:
    """One question at a time, and last, so that the user's next message can only be about that."""
    notices = dict.fromkeys(each.message for each in pending if each.question is None)
    questions = [each.message for each in pending if each.question is not None]
    return "\n\n".join([*notices, *questions[:1]])


def message_for_user(question: Question) -> str:
    """The question with all that a chat must show of it, or else a word on why the run waits."""
    if not question.is_for_user:
        return say(question.reason, question.language)
    lines = [question.text]
    for number, choice in enumerate(question.choices, 1):
        lines.append(f"{number}. {choice}" if is_numbered(question.choices) else f"- {choice}")
    if question.schema and not question.link:
        lines += _what_it_takes(question.schema, question.language)
    if question.link:
        lines.append(question.link)
    if question.reason == "confirm":
        lines.append(say("yes_or_no", question.language))
    return "\n".join(lines)


def without_origins(pending: Pending) -> Pending:
    return replace(pending, origins=[], explanation=_EXPLANATIONS[pending.reason])


def _masked(origin: ValueOrigin, mask: Mask) -> ValueOrigin:
    return replace(origin, value=mask(origin.value), excerpt=mask(origin.excerpt))


def _what_it_takes(schema: JsonObject, language: str) -> list[str]:
    """A chat shows no form, so the fields and their options must be in the text."""
    fields = {name: field for name, field in schema.get("properties", {}).items() if isinstance(field, dict)}
    if len(fields) > 1:
        lines = []
        for name, field in fields.items():
            options = " / ".join(map(str, field.get("enum", ())))
            lines.append(f"- {field.get('title', name)}" + (f" ({options})" if options else ""))
        return [*lines, say("form", language)]
    only = next(iter(fields.values()), schema)
    if only.get("type") == "boolean":
        return [say("yes_or_no", language)]
    return [f"- {option}" for option in only.get("enum", ())]


def _pending(asked: StoredQuestion, mask: Mask) -> Pending:
    question, call = asked.question, asked.call
    approvers = approvers_of(asked)
    origins = [_masked(origin, mask) for origin in call.origins] if question.reason == "approval" else []
    return Pending(
        key=asked.key,
        reason=question.reason,
        skill=call.skill,
        version=call.version,
        arguments=mask(call.arguments),
        earlier=[EarlierCall(run=each.run, arguments=mask(each.arguments)) for each in asked.earlier],
        origins=origins,
        approver_grants=list(approvers.grants),
        second_person=approvers.second_person,
        explanation=joined(
            " ", [*map(ValueOrigin.as_sentence, origins[:_ORIGINS_EXPLAINED]), _EXPLANATIONS[question.reason]]
        ),
        question=mask(question.text) if question.is_for_user else None,
        name=question.name,
        choices=mask(list(question.choices)),
        schema=question.schema,
        link=question.link or None,
        message=mask(message_for_user(question)),
        expires=asked.expires,
    )
