"""Freezing over HTTP and in the console holds only the values that were accepted."""

import html
import re

from skilldeck.testing import ScriptedModel, call


def test_a_value_is_listed_and_held_only_once_it_is_accepted(shop):
    model = ScriptedModel(call("echo", text="13800138000"), "Done.")
    run, ann = shop.service.deck.ask("Say my number", user="ann", model=model), shop.client("ann")
    path = f"/v1/runs/{run.id}/workflow"
    draft = ann.get(path).json()
    assert "13800138000" not in draft["yaml"]
    assert draft["constants"] == [{"name": "echo.text", "use": "default", "value": "13800138000", "accepted": False}]
    assert "13800138000" in ann.get(path, params={"accept": "echo.text"}).json()["yaml"]
    assert ann.get(path, params={"accept": "echo.txet"}).status_code == 400

    def shown(page):
        """Whether the download holds the value, and where the value's button leads."""
        text = ann.get(page).text
        download, button = (re.search(f'{name}="([^"]*)"', text)[1] for name in ("href", "data-loads"))
        return "13800138000" in download, html.unescape(button)

    at_first, accept = shown(f"/runs/{run.id}/frozen")
    once_accepted, leave_out = shown(accept)
    assert (at_first, once_accepted, shown(leave_out)[0]) == (False, True, False)
