"""The approvals page, in real Chromium."""

import pytest
from support.console import press

expect = pytest.importorskip("playwright.sync_api").expect


def test_an_approver_decides_in_the_inbox(visit, ledger):
    ann, boss = visit("ann", ["call"]), visit("boss", ["approve"])
    ann.goto("/playground")
    ann.get_by_label("Request").fill("refund A-1, as I am ill")
    press(ann, "Send")
    expect(ann.locator(".answer.paused")).to_be_visible()
    boss.goto("/approvals")
    expect(boss.locator("article")).to_contain_text("A-1")
    expect(boss.locator(".sidebar .badge")).to_have_text("1")
    assert "I am ill" not in boss.content()
    boss.get_by_label("Reason").press("Enter")
    press(boss, "Approve")
    expect(boss.get_by_text("Nothing is waiting")).to_be_visible()
    expect(boss.locator(".sidebar .badge")).to_have_count(0)
    expect(ann.locator(".answer.done").last).to_contain_text("refunded")
    assert ledger.read_text() == "ann A-1 20 orders.refund\n"
