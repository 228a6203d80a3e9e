"""Whether an answer carries what the skills returned, judged by its figures and words alone."""

from collections.abc import Sequence

from skilldeck.core.data import to_json
from skilldeck.core.evidence import Figure
from skilldeck.core.run import Call
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip, count_tokens, pattern
from skilldeck.schema.fields import leaves
from skilldeck.selection.words import CJK, stems

_FEW_VALUES = 3
_RETRIEVES = (
    r"(?i)search|retriev|look(?:s|ing)?[ _-]?up|knowledge"
    r"|(?<![a-z])(?:query|queries|faq|kb|rag|docs)(?![a-z])|(?:^|[_\n])finds?(?![a-z])"
    "|检索|搜索|查询|查找|知识库|文档"
)
_SENTENCE = r"(?:[^.!?。！？\n]|\.(?=\S))+[.!?。！？]?"
_CLAIMS_NOTHING = (
    r"(?i)[?？]$|\b(?:sorry|please|cannot|can't|unable|don't (?:know|have)|do not (?:know|have)"
    r"|not sure|happy to|glad to)\b"
    "|抱歉|对不起|不知道|不清楚|无法|请提供|请告诉|请问"
)
_TOKENS_OF_A_CLAIM = 6


def disagreement(request: str, calls: Sequence[Call], answer: str, unsupported: Sequence[Figure]) -> str | None:
    """`calls` are those that succeeded."""
    last = calls[-1]
    result = f"{last.skill} returned {clip(to_json(last.result), 120)}"
    if not answer.strip():
        return f"{result}, but the answer is empty."
    if unsupported:
        return f"{result}, but the answer says {unsupported[0].text}, which is in no result."
    # Words can be compared only for a short result of a read, in the answer's own script.
    own = [str(leaf) for _, leaf in leaves(last.result, ()) if not isinstance(leaf, bool)]
    is_comparable = all(bool(CJK.search(text)) == bool(CJK.search(answer)) or _has_digits(text) for text in own)
    news = set(stems(" ".join(own))) - set(stems(request))
    is_short = last.effect == "read" and len(own) <= _FEW_VALUES
    gives_a_figure = _has_digits(answer) and any(_has_digits(to_json(call.result)) for call in calls)
    if is_short and is_comparable and news and news.isdisjoint(stems(answer)) and not gives_a_figure:
        return f"{result}, but the answer holds none of it: {clip(answer, 100)!r}"
    return None


def retrieves(skill: Skill) -> bool:
    """Going by its words: whether it is there to find facts."""
    words = "\n".join([skill.id, skill.description, *skill.tags])
    return skill.effect == "read" and bool(pattern(_RETRIEVES).search(words))


def claim_in(answer: str) -> str | None:
    """Its first sentence that states something, as a question, an apology or a greeting does not."""
    for found in pattern(_SENTENCE).findall(answer):
        sentence: str = found.strip()
        if count_tokens(sentence) >= _TOKENS_OF_A_CLAIM and not pattern(_CLAIMS_NOTHING).search(sentence):
            return sentence
    return None


def _has_digits(text: str) -> bool:
    return any(map(str.isdecimal, text))
