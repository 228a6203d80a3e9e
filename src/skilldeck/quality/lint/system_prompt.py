"""The rules about the system prompt."""

import re
from collections.abc import Iterator, Sequence

from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.quality.lint.rules import Finding, finding
from skilldeck.quality.lint.wording import in_language_of, name_words, pattern, sentences
from skilldeck.selection.words import stems

_REPEATED_TERMS = 4  # of a description's first sentence: fewer may meet by chance
_REPEATED_SHARE = 0.8
_DISCOURAGES = pattern(r"""
    \b(?:avoid|minimi[sz]e|refrain\ from|try\ not\ to|do\ not|don['’]t|never)\ (?:(?:us|call|invok|mak)(?:e|ing)?\ )?
        (?:any\ |the\ |unnecessary\ )?(?:tools?|skills?|functions?)(?:\ calls?|\ use)?
        (?=\W*$|,|\ (?:unless|if\ (?:you\ can|possible)|whe(?:n|re|never)\ possible|too\b))
    | \b(?:tools?|skills?|functions?)\b[^.;]{0,30}(?:\bsparingly|\blast\ resort
        |\b(?:only\ )(?:if|when)\ (?:\w+\ )?(?:necessary|needed|asked|required))
    | \bonly\ (?:use|call)\ (?:a\ |the\ )?(?:tools?|skills?|functions?)\ (?:if|when)\ (?:\w+\ )?
        (?:necessary|needed|asked)
    | \b(?:prefer|try)\ (?:to\ )?answer(?:ing)?
        \ (?:directly|yourself|from\ (?:memory|your\ own)|without\ (?:\w+\ )?tools)
    | \banswer\ from\ (?:memory|your\ own\ knowledge)\ (?:first|(?:if|when|where|whenever)\ (?:possible|you\ can))
    | (?:(?:尽量|尽可能)(?:不要?|少|避免|别)去?|能不)(?:调用|使?用[^，。；]{0,4}(?:工具|技能|函数))
    | (?:不要|避免|禁止|请勿)(?:轻易|随意|频繁)?(?:使用|调用)(?:任何)?(?:工具|技能|函数)(?=[，。；！]|$)
    | (?:除非|只有|仅在|只在|非)[^。；]{0,8}(?:必要|不得已)[^。；]{0,10}(?:调用|使?用[^，。；]{0,4}(?:工具|技能|函数))
    | (?:尽量|优先)(?:自己|直接|凭[^，。]{1,8})回答
""")


def check_system_prompt(prompt: Skill, skills: Sequence[Skill]) -> Iterator[Finding]:
    text = KINDS[prompt.kind].text(prompt)
    for sentence in sentences(text):
        if _DISCOURAGES.search(sentence):
            message = tr(
                "A model that is told this will guess where it should call: {sentence!r}", sentence=clip(sentence, 100)
            )
            rewrite = in_language_of(
                sentence, "Use a skill whenever one fits the request.", "只要有合适的技能，就调用它，不要猜测。"
            )
            yield finding(prompt, "prompt-discourages-calls", "text", message, rewrite)
    terms, names = frozenset(stems(text)), frozenset(re.findall(r"[\w.-]*\w", text, re.ASCII))
    for skill in skills:
        if (skill.id in names or (not skill.id.isascii() and skill.id in text)) and (
            what := _repeated(skill, text, terms)
        ):
            message = tr(
                "It repeats {what} of {skill}. That costs tokens when the skill is not offered, and goes stale.",
                what=what,
                skill=skill.id,
            )
            rewrite = tr(
                "Keep the role and the tone here, and leave this to the description of {skill}.", skill=skill.id
            )
            yield finding(prompt, "prompt-repeats-skill", "text", message, rewrite)


def _repeated(skill: Skill, text: str, prompt_terms: frozenset[str]) -> str:
    terms = set(stems(" ".join(sentences(skill.description)[:1])))
    if len(terms) >= _REPEATED_TERMS and len(terms & prompt_terms) >= _REPEATED_SHARE * len(terms):
        return tr("the description")
    if len(name_words(skill.id)) == 1 and skill.id.isascii() and not re.search(rf"{re.escape(skill.id)}[`(]", text):
        return ""  # an everyday word, such as "calculate"
    after = text.partition(skill.id)[2].partition("\n\n")[0][:200]
    if not re.search(r"^`?\(|param|argument|\btakes\b|\bpass\b|=|参数|传", after, re.IGNORECASE):
        return ""
    named = [
        name
        for name in skill.input_schema.get("properties", ())
        if re.search(rf"(?a)(?<!\w){re.escape(name)}(?!\w)", after)
    ]
    return tr("the parameters ({named})", named=", ".join(named)) if named else ""
