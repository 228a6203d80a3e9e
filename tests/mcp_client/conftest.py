import json
import sys
from pathlib import Path

import pytest
import support

SCRIPT = str(Path(next(iter(support.__path__))) / "mcp_fixture_server.py")


class Servers:
    """An mcpServers file, and the tools that its fixture servers list."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "mcp.json"

    def entry(self, *args, **more):
        return {"command": sys.executable, "args": [SCRIPT, *args], **more}

    def configure(self, **entries):
        self.file.write_text(json.dumps({"mcpServers": entries or {"s": self.entry()}}), "utf-8")
        return self.file

    def offer(self, *tools):
        (self.folder / "tools.json").write_text(json.dumps([{"name": t} if isinstance(t, str) else t for t in tools]))

    def calls(self):
        return (self.folder / "calls").read_text().split() if (self.folder / "calls").exists() else []


@pytest.fixture
def servers(tmp_path):
    return Servers(tmp_path)
