import json

import pytest
from support.oauth_server import crm_server


@pytest.fixture(scope="session")
def running_crm():
    with crm_server() as crm:
        yield crm


@pytest.fixture
def crm(running_crm):
    running_crm.reset()
    return running_crm


@pytest.fixture
def configure(crm, tmp_path):
    """Writes the project's mcp.json, with these keys for the CRM."""

    def write(**keys):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"crm": {"url": crm.url, **keys}}}))
        return tmp_path / "mcp.json"

    return write


@pytest.fixture
def add_crm(crm, configure):
    """Adds its tools with a key, and then leaves it to each user to sign in."""

    def add(deck, **keys):
        deck.add(configure(headers={"Authorization": f"Bearer {crm.key_for('admin')}"}))
        configure(**keys)
        return deck

    return add
