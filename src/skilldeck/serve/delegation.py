"""The right `delegate`: a backend's one token acts for the user that a request names, within the token's own grants."""

from collections.abc import Sequence
from functools import partial
from urllib.parse import unquote

from msgspec.structs import replace
from starlette.requests import Request

from skilldeck.core.data import JsonObject
from skilldeck.core.translatable import tr
from skilldeck.host.specs import identifier
from skilldeck.serve.refusals import Refusal
from skilldeck.serve.service import Service
from skilldeck.store.tokens import Token

USER_HEADER = "Skilldeck-User"
GRANTS_HEADER = "Skilldeck-Grants"

_NOT_A_BACKEND = tr("Ask an administrator for a token with the right `delegate`.")


async def as_named_in_headers(service: Service, token: Token, request: Request) -> Token:
    """Both headers are percent-encoded, since a header cannot hold Chinese."""
    user, grants = request.headers.get(USER_HEADER), request.headers.get(GRANTS_HEADER)
    if user is not None:
        request.state.names_its_user = True
        token = await acting_for(service, token, _decoded(user, USER_HEADER))
    if grants is not None:
        token = _narrowed(token, [_decoded(each.strip(), GRANTS_HEADER) for each in grants.split(",") if each.strip()])
    return token


async def as_named_in_request(
    service: Service, request: Request, user: str | None, grants: Sequence[str] | None = None
) -> Token:
    """The request's token, for the `user` and the `grants` of its body or query, and for the run in its path."""
    token: Token = request.state.token
    is_named = getattr(request.state, "names_its_user", False)
    if user is not None and user != token.user:
        if is_named:
            raise Refusal(
                400,
                tr("The request names another user than its {user_header} header does.", user_header=USER_HEADER),
                tr("Name one."),
            )
        token, is_named = await acting_for(service, token, user), True
    run_id = request.path_params.get("run_id")
    if run_id and "delegate" in token.rights and not token.is_admin:
        token = await _for_its_run(service, token, run_id, is_named=is_named)
    return token if grants is None else _narrowed(token, grants)


async def acting_for(service: Service, token: Token, user: str) -> Token:
    """The user gets none of the backend's other rights, so nobody approves their own refund through it."""
    if "delegate" not in token.rights:
        raise Refusal(403, tr("This token cannot act for another user."), _NOT_A_BACKEND)
    is_other = identifier(user, "user") != token.user
    # Their runs and conversations hold what those rights have let them see.
    if is_other and await service.store.run(partial(service.tokens.is_staff, user)):
        cause = tr("{user!r} is an administrator or an approver here, so no other token can act for them.", user=user)
        raise Refusal(403, cause, tr("Give customers ids that differ from the staff's."))
    return replace(token, user=user, rights=["call", "delegate"])


def trusted_context(token: Token, context: JsonObject | None) -> JsonObject | None:
    """Skills and checks take `ctx.values` for the application's word, so a user cannot give their own."""
    if context and not token.is_admin and "delegate" not in token.rights:
        raise Refusal(403, tr("Only the application's backend can give `context`."), _NOT_A_BACKEND)
    return context


async def _for_its_run(service: Service, token: Token, run_id: str, *, is_named: bool) -> Token:
    """A run's address needs no user beside it. Going on with the run never widens the grants that it was given."""
    spec = (await service.store.run(partial(service.store.runs.get, run_id, token.user if is_named else None))).spec
    if spec.user is None:
        return token
    if not is_named and spec.user != token.user:
        if await service.store.run(partial(service.tokens.is_staff, spec.user)):
            return token
        token = await acting_for(service, token, spec.user)
    return replace(token, grants=[grant for grant in token.grants if grant in spec.grants])


def _narrowed(token: Token, grants: Sequence[str]) -> Token:
    for grant in grants:
        if grant not in token.grants:
            raise Refusal(
                403, tr("This token lacks the grant {grant!r:.200}.", grant=grant), tr("Name only grants that it has.")
            )
    return replace(token, grants=list(dict.fromkeys(grants)))


def _decoded(value: str, header: str) -> str:
    try:
        if value.isascii():
            return unquote(value, errors="strict")
    except UnicodeDecodeError:
        pass
    raise Refusal(
        400, tr("The header {header} is not percent-encoded UTF-8.", header=header), tr("Encode it as in a URL.")
    )
