"""What a request brings, and what a call reports, between the application and a worker."""

from dataclasses import dataclass

from support.commands import write
from support.mock_provider import Turn, error

SKILLS = """
    import time
    from pathlib import Path

    from skilldeck import Context, skill

    def report(ctx):
        ctx.progress(f"In {ctx.values['tenant']}", 0.5)
        ctx.progress("Nearly")

    @skill(effect="write", timeout=100)
    def in_thread(ctx: Context) -> str:
        "Wait until the report has been seen."
        report(ctx)
        while not Path(ctx.values["seen"]).exists():
            time.sleep(0.02)
        return "done"

    @skill(effect="read")
    async def on_loop(ctx: Context) -> str:
        "Report."
        report(ctx)
        return "done"

    @skill(effect="read", isolation="process", final=True)
    def in_process(ctx: Context) -> str:
        "Report."
        report(ctx)
        return '{"tenant": "%s"}' % ctx.values["tenant"]
"""


@dataclass
class Whose:
    tenant: str


def test_a_request_with_everything_runs_on_a_worker(start_worker, provider, make_deck, tmp_path):
    settings = tmp_path / "skilldeck.toml"
    more = 'fallback_models = ["openai-chat:spare"]\nprices.openai-chat = { input = 1, output = 2 }\n'
    settings.write_text(more + settings.read_text())
    deck = make_deck()
    deck.add(write(tmp_path, {"reports.py": SKILLS}) / "reports.py")
    start_worker()
    names, seen = ["in_thread", "on_loop", "in_process"], tmp_path / "seen"
    provider.add(error(503), Turn(calls=[(names[0], {})]), Turn(calls=[(names[1], {})]), "Not JSON.")
    provider.add(Turn(calls=[(names[2], {})]))
    request = {
        "context": {"tenant": "cn", "seen": str(seen)},
        "instructions": "A VIP.",
        "output_type": Whose,
        "idempotency_key": "k",
    }

    events = []
    for event in deck.stream("Whose?", **request):
        events.append(event)
        if event.type == "progress":
            seen.touch()

    run = events[-1].run
    of_calls = [each.text or each.type for each in events if each.type in ("call", "progress", "result")]
    assert of_calls == ["call", "In cn", "Nearly", "result"] * 3
    assert (run.output, run.stop_reason, run.usage.cost) == (Whose("cn"), "final", 0.00008)
    assert {turn.model for turn in run.turns} == {"openai-chat:spare"}
    assert "reset" in [each.type for each in events] and "A VIP." in str(provider.requests[-1])
    assert deck.ask("Whose?", **request).id == run.id
