"""`chat`: a streaming conversation in one session."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, cast

from skilldeck.cli.command import Cli, command
from skilldeck.cli.following import Follower
from skilldeck.cli.output import say
from skilldeck.cli.reloading import reloader, reloads
from skilldeck.cli.running import add_drafts, begins_runs, limits_the_hand, takes_instructions
from skilldeck.deck.inside import driver_of
from skilldeck.host.specs import AskOptions, ask_spec

_GOODBYES = ("/exit", "/quit", "exit", "quit", "退出")
_HELP = ("/help", "/?", "/帮助")


@command()
@takes_instructions
@limits_the_hand
@begins_runs
@reloads
def chat(
    cli: Cli, drafts: tuple[str, ...], skills: tuple[str, ...], session: str | None, reload: bool, **options: Any
) -> None:
    """Chat with a model that can call skills.

    Ctrl-C stops an answer. Ctrl-D or /exit leaves. With --json, the runs are printed at the end.
    """
    refresh = reloader(cli, drafts) if reload else None
    if not reload:
        add_drafts(cli, drafts)
    session = session or f"chat-{os.urandom(3).hex()}"
    ask_options = cast(AskOptions, options | {"skills": skills or None, "session": session})
    cli.runtime.models.open(options["model"] or cli.runtime.settings.model)  # fail before anything is typed
    say((f"Ctrl-D leaves. To come back: skilldeck chat --session {session}", "dim"), err=True)
    runs = []
    for request in _requests():
        if refresh:
            refresh()
        follower = Follower(cli, stream_text=True, in_chat=True)
        run = follower.follow(
            partial(driver_of(cli.deck).start, ask_spec(cli.runtime.ports, request, ask_options), None)
        )
        follower.conclude(run)
        runs.append(run.to_dict())
    cli.result(runs, lambda: None)


def _requests() -> Iterator[str]:
    at_terminal = sys.stdin.isatty()
    if at_terminal:
        with suppress(ImportError):
            importlib.import_module("readline")  # gives `input` line editing and history
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input("> " if at_terminal else "").strip()) not in _GOODBYES:
            if line in _HELP:
                say("Type a request. Ctrl-C stops an answer, and Ctrl-D or /exit leaves.", err=True)
            elif line:
                yield line
