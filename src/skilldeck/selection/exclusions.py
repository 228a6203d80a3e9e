"""The clauses of a description that say what a skill is not for, which must not attract those requests."""

import re

_SENTENCE = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？；])|\n\s*\n|\n(?=\s*[-*•])")
_NOT = r"(?:\s?not|n['’]t)"
# These two are slow to compile, so that is left until a description needs them.
_EXCLUSION = rf"""(?isx)(?:
        \b(?:not|never|isn['’]t)\s+(?:(?:suitable|suited|intended|meant|designed|used|to\s+be\s+used)\s+(?:for|to|when)|for)\b
      | \b(?:unsuitable\s+for|when\s+not\s+to\s+use|except\s+for|avoid\s+(?:using|for|this|it))\b
      | (?:^\W*|(?<=[,(:—–])\s*|\b(?:it|this|tool|skill|function|but|and)\s+)
        (?:(?:do{_NOT}|never|(?:should|must){_NOT}(?:\s+be)?)\s+(?:use|call|invoke|trigger)(?:e?d)?
           | does{_NOT} | cannot | can['’]t | will\s+not | won['’]t)\b
    ).*?(?=\bbut\b|[,:]\s*(?:only|just|always|use\s+(?:it|this))\b|$)
    | (?:不适用于|不适合|不用于|(?:不要|不可|不能|不应|不得|请勿|切勿|禁止)(?:用于|用来)
         | (?:^|(?<=[，,（(但]))\s*(?:本工具|此工具|本技能)?
           (?:不适用|不支持|不能|无法|不处理|不负责|不包括|不包含|不含|不提供))
      (?![^，,]{{0,80}}时[，,]?[^不勿]{{0,4}}(?:使用|调用))  # 无法登录时使用 says when to use it
      .*?(?=[，,]\s*(?:但|只|仅|而|用于|适用|可以|请先)|$)
    | (?:^|(?<=[，,]))[^，,]{{0,80}}[，,]?
      (?:不要|请勿|切勿|不应|不得|禁止|无需)(?:使用|调用)(?:[本此该](?:工具|技能)|它)?(?=\W|$)
"""
_REFERRAL = (
    r"(?is)\buse\s+(?!it\b|this\b)(?:\S+\s+){1,4}(?:instead(?!\s+of)|for\s+(?:that|those))\b"
    r"|^for\s.{0,200}\s(?:use|see|call)\s+`?\w+_\w+`?\W*$|改用\s*`?[a-z]|请使?用\s*`?[a-z]+_\w+`?\W*$"
)
_ANY_SIGN = re.compile(r"not\b|n['’]t|never|unsuitable|except|avoid|instead|for th[ao]|_|[不勿禁无]|改用")


def without_exclusions(description: str) -> str:
    if not _ANY_SIGN.search(description.lower()):
        return description
    kept = [re.sub(_EXCLUSION, " ", sentence) for sentence in _SENTENCE.split(description)]
    # The first sentence says what the skill does, even if it goes on to name another.
    return " ".join([kept[0], *(sentence for sentence in kept[1:] if not re.search(_REFERRAL, sentence))])
