"""A deck as an MCP server, on stdio or streamable HTTP. Importing this needs the `mcp` extra."""

from skilldeck.serve.mcp.caller import Caller
from skilldeck.serve.mcp.transports import McpApp

__all__ = ["Caller", "McpApp"]
