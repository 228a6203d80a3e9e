"""Words that stand for one another, from related.txt. They widen a request, and never enter the index."""

from functools import cache, lru_cache
from pathlib import Path

from skilldeck.selection.words import character_pairs, stem_all

SAME = 0.7  # "film" asked, "movie" described
BROADER = 1.0  # "jazz" asked, "music" described
NARROWER = 0.25  # "music" asked, "jazz" described
LONGEST_CHINESE_WORD = 4

Group = tuple[list[str], list[str]]


@lru_cache(maxsize=1024)
def related(stem: str) -> dict[str, tuple[float, str]]:
    """Other terms, each with how strongly this stem or Chinese word suggests it, and the word that it is from."""
    found: dict[str, tuple[float, str]] = {}
    for heads, kinds in _groups().get(stem, ()):
        if stem in heads:
            others = [(head, SAME) for head in heads if head != stem]
            others += [(kind, NARROWER) for kind in kinds if kind != stem]
        else:
            others = [(head, BROADER) for head in heads]
        for other, strength in others:
            terms = [other] if other.isascii() else character_pairs(other)
            for term in terms:
                found[term] = max(found.get(term, (0, "")), (strength / len(terms), other))
    return found


def listed_words(run: str) -> list[str]:
    """The listed words in a run of Chinese characters."""
    groups = _groups()
    sizes = range(2, LONGEST_CHINESE_WORD + 1)
    pieces = (run[start : start + size] for size in sizes for start in range(len(run) - size + 1))
    return [piece for piece in pieces if piece in groups]


@cache
def _groups() -> dict[str, list[Group]]:
    groups: dict[str, list[Group]] = {}
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        heads, _, kinds = line.partition("#")[0].partition("|")
        group = stem_all(heads.split()), stem_all(kinds.split())
        for stem in dict.fromkeys((*group[0], *group[1])):
            groups.setdefault(stem, []).append(group)
    return groups
