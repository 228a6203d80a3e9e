"""Signing in to an MCP server, for a run that executes on a worker."""

import json

from support.oauth_server import crm_server


def test_a_worker_asks_and_the_application_takes_the_callback(on_temporal, start_worker, make_deck, tmp_path):
    settings, file = tmp_path / "skilldeck.toml", tmp_path / "mcp.json"
    settings.write_text(f'oauth_callback = "https://desk.example/back"\n{settings.read_text()}')
    deck = make_deck()
    with crm_server() as crm:
        crm.lists_for_anyone = True
        file.write_text(json.dumps({"mcpServers": {"crm": {"url": crm.url}}}))
        deck.add(file)
        start_worker()
        run = deck.call("crm_note", {"text": "hi"}, user="ann")
        assert deck.finish_sign_in(crm.visit(run.pending[0].link, "ann@crm"), user="ann").runs == [run.id]
        assert (deck.resume(run.id).status, crm.notes) == ("done", [("ann@crm", "hi")])
