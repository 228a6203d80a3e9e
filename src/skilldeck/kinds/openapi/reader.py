"""The operations of a Swagger 2.0 or OpenAPI 3 description, as skills.

A skill's body is an `Endpoint`, with `upstream`: where it differs from the active version's, a person must review.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.document import SourceDocument
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.progress import progress
from skilldeck.core.skill import Definition, Origin, Reading, SideEffect, Skill
from skilldeck.core.stored import stored_data
from skilldeck.core.text import clip, suggest
from skilldeck.kinds.openapi.credentials import is_in_environment
from skilldeck.kinds.openapi.description import Description
from skilldeck.kinds.openapi.endpoint import NAME, Endpoint, is_json
from skilldeck.kinds.openapi.inputs import HEADER_NAME, declared_parameters, inputs_of
from skilldeck.kinds.openapi.schemas import outline
from skilldeck.kinds.openapi.security import Security
from skilldeck.kinds.openapi.slashes import Routes
from skilldeck.kinds.openapi.swagger import upgraded_operation
from skilldeck.kinds.remote import Policy, is_in_the_clear, skill_id
from skilldeck.schema.normalise import SchemaProblem, normalise_full
from skilldeck.sources.documents import convert
from skilldeck.sources.options import refuse_options

_EFFECTS: dict[str, SideEffect] = {
    **dict.fromkeys(("get", "head", "options", "query"), "read"),
    **dict.fromkeys(("put", "delete"), "idempotent"),
    **dict.fromkeys(("post", "patch"), "write"),
}
_DESCRIPTION_LENGTH = 2000
_POLICY_KEY = "x-skilldeck"
# What odd data in a place that no record describes ends in.
_MALFORMED = (TypeError, AttributeError, LookupError, ValueError, RecursionError)


class _OperationPolicy(Policy, frozen=True):
    effect: SideEffect | None = None


class _Operation(NamedTuple):
    id: str
    method: str
    path: str
    item: JsonObject  # what the path's operations share
    own: JsonObject

    @property
    def label(self) -> str:
        return f"{self.method.upper()} {self.path}"

    @property
    def names(self) -> set[str]:
        return {self.id, self.label, str(self.own.get("operationId") or self.id)}

    @property
    def tags(self) -> tuple[str, ...]:
        written = self.own.get("tags") or []
        return tuple(map(str, written if isinstance(written, list) else [written]))


def read_openapi(
    source: Path | str,
    *,
    tags: Iterable[str] = (),
    operations: Iterable[str] = (),
    base_url: str | None = None,
    prefix: str | None = None,
    credentials: Mapping[str, str] | Iterable[str] = (),
    **options: Any,
) -> Reading:
    """A `str` is a URL. An operation that cannot be used is a warning, unless that leaves none."""
    refuse_options(options, "an OpenAPI description")
    description, reading = Description(source), Reading()
    document, info = description.document, description.data.get("info")
    title = str(info.get("title") or "") if isinstance(info, dict) else ""
    security = Security(description, title or "api", _listed(credentials))
    found = list(_operations(description, prefix or "", reading.warnings))
    chosen = _chosen(found, set(_listed(tags)), set(_listed(operations)), document)
    routes = Routes((each.method, each.path) for each in found)
    unset: dict[str, str] = {}
    with progress("Reading operations", len(chosen)) as advance:
        for operation in chosen:
            line = document.origin.line(f"paths.{operation.path}.{operation.method}") if document.lines else None
            place = f"{document.file}:{line}" if line else document.file
            server = _server(operation, description, base_url)
            try:
                skill, endpoint = _skill(operation, server, description, security)
            except SchemaProblem as problem:
                reading.warnings.append(f"{place}: Skipped {operation.label}: at `{problem.path}`: {problem.cause}")
            except SkilldeckError as error:
                reading.warnings.append(f"{place}: Skipped {operation.label}: {error}")
            except _MALFORMED as error:
                reading.warnings.append(
                    f"{place}: Skipped {operation.label}: it is malformed ({clip(str(error), 200)})."
                )
            else:
                # A file is the team's own, so there only an id that belongs to something else needs a review.
                upstream = skill.content_digest() if description.url else digest(["openapi", title])
                origin = Origin(document.file, {"": line} if line else {})
                if _has_text_in_path(skill, endpoint):
                    lookalikes = routes.lookalikes(operation.method, endpoint.path)
                    endpoint = replace(endpoint, takes_slashes=True, lookalikes=lookalikes)
                if any(endpoint.security) and not base_url and _drops_tls(server, description):
                    endpoint = replace(endpoint, withholds_credentials=True)
                body = stored_data(replace(endpoint, upstream=upstream))
                reading.definitions.append(Definition(replace(skill, body=body, origin=origin)))
                unset |= _unset_variables(endpoint)
            advance(1)
    if not reading.definitions:
        raise document.error("paths", "The description has no usable operation.", "\n".join(reading.warnings[:5]))
    reading.warnings += [f"Set {variable} to the credential for {server}." for variable, server in unset.items()]
    return reading


def _unset_variables(endpoint: Endpoint) -> dict[str, str]:
    """Those of the first way to authenticate, if no way can be met, with the address that each would go to."""
    lacking = [[each for each in way if each.variables and not is_in_environment(each)] for way in endpoint.security]
    if not lacking or not all(lacking):
        return {}
    return {each.label: _recipients(each.token_url, endpoint.server) for each in lacking[0]}


def _recipients(token_url: str, server: str) -> str:
    return f"{server}, whose tokens come from {token_url}" if token_url else server


def _drops_tls(server: str, description: Description) -> bool:
    """Whether it is a plain HTTP address other than the one that the user gave for the description."""
    url, given = urlsplit(server), urlsplit(description.url or "")
    is_the_given = (url.scheme, url.hostname) == (given.scheme, given.hostname)
    return is_in_the_clear(url.scheme, url.hostname or "") and not is_the_given


def _has_text_in_path(skill: Skill, endpoint: Endpoint) -> bool:
    fields = skill.input_schema["properties"]
    types = (fields[each.argument].get("type") for each in endpoint.parameters if each.place == "path")
    return any(each not in ("integer", "number", "boolean") for each in types)


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given or ()


def _operations(description: Description, prefix: str, warnings: list[str]) -> Iterator[_Operation]:
    paths, taken = description.data.get("paths"), set[str]()
    for path, written in paths.items() if isinstance(paths, dict) else ():
        try:
            item = description.follow(written)
        except SkilldeckError as error:
            warnings.append(f"{description.document.file}: Skipped {path}: {error}")
            continue
        for method, own in _by_method(item).items():
            if isinstance(own, dict):
                name = str(own.get("operationId") or f"{method} {path}")
                yield _Operation(
                    skill_id(f"{prefix.rstrip('_')} {name}", taken, [method, path]), method, path, item, own
                )


def _by_method(item: Any) -> JsonObject:
    if not isinstance(item, dict):
        return {}
    operations = {method: own for method, own in item.items() if method in _EFFECTS}
    others = item.get("additionalOperations")
    if isinstance(others, dict):
        operations |= {method.lower(): own for method, own in others.items() if HEADER_NAME.fullmatch(method)}
    return operations


def _chosen(found: list[_Operation], tags: set[str], names: set[str], document: SourceDocument) -> list[_Operation]:
    known_tags = {tag for operation in found for tag in operation.tags}
    known_names = {name for operation in found for name in operation.names}
    for what, asked, known in (("tag", tags, known_tags), ("operation", names, known_names)):
        for name in sorted(asked - known):
            mend = suggest(name, known) or f"It has: {clip(', '.join(sorted(known)), 500) or 'none'}."
            raise SkilldeckError(f"The description has no {what} {name!r}.", mend, file=document.file)
    return [each for each in found if not (tags or names) or tags & set(each.tags) or names & each.names]


def _server(operation: _Operation, description: Description, base_url: str | None) -> str:
    servers = operation.own.get("servers") or operation.item.get("servers") or description.data.get("servers")
    try:
        first: Any = servers[0] if servers and not base_url else {"url": base_url or "/"}
        filled = re.sub(r"\{([^{}]+)\}", lambda name: str(first["variables"][name[1]]["default"]), first["url"])
        url = urlsplit(filled if base_url else urljoin(description.url, filled))
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0 and filled.isprintable()
    except _MALFORMED:
        usable = False
    if not usable:
        cause = "The base URL is not a complete http(s) address." if base_url else "The service's address is not given."
        raise description.document.error("servers", cause, "Give it with --base-url, such as https://host/v1.")
    if "@" in url.netloc or url.query or url.fragment:
        cause = "The service's address is stored, so it may hold no credentials and no query."
        raise description.document.error("servers", cause, "Credentials come from the environment: see --credential.")
    return url.geturl().rstrip("/")


def _skill(operation: _Operation, server: str, description: Description, security: Security) -> tuple[Skill, Endpoint]:
    own, root = operation.own, description.data
    path = operation.path.partition("#")[0]  # some descriptions tell two operations on one path apart this way
    if not path.startswith("/") or "?" in path or not path.isprintable():
        raise SkilldeckError("A path must begin with /, and hold no query.")
    if description.is_swagger:
        own = upgraded_operation(own, operation.item, root, description.follow)
        written = own["parameters"]
    else:
        written = [*(operation.item.get("parameters") or ()), *(own.get("parameters") or ())]
    declared = declared_parameters(written, path, description)
    ways = security.alternatives(own.get("security", root.get("security")) or (), declared, server)
    ours = {("header", "idempotency-key"), *((each.place, each.name.lower()) for way in ways for each in way)}
    free = [each for each in declared if (each.place, each.name.lower()) not in ours]
    inputs = inputs_of(free, own.get("requestBody"), description)
    accept, output = _responses(own.get("responses") or {}, description)
    idempotency = next((each.name for each in declared if each.key == ("header", "idempotency-key")), "")
    endpoint = Endpoint(
        operation.method.upper(), server, path, inputs.parameters, inputs.payload, ways, idempotency, accept
    )

    policy = convert(SourceDocument((root.get(_POLICY_KEY) or {}) | (own.get(_POLICY_KEY) or {})), _OperationPolicy)
    summary, details = (
        str(own.get(key) or operation.item.get(key) or "").strip() for key in ("summary", "description")
    )
    words = details if details.startswith(summary) else f"{summary}\n{details}".strip()
    skill = Skill(
        operation.id,
        clip(
            ("Deprecated. " if own.get("deprecated") is True else "") + (words or operation.label), _DESCRIPTION_LENGTH
        ),
        kind=NAME,
        body=stored_data(endpoint),
        name=clip(summary, 200),
        tags=operation.tags,
        dependencies=endpoint.dependencies,
        input_schema=normalise_full(inputs.schema, role="input"),
        output_schema=normalise_full(output, role="output") if output and operation.method != "head" else None,
        effect=policy.effect or _EFFECTS.get(operation.method, "write"),
    )
    return policy.laid_over(skill), endpoint


def _responses(responses: JsonObject, description: Description) -> tuple[str, JsonObject | None]:
    """The JSON type to ask for, and a schema where every success has the same."""
    accept, outlines = "", []
    for response in (description.follow(each) for status, each in responses.items() if status.startswith("2")):
        content = (response or {}).get("content") or {}
        media_type = next(filter(is_json, content), "")
        accept = accept or media_type
        media = description.follow(content.get(media_type)) or {}
        outlines.append(outline(media.get("schema"), description))
    return accept, outlines[0] if outlines and all(each == outlines[0] for each in outlines) else None
