"""Asking the servers of a file for their tools, with one user's credentials where a server wants some."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, NamedTuple

from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.types import Tool

from skilldeck.core.accounts import Accounts, credential_text
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Context
from skilldeck.kinds.mcp.config import Launch, launch_of
from skilldeck.kinds.mcp.connection import Connection, Unreachable
from skilldeck.kinds.mcp.oauth import SignIn, explained
from skilldeck.kinds.mcp.oauth_failures import login_command

_STARTED_AT_ONCE = 4


class Listing(NamedTuple):
    launch: Launch
    tools: list[Tool]
    unreadable: set[str]  # the names of tools
    instructions: str


async def list_all(
    path: Path, entries: dict[str, Any], accounts: Accounts | None, user: str | None
) -> list[Listing | str]:
    """For each server its tools, or what went wrong."""
    turn = asyncio.Semaphore(_STARTED_AT_ONCE)

    async def listing(name: str) -> Listing | str:
        async with turn, AsyncExitStack() as stack:
            try:
                needed = launch_of(path, name, entries[name]).dependencies
                supplied, lacks = await _supply(needed, accounts, user, stack)
                launch = launch_of(path, name, entries[name], supplied)
                return await _list_as(launch, accounts, user)
            except SkilldeckError as error:
                return str(error)
            except Unreachable as error:
                ending = [f"Its stderr ends: {error.stderr}"] if error.stderr else []
                return " ".join([str(error), *lacks, *ending])

    return await asyncio.gather(*map(listing, entries))


async def _supply(
    names: tuple[str, ...], accounts: Accounts | None, user: str | None, stack: AsyncExitStack
) -> tuple[dict[str, str], list[str]]:
    """The values that can be had, and why the others cannot. Many servers list their tools without them."""
    supplied, lacks = {}, []
    for name in names:
        if accounts is None or name not in accounts.dependencies:
            lacks.append(f"The dependency {name} is not provided. Provide it before adding the server.")
            continue
        try:
            opened = await accounts.dependencies.open([name], Context(user_id=user), stack)
            value, why = credential_text(opened[name], name), ""
        except Exception as error:  # the application's own code, whose message may hold a secret
            value, why = "", f" ({type(error).__name__})"
        if value:
            supplied[name] = value
        else:
            lacks.append(f"The dependency {name} gave no credential{why}. Name a user who has one, with --user.")
    return supplied, lacks


async def _list_as(launch: Launch, accounts: Accounts | None, user: str | None) -> Listing:
    try:
        if not launch.signs_in:
            return await _list(Connection(launch))
    except AuthorizationRequiredError:
        pass
    if accounts is None:
        raise SkilldeckError("It lists its tools only for a user who has signed in.", "Use `skilldeck add` for it.")
    try:
        return await _list(Connection(launch, SignIn(accounts, launch, user).auth()))
    except AuthorizationRequiredError:
        command = login_command(launch, user, with_file=True)
        raise SkilldeckError("It needs you to sign in.", f"Run `{command}`, and add it again.") from None
    except OAuthError as error:
        raise SkilldeckError(explained(error, launch)) from None


async def _list(connection: Connection) -> Listing:
    try:
        tools: dict[str, Tool] = {}
        async for tool in connection.tools():
            tools.setdefault(tool.name, tool)
        instructions = (await connection.client()).instructions or ""
        in_order = [tools[each] for each in sorted(tools)]
        return Listing(connection.launch, in_order, connection.unreadable_tools, instructions)
    finally:
        await connection.close()
