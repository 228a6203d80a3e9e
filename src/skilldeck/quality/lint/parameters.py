"""The rules about a skill's parameters."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skilldeck.core.data import JsonObject
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.quality.lint.rules import Finding, finding
from skilldeck.quality.lint.wording import continued, in_language_of, name_words, pattern
from skilldeck.schema.keywords import descend, dotted, resolve
from skilldeck.sources.parameters import json_types, place_of

MOST_REQUIRED = 5
MOST_PARAMETERS = 8

_OPAQUE = pattern(r"""
    (?:param(?:eter)?|arg(?:ument)?|var|参数)_?(?:\d+|[a-c一二三]) | (?:p|field|input|val|opt|字段)_?\d+
    | param | arg | 参数 | foo | bar | baz | tmp | obj | str | val
""")
_SELF_EXPLAINING = ("enum", "const", "format", "examples", "example", "properties")
_COORDINATE = pattern("latitude|longitude|min|max|[xyz]|经度|纬度")
_MEASURE = pattern(r"""
    \b(?:amount|price|cost|budget|salary|income|fee|duration|timeout|delay|interval|time|period|distance|radius|length
       |width|height|depth|altitude|area|volume|weight|mass|speed|velocity|temperature|pressure|rate|frequency)\b
    | \b(?:file|disk|storage|memory|cache|buffer|volume)\ size\b
    | 金额|价格|预算|费用|工资|收入|时长|时间|超时|间隔|距离|半径|长度|宽度
    | 高度|深度|面积|体积|重量|体重|身高|速度|温度|利率
""")
_UNIT = pattern(r"""
    \d | [%°$¥€£] | \b(?:in|per)\ (?!the\b|an?\b|which\b|this\b|each\b)\w | \([^)]{1,12}\) | （[^）]{1,12}）
    | \b(?:units?|number\ of|how\ many|count|percent(?:age)?|decimal|fraction|ratio|(?:milli)?seconds?|ms|secs?|minutes?
       |hours?|days?|weeks?|months?|years?|(?:kilo|centi|milli)?met(?:er|re)s?|km|cm|mm|miles?|feet|inch(?:es)?|kg
       |(?:kilo)?grams?|pounds?|celsius|fahrenheit|kelvin|dollars?|cents?|usd|eur|cny|yuan|currency|bytes?|[kmg]b
       |pixels?|px|hz|timestamp)\b
    | 单位|数量|次数|个数|人数|百分|小数|秒|分钟|小时|[天周月年]数|[（(以按][天周月年]
    | 米|公里|克|公斤|吨|摄氏|元|字节|像素|时间戳
""")
# A formula for a shape, or over sums of money, holds in any unit.
_ANY_UNIT = (
    (
        pattern(r"\b(?:radius|length|width|height|area|volume)\b|半径|长度|宽度|高度|面积"),
        pattern(r"geometr|circle|cone|cub(?:e|oid)|cylind|rectang|sphere|triang|几何|圆|三角|矩形"),
    ),
    (
        pattern(r"^(?!.*\brate\b).*\b(?:amount|price|cost|salary|income|fee)\b|金额|价格|费用|收入"),
        pattern(r"calculat|comput|estimat|计算|估算"),
    ),
)
_SIGNED = pattern(r"\b(?:offset|delta|shift|adjustment)\b|偏移|增量|增减")
_SIGN = pattern(r"""
    \d | \b(?:negative|positive|minus|before|after|ago|past|future|skip|pagina\w+|page|start\w*)\b
    | [正负前后] | 跳过|分页
""")
_DAY_COUNT = pattern(r"(?:(?:the\ )?number\ of\ )?days\W*|天数\W*")
_ABOUT_DATES = pattern(r"\bdate\b|日期")
# Values that name one real thing, where a plausible guess does harm.
_INVENTABLE = pattern(r"""
    (?:\b(?:id|uuid|e\ ?mail|phone|mobile|iban|password|recipient|username|user\ name|api\ key|token)
      | \b(?:order|account|phone|card|tracking|invoice|ticket|passport|serial|policy|booking)\ (?:number|no|code)
      | \b(?:e\ ?mail|shipping|delivery|billing|wallet)\ address | ^address
      | 单号|编号|账号|卡号|手机号码?|电话|邮箱|身份证号?|密码|收件人|地址)$
""")
_SAYS_SOURCE = pattern(r"""
    \b(?:user['’]s\ (?:own\ )?(?:words|message|request)|(?:user|customer)\ (?:gave|gives|said|names|wrote|provided)
       |(?:provided|given|stated|supplied)\ by\ the\ (?:user|customer)|earlier\ result|returned\ by|from\ \w+_\w+
       |(?:never|not|n['’]t)\ (?:guess|invent|make))
    | 原话 | 用户(?:明确)?(?:提供|给出|输入|所说|提到) | (?:不要|不得|不能|禁止|勿)(?:自行)?(?:编造|猜|虚构)
    | 返回的 | 来自
""")


class _Parameter(NamedTuple):
    name: str
    path: str  # in the manifest
    schema: JsonObject
    about: str
    beside: JsonObject  # the fields of the same object
    is_nested: bool
    is_required: bool  # in that object

    @property
    def words(self) -> str:
        return " ".join(name_words(self.name))

    @property
    def types(self) -> set[str]:
        return json_types(self.schema) - {"null"}


def names_one_thing(name: str) -> bool:
    """Whether a parameter holds an id, an address or the like."""
    return bool(_INVENTABLE.search(" ".join(name_words(name))))


def check_parameters(skill: Skill) -> Iterator[Finding]:
    fields = list(_fields(skill))
    yield from _too_many(skill)
    yield from _call_examples(skill, fields)
    for field in fields:
        if _OPAQUE.fullmatch(field.name) or (re.fullmatch("[a-wA-W]", field.name) and not field.about):
            better = "_".join(word for word in name_words(field.about) if word not in ("the", "a", "an"))
            better = better if 0 < len(better) <= 30 and better.isascii() else "<what it holds, such as order_id>"
            message = tr("The name {field!r} says nothing of what to pass.", field=field.name)
            yield finding(skill, "opaque-parameter", field.path, message, tr("Rename it to {better}.", better=better))
        if not field.about and not _explains_itself(field.schema) and not _is_coordinate(field):
            rewrite = in_language_of(
                skill.description, "<What it is>, such as <a value>.", "<它是什么>，例如 <一个值>。"
            )
            message = tr("The parameter {field!r} has no description.", field=field.name)
            yield finding(skill, "undescribed-parameter", field.path, message, f"description: {rewrite}")
        elif field.types and field.types <= {"integer", "number"}:
            yield from _unexplained_number(skill, field)
    yield from _open_to_invention(skill, fields)


def _fields(skill: Skill) -> Iterator[_Parameter]:
    for path, holder in descend(skill.input_schema):
        if {"if", "then", "else", "not"}.intersection(path[-1:]):
            continue  # a condition on fields that are described elsewhere
        properties = holder.get("properties", {})
        for name, schema in properties.items():
            if isinstance(schema, dict):
                target = resolve(skill.input_schema, schema["$ref"]) if "$ref" in schema else None
                whole = target[1] | schema if target and isinstance(target[1], dict) else schema
                steps = (*path, "properties", name)
                place = place_of(skill, str(steps[1])) if steps[0] == "properties" else "input_schema"
                place = f"{place}.{dotted(steps[2:])}".rstrip(".")
                about = whole.get("description", "").strip()
                yield _Parameter(name, place, whole, about, properties, bool(path), name in holder.get("required", ()))


def _explains_itself(schema: JsonObject) -> bool:
    inner = [schema.get("items"), *schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return any(key in schema for key in _SELF_EXPLAINING) or any(
        isinstance(each, dict) and ("description" in each or "$ref" in each or _explains_itself(each)) for each in inner
    )


def _is_coordinate(field: _Parameter) -> bool:
    """A part of a point or a range, which the object that holds it explains."""
    return field.is_nested and bool(_COORDINATE.fullmatch(field.name))


def _too_many(skill: Skill) -> Iterator[Finding]:
    names, required = list(skill.input_schema.get("properties", ())), skill.input_schema.get("required", ())
    if len(names) > MOST_PARAMETERS or len(required) > MOST_REQUIRED:
        message = tr(
            "It has {names_count} parameters, {required_count} of them required. Keep to {most_parameters}, "
            "and to {most_required} required.",
            names_count=len(names),
            required_count=len(required),
            most_parameters=MOST_PARAMETERS,
            most_required=MOST_REQUIRED,
        )
        spare = [name for name in names if name not in required] or names[MOST_REQUIRED:]
        rewrite = tr("Split the skill, or offer a preset that fixes {spare}.", spare=clip(", ".join(spare), 120))
        yield finding(skill, "too-many-parameters", "input_schema", message, rewrite)


def _call_examples(skill: Skill, fields: list[_Parameter]) -> Iterator[Finding]:
    names = skill.input_schema.get("properties", {})
    texts = [("description", skill.description), *((field.path, field.about) for field in fields)]
    examples = [(path, call) for path, text in texts if (call := _whole_call(text, skill.id, names))]
    examples += [
        (f"input_schema.{key}", str(skill.input_schema[key]))
        for key in ("examples", "example")
        if skill.input_schema.get(key)
    ]
    for path, example in examples[:1]:
        message = tr("Models copy the values of a whole call such as {example}", example=clip(example, 80))
        mapping = in_language_of(skill.description, "'three days from now is 3'", "“如果用户问三天后，传 3”")
        yield finding(
            skill,
            "call-example",
            path,
            message,
            tr("Map words to a value on the parameter, as in {mapping}.", mapping=mapping),
        )


def _whole_call(text: str, skill_id: str, names: JsonObject) -> str | None:
    for found in re.finditer(r"([\w.-]{1,128})\(([^()]{1,400})\)|\{[^{}]{1,400}\}", text, re.ASCII):
        if found[1]:
            is_own = found[1] in (skill_id, skill_id.rpartition(".")[2])
            if is_own and re.search(r"""["'\d=]""", found[2]):
                return found[0]
        elif (keys := re.findall(r"""(\w+)["']?\s*[:：]""", found[0])) and all(key in names for key in keys):
            return found[0]
    return None


def _unexplained_number(skill: Skill, field: _Parameter) -> Iterator[Finding]:
    schema, said = field.schema, f"{field.words} {field.about}"
    if any(key in schema for key in _SELF_EXPLAINING):
        return
    is_signed = _SIGNED.search(said) or (_DAY_COUNT.fullmatch(field.about) and _ABOUT_DATES.search(skill.description))
    if is_signed and schema.get("minimum", -1) < 0 and not _SIGN.search(field.about):
        lack = tr("does not say what its sign means, and has no example")
        rewrite = continued(field.about, "Negative for <what>: <words> is <value>.", "负数表示<什么>：<说法>传 <值>。")
    elif _is_measure(field) and not _UNIT.search(said) and not _needs_no_unit(skill, field):
        lack = tr("has neither a unit nor an example")
        rewrite = continued(field.about, "In <unit>: <words> is <value>.", "单位为<单位>：<说法>传 <值>。")
    else:
        return
    yield finding(
        skill,
        "unexplained-number",
        field.path,
        tr("The number {field!r} {lack}.", field=field.name, lack=lack),
        rewrite,
    )


def _is_measure(field: _Parameter) -> bool:
    """Going by the name, since a description often mentions measures that are not the value itself."""
    is_pure = re.search(r"length of .*(?:password|string|text|list|array|sequence)|权重|weighting", field.about)
    return bool(_MEASURE.search(field.words)) and not is_pure and not names_one_thing(field.name)


def _needs_no_unit(skill: Skill, field: _Parameter) -> bool:
    return any(re.search("unit|currency|单位|币种", name, re.IGNORECASE) for name in field.beside) or any(
        measure.search(field.words) and formula.search(f"{skill.id} {skill.description}")
        for measure, formula in _ANY_UNIT
    )


def _open_to_invention(skill: Skill, fields: list[_Parameter]) -> Iterator[Finding]:
    if _SAYS_SOURCE.search(skill.description):
        return
    exposed = [
        field
        for field in fields
        if names_one_thing(field.name)
        and (field.is_required or not field.is_nested)
        and field.types <= {"string", "integer"}
        and not any(field.schema.get(key) for key in ("grounded", "enum", "const", "default"))
        and not _SAYS_SOURCE.search(field.about)
    ]
    if exposed:
        names = clip(", ".join(dict.fromkeys(repr(field.name) for field in exposed)), 120)
        message = tr("A model that lacks {names} may make up a likely value.", names=names)
        worded = continued(
            exposed[0].about, "Only from the user's words or an earlier result.", "只能取自用户的原话或之前的结果。"
        )
        rewrite = tr("Set `grounded: true`, which is enforced, or write: {worded}", worded=worded)
        yield finding(skill, "open-to-invention", exposed[0].path, message, rewrite)
