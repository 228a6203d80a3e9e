"""What becomes of a call that OAuth has stopped: a pause with a link, or a failure. Either way nothing has happened."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from mcp.client.oauth import AuthorizationRequiredError, OAuthError, OAuthUnavailableError

from skilldeck.core.accounts import Accounts
from skilldeck.core.errors import Failure, NeedsAnswer, PermissionDenied, TransientError
from skilldeck.core.question import Question
from skilldeck.core.translatable import tr
from skilldeck.execution.classify import Classified, Fault
from skilldeck.kinds.mcp.body import sign_in_name
from skilldeck.kinds.mcp.config import Launch, read_launch
from skilldeck.kinds.mcp.oauth import SignIn, explained
from skilldeck.kinds.mcp.pool import Route


async def raise_for(error: OAuthError, accounts: Accounts, route: Route, supplied: Mapping[str, str]) -> NoReturn:
    launch = read_launch(Path(route.file), route.server, supplied)
    if not isinstance(error, AuthorizationRequiredError):
        raise _signal(error, launch) from None
    if accounts.callback is None:
        message = tr(
            "The user has not signed in to the MCP server {server!r}, or must do so again.", server=launch.name
        )
        advice = tr(
            "Run `{command}`. A service can ask its users, with `oauth_callback` set.",
            command=login_command(launch, route.user),
        )
        hint = tr("Do not call it again. Tell the user. {advice}", advice=advice)
        raise Classified(Fault(Failure("permission", message, hint, advice=advice), "no")) from None
    try:
        link = await SignIn(accounts, launch, route.user).link(error.challenge)
    except OAuthError as later:
        raise _signal(later, launch) from None
    raise NeedsAnswer(Question("sign_in", name=sign_in_name(launch.name), link=link)) from None


def login_command(launch: Launch, user: str | None, *, with_file: bool = False) -> str:
    words = ["skilldeck", "login", launch.name]
    if with_file:
        words += ["--file", str(launch.file)]
    if user:
        words += ["--user", user]
    return shlex.join(words)


def _signal(error: OAuthError, launch: Launch) -> Exception:
    message = tr(
        "The MCP server {server!r} cannot be used. {error}", server=launch.name, error=explained(error, launch)
    )
    if isinstance(error, OAuthUnavailableError):
        return TransientError(message, retry_after=error.retry_after)
    return PermissionDenied(message)
