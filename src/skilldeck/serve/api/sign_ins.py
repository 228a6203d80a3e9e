"""Finishing a sign-in to an MCP server, for a backend that knows whose browser has come back."""

from typing import Annotated

import msgspec

from skilldeck.deck.sign_ins import SignedIn
from skilldeck.serve.api.routing import Caller, OnBehalf, Routes, TheService

route = Routes("sign-ins")


class SignInRequest(OnBehalf, frozen=True, kw_only=True):
    """`url` is the one that the user's browser asked for on its return, with its query."""

    url: Annotated[str, msgspec.Meta(min_length=1, max_length=16_000)]


@route("POST", "/sign-ins", "call")
async def finish_sign_in(service: TheService, token: Caller, body: SignInRequest) -> SignedIn:
    """Finish the sign-in that a run of this user waits for. The run then goes on by itself."""
    return await service.sign_ins.finish(body.url, token.user)
