"""The playground in real Chromium, while its runs execute on a worker."""

import pytest
from support.commands import write
from support.console import press
from support.mock_provider import Turn
from support.playground import playground_of, said, say
from support.service import running

expect = pytest.importorskip("playwright.sync_api").expect

SKILL = """
    import time
    from pathlib import Path

    from skilldeck import Context, skill

    @skill(confirm=True, timeout=200)
    def pack(gate: str, ctx: Context) -> str:
        "Pack the parcel."
        ctx.progress("Packing", 0.5)
        while not Path(gate).exists():
            time.sleep(0.05)
        return "packed"
"""


def test_a_workers_question_progress_and_answer_show_up_in_place(start_worker, provider, deck, browser, tmp_path):
    deck.add(write(tmp_path, {"packing.py": SKILL}) / "packing.py")
    start_worker()
    gate = tmp_path / "gate"
    provider.add(Turn("One moment.", calls=[("pack", {"gate": str(gate)})]), "It is **packed**.")
    with running(deck) as server, playground_of(browser, server, "ann") as page:
        say(page, "Pack it")
        press(page, "Confirm")
        expect(page.locator(".answer.running")).to_have_text("Packing")
        page.reload()
        expect(page.locator(".answer.running")).to_have_text("Packing")
        gate.touch()
        expect(page.locator(".answer.done strong")).to_have_text("packed")
        expect(said(page)).to_contain_text(["Pack it", "One moment.", "Please confirm", "yes", "It is packed."])
        expect(said(page)).to_have_count(5)
