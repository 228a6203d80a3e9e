from pathlib import Path

import pytest

import skilldeck
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Skill
from skilldeck.quality.lint import RULES, lint_skills, neighbours

GOOD = "Returns the weather in a city. Use whenever the user asks about the weather."
GOOD_CHINESE = "返回距今若干天的日期。用户问到过去或未来的日期时必须使用。"


def make(skill_id="get_weather", description=GOOD, parameters=None, required=(), **fields):
    schema = {"type": "object", "properties": parameters or {}, "required": list(required)}
    return Skill(skill_id, description, input_schema=schema, **fields)


def rules(*skills, **options):
    findings = lint_skills(skills, **options)
    assert all(found.message and found.rewrite for found in findings)
    return [found.rule for found in findings]


def prompt(text):
    return Skill("system_prompt", "The system prompt.", kind="system_prompt", body={"text": text})


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (GOOD, []),
        (GOOD_CHINESE, []),
        ("Look up where an order is. Use whenever the user asks about a delivery.", []),
        ("", ["no-description"]),
        ("计算偏移日期", ["bare-description"]),
        ("Calculates an offset date.", ["bare-description"]),
        ("提供信息", ["vague-description"]),
        ("这是一个用于处理各种相关数据的工具。", ["vague-description"]),
        ("Provides information.", ["vague-description"]),
        (GOOD + " The forecast comes from many stations in the region." * 16, ["long-description"]),
        (GOOD_CHINESE + "日期按照公历推算，并且考虑闰年。" * 12, ["long-description"]),
        ("Returns the temperature and the wind in a city today.", ["no-when"]),
        ("返回某个城市今天的气温、风力和降水概率。", ["no-when"]),
        ("Books a table. Use whenever the user wants to eat out.", ["no-returns"]),
        ("预订餐厅的座位。用户想外出就餐时必须使用。", ["no-returns"]),
        ("Returns the weather. This tool may be used when the user asks about rain.", ["hedging"]),
        ("Returns the weather. You can optionally call it when the user asks about rain.", ["hedging"]),
        ("返回城市的天气。用户问天气时可以调用。", ["hedging"]),
        ("返回城市的天气，可以在用户问天气时使用。", ["hedging"]),
        ("可以查询城市的天气并返回气温。用户问天气时使用。", ["hedging"]),
        ("返回城市的天气。用户问天气时使用（可选）。", ["hedging"]),
        ("Returns the weather. Use only if the user explicitly asks for it.", ["only-if-asked"]),
        ("Returns the weather. Use when a user explicitly requests it.", ["only-if-asked"]),
        (GOOD + " It should be used sparingly.", ["hedging"]),
        ("返回城市的天气。仅当用户明确要求时使用。", ["only-if-asked"]),
        ("返回今天的日期。如果用户问日期，就调用此工具。", ["only-if-asked"]),
        (GOOD_CHINESE + "如果用户问三天后，传 3。", []),
        (GOOD + " If the user asks about tomorrow, pass 1.", []),
        (GOOD + " If the user explicitly asks for Paris, set city to Paris.", []),
        (GOOD_CHINESE + "如果用户明确要求北京，把 city 设为北京。", []),
        (GOOD + " This tool may be used to set an alert.", ["hedging"]),
        ("可以用来设置闹钟，返回闹钟编号。用户问到闹钟时使用。", ["hedging"]),
        ("一个可选的日期工具，返回日期，用户问日期时使用。", ["hedging"]),
        ("Returns an alert. Use only when the user explicitly asks to set one.", ["only-if-asked"]),
        ("Returns the weather. Use only when the user asks for it.", ["only-if-asked"]),
        ("Returns the weather. Use only when the user asks about the weather.", []),
        ("返回城市的天气。仅在用户要求时使用。", ["only-if-asked"]),
        (GOOD_CHINESE + "city（可选）为城市。时区参数可选，默认北京。", []),
        (GOOD + " The unit is optional, and the list may be empty.", []),
        (GOOD + " Returns ids that can be used to subscribe.", []),
        (GOOD_CHINESE + "可选参数为时区，多个用户可以同时查询。", []),
        (GOOD + " Example: get_weather(city='Paris')", ["call-example"]),
        (GOOD_CHINESE + '示例：{"city": "北京"}', ["call-example"]),
        (GOOD + ' The result is {"degrees": 20}.', []),
    ],
)
def test_descriptions(description, expected):
    assert rules(make(description=description, parameters={"city": {"description": "The city."}})) == expected


def test_a_drastic_skill_may_be_reluctant():
    description = "Returns the id that was erased. Use only if the user explicitly asks."
    assert rules(make("delete_account", description)) == rules(make("close", description, approval=True)) == []


def test_an_output_schema_says_what_comes_back():
    assert rules(make(description="Books a table. Use when the user dines.", output_schema={"type": "string"})) == []


def test_a_hidden_skill_has_no_wording_to_mend():
    assert rules(make(description="提供信息", hidden=True)) == []


def test_a_rewrite_builds_on_the_text_in_its_language():
    assert lint_skills([make(description="计算偏移日期")])[0].rewrite.startswith("计算偏移日期。返回<")
    assert lint_skills([make(description="Shifts a date.")])[0].rewrite.startswith("Shifts a date. Returns <")


@pytest.mark.parametrize(
    ("name", "schema", "expected"),
    [
        ("param1", {"type": "string", "description": "The city."}, ["opaque-parameter"]),
        ("参数1", {"type": "string", "description": "城市"}, ["opaque-parameter"]),
        ("x", {"type": "number", "description": "The point's x."}, []),
        ("city", {"type": "string"}, ["undescribed-parameter"]),
        ("scale", {"type": "string", "enum": ["celsius", "kelvin"]}, []),
        ("top_k", {"type": "integer", "default": 5, "examples": [3]}, []),
        ("place", {"type": "object", "properties": {"city": {"type": "string"}}}, ["undescribed-parameter"]),
        ("place", {"type": "object", "properties": {"latitude": {"type": "number"}}}, []),
        ("anything", True, []),
        ("speed_weight", {"type": "number", "description": "速度的权重"}, []),
        ("row", {"properties": {"id": {"description": "The row."}}}, []),
        ("row", {"properties": {"id": {"description": "The row."}}, "required": ["id"]}, ["open-to-invention"]),
        ("timeout", {"type": "number", "description": "How long to wait."}, ["unexplained-number"]),
        ("timeout", {"type": "number", "description": "How long to wait, in seconds."}, []),
        ("timeout_ms", {"type": "number", "description": "How long to wait."}, []),
        ("amount", {"anyOf": [{"type": "number"}, {"type": "null"}], "description": "金额"}, ["unexplained-number"]),
        ("amount", {"type": "number", "description": "金额，单位为元"}, []),
        ("days", {"type": "integer", "description": "偏移天数"}, ["unexplained-number"]),
        ("days", {"type": "integer", "description": "偏移天数。如果用户问三天后，传 3"}, []),
        ("year", {"type": "integer", "description": "The year."}, []),
        ("orderId", {"type": "string", "description": "The order."}, ["open-to-invention"]),
        ("手机号", {"type": "string", "description": "联系方式"}, ["open-to-invention"]),
        ("order_id", {"type": "string", "description": "The order.", "grounded": True}, []),
        ("order_id", {"type": "string", "description": "Only from the user's words."}, []),
        ("order_id", {"type": "string", "description": "订单号，只能取自用户原话"}, []),
    ],
)
def test_parameters(name, schema, expected):
    assert rules(make(parameters={name: schema})) == expected


def test_too_many_parameters():
    def with_fields(count, required):
        names = [f"option{n}" for n in range(count)]
        return rules(make(parameters={name: {"description": "A choice."} for name in names}, required=names[:required]))

    assert with_fields(8, 5) == []
    assert with_fields(9, 0) == with_fields(6, 6) == ["too-many-parameters"]


@pytest.mark.parametrize(
    ("template", "things", "clause"),
    [
        (
            "Returns {}. Use when the user looks for some.",
            ("manuals", "web pages", "source"),
            " Not for anything else.",
        ),
        ("返回{}。用户需要查资料时必须使用。", ("知识库片段", "网页", "源代码"), "不适用于其他来源。"),
    ],
)
def test_open_searches_are_confusable_until_they_say_what_they_are_not_for(template, things, clause):
    def searches(ending):
        query = {"query": {"type": "string", "description": "The words."}}
        ids = ("search_doc", "search_web", "search_code")
        return [make(name, template.format(thing) + ending, query) for name, thing in zip(ids, things, strict=True)]

    assert rules(*searches("")) == ["confusable"] * 3
    assert rules(*searches(clause)) == []


def test_near_copies_are_confusable_and_other_neighbours_are_not():
    assert rules(make("weather_now"), make("city_weather")) == ["confusable"] * 2
    assert rules(make(), make("get_price", "Returns a share's price. Use whenever the user asks about shares.")) == []
    assert rules(make(), make("delete_weather")) == []


def test_neighbours_that_each_name_their_own_subject_are_not_confusable():
    text = "Returns the goals and assists of a football {} this season. Use whenever the user asks for figures."
    assert rules(*(make(f"get_{who}_stats", text.format(who)) for who in ("team", "player"))) == []


def test_taking_a_part_out_is_not_deleting():
    remove = make("remove_background", "Removes the background from a photo.")
    assert "mixed-verbs" not in rules(make("delete_user"), make("delete_order"), remove)


def test_each_of_many_copies_is_found_with_a_bounded_number_of_comparisons(monkeypatch):
    looked_at = []
    monkeypatch.setattr(neighbours, "ALIKE", 0)  # so that each comparison goes on to look at two verbs
    monkeypatch.setattr(neighbours, "_change", looked_at.append)
    assert rules(*(make(f"weather_{n}") for n in range(1000))) == ["confusable"] * 1000
    assert 2 * 1000 < len(looked_at) < 100 * 1000


@pytest.mark.parametrize(
    ("ids", "rewrite"),
    [(("get_user", "get_order", "fetchStock"), "id: getStock"), (("删除用户", "删除订单", "移除商品"), "id: 删除商品")],
)
def test_mixed_verbs(ids, rewrite):
    findings = lint_skills([make(skill_id) for skill_id in ids], ignore=["confusable"])
    assert [(found.rule, found.rewrite) for found in findings] == [("mixed-verbs", rewrite)]


def test_pins_in_manifests_and_settings_count_together():
    skills = [*(make(f"s{n}", pinned=True) for n in range(10)), make("extra")]
    assert rules(*skills, ignore=["confusable"]) == []
    assert rules(*skills, ignore=["confusable"], pinned=["extra"]) == ["too-many-pinned"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You are a travel desk. Never make up a fact. Call get_weather before you name a city.", []),
        ("Do not use tools to change bookings without asking. 不要编造结果。", []),
        ("Avoid calling tools unless you must.", ["prompt-discourages-calls"]),
        ("Only use tools when absolutely necessary.", ["prompt-discourages-calls"]),
        ("你是客服。尽量不要调用工具。", ["prompt-discourages-calls"]),
        ("能不用工具就不用。", ["prompt-discourages-calls"]),
        ("如非必要，不要使用外部工具。", ["prompt-discourages-calls"]),
        ("Answer from your own knowledge whenever possible.", ["prompt-discourages-calls"]),
        ("尽量不要使用专业术语。尽量少用表情。除非必要，不要使用英文。", []),
        ("Tools: get_weather(city) is there for you.", ["prompt-repeats-skill"]),
        ("工具get_weather的参数是city。", ["prompt-repeats-skill"]),
    ],
)
def test_system_prompts(text, expected):
    assert rules(make(parameters={"city": {"description": "The city."}}), prompt(text)) == expected


def test_rules_are_switched_off_everywhere_or_by_skill():
    skills = [make("crm.date", "计算偏移日期"), make("other", "Shifts a date.")]
    assert rules(*skills, ignore=["bare-description"]) == []
    assert [found.skill for found in lint_skills(skills, ignore=["crm.*:bare-description"])] == ["other"]
    assert [found.skill for found in lint_skills(skills, ignore=["other:*"])] == ["crm.date"]
    with pytest.raises(SkilldeckError, match="Did you mean 'hedging'"):
        lint_skills(skills, ignore=["hedgeing"])


def test_the_docs_list_every_rule():
    page = (Path(skilldeck.__file__).parents[2] / "docs/reference/lint.md").read_text("utf-8")
    assert [rule for rule in RULES if f"| `{rule}` |" not in page] == []
