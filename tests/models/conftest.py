import pytest
from support.mock_provider import MockProvider

from skilldeck.models.providers import PROVIDERS


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for provider in PROVIDERS.values():
        monkeypatch.delenv(provider.key_variable, raising=False)
        monkeypatch.delenv(provider.url_variable, raising=False)
    for name in ("ANTHROPIC_AUTH_TOKEN", "AZURE_OPENAI_ENDPOINT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with MockProvider() as provider:
        yield provider
    assert provider.rejections == []
