"""Spans by OpenTelemetry's GenAI conventions. Those are still in development, so all their strings are here."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.effects import AskModel, Conclude, Effect, Invoke, Outcome, Prepare, Prepared
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Message, Reply, ToolResult, Usage
from skilldeck.core.run import Run, RunSpec
from skilldeck.engine import keys
from skilldeck.execution.apparent import all_values
from skilldeck.host.ports import Ports, Report

_FINISH_REASONS = {"refusal": "content_filter"}
_PROVIDERS = {"openai-chat": "openai", "gemini": "gcp.gemini"}


class SpanObserver:
    """A span for each stretch of a run, reply of a model and call. Content is added only if the settings say so."""

    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._tracer = trace.get_tracer("skilldeck")
        self._with_content = ports.settings.otel.content

    @contextmanager
    def __call__(self, spec: RunSpec, key: str, effect: Effect | None, mask: Mask) -> Iterator[Report]:
        if effect is None:
            with self._run_span(spec) as span:
                yield partial(self._end_run, span)
        elif isinstance(effect, AskModel):
            model = effect.model or spec.model
            name = model.partition(":")[2] or model
            with self._span(spec, "chat", name, {"request.model": name} | _provider(model), SpanKind.CLIENT) as span:
                yield partial(self._end_chat, span, mask, effect)
        elif isinstance(effect, Invoke | Conclude) and not _is_the_run(effect.call, key):
            with self._call_span(spec, effect.call) as span:
                yield partial(self._end_call, span, mask, effect.call)
        elif isinstance(effect, Prepare):
            yield partial(self._note_refusal, spec, mask)
        else:
            yield _nothing_to_report

    def _run_span(self, spec: RunSpec) -> Any:
        if spec.kind != "call":
            return self._span(spec, "invoke_agent", "skilldeck", {"agent.name": "skilldeck"} | _provider(spec.model))
        return self._open(spec, f"call {spec.request}", {})

    def _call_span(self, spec: RunSpec, call: Prepared) -> Any:
        facts = {"tool.name": call.skill, "tool.type": "function", "tool.call.id": call.call_id}
        return self._span(spec, "execute_tool", call.skill, facts)

    def _span(
        self, spec: RunSpec, operation: str, subject: str, facts: JsonObject, kind: SpanKind = SpanKind.INTERNAL
    ) -> Any:
        return self._open(spec, f"{operation} {subject}", {"operation.name": operation} | facts, kind)

    @contextmanager
    def _open(self, spec: RunSpec, name: str, facts: JsonObject, kind: SpanKind = SpanKind.INTERNAL) -> Iterator[Span]:
        facts = {"conversation.id": spec.session} | facts
        attributes = {f"gen_ai.{key}": value for key, value in facts.items() if value} | {"skilldeck.run.id": spec.id}
        # An exception's text may be content, and the SDK would put it in an event and in the status.
        with self._tracer.start_as_current_span(
            name, kind=kind, attributes=attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield span
            except Exception as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(StatusCode.ERROR)
                raise

    async def _end_run(self, span: Span, run: Run) -> None:
        if run.kind == "call" and run.calls and KINDS[run.calls[0].kind].has_steps:  # not known at the start
            span.update_name(f"invoke_workflow {run.request}")
            span.set_attributes({"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": run.request})
        span.set_attribute("skilldeck.run.status", run.status)
        _note_failure(span, run.error)

    async def _end_chat(self, span: Span, mask: Mask, effect: AskModel, reply: Reply) -> None:
        _note_failure(span, reply.failure)
        if reply.failure:
            return
        finish = "tool_call" if reply.calls else _FINISH_REASONS.get(reply.finish, reply.finish)
        span.set_attributes({"gen_ai.response.finish_reasons": [finish], **_usage(reply.usage)})
        span.set_attribute("gen_ai.response.model", reply.model.partition(":")[2] or reply.model)  # maybe a fallback
        if self._with_content:
            unprepared = await self._ports.consult(partial(self._secrets_in, reply, effect))
            content = {
                "input.messages": [_message(message) for message in effect.conversation.messages],
                "output.messages": [_message(reply) | {"finish_reason": finish}],
            }
            unconfirmed = Mask(mask(unprepared))  # as they read once the known ones are masked
            self._add_content(span, unconfirmed, mask(content))

    async def _end_call(self, span: Span, mask: Mask, call: Prepared, outcome: Outcome) -> None:
        span.set_attribute("skilldeck.skill.version", call.version)
        _note_failure(span, Failure("outcome_unknown", "") if outcome.in_doubt else outcome.failure)
        if self._with_content:
            result = {} if outcome.failure or not outcome.is_final else {"tool.call.result": outcome.value}
            self._add_content(span, mask, {"tool.call.arguments": call.arguments} | result)

    async def _note_refusal(self, spec: RunSpec, mask: Mask, call: Prepared) -> None:
        if call.refusal:
            with self._call_span(spec, call) as span:
                await self._end_call(span, mask, call, Outcome(failure=call.refusal))

    def _secrets_in(self, reply: Reply, effect: AskModel) -> list[str]:
        """A reply's span ends before its calls are prepared, which is when their secrets become known."""
        catalog = self._ports.catalogs.current()
        skills = (catalog.version(dealt.skill, dealt.version) for dealt in (effect.hand.skills if effect.hand else ()))
        at_risk = (effect.hand and effect.hand.more) or any(self._ports.contracts.of(s).takes_secrets for s in skills)
        return [text for call in reply.calls for text in all_values(call.arguments)] if at_risk else []

    def _add_content(self, span: Span, mask: Mask, content: JsonObject) -> None:
        for name, value in content.items():
            span.set_attribute(f"gen_ai.{name}", to_json(mask(value, every_key=name == "tool.call.result")))


async def _nothing_to_report(result: object) -> None:
    pass


def _is_the_run(call: Prepared, key: str) -> bool:
    """A workflow that is called directly has the run's span, and needs no other."""
    return KINDS[call.kind].has_steps and key == keys.conclude(keys.DIRECT_CALL)


def _provider(model: str) -> JsonObject:
    provider = model.partition(":")[0]
    return {"provider.name": _PROVIDERS.get(provider, provider)}


def _usage(usage: Usage) -> dict[str, int]:
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
    }


def _note_failure(span: Span, failure: Failure | None) -> None:
    if failure:
        span.set_attribute("error.type", failure.kind)
        span.set_status(StatusCode.ERROR)


def _message(message: Message) -> JsonObject:
    if isinstance(message, ToolResult):
        part = {"type": "tool_call_response", "id": message.call_id, "response": message.content}
        return {"role": "tool", "parts": [part]}
    parts = [{"type": "text", "content": message.text}] if message.text else []
    if not isinstance(message, Reply):
        return {"role": "user", "parts": parts}
    parts += [{"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments} for c in message.calls]
    return {"role": "assistant", "parts": parts}
