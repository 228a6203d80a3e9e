"""The rules about a skill's description."""

import re
from collections.abc import Iterator

from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip, count_tokens
from skilldeck.core.translatable import tr
from skilldeck.quality.lint.rules import Finding, finding
from skilldeck.quality.lint.vagueness import check_vagueness
from skilldeck.quality.lint.wording import continued, in_language_of, name_words, pattern, sentences, stem_of
from skilldeck.selection.words import CJK, stems, words

BARE_WORDS = 5  # two Chinese characters count as a word
LONG_TOKENS = 200
LONG_GUIDE_TOKENS = 300  # a SKILL.md's description is all that can trigger it

_FILLER = frozenset(
    stems(
        """provide give get fetch retrieve return handle process perform do manage help helper use useful run execute
        call query information info data detail thing stuff something result task operation request action tool skill
        function utility service various general generic relevant related needed necessary user input output api misc
        todo tbd description"""
    )
)
_CHINESE_FILLER = re.compile(
    "提供|获取|返回|处理|执行|进行|管理|帮助|查询|调用|使用|用于|用来|信息|数据|内容|结果|任务|操作|请求|工具|技能|功能|函数"
    "|服务|接口|相关|各种|各类|一些|一个|通用|有用|所需|用户|输入|输出|东西|事情|辅助|可以|这是|[的和与及该此本]"
)
_WHEN = pattern(r"""
    \b(?:when|whenever|if\ (?:the\ |a\ )?(?:user|customer|you|someone|asked)|use[ds]?\ (?:it\ |this\ (?:\w+\ )?)?
        (?:for|to|before|after|first|on|if|once|only)|useful\ for|call\ (?:it|this)|trigger(?:s|ed)?)\b
    | [时前后][，,]?[^。；，]{0,8}(?:用|触发) | (?:当|如果|若|凡)[^。；]{0,3}(?:用户|客户|需要|问)
    | (?<!不)(?:适用于|适合|适用场景)
    | 使用场景 | 何时 | 用于回答 | 必须(?:使用|调用)
""")
_RETURNS = pattern(r"""
    \b(?:return(?:s|ed|ing)?|gives?|yields?|outputs?|responds?|answers?\ with|comes?\ back)\b
    | 返回 | 输出 | 得到 | 给出
""")
# "Get the price of a share" names its result, and "Get information about a share" does not.
_NAMES_RESULT = pattern(r"""
    (?:\b(?:get|fetch|retriev|obtain|list|find|search|look(?:s|ing)?\ up|calculat|comput|count|convert|generat|predict
        |estimat|determin|translat|summari[sz]|extract|identif|provid|recommend|suggest|classif|read|show|solv|forecast
        |check|detect|locat|measur|draft|writ|format|sort|rank)(?:e|es|s|y|ies|ing|ting)?\b
      | 获取|查询|检索|搜索|查找|列出|计算|统计|转换|生成|预测|估算|翻译|总结|提取|识别|提供|推荐|读取
      | 判断|检测|检查|建议|找到|汇总)
    (?!(?:\ \w+){0,3}\ (?:information|info|data|details|insights)\b(?!.{0,120}(?:including|such\ as|like\b))
      |[^，。；]{0,14}(?:信息|数据|详情|情况)(?!.{0,40}(?:包括|如)))
""")
_HEDGE = pattern(r"""
    (?:(?:^|\b(?:this|the)\ (?:tool|skill|function)\ |\bit\ )(?:can|could)|\bmay|\bmight)
        \ (?:also\ |optionally\ )?be\ (?:used|called|useful|helpful)\b
    | \b(?:(?:you\ )?(?:may|might|could)|you\ can)\ (?:optionally\ )?(?:want\ to\ |wish\ to\ )?
        (?:use|call)\ (?:it|this)\b
    | \b(?:optionally|feel\ free\ to|consider)\ (?:use|using|call|calling)\ (?:it|this)\b
    | \b(?:use|call)\ (?:it|this)(?:\ \w+)?\ (?:if|as)\ (?:needed|necessary|you\ (?:like|want|wish))\b
    | \b(?:used|use\ (?:it|this)(?:\ \w+)?)\ sparingly
    | \b(?:this\ (?:tool|skill|function)|(?:using|calling)\ (?:it|this))\ is\ optional\b | ^optional(?:\W*$|:|\ tool)
    | (?:^|(?<=时)|(?<=时[，,])|(?<=工具)|(?<=技能)|(?<=函数)|(?<=你)|(?<=模型))可以(?![按根通])
    | (?<![不户])可以(?:考虑|选择|尝试)?(?:调用|用[来于它]|使用(?=[本此该这它]|[，。；]|$))
    | (?<![不户])可以在[^，。；]{1,20}时(?:使用|调用) | (?<![不许认])可(?:考虑|酌情)?调用
    | 可选(?=的?(?:调用|使用)|(?:的[^，。；]{0,4})?(?:工具|技能))
    | (?:酌情|视情况|必要时|如有需要[，,]?)可?(?:使用|调用)
""")
_OPTIONAL = pattern(r"可选(?=[，。；：:）)]|$)")  # said of the skill, unless the sentence is about a parameter
_ONLY_IF_ASKED = pattern(r"""
    \b(?:only|unless)\b[^.;]{0,50}\b(?:explicitly|specifically|expressly|directly)\ (?:ask|request|t[oe]l|instruct|say)
    | \bonly\b[^.;]{0,25}\b(?:if|when)\ (?:asked|requested|told)\b | \bonly\ (?:on|upon)\ (?:explicit\ )?request
    | \b(?:if|when)\ (?:the|a)\ user\ (?:has\ )?explicitly\ (?:ask|request|indicat)
    | \bonly\b[^.;]{0,25}\bif\ the\ user\ (?:asks|requests)
    | \b(?:only\b[^.;]{0,25}\bwhen|unless)\ the\ user\ (?:asks|requests)(?:\ (?:for\ )?(?:it|this)|\ to)?\W*$
    | [仅只][有在当]{0,2}用户(?:要求|请求)时?[，,]?才?(?:使用|调用)
    | (?:仅|只|除非|当|如果)[^。；]{0,10}(?:明确|主动|特别)(?:地)?(?:要求|请求|询问|提出|提到|指示|说|问)
    | (?:如果|若|只有)用户(?:询?问|要求|提到)[^。；]{0,40}[就才则再，,](?:可以?)?(?:使用|调用)(?![ `]*[a-z])
""")
# An order to give a value, and not what the skill does: "…, set utc to true", but not "to set a timer".
_VALUE_MAPPING = pattern(r"""
    [传填]入?\s*[-\d"'“a-z] | [，,则就][传填] | 设置?[为成] | =
    | (?:[,:]\ ?|\bthen\ )(?:pass|set)\b | ^(?:only\ (?:pass|set)|pass|set\ \S+\ (?:to|only))\b
""")
_FIRM = pattern(r"必须|务必|一律")
# Where a call cannot be taken back, reluctance is what the author wants.
_DRASTIC = pattern(r"""
    ^(?:delete|remove|drop|purge|wipe|cancel|send|pay|refund|transfer|publish|deploy|删除|清空|取消|发送|支付|退款|转账)
""")
_USE_WHEN = "Use whenever the user <asks for what>.", "用户<问到什么>时必须使用。"
_WHOLE = (
    "Returns <what, in which form>. Use whenever the user <asks for what>. Not for <the nearest other job>.",
    "返回<什么，何种格式>。用户<问到什么>时必须使用；不适用于<最相近的其他任务>。",
)


def check_description(skill: Skill) -> Iterator[Finding]:
    text = skill.description.strip()

    def found(rule: str, message: str, rewrite: str) -> Finding:
        return finding(skill, rule, "description", message, rewrite)

    if not text:
        yield found("no-description", tr("There is no description to choose the skill by."), _WHOLE[0])
        return
    kind = KINDS[skill.kind]
    says_when = _WHEN.search(text)
    if _is_all_filler(text):
        yield found(
            "vague-description", tr("{text!r} would fit any skill.", text=stem_of(text)), in_language_of(text, *_WHOLE)
        )
    elif _word_count(text) <= BARE_WORDS and not says_when:
        message = tr("{text!r} is only a label: a model cannot tell when it applies.", text=stem_of(text))
        yield found("bare-description", message, continued(text, *_WHOLE))
    else:
        if not says_when:
            yield found(
                "no-when", tr("The description does not say when to use the skill."), continued(text, *_USE_WHEN)
            )
        says_what = skill.output_schema or _RETURNS.search(text) or _NAMES_RESULT.search(text)
        if kind.result_needs_describing and not says_what:
            message = tr("Neither the description nor an output schema says what comes back.")
            rewrite = continued(text, "Returns <what, in which form>.", "返回<什么，何种格式>。")
            yield found("no-returns", message, rewrite)
        yield from check_vagueness(skill)
    tokens = count_tokens(text)
    limit = LONG_GUIDE_TOKENS if kind.gives_instructions else LONG_TOKENS
    if tokens > limit:
        message = tr(
            "The description takes about {tokens} tokens of every request that offers it (over {limit}). "
            "Details belong to the parameters, and rules to the pack's guide.",
            tokens=tokens,
            limit=limit,
        )
        yield found("long-description", message, continued(sentences(text)[0], *_USE_WHEN))
    for rule, message in _reluctance(skill).items():
        yield found(rule, message, in_language_of(text, *_USE_WHEN))


def _reluctance(skill: Skill) -> dict[str, str]:
    messages: dict[str, str] = {}
    is_drastic = skill.approval or skill.confirm or _DRASTIC.match(" ".join(name_words(skill.id)))
    for sentence in sentences(skill.description):
        if _VALUE_MAPPING.search(sentence):
            continue
        quoted = repr(clip(sentence, 100))
        is_about_a_parameter = any(name in sentence for name in ("参数", *skill.input_schema.get("properties", ())))
        if hedge := _HEDGE.search(sentence) or (not is_about_a_parameter and _OPTIONAL.search(sentence)):
            message = tr(
                "{hedge!r} makes the call sound optional, so a model may guess instead: {quoted}",
                hedge=hedge[0].strip(),
                quoted=quoted,
            )
            messages.setdefault("hedging", message)
        if not is_drastic and _ONLY_IF_ASKED.search(sentence) and not _FIRM.search(sentence):
            messages.setdefault(
                "only-if-asked", tr("A model will skip requests that only imply the need: {quoted}", quoted=quoted)
            )
    return messages


def _is_all_filler(text: str) -> bool:
    return _FILLER.issuperset(stems(_CHINESE_FILLER.sub(" ", text)))


def _word_count(text: str) -> float:
    return sum(len(word) / 2 if CJK.match(word) else 1 for word in words(text))
