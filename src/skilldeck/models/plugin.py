"""A model from an installed package. A failure to set it up is reported as any other model's is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.translatable import tr
from skilldeck.models.wrapper import Wrapper


class PluginModel(Wrapper):
    def __init__(self, name: str, open_model: Callable[[], Model]) -> None:
        with _blaming(name):
            super().__init__(open_model(), name)

    async def load(self) -> None:
        with _blaming(self.name):
            await super().load()

    async def close(self) -> None:
        with _blaming(self.name):
            await super().close()


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except SkilldeckError:
        raise
    except Exception as error:
        raise SkilldeckError(
            tr("The model {name} failed with {type}: {error}.", name=name, type=type(error).__name__, error=error)
        ) from error
