"""One process's open index, and a search of it."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

from skilldeck.selection.feed import Feed
from skilldeck.selection.keyword_scorer import KeywordScorer
from skilldeck.selection.lanes import PackedScores
from skilldeck.selection.links import pack_term
from skilldeck.selection.match import Match
from skilldeck.selection.postings import IndexState, Postings, SkillTexts
from skilldeck.selection.query import Query
from skilldeck.selection.ranking import KEYWORD_FLOOR, Ranked, rank, with_learning

MOST_SUPPLIERS = 4  # of one thing: with more, the word does not tell which skill is meant
_LINKS_KEPT = 2048


class SemanticScores(Protocol):
    """A request's likeness in meaning to each skill."""

    floor: float

    def fits(self, state: IndexState) -> bool: ...

    def cosine(self, number: int) -> float: ...

    def rank(self, scores: Sequence[PackedScores], limit: int, mask: int | None, *, learned: bool) -> list[Ranked]: ...


class Supplier(NamedTuple):
    skill: str
    share: float  # 1 if no other skill supplies the same thing


class Searcher:
    """Not for several threads at once."""

    def __init__(self, path: Path, feed: Feed, learn: bool) -> None:
        self._postings = Postings(path)
        self._keywords = KeywordScorer(self._postings)
        self._feed = feed
        self._learn = learn
        self.edition = ("", 0)
        self.members = lru_cache(_LINKS_KEPT)(self._members)
        self.suppliers = lru_cache(_LINKS_KEPT)(self._suppliers)

    def search(
        self,
        query: Query,
        limit: int,
        allowed: frozenset[str] | None,
        semantic: SemanticScores | None,
        *,
        catch_up: bool,
    ) -> list[Match] | None:
        """None if the deck changed too much since `semantic` was computed."""
        postings, keywords = self._postings, self._keywords
        with postings.reading(self._feed, catch_up=catch_up) as state:
            if semantic and not semantic.fits(state):
                return None
            self._follow(state)
            query = keywords.completed(query)
            mask = keywords.mask(allowed)

            def ranked(sources: Sequence[str]) -> list[Ranked]:
                scores = keywords.scores(query, sources, mask)
                if semantic:
                    return semantic.rank(scores, limit, mask, learned="log" in sources)
                return rank(scores, limit, KEYWORD_FLOOR)

            sources = ["model"] if state.hinted.get("model") else []
            order = ranked(sources)
            if self._learn and state.hinted.get("log"):
                sources.append("log")
                hinted = postings.hint_terms(place.number for place in order)
                logged = {number for number, source in hinted if source == "log"}
                order = with_learning(order, ranked(sources), logged)
            return self._matches(query, order, sources, semantic)

    def texts_since(self, seen: IndexState) -> tuple[IndexState, list[SkillTexts]]:
        with self._postings.reading(self._feed) as state:
            return state, self._postings.texts_since(seen.stamp if seen.build == state.build else 0)

    def catch_up(self) -> None:
        self._postings.catch_up(self._feed)

    def erase_remains(self) -> None:
        self.catch_up()
        self._postings.connection.execute("VACUUM")

    def close(self) -> None:
        self._postings.connection.close()

    def _follow(self, state: IndexState) -> None:
        self._keywords.follow(state)
        edition = state.build, state.entries_stamp
        if edition != self.edition:
            self.edition = edition
            self.members.cache_clear()
            self.suppliers.cache_clear()

    def _matches(
        self, query: Query, order: Sequence[Ranked], sources: Sequence[str], semantic: SemanticScores | None
    ) -> list[Match]:
        if not order:
            return []
        floor = semantic.floor if semantic else KEYWORD_FLOOR
        full_score = max(order[0].score, floor / 2)
        numbers = [place.number for place in order]
        hints = self._postings.hint_terms(numbers) if sources else {}
        matches = []
        for place, entry in zip(order, self._keywords.entries(numbers), strict=True):
            hint_terms = {source: hints.get((place.number, source), "") for source in sources}
            cosine = semantic.cosine(place.number) if semantic else None
            matches.append(Match(query, place, entry, full_score=full_score, hint_terms=hint_terms, cosine=cosine))
        return matches

    def _members(self, pack: str) -> frozenset[str]:
        with self._postings.reading(self._feed, catch_up=False):
            lists = list(self._postings.lists([pack_term(pack)]))
            return frozenset(skill_id for _, numbers, _ in lists for skill_id in self._postings.skills_in(numbers))

    def _suppliers(self, skill_id: str) -> list[Supplier]:
        needs = self._postings.needs(skill_id)
        if not needs:
            return []
        found = []
        with self._postings.reading(self._feed, catch_up=False):
            for _, numbers, impacts in list(self._postings.lists(needs)):
                count = len(impacts)
                if count <= MOST_SUPPLIERS:
                    others = (other for other in self._postings.skills_in(numbers) if other != skill_id)
                    found += [Supplier(other, 1 / count) for other in others]
        return found
