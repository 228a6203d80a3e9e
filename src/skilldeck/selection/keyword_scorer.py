"""Scoring a request's terms against the stored index, with what was read kept in memory."""

from collections.abc import Iterable, Sequence

from skilldeck.selection.lanes import PackedScores, Posting, mask_of, score
from skilldeck.selection.postings import PREFIXES, IndexState, Postings, StoredEntry
from skilldeck.selection.query import Clause, Query

HINT_WEIGHT = 0.5  # of a hint's term, against the same term in the definition
COMPLETIONS = 20
_CACHE_BYTES = 192 * 2**20
_ENTRY_BYTES = 250
_ENTRIES_KEPT = 10_000
_MASKS_KEPT = 32
_ABSENT_KEPT = 1000  # terms that no skill has, such as order numbers


class KeywordScorer:
    """Each method runs inside a transaction in which the index has the state last given to `follow`."""

    def __init__(self, postings: Postings) -> None:
        self._postings = postings
        self._state = IndexState()
        self._lists: dict[str, Posting | None] = {}  # least recently used first
        self._hint_terms: set[str] = set()
        self._absent: list[str] = []
        self._memory = 0
        self._entries: dict[int, StoredEntry] = {}
        self._masks: dict[frozenset[str], int] = {}

    def follow(self, state: IndexState) -> None:
        old, self._state = self._state, state
        if (old.build, old.size) != (state.build, state.size):
            self._masks.clear()
        if (old.build, old.entries_stamp) != (state.build, state.entries_stamp):
            self._entries.clear()
            self._forget(list(self._lists))
        elif old.stamp != state.stamp:
            self._forget(list(self._hint_terms))

    def mask(self, allowed: frozenset[str] | None) -> int | None:
        if allowed is None:
            return None
        mask = self._masks.pop(allowed, None)
        if mask is None:
            mask = mask_of(self._postings.numbers_of(allowed), self._state.size)
            if len(self._masks) == _MASKS_KEPT:
                del self._masks[next(iter(self._masks))]
        self._masks[allowed] = mask
        return mask

    def completed(self, query: Query) -> Query:
        """A lone word that no skill has is taken for the start of one, as typed into a search box."""
        if len(query.labels) == 1:
            [(start, typed)] = query.labels.items()
            if len(start) > 2 and not self._read([start])[start]:
                return query.with_terms(self._postings.completions(start, COMPLETIONS), typed)
        return query

    def scores(self, query: Query, sources: Sequence[str], mask: int | None) -> list[PackedScores]:
        """BM25F over the definitions and these sources of hints: of the whole request, then of each clause."""
        terms = set[str]().union(*(clause.weights for clause in query.clauses))
        hint_terms = [PREFIXES[source] + term for source in sources for term in terms]
        self._hint_terms.update(hint_terms)
        lists = self._read([*terms, *hint_terms])
        clauses = [_weighted_postings(clause, lists, sources) for clause in query.clauses]
        return score(clauses, self._state.size, mask)

    def entries(self, numbers: Sequence[int]) -> list[StoredEntry]:
        if len(self._entries) > _ENTRIES_KEPT:
            self._entries.clear()
        missing = [number for number in numbers if number not in self._entries]
        if missing:
            self._entries |= self._postings.entries(missing)
        return [self._entries[number] for number in numbers]

    def _read(self, terms: Sequence[str]) -> dict[str, Posting | None]:
        missing = [term for term in terms if term not in self._lists]
        if missing:
            self._lists |= dict.fromkeys(missing)
            self._memory += _ENTRY_BYTES * len(missing)
            for term, numbers, impacts in self._postings.lists(missing):
                posting = self._lists[term] = Posting(numbers, impacts, self._state.size, self._state.skills)
                self._memory += posting.memory
            self._absent += (term for term in missing if self._lists[term] is None)
        found = {term: self._lists.pop(term) for term in terms}
        self._lists |= found  # now the most recently used
        if len(self._absent) > _ABSENT_KEPT:
            self._forget(self._absent)
            self._absent.clear()
        while self._memory > _CACHE_BYTES:
            self._forget([next(iter(self._lists))])
        return found

    def _forget(self, terms: Iterable[str]) -> None:
        for term in terms:
            self._hint_terms.discard(term)
            if term in self._lists:
                posting = self._lists.pop(term)
                self._memory -= _ENTRY_BYTES + (posting.memory if posting else 0)


def _weighted_postings(
    clause: Clause, lists: dict[str, Posting | None], sources: Sequence[str]
) -> list[tuple[Posting, float]]:
    weighted = []
    for term, weight in clause.weights.items():
        defined = lists[term]
        if not (defined or sources):
            continue
        typed = lists.get(clause.sources.get(term, ""))
        if defined:
            weighted.append((defined, weight * _no_rarer(defined, typed)))
        for source in sources:
            hinted = lists[PREFIXES[source] + term]
            if hinted:
                share = min(_no_rarer(hinted, defined), _no_rarer(hinted, typed))
                weighted.append((hinted, HINT_WEIGHT * weight * share))
    return weighted


def _no_rarer(posting: Posting, other: Posting | None) -> float:
    """A related word counts as no rarer than the typed one, and a hint's word as no rarer than it is in definitions."""
    if other and other.rarity < posting.rarity:
        return other.rarity / posting.rarity
    return 1
