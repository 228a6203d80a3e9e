"""Tools on MCP servers."""
