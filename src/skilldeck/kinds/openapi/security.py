"""Which environment variable stands for each of a description's security schemes."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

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
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
                cause = f"The credential for {scheme} must be the name of an environment variable, in capitals."
                raise SkilldeckError(cause, f"Write {scheme}=MY_API_KEY, and set that variable.")

    def alternatives(
        self, required: Iterable[Iterable[str]], declared: Iterable[Declared]
    ) -> tuple[tuple[CredentialSource, ...], ...]:
        """Each way to authenticate that can be met from the environment. An empty one needs nothing."""
        ways = [[self._credential(scheme) for scheme in together] for together in required]
        in_parameters = any(each.key == ("header", _PLAIN_HEADER.lower()) for each in declared)
        if _PLAIN_HEADER in self._chosen or (in_parameters and not ways):
            ways = [[self._credential(_PLAIN_HEADER)]]
        return tuple(tuple(filter(None, way)) for way in ways if all(way))

    def _credential(self, name: str) -> CredentialSource | None:
        scheme = self._description.follow(self._schemes.get(name))
        if not isinstance(scheme, dict):
            return None
        # Under our own prefix, so that a description cannot name a variable that was meant for something else.
        variable = self._chosen.get(name) or f"SKILLDECK_AUTH_{_capitals(self._title)}_{_capitals(name)}"
        kind, place, key = scheme.get("type"), scheme.get("in"), str(scheme.get("name", ""))
        if kind == "apiKey" and (place == "query" or (place in ("header", "cookie") and HEADER_NAME.fullmatch(key))):
            return CredentialSource(variable, place, key)
        http = str(scheme.get("scheme")).lower() if kind == "http" else ""
        if http == "bearer" or kind in ("oauth2", "openIdConnect"):
            return CredentialSource(variable, "bearer")
        return CredentialSource(variable, "basic") if http == "basic" else None


def _capitals(name: str) -> str:
    words = re.findall("[A-Z0-9]+", name.upper())
    return "_".join(words if words and name.isascii() else [*words, digest(name)[:6].upper()])
