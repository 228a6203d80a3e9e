"""SmolLM2 as a tool-calling model. It cannot hold a conversation with tools, so each step is asked for afresh."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.messages import Reply, ToolCall, Usage
from skilldeck.core.model import ModelOptions, ModelRequest
from skilldeck.models.local import smollm_prompts as prompts
from skilldeck.models.local.completions import Completions
from skilldeck.models.local.exchange import Exchange, arguments_of, read_exchange
from skilldeck.models.names import skill_ids, wire_name
from skilldeck.schema.names import match_name
from skilldeck.schema.reply import read_reply

_ROUNDS = 6  # of calls for one question
_CORRECTIONS = 2
_OUTPUT_TOKENS = 512
_NAME_TOKENS = 48
# Offered tools, it calls one even for "Hello". This bias lets it call only when it is nine times likelier than not.
_RELUCTANCE = [["<", -2.2]]
_OPEN_CALL = '<tool_call>[{"name": "'
_CLOSE_CALLS = "</tool_call>"
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class SmolLM:
    def __init__(self, name: str, completions: Completions, options: ModelOptions) -> None:
        self.name = name
        self._completions = completions
        self._options = options

    async def load(self) -> None:
        pass

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        return await _Turn(request, self._completions, self._options).reply(on_text)

    async def close(self) -> None:
        pass


class _Turn:
    """One reply: calls if the model has any to make, and otherwise the answer."""

    def __init__(self, request: ModelRequest, completions: Completions, options: ModelOptions) -> None:
        # Each prompt is made afresh, so the skills that came in a message can simply be listed.
        self._request = request = replace(request, tools=request.callable_tools, introduced=())
        self._completions = completions
        self._parallel = options.parallel_calls
        self._output_tokens = options.max_output_tokens or _OUTPUT_TOKENS
        self._exchange: Exchange = read_exchange(request.messages)
        self._ids = skill_ids(tool.name for tool in request.tools)
        self._usage = Usage()
        self._notes: list[str] = []
        self._written: str | None = None

    async def reply(self, on_text: Callable[[str], None]) -> Reply:
        if forgotten := self._exchange.forgotten:
            self._notes.append(f"the {forgotten} oldest messages were left out, as the starter model reads slowly")
        calls, waiting = await self._calls() if self._request.tools else ([], [])
        if calls:
            reply = Reply(calls=tuple(calls), extra={"waiting": waiting} if waiting else {}, raw_text=self._written)
        else:
            reply = await self._answer(on_text)
        return replace(reply, usage=self._usage, notes=tuple(self._notes))

    async def _answer(self, on_text: Callable[[str], None]) -> Reply:
        """It sometimes does sums on a date that it was to copy, so such an answer is checked before it is shown."""
        opening = prompts.answer_opening(self._exchange)
        prompt = prompts.answering(self._request.system, self._exchange) + opening
        if schema := self._request.answer_schema:  # left to itself, it repeats the schema or stops halfway
            return await self._complete(prompt, on_text, n_predict=self._output_tokens, json_schema=schema)
        results = prompts.results(self._exchange)
        if not _DATE.search(results):
            on_text(opening)
            reply = await self._complete(prompt, on_text, n_predict=self._output_tokens)
            return replace(reply, text=opening + reply.text)
        reply = await self._complete(prompt, n_predict=self._output_tokens)
        reply = replace(reply, text=opening + reply.text)
        if invented := [day for day in _DATE.findall(reply.text) if day not in prompt]:
            self._notes.append(f"the model's answer had {invented[0]}, which no result does; the results stand for it")
            reply = Reply(results, raw_text=reply.text)
        on_text(reply.text)
        return reply

    async def _calls(self) -> tuple[list[ToolCall], list[JsonObject]]:
        """The calls to make now, and those that the model asked for and that wait for a later round."""
        exchange = self._exchange
        waiting = list(exchange.waiting)
        if not exchange.rounds:
            return self._in_rounds(await self._first_calls())
        if failed := [step for step in exchange.rounds[-1] if not step.result.ok]:
            failures = sum(not all(step.result.ok for step in steps) for steps in exchange.rounds)
            if failures > _CORRECTIONS or not any(step.correctable for step in failed):
                return [], []
            prompt = await self._prompt(prompts.correction(exchange, failed))
            calls, later = self._in_rounds(await self._write_calls(prompt, await self._choose(prompt)))
            return calls, later or waiting
        if not waiting:
            return self._in_rounds(await self._further_calls() if len(exchange.rounds) < _ROUNDS else [])
        due, *waiting = waiting
        if "arguments" in due:
            return [ToolCall("", due["name"], due["arguments"])], waiting
        prompt = await self._prompt(prompts.with_facts(exchange))
        return (await self._write_calls(prompt, wire_name(due["name"])))[:1], waiting

    async def _first_calls(self) -> list[ToolCall]:
        prompt = await self._prompt(self._exchange.question)
        start = await self._complete(prompt, n_predict=1, logit_bias=_RELUCTANCE)
        if start.text != "<":
            self._notes.append("the model chose no skill")
            return []
        return await self._write_calls(prompt, await self._choose(prompt))

    async def _further_calls(self) -> list[ToolCall]:
        """Asked again, it always writes some call. One counts only if it hands a result on to another skill."""
        exchange = self._exchange
        used = {wire_name(step.call.name) for step in exchange.steps if step.result.ok}
        if used >= self._ids.keys():
            return []
        prompt = await self._prompt(prompts.with_facts(exchange))
        name = await self._choose(prompt)
        if name in used:
            return []
        learnt = _words([step.value for step in exchange.rounds[-1]]) - _words(exchange.said)
        calls = []
        for call in await self._write_calls(prompt, name):
            if _words(arguments_of(call)) & learnt:
                calls.append(call)
            else:
                self._notes.append(f"left out a further call to {call.name}, which used none of the results")
        return calls

    async def _choose(self, prompt: str) -> str | None:
        """Where no skill fits, the model makes up the name of one that would."""
        written = await self._complete(prompt + _OPEN_CALL, n_predict=_NAME_TOKENS, stop=['"'])
        name = match_name(written.text, self._ids)
        if name is None:
            self._notes.append(f"the model wanted a skill named {written.text!r}, and there is none")
        return name

    async def _write_calls(self, prompt: str, name: str | None) -> list[ToolCall]:
        if name is None:
            return []
        opening = f'{_OPEN_CALL}{name}", "arguments":'
        rest = await self._complete(prompt + opening, n_predict=self._output_tokens, stop=["</tool"])
        self._written = opening + rest.text + _CLOSE_CALLS * (rest.finish == "stop")
        written = read_reply(Reply(self._written, finish=rest.finish), self._request.tools, (), recover=True).calls
        if not written:
            return [ToolCall("", self._ids[name], rest.text.strip(), cut_off=True)]  # to be refused, and corrected
        made = [(step.call.name, arguments_of(step.call)) for step in self._exchange.steps]
        calls = []
        for call in written:
            call = replace(call, id="", name=self._ids.get(call.name, call.name))
            if (call.name, arguments_of(call)) in made:
                self._notes.append(f"left out a repeat of a call to {call.name}")
            else:
                made.append((call.name, arguments_of(call)))
                calls.append(call)
        return calls

    def _in_rounds(self, calls: list[ToolCall]) -> tuple[list[ToolCall], list[JsonObject]]:
        """It writes a whole chain at once, guessing what the first call will return. Such a guess must not run."""
        known = _words([self._exchange.said, [step.value for step in self._exchange.steps]])
        now: list[ToolCall] = calls[:1]
        waiting: list[JsonObject] = []
        for call in calls[1:]:
            if call.name != calls[0].name and call.name in self._ids.values() and _words(arguments_of(call)) - known:
                self._notes.append(f"{call.name} will be asked for again once the results before it are in")
                waiting.append({"name": call.name})
            elif waiting or not self._parallel:
                waiting.append({"name": call.name, "arguments": call.arguments})
            else:
                now.append(call)
        return now, waiting

    async def _prompt(self, question: str) -> str:
        start = prompts.calling_start(self._request.system, self._request.tools)
        await self._completions.start_with(start)
        return start + prompts.calling_rest(self._exchange, question)

    async def _complete(self, prompt: str, on_text: Callable[[str], None] | None = None, **parameters: Any) -> Reply:
        reply = await self._completions.complete(prompt, on_text or (lambda text: None), **parameters)
        # The prompts of one reply mostly repeat each other, so the longest stands for them.
        longest = max(self._usage, reply.usage, key=lambda usage: usage.input_tokens)
        self._usage = replace(longest, output_tokens=self._usage.output_tokens + reply.usage.output_tokens)
        return reply


def _words(value: object) -> set[str]:
    """The words, numbers and Chinese characters in a value, its keys aside."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return set().union(*map(_words, value))
    return set() if isinstance(value, bool | None) else set(re.findall(r"[a-z0-9_]+|[^\W]", str(value).casefold()))
