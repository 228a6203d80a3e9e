"""The HTTP service: the REST API, the chat and MCP endpoints, and the web console."""
