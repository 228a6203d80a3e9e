"""A model from an installed package. Its own exceptions become the errors that an adapter is meant to raise."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skilldeck.core.errors import ModelError, SkilldeckError
from skilldeck.core.messages import Reply
from skilldeck.core.model import Model, ModelRequest


class PluginModel:
    def __init__(self, name: str, open_model: Callable[[], Model]) -> None:
        self.name = name
        with self._failing_as(SkilldeckError):
            self._model = open_model()

    async def load(self) -> None:
        with self._failing_as(SkilldeckError):
            await self._model.load()

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        with self._failing_as(ModelError):
            reply = await self._model.reply(request, on_text)
        if not isinstance(reply, Reply):
            raise ModelError(f"The model plugin {self.name} gave a {type(reply).__name__}. It must return a Reply.")
        return reply

    async def close(self) -> None:
        with self._failing_as(SkilldeckError):
            await self._model.close()

    @contextmanager
    def _failing_as(self, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (kind, SkilldeckError):
            raise
        except Exception as error:
            raise kind(f"The model plugin {self.name} failed with {type(error).__name__}: {error}.") from error
