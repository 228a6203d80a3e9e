"""A skill that a search found, and why."""

from collections.abc import Iterable, Mapping

from skilldeck.core.data import Record
from skilldeck.selection.postings import Card
from skilldeck.selection.query import Query
from skilldeck.selection.ranking import Ranked

WORDS_SHOWN = 6
CLOSE_IN_MEANING = 0.45
_SOURCES = {"model": "model-written examples", "log": "logged requests"}


class Match(Record, frozen=True):
    skill: str
    score: float  # comparable only within one search
    why: str
    terms: frozenset[str] = frozenset()  # the request's that its definition has
    leads: bool = False  # the best match of the request, or of one of its clauses
    firm: bool = False  # more than a chance word in common


def explain(
    query: Query, ranked: Ranked, card: Card, hints: Mapping[str, Iterable[str]], cosine: float | None
) -> Match:
    terms = card.terms.intersection(query.labels)
    telling = terms & query.telling
    reasons = [f"matches {_shown(query, terms)}"] if terms else []
    for source, theirs in hints.items():
        if shared := query.labels.keys() & theirs:
            reasons.append(f"its {_SOURCES[source]} match {_shown(query, shared)}")
    if cosine is not None:
        reasons.append(f"likeness in meaning {cosine:.2f}")
    firm = len(telling) > 1 or not telling.isdisjoint(card.headline) or (cosine or 0) >= CLOSE_IN_MEANING
    why = f"score {ranked.score:.2f}: {'; '.join(reasons) or 'matches its name'}"
    return Match(card.skill, ranked.score, why, terms, ranked.leads, firm)


def _shown(query: Query, terms: Iterable[str]) -> str:
    """The telling words first. A lone Chinese character is shown only when nothing longer matches."""
    labels = list(dict.fromkeys(query.labels[t] for t in sorted(terms, key=lambda t: (t not in query.telling, t))))
    labels = [label for label in labels if len(label) > 1] or labels
    return ", ".join(labels[:WORDS_SHOWN]) + ("…" if len(labels) > WORDS_SHOWN else "")
