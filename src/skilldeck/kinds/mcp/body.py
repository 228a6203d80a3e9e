"""What an MCP skill holds."""

from skilldeck.core.skill import Skill
from skilldeck.core.stored import Stored, from_stored_data

NAME = "mcp"
BESIDE = "_content"  # the key of a result for what came beside its structured content
NOT_AN_OBJECT = "_value"  # and then the key for structured content that has no keys of its own


class McpBody(Stored, frozen=True):
    file: str  # with `server`, where to read how to connect
    server: str
    trusted: bool  # whether the server's word on the tool's effect is taken
    tool: str
    upstream: str  # a digest of all that the server said of the tool
    instructions: str = ""  # a digest of what it said of itself, which is the guide of the skill's pack
    dependencies: tuple[str, ...] = ()  # those that the entry's `headers` and `env` name


def sign_in_name(server: str) -> str:
    """Of the question that waits for a user to sign in there."""
    return f"sign_in:{server}"


def body_of(skill: Skill) -> McpBody:
    return from_stored_data(skill.body, McpBody)
