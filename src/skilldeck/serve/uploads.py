"""Files in a request's body, as data: URLs. They have a limit of their own, beside `max_request_bytes`."""

import re

from starlette.requests import Request

from skilldeck.core import limits
from skilldeck.core.translatable import tr
from skilldeck.serve.refusals import Refusal

UPLOAD_BYTES = limits.ATTACHMENT_BYTES * 7 // 5  # base64 adds a third

_TAKES_FILES = re.compile(r"/v1/(runs|chat/completions|skills/.+/calls|sessions/.+/messages)")
_DATA_URL = re.compile(rb'"data:[^",]{0,200};base64,[^"]*+')


def takes_files(request: Request) -> bool:
    return request.method == "POST" and bool(_TAKES_FILES.fullmatch(request.scope["path"]))


def too_long(most: int) -> Refusal:
    return Refusal(
        413, tr("The body is over {most:,} bytes.", most=most), tr("Send less, or raise `max_request_bytes`.")
    )


def too_long_with_files(most: int) -> Refusal:
    cause = tr(
        "The body is over {most:,} bytes of text and {upload_bytes:,} bytes of encoded files.",
        most=most,
        upload_bytes=UPLOAD_BYTES,
    )
    return Refusal(413, cause, tr("Send fewer files, or smaller ones."))


async def body_within(request: Request, most: int) -> bytes:
    """Raises if what it holds besides files is over `most` bytes."""
    content = await request.body()
    if len(content) > most:
        in_files = sum(found.end() - found.start() for found in _DATA_URL.finditer(content))
        if len(content) - in_files > most:
            raise too_long(most)
    return content
