"""The body of an OpenAPI skill: all that is needed to make a request of its arguments."""

from typing import Literal

from skilldeck.core.stored import Stored

NAME = "openapi"

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"

Place = Literal["path", "query", "querystring", "header", "cookie"]


class HttpParameter(Stored, frozen=True):
    argument: str
    name: str
    place: Place
    style: str  # OpenAPI's own, or "json" or "tabDelimited"
    explode: bool


class CredentialSource(Stored, frozen=True):
    variable: str  # of the environment; only its name is stored
    place: Literal["bearer", "basic", "query", "header", "cookie"]
    name: str = ""
    dependency: str = ""  # in place of `variable`
    token_url: str = ""  # of the client-credentials flow, where the scheme has it
    scopes: tuple[str, ...] = ()

    @property
    def variables(self) -> list[tuple[str, ...]]:
        """The alternatives; each needs all of its variables."""
        if self.dependency:
            return []
        if self.token_url:
            return [(f"{self.variable}_CLIENT_ID", f"{self.variable}_CLIENT_SECRET"), (self.variable,)]
        return [(self.variable,)]

    @property
    def label(self) -> str:
        if self.dependency:
            return f"the dependency {self.dependency}"
        return " or ".join(" and ".join(together) for together in self.variables)


class Payload(Stored, frozen=True):
    media_type: str
    argument: str = ""  # left empty, it is an object of all the arguments that are not parameters
    required: bool = False
    files: tuple[str, ...] = ()  # the fields of a multipart body that go as files
    encodings: tuple[HttpParameter, ...] = ()  # for the fields of a form that have a style of their own


class Endpoint(Stored, frozen=True):
    method: str
    server: str
    path: str
    parameters: tuple[HttpParameter, ...] = ()
    payload: Payload | None = None
    security: tuple[tuple[CredentialSource, ...], ...] = ()  # alternatives; each needs all of its credentials
    idempotency_header: str = ""
    accept: str = ""
    upstream: str = ""  # a digest of what must not change without a review
    takes_slashes: bool = False  # in path arguments; false where `lookalikes` were not looked for
    lookalikes: tuple[str, ...] = ()  # the paths of other operations, which a slash must not lead to
    withholds_credentials: bool = False  # `server` is plain HTTP, and only the description chose it

    @property
    def dependencies(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.dependency for way in self.security for each in way if each.dependency))


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json"))
