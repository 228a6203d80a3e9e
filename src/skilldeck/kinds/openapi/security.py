"""Which environment variable or dependency stands for each of a description's security schemes."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urljoin

from msgspec.structs import replace

from skilldeck.core.accounts import DEPENDENCY
from skilldeck.core.data import digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import suggest
from skilldeck.kinds.openapi.description import Description
from skilldeck.kinds.openapi.endpoint import CredentialSource
from skilldeck.kinds.openapi.inputs import HEADER_NAME, Declared

_PLAIN_HEADER = "Authorization"  # a scheme that always exists, as many descriptions declare none


class Security:
    def __init__(self, description: Description, title: str, chosen: Mapping[str, str] | Iterable[str]) -> None:
        self._description = description
        self._title = title
        components = description.data.get("components")
        schemes = components.get("securitySchemes") if isinstance(components, dict) else None
        self._schemes: dict[str, Any] = {_PLAIN_HEADER: {"type": "apiKey", "in": "header", "name": _PLAIN_HEADER}}
        self._schemes |= schemes if isinstance(schemes, dict) else {}
        pairs = chosen.items() if isinstance(chosen, Mapping) else (each.partition("=")[::2] for each in chosen)
        self._chosen = dict(pairs)
        for scheme, variable in self._chosen.items():
            # Neither is repeated: it may be the credential itself, given by mistake.
            if scheme not in self._schemes:
                mend = suggest(scheme, self._schemes) or f"The schemes are {', '.join(self._schemes)}."
                raise description.document.error("", "A credential is given for an unknown security scheme.", mend)
            if not re.fullmatch(rf"[A-Z_][A-Z0-9_]*|{DEPENDENCY}[\w-]+", variable):
                cause = f"The credential for {scheme} must be the name of an environment variable, in capitals."
                fix = f"Write {scheme}=MY_API_KEY and set that variable, or {scheme}={DEPENDENCY}NAME and provide that."
                raise SkilldeckError(cause, fix)

    def alternatives(
        self, required: Iterable[Any], declared: Iterable[Declared], server: str
    ) -> tuple[tuple[CredentialSource, ...], ...]:
        """Each way to authenticate that can be met. An empty one needs nothing."""
        ways = [
            [self._credential(scheme, _scopes(together, scheme), server) for scheme in together]
            for together in required
        ]
        in_parameters = any(each.key == ("header", _PLAIN_HEADER.lower()) for each in declared)
        if _PLAIN_HEADER in self._chosen or (in_parameters and not ways):
            ways = [[self._credential(_PLAIN_HEADER, (), server)]]
        usable = [tuple(filter(None, way)) for way in ways if all(way)]
        if any(map(_is_personal, usable)):  # a user who has no credential must not get the shared account instead
            usable = [way for way in usable if not way or _is_personal(way)]
        return tuple(usable)

    def _credential(self, name: str, scopes: tuple[str, ...], server: str) -> CredentialSource | None:
        scheme = self._description.follow(self._schemes.get(name))
        if not isinstance(scheme, dict):
            return None
        # Under our own prefix, so that a description cannot name a variable that was meant for something else.
        chosen = self._chosen.get(name) or f"SKILLDECK_AUTH_{_capitals(self._title)}_{_capitals(name)}"
        source = CredentialSource(chosen, "bearer")
        if chosen.startswith(DEPENDENCY):
            source = CredentialSource("", "bearer", dependency=chosen.removeprefix(DEPENDENCY))
        match scheme:
            case {"type": "apiKey", "in": "query"}:
                return replace(source, place="query", name=str(scheme.get("name", "")))
            case {"type": "apiKey", "in": "header" | "cookie" as place, "name": key} if HEADER_NAME.fullmatch(str(key)):
                return replace(source, place=place, name=str(key))
            case {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": str(token_url)}}}:
                return replace(source, token_url=urljoin(f"{server}/", token_url), scopes=scopes)
            case {"type": "oauth2" | "openIdConnect"}:
                return source
            case {"type": "http", "scheme": str(http)} if http.lower() in ("bearer", "basic"):
                return replace(source, place=http.lower())
        return None


def _scopes(together: Any, scheme: str) -> tuple[str, ...]:
    written = together[scheme] if isinstance(together, dict) else None
    return tuple(map(str, written)) if isinstance(written, list) else ()


def _is_personal(way: Iterable[CredentialSource]) -> bool:
    return any(each.dependency for each in way)


def _capitals(name: str) -> str:
    words = re.findall("[A-Z0-9]+", name.upper())
    return "_".join(words if words and name.isascii() else [*words, digest(name)[:6].upper()])
