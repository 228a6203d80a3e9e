"""Reading results back from a conversation that another loop has kept."""

import json

import pytest

from skilldeck.core.errors import Failure
from skilldeck.engine.results import failure_text, result_seen, shortened_text, success_text


@pytest.mark.parametrize("respell", [str, lambda text: json.dumps(json.loads(text), indent=1, sort_keys=True)])
def test_a_result_is_read_as_it_was_written_however_its_json_is_spelt(respell):
    texts = failure_text(Failure("client", "No.")), shortened_text({}, "result://1", ""), success_text({"ok": False})
    seen = [result_seen(respell(text)) for text in texts]
    assert [(each.ok, each.shortened) for each in seen] == [(False, False), (True, True), (True, False)]


@pytest.mark.parametrize(
    "text", ["", "sunny", "[1]", '{"result": {"reference": "A-17"}}', "[" * 100_000, "\udc80"], ids=len
)
def test_the_result_of_another_tool_is_taken_as_it_is(text):
    seen = result_seen(text)
    assert (seen.content, seen.ok, seen.shortened) == (text, True, False)
