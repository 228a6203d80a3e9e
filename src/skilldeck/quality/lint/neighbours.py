"""The rules about skills side by side. Each skill meets a bounded number of others, so the cost is linear."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.quality.lint.rules import Finding, finding
from skilldeck.quality.lint.wording import continued, name_words, pattern
from skilldeck.selection.exclusions import without_exclusions
from skilldeck.selection.words import CJK, stems

MOST_PINNED = 10
ALIKE = 0.6  # the share of their words, weighted by rarity, that two confusable skills have in common
_RAREST_TERMS = 5  # a skill is compared with those that share one of these,
_PER_TERM = 10  # and with no more than this many for each
_NAMED = 3

_SYNONYMS = (
    "get fetch retrieve obtain query",
    "search find lookup",
    "update modify edit",
    "delete remove erase",
    "calculate compute calc",
    "获取 取得 获得",
    "搜索 查找 检索 查询",
    "创建 新建",
    "更新 修改 编辑",
    "删除 移除",
)
_ACTION = {verb: group.split()[0] for group in _SYNONYMS for verb in group.split()}
_CHANGES = {"create": "create", "add": "create", "make": "create", "set": "update", "cancel": "delete"} | {
    verb: action for verb, action in _ACTION.items() if action in ("update", "delete", "创建", "更新", "删除")
}
_NO_SUBJECT = frozenset(stems(" ".join((*_ACTION, "info information details data 信息 详情 数据"))))
_FREE_TEXT = frozenset({"query", "q", "keyword", "keywords", "text", "question", "term", "关键词", "问题"})
# Beside one of these the verb has a sense of its own: query_sqlite, remove_from_cart.
_OWN_SENSE = frozenset({"sql", "sqlite", "db", "database", "graphql", "from"})

_TAKES_OUT = pattern(r"^removes?\ [^.]*\bfrom\b | 从[^。，]+移除")  # the thing itself is not deleted


class _Compared(NamedTuple):
    skill: Skill
    words: list[str]  # of the id
    terms: frozenset[str]
    subjects: frozenset[str]  # the terms of both the id and the description, but for the verb
    set_apart: bool  # it has a "not for" clause


def check_neighbours(skills: Sequence[Skill], pinned: Collection[str]) -> Iterator[Finding]:
    entries = [_entry(skill) for skill in skills]
    for found in (_confusable(entries), _mixed_verbs(entries)):
        # A deck's author cannot reword a built-in skill, so the other of the two is reported.
        yield from (each for skill, each in found if not (skill.pack and skill.pack.id == "builtin"))
    pins = [skill for skill in skills if skill.pinned or skill.id in pinned]
    if len(pins) > MOST_PINNED:
        message = tr(
            "{count} skills are pinned, so every request carries them all. Keep to {limit}.",
            count=len(pins),
            limit=MOST_PINNED,
        )
        rewrite = tr(
            "Unpin {skills}, and give them `keywords` so that search finds them.", skills=_listed(pins[MOST_PINNED:])
        )
        yield finding(pins[MOST_PINNED], "too-many-pinned", "pinned", message, rewrite)


def _entry(skill: Skill) -> _Compared:
    claimed = without_exclusions(skill.description)
    words = name_words(skill.id)
    if words and CJK.match(words[0]):
        verb = next((verb for verb in (words[0][:2], words[0][-2:]) if verb in _ACTION), "")
        words = [word for word in (verb, words[0].replace(verb, "", 1), *words[1:]) if word]
    named, described = frozenset(stems(" ".join(words))), frozenset(stems(claimed))
    set_apart = "".join(claimed.split()) != "".join(skill.description.split())
    return _Compared(skill, words, named | described, (named & described) - _NO_SUBJECT, set_apart)


def _confusable(entries: list[_Compared]) -> Iterator[tuple[Skill, Finding]]:
    rivals: defaultdict[int, dict[int, None]] = defaultdict(dict)
    for one, other in (*_alike_pairs(entries), *_family_pairs(entries)):
        rivals[one][other] = rivals[other][one] = None
    for place, others in rivals.items():
        skill = entries[place].skill
        mentioned = set(re.findall(r"[\w.-]*\w", skill.description, re.ASCII))
        near = [entries[other].skill for other in others]
        if not entries[place].set_apart and not any(
            each.id in mentioned and len(name_words(each.id)) > 1 for each in near
        ):
            message = tr(
                "A model may confuse it with {near}, and it does not say what it is not for.", near=_listed(near)
            )
            rival = near[0].id
            rewrite = continued(
                skill.description,
                f"Not for <what {rival} does>: use {rival}.",
                f"不适用于<{rival} 的任务>，请改用 {rival}。",
            )
            yield skill, finding(skill, "confusable", "description", message, rewrite)


def _alike_pairs(entries: list[_Compared]) -> Iterator[tuple[int, int]]:
    counts = Counter(term for entry in entries for term in entry.terms)
    # The constant keeps a small deck, where nothing is rare, from discounting all that two skills share.
    weights = {term: math.log(1 + (len(entries) + 100) / count) for term, count in counts.items()}
    totals = [sum(map(weights.__getitem__, entry.terms)) for entry in entries]
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for place, entry in enumerate(entries):
        rarest = sorted((counts[term], term) for term in entry.terms if counts[term] > 1)[:_RAREST_TERMS]
        for other in sorted({other for _, term in rarest for other in holders[term][-_PER_TERM:]}):
            shared = sum(map(weights.__getitem__, entry.terms & entries[other].terms))
            is_alike = shared >= ALIKE * (totals[place] + totals[other] - shared)
            if is_alike and _change(entry) == _change(entries[other]) and not _contrast(entry, entries[other]):
                yield other, place
        for _, term in rarest:
            holders[term].append(place)


def _change(entry: _Compared) -> str | None:
    """Nobody confuses reading an order with deleting one, however alike the descriptions are."""
    return next((_CHANGES[word] for word in entry.words if word in _CHANGES), None)


def _contrast(one: _Compared, other: _Compared) -> bool:
    """Whether each names a subject that the other lacks, as get_team_stats and get_player_stats do."""
    return bool(one.subjects - other.terms and other.subjects - one.terms)


def _family_pairs(entries: list[_Compared]) -> Iterator[tuple[int, int]]:
    """Copies of one description, which may share no rare word; and open searches, which any question fits."""
    families: defaultdict[object, list[int]] = defaultdict(list)
    for place, entry in enumerate(entries):
        if entry.skill.description:
            families[entry.skill.description, _change(entry)].append(place)
        if _is_open_search(entry):
            families["search"].append(place)
    for family in families.values():
        for at, place in enumerate(family):
            yield from ((other, place) for other in family[max(at - _NAMED, 0) : at])


def _is_open_search(entry: _Compared) -> bool:
    schema = entry.skill.input_schema
    needed = schema.get("required") or schema.get("properties", ())
    searches = any(_ACTION.get(word) in ("search", "搜索") for word in entry.words)
    return searches and len(entry.words) <= 2 and _FREE_TEXT.issuperset(needed)


def _mixed_verbs(entries: list[_Compared]) -> Iterator[tuple[Skill, Finding]]:
    by_action: defaultdict[str, list[_Compared]] = defaultdict(list)
    for entry in entries:
        has_own_sense = _OWN_SENSE.intersection(entry.words) or _TAKES_OUT.search(entry.skill.description)
        if len(entry.words) > 1 and entry.words[0] in _ACTION and not has_own_sense:
            by_action[_ACTION[entry.words[0]]].append(entry)
    for action, group in by_action.items():
        counts = Counter(entry.words[0] for entry in group)
        usual = max(counts, key=lambda verb: (counts[verb], verb == action))
        example = next(entry.skill.id for entry in group if entry.words[0] == usual)
        for skill, verb in ((entry.skill, entry.words[0]) for entry in group if entry.words[0] != usual):
            message = tr(
                "It says {verb!r} where others, such as {example}, say {usual!r} for the same action.",
                verb=verb,
                example=example,
                usual=usual,
            )
            renamed = re.sub(verb, usual, skill.id, count=1, flags=re.IGNORECASE)
            yield skill, finding(skill, "mixed-verbs", "id", message, f"id: {renamed}")


def _listed(skills: Sequence[Skill]) -> str:
    names = ", ".join(skill.id for skill in skills[:_NAMED])
    return tr("{names} and others", names=names) if len(skills) > _NAMED else names
