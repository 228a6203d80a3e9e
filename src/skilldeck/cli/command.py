"""What all commands share: `--json`, `--home`, the deck, and how errors end the process."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

import click
import msgspec

from skilldeck.cli.output import progress_bar, say, warn
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.progress import show_progress_with
from skilldeck.core.run import View
from skilldeck.store.database import StoreError

if TYPE_CHECKING:
    from skilldeck.deck.deck import Deck
    from skilldeck.deck.runtime import Runtime

F = TypeVar("F", bound=Callable[..., Any])

FAILED, BAD_USAGE, PAUSED, INTERRUPTED = 1, 2, 3, 130


class Cli:
    """One invocation. Every command gets it as its first argument."""

    def __init__(self, home: str | None, as_json: bool, stack: ExitStack) -> None:
        self.home = home
        self.as_json = as_json
        self._stack = stack
        self._context = click.get_current_context()
        self._json_stream = take_stdout() if as_json else None

    @cached_property
    def deck(self) -> "Deck":
        from skilldeck.cli.builtin import open_deck

        return self._stack.enter_context(open_deck(self.home, self._context))

    @property
    def runtime(self) -> "Runtime":
        from skilldeck.deck.inside import runtime_of

        return runtime_of(self.deck)

    @property
    def actor(self) -> str:
        """Who is at the keyboard, for the audit record."""
        return os.environ.get("USER") or os.environ.get("USERNAME") or os.environ.get("LOGNAME") or "command line"

    def result(self, value: object, show: Callable[[], object]) -> None:
        """The command's one result: `value` as JSON, or else whatever `show` prints."""
        if self._json_stream is None:
            show()
            return
        self._json_stream.write(json_text(value))
        self._json_stream.close()
        self._json_stream = None


def json_text(value: object) -> str:
    plain = value.to_dict() if isinstance(value, View) else value
    return msgspec.json.format(msgspec.json.encode(plain)).decode() + "\n"


def error_view(problem: SkilldeckError) -> object:
    return {"error": {"message": problem.cause, "mend": problem.mend, "file": problem.file, "line": problem.line}}


def take_stdout() -> TextIO:
    """The real stdout. From now on, whatever else is printed, even by a skill's subprocess, goes to stderr."""
    sys.stdout.flush()
    real = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    return real


def command(name: str | None = None, group: click.Group | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a command of a function that takes a `Cli` and its own options, and may return an exit code."""

    def decorate(function: Callable[..., int | None]) -> click.Command:
        @wraps(function)
        def run(home: str | None, as_json: bool, **options: Any) -> None:
            context = click.get_current_context()
            outer = context.find_root().params
            with ExitStack() as stack:
                cli = Cli(home or outer.get("home"), as_json or bool(outer.get("as_json")), stack)
                code = _run_guarded(cli, lambda: function(cli, **options))
            context.exit(code or 0)

        made = click.command(name)(run)
        made.params += [
            click.Option(
                ["--home"], metavar="FOLDER", help="The folder of the deck's data. [default: the project's .skilldeck]"
            ),
            click.Option(
                ["--json", "as_json"], is_flag=True, help="Print the result as one JSON value, and nothing else."
            ),
        ]
        if group:
            group.add_command(made)
        return made

    return decorate


def runs_skills(function: F) -> F:
    """Add `--model`, `--user` and `--grant`, which arrive as `model`, `user` and `grants`."""
    for option in (
        click.option(
            "--grant", "grants", multiple=True, callback=comma_list, help="A permission to grant. May be repeated."
        ),
        click.option("--user", help="The id of the user to act for."),
        click.option("--model", metavar="PROVIDER:MODEL", help="Use this model instead of the configured one."),
    ):
        function = option(function)
    return function


def comma_list(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    """A callback for a repeatable option that also takes "a,b"."""
    return tuple(part.strip() for value in values for part in value.replace("，", ",").split(",") if part.strip())


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def _run_guarded(cli: Cli, work: Callable[[], int | None]) -> int | None:
    show_progress_with(progress_bar)
    logging.getLogger("skilldeck").addHandler(_Warnings(logging.WARNING))
    try:
        return work()
    except KeyboardInterrupt:
        problem, code = SkilldeckError("Interrupted."), INTERRUPTED
    except SkilldeckError as error:
        problem, code = error, FAILED if isinstance(error, StoreError) else BAD_USAGE
    except BrokenPipeError:
        raise  # click ends quietly, as for `skilldeck list | head`
    except OSError as error:
        problem, code = SkilldeckError(f"{error.strerror or error}.", file=error.filename), BAD_USAGE
    say(("error: ", "red"), str(problem), err=True)
    cli.result(error_view(problem), lambda: None)
    return code
