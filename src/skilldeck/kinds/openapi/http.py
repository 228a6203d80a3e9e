"""HTTP that stays on one host, remembers nothing between callers, and reads only so much."""

from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from skilldeck.kinds.remote import heeds_proxy

_CONNECT_SECONDS = 10
_REDIRECTS = 5


class BrokenRedirect(httpx2.TransportError):
    """The first request was answered, so unlike after a plain connection error, something may have happened."""


def http_client(url: httpx2.URL) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers={"user-agent": "skilldeck"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None),
        trust_env=heeds_proxy(url.scheme, url.host),
    )


async def send_within_origin(client: httpx2.AsyncClient, request: httpx2.Request) -> httpx2.Response:
    """The response, still unread. A redirect to another scheme, host or port is handed back, not followed."""
    response = await client.send(request, stream=True)
    history: list[httpx2.Response] = []
    while (following := response.next_request) and len(history) < _REDIRECTS:
        # A 301 would turn a POST that has not happened into a GET that looks like its success.
        lost = response.status_code == 301 and following.method != response.request.method
        if lost or (following.url.scheme, following.url.netloc) != (request.url.scheme, request.url.netloc):
            break
        await response.aclose()
        history.append(response)
        if "cookie" in request.headers:
            following.headers["cookie"] = request.headers["cookie"]
        try:
            response = await client.send(following, stream=True)
        except httpx2.TransportError as error:
            raise BrokenRedirect(type(error).__name__) from None
    response.history = history
    return response


async def read_at_most(response: httpx2.Response, limit: int) -> bytes | None:
    """None for a body that is longer, once decompressed."""
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limit:
            return None
    return bytes(content)
