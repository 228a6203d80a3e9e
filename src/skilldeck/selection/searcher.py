"""One process's open index, and a search of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skilldeck.selection.feed import Feed
from skilldeck.selection.keywords import Keywords
from skilldeck.selection.match import Match
from skilldeck.selection.postings import Postings, State, Texts
from skilldeck.selection.query import Query
from skilldeck.selection.ranking import KEYWORD_FLOOR, Ranked, rank, with_learning

if TYPE_CHECKING:
    from skilldeck.selection.semantic.meaning import Likeness


class Searcher:
    """Not for several threads at once."""

    def __init__(self, path: Path, feed: Feed, learn: bool) -> None:
        self._postings = Postings(path)
        self._keywords = Keywords(self._postings)
        self._feed = feed
        self._learn = learn

    def search(
        self, query: Query, limit: int, allowed: frozenset[str] | None, likeness: "Likeness | None"
    ) -> list[Match] | None:
        """None if the deck changed too much since `likeness` was computed."""
        postings, keywords = self._postings, self._keywords
        with postings.reading(self._feed) as state:
            if likeness and not likeness.fits(state):
                return None
            keywords.follow(state)
            query = keywords.completed(query)
            mask = keywords.mask(allowed)

            def ranked(sources: Sequence[str]) -> list[Ranked]:
                scores = keywords.scores(query, sources, mask)
                if likeness:
                    return likeness.rank(scores, limit, mask, learned="log" in sources)
                return rank(scores, limit, KEYWORD_FLOOR)

            sources = ["model"] if state.hinted.get("model") else []
            order = ranked(sources)
            if self._learn and state.hinted.get("log"):
                sources.append("log")
                logged = {n for n, source in postings.hint_terms(e.number for e in order) if source == "log"}
                order = with_learning(order, ranked(sources), logged)
            numbers = [entry.number for entry in order]
            hints = postings.hint_terms(numbers) if sources else {}
            return [
                Match(
                    query,
                    entry,
                    card,
                    {source: hints.get((entry.number, source), "") for source in sources},
                    likeness.cosine(entry.number) if likeness else None,
                )
                for entry, card in zip(order, keywords.cards(numbers), strict=True)
            ]

    def texts_since(self, seen: State) -> tuple[State, list[Texts]]:
        with self._postings.reading(self._feed) as state:
            return state, self._postings.texts_since(seen.stamp if seen.build == state.build else 0)

    def catch_up(self) -> None:
        self._postings.catch_up(self._feed)

    def close(self) -> None:
        self._postings.connection.close()
