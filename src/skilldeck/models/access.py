"""Where a provider's model is, and which key may be sent there."""

import os
import re

import httpx2

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import ModelOptions
from skilldeck.core.translatable import tr
from skilldeck.models.endpoint import LOOPBACK, Credential
from skilldeck.models.providers import Provider

_VARIABLE = re.compile(r"\{(\w+)\}")


def address(name: str, provider: Provider, options: ModelOptions, path: str) -> httpx2.URL:
    base = options.base_url or _variable(provider.url_variable) or _own_address(name, provider)
    try:
        url = httpx2.URL(base)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        variables = provider.url_variable or " or ".join(_VARIABLE.findall(provider.base_url))
        source = tr("The model's `base_url`") if options.base_url else variables
        example = provider.base_url if provider.base_url.startswith("http") else "https://host"
        raise SkilldeckError(
            tr("{source} is not an HTTP URL.", source=source), tr("Write it like {example}", example=example)
        )
    # People give the whole endpoint, or a `/v1` that is no part of this protocol's root.
    root = url.path.rstrip("/").removesuffix(path) or provider.url_path
    if path.startswith(("/v1/", "/api/")):
        root = root.removesuffix("/chat/completions").removesuffix("/api/chat").removesuffix("/v1")
    return url.copy_with(path=root + path)


def credential(name: str, provider: Provider, options: ModelOptions, url: httpx2.URL) -> Credential:
    variable = options.api_key_env or provider.key_variable
    key = _key(variable)
    if not key and variable == "ANTHROPIC_API_KEY" and not options.api_key_env:
        key = _key("ANTHROPIC_AUTH_TOKEN")
    is_the_vendors = _is_the_vendors(url.host, provider)
    if not key and (options.api_key_env or (is_the_vendors and not provider.self_hosted)):
        raise SkilldeckError(
            tr("{name} needs a key.", name=name), tr("Set it with: export {variable}=your-key", variable=variable)
        )
    if options.api_key_env or is_the_vendors or _is_trusted(provider, options, url):
        return Credential(
            key,
            tr("Check the key in {variable}.", variable=variable) if key else tr("Set {variable}.", variable=variable),
        )
    advice = tr(
        "{variable} is not sent to another `base_url`: name this server's key with `api_key_env`.", variable=variable
    )
    return Credential("", advice)


def _is_the_vendors(host: str, provider: Provider) -> bool:
    own_host = provider.base_url.partition("://")[2].partition("/")[0]
    return any(host == domain or host.endswith(f".{domain}") for domain in (own_host, *provider.domains) if domain)


def _is_trusted(provider: Provider, options: ModelOptions, url: httpx2.URL) -> bool:
    """An address in the environment was set beside the key. One in a model's table may be any vendor's."""
    if provider.self_hosted or not options.base_url:
        return True
    if options.base_url.rstrip("/") == _variable(provider.url_variable).rstrip("/"):
        return True
    return url.host in LOOPBACK and not provider.lends_its_name


def _own_address(name: str, provider: Provider) -> str:
    def value(found: re.Match[str]) -> str:
        if not _variable(found[1]):
            raise SkilldeckError(
                tr("{name} needs an address.", name=name),
                tr("Set {variable}, or the model's `base_url`.", variable=found[1]),
            )
        return _variable(found[1])

    return _VARIABLE.sub(value, provider.base_url)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _key(variable: str) -> str:
    if not variable.isidentifier():  # most likely the key itself, so it is not repeated
        raise SkilldeckError(
            tr("`api_key_env` is not the name of an environment variable."),
            tr('Write api_key_env = "MY_KEY", and put the key itself in MY_KEY.'),
        )
    key = _variable(variable)
    if not (key.isascii() and key.isprintable()):
        raise SkilldeckError(
            tr("{variable} contains a character that no key has.", variable=variable),
            tr("Copy the key again, with no quotes."),
        )
    return key
