"""Cases from real runs: drafted from the log, and marked or corrected by people."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.document import SourceDocument
from skilldeck.core.effects import Conversation, Recollection
from skilldeck.core.errors import Conflict, NotFound, SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import MASK, Mask
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.question import PauseReason, Question
from skilldeck.core.run import Call, Ending, Run, View
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.evidence.text import Text, as_text
from skilldeck.host.history import History
from skilldeck.host.ports import Ports
from skilldeck.host.views import run_view
from skilldeck.quality.evals.case import Answer, Case, Expected, GivenError, GivenQuestion, Pause, Said
from skilldeck.quality.evals.case_checks import check_case
from skilldeck.quality.evals.matching import ANY, as_expectation
from skilldeck.registry.catalog import Catalogs
from skilldeck.replay.record import RecordedCall, Recording
from skilldeck.replay.report import ReplayedRun
from skilldeck.schema.arguments import read_object
from skilldeck.schema.fields import leaves, secret_values
from skilldeck.store.database import Database
from skilldeck.store.evals import Cases
from skilldeck.store.runs import StoredRun

Mark = Literal["good", "bad", "corrected"]
State = Literal["draft", "confirmed", "discarded"]

_KEPT_RESULT_CHARACTERS = 100_000


class StoredCase(View, frozen=True, kw_only=True):
    """With the mark "bad", `case.calls` are the calls that were wrong, and no eval runs it until it is corrected."""

    id: str  # that of its run
    state: State
    mark: Mark | None
    by: str
    note: str
    user: str | None
    changed: float
    case: Case


def mark_run(
    ports: Ports,
    run_id: str,
    mark: Literal["good", "bad"],
    *,
    calls: Sequence[Expected] | None = None,
    by: str = "",
    note: str = "",
    user: str | None = None,
    confirm: bool = True,
) -> StoredCase:
    """Make a case of a run. `calls` correct a bad one: they are what should have been called, and may be empty.

    A good or corrected run is confirmed, unless `confirm` is off because the word is not a reviewer's.
    """
    run = ports.store.runs.get(run_id, user)
    if run.spec.kind != "ask":
        raise SkilldeckError(
            tr("Run {run_id} is a direct call, in which no model chose anything.", run_id=run_id), tr("Mark an `ask`.")
        )
    if not _can_be_a_case(run):
        raise SkilldeckError(
            tr("Run {run_id} has attachments or was handed off, so a case cannot ask the same.", run_id=run_id)
        )
    if run.status == "running":
        raise Conflict(tr("Run {run_id} has not ended.", run_id=run_id), tr("Wait for it, resume it or cancel it."))
    if mark == "good" and run.status not in ("done", "paused"):
        raise Conflict(
            tr("Run {run_id} ended as {status}, so its calls may be incomplete.", run_id=run_id, status=run.status),
            tr("Correct it instead."),
        )
    if mark == "good" and calls is not None:
        raise SkilldeckError(tr("A good run needs no correction."), tr("Mark it bad, or leave the calls out."))
    correction = _correction_of(ports.store.database, run_id) if calls is None else None
    if correction and mark == "good":
        cause = tr("Run {run_id} has a correction, which marking it good would wipe.", run_id=run_id)
        raise Conflict(cause, tr("If the run was right after all, discard the correction first."))
    if correction:  # which says that the run was bad, and more
        return correction
    case, mask = _case_of(ports, run, calls)
    outcome: Mark = mark if calls is None else "corrected"
    state: State = "confirmed" if confirm and outcome != "bad" else "draft"
    return _put(ports.store.database, _stored(run, case, state, outcome, by, mask(note)))


def draft_cases(ports: Ports, *, limit: int = 100, user: str | None = None) -> list[StoredCase]:
    """Unreviewed drafts of the last `limit` finished runs. A request that has a case already is passed over."""
    cases, drafts = Cases(ports.store.database), []
    for listed in ports.store.runs.newest(limit, user=user, status="done"):
        if listed.spec.kind == "ask" and cases.get(listed.spec.id) is None:
            run = ports.store.runs.get(listed.spec.id)
            case = _case_of(ports, run, None)[0] if _can_be_a_case(run) else None
            if case and not cases.knows(case.id, case.question):
                drafts.append(_put(ports.store.database, _stored(run, case, "draft", None, "", "")))
    return drafts


def cases_of_differences(ports: Ports, replayed: Iterable[ReplayedRun]) -> list[Case]:
    """For each run that a replay found changed, a case that expects what was recorded. Nothing is stored."""
    cases = []
    for each in replayed:
        run = ports.store.runs.get(each.run) if each.matters else None
        if run is None or not _can_be_a_case(run) or run.status not in ("done", "paused"):
            continue
        case, mask = _case_of(ports, run, None)
        kinds = {difference.kind for difference in each.differences}
        if "rules" in kinds and case.pause is None:
            case = replace(case, pause=())
        if "answer" in kinds and run.ending and run.ending.output:
            case = replace(case, answer=_like(mask(as_text(run.ending.output)), case.calls or ()))
        cases.append(case)
    return cases


def _like(answer: str, calls: Sequence[Expected]) -> Answer:
    """It must hold the figures and ids that the recorded answer took from results, and a judge compares the rest."""
    values = (as_text(value) for call in calls for _, value in leaves(call.result, ()))
    figures = (value for value in values if len(value) > 1 and any(map(str.isdigit, value)))
    said = Text([answer])
    rubric = f"It tells the user the same facts as this answer: {answer}"
    return Answer(says=tuple(dict.fromkeys(filter(said.holds_as_written, figures))), rubric=(rubric,))


def list_cases(
    database: Database, *, state: State | None = None, user: str | None = None, limit: int = 2**31
) -> list[StoredCase]:
    """Newest first. With no `state`, drafts and confirmed cases."""
    return [msgspec.json.decode(data, type=StoredCase) for data in Cases(database).newest(state, user, limit)]


def get_case(database: Database, case_id: str, *, user: str | None = None) -> StoredCase:
    data = Cases(database).get(case_id)
    stored = msgspec.json.decode(data, type=StoredCase) if data else None
    if stored is None or (user is not None and (stored.user or "") != user):
        raise NotFound(tr("There is no case {case_id!r}.", case_id=case_id), tr("`skilldeck cases` lists them."))
    return stored


def review_case(
    database: Database, case_id: str, state: Literal["confirmed", "discarded"], *, by: str = "", user: str | None = None
) -> StoredCase:
    stored = get_case(database, case_id, user=user)
    if state == "confirmed" and stored.mark == "bad":
        mend = tr(
            "Say what was right: `skilldeck mark {case_id} bad --call 'SKILL {{…}}'`, or `--no-call`.", case_id=case_id
        )
        raise Conflict(
            tr("Case {case_id} is marked bad, so its calls cannot be the expected ones.", case_id=case_id), mend
        )
    return _put(database, replace(stored, state=state, by=by, changed=time.time()))


def _correction_of(database: Database, run_id: str) -> StoredCase | None:
    try:
        stored = get_case(database, run_id)
    except NotFound:
        return None
    return stored if stored.mark == "corrected" and stored.state != "discarded" else None


def _can_be_a_case(run: StoredRun) -> bool:
    was_handed_off = run.ending is not None and run.ending.stop_reason == "handed_off"
    return run.spec.kind == "ask" and not run.spec.attachments and not was_handed_off


def _stored(run: StoredRun, case: Case, state: State, mark: Mark | None, by: str, note: str) -> StoredCase:
    user, now = run.spec.user, time.time()
    return StoredCase(id=case.id, state=state, mark=mark, by=by, note=note, user=user, changed=now, case=case)


def _put(database: Database, stored: StoredCase) -> StoredCase:
    Cases(database).put(stored.id, stored.state, stored.user, stored.case.question, to_json(stored))
    return stored


def _case_of(ports: Ports, run: StoredRun, corrected: Sequence[Expected] | None) -> tuple[Case, Mask]:
    spec, steps = run.spec, ports.store.runs.steps(run.spec.id)
    earlier: Recollection | None = next((step.result for step in steps if step.key == keys.RECALL), None)
    messages = History(spec, ports.store, ports.models, None).messages(Conversation((), earlier))
    view, recording = run_view(ports.store, run, steps), Recording(steps, Ending(run.status), has_answer=True)
    own = [call for call in view.calls if keys.is_own_call(call.key) and not KINDS[call.kind].internal]
    own = [call for call in own if call.status != "refused" or (call.error and call.error.rule == "check")]
    made = [_as_expected(call, recording.calls[call.key]) for call in own]
    calls = made if corrected is None else [_with_recorded_result(call, made) for call in corrected]
    case = Case(spec.request, tuple(calls), spec.id, tuple(_history(messages)), "", spec.only, spec.tags, spec.grants)
    case = replace(
        case, user=spec.user, instructions=view.instructions, context=view.context, output_type=spec.output_schema
    )
    if corrected is None:
        pauses = [pause for call in own for pause in _pauses_of(recording.calls[call.key], view)]
        case = replace(case, pause=tuple(pauses) or None)
    secrets = ports.store.sessions.secrets(spec)
    if corrected is not None:
        check_case(ports.catalogs, case, SourceDocument(None))
        secrets += [secret for call in corrected for secret in _checked_secrets(ports.catalogs, call)]
    mask = Mask(secrets)
    history = tuple(
        Said(
            mask(said.user), mask(said.assistant), tuple(_masked(call, mask) for call in said.calls), mask(said.summary)
        )
        for said in case.history
    )
    calls = [replace(call, arguments=_open_to_any(call.arguments)) for call in (_masked(c, mask) for c in calls)]
    answered = case.pause and tuple(replace(pause, answer=mask(pause.answer)) for pause in case.pause)
    return replace(case, request=mask(case.request), history=history, calls=tuple(calls), pause=answered), mask


def _pauses_of(call: RecordedCall, run: Run) -> Iterator[Pause]:
    """Those that the call's rules or its skill made, each with what was decided. An outage's are left out."""
    skill = call.prepared.skill
    places: dict[str, PauseReason] = {keys.confirm(call.key): "confirm", keys.approve(call.key): "approval"}
    places |= {keys.answer(call.key, attempt): "input" for attempt in _questions_of(call)}
    waiting = {pending.key for pending in run.pending}
    for key, reason in places.items():
        step = call.step(key)
        if key in waiting:
            yield Pause(reason, skill)
        elif step and step.result.approved and reason == "input":
            yield Pause(reason, skill, answer=step.result.answer)
        elif step:
            yield Pause(reason, skill, "approve" if step.result.approved else "deny")


def _questions_of(call: RecordedCall) -> dict[int, Question]:
    """For input, by the attempt that asked."""
    attempts = enumerate(step.result for step in call.steps if step.kind == "invoke")
    return {at: outcome.asks for at, outcome in attempts if outcome.asks and outcome.asks.reason == "input"}


def _as_expected(call: Call, recorded: RecordedCall) -> Expected:
    asked = call.asked_arguments or call.arguments  # an approver may have amended them
    arguments = {name: as_expectation(value) for name, value in asked.items() if call.sources.get(name) != "default"}
    asks = tuple(GivenQuestion(question.text, question.choices) for question in _questions_of(recorded).values())
    expected = Expected(call.skill, arguments, refused=call.status == "refused", asks=asks)
    if call.error and not expected.refused and not recorded.was_denied:
        return replace(expected, error=GivenError(call.error.message, call.error.kind, call.error.hint))
    return replace(expected, result=call.result if len(to_json(call.result)) <= _KEPT_RESULT_CHARACTERS else None)


def _with_recorded_result(call: Expected, made: Iterable[Expected]) -> Expected:
    if call.result is None and call.error is None:
        for recorded in made:
            if (recorded.skill, recorded.arguments) == (call.skill, call.arguments):
                return replace(recorded, optional=call.optional)
    return call


def _checked_secrets(catalogs: Catalogs, call: Expected) -> tuple[str, ...]:
    """A correction may name a secret that the run never passed to a skill, and so never masked."""
    schema = catalogs.current().choose(call.skill).skill.input_schema
    known = schema.get("properties", {})
    for name in call.arguments or ():
        if name not in known and not schema.get("additionalProperties"):
            mend = suggest(name, known) or tr("It takes {known}.", known=", ".join(known) or tr("nothing"))
            raise SkilldeckError(tr("{skill} has no parameter {name!r}.", skill=call.skill, name=name), mend)
    return secret_values(schema, call.arguments or {})


def _masked(call: Expected, mask: Mask) -> Expected:
    error = call.error and replace(call.error, message=mask(call.error.message), hint=mask(call.error.hint))
    asks = tuple(GivenQuestion(mask(each.question), mask(each.choices)) for each in call.asks)
    result = mask(call.result, every_key=True)
    return replace(call, arguments=mask(call.arguments), result=result, error=error, asks=asks)


def _open_to_any(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _open_to_any(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_open_to_any(item) for item in value]
    return ANY if value == MASK else value


def _history(messages: Sequence[Message]) -> Iterator[Said]:
    for at, message in enumerate(messages):
        if isinstance(message, Reply) and (message.text or message.calls):
            results = messages[at + 1 : at + 1 + len(message.calls)]
            calls = tuple(map(_earlier_call, message.calls, results))
            yield Said(assistant=message.text, calls=calls)
        elif isinstance(message, UserMessage) and message.text and not message.introduces:
            yield Said(summary=message.text) if message.from_runtime else Said(user=message.text)


def _earlier_call(call: ToolCall, result: Message) -> Expected:
    assert isinstance(result, ToolResult)
    read: JsonObject = msgspec.json.decode(result.content)
    error = msgspec.convert(read["error"], GivenError) if "error" in read else None
    return Expected(call.name, read_object(call.sendable_arguments).arguments, read.get("result"), error)
