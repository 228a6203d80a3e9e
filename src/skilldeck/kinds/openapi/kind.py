"""The kind `openapi`."""

from typing import Any

from skilldeck.core.kind import Kind
from skilldeck.core.reader import Reader, SourceFile
from skilldeck.core.runner import Resources, Runner
from skilldeck.core.skill import Reading, Skill
from skilldeck.kinds.openapi.endpoint import NAME, Endpoint


class OpenApiReader(Reader):
    reads_urls = True

    def claims(self, file: SourceFile) -> bool:
        return "openapi" in file.top_keys or "swagger" in file.top_keys

    def read_file(self, file: SourceFile, options: dict[str, Any]) -> Reading:
        from skilldeck.kinds.openapi.reader import read_openapi

        return read_openapi(file.path, **options)

    def read_url(self, url: str, options: dict[str, Any]) -> Reading:
        from skilldeck.kinds.openapi.reader import read_openapi

        return read_openapi(url, **options)


class OpenApiKind(Kind[Endpoint]):
    name = NAME
    body_type = Endpoint
    reader = OpenApiReader()
    may_give_nothing = True  # few descriptions list the 204 that their service sends

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.openapi.runner import OpenApiRunner

        return OpenApiRunner(resources)

    def upstream(self, skill: Skill) -> str:
        return self.body(skill).upstream


KIND = OpenApiKind()
