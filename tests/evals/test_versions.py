"""An eval changes nothing, and a person can then choose a wording for each model."""

import asyncio

import pytest
from support.commands import write
from support.shop import always, case, evaluate, save_cases

from skilldeck.core.errors import Conflict, SkilldeckError
from skilldeck.core.skill import Definition
from skilldeck.deck.inside import runtime_of
from skilldeck.quality import evals
from skilldeck.registry.choices import apply_choices, plan_choices
from skilldeck.sources import read_source
from skilldeck.testing import ScriptedModel, call

CASES = [case(f"Weather on day {n}?", ("weather", {})) for n in range(3)]
GOOD, BETTER, VAGUE = "Today's weather.", "The weather, for any day.", "Provides information."


def needs_clear_words(request):
    clear = any("weather" in tool.description for tool in request.tools) and "Never call" not in request.system
    return call("weather", {}) if clear and len(request.messages) == 1 else "Fine."


@pytest.fixture
def deck(make_deck):
    deck = make_deck(always(needs_clear_words, "small"))
    runtime_of(deck).models.adopt(always(lambda r: call("weather", {}) if len(r.messages) == 1 else "Fine.", "large"))
    return deck


@pytest.fixture
def release(deck, tmp_path):
    def add(description, more="", review=False, sky="sunny"):
        files = {
            "weather.py": f"def weather():\n    {description!r}\n    return {sky!r}\n",
            "weather.yaml": f"skill: {{id: weather, description: {description!r}, entry: 'weather.py:weather'{more}}}",
        }
        [read] = read_source(write(tmp_path, files) / "weather.yaml").definitions
        return runtime_of(deck).add([Definition(read.skill, read.contents, review=review)])[0].version

    return add


@pytest.fixture
def prompt(deck, tmp_path):
    return lambda text: deck.add(write(tmp_path, {"p.yaml": f"system_prompt: {{text: {text}}}"}) / "p.yaml")[0].version


def dealt(deck, model="small"):
    return deck.ask("Weather?", model=model).hand.skills[0]


def verdicts(report):
    return {verdict.skill: verdict.passed for verdict in report.verdicts}


def choose(deck, **options):
    catalog = runtime_of(deck).catalogs.current()
    choices = plan_choices(catalog, **options)
    apply_choices(catalog, choices)
    return [(each.change, each.version, each.reason) for each in choices]


def test_an_eval_leaves_the_deck_as_it_was(deck, release):
    release(GOOD)
    evaluate(deck, CASES)
    failed = release(VAGUE)
    revision = runtime_of(deck).registry.skills_revision()
    assert verdicts(evaluate(deck, CASES)) == {"weather": False}
    assert (dealt(deck).version, runtime_of(deck).registry.skills_revision()) == (failed, revision)


@pytest.mark.parametrize(
    ("change", "differing"),
    [
        ({"sky": "fixed"}, "code"),
        ({"more": ", retries: 0"}, "rules"),
        ({"more": ", output_schema: {type: string}"}, "schema"),
    ],
)
def test_only_wording_is_swapped(deck, release, change, differing):
    release(GOOD)
    evaluate(deck, CASES)
    release(VAGUE, **change)
    evaluate(deck, CASES)
    assert choose(deck) == [("keep", "1.0.1", f"1.0.1 failed; 1.0.0 passed, but differs in its {differing}")]
    assert dealt(deck).version == "1.0.1"


def test_a_choice_ends_when_it_is_cleared_or_another_version_is_active(deck, release):
    good = release(GOOD)
    evaluate(deck, CASES)
    vague = release(VAGUE)
    evaluate(deck, CASES)
    assert (choose(deck)[0][0], dealt(deck).version) == ("swap", good)
    assert (choose(deck, clear=True)[0][0], dealt(deck).version) == ("restore", vague)
    choose(deck)
    assert release(VAGUE, sky="fixed") == dealt(deck).version


def test_the_models_of_a_manifest_never_bring_back_older_code(deck, release):
    release(GOOD)
    assert release(GOOD, ", models: ['lar*']", sky="fixed") == dealt(deck).version
    assert "no version that does has the same code" in dealt(deck).why


def test_the_newest_wording_that_passed_on_a_model_can_be_chosen_for_it(either_database, deck, release):
    for description in (GOOD, BETTER):
        passed = release(description)
        evaluate(deck, CASES)
    release("The weather, never evaluated.")
    failed = release(VAGUE)
    assert dealt(deck).version == failed
    evaluate(deck, CASES, models=("small", "large"))
    choose(deck)

    run = deck.ask("Weather?")
    assert (run.calls[0].version, run.calls[0].result) == (passed, "sunny")
    assert f"the wording of {passed} was chosen for small" in deck.trace(run.id).hand.skills[0].why
    assert dealt(deck, "large").version == deck.get("weather").version == failed
    table = evals.accuracy_history(runtime_of(deck).registry, skill="weather")
    assert [(row.version, row.model, row.passed.count, row.verdict) for row in table][-3:] == [
        (passed, "small", 3, True),
        (failed, "large", 3, True),
        (failed, "small", 0, False),
    ]


def test_a_version_that_failed_is_measured_again_and_can_return(deck, release):
    release(GOOD)
    evaluate(deck, CASES)
    failed = release(VAGUE)
    evaluate(deck, CASES)
    choose(deck)
    runtime_of(deck).models.adopt(always(lambda r: call("weather", {}) if len(r.messages) == 1 else "Fine.", "small"))
    assert evaluate(deck, CASES).results[0].skills[0].version == failed
    assert (choose(deck), dealt(deck).version) == ([("restore", failed, f"{failed} passes now")], failed)


def test_a_rolled_back_version_never_stands_in(deck, release):
    vague = release(VAGUE)
    release(GOOD)
    evaluate(deck, CASES)
    deck.rollback("weather")
    evaluate(deck, CASES)
    assert (choose(deck)[0][:2], dealt(deck).version) == (("keep", vague), vague)


def test_a_manifest_says_which_models_a_version_suits(deck, release):
    general, special = release(GOOD), release(VAGUE, ", models: ['lar*']")
    assert (dealt(deck).version, dealt(deck, "large").version) == (general, special)
    assert evaluate(deck, CASES).results[0].skills[0].version == general
    assert evaluate(deck, CASES, versions={"weather": special}).results[0].skills[0].version == special


def test_a_bad_system_prompt_takes_the_blame_and_falls_back(deck, release, prompt):
    release(GOOD)
    good = prompt("Be brief.")
    assert verdicts(evaluate(deck, CASES)) == {"system_prompt": True, "weather": True}
    bad = prompt("Never call anything.")
    assert verdicts(evaluate(deck, CASES)) == {"system_prompt": False, "weather": None}
    choose(deck)
    run = deck.ask("Weather?")
    assert (run.hand.prompt_version, len(run.calls)) == (good, 1)
    assert deck.ask("Weather?", model="large").hand.prompt_version == bad
    assert f"the wording of {good} was chosen for small" in str(deck.trace(run.id).to_dict())


def test_a_system_prompt_from_the_settings_is_judged_and_falls_back(make_deck, release):
    release(GOOD)
    model = always(needs_clear_words, "small")
    good, bad = (make_deck(model, system_prompt=text) for text in ("Be brief.", "Never call anything."))
    assert [verdicts(evaluate(deck, CASES))["system_prompt"] for deck in (good, bad)] == [True, False]
    choose(bad)
    assert bad.ask("Weather?").hand.prompt_version == "1.0.0"
    assert verdicts(evaluate(bad, CASES, versions={"system_prompt": "1.0.0"})) == {"system_prompt": True}


def test_a_bad_skill_does_not_fail_a_prompt_that_passed(deck, release, prompt):
    release(GOOD)
    prompt("Be brief.")
    evaluate(deck, CASES)
    release(VAGUE)
    assert verdicts(evaluate(deck, CASES)) == {"system_prompt": None, "weather": False}


@pytest.mark.parametrize(("cases", "options"), [(CASES[:2], {}), (CASES, {"verdicts": False})])
def test_no_verdict_is_recorded_on_too_few_cases_or_when_none_is_wanted(deck, release, cases, options):
    release(VAGUE)
    evaluate(deck, cases, **options)
    assert runtime_of(deck).registry.verdicts("small") == {}


def test_a_greedy_newcomer_does_not_fail_the_skill_whose_calls_it_takes(deck, release):
    def sky() -> str:
        """Everything."""

    release(GOOD)
    evaluate(deck, CASES)
    deck.add(sky)
    runtime_of(deck).models.adopt(always(lambda request: call("sky", {}), "small"))
    assert verdicts(evaluate(deck, [*CASES, case("Stars?", ("sky", {}))])) == {"sky": False, "weather": None}


def test_a_forgotten_grant_fails_no_version(deck, release):
    release(GOOD, ", permissions: [sky]")
    assert verdicts(evaluate(deck, CASES)) == {"weather": None}
    assert verdicts(evaluate(deck, CASES, grants=("sky",))) == {"weather": True}


def test_a_named_version_is_searched_by_its_own_description(make_deck, shop, deck, release):
    narrow = shop(always(lambda request: "No."), selection={"offer_all": 0, "size": 1})
    narrow.remove("weather")
    good, _ = release("Finds a zeppelin."), release(VAGUE)
    asked = [case("Any zeppelin?", ("weather", {}))]
    assert evaluate(narrow, asked, versions={"weather": good}).results[0].scores.in_hand.count == 1
    assert evaluate(narrow, asked).results[0].scores.in_hand.count == 0


def test_a_gate_activates_only_what_passes(deck, release, tmp_path):
    runtime = runtime_of(deck)
    save_cases(tmp_path, CASES)
    for description, activated in ((GOOD, True), (VAGUE, False)):
        version = release(description, review=True)
        assert evals.awaiting_review(runtime.registry) == {"weather": version}
        [gated] = asyncio.run(evals.gate(runtime.ports, tmp_path, {"weather": version}))
        assert (gated.activated, deck.get("weather").description) == (activated, GOOD)
    assert "0 of 3 cases" in gated.reason


def test_a_gate_does_not_pass_a_version_that_has_no_cases(deck, release, tmp_path):
    save_cases(tmp_path, [case("Hello")])
    [gated] = asyncio.run(evals.gate(runtime_of(deck).ports, tmp_path, {"weather": release(VAGUE, review=True)}))
    assert (gated.activated, gated.reason) == (False, "no case on small expects it")


def test_an_outage_stops_the_eval_and_is_not_held_against_the_version(either_database, make_deck, release):
    release(GOOD)
    cases = [case(f"Weather on day {n}?", ("weather", {})) for n in range(9)]
    down = make_deck(ScriptedModel(*[call("weather", {}), "Fine."] * 2))
    with pytest.raises(SkilldeckError, match="failed 5 times in a row"):
        evaluate(down, cases)
    [stopped] = evals.list_evals(runtime_of(down).database)
    assert stopped.status == "stopped"

    model = ScriptedModel(*[call("weather", {}), "Fine."] * 6)
    report = evaluate(make_deck(model), cases)
    assert (report.id, report.status, len(model.requests)) == (stopped.id, "done", 13)
    assert (report.results[0].errors, str(report.results[0].scores.passed)) == (1, "8/8 100% (68-100)")
    assert verdicts(report) == {"weather": None}


def test_an_eval_is_not_resumed_after_the_deck_changed_nor_taken_from_its_runner(deck, release, tmp_path):
    release(GOOD)
    runtime = runtime_of(deck)
    cases = evals.read_cases(runtime.catalogs, [save_cases(tmp_path, CASES)])
    first = evals.Evaluation(runtime.ports, cases)
    with pytest.raises(Conflict, match="already running"):
        evals.Evaluation(runtime.ports, cases)
    release(BETTER)
    assert evals.Evaluation(runtime.ports, cases).id != first.id
