"""An OpenAPI description from a file or a URL, and what its `$ref`s point to."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from skilldeck.core.data import JsonObject
from skilldeck.core.document import SourceDocument
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.progress import progress
from skilldeck.core.text import clip
from skilldeck.kinds.openapi.swagger import upgraded_root
from skilldeck.schema.keywords import resolve
from skilldeck.sources.documents import read_text
from skilldeck.sources.json_reader import json_values

DESCRIPTION_BYTES = 64_000_000
_FETCH_SECONDS = 120
_HOPS = 32
_NOT_ONE = (
    "A web address must give the JSON or YAML itself, such as /openapi.json. For a git repository, put git+ first."
)


class Description:
    def __init__(self, source: Path | str) -> None:
        """A `str` is a URL."""
        self._file = source.resolve() if isinstance(source, Path) else None
        self.url, text = ("", read_text(source, DESCRIPTION_BYTES)) if isinstance(source, Path) else _fetch(source)
        self.document = _parse(text, self.url or str(source))
        data = self.document.data
        if not isinstance(data, dict) or not data.keys() & {"openapi", "swagger"}:
            raise self.document.error("", "This is not an OpenAPI description.", _NOT_ONE)
        self.is_swagger = "openapi" not in data and str(data["swagger"]) in ("2", "2.0")
        if self.is_swagger:
            data = upgraded_root(data, self.url)
        elif not str(data.get("openapi")).startswith("3."):
            key = "openapi" if "openapi" in data else "swagger"
            cause = f"This is {key} {clip(str(data[key]), 20)}, and only OpenAPI 3 and Swagger 2.0 are read."
            raise self.document.error(key, cause, "Convert it to one of those first.")
        self.data: JsonObject = data
        self._files: dict[str, Any] = {"": data}

    def target(self, reference: str) -> Any:
        name, _, fragment = reference.partition("#")
        if name not in self._files:
            self._files[name] = self._neighbour(name)
        root = self._files[name]
        found = resolve(root, f"#{fragment}") if isinstance(root, dict) else None
        if found is None:
            raise SkilldeckError(f"The reference {clip(reference, 200)!r} points to nothing.")
        return found[1]

    def follow(self, node: Any) -> Any:
        """The node itself, or what it refers to, with the keys beside the reference laid over it."""
        for _ in range(_HOPS):
            if not (isinstance(node, dict) and isinstance(node.get("$ref"), str)):
                return node
            target = self.target(node["$ref"])
            beside = {key: value for key, value in node.items() if key != "$ref"}
            node = target | beside if isinstance(target, dict) else target
        raise SkilldeckError("A reference leads only back to itself.")

    def _neighbour(self, name: str) -> Any:
        file = (self._file.parent / unquote(name)).resolve() if self._file and "://" not in name else None
        if not (self._file and file and file.is_relative_to(self._file.parent)):
            cause = f"The reference to {clip(name, 200)!r} leaves the description's folder, and is never fetched."
            raise SkilldeckError(cause, "Bundle the description into one file.")
        if file == self._file:
            return self.data
        data = _parse(read_text(file, DESCRIPTION_BYTES), str(file)).data
        waiting = [data]
        for node in waiting:  # its own references start from where it lies
            if isinstance(node, dict) and isinstance(node.get("$ref"), str) and "://" not in node["$ref"]:
                other, _, fragment = node["$ref"].partition("#")
                node["$ref"] = f"{file.parent / other if other else file}#{fragment}"
            if isinstance(node, dict):
                waiting += node.values()
            elif isinstance(node, list):
                waiting += node
        return data


def _parse(text: str, file: str) -> SourceDocument:
    if re.match(r'\s*\{\s*"', text):
        try:
            return SourceDocument(next(json_values(text, Path(file)))[1], file)
        except SkilldeckError as error:
            raise SkilldeckError(error.cause, error.mend, file=file, line=error.line) from None
    if re.match(r"\s*<", text):
        raise SkilldeckError("This is a web page, not an OpenAPI description.", _NOT_ONE, file=file)
    from skilldeck.sources.yaml_reader import parse_yaml

    return parse_yaml(text, file, large=True)


def _fetch(address: str) -> tuple[str, str]:
    """The URL without whatever in it may be a credential, and the text."""
    import asyncio
    from contextlib import aclosing, closing

    import httpx2

    from skilldeck.kinds.openapi.http import http_client, read_at_most, send_within_origin
    from skilldeck.kinds.remote import Background

    try:
        url = httpx2.URL(address)
    except httpx2.InvalidURL:
        raise SkilldeckError("The web address is not well formed.", "Correct it.") from None
    shown = str(url.copy_with(userinfo=b"", query=None, fragment=None))
    if not 0 <= (url.port or 0) <= 65535:
        raise SkilldeckError("The port is not between 0 and 65535.", "Correct it.", file=shown)
    try:
        client = http_client(url)
    except (ImportError, ValueError, httpx2.InvalidURL):
        mend = "Check ALL_PROXY, HTTPS_PROXY and HTTP_PROXY. A socks5:// proxy needs `pip install socksio`."
        raise SkilldeckError("The environment's proxy cannot be used.", mend, file=shown) from None

    async def get() -> bytes | None:
        async with (
            asyncio.timeout(_FETCH_SECONDS),
            client,
            aclosing(await send_within_origin(client, client.build_request("GET", url))) as response,
        ):
            if not response.is_success:
                mend = "Give the address that it redirects to." if response.is_redirect else _NOT_ONE
                raise SkilldeckError(f"It answered HTTP {response.status_code}.", mend, file=shown)
            return await read_at_most(response, DESCRIPTION_BYTES)

    try:
        with closing(Background()) as background, progress(f"Fetching {shown}"):
            content = background.submit(get()).result()
        if content is None:
            raise SkilldeckError(f"It is over the limit of {DESCRIPTION_BYTES:,} bytes.", file=shown)
        return shown, content.decode("utf-8-sig")
    except (httpx2.HTTPError, TimeoutError) as error:
        cause = f"It cannot be fetched ({type(error).__name__})."
        raise SkilldeckError(cause, "Check the address, and that the service is running.", file=shown) from None
    except UnicodeDecodeError:
        raise SkilldeckError("It is not UTF-8 text.", _NOT_ONE, file=shown) from None
