import pytest

from skilldeck import skill
from skilldeck.testing import ScriptedModel, call


@skill(effect="read", model_fields=["name", "orders.id"])
def profile(name: str) -> dict:
    """A customer's profile."""
    return {"name": name, "risk": "INTERNAL", "orders": [{"id": 1, "margin": "INTERNAL"}]}


@pytest.mark.parametrize(("names", "options"), [(["Ada"], []), (["Ada", "Cy"], []), (["Ada"], ["--answer"])])
def test_fields_that_the_model_did_not_see_are_not_passed_on(deck, cli, tmp_path, names, options):
    deck.add(profile)
    model = ScriptedModel([call("profile", name=name) for name in names], "Ada has an order.")
    asked = deck.ask(f"Profiles of {' and '.join(names)}", model=model)
    (tmp_path / "frozen.yaml").write_text(cli.json("freeze", asked.id, *options)["yaml"], "utf-8")
    [added] = deck.add(tmp_path / "frozen.yaml")
    [given] = deck.get(added.id).input_schema["properties"]
    model = ScriptedModel("Worded.")
    run = deck.call(added.id, {given: names if len(names) > 1 else names[0]}, model=model)
    passed_on = repr((run.output, model.requests))
    assert (run.error, "INTERNAL" in passed_on, "orders" in passed_on) == (None, False, True)
