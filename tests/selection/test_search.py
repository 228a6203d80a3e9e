import pytest

from skilldeck.core.skill import Skill
from skilldeck.selection.exclusions import without_exclusions


def found(index, text, limit=10, allowed=None):
    return [match.skill for match in index.search(text, limit, allowed)]


@pytest.mark.parametrize(
    ("text", "skill"),
    [
        ("What are the forecasts for Paris?", "get_weather"),
        ("我想请假三天", "leave_request"),
        ("ＷＥＡＴＨＥＲ", "get_weather"),
        ("getWeather", "get_weather"),
        ("curren", "convert_currency"),
        ("put on some jazz", "play_music"),
        ("明天会下雨吗", "get_weather"),
    ],
)
def test_the_right_skill_comes_first(index, text, skill):
    assert found(index, text)[0] == skill


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "Quokka"},
        {"keywords": ("quokka",)},
        {"tags": ("quokka",)},
        {"examples": ("Is my quokka well?",)},
        {"input_schema": {"properties": {"a": {"items": {"properties": {"kind": {"enum": ["quokka"]}}}}}}},
    ],
)
def test_every_field_is_searched(index, feed, fields):
    feed.put(Skill("zoo", "Keeps records.", **fields))
    assert found(index, "about the quokkas") == ["zoo"]


def test_an_id_made_of_stop_words_is_found(index, feed):
    feed.put(Skill("who_am_i", "Names the caller."))
    assert found(index, "who_am_i") == ["who_am_i"]


@pytest.mark.parametrize("text", ["", "   ", "hello", "?!", "\ud800", '" OR * NEAR(', "\0"])
def test_text_without_content_finds_nothing(index, text):
    assert found(index, text) == []


def test_a_huge_request_is_searched_by_its_ends(index):
    assert found(index, "Translate this: " + "zzz. " * 200_000)[0] == "translate_text"


def test_each_clause_gets_its_skill(index, feed):
    feed.put(*(Skill(f"hotel_{n}", f"Reserves a quiet hotel room with breakfast, kind {n}.") for n in range(20)))
    assert "get_weather" in found(index, "Reserve a quiet hotel room with breakfast. What is the weather forecast?", 25)
    feed.put(*(Skill(f"filler_{n}", f"Does thing {n}.") for n in range(2000)))
    matches = index.search("Reserve a quiet hotel room with breakfast. What is the weather forecast?", 25)
    assert {match.skill[:5] for match in matches if match.leads} == {"hotel", "get_w"}


def test_the_filter_applies_before_ranking(index, feed):
    feed.put(*(Skill(f"weather_{n}", "Weather, weather and more weather.") for n in range(300)))
    assert "get_weather" not in found(index, "weather")
    assert found(index, "weather", allowed=frozenset({"get_weather", "set_alarm", "gone"})) == ["get_weather"]
    assert found(index, "weather", allowed=frozenset()) == []


def test_a_filter_admits_a_skill_that_arrives_later(index, feed):
    allowed = frozenset({"late"})
    assert found(index, "weather", allowed=allowed) == []
    feed.put(Skill("late", "Weather."))
    assert found(index, "weather", allowed=allowed) == ["late"]


@pytest.mark.parametrize(
    "description",
    [
        "Searches manuals. Not for code or web pages.",
        "Searches manuals, not for code.",
        "Searches manuals (not suitable for code).",
        "Searches manuals. Do not use this for code, e.g. code in Python.",
        "Don't use it for code. Searches manuals.",
        "Searches manuals; it does not handle code.",
        "Searches manuals. Should not be used for code.",
        "Not for code, only for manuals.",
        "Searches manuals. For code, use repo_grep.",
        "Searches manuals. Use code_grep instead when it is code.",
        "Searches manuals.\nNOT for: code,\nweb pages.",
        "检索手册。用户提问时必须使用；不适用于代码或网页搜索。",
        "检索手册，不支持代码。",
        "不要用于代码，只用于手册。",
        "检索手册。搜索代码时不要使用。",
        "检索手册。搜索代码请用 repo_grep。",
    ],
)
def test_an_exclusion_attracts_nothing(index, feed, description):
    feed.put(Skill("library", description))
    assert "library" not in found(index, "code 代码")
    assert "library" in found(index, "manuals 手册")


@pytest.mark.parametrize(
    "description",
    [
        "Use when the user cannot log in.",
        "Reports orders that have not arrived.",
        "Finds why a parcel does not move.",
        "用户不能登录时使用。",
        "无法登录时使用本工具。",
        "Use this instead of doing sums yourself.",
    ],
)
def test_other_negations_stay(description):
    assert without_exclusions(description).strip() == description


def test_why_names_the_words(index):
    assert "matches forecasts" in index.search("any forecasts?", 1)[0].why
    assert "jazz~" in index.search("some jazz", 1)[0].why


def test_logs_count_only_with_learning_on(make_index, feed):
    feed.hint("order_status", "log", "my thingamajig never came")
    [match] = make_index(learn=True).search("that thingamajig", 5)
    assert (match.skill, "logged requests match thingamajig" in match.why) == ("order_status", True)
    assert found(make_index(), "that thingamajig") == []


def test_model_written_examples_are_marked(index, feed):
    feed.hint("order_status", "model", "my thingamajig never came")
    assert "model-written examples match thingamajig" in index.search("that thingamajig", 5)[0].why


def test_logs_cannot_bury_a_skill_that_has_none(make_index, feed):
    feed.put(*(Skill(f"filler_{n}", f"Does thing {n}.") for n in range(500)))
    request = "city of purple elephants dancing tango"
    index = make_index(learn=True)
    assert found(index, request) == ["get_weather"]
    for n in range(12):
        feed.hint(f"filler_{n}", "log", request)
    order = found(index, request)
    assert (len(order), order.index("get_weather")) == (10, 1)


def test_pruned_logs_leave_the_file(make_index, feed, tmp_path):
    index = make_index(learn=True)
    feed.hint("order_status", "log", "my thingamajig never came " + "and so on " * 900)
    assert found(index, "thingamajig")
    feed.hints.clear()
    feed.name = "pruned"
    assert not found(index, "thingamajig")
    assert not any(b"thingamajig" in path.read_bytes() for path in (tmp_path / "home").iterdir())
