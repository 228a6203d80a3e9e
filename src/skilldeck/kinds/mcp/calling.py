"""One call of a tool: its progress, and the answers by which a server says that it has not acted."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from mcp import Client, MCPError, types
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import Failure, NeedsAnswer, final_failure
from skilldeck.core.masking import Mask
from skilldeck.core.skill import Context, Skill
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.execution.classify import Classified, Fault, classify
from skilldeck.kinds.mcp import asking
from skilldeck.kinds.mcp.body import body_of

_WANTS_THE_USER = (types.MISSING_REQUIRED_CLIENT_CAPABILITY, types.URL_ELICITATION_REQUIRED)
_MOST_ROUNDS = 20
_SECONDS_BETWEEN_ROUNDS = 0.1  # where the server only asks to be called again
_LOST = Failure(
    "outcome_unknown", tr("The tool asked the user in the middle of its work, and that call has been lost since.")
)


async def call_tool(
    client: Client, skill: Skill, arguments: JsonObject, context: Context, mask: Mask
) -> types.CallToolResult:
    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        context.progress(mask(message or ""), progress / total if total else None)

    session, tool = client.session, body_of(skill).tool
    try:
        if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            send = partial(session.call_tool, tool, arguments, progress_callback=on_progress, allow_input_required=True)
            return await _in_rounds(send, context, mask)
        calls, key = asking.open_calls(session), context.idempotency_key
        call = calls.by_key.get(key) if context.answers else None
        if call is None and skill.effect == "write" and asking.has_answered(context):
            raise Classified(Fault(_LOST, "maybe"))
        call = call or asking.OpenCall(calls, key, session.call_tool(tool, arguments, progress_callback=on_progress))
        return await call.result(context, mask)
    except NeedsAnswer as question:
        raise Classified(classify(question, {})) from None
    except MCPError as error:
        if error.code not in _WANTS_THE_USER:
            raise
        raise _wants_the_user(mask(error.message), mask(_link(error.data)), context) from None


async def _in_rounds(
    send: Callable[..., Awaitable[types.CallToolResult | types.InputRequiredResult]], context: Context, mask: Mask
) -> types.CallToolResult:
    """After each answer it begins again, as a skill does. A server's state would not last through a long pause."""
    responses: types.InputResponses = {}
    state = None
    asked = 0
    for _ in range(_MOST_ROUNDS):
        result = await send(input_responses=responses or None, request_state=state)
        if isinstance(result, types.CallToolResult):
            return result
        responses, state = {}, result.request_state
        for key, request in (result.input_requests or {}).items():
            if not isinstance(request, types.ElicitRequest):
                raise _has_not_acted(request.method)
            responses[key] = asking.response_to(request.params, str(asked), context, mask)
            asked += 1
        if not responses:
            await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)
    raise Classified(Fault(Failure("transient", tr("The tool gave no result in {limit} rounds.", limit=_MOST_ROUNDS))))


def _link(data: object) -> str:
    """Where the user is to go first."""
    match data:
        case {"elicitations": [{"url": str(url)}, *_]}:
            return url
    return ""


def _wants_the_user(said: str, link: str, context: Context) -> Classified:
    name = "link:" + digest([said])
    if not link or context.answers.get(name) is False:
        return _has_not_acted(said)
    return Classified(classify(asking.visit(name, clip(said, 2000), link), {}))


def _has_not_acted(said: str) -> Classified:
    message = tr(
        "The tool did not run, as its server first needs something that this client cannot give: {said}", said=said
    )
    return Classified(Fault(final_failure("permission", clip(message, 2000)), "no"))
