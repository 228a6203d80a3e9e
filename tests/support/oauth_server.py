"""An MCP server behind the SDK's own authorisation server, on loopback."""

import secrets
import socket
import time
from contextlib import contextmanager

import httpx2
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from support.loopback import serving


class Crm:
    """`person` is whoever sits at the browser. None declines."""

    def __init__(self, url):
        self.issuer, self.url = url, f"{url}/mcp"
        self.reset()

    def reset(self):
        self.person, self.lifetime = None, 3600
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.lists_for_anyone, self.scope_for_calls = False, ""
        self.issued, self.notes, self.refreshes = [], [], 0

    def visit(self, link, person):
        """Gives the URL that the browser is sent back to."""
        self.person = person
        response = httpx2.get(link, trust_env=False)
        assert response.status_code == 302, response.text
        return response.headers["location"]

    def key_for(self, person):
        return self._tokens("by-hand", ["crm"], person).access_token

    # The provider, as the SDK's routes use it

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        back = str(params.redirect_uri)
        if self.person is None:
            return construct_redirect_uri(back, error="access_denied", state=params.state)
        code = secrets.token_hex(16)
        self.codes[code] = AuthorizationCode(
            code=code,
            scopes=params.scopes or [],
            expires_at=time.time() + 300,
            client_id=client.client_id,
            subject=self.person,
            **params.model_dump(exclude={"state", "scopes"}),
        )
        return construct_redirect_uri(back, code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        del self.codes[code.code]
        return self._tokens(client.client_id, code.scopes, code.subject)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        del self.refresh[token.token]  # each works once
        self.refreshes += 1
        return self._tokens(client.client_id, token.scopes, token.subject)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        for tokens in (self.access, self.refresh):
            for name in [name for name, each in tokens.items() if each.subject == token.subject]:
                del tokens[name]

    def _tokens(self, client_id, scopes, person):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        shared = {"client_id": client_id, "scopes": scopes, "subject": person, "resource": self.url}
        self.access[access] = AccessToken(token=access, **shared)
        self.refresh[refresh] = RefreshToken(token=refresh, **shared)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime, scope=" ".join(scopes))


@contextmanager
def crm_server():
    with socket.create_server(("127.0.0.1", 0)) as spare:  # the server must know its address before it starts
        port = spare.getsockname()[1]
    crm = Crm(f"http://127.0.0.1:{port}")
    settings = AuthSettings(
        issuer_url=crm.issuer,
        resource_server_url=crm.url,
        required_scopes=["crm"],
        validate_token_resource=True,
        client_registration_options=ClientRegistrationOptions(enabled=True, default_scopes=["crm"]),
        revocation_options=RevocationOptions(enabled=True),
    )
    server = MCPServer("crm", auth=settings, auth_server_provider=crm, log_level="ERROR")

    @server.tool()
    def whoami() -> str:
        """Say whose account this is."""
        token = get_access_token()
        return f"{token.subject} {token.token}"

    @server.tool()
    def note(text: str) -> str:
        """Keep a note."""
        crm.notes.append((get_access_token().subject, text))
        return "kept"

    app = server.streamable_http_app()

    async def by_method(scope, receive, send):
        """As a server does that guards its calls more than its list."""
        headers = Headers(scope=scope) if scope["type"] == "http" else {}
        token = crm.access.get(headers.get("authorization", "").removeprefix("Bearer "))
        method = headers.get("mcp-method")
        if method == "tools/call" and token and crm.scope_for_calls not in ("", *token.scopes):
            challenge = f'Bearer error="insufficient_scope", scope="{crm.scope_for_calls}"'
            return await Response(None, 403, {"www-authenticate": challenge})(scope, receive, send)
        if crm.lists_for_anyone and method not in (None, "tools/call") and not token:
            MutableHeaders(scope=scope)["authorization"] = f"Bearer {crm.key_for('guest')}"
        return await app(scope, receive, send)

    with serving(by_method, port):
        yield crm
