"""Getting one reply from a model, through the failures that are worth waiting out."""

import asyncio
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.errors import Failure, FailureKind, ModelError, SkilldeckError
from skilldeck.core.masking import credentials_mask
from skilldeck.core.messages import Reply, UserMessage
from skilldeck.core.model import ContextOverflow, Model, ModelRequest
from skilldeck.core.settings import Settings
from skilldeck.execution.backoff import delay_before_retry
from skilldeck.execution.runtime_skills import RUNTIME_SKILLS
from skilldeck.models.opening import open_model
from skilldeck.models.window import Window
from skilldeck.schema.reply import is_no_answer, read_reply

_RUNTIME_TOOLS = tuple(RUNTIME_SKILLS)
_ANSWER_PLEASE = UserMessage(
    "Your reply held no answer. Answer in words, or call one of the tools on offer if you still need to.",
    from_runtime=True,
)
_UNFINISHED = {"length": "was cut off at its output limit", "refusal": "declined to answer"}


def _ignore(text: str) -> None:
    pass


class _Manner(NamedTuple):
    timeout: float | None
    retries: int
    recover_calls: bool
    on_text: Callable[[str], None]
    on_retry: Callable[[str], None]


class Models:
    """A deck's models by name. Each is opened once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._opened: dict[str, Model] = {}
        self._windows: dict[str, Window] = {}
        self._given: dict[str, Model] = {}  # the application's own objects, which it closes itself

    def adopt(self, model: Model) -> None:
        self._given[model.name] = model

    def open(self, model: str | Model) -> Model:
        """Raises `SkilldeckError` for one that cannot be used."""
        if not isinstance(model, str):
            return model
        if model not in self._given and model not in self._opened:
            self._opened[model] = open_model(model, self._settings.model_options(model))
        return self._given.get(model) or self._opened[model]

    def room(self, model: str | Model) -> int | None:
        """The tokens that a request to this model may take, if its context window is known."""
        try:
            return self._window(self.open(model), _name(model)).room
        except SkilldeckError:  # the request itself will report that
            return None

    async def ask(
        self,
        model: str | Model,
        request: ModelRequest,
        *,
        timeout: float | None = None,
        retries: int | None = None,
        on_text: Callable[[str], None] = _ignore,
        on_retry: Callable[[str], None] = _ignore,
    ) -> Reply:
        """A failure comes back in the reply, with a note for each retry. `retries` overrides the model's setting."""
        name = _name(model)
        options = self._settings.model_options(name)
        retries = options.retries if retries is None else retries
        manner = _Manner(timeout, retries, options.recover_calls, on_text, on_retry)
        # Outside a conversation with a hand, a call's markup may be the very text that was asked for.
        may_show_calls = not request.system or not options.recover_calls
        first = await self._ask(model, request, manner)
        if not is_no_answer(first, may_show_calls=may_show_calls):
            return first
        note = "the reply held no answer, and was asked for again"
        on_retry(note)
        again = replace(request, messages=(*request.messages, _ANSWER_PLEASE))
        second = await self._ask(model, again, manner)
        reply = replace(second, usage=first.usage + second.usage, notes=(*first.notes, note, *second.notes))
        if is_no_answer(reply, may_show_calls=may_show_calls):
            hint = "If it meant to call a skill, check the server's tool parser with `skilldeck doctor`."
            return replace(reply, text="", failure=Failure("model", f"{name} gave no answer, twice.", hint))
        return reply

    async def complete(self, model: str | Model, prompt: str) -> Reply:
        """One question, with no tools and no history. An answer that was not finished is a failure."""
        reply = await self.ask(model, ModelRequest("", (UserMessage(prompt),)))
        if reply.finish == "stop":
            return reply
        return replace(reply, text="", failure=Failure("model", f"{reply.model} {_UNFINISHED[reply.finish]}."))

    async def _ask(self, model: str | Model, request: ModelRequest, manner: _Manner) -> Reply:
        name = _name(model)
        notes: list[str] = []
        while True:
            try:
                reply = await self._attempt(model, request, manner)
                break
            except Exception as error:
                if isinstance(error, AssertionError) and name not in self._opened:
                    raise  # a test's own check, in its own model object
                problem, detail = _as_model_error(error, name, manner.timeout)
                kind: FailureKind = "timeout" if manner.timeout and isinstance(error, TimeoutError) else "model"
            failures = len(notes) + 1
            delay = delay_before_retry(failures, manner.retries, problem.retry_after) if problem.retryable else None
            if delay is None:
                return Reply(model=name, notes=tuple(notes), failure=Failure(kind, str(problem), detail=detail))
            notes.append(f"attempt {failures} failed, retried after {delay:.2f} s: {problem}")
            manner.on_retry(notes[-1])
            await asyncio.sleep(delay)
        reply = replace(reply, model=name, prefix=request.prefix, notes=(*notes, *reply.notes))
        taken = {call.id for message in request.messages if isinstance(message, Reply) for call in message.calls}
        tools = request.callable_tools
        return read_reply(reply, tools, taken, recover=manner.recover_calls, messages=request.messages)

    async def _attempt(self, model: str | Model, request: ModelRequest, manner: _Manner) -> Reply:
        name, opened = _name(model), self.open(model)
        await opened.load()

        async def send(fitted: ModelRequest) -> Reply:
            try:
                async with asyncio.timeout(manner.timeout) if manner.timeout else nullcontext():
                    reply = await opened.reply(fitted, manner.on_text)
            except ContextOverflow:
                manner.on_retry("the request was too long for the context window")  # some text may have come
                raise
            if not isinstance(reply, Reply):
                raise ModelError(f"The model {name} gave a {type(reply).__name__}. It must return a Reply.")
            return reply

        return await self._window(opened, name).reply(request, send, needed=_RUNTIME_TOOLS)

    def _window(self, opened: Model, name: str) -> Window:
        if name not in self._windows:
            self._windows[name] = Window(name, self._settings.model_options(name))
        self._windows[name].learn(getattr(opened, "context_tokens", None))
        return self._windows[name]

    async def close(self) -> None:
        for model in self._opened.values():
            await model.close()


def _name(model: str | Model) -> str:
    return model if isinstance(model, str) else model.name


def _as_model_error(error: Exception, name: str, timeout: float | None) -> tuple[ModelError, str]:
    """With the traceback, if the error is a fault in the model's own code."""
    if isinstance(error, ModelError):
        return error, ""
    if isinstance(error, TimeoutError):
        when = f"within {timeout} s" if timeout else "in time"
        return ModelError(f"{name} did not answer {when}."), ""
    if isinstance(error, SkilldeckError):
        return ModelError(str(error)), ""
    mask = credentials_mask({}, environment=True)
    message = mask(f"The model {name} failed with {type(error).__name__}: {error}.")
    return ModelError(message), mask("".join(traceback.format_exception(error)))
