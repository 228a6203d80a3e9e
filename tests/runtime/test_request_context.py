"""What the application knows of a request: `instructions` for the model, and `context` for the skills."""

import pytest

from skilldeck import Context, SkilldeckError, skill
from skilldeck.core.data import to_json
from skilldeck.testing import ScriptedModel, call

TENANT_FLOW = """
workflow:
  id: whose
  description: Says whose it is.
  steps:
    - value: "${ctx.user_id} of ${ctx.values.tenant}"
      when: ctx.values.tenant == 'cn'
"""


def tenant(ctx: Context) -> str:
    """Name the tenant."""
    return ctx.values["tenant"]


def texts(request):
    return [getattr(message, "text", "") for message in request.messages]


def test_instructions_hold_for_one_request_and_leave_the_prefix_alone(make_deck):
    model = ScriptedModel("one", call("tenant"), "two", "three")
    deck = make_deck(model)
    deck.add(tenant)
    deck.ask("first", session="s")
    run = deck.ask("second", session="s", instructions="A VIP.", context={"tenant": "cn"})
    deck.ask("third", session="s")

    plain, told, told_again, later = model.requests
    assert len({(each.system, to_json(each.tools), each.prefix) for each in model.requests}) == 1
    assert told.messages[:1] == plain.messages
    assert texts(told)[2].endswith("\nA VIP.") and texts(told)[3] == "second"
    assert told_again.messages[:4] == told.messages
    assert "VIP" not in to_json(later)
    assert deck.trace(run.id).instructions == "A VIP."


def test_context_reaches_skills_and_the_record_but_no_model_or_browser(make_deck):
    model = ScriptedModel(call("tenant"), "done")
    deck = make_deck(model)
    deck.add(tenant)
    context = {"tenant": "cn", "plan": "platinum"}
    events = list(deck.stream("which?", context=context, instructions="A VIP."))

    run = deck.trace(events[0].run_id)
    assert (run.calls[0].result, run.context) == ("cn", context)
    assert "platinum" not in to_json(model.requests)
    shown = to_json([event.to_dict() for event in events])
    assert "platinum" not in shown and "VIP" not in shown


def test_context_lasts_across_a_restart(make_deck, either_database):
    guarded = skill(approval=True, isolation="process")(tenant_in_a_process)
    first = make_deck()
    first.add(guarded)
    paused = first.call("tenant_in_a_process", context={"tenant": "中国"})
    first.close()

    second = make_deck()
    second.add(guarded)
    second.approve(paused.id)
    assert second.resume(paused.id).output == "中国"


def tenant_in_a_process(ctx: Context) -> str:
    """Name the tenant."""
    return ctx.values["tenant"]


def test_a_skill_cannot_change_the_values_of_the_next(make_deck):
    def spoil(ctx: Context) -> list[str]:
        """Add a role."""
        ctx.values["roles"].append("admin")
        return ctx.values["roles"]

    deck = make_deck(ScriptedModel(call("spoil"), "done"))
    deck.add(spoil)
    run = deck.ask("go", context={"roles": ["guest"]})
    assert run.calls[0].result == ["guest", "admin"]
    assert run.context == {"roles": ["guest"]}


def test_a_workflow_reads_ctx(deck, tmp_path):
    (tmp_path / "whose.yaml").write_text(TENANT_FLOW)
    deck.add(tmp_path / "whose.yaml")
    assert deck.call("whose", user="u1", context={"tenant": "cn"}).output == "u1 of cn"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"context": ["a"]}, "must be a dict"),
        ({"context": {"db": object()}}, "must be plain data"),
        ({"context": {"a": "x" * 100_000}}, "may have 100,000 bytes"),
        ({"instructions": ["a"]}, "must be a string"),
        ({"instructions": "x" * 100_001}, "may have 100,000 bytes"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_the_run(make_deck, options, message):
    deck = make_deck(ScriptedModel())
    with pytest.raises(SkilldeckError, match=message):
        deck.ask("hello", **options)
    assert deck.runs() == []
