"""The console in real Chromium, with runs on a Temporal worker."""

import pytest
from support.console import press
from support.mock_provider import Turn
from support.service import running

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_call_is_approved_in_its_trace_and_the_run_is_then_found(workers, provider, deck, browser):
    worker = workers()
    provider.add(Turn(calls=[("where", {}), ("refund", {"card": "4111-1111"})]), "The money is back.")
    with running(deck) as service, browser.new_context(base_url=service.url) as context:
        page = context.new_page()
        page.goto("/signin#" + service.token("boss", "approve", "admin", kind="link").secret)
        page.wait_for_url("**/skills")
        page.goto("/approvals")
        service.client("ann").post("/v1/runs", json={"request": "请退款到 4111-1111"}).raise_for_status()
        expect(page.locator(".words")).to_contain_text("请退款到")
        assert "4111-1111" not in page.content()

        page.get_by_role("link", name="Open the trace").click()
        expect(page.locator(".timeline")).to_contain_text(str(worker.pid))
        press(page, "Approve")
        expect(page.locator(".step").last).to_contain_text("The money is back.")
        page.goto("/runs?text=退款+money&skill=where")
        expect(page.locator("tbody .status")).to_have_text(["done"])
        page.goto("/runs?text=4111")
        expect(page.get_by_text("No run matches")).to_be_visible()
