"""Signing users in to an MCP server. The SDK's client does the OAuth, and keeps its state in the deck's store."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import parse_qs, urlsplit

import httpx2
import msgspec
from mcp.client.oauth import (
    AuthorizationFailedError,
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
    authorize_in_browser,
)

from skilldeck.core.accounts import Accounts, SignInStore
from skilldeck.core.data import Record, digest, to_json
from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.text import clip, printable
from skilldeck.kinds.mcp.config import Launch, read_launch
from skilldeck.kinds.remote import heeds_proxy

Ending = Literal["signed_in", "declined", "failed"]

_LINK_REUSED_SECONDS = 600  # a third of the time for which the SDK lets it work
_LINK_KNOWN_SECONDS = 30 * 86_400  # so that a late click can still be told from a stranger's
_SESSION = "skilldeck"  # the SDK can tie a sign-in to a browser's session. We tie it to the user.


class Begun(Record, frozen=True):
    """A link that was given to a user."""

    user: str | None
    file: str
    server: str
    host: str
    link: str
    link_key: str  # where the link is kept for other calls to reuse


class Finished(NamedTuple):
    begun: Begun
    ending: Ending
    problem: str = ""


class SignIn:
    """One user at one server."""

    def __init__(self, accounts: Accounts, launch: Launch, user: str | None) -> None:
        accounts.sign_ins.require_key()
        self._accounts = accounts
        self._store = accounts.sign_ins
        self._launch = launch
        self._user = user
        self._user_id = f"user:{user or ''}"

    def auth(self) -> UserAuth:
        """It adds the user's token to each request, and refreshes it. Without one it raises, and never waits."""
        return self._app(self._callback()).auth(self._launch.url, user_id=self._user_id)

    async def link(self, challenge: Challenge | None) -> str:
        """Where to send the user. Calls that need one at about the same time get the same."""
        launch = self._launch
        link_key = f"link/{digest([launch.url, self._accounts.callback, challenge and challenge.scopes])}"
        if link := await self._store.get(self._user, link_key):
            return link
        request = await self.auth().start_authorization(challenge, session_id=_SESSION)
        begun = Begun(self._user, str(launch.file), launch.name, httpx2.URL(launch.url).host, request.url, link_key)
        await self._store.swap(self._user, _key_of(request.state), None, to_json(begun), _LINK_KNOWN_SECONDS)
        await self._store.swap(self._user, link_key, None, request.url, _LINK_REUSED_SECONDS)
        return await self._store.get(self._user, link_key) or request.url

    async def finish(self, callback_url: str) -> None:
        await self._app(self._callback()).finish_authorization(callback_url, user_id=self._user_id, session_id=_SESSION)

    async def in_browser(self, open_url: Callable[[str], Awaitable[object]]) -> None:
        """For a person at this machine. The SDK listens on loopback until their browser comes back."""
        options = self._launch.oauth
        redirect = f"http://127.0.0.1:{options.callback_port}/callback"
        if not options.client_id:
            redirect += "/{issuer_hash}"
        auth = self._app(redirect).auth(self._launch.url, user_id=self._user_id)
        with self._explaining():
            await authorize_in_browser(auth, open_url=open_url)

    async def sign_out(self) -> tuple[bool, bool]:
        """Whether there were tokens, and whether the authorisation server has revoked them too."""
        auth = self.auth()
        with self._explaining():
            had_tokens = await auth.get_tokens() is not None
            return had_tokens, await auth.delete_tokens()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OAuthError as error:
            raise SkilldeckError(f"{self._launch.name}: {explained(error, self._launch)}") from None

    def _callback(self) -> str | None:
        """Each authorisation server gets a path of its own, so that one cannot pass for another."""
        callback = self._accounts.callback
        return callback and f"{callback.rstrip('/')}/{{issuer_hash}}"

    def _app(self, redirect: str | None) -> OAuthApp:
        options, url = self._launch.oauth, httpx2.URL(self._launch.url)
        if options.client_id and not options.issuer:
            fix = 'Add "issuer", the address of the authorisation server that the client is registered with.'
            raise SkilldeckError('Its "oauth" has a "clientId" and no "issuer".', fix, file=self._launch.file)
        try:
            client = None
            if options.client_id:
                secret = options.client_secret or None
                client = RegisteredClient(issuer=options.issuer, client_id=options.client_id, client_secret=secret)
            settings = ServerSettings(
                client=client,
                issuer=options.issuer or None,
                scopes=options.scopes.split() if isinstance(options.scopes, str) else options.scopes,
                redirect_uri=redirect,
                allow_fixed_redirect_uri=client is not None,
            )
        except ValueError as error:
            raise SkilldeckError(f'Its "oauth" cannot be used: {error}.', file=self._launch.file) from None
        return OAuthApp(
            "skilldeck",
            store=_UsersStore(self._store, self._user),
            server_settings={self._launch.url: settings},
            http_client_factory=partial(httpx2.AsyncClient, trust_env=heeds_proxy(url.scheme, url.host)),
        )


async def begun_by(accounts: Accounts, callback_url: str) -> Begun:
    """The sign-in that a browser has come back from."""
    with suppress(ValueError):  # not a URL
        for state in parse_qs(urlsplit(callback_url).query).get("state", ()):
            key = _key_of(state)
            for user in await accounts.sign_ins.users_with(key):
                if stored := await accounts.sign_ins.get(user, key):
                    return msgspec.json.decode(stored, type=Begun)
    raise unknown_sign_in()


def unknown_sign_in() -> NotFound:
    return NotFound("This user has started no such sign-in.", "Pass the whole URL that the browser asked for.")


async def finish(accounts: Accounts, begun: Begun, callback_url: str) -> Finished:
    """Trade the code in the URL for tokens. Any process that shares the store can."""
    launch = read_launch(Path(begun.file), begun.server)
    finished = Finished(begun, "signed_in")
    try:
        await SignIn(accounts, launch, begun.user).finish(callback_url)
    except OAuthError as error:
        declined = isinstance(error, AuthorizationFailedError) and error.reason == "access_denied"
        finished = Finished(begun, "declined" if declined else "failed", explained(error, launch))
    await accounts.sign_ins.swap(begun.user, begun.link_key, begun.link, None, None)  # it works only once
    return finished


def explained(error: OAuthError, launch: Launch) -> str:
    said = f"{clip(printable(launch.wide_mask(str(error))), 300).rstrip('.')}."
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"It takes only clients that are registered by hand. Register one at {error.issuer} with the redirect URI "
            f'{error.redirect_uri}, and give its "issuer", "clientId" and any "clientSecret" under "oauth".'
        )
    if isinstance(error, AuthorizationRequiredError | AuthorizationFailedError | OAuthUnavailableError):
        return said
    return f'Signing in to it failed: {said} If it takes a key instead, put that in its "headers".'


def _key_of(state: str) -> str:
    return f"begun/{digest(state)}"


class _UsersStore:
    """The SDK's `OAuthStore`, which reaches only what one user has."""

    def __init__(self, store: SignInStore, user: str | None) -> None:
        self._store = store
        self._user = user

    async def get(self, key: StoreKey, /) -> str | None:
        return await self._store.get(self._user, str(key))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await self._store.swap(self._user, str(key), expected, value, ttl)
