"""One `tools/call`, from its run's start, through any pause for a person, to its result."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from msgspec.structs import replace

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import Conflict, Failure, NotFound, SkilldeckError
from skilldeck.core.kind_table import strongest_effect
from skilldeck.core.run import Pending, Run
from skilldeck.core.skill import Skill
from skilldeck.host.approvers import Authority
from skilldeck.host.deciding import record_answer, record_decision
from skilldeck.host.specs import RunOptions, call_spec
from skilldeck.host.updates import decided_within
from skilldeck.serve.attendance import Attendance
from skilldeck.serve.live_run import LiveRun
from skilldeck.serve.mcp import approval, tools, user_forms
from skilldeck.serve.mcp.caller import Caller
from skilldeck.serve.mcp.files import content_for_files
from skilldeck.serve.mcp.progress import ProgressReports
from skilldeck.serve.supervisor import Supervisor
from skilldeck.serve.visibility import outside_of
from skilldeck.store.open_calls import OpenCalls

Context = ServerRequestContext[Any, Any]
Answer = types.CallToolResult | types.InputRequiredResult

# One session for all of a user's connections: a write in doubt must still be in doubt after the client reconnects.
SESSION = "mcp"
MAX_TOOLS = 25
HUNG_UP = "skilldeck.mcp_hung_up"  # in an HTTP request's scope: an event that is set when its connection is done with
_KEPT_AFTER_A_QUESTION_SECONDS = 86_400
_KEPT_FOR_A_RETRY_SECONDS = 900
_SIGN_IN_SECONDS = 45  # clients commonly give a call 60
_UNFINISHED = ("paused", "running")
_FORMS = types.ClientCapabilities(elicitation=types.ElicitationCapability(form=types.FormElicitationCapability()))


def is_legacy(context: Context) -> bool:
    return context.protocol_version not in MODERN_PROTOCOL_VERSIONS


@dataclass(frozen=True, slots=True)
class Serving:
    """What is the same for every call to one server."""

    supervisor: Supervisor
    home: Path
    model: str | None = None
    max_tools: int = MAX_TOOLS  # with more skills than this, only the find-and-call pair is listed
    home_option: str = ""  # ends the commands that a model is told of

    def options_for(self, caller: Caller) -> RunOptions:
        return {
            "user": caller.user,
            "session": SESSION,
            "grants": caller.grants,
            "model": self.model,
            "context": caller.context,
        }


class ClientCall:
    """A client can only make the same call again. So until a call's result is handed over, that finds the same run."""

    def __init__(
        self,
        serving: Serving,
        attendance: Attendance,
        context: Context,
        caller: Caller,
        skill: Skill,
        arguments: JsonObject,
    ) -> None:
        self._serving = serving
        self._attendance = attendance
        self._context = context
        self._caller = caller
        self._skill = skill
        self._arguments = arguments
        self._driver = serving.supervisor.driver
        self._store = self._driver.ports.store
        self._open_calls = OpenCalls(self._store.database)
        self._fingerprint = _fingerprint(caller.user, skill.id, arguments, caller.context)
        self._progress = ProgressReports(context.session)
        self._problem = ""  # with the answer that came

    async def answer(self, params: types.CallToolRequestParams) -> Answer:
        if params.request_state:
            earlier_id: str | None = await self._store.run(partial(self._named_run, params.request_state))
        else:
            earlier_id = await self._store.run(self._open_run)
        earlier = await self._driver.load(earlier_id) if earlier_id else None
        if earlier is None:
            run = await self._begin()
        elif await self._take_answers(earlier, params):
            run = await self._go_on(earlier.id)
        else:
            return self._leave_waiting(earlier)

        may_be_open = earlier is not None or run.status == "paused" or self._changes_things()
        while run.status == "paused":
            await self._keep_open(run.id)
            if not all(approval.is_up_to(self._caller, pending) for pending in run.pending):
                return self._leave_waiting(run)
            if not all(map(self._can_ask, run.pending)):
                return self._leave_waiting(run)
            if run.pending and not is_legacy(self._context):
                return _input_required(run)
            if not await self._elicit(run):
                return self._leave_waiting(run)
            run = await self._go_on(run.id)

        if run.status == "running":
            raise Conflict(f"Run {run.id} has not finished yet.")
        result = self._result(run)
        if run.status == "done" and isinstance(run.output, dict | list):
            files = partial(
                content_for_files, outside_of(run).output, self._store.database, run.user, self._serving.home
            )
            result.content += await self._store.run(files)
        result.content += [types.TextContent(text=note) for note in approval.amendments_in(run)]
        if earlier and earlier.status not in _UNFINISHED:
            note = f"This is how run {run.id} ended, which this same call began earlier. Nothing was run again."
            result.content.append(types.TextContent(text=note))
        if may_be_open and not self._has_hung_up():
            await self._store.run(partial(self._open_calls.forget, self._fingerprint, run.id))
        return result

    async def _begin(self) -> Run:
        reference, options = f"{self._skill.id}@{self._skill.version}", self._serving.options_for(self._caller)
        spec = await self._store.run(partial(call_spec, self._driver.ports, reference, self._arguments, options))
        spec = replace(spec, from_model=True)
        if self._changes_things():
            await self._keep_open(spec.id)
        return await self._attend(spec.id, partial(self._serving.supervisor.start, spec))

    async def _go_on(self, run_id: str) -> Run:
        return await self._attend(run_id, partial(self._attendance.rejoin, run_id, self._caller.grants))

    async def _attend(self, run_id: str, set_going: Callable[[], Awaitable[LiveRun | None]]) -> Run:
        """Should the client cancel its request, a write that is under way still ends, and a retry gets its result."""
        with self._attendance.waiting_for(run_id) as audience:
            live = await set_going()
            if "progress_token" in (self._context.meta or {}):
                run = await self._progress.follow(self._attendance.follow(run_id, live, self._caller.grants))
            else:
                run = await self._attendance.ending(run_id, live, self._caller.grants)
            audience.answered = True
        return run

    def _changes_things(self) -> bool:
        return strongest_effect(self._skill) != "read"

    def _has_hung_up(self) -> bool:
        request = self._context.request
        hung_up: asyncio.Event | None = request.scope.get(HUNG_UP) if request else None
        return hung_up is not None and hung_up.is_set()

    async def _keep_open(self, run_id: str) -> None:
        await self._store.run(partial(self._open_calls.keep, self._fingerprint, run_id))

    def _named_run(self, run_id: str) -> str:
        """The state is the client's to forge, so it counts only for this caller's own run of this very call."""
        with suppress(NotFound):
            spec = self._store.runs.get(run_id).spec
            fingerprint = _fingerprint(spec.user, spec.request, spec.arguments, spec.context)
            if spec.session == SESSION and fingerprint == self._fingerprint:
                return run_id
        raise MCPError(types.INVALID_PARAMS, "The request state does not belong to this call.")

    def _open_run(self) -> str | None:
        run_id = self._open_calls.find(self._fingerprint)
        if run_id is None:
            return None
        run = self._store.runs.get(run_id)
        if run.status in _UNFINISHED:
            return run_id
        kept = _KEPT_AFTER_A_QUESTION_SECONDS if self._store.approvals.of_run(run_id) else _KEPT_FOR_A_RETRY_SECONDS
        return run_id if time.time() < run.started + run.duration + kept else None

    async def _take_answers(self, run: Run, params: types.CallToolRequestParams) -> bool:
        """False if a form was dismissed, or did not come back."""
        answers = params.input_responses or {}
        asked = [each for each in run.pending if approval.question_key(run, each) in answers]
        decided = [await self._decide(run, each, answers[approval.question_key(run, each)]) for each in asked]
        if params.request_state and run.pending and not asked:
            return False
        return all(decided)

    async def _elicit(self, run: Run) -> bool:
        """Whether every waiting call got a decision."""
        for pending in run.pending:
            session, asked = self._context.session, _request(pending)
            try:
                if isinstance(asked, types.ElicitRequestURLParams):
                    key = approval.question_key(run, pending)
                    given = await session.elicit_url(asked.message, asked.url, key, self._context.request_id)
                else:
                    given = await session.elicit_form(asked.message, asked.requested_schema, self._context.request_id)
            except MCPError:
                return False
            if not await self._decide(run, pending, given):
                return False
        return True

    def _can_ask(self, pending: Pending) -> bool:
        if pending.question is None:
            return self._caller.may_approve and self._context.session.check_client_capability(_FORMS)
        needed = user_forms.needs(pending)
        return needed is not None and self._context.session.check_client_capability(needed)

    async def _answer(self, run: Run, pending: Pending, given: object) -> bool:
        if not isinstance(given, types.ElicitResult) or given.action == "cancel":
            return False
        if pending.reason == "sign_in" and given.action == "accept":  # so far the user has only agreed to open it
            return await decided_within(self._driver, run.id, _SIGN_IN_SECONDS)
        value = user_forms.answer_in(given, pending)
        try:
            await self._store.run(partial(record_answer, self._store, run.id, value, pending.key, None))
        except Conflict:
            pass  # it has been closed in another way, and that stands
        except SkilldeckError as error:
            self._problem = str(error)
            return False
        return True

    async def _decide(self, run: Run, pending: Pending, given: object) -> bool:
        if pending.question is not None:
            return await self._answer(run, pending, given)
        by = f"{self._caller.name or self._caller.user or 'a person'} (MCP client)"
        decision = approval.decision_in(given, by) if self._caller.may_approve else None
        if decision and not approval.is_up_to(self._caller, pending):
            return False
        if decision:
            authority = Authority(self._caller.grants, may_have_asked=True)
            with suppress(Conflict):  # someone else decided first, and their word stands
                await self._store.run(
                    partial(record_decision, self._store, run.id, decision, pending.key, None, authority)
                )
        return decision is not None

    def _leave_waiting(self, run: Run) -> types.CallToolResult:
        shown, home_option = outside_of(run), self._serving.home_option
        for pending in shown.pending:
            if pending.question is not None:
                return stamped(tools.failure(user_forms.still_waiting(run, pending, home_option, self._problem)), run)
        return stamped(tools.failure(approval.still_waiting(shown, home_option)), run)

    def _result(self, run: Run) -> types.CallToolResult:
        run = outside_of(run)
        if run.status != "done":
            return stamped(tools.failure(run.error or Failure("internal", f"The run is {run.status}.")), run)
        result = tools.success(self._skill, run.output, objects_only=is_legacy(self._context))
        return stamped(result, run)


def _fingerprint(user: str | None, skill_id: str, arguments: object, context: JsonObject) -> str:
    return digest([user, skill_id, arguments, context] if context else [user, skill_id, arguments])


def stamped(result: types.CallToolResult, run: Run) -> types.CallToolResult:
    result.meta = {"skilldeck/run": run.id}
    return result


def _request(pending: Pending) -> types.ElicitRequestFormParams | types.ElicitRequestURLParams:
    return approval.question(pending) if pending.question is None else user_forms.request(pending)


def _input_required(run: Run) -> types.InputRequiredResult:
    requests: types.InputRequests = {
        approval.question_key(run, pending): types.ElicitRequest(params=_request(pending)) for pending in run.pending
    }
    return types.InputRequiredResult(input_requests=requests, request_state=run.id)
