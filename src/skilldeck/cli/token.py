"""`token`: who may use the service."""

from collections.abc import Callable, Iterable
from typing import Any, cast

import click

from skilldeck.cli.command import Cli, comma_list, command
from skilldeck.cli.output import say, table, when
from skilldeck.host.specs import identifier, names
from skilldeck.store.tokens import LINK_SECONDS, RIGHTS, Right, Tokens

DEFAULT_PORT = 8321

_WHAT_ENDED = {
    "api": "Token {id} of {user} is revoked, and the sign-ins that were opened with it have ended.",
    "link": "The unused link {id} of {user} is revoked.",
    "console": "Sign-in {id} of {user} has ended. Their tokens and other sign-ins keep working.",
}


@click.group()
def token() -> None:
    """Create, list and revoke the tokens of `skilldeck serve`."""


def _rights(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[Right, ...]:
    choice = click.Choice((*RIGHTS, "none"))
    chosen = (choice.convert(value, parameter, context) for value in comma_list(context, parameter, values))
    return tuple(cast(Right, right) for right in chosen if right != "none")


def _names_someone(function: Callable[..., Any]) -> Callable[..., Any]:
    rights = (
        "A right: call, delegate, approve or admin. No right includes another. May be repeated. Give `none` for "
        "read-only access."
    )
    for option in (
        click.option(
            "--grant", "grants", multiple=True, callback=comma_list, help="A permission to grant. May be repeated."
        ),
        click.option(
            "--right", "rights", multiple=True, default=["call"], show_default=True, callback=_rights, help=rights
        ),
        click.argument("user"),
    ):
        function = option(function)
    return function


@command(group=token)
@_names_someone
@click.option(
    "--days",
    type=click.FloatRange(0, 36_500, min_open=True),
    help="Expire the token after this many days. [default: never]",
)
@click.option("--note", default="", help="A note on what the token is for.")
def create(
    cli: Cli, user: str, rights: tuple[Right, ...], grants: tuple[str, ...], days: float | None, note: str
) -> None:
    """Create an API token for USER.

    It is printed once, and only its hash is stored.

    \b
    Example:
      skilldeck token create backend --right call --right delegate --grant orders.read
    """
    made = Tokens(cli.runtime.database).create(
        identifier(user, "user"),
        rights,
        names(grants, "grant"),
        actor=cli.actor,
        note=note,
        seconds=days and days * 86_400,
    )

    def show() -> None:
        say(f"Token {made.id} for {user} ({', '.join(made.rights) or 'no rights'}). It is shown only now:", err=True)
        say(made.secret)

    cli.result(made, show)


@command(group=token)
@_names_someone
@click.option(
    "--url",
    default=f"http://127.0.0.1:{DEFAULT_PORT}",
    show_default=True,
    help="The server's URL, as the browser sees it.",
)
def link(cli: Cli, user: str, rights: tuple[Right, ...], grants: tuple[str, ...], url: str) -> None:
    """Create a link that signs USER in to the console.

    It works once, within an hour.
    """
    made = sign_in_link(cli, url, user, rights, grants)
    cli.result({"sign_in": made}, lambda: say(made))


@command("list", token)
def list_tokens(cli: Cli) -> None:
    """List the valid tokens, sign-in links and console sessions."""
    tokens = Tokens(cli.runtime.database).live()
    rows = (
        (
            t.id,
            t.kind,
            t.user,
            ", ".join(t.rights),
            ", ".join(t.grants),
            when(t.expires) if t.expires else "never",
            t.note,
        )
        for t in tokens
    )
    headings = ("id", "kind", "user", "rights", "grants", "expires", "note")
    cli.result(tokens, lambda: table(headings, rows, empty="No tokens. `skilldeck token create USER` makes one."))


@command(group=token)
@click.argument("token_id", metavar="ID")
def revoke(cli: Cli, token_id: str) -> None:
    """End a token at once, with the sign-ins that were opened with it. The ID of a sign-in ends only that one."""
    revoked = Tokens(cli.runtime.database).revoke(identifier(token_id, "ID"), actor=cli.actor)
    cli.result(revoked, lambda: say(_WHAT_ENDED[revoked.kind].format(id=revoked.id, user=revoked.user)))


def sign_in_link(cli: Cli, url: str, user: str, rights: Iterable[Right], grants: Iterable[str]) -> str:
    """The secret follows the #, which a browser never sends, so no proxy's log or link preview gets it."""
    made = Tokens(cli.runtime.database).create(
        identifier(user, "user"), rights, names(grants, "grant"), actor=cli.actor, kind="link", seconds=LINK_SECONDS
    )
    return f"{url.rstrip('/')}/signin#{made.secret}"
