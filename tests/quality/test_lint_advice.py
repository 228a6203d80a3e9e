"""The rules about vague requests, a prompt's output, and the skills that advice names."""

import pytest
from support.commands import write

from skilldeck.core.skill import Pack, Skill
from skilldeck.kinds.prompt.lint import check_output
from skilldeck.quality.lint import lint_skills

WEATHER = "Returns the weather. Use whenever the user asks about the weather."
CHINESE = "返回城市的天气。用户问天气时必须使用。"


def make(skill_id="get_weather", description=WEATHER, required=True, pack=None, **fields):
    schema = {"type": "object", "properties": fields, "required": list(fields) if required else []}
    return Skill(skill_id, description, input_schema=schema, pack=pack)


def found(rule, *skills):
    return [each for each in lint_skills(skills) if each.rule == rule]


@pytest.mark.parametrize(
    ("skill", "is_found"),
    [
        (make(city={}), True),
        (make(description=CHINESE, 城市={}), True),
        (make(startDate={}), True),
        (make(description=WEATHER + " If they name no city, ask which one.", city={}), False),
        (make(description=WEATHER + ' "Recently" means the last 7 days.', start_date={}), False),
        (make(description=CHINESE + "没说城市就先询问。", city={}), False),
        (make(city={"description": "用户未指定时默认北京"}), False),
        (make(order_id={"grounded": True}), False),
        (make(required=False, city={}), False),
        (make(text={}), False),
    ],
)
def test_a_description_says_what_to_do_with_a_vague_request(skill, is_found):
    findings = found("no-vague-case", skill)
    assert bool(findings) == is_found
    for each in findings:
        assert not found("no-vague-case", Skill("a", each.rewrite, input_schema=skill.input_schema))


@pytest.mark.parametrize(
    ("template", "schema", "is_found"),
    [
        ("Summarise this: {{ text }}", None, True),
        ("总结下面的内容：{{ text }}", {"type": "string"}, True),
        ("Rewrite {{ text | format }}", None, True),
        ("Summarise this in {{ count }} words: {{ text }}", None, False),
        ("Summarise this in two short sentences: {{ text }}", None, False),
        ("Translate it. Reply with only the translation: {{ text }}", None, False),
        ("总结下面的内容，不超过50字：{{ text }}", None, False),
        ("Classify {{ text }}", {"type": "string", "enum": ["good", "bad"]}, False),
    ],
)
def test_a_prompt_states_its_output_s_constraints(template, schema, is_found):
    flaws = list(check_output(Skill("a", "", output_schema=schema), template))
    assert bool(flaws) == is_found
    assert not any(list(check_output(Skill("a", ""), template + flaw.rewrite)) for flaw in flaws)


@pytest.mark.parametrize(
    ("guide", "missing"),
    [
        ("Call get_order first, then refund_ordr.", ["refund_ordr"]),
        ("先调用get_order，再调用check_stock，最后refund_order。", ["check_stock"]),
        ("Recommended order: get_order → checkStock → `refund`", ["checkStock", "refund"]),
        ("1. get_order\n2. check_stock\n3. refund_order", ["check_stock"]),
        ("Use get_order, check_stock and refund_order in turn.", ["check_stock"]),
        ("Use order_id from get_order. Then use find_skills. See refund_policy.md; a state is in_transit.", []),
    ],
)
def test_a_recommended_order_names_only_skills_that_exist(guide, missing):
    pack = Pack("shop", guide)
    findings = found("unknown-skill", make("get_order", pack=pack, order_id={}), make("refund_order", pack=pack))
    assert [each.message.split("'")[3] for each in findings] == missing


def test_the_command_finds_all_three_and_knows_the_registered_skills(cli, deck):
    def get_order() -> str:
        """Returns an order."""

    files = {
        "sum.yaml": """
            skill:
              id: sum_up
              description: Returns a summary. Use whenever the user wants one, after get_order and get_tickets.
              input_schema: { customer: { type: string, description: Whose orders. } }
              prompt: "Sum up the orders of {{ customer }}."
        """,
        "desk/SKILL.md": """
            ---
            name: desk
            description: How to refund. Use whenever the user wants money back.
            ---
            First call get_order, then call get_ordr.
        """,
    }
    deck.add(get_order)
    findings = cli.json("lint", write(cli.folder / "skills", files))
    assert [(each["skill"], each["rule"]) for each in findings] == [
        ("desk", "unknown-skill"),
        ("sum_up", "no-vague-case"),
        ("sum_up", "unknown-skill"),
        ("sum_up", "no-output-constraint"),
    ]
    assert "get_order" in findings[0]["rewrite"] and "get_tickets" in findings[2]["message"]
