"""Showing a run as it happens, and asking for approvals at a terminal."""

import shlex
import sys
from collections.abc import Callable, Coroutine
from contextlib import closing
from functools import partial
from typing import Any

import click
import msgspec

from skilldeck.cli.command import FAILED, INTERRUPTED, PAUSED, Cli
from skilldeck.cli.output import say, warn
from skilldeck.cli.trace import call_line, outcome_line, pending_line
from skilldeck.core.data import to_json
from skilldeck.core.run import Event, Pending, Run
from skilldeck.core.text import clip
from skilldeck.deck.inside import driver_of, events_sync
from skilldeck.engine import keys
from skilldeck.host.driver import Emit

Drive = Callable[[Emit], Coroutine[Any, Any, Run]]

_ANSWERS = {"y": True, "yes": True, "是": True, "n": False, "no": False, "否": False, "": False}
_EXIT_CODES = {"done": 0, "paused": PAUSED}
_SHOWN_OF_EXCEPTION = 300


class Follower:
    """Calls and warnings go to stderr, and the answer to stdout."""

    def __init__(self, cli: Cli, *, stream_text: bool) -> None:
        self._cli = cli
        self._stream_text = stream_text and not cli.as_json
        self._run_id: str | None = None
        self._line = ""  # the text of the current reply, as far as it is printed
        self._latest_call = ""
        self.interrupted = False

    def follow(self, drive: Drive) -> Run:
        """To the end, through any approvals that can be given here. Ctrl-C gives the cancelled run."""
        deck = self._cli.deck
        can_ask = sys.stdin.isatty() and sys.stderr.isatty() and not self._cli.as_json
        try:
            run = self._watch(drive)
            while run.pending and can_ask and not any(map(_is_for_others, run.pending)):
                for pending in run.pending:
                    _show_question(pending)
                    decide = deck.approve if _agrees() else deck.deny
                    decide(run.id, by=self._cli.actor, call=pending.key)
                run = self._watch(partial(driver_of(deck).resume, run.id))
        except (KeyboardInterrupt, click.Abort):
            if self._run_id is None:
                raise KeyboardInterrupt from None
            self.interrupted = True
            run = deck.cancel(self._run_id, user=deck.trace(self._run_id).user or "")
        return run

    def conclude(self, run: Run) -> None:
        """Print the answer unless it has been streamed, and what the user must know or do."""
        self._show_output(run)
        if run.stop_reason == "handed_off":
            say("A person has taken this session over, so no model answered.", err=True)
        for file in run.files:
            whose = f" --user {shlex.quote(run.user)}" if run.user else ""
            say(f"`skilldeck file {file.reference}{whose}` saves {file.name}.", err=True)
        # A warning such as a missing grant comes last, where it cannot be missed beside the answer.
        for warning in run.warnings:
            warn(warning)
        if run.status in ("cancelled", "limit"):
            _warn_of_stopped_writes(run)
        if run.error:
            say((f"{run.status}: ", "red"), f"{run.error.message} {run.error.for_people}".strip(), err=True)
        for pending in run.pending:
            _show_question(pending)
        if run.status == "paused":
            which = f" --call {run.pending[0].key}" if run.pending else ""
            say(f"`skilldeck approve {run.id}{which}` or `deny`, then `skilldeck resume {run.id}`.", err=True)
        elif run.error and run.error.detail:
            say(f"`skilldeck trace {run.id}` shows the cause.", err=True)
        else:
            say((f"run {run.id}", "dim"), err=True)
        if run.kind == "call" and run.error and run.error.raised:
            say(("raised: ", "red"), clip(run.error.raised.splitlines()[0], _SHOWN_OF_EXCEPTION), err=True)

    def _show_output(self, run: Run) -> None:
        output = run.to_dict()["output"]
        streamed = self._line.strip()
        self._end_line()
        if self._cli.as_json or (output is None and run.status != "done"):
            return
        if not isinstance(output, str):
            say(msgspec.json.format(to_json(output)))
        elif not streamed or streamed != output.strip():
            say(output)

    def _watch(self, drive: Drive) -> Run:
        with closing(events_sync(self._cli.deck, drive)) as events:
            for event in events:
                self._run_id = event.run_id
                if event.run:
                    return event.run
                self._show(event)
        raise AssertionError("a stream ends with its run")

    def _show(self, event: Event) -> None:
        if event.type == "text" and self._stream_text:
            say(event.text, end="")
            self._line += event.text
        elif event.type == "reset":
            self._end_line()
            warn(event.text)
        elif event.call and event.call.key != keys.DIRECT_CALL:  # whose result is the output itself
            self._end_line()
            call = event.call
            if event.type == "call":
                say(("→ ", "cyan"), *call_line(call), err=True)
            else:
                name = "" if call.key == self._latest_call else f"{call.skill} "
                say(f"  {name}", *outcome_line(call, 200), err=True)
            self._latest_call = call.key

    def _end_line(self) -> None:
        if self._line:
            say()
            self._line = ""


def _warn_of_stopped_writes(run: Run) -> None:
    for call in run.calls:
        if call.error and call.error.kind == "outcome_unknown":
            warn(f"{call.skill} was stopped midway, and may have taken effect. Check before you repeat it.")


def _is_for_others(pending: Pending) -> bool:
    """Whoever sits here has asked for it, and has shown no grant as an approver."""
    return pending.second_person or bool(pending.approver_grants)


def _show_question(pending: Pending) -> None:
    say(*pending_line(pending), err=True)
    if pending.approver_grants:
        say(f"Its approver needs --grant {','.join(pending.approver_grants)}.", err=True)
    if pending.second_person:
        say("Whoever asked for it cannot approve it.", err=True)
    if pending.reason == "outcome_unknown":
        say(pending.explanation, err=True)


def _agrees() -> bool:
    while True:
        answer = click.prompt("Run it? [y/N]", "n", show_default=False, err=True).strip().lower()
        if answer in _ANSWERS:
            return _ANSWERS[answer]
        say("Answer y or n.", err=True)


def run_to_the_end(cli: Cli, drive: Drive) -> int:
    """Follow a run, print its result, and give the exit code."""
    follower = Follower(cli, stream_text=sys.stdout.isatty())
    run = follower.follow(drive)
    follower.conclude(run)
    cli.result(run, lambda: None)
    return INTERRUPTED if follower.interrupted else _EXIT_CODES.get(run.status, FAILED)
