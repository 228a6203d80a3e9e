"""The kind `mcp`."""

import re
from collections.abc import Hashable
from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from skilldeck.core.kind import Kind
from skilldeck.core.reader import Reader, SourceFile
from skilldeck.core.runner import Resources, Runner
from skilldeck.core.skill import Reading, Skill
from skilldeck.core.stored import stored_data
from skilldeck.kinds.mcp.body import BESIDE, NAME, NOT_AN_OBJECT, McpBody

_SERVERS = re.compile(r'"(mcpServers|servers)"\s*:\s*\{')  # the second is how VS Code writes it


class McpReader(Reader):
    def claims(self, file: SourceFile) -> bool:
        if file.suffix not in (".json", ".jsonl", ".ndjson"):
            return False
        keys = set(file.top_keys)
        if not keys:  # it may have comments, which JSON does not allow
            return bool(_SERVERS.search(file.text))
        describes_an_api = "openapi" in keys or "swagger" in keys  # those have `servers` too
        return "mcpServers" in keys or ("servers" in keys and not describes_an_api)

    def read_file(self, file: SourceFile, options: dict[str, Any]) -> Reading:
        from skilldeck.kinds.mcp.reader import read_mcp_servers

        return read_mcp_servers(file.path, file.accounts, **options)


class McpKind(Kind[McpBody]):
    name = NAME
    body_type = McpBody
    reader = McpReader()
    default_timeout = 60.0
    timeout_when_absent = 60.0

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.mcp.runner import McpRunner

        return McpRunner(resources)

    def live_file(self, skill: Skill) -> str:
        return self.body(skill).file

    def portable(self, skill: Skill) -> Skill:
        body = self.body(skill)
        return replace(skill, body=stored_data(replace(body, file=PurePath(body.file).name)))

    def upstream(self, skill: Skill) -> str:
        body = self.body(skill)
        return body.upstream + body.instructions

    def aligned(self, skill: Skill, active: Skill) -> Skill:
        from skilldeck.kinds.mcp.ordering import in_known_order

        return in_known_order(skill, active)

    def default_depth(self, skill: Skill) -> int:
        return 0  # the server has its own defaults, and may tell a field that was named from one that was not

    def part_to_check(self, result: Any) -> Any:
        if not isinstance(result, dict) or BESIDE not in result:
            return result
        structured = {key: value for key, value in result.items() if key != BESIDE}
        return structured.get(NOT_AN_OBJECT, structured)

    def listed_by(self, skill: Skill) -> Hashable:
        body = self.body(skill)
        return body.file, body.server


KIND = McpKind()
