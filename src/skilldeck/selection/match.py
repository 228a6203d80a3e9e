"""A skill that a search found, and why."""

from collections.abc import Mapping, Sequence

from skilldeck.core.translatable import joined, tr
from skilldeck.selection.postings import StoredEntry
from skilldeck.selection.query import Query
from skilldeck.selection.ranking import Ranked
from skilldeck.selection.words import stems

WORDS_SHOWN = 6
AS_GOOD = 0.8  # the share of the best score
CLOSE_IN_MEANING = 0.45
# They name many skills, and alone say nothing: "list three fruits" does not ask for list_files.
_EVERYDAY_VERBS = frozenset(
    stems("add check create find get list move open query read run search send set write 查询 查找 搜索 列出 读取 打开")
)
_SOURCES = {"model": tr("model-written examples"), "log": tr("logged requests")}


class Match:
    """Its reasons are worked out on demand, since most callers want few of them."""

    def __init__(
        self,
        query: Query,
        ranked: Ranked,
        entry: StoredEntry,
        *,
        full_score: float,
        hint_terms: Mapping[str, str],
        cosine: float | None,
    ) -> None:
        self.skill = entry.skill
        self.score = ranked.score  # comparable only within one search
        self.share = ranked.score / full_score  # 1 for the best match, unless even that one is weak
        self.pack = entry.pack
        self.leads = ranked.leads  # the best match of the request, or of one of its clauses
        self._query = query
        self._entry = entry
        self._hint_terms = hint_terms
        self._cosine = cosine

    @property
    def terms(self) -> set[str]:
        """The request's terms that the definition has."""
        return self._query.labels.keys() & self._entry.terms.split()

    @property
    def telling(self) -> set[str]:
        return self.terms & self._query.telling

    @property
    def named(self) -> set[str]:
        """The request's terms that its id or name has, but for everyday verbs."""
        return (self._query.labels.keys() & self._entry.headline.split()) - _EVERYDAY_VERBS

    @property
    def firm(self) -> bool:
        """Whether it has more than a chance word in common with the request."""
        telling = self.telling
        subjects = telling - _EVERYDAY_VERBS
        return (
            len(telling) > 1
            or (bool(subjects) and subjects == self._query.telling - _EVERYDAY_VERBS)
            or any(term in subjects or self._is_translated(term) for term in self.named)
            or (self._cosine or 0) >= CLOSE_IN_MEANING
        )

    @property
    def why(self) -> str:
        terms = self.terms
        if terms and not self._hint_terms and self._cosine is None:  # the usual case, as one message and not three
            return tr("score {score:.2f}: matches {terms}", score=self.score, terms=self._shown(terms))
        reasons = [tr("matches {terms}", terms=self._shown(terms))] if terms else []
        for source, theirs in self._hint_terms.items():
            shared = self._query.labels.keys() & theirs.split()
            if shared:
                reasons.append(tr("its {source} match {shared}", source=_SOURCES[source], shared=self._shown(shared)))
        if self._cosine is not None:
            reasons.append(tr("likeness in meaning {cosine:.2f}", cosine=self._cosine))
        return tr(
            "score {score:.2f}: {reasons}", score=self.score, reasons=joined("; ", reasons) or tr("matches its name")
        )

    def _is_translated(self, term: str) -> bool:
        typed, _, related = self._query.labels[term].partition("~")
        return bool(related) and typed.isascii() != related.isascii() and typed not in _EVERYDAY_VERBS

    def _shown(self, terms: set[str]) -> str:
        """The telling words first, each typed word once, and lone characters only if nothing else matches."""
        labels: dict[str, str] = {}
        telling = terms & self._query.telling
        ordered = sorted(telling)
        if len(telling) <= WORDS_SHOWN:
            ordered += sorted(terms - telling)
        for term in ordered:
            label = self._query.labels[term]
            labels.setdefault(label.partition("~")[0], label)
            if len(labels) > WORDS_SHOWN and term in telling:
                break
        shown = [label for label in labels.values() if len(label) > 1] or list(labels)
        return ", ".join(shown[:WORDS_SHOWN]) + ("…" if len(shown) > WORDS_SHOWN else "")


def best_of(matches: Sequence[Match]) -> list[Match]:
    """Those that fit about as well as any."""
    return [match for match in matches if match.leads or match.score >= AS_GOOD * matches[0].score]
