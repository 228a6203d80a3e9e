"""Getting one reply from a model, through the failures that are worth waiting out."""

import asyncio
import traceback
from collections.abc import Callable

from msgspec.structs import replace

from skilldeck.core.errors import Failure, ModelError, SkilldeckError
from skilldeck.core.masking import credentials_mask
from skilldeck.core.messages import Reply, UserMessage
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.settings import Settings
from skilldeck.execution.backoff import delay_before_retry
from skilldeck.schema.reply import read_reply


def _ignore(text: str) -> None:
    pass


class Models:
    """A deck's models by name. Each is opened once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._opened: dict[str, Model] = {}
        self._given: dict[str, Model] = {}  # the application's own objects, which it closes itself

    def adopt(self, model: Model) -> None:
        self._given[model.name] = model

    def open(self, model: str | Model) -> Model:
        """Raises `SkilldeckError` for one that cannot be used."""
        if not isinstance(model, str):
            return model
        if model not in self._given and model not in self._opened:
            from skilldeck.models import open_model

            self._opened[model] = open_model(model, self._settings.model_options(model))
        return self._given.get(model) or self._opened[model]

    async def ask(
        self,
        model: str | Model,
        request: ModelRequest,
        *,
        timeout: float | None = None,
        on_text: Callable[[str], None] = _ignore,
        on_retry: Callable[[str], None] = _ignore,
    ) -> Reply:
        """A failure comes back in the reply, with a note for each retry."""
        name = model if isinstance(model, str) else model.name
        options = self._settings.model_options(name)
        notes: list[str] = []
        while True:
            detail = ""
            try:
                opened = self.open(model)
                await opened.load()
                async with asyncio.timeout(timeout):
                    reply = await opened.reply(request, on_text)
                if not isinstance(reply, Reply):
                    raise ModelError(f"The model {name} gave a {type(reply).__name__}. It must return a Reply.")
                break
            except TimeoutError:
                problem = ModelError(f"{name} did not answer {f'within {timeout} s' if timeout else 'in time'}.")
            except SkilldeckError as error:
                problem = ModelError(str(error))
            except ModelError as error:
                problem = error
            except Exception as error:
                if isinstance(error, AssertionError) and name not in self._opened:
                    raise  # a test's own check, in its own model object
                mask = credentials_mask({}, environment=True)
                problem = ModelError(mask(f"The model {name} failed with {type(error).__name__}: {error}."))
                detail = mask("".join(traceback.format_exception(error)))
            failures = len(notes) + 1
            delay = delay_before_retry(failures, options.retries, problem.retry_after) if problem.retryable else None
            if delay is None:
                return Reply(model=name, notes=tuple(notes), failure=Failure("model", str(problem), detail=detail))
            notes.append(f"attempt {failures} failed, retried after {delay:.2f} s: {problem}")
            on_retry(notes[-1])
            await asyncio.sleep(delay)
        reply = replace(reply, model=name, prefix=request.prefix, notes=(*notes, *reply.notes))
        taken = {call.id for message in request.messages if isinstance(message, Reply) for call in message.calls}
        recover = bool(request.tools) and options.recover_calls
        return read_reply(reply, request.tools, taken, recover=recover)

    async def complete(self, model: str | Model, prompt: str) -> Reply:
        """One question, with no tools and no history."""
        return await self.ask(model, ModelRequest("", (UserMessage(prompt),)))

    async def close(self) -> None:
        for model in self._opened.values():
            await model.close()
