"""Serving below a path of a proxy, which takes that path off each request."""

import re

from starlette.requests import Request

_PATH = re.compile(r"(/[\w.~%@:+-]+)+", re.ASCII)  # never `//host`, which would lead to another site


def path_prefix(request: Request) -> str:
    """Such as "/deck", or empty. It shapes only the answer to this very request, so any caller may give it."""
    prefix = request.headers.get("x-forwarded-prefix", "").rstrip("/")
    return prefix if _PATH.fullmatch(prefix) else ""


def nearest_cookie(request: Request, name: str) -> str:
    """A deck at the host's root may have a cookie of the same name. Browsers send that of the longest path first."""
    for header in request.headers.getlist("cookie"):
        for cookie in header.split(";"):
            found, _, value = cookie.strip().partition("=")
            if found == name:
                return value
    return ""
