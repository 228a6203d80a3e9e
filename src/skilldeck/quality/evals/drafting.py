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
from skilldeck.core.run import Call, View
from skilldeck.core.text import suggest
from skilldeck.engine import keys
from skilldeck.host.history import History
from skilldeck.host.ports import Ports
from skilldeck.host.views import run_view
from skilldeck.quality.evals.case import Case, Expected, GivenError, Said
from skilldeck.quality.evals.case_files import check_case
from skilldeck.quality.evals.matching import ANY, as_expectation
from skilldeck.registry.catalog import Catalogs
from skilldeck.schema.arguments import read_object
from skilldeck.schema.fields import secret_values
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
        raise SkilldeckError(f"Run {run_id} is a direct call, in which no model chose anything.", "Mark an `ask`.")
    if run.status == "running":
        raise Conflict(f"Run {run_id} has not ended.", "Wait for it, resume it or cancel it.")
    if mark == "good" and run.status not in ("done", "paused"):
        raise Conflict(f"Run {run_id} ended as {run.status}, so its calls may be incomplete.", "Correct it instead.")
    if mark == "good" and calls is not None:
        raise SkilldeckError("A good run needs no correction.", "Mark it bad, or leave the calls out.")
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
            case, _ = _case_of(ports, run, None)
            if not cases.knows(case.id, case.question):
                drafts.append(_put(ports.store.database, _stored(run, case, "draft", None, "", "")))
    return drafts


def list_cases(
    database: Database, *, state: State | None = None, user: str | None = None, limit: int = 2**31
) -> list[StoredCase]:
    """Newest first. With no `state`, drafts and confirmed cases."""
    return [msgspec.json.decode(data, type=StoredCase) for data in Cases(database).newest(state, user, limit)]


def get_case(database: Database, case_id: str, *, user: str | None = None) -> StoredCase:
    data = Cases(database).get(case_id)
    stored = msgspec.json.decode(data, type=StoredCase) if data else None
    if stored is None or (user is not None and (stored.user or "") != user):
        raise NotFound(f"There is no case {case_id!r}.", "`skilldeck cases` lists them.")
    return stored


def review_case(
    database: Database, case_id: str, state: Literal["confirmed", "discarded"], *, by: str = "", user: str | None = None
) -> StoredCase:
    stored = get_case(database, case_id, user=user)
    if state == "confirmed" and stored.mark == "bad":
        mend = f"Say what was right: `skilldeck mark {case_id} bad --call 'SKILL {{…}}'`, or `--no-call`."
        raise Conflict(f"Case {case_id} is marked bad, so its calls cannot be the expected ones.", mend)
    return _put(database, replace(stored, state=state, by=by, changed=time.time()))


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
    made = [
        _as_expected(call)
        for call in run_view(ports.store, run, steps).calls
        if keys.is_own_call(call.key) and call.status != "refused" and not KINDS[call.kind].internal
    ]
    calls = made if corrected is None else [_with_recorded_result(call, made) for call in corrected]
    case = Case(spec.request, tuple(calls), spec.id, tuple(_history(messages)), "", spec.only, spec.tags, spec.grants)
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
    return replace(case, request=mask(case.request), history=history, calls=tuple(calls)), mask


def _as_expected(call: Call) -> Expected:
    arguments = {
        name: as_expectation(value) for name, value in call.arguments.items() if call.sources.get(name) != "default"
    }
    if call.error:
        return Expected(call.skill, arguments, error=GivenError(call.error.message, call.error.kind, call.error.hint))
    return Expected(
        call.skill, arguments, call.result if len(to_json(call.result)) <= _KEPT_RESULT_CHARACTERS else None
    )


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
            mend = suggest(name, known) or f"It takes {', '.join(known) or 'nothing'}."
            raise SkilldeckError(f"{call.skill} has no parameter {name!r}.", mend)
    return secret_values(schema, call.arguments or {})


def _masked(call: Expected, mask: Mask) -> Expected:
    error = call.error and replace(call.error, message=mask(call.error.message), hint=mask(call.error.hint))
    return replace(call, arguments=mask(call.arguments), result=mask(call.result, every_key=True), error=error)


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
