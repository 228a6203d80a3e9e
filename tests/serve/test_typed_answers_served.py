"""Typed and final answers over HTTP, with OpenAI's own client for the chat endpoint."""

from contextlib import ExitStack

import openai
import pytest
from pydantic import BaseModel
from support.service import running

from skilldeck import skill
from skilldeck.core.messages import Reply
from skilldeck.testing import ScriptedModel, call

ASKED = {"model": "skilldeck", "messages": [{"role": "user", "content": "Rate it."}]}


class Rating(BaseModel):
    stars: int
    remark: str | None


@skill(effect="read", final=True)
def table(as_text: bool = False) -> dict | str:
    """The table."""
    return "a | b" if as_text else {"rows": [1, 2]}


@skill(approval=True)
def publish() -> str:
    """Publish it."""
    return "published"


@pytest.fixture
def serve_script(make_deck):
    with ExitStack() as stack:

        def start(*replies):
            deck = make_deck(ScriptedModel(*replies))
            deck.add(table, publish)
            shop = stack.enter_context(running(deck))
            client = openai.OpenAI(base_url=f"{shop.url}/v1", api_key=shop.token("ann").secret)
            return shop, stack.enter_context(client).chat.completions

        yield start


def test_response_format_gives_only_the_checked_json_whole_or_streamed(serve_script):
    script = ["Five stars!", '```json\n{"stars": "5", "remark": null}\n```']
    _, chat = serve_script(*script, *script, 'So: {"any": "thing"}', "No.", "No.", call("publish"))

    assert chat.parse(**ASKED, response_format=Rating).choices[0].message.parsed == Rating(stars=5, remark=None)
    with chat.stream(**ASKED, response_format=Rating) as stream:
        assert stream.get_final_completion().choices[0].message.content == '{"stars":5,"remark":null}'
    assert chat.create(**ASKED, response_format={"type": "json_object"}).choices[0].message.content == '{"any":"thing"}'
    with pytest.raises(openai.InternalServerError, match="could not be read"):
        chat.parse(**ASKED, response_format=Rating)
    paused = chat.parse(**ASKED, response_format=Rating)
    assert paused.skilldeck["status"] == "paused" and paused.choices[0].message.refusal


def test_a_final_result_follows_the_words_that_came_before_it(serve_script):
    def speaking(arguments):
        class Speaks(ScriptedModel):
            async def reply(self, request, on_text):
                on_text("One moment.")
                return Reply("One moment.", (call("table", arguments),))

        return Speaks()

    shop, chat = serve_script(call("table"))
    assert chat.create(**ASKED).choices[0].message.content == '{"rows":[1,2]}'
    for arguments, text in (({}, '{"rows":[1,2]}'), ({"as_text": True}, "a | b")):
        shop.service.ports.models.adopt(speaking(arguments))
        pieces = [chunk.choices[0].delta.content or "" for chunk in chat.create(**ASKED, stream=True)]
        assert "".join(pieces) == f"One moment.\n\n{text}"


def test_a_run_takes_a_schema_and_its_key_covers_it(serve_script):
    shop, _ = serve_script("[1, 2]")
    client, key = shop.client("ann"), {"Idempotency-Key": "k"}
    body = {"request": "Count.", "output_type": {"type": "array", "items": {"type": "integer"}}}

    assert client.post("/v1/runs", json=body, headers=key).json()["output"] == [1, 2]
    assert client.post("/v1/runs", json=body | {"instructions": "In French."}, headers=key).status_code == 409
    assert client.post("/v1/runs", json=body | {"output_type": {"type": "thing"}}).status_code == 400
