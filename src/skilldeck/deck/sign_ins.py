"""Finishing a user's sign-in to an MCP server, and closing the questions that waited for it."""

import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from skilldeck.core.accounts import Accounts
from skilldeck.core.effects import Decision
from skilldeck.core.errors import Conflict, require_extra
from skilldeck.core.masking import Mask
from skilldeck.core.run import View
from skilldeck.kinds.mcp.body import sign_in_name
from skilldeck.store.approvals import StoredQuestion
from skilldeck.store.sign_ins import runs_awaiting_sign_in
from skilldeck.store.store import Store

if TYPE_CHECKING:
    from skilldeck.kinds.mcp.oauth import Begun


class SignedIn(View, frozen=True, kw_only=True):
    """How a sign-in ended. Resume `runs` even if it failed: they then ask again, or tell the model of the refusal."""

    ok: bool
    server: str
    problem: str
    runs: list[str]  # the ids of those that waited for it, and now wait for nothing


class SignIns(NamedTuple):
    store: Store
    accounts: Accounts

    async def begun_by(self, callback_url: str) -> "Begun":
        """Raises `NotFound`."""
        require_extra("mcp", "mcp", "Signing in to an MCP server")
        from skilldeck.kinds.mcp.oauth import begun_by

        return await begun_by(self.accounts, callback_url)

    async def finish(self, callback_url: str, user: str | None) -> SignedIn:
        """Only for the user who was given the link. Or whoever passed a link on would get the account of its reader."""
        begun = await self.begun_by(callback_url)
        from skilldeck.kinds.mcp.oauth import finish, unknown_sign_in

        if begun.user != user:
            raise unknown_sign_in()
        _, ending, problem = await finish(self.accounts, begun, callback_url)
        ok = ending == "signed_in"
        runs = await self.go_on(begun.server, user, approved=ending != "declined", link="" if ok else begun.link)
        return SignedIn(ok=ok, server=begun.server, problem=problem, runs=runs)

    async def go_on(self, server: str, user: str | None, *, approved: bool = True, link: str = "") -> list[str]:
        """Close the user's questions about this server, or only those with one `link`. Gives the runs set free."""
        approvals, set_free = self.store.approvals, []
        for run in await self.store.run(partial(runs_awaiting_sign_in, self.store.database, user)):
            waiting = [each for each in await self.store.run(partial(approvals.of_run, run)) if not each.decision]
            ours = [each for each in waiting if _waits_for(each, server, link)]
            if not ours:
                continue
            with suppress(Conflict):  # they have just been closed elsewhere
                await self.store.run(partial(approvals.decide, ours, Decision(approved, user or ""), Mask()))
                if len(ours) == len(waiting):
                    set_free.append(run)
        return set_free


def _waits_for(asked: StoredQuestion, server: str, link: str) -> bool:
    question = asked.question
    is_about_it = question.reason == "sign_in" and question.name == sign_in_name(server)
    return is_about_it and link in ("", question.link) and not asked.lapse(time.time())
