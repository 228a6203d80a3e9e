"""A request as weighted terms, clause by clause."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from skilldeck.core.data import Record
from skilldeck.selection.related import listed_words, related
from skilldeck.selection.words import CJK, name_term, pairs, stem_all, word_stems, words

END_CHARACTERS = 1500  # a longer request is searched by its two ends, where people say what they want
MOST_CLAUSES = 8
REPEAT_POWER = 0.4  # a word said n times counts n to this power
GENERIC_WEIGHT = 0.5
PAIR_WEIGHT = 0.5
CJK_PAIR_WEIGHT = 0.7
RELATED_WEIGHT = 0.35
NAME_WEIGHT = 1.0

_CLAUSE_END = re.compile(r"(?<=[.?!;])\s+|(?<=[。？！；])|\n")
_IDENTIFIER = re.compile(r"(?<![\w.-])(?=[\w.-]*?(?:[a-z][A-Z]|\w[_.-]\w))[\w.-]+", re.ASCII)  # get_user, getUser
# How people ask, rather than what for. A small deck cannot tell from its own text that these are common.
_GENERIC = frozenset(
    stem_all(
        """help need want like know tell give show provide get find look assist able try use make sure way thing
        something anything someone information info detail specific particular certain given based regarding related
        available interested curious wondering additionally finally lastly first next really currently good best great
        new well include various different possible kindly appreciate see go take one lot much many tool retrieve fetch
        obtain request ask start understand
        帮 想 要 一 下 有 能 可 以 帮我 帮忙 一下 我想 我要 需要 知道 告诉 可以 什么 怎么 如何 请问 一个 一些 信息 相关
        你好 您好 谢谢 多少 使用""".split()  # noqa: SIM905
    )
)


class Clause(Record, frozen=True):
    text: str
    weights: dict[str, float]
    sources: dict[str, str]  # for each related term, the typed one that suggested it


class Query(Record, frozen=True):
    text: str
    clauses: tuple[Clause, ...]
    labels: dict[str, str]  # by term: the word as it was typed, or "jazz~music" for a related one
    telling: frozenset[str]  # the terms that were typed and say something by themselves

    def with_terms(self, terms: Sequence[str], label: str) -> "Query":
        clause = Clause(self.text, self.clauses[0].weights | dict.fromkeys(terms, 1.0), {})
        return Query(self.text, (clause,), self.labels | dict.fromkeys(terms, label), self.telling)


@lru_cache(maxsize=16)
def parse(request: str) -> Query:
    text = shorten(request)
    sentences = [sentence.strip() for sentence in _CLAUSE_END.split(text) if sentence.strip()]
    step = max(1, math.ceil(len(sentences) / MOST_CLAUSES))
    joined = [" ".join(sentences[start : start + step]) for start in range(0, len(sentences), step)]
    labels: dict[str, str] = {}
    clauses = tuple(_clause(clause, labels) for clause in joined)
    typed = (term for term, label in labels.items() if "~" not in label)
    telling = frozenset(term for term in typed if len(term) > 1 and not term.isdigit()) - _GENERIC
    return Query(text, clauses, labels, telling)


def shorten(request: str) -> str:
    if len(request) > 2 * END_CHARACTERS:
        request = f"{request[:END_CHARACTERS]}\n{request[-END_CHARACTERS:]}"
    return request.encode(errors="replace").decode()  # no lone surrogate


def _is_generic(term: str) -> bool:
    return term in _GENERIC or term.isdigit()


def _clause(clause: str, labels: dict[str, str]) -> Clause:
    typed: list[str] = []
    sources: dict[str, str] = {}
    found = words(clause)
    for word in found:
        terms = word_stems(word)
        typed += terms
        if CJK.match(word):
            labels.update(zip(terms, terms, strict=True))
            sources.update((listed, listed) for listed in listed_words(word))
        else:
            for term in terms:
                labels[term] = sources[term] = word
    weights = {term: count**REPEAT_POWER * _kind_weight(term) for term, count in Counter(typed).items()}
    weights |= dict.fromkeys(pairs(found), PAIR_WEIGHT)
    for name in (clause, *_IDENTIFIER.findall(clause)):
        term = name_term(name)
        if len(term) > 1:
            weights[term] = NAME_WEIGHT

    suggested: dict[str, float] = {}
    suggested_by: dict[str, str] = {}
    for source, word in sources.items():
        for term, (strength, other) in related(source).items():
            if term in suggested:
                suggested[term] = min(suggested[term] + RELATED_WEIGHT * strength, 2 * RELATED_WEIGHT)
            elif term not in weights:
                suggested[term] = RELATED_WEIGHT * strength
                suggested_by[term] = source
                if term not in labels:
                    labels[term] = f"{word}~{other}"
    return Clause(clause, suggested | weights, suggested_by)


@lru_cache(maxsize=1024)
def _kind_weight(term: str) -> float:
    if _is_generic(term):
        return GENERIC_WEIGHT
    return CJK_PAIR_WEIGHT if len(term) == 2 and CJK.match(term) else 1
