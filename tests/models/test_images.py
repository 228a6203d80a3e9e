"""Attached images and PDFs on each protocol, and servers that refuse them."""

import base64
import json

import pytest
from support.files import PDF, PNG
from support.mock_provider import error
from support.sdk_types import check_against_sdk

from skilldeck import File

PHOTO, INVOICE = File(PNG, "photo.png"), File(PDF, "invoice.pdf")


@pytest.fixture
def deck_on(make_deck, server, monkeypatch):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OLLAMA_BASE_URL", server.url)
    monkeypatch.setenv("VLLM_BASE_URL", server.url)
    return lambda model, **options: make_deck(model, models={model: options})


def sent(body):
    return [file.name for file in (PHOTO, INVOICE) if base64.b64encode(file.content).decode() in json.dumps(body)]


@pytest.mark.parametrize("tool_protocol", ["native", "text"])
@pytest.mark.parametrize("model", ["openai-chat:m", "openai:m", "anthropic:m"])
def test_images_and_pdfs_are_sent_as_the_vendors_sdk_types_them(deck_on, server, model, tool_protocol):
    server.add("Broken.", "Still.")
    deck = deck_on(model, tool_protocol=tool_protocol)
    assert deck.ask("Look.", session="s", attachments=[PHOTO, INVOICE]).output == "Broken."
    assert deck.ask("Sure?", session="s").output == "Still."
    for path, body in zip(server.paths, server.requests, strict=True):
        check_against_sdk(path, body)
        assert sent(body) == ["photo.png", "invoice.pdf"]
        assert "cannot see" not in json.dumps(body)


def test_ollama_is_sent_images_and_told_of_a_pdf(deck_on, server):
    server.add("Broken.")
    deck_on("ollama:m").ask("Look.", attachments=[PHOTO, INVOICE])
    message = server.requests[0]["messages"][-1]
    assert message["images"] == [base64.b64encode(PNG).decode()]
    assert "You cannot see this file" in message["content"]


def test_without_vision_a_model_is_only_told(deck_on, server):
    server.add("Describe it.")
    deck_on("openai:m", vision=False).ask("Look.", attachments=[PHOTO])
    assert "You cannot see this image" in server.requests[0]["input"][-1]["content"]


@pytest.mark.parametrize("refusal", [error(400, "unknown variant"), error(500, "image input is not supported")])
def test_a_refused_image_is_told_of_and_blinds_the_model_to_no_other(deck_on, server, refusal):
    server.add(refusal, "Describe it.", "Thanks.", "I see.")
    deck = deck_on("vllm:m")
    run = deck.ask("Look.", session="s", attachments=[PHOTO])
    assert run.output == "Describe it." and "sent again without" in run.turns[0].notes[0]
    assert "You cannot see this image" in server.requests[1]["messages"][-1]["content"]
    deck.ask("It is cracked.", session="s")
    deck.ask("Look.", attachments=[File(PNG, "another.png")])
    assert [bool(sent(body)) for body in server.requests] == [True, False, False, True]


def test_a_refused_pdf_leaves_the_image(deck_on, server):
    server.add(error(400), "Broken.")
    deck_on("openai-chat:m").ask("Look.", attachments=[PHOTO, INVOICE])
    assert sent(server.requests[1]) == ["photo.png"]


def test_an_outage_or_another_fault_is_not_blamed_on_the_image(deck_on, server):
    server.add(error(401), error(401), error(503), "Broken.")
    deck = deck_on("openai:m")
    assert [deck.ask("Look.", attachments=[PHOTO]).status for _ in range(2)] == ["failed", "done"]
    assert sent(server.requests[-1]) == ["photo.png"]
