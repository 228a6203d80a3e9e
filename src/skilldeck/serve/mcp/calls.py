"""One `tools/call`, from its run's start, through any pause for a person, to its result."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import Conflict, Failure, NotFound
from skilldeck.core.run import Pending, Run
from skilldeck.core.skill import Skill
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import driver_of, runtime_of
from skilldeck.serve.mcp import approval, tools
from skilldeck.serve.mcp.caller import Caller
from skilldeck.store.uncollected import Uncollected

Context = ServerRequestContext[Any, Any]
Answer = types.CallToolResult | types.InputRequiredResult

# One session for all of a user's connections: a write in doubt must still be in doubt after the client reconnects.
SESSION = "mcp"
MAX_TOOLS = 25
_COLLECT_SECONDS = 86_400
_UNFINISHED = ("paused", "running")
_FORMS = types.ClientCapabilities(elicitation=types.ElicitationCapability(form=types.FormElicitationCapability()))


def is_legacy(context: Context) -> bool:
    return context.protocol_version not in MODERN_PROTOCOL_VERSIONS


@dataclass(frozen=True, slots=True)
class Serving:
    """What is the same for every call to one server."""

    model: str | None = None
    max_tools: int = MAX_TOOLS  # with more skills than this, only the find-and-call pair is listed
    home_option: str = ""  # ends the commands that a model is told of
    on_run: Callable[[Run], None] | None = None  # hears of each run that a call drives to its end


class ToolCall:
    def __init__(
        self, deck: Deck, serving: Serving, context: Context, caller: Caller, skill: Skill, arguments: JsonObject
    ) -> None:
        self._deck = deck
        self._context = context
        self._caller = caller
        self._skill = skill
        self._arguments = arguments
        self._serving = serving
        self._uncollected = Uncollected(runtime_of(deck).database)
        self._fingerprint = digest([caller.user, skill.id, arguments])

    async def answer(self, params: types.CallToolRequestParams) -> Answer:
        earlier = self._named_run(params.request_state) if params.request_state else self._uncollected_run()
        if earlier is None:
            run = await self._deck.aio.call(
                f"{self._skill.id}@{self._skill.version}",
                self._arguments,
                user=self._caller.user,
                session=SESSION,
                grants=self._caller.grants,
                model=self._serving.model,
            )
            self._report(run)
        else:
            answers = params.input_responses or {}
            asked = [each for each in earlier.pending if approval.question_key(earlier, each) in answers]
            decided = [self._decide(earlier, each, answers[approval.question_key(earlier, each)]) for each in asked]
            if not all(decided) or (params.request_state and earlier.pending and not asked):
                return self._leave_waiting(earlier)
            run = await self._go_on(earlier)

        has_paused = earlier is not None or run.status == "paused"
        while run.status == "paused":
            if not (self._caller.may_approve and self._context.session.check_client_capability(_FORMS)):
                return self._leave_waiting(run)
            if run.pending and not is_legacy(self._context):
                return _input_required(run)
            if not await self._elicit(run):
                return self._leave_waiting(run)
            run = await self._go_on(run)

        if run.status == "running":
            self._uncollected.keep(self._fingerprint, run.id)
            raise Conflict(f"Run {run.id} has not finished yet.")
        result = self._result(run)
        if has_paused:
            self._uncollected.forget(self._fingerprint, run.id)
        if earlier and earlier.status not in _UNFINISHED:
            note = f"This is how run {run.id} ended, which waited for a person. Nothing was run again."
            result.content.append(types.TextContent(text=note))
        return result

    def _named_run(self, run_id: str) -> Run:
        """The state is the client's to forge, so it counts only for this caller's own run of this very call."""
        with suppress(NotFound):
            spec = runtime_of(self._deck).store.runs.get(run_id if run_id.isalnum() else "").spec
            if spec.session == SESSION and digest([spec.user, spec.request, spec.arguments]) == self._fingerprint:
                return self._deck.trace(run_id)
        raise MCPError(types.INVALID_PARAMS, "The request state does not belong to this call.")

    def _uncollected_run(self) -> Run | None:
        run_id = self._uncollected.find(self._fingerprint)
        run = self._deck.trace(run_id) if run_id else None
        if run and run.status not in _UNFINISHED and run.started + run.duration < time.time() - _COLLECT_SECONDS:
            self._uncollected.forget(self._fingerprint, run.id)
            return None
        return run

    async def _elicit(self, run: Run) -> bool:
        """Whether every waiting call got a decision."""
        self._uncollected.keep(self._fingerprint, run.id)  # the client may give up while the form is open
        for pending in run.pending:
            form = approval.question(pending)
            try:
                given = await self._context.session.elicit_form(
                    form.message, form.requested_schema, self._context.request_id
                )
            except MCPError:
                return False
            if not self._decide(run, pending, given):
                return False
        return True

    def _decide(self, run: Run, pending: Pending, given: object) -> bool:
        by = f"{self._caller.name or self._caller.user or 'a person'} (MCP client)"
        decision = approval.decision_in(given, by) if self._caller.may_approve else None
        if decision:
            with suppress(Conflict):  # someone else decided first, and their word stands
                driver_of(self._deck).decide(run.id, decision, call=pending.key)
        return decision is not None

    async def _go_on(self, run: Run) -> Run:
        if runtime_of(self._deck).store.runs.get(run.id).status in _UNFINISHED:
            self._uncollected.keep(self._fingerprint, run.id)  # it may be running elsewhere, or this answer get lost
            self._report(run := await self._deck.aio.resume(run.id, grants=self._caller.grants))
            return run
        return self._deck.trace(run.id)  # resuming would revive a run that a person has cancelled

    def _report(self, run: Run) -> None:
        if self._serving.on_run and run.status not in _UNFINISHED:
            self._serving.on_run(run)

    def _leave_waiting(self, run: Run) -> types.CallToolResult:
        self._uncollected.keep(self._fingerprint, run.id)
        return _stamped(tools.failure(approval.still_waiting(run, self._serving.home_option)), run)

    def _result(self, run: Run) -> types.CallToolResult:
        if run.status != "done":
            return _stamped(tools.failure(run.error or Failure("internal", f"The run is {run.status}.")), run)
        result = tools.success(self._skill, run.output, objects_only=is_legacy(self._context))
        result.content += tools.media_in(run.output, runtime_of(self._deck).project.home)
        return _stamped(result, run)


def _input_required(run: Run) -> types.InputRequiredResult:
    requests: types.InputRequests = {
        approval.question_key(run, pending): types.ElicitRequest(params=approval.question(pending))
        for pending in run.pending
    }
    return types.InputRequiredResult(input_requests=requests, request_state=run.id)


def _stamped(result: types.CallToolResult, run: Run) -> types.CallToolResult:
    result.meta = {"skilldeck/run": run.id}
    return result
