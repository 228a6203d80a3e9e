"""One call of a tool: its progress, and the answers by which a server says that it has not acted."""

from mcp import Client, MCPError, types

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import final_failure
from skilldeck.core.masking import Mask
from skilldeck.core.skill import Context
from skilldeck.core.text import clip
from skilldeck.execution.classify import Classified, Fault

_WANTS_THE_USER = (types.MISSING_REQUIRED_CLIENT_CAPABILITY, types.URL_ELICITATION_REQUIRED)


async def call_tool(
    client: Client, tool: str, arguments: JsonObject, context: Context, mask: Mask
) -> types.CallToolResult:
    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        context.progress(mask(message or ""), progress / total if total else None)

    try:
        result = await client.session.call_tool(
            tool, arguments, progress_callback=on_progress, allow_input_required=True
        )
    except MCPError as error:
        if error.code not in _WANTS_THE_USER:
            raise
        raise _has_not_acted(mask(" ".join([error.message, *_links(error.data)]))) from None
    if isinstance(result, types.CallToolResult):
        return result
    if result.input_requests:
        questions = (getattr(request.params, "message", "") for request in result.input_requests.values())
        raise _has_not_acted(mask(" ".join(questions)))
    # It only asks to be called again.
    return await client.call_tool(tool, arguments, progress_callback=on_progress, request_state=result.request_state)


def _links(data: object) -> list[str]:
    """Where the user is to sign in."""
    match data:
        case {"elicitations": list(requests)}:
            return [str(each["url"]) for each in requests if isinstance(each, dict) and "url" in each]
    return []


def _has_not_acted(said: str) -> Classified:
    message = f"The tool did not run, as its server first needs something that this client cannot give: {said}"
    return Classified(Fault(final_failure("permission", clip(message, 2000)), "no"))
