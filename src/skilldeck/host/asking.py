"""Getting one reply from a model, through the failures that are worth waiting out."""

import asyncio
import logging
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.errors import Failure, FailureKind, ModelError, SkilldeckError
from skilldeck.core.masking import credentials_mask
from skilldeck.core.messages import Reply, UserMessage
from skilldeck.core.model import ContextOverflow, Model, ModelRequest
from skilldeck.core.settings import Settings
from skilldeck.core.translatable import message_of, tr
from skilldeck.execution.backoff import delay_before_retry
from skilldeck.execution.runtime_skills import RUNTIME_SKILLS
from skilldeck.host.fallback import Fallbacks
from skilldeck.models.opening import open_model
from skilldeck.models.showing import Showing
from skilldeck.models.window import Window
from skilldeck.schema.reply import is_no_answer, read_reply

_log = logging.getLogger("skilldeck")
_RUNTIME_TOOLS = tuple(RUNTIME_SKILLS)
_ANSWER_PLEASE = UserMessage(
    "Your reply held no answer. Answer in words, or call one of the tools on offer if you still need to.",
    from_runtime=True,
)
_UNFINISHED = {"length": tr("was cut off at its output limit"), "refusal": tr("declined to answer")}


def _ignore(text: str) -> None:
    pass


class _Manner(NamedTuple):
    timeout: float | None
    retries: int
    on_text: Callable[[str], None]
    on_retry: Callable[[str], None]


class _Miss(NamedTuple):
    """One attempt that gave no reply."""

    problem: ModelError
    failure: Failure


class Models:
    """A deck's models by name. Each is opened once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._opened: dict[str, Model] = {}
        self._windows: dict[str, Window] = {}
        self._showings: dict[str, Showing] = {}
        self._given: dict[str, Model] = {}  # the application's own objects, which it closes itself
        self._fallbacks = Fallbacks()
        self._usable_fallbacks: list[str] | None = None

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
        manner = _Manner(timeout, retries, on_text, on_retry)
        # Outside a conversation with a hand, a call's markup may be the very text that was asked for.
        may_show_calls = not request.system or not options.recover_calls
        first = await self._ask(model, request, manner)
        if not is_no_answer(first, may_show_calls=may_show_calls):
            return first
        note = tr("the reply had no answer, and was asked for again")
        on_retry(note)
        again = replace(request, messages=(*request.messages, _ANSWER_PLEASE))
        second = await self._ask(model, again, manner)
        reply = replace(second, usage=first.usage + second.usage, notes=(*first.notes, note, *second.notes))
        if is_no_answer(reply, may_show_calls=may_show_calls):
            hint = tr("If it meant to call a skill, check the server's tool parser with `skilldeck doctor`.")
            return replace(
                reply, text="", failure=Failure("model", tr("{name} gave no answer, twice.", name=name), hint)
            )
        return reply

    async def complete(self, model: str | Model, prompt: str) -> Reply:
        """One question, with no tools and no history. An answer that was not finished is a failure."""
        reply = await self.ask(model, ModelRequest("", (UserMessage(prompt),)))
        if reply.finish == "stop":
            return reply
        return replace(
            reply,
            text="",
            failure=Failure(
                "model", tr("{model} {unfinished}.", model=reply.model, unfinished=_UNFINISHED[reply.finish])
            ),
        )

    async def _ask(self, model: str | Model, request: ModelRequest, manner: _Manner) -> Reply:
        """Each round tries the model and then its fallbacks. Only between rounds is there a wait."""
        own, stand_ins = _name(model), self._stand_ins_for(model)
        candidates: dict[str, str | Model] = {own: model} | {name: name for name in stand_ins}
        notes: list[str] = []
        for attempt in count(1):
            order = self._fallbacks.in_order(list(candidates), request.messages) if stand_ins else [own]
            misses: dict[str, _Miss] = {}
            for name in order:
                outcome = await self._reply_or_miss(candidates[name], request, manner)
                if isinstance(outcome, Reply):
                    if name != own:
                        notes.append(tr("{name} answered in place of {own}", name=name, own=own))
                    return self._read(outcome, name, request, notes)
                misses[name] = outcome
                if name == own and not outcome.problem.retryable:  # such as a wrong key, which must come to light
                    return Reply(model=own, notes=tuple(notes), failure=outcome.failure)
                if name != order[-1]:
                    notes.append(
                        tr("{name} failed, so the next model is tried: {problem}", name=name, problem=outcome.problem)
                    )
                    manner.on_retry(notes[-1])
            last = misses[order[-1]].problem
            delay = delay_before_retry(attempt, manner.retries, _shortest_wait_asked(misses.values()))
            if delay is None:
                if stand_ins:
                    notes.append(tr("{model} failed too: {last}", model=order[-1], last=last))
                return Reply(model=own, notes=tuple(notes), failure=misses[own].failure)
            notes.append(
                tr(
                    "attempt {attempt} failed, retried after {delay:.2f} s: {last}",
                    attempt=attempt,
                    delay=delay,
                    last=last,
                )
            )
            manner.on_retry(notes[-1])
            await asyncio.sleep(delay)
        raise AssertionError

    def _stand_ins_for(self, model: str | Model) -> list[str]:
        """Only the deck's own model has them. Whoever names another, as an eval does, means that one."""
        own, names = self._settings.model, self._settings.fallback_models
        if not names or not (model == own or model is self._given.get(own) or model is self._opened.get(own)):
            return []
        if self._usable_fallbacks is None:
            self._usable_fallbacks = [name for name in names if name != own and self._can_open(name)]
        return self._usable_fallbacks

    def _can_open(self, fallback: str) -> bool:
        """Asked at the first request, so that a missing key shows before the outage does."""
        try:
            self.open(fallback)
        except SkilldeckError as error:
            _log.warning("The fallback model %s cannot be used. %s", fallback, error)
            return False
        return True

    async def _reply_or_miss(self, model: str | Model, request: ModelRequest, manner: _Manner) -> Reply | _Miss:
        name, began = _name(model), time.monotonic()
        try:
            return await self._attempt(model, request, manner)
        except Exception as error:
            if isinstance(error, AssertionError) and name not in self._opened:
                raise  # a test's own check, in its own model object
            problem, detail = _as_model_error(error, name, manner.timeout)
            kind: FailureKind = "timeout" if manner.timeout and isinstance(error, TimeoutError) else "model"
        if problem.retryable:
            self._fallbacks.note_failure(name, time.monotonic() - began, problem.retry_after)
        return _Miss(problem, Failure(kind, message_of(problem), detail=detail))

    def _read(self, reply: Reply, name: str, request: ModelRequest, notes: list[str]) -> Reply:
        reply = replace(reply, model=name, prefix=request.prefix, notes=(*notes, *reply.notes))
        prices = self._settings.prices_of(name)
        if prices:
            reply = replace(reply, usage=replace(reply.usage, cost=prices.cost_of(reply.usage)))
        taken = {call.id for message in request.messages if isinstance(message, Reply) for call in message.calls}
        recover = self._settings.model_options(name).recover_calls
        return read_reply(reply, request.callable_tools, taken, recover=recover, messages=request.messages)

    async def _attempt(self, model: str | Model, request: ModelRequest, manner: _Manner) -> Reply:
        name, opened = _name(model), self.open(model)
        await opened.load()
        window = self._window(opened, name)

        async def send(fitted: ModelRequest) -> Reply:
            try:
                async with asyncio.timeout(manner.timeout) if manner.timeout else nullcontext():
                    reply = await self._showing(name).reply(opened, fitted, manner.on_text)
                if isinstance(reply, Reply) and window.crowded_out(reply):
                    raise ContextOverflow(tr("The reply ran into the end of the context window."))
            except ContextOverflow:
                manner.on_retry(tr("the request was too long for the context window"))  # some text may have come
                raise
            if not isinstance(reply, Reply):
                raise ModelError(
                    tr("The model {name} gave a {type}. It must return a Reply.", name=name, type=type(reply).__name__)
                )
            return reply

        return await window.reply(request, send, needed=_RUNTIME_TOOLS)

    def _showing(self, name: str) -> Showing:
        if name not in self._showings:
            self._showings[name] = Showing(vision=self._settings.model_options(name).vision)
        return self._showings[name]

    def _window(self, opened: Model, name: str) -> Window:
        if name not in self._windows:
            self._windows[name] = Window(name, self._settings.model_options(name))
        self._windows[name].learn(getattr(opened, "context_tokens", None))
        return self._windows[name]

    async def close(self) -> None:
        for model in self._opened.values():
            await model.close()


def _shortest_wait_asked(misses: Iterable[_Miss]) -> float | None:
    """None if one of the models that may yet answer has named no time."""
    asked = [miss.problem.retry_after for miss in misses if miss.problem.retryable]
    return None if None in asked else min(seconds or 0 for seconds in asked)


def _name(model: str | Model) -> str:
    return model if isinstance(model, str) else model.name


def _as_model_error(error: Exception, name: str, timeout: float | None) -> tuple[ModelError, str]:
    """With the traceback, if the error is a fault in the model's own code."""
    if isinstance(error, ModelError):
        return error, ""
    if isinstance(error, TimeoutError):
        when = tr("within {timeout} s", timeout=timeout) if timeout else tr("in time")
        return ModelError(tr("{name} did not answer {when}.", name=name, when=when)), ""
    if isinstance(error, SkilldeckError):
        return ModelError(message_of(error)), ""
    mask = credentials_mask({}, environment=True)
    message = mask(
        tr("The model {name} failed with {type}: {error}.", name=name, type=type(error).__name__, error=error)
    )
    return ModelError(message), mask("".join(traceback.format_exception(error)))
