import pytest
from support.commands import write
from support.mock_provider import MockProvider

from skilldeck import skill


@pytest.fixture
def provider(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    with MockProvider() as server:
        yield server
    assert not server.rejections


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def shop(deck, refunds, tmp_path):
    """More skills than a hand holds."""

    @skill(id="查订单", effect="read", grounded=["order"])
    def order_status(order: str, lines: int = 1) -> list[str]:
        """Look up the status of an order."""
        return [f"{order} has shipped, says line {line}" for line in range(lines)]

    @skill(approval=True, permissions=["refunds"])
    def refund(order: str) -> str:
        """Refund an order."""
        refunds.append(order)
        return "refunded"

    deck.add(order_status, refund, *(skill(lambda: 0, id=f"filler_{n}", description="Unrelated.") for n in range(20)))
    policy = "---\nname: policy\ndescription: The refund policy for an order.\n---\nThirty days."
    deck.add(write(tmp_path / "rules", {"GUIDE.md": "Never promise a date.", "policy/SKILL.md": policy}))
    return deck
