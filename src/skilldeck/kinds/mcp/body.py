"""What an MCP skill holds."""

from skilldeck.core.skill import Skill
from skilldeck.core.stored import Stored, from_stored_data

NAME = "mcp"


class McpBody(Stored, frozen=True):
    file: str  # with `server`, where to read how to connect
    server: str
    trusted: bool  # whether the server's word on the tool's effect is taken
    tool: str
    upstream: str  # a digest of all that the server said of the tool


def body_of(skill: Skill) -> McpBody:
    return from_stored_data(skill.body, McpBody)
