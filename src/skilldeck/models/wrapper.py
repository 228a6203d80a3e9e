"""The base of a model that changes how another one is spoken to."""

from collections.abc import Callable, Collection

from skilldeck.core.messages import Reply
from skilldeck.core.model import Model, ModelRequest


class Wrapper:
    def __init__(self, model: Model, name: str = "") -> None:
        self._model = model
        self.name = name or model.name

    @property
    def context_tokens(self) -> int | None:
        return getattr(self._model, "context_tokens", None)

    @property
    def sees(self) -> Collection[str]:
        return getattr(self._model, "sees", ())

    async def load(self) -> None:
        await self._model.load()

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        return await self._model.reply(request, on_text)

    async def close(self) -> None:
        await self._model.close()
