"""Access tokens of the client-credentials flow, fetched by Authlib. They are kept in memory, on one event loop."""

import asyncio
import time
from collections import OrderedDict
from typing import Any

import httpx2

from skilldeck.core.errors import PermissionDenied, SkilldeckError, TransientError, require_extra
from skilldeck.core.text import clip, printable
from skilldeck.core.translatable import message_of, tr
from skilldeck.kinds.openapi.credentials import OAuthClient
from skilldeck.kinds.remote import heeds_proxy

_MOST_KEPT = 1024
_FETCH_SECONDS = 10
_RENEW_EARLY_SECONDS = 30
_WAYS_TO_SEND_A_SECRET = ("client_secret_basic", "client_secret_post")  # servers differ, and descriptions do not say


class _Kept:
    def __init__(self) -> None:
        self.fetching = asyncio.Lock()  # so that calls made together share one request
        self.token = ""
        self.renew_at: float | None = None

    def is_good(self) -> bool:
        return bool(self.token) and (self.renew_at is None or time.monotonic() < self.renew_at)


class Tokens:
    def __init__(self) -> None:
        self._kept: OrderedDict[OAuthClient, _Kept] = OrderedDict()  # the last used is at the end

    async def of(self, client: OAuthClient, *, rejected: str = "") -> str:
        """Raises a signal that says that nothing has happened. `rejected` is a token that the service has refused."""
        kept = self._kept.setdefault(client, _Kept())
        self._kept.move_to_end(client)
        if len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        async with kept.fetching:
            if not kept.is_good() or kept.token == rejected:
                kept.token, lifetime = await _fetch(client)
                kept.renew_at = None
                if lifetime is not None:
                    kept.renew_at = time.monotonic() + max(lifetime - _RENEW_EARLY_SECONDS, lifetime / 2)
            return kept.token


async def _fetch(client: OAuthClient) -> tuple[str, float | None]:
    """A token, and for how many seconds it is good."""
    try:
        require_extra("oauth", "authlib", "The client-credentials flow")
    except SkilldeckError as error:
        raise PermissionDenied(message_of(error)) from None
    for way in _WAYS_TO_SEND_A_SECRET:
        try:
            token = await _request(client, way)
        except _Refused as refusal:
            said = clip(printable(str(refusal).replace(client.client_secret, "***")), 100)
        else:
            expires_at = token.get("expires_at")
            return token["access_token"], expires_at - time.time() if isinstance(expires_at, int) else None
    raise PermissionDenied(
        tr("Nothing was sent: the authorisation server gave no access token ({said}).", said=said),
        tr("Do not call it again. Tell the user to check the client's id, secret and scopes."),
    )


class _Refused(Exception):
    pass


async def _request(client: OAuthClient, way: Any) -> dict[str, Any]:
    from authlib.common.errors import AuthlibBaseError
    from authlib.integrations.httpx_client import AsyncOAuth2Client

    try:
        url = httpx2.URL(client.token_url)
        async with AsyncOAuth2Client(
            client.client_id,
            client.client_secret,
            token_endpoint_auth_method=way,
            scope=" ".join(client.scopes) or None,
            timeout=_FETCH_SECONDS,
            trust_env=heeds_proxy(url.scheme, url.host),
            event_hooks={"response": [_raise_if_down]},
        ) as session:
            token = await session.fetch_token(client.token_url, grant_type="client_credentials")
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
        raise _Refused(tr("its address is not a whole http(s) URL")) from None
    except httpx2.HTTPStatusError as error:
        raise _Refused(f"HTTP {error.response.status_code}") from None
    except httpx2.HTTPError as error:
        raise TransientError(
            tr("The authorisation server cannot be reached ({type}).", type=type(error).__name__)
        ) from None
    except AuthlibBaseError as error:
        raise _Refused(error.error) from None
    except (ValueError, TypeError):
        raise _Refused(tr("its answer is not one of OAuth")) from None
    access_token = token.get("access_token")
    if not access_token or not isinstance(access_token, str) or not access_token.isprintable():
        raise _Refused(tr("its answer holds none"))
    return token


async def _raise_if_down(response: httpx2.Response) -> None:
    if response.is_server_error or response.status_code in (408, 429):
        raise TransientError(
            tr("The authorisation server answered HTTP {status_code}.", status_code=response.status_code)
        )
