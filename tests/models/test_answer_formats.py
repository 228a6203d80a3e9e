"""A typed answer in each protocol's own form, and instructions beside the prompt cache."""

from typing import Literal

import pytest
from pydantic import BaseModel, Field
from support.mock_provider import Turn, error
from support.sdk_types import check_against_sdk

from skilldeck import skill
from skilldeck.models.schemas import is_strict


class Line(BaseModel):
    item: str = Field(min_length=1)
    count: int = Field(1, ge=1)


class Invoice(BaseModel):
    lines: list[Line] = Field(description="What was bought")
    state: Literal["open", "paid"] = "open"
    remark: str | None = None


ANSWER = '{"lines": [{"item": "tea", "count": null}], "state": null, "remark": null}'
INVOICE = Invoice(lines=[Line(item="tea")])
LOOKS = Turn(calls=[("look", {})])


@skill(effect="read")
def look() -> str:
    """Look the order up."""
    return "tea"


@pytest.fixture
def open_deck(make_deck, server):
    def make(name, **options):
        url = server.url.removesuffix("/v1") if name.startswith(("anthropic", "ollama")) else server.url
        deck = make_deck(name, models={name: {"base_url": url, **options}})
        deck.add(look)
        return deck

    return make


def format_in(body):
    match body:
        case {"response_format": {"json_schema": named}} | {"text": {"format": named}}:
            return named
        case {"output_config": {"format": named}}:
            return named
        case {"format": schema}:
            return {"schema": schema}
    return None


@pytest.mark.parametrize("name", ["openai:m", "openai-chat:gpt-6", "anthropic:m"])
def test_it_is_enforced_beside_calls_in_the_form_that_the_sdk_declares(open_deck, server, name):
    server.add(LOOKS, ANSWER)
    assert open_deck(name).ask("Invoice?", output_type=Invoice).output == INVOICE

    for path, body in zip(server.paths, server.requests, strict=True):
        check_against_sdk(path, body)
        schema = format_in(body)["schema"]
        assert body["tools"] and schema["type"] == "object"
        if name.startswith("openai"):
            assert format_in(body)["strict"] and is_strict(schema)
        else:
            assert schema["$defs"]["Line"] == {
                "type": "object",
                "properties": {"item": {"type": "string"}, "count": {"type": "integer"}},
                "required": ["item"],
                "additionalProperties": False,
            }


@pytest.mark.parametrize(
    ("name", "options", "enforced"),
    [
        ("vllm:m", {}, [False, False, True]),
        ("ollama:m", {}, [False, False, True]),
        ("openai-chat:qwen3", {}, [False, False, True]),
        ("openai-chat:qwen3", {"structured_output": True}, [True, True, True]),
        ("openai:m", {"structured_output": False}, [False, False, False]),
    ],
)
def test_a_server_that_could_then_make_no_call_enforces_only_the_second_try(open_deck, server, name, options, enforced):
    server.add(LOOKS, "Tea.", ANSWER)
    assert open_deck(name, **options).ask("Invoice?", output_type=Invoice).output == INVOICE
    assert [format_in(body) is not None for body in server.requests] == enforced


def test_a_free_form_object_is_never_closed(open_deck, server):
    server.add('{"tea": 2}', '{"tea": 2}')
    for name in ("openai:m", "anthropic:m"):
        assert open_deck(name).ask("Count.", output_type=dict[str, int]).output == {"tea": 2}
    loose, absent = map(format_in, server.requests)
    assert (loose["strict"], loose["schema"]["additionalProperties"], absent) == (False, {"type": "integer"}, None)


def test_a_refused_schema_is_left_to_the_prompt_and_other_settings_stay(open_deck, server):
    server.add(error(400, "Schema is too complex."), ANSWER)
    deck = open_deck("anthropic:m", extra_body={"output_config": {"effort": "low"}})
    run = deck.ask("Invoice?", output_type=Invoice)

    assert run.output == INVOICE and "too complex" in run.turns[0].notes[0]
    assert [sorted(body["output_config"]) for body in server.requests] == [["effort", "format"], ["effort"]]


def test_anthropics_cache_has_an_entry_that_ends_before_the_instructions(open_deck, server):
    server.add("One.", "Two.")
    deck = open_deck("anthropic:m")
    deck.ask("First.", session="s")
    deck.ask("Second.", session="s", instructions="A VIP.")

    body = server.requests[-1]
    blocks = [block for message in body["messages"] for block in message["content"]]
    assert [block["text"] for block in blocks if "cache_control" in block] == ["First.", "One.", "Second."]
    assert str(body).count("cache_control") == 4  # the most that it allows
