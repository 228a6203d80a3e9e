"""The credentials of one call: from the environment, or from a dependency, which can give each user their own."""

import base64
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from skilldeck.core.accounts import credential_text
from skilldeck.core.errors import PermissionDenied
from skilldeck.core.masking import Mask
from skilldeck.core.translatable import tr
from skilldeck.kinds.openapi.endpoint import CredentialSource, Endpoint
from skilldeck.kinds.remote import is_in_the_clear


@dataclass(frozen=True, slots=True, repr=False)
class OAuthClient:
    """What the client-credentials flow gets an access token with."""

    token_url: str
    scopes: tuple[str, ...]
    client_id: str
    client_secret: str


Credential = str | OAuthClient


def credentials_for(endpoint: Endpoint, dependencies: Mapping[str, Any]) -> dict[CredentialSource, Credential]:
    """Of the first way to authenticate that has all its parts."""
    ways = list(filter(None, endpoint.security))
    for way in ways:
        found = {each: value for each in way if (value := _credential(each, endpoint, dependencies))}
        if len(found) < len(way):
            continue
        if endpoint.withholds_credentials:
            raise PermissionDenied(
                tr("Nothing was sent: the description names a plain http:// address, where others can read a key."),
                tr("Add it again with --base-url: its https:// address, or this one if the network is trusted."),
            )
        return found
    is_optional = len(ways) < len(endpoint.security)
    if endpoint.dependencies and not is_optional:
        names = " or ".join(endpoint.dependencies)
        raise PermissionDenied(
            tr("Nothing was sent: the dependency {names} gives no credential for this user.", names=names)
        )
    return {}


def is_in_environment(source: CredentialSource) -> bool:
    return any(all(map(_variable, together)) for together in source.variables)


def on_the_wire(source: CredentialSource, value: str) -> str:
    if source.place == "basic":
        return base64.b64encode(value.encode()).decode()
    return value.removeprefix("Bearer ") if source.place == "bearer" else value


def mask_of(credentials: Mapping[CredentialSource, Credential], sent: Mapping[CredentialSource, str]) -> Mask:
    secrets = [*sent.values(), *_secrets_in(credentials)]
    return Mask([*secrets, *(quote(secret, safe="") for secret in secrets)])


def _secrets_in(credentials: Mapping[CredentialSource, Credential]) -> Iterator[str]:
    for credential in credentials.values():
        if isinstance(credential, OAuthClient):
            yield credential.client_secret
        else:
            yield credential.split()[-1]  # as in "Token abc"


def _credential(source: CredentialSource, endpoint: Endpoint, dependencies: Mapping[str, Any]) -> Credential | None:
    if source.dependency:
        return _from_dependency(source, endpoint, dependencies[source.dependency])
    if text := credential_text(_variable(source.variable), source.variable):
        return text
    if not source.token_url:
        return None
    parts = {key: _variable(f"{source.variable}_{key.upper()}") for key in ("client_id", "client_secret", "token_url")}
    return _client(source, endpoint, parts, source.variable)


def _from_dependency(source: CredentialSource, endpoint: Endpoint, value: Any) -> Credential | None:
    name = tr("The dependency {dependency}", dependency=source.dependency)
    if not (source.token_url and isinstance(value, Mapping)):
        return credential_text(value, name)
    if not value.keys() >= {"client_id", "client_secret"}:
        raise PermissionDenied(tr("{name} gives a table that lacks `client_id` or `client_secret`.", name=name))
    return _client(source, endpoint, value, name)


def _client(source: CredentialSource, endpoint: Endpoint, parts: Mapping[str, Any], name: str) -> OAuthClient | None:
    client_id, secret = credential_text(parts["client_id"], name), credential_text(parts["client_secret"], name)
    if not client_id or not secret:
        return None
    chosen_url = credential_text(parts.get("token_url"), name)
    url, server = urlsplit(source.token_url), urlsplit(endpoint.server)
    is_like_the_server = (url.scheme, url.hostname) == (server.scheme, server.hostname)
    if not chosen_url and not is_like_the_server and is_in_the_clear(url.scheme, url.hostname or ""):
        setting = tr("`token_url` in the dependency") if source.dependency else f"{source.variable}_TOKEN_URL"
        raise PermissionDenied(
            tr("Nothing was sent: the `tokenUrl` is a plain http:// address, where others can read a secret."),
            tr("Set {setting} to its https:// address, or to this one if the network is trusted.", setting=setting),
        )
    return OAuthClient(chosen_url or source.token_url, source.scopes, client_id, secret)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
