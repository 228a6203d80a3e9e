"""`serve`."""

import ipaddress
import re

import click

from skilldeck.cli.command import Cli, comma_list, command
from skilldeck.cli.output import say, warn
from skilldeck.cli.reloading import reloader, reloads
from skilldeck.cli.token import DEFAULT_PORT, sign_in_link
from skilldeck.core.errors import require_extra


def _address(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"https?://[^\s/?#@]+[^\s?#]*", value):
        raise click.BadParameter("write the whole address, such as https://example.com/deck.")
    return value and value.rstrip("/")


@command()
@click.option(
    "--port",
    default=DEFAULT_PORT,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="The port to listen on. 0 picks a free one.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--url", "proxy_url", callback=_address, help="The address that browsers use, if a proxy is in front.")
@click.option("--model", metavar="PROVIDER:MODEL", help="Use this model instead of the configured one.")
@click.option("--user", help="Print a sign-in link for this administrator, even if there is one already.")
@click.option(
    "--grant",
    "grants",
    multiple=True,
    callback=comma_list,
    help="A permission to grant to the administrator who signs in with the link.",
)
@reloads
def serve(
    cli: Cli,
    reload: bool,
    port: int,
    host: str,
    proxy_url: str | None,
    model: str | None,
    user: str | None,
    grants: tuple[str, ...],
) -> None:
    """Serve the HTTP API, MCP, chat completions and the web console.

    If no administrator has a token yet, it prints a link that signs one in. Ctrl-C lets the runs in progress finish.
    """
    for module in ("fastapi", "uvicorn", "jinja2", "markdown_it", "prometheus_client", "mcp"):
        require_extra("server", module, "`skilldeck serve`")
    from skilldeck.serve.gate import OAUTH_CALLBACK
    from skilldeck.serve.process import Server, listen, url_of
    from skilldeck.serve.service import Service

    with listen(host, port) as listener:
        service, url, link = Service(cli.deck, model), url_of(listener), None
        server = Server(service, reloader(cli) if reload else None)
        public_url = proxy_url or url
        if user or grants or not any(token.is_admin and token.kind != "link" for token in service.tokens.live()):
            link = sign_in_link(cli, public_url, user or "admin", ("call", "approve", "admin"), grants)
        is_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        if not is_loopback:
            warn("Other machines can reach this server, and it speaks plain HTTP. Put a TLS proxy before it.")
        if cli.runtime.accounts.callback is None and (is_loopback or proxy_url):
            cli.runtime.accounts.callback = public_url + OAUTH_CALLBACK

        def announce() -> None:
            say("Serving on ", (url, "bold"))
            if link:
                say("Sign in, once and within the hour: ", (link, "cyan"))
            else:
                another = f"skilldeck token link admin --right call,approve,admin --url {public_url}"
                say((f"For a new sign-in link: {another}", "dim"))

        cli.result({"url": url, "sign_in": link}, announce)
        server.run([listener])
