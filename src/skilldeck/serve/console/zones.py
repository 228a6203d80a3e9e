"""The viewer's time zone, which `static/zone.js` puts in a cookie."""

from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from starlette.requests import Request


def viewer_zone(request: Request) -> tzinfo:
    try:
        return ZoneInfo(request.cookies.get("zone", "UTC"))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC
