"""Where a browser comes back from signing in to an MCP server. Its person need have no token of this service."""

from fastapi import APIRouter, Request, Response

from skilldeck.core.errors import NotFound
from skilldeck.core.translatable import tr
from skilldeck.serve.api.routing import TheService
from skilldeck.serve.console.rendering import page
from skilldeck.serve.gate import OAUTH_CALLBACK, token_of
from skilldeck.serve.refusals import Refusal
from skilldeck.serve.service import Service

router = APIRouter()


@router.api_route(OAUTH_CALLBACK + "/{issuer}", methods=["GET", "POST"])
async def come_back(request: Request, service: TheService) -> Response:
    """A link can be passed on, so anyone not known to be its user is first shown whom their account would serve."""
    url = _as_the_browser_has_it(request, service)
    try:
        begun = await service.sign_ins.begun_by(url)
    except NotFound:
        raise Refusal(404, tr("This sign-in is unknown, or too old."), tr("Ask again, to get a new link.")) from None
    token = token_of(request)
    is_its_user = token is not None and token.user == begun.user
    has_declined = "error" in request.query_params
    if request.method == "GET" and not is_its_user and not has_declined:
        return page(request, "connect", token=None, begun=begun, result=None)
    if request.method == "POST" and request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise Refusal(403, tr("The request did not come from this server's own page."))
    result = await service.sign_ins.finish(url, begun.user)
    return page(request, "connect", token=None, begun=begun, result=result)


def _as_the_browser_has_it(request: Request, service: Service) -> str:
    """A proxy may have changed the host and the path."""
    callback = (service.sign_ins.accounts.callback or "").rstrip("/")
    return f"{callback}/{request.path_params['issuer']}?{request.url.query}"
