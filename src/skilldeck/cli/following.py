"""Showing a run as it happens, and asking its questions at a terminal."""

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
from skilldeck.cli.progress_line import ProgressLine
from skilldeck.cli.trace import call_line, outcome_line, pending_line
from skilldeck.core.data import to_json
from skilldeck.core.errors import Conflict, SkilldeckError
from skilldeck.core.run import Event, Pending, Run
from skilldeck.core.text import clip
from skilldeck.deck.inside import driver_of, events_sync
from skilldeck.engine import keys
from skilldeck.host.driver import Emit
from skilldeck.schema.chat_answers import choice_in
from skilldeck.schema.fields import has_secrets

Drive = Callable[[Emit], Coroutine[Any, Any, Run]]

_ANSWERS = {"y": True, "yes": True, "是": True, "n": False, "no": False, "否": False, "": False}
_EXIT_CODES = {"done": 0, "paused": PAUSED}
_SHOWN_OF_EXCEPTION = 300


class Follower:
    """Calls and warnings go to stderr, and the answer to stdout."""

    def __init__(self, cli: Cli, *, stream_text: bool, in_chat: bool = False) -> None:
        """`in_chat`: the user's next message answers a question for them."""
        self._in_chat = in_chat
        self._cli = cli
        self._stream_text = stream_text and not cli.as_json
        self._run_id: str | None = None
        self._line = ""  # the text of the current reply, as far as it is printed
        self._latest_call = ""
        self._progress = ProgressLine()
        self.interrupted = False

    def follow(self, drive: Drive) -> Run:
        """To the end, through any questions that can be answered here. Ctrl-C gives the cancelled run."""
        deck = self._cli.deck
        can_ask = sys.stdin.isatty() and sys.stderr.isatty() and not self._cli.as_json
        try:
            run = self._watch(drive)
            while can_ask and (waiting := self._for_a_prompt(run)):
                for pending in waiting:
                    self._put(run, pending)
                run = self._watch(partial(driver_of(deck).resume, run.id))
        except (KeyboardInterrupt, click.Abort):
            self._progress.end()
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
        if run.status == "paused":
            self._say_how_to_go_on(run)
        elif run.error and run.error.detail:
            say(f"`skilldeck trace {run.id}` shows the cause.", err=True)
        else:
            say((f"run {run.id}", "dim"), err=True)
        if run.kind == "call" and run.error and run.error.raised:
            say(("raised: ", "red"), clip(run.error.raised.splitlines()[0], _SHOWN_OF_EXCEPTION), err=True)

    def _for_a_prompt(self, run: Run) -> list[Pending]:
        """A sign-in is answered in the browser."""
        asked = [each for each in run.pending if each.reason != "sign_in" and not _is_for_others(each)]
        return [each for each in asked if each.question is None or not self._in_chat]

    def _put(self, run: Run, pending: Pending) -> None:
        deck = self._cli.deck
        self._end_line()
        if pending.question is None:
            _show_question(pending)
            decide = deck.approve if _agrees() else deck.deny
            decide(run.id, by=self._cli.actor, call=pending.key)
            return
        say(pending.message, err=True)
        while True:
            typed = click.prompt(">", prompt_suffix=" ", hide_input=has_secrets(pending.schema), err=True)
            try:
                deck.answer(run.id, choice_in(typed, tuple(pending.choices)) or typed, call=pending.key)
                return
            except Conflict:
                raise
            except SkilldeckError as error:
                say(str(error), err=True)

    def _say_how_to_go_on(self, run: Run) -> None:
        resume = f"then `skilldeck resume {run.id}`."
        for pending in run.pending:
            if pending.question is None:
                _show_question(pending)
                say(f"`skilldeck approve {run.id} --call {pending.key}` or `deny`, {resume}", err=True)
                continue
            if pending.message not in (run.output or ""):
                say(pending.message, err=True)
            if pending.reason == "sign_in":
                say(f"Sign in, {resume}", err=True)
            elif not self._in_chat:
                say(f"`skilldeck answer {run.id} VALUE --call {pending.key}`, {resume}", err=True)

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
                if event.type != "progress":
                    self._progress.end()
                if event.run:
                    return event.run
                self._show(event)
        raise AssertionError("a stream ends with its run")

    def _show(self, event: Event) -> None:
        if event.type == "text" and self._stream_text:
            say(event.text, end="")
            self._line += event.text
        elif event.type == "progress":
            self._end_line()
            self._progress.show(event)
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
