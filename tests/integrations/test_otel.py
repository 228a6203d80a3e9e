import logging
from contextlib import suppress

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from support.commands import write

from skilldeck import skill
from skilldeck.testing import ScriptedModel, call


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter.get_finished_spans


@skill(effect="read", secret=["pin"])
def balance(account: str, pin: str = "") -> int:
    """An account's balance."""
    with trace.get_tracer("app").start_as_current_span("query"):
        return 4200


def ask(make_deck, **settings):
    script = [call("balance", account="ACME", pin="987654"), call("nothing")], "It is 4200."
    deck = make_deck(ScriptedModel(*script, name="openai-chat:small"), **settings)
    deck.add(balance)
    return deck.ask("Balance of ACME? My pin is 987654.", session="s")


def test_a_run_is_one_trace_by_the_conventions_with_no_content(make_deck, spans, capsys, caplog):
    caplog.set_level(logging.INFO, "skilldeck")
    run = ask(make_deck)

    chat, query, tool, refused, _, agent = spans()
    assert [span.name for span in (agent, chat, tool)] == [
        "invoke_agent skilldeck",
        "chat small",
        "execute_tool balance",
    ]
    assert [span.parent.span_id for span in (chat, tool, query)] == [s.context.span_id for s in (agent, agent, tool)]
    assert chat.kind is trace.SpanKind.CLIENT
    assert dict(chat.attributes).items() >= {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "small",
        "gen_ai.conversation.id": "s",
        "gen_ai.usage.input_tokens": run.turns[0].usage.input_tokens,
    }.items()  # fmt: skip
    assert (tool.attributes["gen_ai.tool.call.id"], refused.attributes["error.type"]) == ("call_1", "unknown_skill")
    assert "ACME" not in "".join(span.to_json() for span in spans())
    assert run.id in caplog.text and capsys.readouterr() == ("", "")


def test_content_is_opt_in_and_masked(make_deck, spans):
    ask(make_deck, otel={"content": True})
    attributes = str([dict(span.attributes) for span in spans()])
    assert "Balance of ACME" in attributes and "987654" not in attributes
    assert spans()[2].attributes["gen_ai.tool.call.result"] == "4200"
    assert "gen_ai.tool.call.result" not in spans()[3].attributes


@pytest.mark.parametrize(("error", "kind"), [(KeyError, "model"), (AssertionError, "AssertionError")])
def test_the_text_of_an_exception_stays_out(make_deck, spans, error, kind):
    def crash(request):
        raise error(request.messages[-1].text)

    with suppress(AssertionError):
        make_deck(ScriptedModel(crash)).ask("Balance of ACME?")
    assert [span.attributes["error.type"] for span in spans()] == [kind, kind]
    assert not any(span.status.is_ok or "ACME" in span.to_json() for span in spans())


def test_a_workflow_has_its_span_and_spans_can_be_turned_off(make_deck, spans, tmp_path):
    write(tmp_path, {"flow.yaml": "workflow: {id: flow, steps: [{skill: balance}]}"})
    for enabled in (True, False):
        deck = make_deck(otel={"enabled": enabled})
        deck.add(balance, tmp_path / "flow.yaml")
        deck.call("flow", {"account": "ACME"})
    assert [span.name for span in spans()] == ["query", "execute_tool balance", "invoke_workflow flow", "query"]
