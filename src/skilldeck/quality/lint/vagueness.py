"""The rule that a description says what to do when a request leaves something open."""

from collections.abc import Iterator

from skilldeck.core.data import JsonObject
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.quality.lint.rules import Finding, finding
from skilldeck.quality.lint.wording import continued, name_words, pattern

# What a request often leaves out or says loosely: which one, for whom, where, when and how much. Not the text or data
# that a skill works on, without which there is no request.
_OFTEN_LEFT_OPEN = pattern(r"""
    \b(?:id|number|no|name|user(?:name)?|customer|account|order|ticket|product|item|recipient|to|e\ ?mail|phone
       |city|country|location|place|address|region|destination|origin|room|team|service|host|symbol|ticker
       |date|days?|time|week|month|quarter|year|period|range|since|until|start|end|amount|quantity)$
    | [单编账]号|姓名|名称|用户|客户|订单|商品|收件人|邮箱|电话|城市|地点|地址|地区|目的地|日期|时间|天数|月份|年份|期间
    | 范围|金额|数量
""")
_SAYS_WHAT_TO_DO = pattern(r"""
    \b(?:vague|unclear|ambiguous|unspecified|unsure|in\ doubt|clarif\w+|assume|by\ default|defaults?\ to|means)\b
    | (?:^|[,.;:]\ |\b(?:then|else|otherwise|or|and|first|always)\ )ask\b
    | \b(?:if|when|unless)\b[^.;]{0,40}\b(?:no|none|not|n['’]t|missing|omit\w*|leaves?\ out|without)\b[^.;]*,
    | \bif\b[^.;]*,\ pass\b | \bis\ -?\d | \bfrom\ the\ (?:user|customer)['’]s\ (?:own\ )?words
    | 模糊|含糊|不明确|不清楚|不确定|默认|缺省|视为|理解为|[先请就则再须]询?问|追问|反问|问清|向用户(?:询问|确认)
    | (?:[未没]有?|不)(?:说|提供|提到|指定|指明|给出) | [，,则就]传 | 原话
""")


def check_vagueness(skill: Skill) -> Iterator[Finding]:
    fields: JsonObject = skill.input_schema.get("properties", {})
    required = {name: fields[name] for name in skill.input_schema.get("required", ()) if name in fields}
    left_open = [name for name, field in required.items() if isinstance(field, dict) and _is_left_open(name, field)]
    if not left_open or _SAYS_WHAT_TO_DO.search(skill.description):
        return
    name = left_open[0]
    message = tr(
        "The description does not say what to do when a request is vague about {name!r}, so a model may guess.",
        name=name,
    )
    rewrite = continued(
        skill.description,
        f"If the user does not say which {' '.join(name_words(name))}, <ask, or what to assume>.",
        f"用户没有说明 {name} 时，<先询问，或默认取什么>。",
    )
    yield finding(skill, "no-vague-case", "description", message, rewrite)


def _is_left_open(name: str, field: JsonObject) -> bool:
    if "default" in field or field.get("grounded"):  # a guess for a grounded one is refused, with a hint to ask
        return False
    if _SAYS_WHAT_TO_DO.search(str(field.get("description", ""))):
        return False
    return bool(_OFTEN_LEFT_OPEN.search(" ".join(name_words(name))))
