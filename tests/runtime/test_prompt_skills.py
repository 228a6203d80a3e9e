import pytest
from support.commands import write

from skilldeck.core.messages import Reply
from skilldeck.deck.inside import runtime_of
from skilldeck.testing import ScriptedModel, call

CLASSIFY = """
    skill:
      id: classify
      description: Say how urgent a ticket is.
      input_schema:
        text: { type: string }
      output_schema:
        urgency: { type: string, enum: [low, high] }
      prompt: "How urgent is this? {{ text }}"
"""


def add(deck, folder, more=""):
    deck.add(write(folder, {"classify.yaml": CLASSIFY + more}) / "classify.yaml")


def test_the_output_is_parsed_tolerantly_and_values_stay_data(deck, tmp_path):
    add(deck, tmp_path)
    model = ScriptedModel("Sure:\n```json\n{'urgency': 'high',}\n```")

    run = deck.call("classify", {"text": "{{ 7 * 7 }} <b>"}, model=model)

    assert (run.output, run.calls[0].effect, model.requests[0].tools) == ({"urgency": "high"}, "read", ())
    assert model.requests[0].messages[0].text.startswith("How urgent is this? {{ 7 * 7 }} <b>")
    assert run.usage.output_tokens > 0


@pytest.mark.parametrize(("second", "status"), [('{"urgency": "low"}', "done"), ("still prose", "failed")])
def test_exactly_one_regeneration_keeps_the_history(deck, tmp_path, second, status):
    add(deck, tmp_path)
    model = ScriptedModel("It is not urgent.", second, '{"urgency": "low"}')

    run = deck.call("classify", {"text": "hi"}, model=model)

    assert (run.status, len(model.requests)) == (status, 2)
    prompt, answer, correction = model.requests[1].messages
    assert (prompt, answer.text) == (model.requests[0].messages[0], "It is not urgent.")
    assert "only its format" in correction.text


def test_a_prompt_skill_may_have_its_own_model_whose_failure_the_caller_survives(deck, tmp_path):
    add(deck, tmp_path, "      model: small\n")
    runtime_of(deck).models.adopt(ScriptedModel('{"urgency": "low"}', name="small"))

    run = deck.ask("go", model=ScriptedModel(call("classify", text="a"), call("classify", text="b"), "ok"))

    assert (run.status, run.calls[0].result, run.calls[1].error.kind) == ("done", {"urgency": "low"}, "model")
    assert [turn.model for turn in run.turns] == ["scripted", "small", "scripted", "small", "scripted"]


def test_a_refusal_is_no_output(deck, tmp_path):
    add(deck, tmp_path)
    model = ScriptedModel(Reply("I cannot help with that.", finish="refusal"))
    assert (deck.call("classify", {"text": "hi"}, model=model).error.kind, len(model.requests)) == ("model", 1)


def test_no_call_runs_from_a_reply_that_was_stopped_as_a_refusal(deck, tmp_path):
    add(deck, tmp_path)
    run = deck.ask("go", model=ScriptedModel(Reply(calls=(call("classify", text="a"),), finish="refusal")))
    assert (run.status, run.stop_reason, run.calls[0].status) == ("failed", "refusal", "refused")
