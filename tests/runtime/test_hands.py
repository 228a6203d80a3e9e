import json

from support.commands import write

from skilldeck import skill
from skilldeck.host.offers import DEFAULT_SYSTEM_PROMPT
from skilldeck.testing import ScriptedModel, call

TOPICS = """weather invoice parcel recipe flight hotel stock poem chess garden museum tide taxi ferry
    anchor bakery candle dentist elbow fabric glacier harp igloo"""


def add_topics(deck):
    for topic in TOPICS.split():
        permissions = ["money"] if topic == "stock" else []
        describe = skill(id=topic, description=f"Look up the {topic}.", effect="read", permissions=permissions)
        deck.add(describe(lambda: "found"))


def test_a_missed_skill_is_found_and_called_while_the_tools_stay_the_same(deck):
    add_topics(deck)
    deck.add(skill(id="lava", description="How hot a volcano is.", effect="read")(lambda name: f"{name} is hot"))
    calls = call("find_skills", query="volcano"), call("call_skill", skill="lava", arguments={"name": "Etna"})
    model = ScriptedModel(*calls, "hot")

    run = deck.ask("weather invoice parcel recipe flight hotel poem chess", model=model)

    names = [tool.name for tool in model.requests[0].tools]
    assert names[-2:] == ["find_skills", "call_skill"] and "lava" not in names
    assert all(request.tools is model.requests[0].tools for request in model.requests)
    assert json.loads(model.requests[1].messages[-1].content)["result"]["skills"][0]["skill"] == "lava"
    assert (run.calls[1].skill, run.calls[1].result) == ("lava", "Etna is hot")


def test_find_and_call_reach_nothing_that_the_caller_may_not(deck):
    add_topics(deck)
    allowed = [topic for topic in TOPICS.split() if topic != "ferry"]
    calls = [call("find_skills", query="stock ferry"), *(call("call_skill", skill=name) for name in ("stock", "ferry"))]

    run = deck.ask("weather", skills=allowed, model=ScriptedModel([*calls, call("ferry")], "no"))

    assert run.calls[0].result == {"skills": []}
    assert [c.error.kind for c in run.calls[1:]] == ["permission", "unknown_skill", "unknown_skill"]


def test_a_name_is_repaired_only_where_it_is_not_another_skills(deck):
    for name in ("read_file", "ReadFile"):
        deck.add(skill(id=name, description="Read.", effect="read")(lambda: "read"))
    model = ScriptedModel([call("functions.read_file"), call("ReadFile")], "ok")
    run = deck.ask("go", skills=["read_file"], model=model)
    assert [(c.ok, len(c.repairs)) for c in run.calls] == [(True, 1), (False, 0)]


def test_a_packs_guide_comes_only_with_one_of_its_skills(deck, tmp_path):
    files = {
        "desk/pack.yaml": "pack: {id: desk, guide: Never promise a refund.}",
        "desk/order.yaml": "skill: {id: order, description: Look up an order., entry: 'order.py:run'}",
        "desk/order.py": "def run(): return 1",
    }
    deck.add(write(tmp_path, files) / "desk", skill(id="other", description="Other.")(lambda: 1))
    model = ScriptedModel("a", "b")
    for only in ("order", "other"):
        deck.ask("go", skills=[only], model=model)
    assert ["Never promise" in request.system for request in model.requests] == [True, False]


def test_the_system_prompt_setting_is_versioned_and_holds_for_its_own_deck(make_deck):
    model = ScriptedModel(*"abcd")
    decks = [make_deck(model, system_prompt=text) for text in ("Be kind.", "Be terse.", "Be kind.", None)]
    assert [deck.ask("go").hand.prompt_version for deck in decks] == ["1.0.0", "1.0.1", "1.0.0", ""]
    assert [request.system for request in model.requests] == [
        "Be kind.",
        "Be terse.",
        "Be kind.",
        DEFAULT_SYSTEM_PROMPT,
    ]
    assert decks[0].skills() == decks[0].search("system prompt") == []


def test_a_system_prompt_from_a_file_holds_for_the_home_and_the_setting_overrides_it(make_deck, tmp_path):
    model = ScriptedModel(*"abc")
    own, other = make_deck(model, system_prompt="Be terse."), make_deck(model)
    for text in ("Be kind.", "Be loud."):
        [added] = own.add(write(tmp_path, {"p.yaml": f"system_prompt: {{text: {text}}}"}) / "p.yaml")
        assert "setting overrides" in added.warnings[0]
    own.ask("go")
    other.ask("go")
    other.rollback("system_prompt")
    other.ask("go")
    assert [request.system for request in model.requests] == ["Be terse.", "Be loud.", "Be kind."]


def test_a_tag_limits_the_hand_and_what_can_be_found_and_a_misspelt_one_is_named(deck):
    add_topics(deck)
    deck.add(skill(id="visa", description="Look up a visa.", tags=["travel"])(lambda: 1))
    run = deck.ask("weather", tags=["travel"], model=ScriptedModel(call("weather"), "no"))
    assert ([each.skill for each in run.hand.skills], run.calls[0].ok, run.warnings) == (["visa"], False, [])
    run = deck.ask("visa", tags=["travle"], model=ScriptedModel("no"))
    assert run.warnings == ["No enabled skill has the tag 'travle'. Did you mean 'travel'?"]


def test_a_sessions_prefix_changes_only_with_the_hand_a_version_the_enabled_state_or_the_grants(deck):
    add_topics(deck)

    def ask(request="And tomorrow?", **options):
        model = ScriptedModel("ok")
        deck.ask(request, session="s", model=model, **options)
        return model.requests[0]

    first, again = ask("The weather in Oslo, please"), ask()
    assert again.tools is first.tools and again.prefix == first.prefix
    deck.add(skill(id="volcano", description="How hot lava is.")(lambda: 1))
    assert ask().prefix == first.prefix
    deck.add(skill(id="weather", description="Look up the weather, anywhere.")(lambda: "found"))
    upgraded = ask()
    deck.disable("weather")
    disabled, locked, granted = ask(), ask("stock"), ask("stock", grants=["money"])
    assert len({each.prefix for each in (first, upgraded, disabled, granted)}) == 4
    assert [each.tools[0].name == "stock" for each in (locked, granted)] == [False, True]
