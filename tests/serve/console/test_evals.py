"""The pages of evals, in real Chromium."""

import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_report_says_what_failed_and_why(visit, shop):
    root = shop.client("root", "call", "admin")
    wrong = {"mark": "bad", "calls": [{"skill": "order_status", "arguments": {"order_id": "B-2", "events": 2}}]}
    for request, mark in (("Where is A-1?", {"mark": "good"}), ("<b>Where is A-2?", wrong), ("<b>And A-3?", wrong)):
        run_id = root.post("/v1/runs", json={"request": request}).json()["id"]
        root.post(f"/v1/runs/{run_id}/mark", json=mark | {"confirm": True}).raise_for_status()
    page = visit()
    page.goto("/evals/" + root.post("/v1/evals").json()["id"])
    expect(page.locator(".notice.warn")).to_contain_text("order_status 1.0.0 failed on test:shop: 1 of 3 cases")
    expect(page.locator(".faults li")).to_have_text([re.compile("<b>.*B-2", re.DOTALL)] * 2)
