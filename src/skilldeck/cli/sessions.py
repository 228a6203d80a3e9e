"""`sessions`, `file` and `forget`: what users have left in the deck."""

import sys
from pathlib import Path
from typing import get_args

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import say, table, when
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.files import File, attachment_for
from skilldeck.core.sessions import Role, SessionMessage
from skilldeck.deck.inside import driver_of
from skilldeck.host.sessions import StoredConversation


@command()
@click.argument("session", required=False)
@click.option(
    "--user",
    help="The user whose conversations these are. Without it, the list has everyone's, and SESSION has no user.",
)
@click.option(
    "--limit",
    default=20,
    show_default=True,
    type=click.IntRange(1, 2**31),
    help="Show at most this many conversations or messages.",
)
@click.option(
    "--before", metavar="ID", help="Show the page before this message id, or before this `last_run` in the list."
)
@click.option("--handed-off", is_flag=True, help="List only the conversations that a person has taken over.")
@click.option("--clear", is_flag=True, help="Clear the history of SESSION.")
@click.option("--hand-off", is_flag=True, help="Take SESSION over, so that no model answers.")
@click.option("--append", "text", metavar="TEXT", help="Add a message to SESSION without asking the model.")
@click.option(
    "--role",
    default="assistant",
    show_default=True,
    type=click.Choice(get_args(Role)),
    help="With --append: who the message is from.",
)
@click.option(
    "--attach", "paths", multiple=True, metavar="PATH", help="With --append: a file to attach. May be repeated."
)
@click.option("--take-back", is_flag=True, help="Let the model answer in SESSION again.")
def sessions(
    cli: Cli,
    session: str | None,
    user: str | None,
    limit: int,
    before: str | None,
    handed_off: bool,
    clear: bool,
    hand_off: bool,
    text: str | None,
    role: Role,
    paths: tuple[str, ...],
    take_back: bool,
) -> None:
    """List conversations, or read or change one.

    Without SESSION, the most recently used are listed first. With SESSION, any changes are made, and then its
    messages are shown.

    \b
    Example:
      skilldeck sessions chat-81 --user ann --hand-off
    """
    appends = text is not None or bool(paths)
    if session is None:
        if clear or hand_off or appends or take_back:
            raise SkilldeckError("No session is named.", "Write `skilldeck sessions SESSION --user USER …`.")
        _list(cli, limit, user, handed_off, before)
        return
    chat, files = cli.deck.session(session, user=user), [File(path) for path in paths]
    stored = StoredConversation(driver_of(cli.deck), session, user)
    if clear:
        chat.clear()
    if hand_off:
        stored.hand_off(actor=cli.actor)
    if appends:
        chat.append(text or "", role, attachments=files)
    if take_back:
        stored.take_back(cli.actor)
    messages = chat.messages(limit, before=before)
    cli.result(messages, lambda: _show(messages, user))
    if chat.is_handed_off():
        say(("This session is handed off to a person.", "yellow"), err=True)


def _list(cli: Cli, limit: int, user: str | None, handed_off: bool, before: str | None) -> None:
    found = cli.deck.sessions(limit, user=user, handed_off=handed_off or None, before=before)
    rows = (
        (each.id, each.user or "", when(each.updated), ("person", "yellow") if each.handed_off else "model", each.title)
        for each in found
    )
    cli.result(found, lambda: table(("session", "user", "updated", "with", "title"), rows, empty="No sessions."))


def _show(messages: list[SessionMessage], user: str | None) -> None:
    if not messages:
        say("No messages." if user else "No messages. If the session has a user, name them with --user.", err=True)
    for message in messages:
        speaker = f"{message.role} ({message.by})" if message.by else message.role
        say((f"{when(message.at)}  ", "dim"), (f"{speaker}: ", "cyan"), message.text.replace("\n", "\n    "))
        for each in message.attachments:
            say(f"    {each.name}  ", (each.reference, "dim"))


@command("file")
@click.argument("reference")
@click.option("--user", help="The user whose file it is.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The path to save it to. [default: its own name, in this folder]",
)
def save_file(cli: Cli, reference: str, user: str | None, out: Path | None) -> None:
    """Save an attachment, or a file that a skill returned.

    REFERENCE is its attachment://… reference, which the trace shows.
    """
    file = cli.deck.file(reference, user=user)
    # A user chose the name, so it must not make a hidden file, which a shell or a tool may read as its settings.
    path = out or Path(file.name.lstrip("."))
    if out is None and path.exists():
        raise SkilldeckError("It exists already.", "Name another path, or this one, with --out.", file=path)
    path.write_bytes(file.content)
    cli.result({"path": str(path), "file": attachment_for(file)}, lambda: say(f"Saved {path}."))


@command()
@click.argument("user")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation. Outside a terminal, it never asks.")
def forget(cli: Cli, user: str, yes: bool) -> None:
    """Erase all of a user's data.

    That is their runs, conversations, files, eval cases and tokens, and what search learnt from them.
    """
    if not yes and sys.stdin.isatty() and not click.confirm(f"Erase all the data of {user!r}, permanently?", err=True):
        raise SkilldeckError("Nothing was erased.")
    erased = cli.deck.forget(user, by=cli.actor)
    cli.result(erased, lambda: say(f"Erased {erased.runs} runs, {erased.files} files and {erased.cases} cases."))
