"""Trading a sign-in link or a token for the console's cookie."""

from fastapi import APIRouter, Request, Response

from skilldeck.core.translatable import tr
from skilldeck.serve.api.routing import Body, Caller, TheService, decode
from skilldeck.serve.console.rendering import page
from skilldeck.serve.gate import SIGN_IN, cookie_name
from skilldeck.serve.refusals import Refusal, json_response
from skilldeck.store.tokens import SESSION_SECONDS

router = APIRouter()


class _SignIn(Body, frozen=True, kw_only=True):
    secret: str


@router.get(SIGN_IN)
def sign_in_page(request: Request) -> Response:
    return page(request, "signin")


@router.post(SIGN_IN)
async def sign_in(request: Request, service: TheService) -> Response:
    # Another site's page cannot send this type without asking first, so it cannot sign a visitor in as someone else.
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise Refusal(415, tr("The body must be JSON."))
    secret = decode(await request.body(), _SignIn).secret.strip()
    session = await service.health.promptly(lambda: service.tokens.sign_in(secret))
    if session is None:
        raise Refusal(401, tr("This token or link is unknown, used, expired or revoked."))
    response = json_response({"user": session.user})
    secure = request.url.scheme == "https"
    # With no path, the browser keeps the cookie to the console's own folder, and other apps on the host never see it.
    response.set_cookie(cookie_name(request), session.secret, SESSION_SECONDS, path=None, httponly=True, secure=secure)
    return response


@router.post("/signout")
def sign_out(request: Request, service: TheService, token: Caller) -> Response:
    if token.kind == "console":
        service.tokens.revoke(token.id, actor=token.user)
    response = json_response({})
    response.set_cookie(cookie_name(request), "", max_age=0, path=None)
    return response
