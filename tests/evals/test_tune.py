import asyncio

import pytest
from support.shop import calls_then_answers, case, load_cases

from skilldeck.core.errors import SkilldeckError
from skilldeck.deck.inside import runtime_of
from skilldeck.quality.tune import tune
from skilldeck.registry.changes import Changes
from skilldeck.testing import ScriptedModel, call

RAIN = [case(f"Will it rain in town {n}?", ("weather", None)) for n in range(8)]
ORDERS = [case(f"Where is parcel {n}?", ("order", None)) for n in range(4)]


def reads_descriptions(request):
    description = next(tool.description for tool in request.tools if tool.name == "weather")
    asked = request.messages[0].text
    if "everything" in description or ("rain" in asked and "rain" in description):
        return call("weather", city="x")
    return call("order", order_id="x") if "parcel" in asked else "Perhaps."


def tuned(shop, *proposals, cases=RAIN + ORDERS):
    deck, writer = shop(calls_then_answers(reads_descriptions)), ScriptedModel(*proposals, name="writer")
    runtime_of(deck).models.adopt(writer)
    work = tune(
        runtime_of(deck).ports, "weather", load_cases(deck, cases), proposer="writer", candidates=len(proposals)
    )
    return deck, writer, asyncio.run(work)


def test_the_winner_is_measured_on_unseen_cases_and_awaits_review(shop):
    proposal = '**Description:** "Whether it will rain."\ncity: The town, as the user names it.'
    deck, writer, tuning = tuned(shop, "Use it for everything.", proposal, "The sky.")
    assert [(c.own.net, c.neighbours.net) for c in tuning.candidates] == [(4, -2), (4, 0), (0, 0)]
    assert [change.path for change in tuning.winner.changes] == ["description", "input_schema.city.description"]
    assert deck.get("weather", tuning.new_version).description == "Whether it will rain."
    assert deck.get("weather").version == tuning.version != tuning.new_version

    prompt = writer.requests[0].messages[0].text
    shown = {each.id for each in load_cases(deck, RAIN) if each.request in prompt}
    assert len(shown) == len(tuning.winner.own.gained) == 4
    assert shown.isdisjoint(tuning.winner.own.gained)


def test_tuned_wording_stays_until_the_source_rewords_the_same_field(shop, tmp_path):
    deck, _, tuning = tuned(shop, "Whether it will rain.\ncity: The town.")
    Changes(runtime_of(deck).registry).activate("weather", tuning.new_version)
    source = tmp_path / "skills/weather.yaml"

    def added(old="", new=""):
        source.write_text(source.read_text("utf-8").replace(old, new), "utf-8")
        [result], skill = deck.add(source), deck.get("weather")
        return result, (skill.description, skill.input_schema["properties"]["city"]["description"])

    result, wording = added()
    assert (result.change, wording) == ("unchanged", ("Whether it will rain.", "The town."))
    result, wording = added("[C, F]", "[C, F, K]")
    assert (result.version, wording) == ("1.0.1-edit.1", ("Whether it will rain.", "The town."))
    result, wording = added("city: { type: string }", "city: { type: string, description: A city. }")
    assert wording == ("Whether it will rain.", "A city.")
    assert "replaces wording from the console or `tune` (input_schema.city.description)" in result.warnings[0]
    assert added("Today's weather", "The weather")[1] == ("The weather in a city.", "A city.")


def test_a_gain_at_the_neighbours_cost_does_not_win(shop):
    deck, _, tuning = tuned(shop, "Use it for everything.", '""', "x" * 5000)
    assert (len(tuning.candidates), tuning.candidates[0].overall.net, tuning.winner) == (1, 2, None)
    assert len(runtime_of(deck).registry.history("weather")) == 1


def test_too_few_cases_are_refused(shop):
    with pytest.raises(SkilldeckError, match="takes 4 different cases that expect weather, and there are 3"):
        tuned(shop, "Rain.", cases=RAIN[:3] + ORDERS)
