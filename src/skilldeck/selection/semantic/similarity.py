"""Each skill's likeness in meaning to a request, fused with its keyword score."""

import logging
import re
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from skilldeck.core.errors import ModelError
from skilldeck.core.selection import SelectionOptions
from skilldeck.selection.lanes import LANE_BYTES, PackedScores
from skilldeck.selection.postings import IndexState, SkillTexts
from skilldeck.selection.query import Query
from skilldeck.selection.ranking import Ranked, rank
from skilldeck.selection.semantic.bert import Floats
from skilldeck.selection.semantic.local import LocalEncoder
from skilldeck.selection.semantic.vectors import Encoder, check_widths, embed, stored_vectors, unit

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FOREIGN_SHARE = 0.1  # of a deck's skills: with more in other scripts, English requests get the multilingual model too
KEYWORD_WEIGHT = 0.025  # of a point of BM25, against a cosine of one
FUSED_FLOOR = 0.8  # what KEYWORD_FLOOR is to keyword scores
UNRELATED = 0.1  # a lower cosine is no reason to list a skill
FEEDBACK_SKILLS = 3  # the request is moved a little towards its best matches, and compared again
FEEDBACK_WEIGHT = 0.2
HINT_WEIGHTS = {"model": (0.1, 1.0), "log": (0.5, 4.0)}  # against the definition's one: of each hint, and of all
RETRY_SECONDS = 30

_log = logging.getLogger(__name__)
_OTHER_SCRIPT = re.compile(r"[^\W\x00-\u024f]{2}")

TextsSince = Callable[[IndexState], tuple[IndexState, list[SkillTexts]]]


class _Fused:
    def __init__(self, values: Floats) -> None:
        self._values = values

    def at(self, numbers: Sequence[int]) -> list[float]:
        return [float(value) for value in self._values[list(numbers)]]

    def top(self, count: int) -> list[int]:
        values = self._values
        best = np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
        return [int(number) for number in best[np.argsort(-values[best], kind="stable")] if values[number] > 0]


class Similarity:
    """One request's vectors, the whole and then each clause, beside the skills' as they were at `state`."""

    floor = FUSED_FLOOR

    def __init__(self, state: IndexState, request: Floats, plain: Floats, learned: Floats) -> None:
        self._state = state
        self._request = request
        self._plain = plain
        self._learned = learned

    def fits(self, state: IndexState) -> bool:
        return (state.build, state.entries_stamp) == (self._state.build, self._state.entries_stamp)

    def cosine(self, number: int) -> float:
        return float(self._learned[number] @ self._request[0])

    def rank(self, scores: Sequence[PackedScores], limit: int, mask: int | None, *, learned: bool) -> list[Ranked]:
        skills = self._learned if learned else self._plain
        request = self._request[: len(scores)]
        keywords = np.array([np.asarray(each.values) * (each.unit * KEYWORD_WEIGHT) for each in scores], np.float32)
        cosines = request @ skills.T
        listed = (cosines.max(0) >= UNRELATED) | (keywords[0] > 0)
        if mask is not None:
            listed &= np.frombuffer(mask.to_bytes(LANE_BYTES * len(skills), sys.byteorder), np.uint32) > 0
        best = [_Fused(row).top(FEEDBACK_SKILLS) for row in (cosines + keywords) * listed]
        feedback = np.array([skills[numbers].sum(0) / FEEDBACK_SKILLS for numbers in best])
        fused = np.maximum(unit(request + FEEDBACK_WEIGHT * feedback) @ skills.T, 1e-6) + keywords
        return rank([_Fused(row) for row in fused * listed], limit, FUSED_FLOOR)


class _SkillVectors:
    """The skills' vectors under one model, a row for each number."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.state = IndexState()
        self.plain: Floats = np.zeros((0, 0), np.float32)
        self.learned = self.plain

    def update(self, folder: Path, state: IndexState, changed: list[SkillTexts], learn: bool) -> None:
        fresh = state.build != self.state.build
        present = [(texts, texts.summary.text()) for texts in changed if texts.summary]
        # A logged request's vector is owned by the store's identity, so that pruning the log deletes it.
        owners = {text: state.identity for texts, _ in present for text in texts.hints.get("log", ()) if learn}
        owners |= {text: "" for texts, summary in present for text in (summary, *texts.hints.get("model", ()))}
        vectors = stored_vectors(folder, self.encoder, owners, state.identity if fresh else None)
        widths = {len(vector) for vector in vectors.values()}
        if not fresh and self.plain.shape[1]:
            widths.add(self.plain.shape[1])
        check_widths(widths)
        shape = state.size, max(widths, default=0)
        if fresh or shape != self.plain.shape:
            plain, learned = (None, None) if fresh else (self.plain, self.learned)
            self.plain = _grown(plain, shape)
            self.learned = _grown(learned, shape) if learn else self.plain

        def hints(texts: SkillTexts, source: str) -> Floats | float:
            requests = texts.hints.get(source, ())
            if not requests:
                return 0.0
            each, most = HINT_WEIGHTS[source]
            return sum(vectors[text] for text in requests) * min(each, most / len(requests))

        for texts, summary in present:
            self.plain[texts.number] = unit(vectors[summary] + hints(texts, "model"))
            if learn:
                self.learned[texts.number] = unit(self.plain[texts.number] + hints(texts, "log"))
        removed = [texts.number for texts in changed if not texts.summary]
        self.plain[removed] = self.learned[removed] = 0
        self.state = state


def _grown(rows: Floats | None, shape: tuple[int, int]) -> Floats:
    grown = np.zeros(shape, np.float32)
    if rows is not None and rows.size:
        grown[: len(rows)] = rows
    return grown


class SemanticSearch:
    def __init__(self, folder: Path, options: SelectionOptions, texts_since: TextsSince) -> None:
        self._folder = folder
        self._options = options
        self._texts_since = texts_since
        self._lock = threading.Lock()
        self._spaces: dict[str, _SkillVectors] = {}
        self._surveyed = IndexState()
        self._foreign: set[int] = set()
        self._retry_at = 0.0
        self.trouble = ""  # why the last search had only keywords

    def compare(self, query: Query) -> Similarity | None:
        """None when there is nothing to compare with, or the endpoint fails: keywords alone beat no hand at all."""
        if time.monotonic() < self._retry_at:
            return None
        try:
            with self._lock:
                space = self._space(query.text)
                state, plain, learned = space.state, space.plain, space.learned
            if not state.skills:
                return None
            clauses = [clause.text for clause in query.clauses] if len(query.clauses) > 1 else []
            request = embed(space.encoder, [query.text, *clauses])
            check_widths({request.shape[1], plain.shape[1]})
        except (ModelError, sqlite3.Error) as error:
            self._failed(error)
            return None
        self.trouble = ""
        return Similarity(state, request, plain, learned)

    def refresh(self) -> None:
        try:
            with self._lock:
                self._space("")
        except (ModelError, sqlite3.Error) as error:
            self._failed(error)

    def close(self) -> None:
        with self._lock:
            for space in self._spaces.values():
                space.encoder.close()

    def _failed(self, error: Exception) -> None:
        self._retry_at = time.monotonic() + RETRY_SECONDS
        self.trouble = f"Skills are searched by keywords alone, since embedding failed. {error}"
        _log.warning("%s", self.trouble)

    def _space(self, request: str) -> _SkillVectors:
        name = self._options.semantic if isinstance(self._options.semantic, str) else self._default_model(request)
        if name not in self._spaces:
            self._spaces[name] = _SkillVectors(self._encoder(name))
        space = self._spaces[name]
        state, changed = self._texts_since(space.state)
        if state != space.state:
            space.update(self._folder, state, changed, self._options.learn)
        return space

    def _default_model(self, request: str) -> str:
        """The English model is smaller and better at English, but reads nothing else."""
        if _OTHER_SCRIPT.search(request):
            return MULTILINGUAL_MODEL
        state, changed = self._texts_since(self._surveyed)
        if state.build != self._surveyed.build:
            self._foreign.clear()
        self._foreign -= {texts.number for texts in changed}
        self._foreign |= {t.number for t in changed if t.summary and _OTHER_SCRIPT.search(t.summary.purpose[:40])}
        self._surveyed = state
        return MULTILINGUAL_MODEL if len(self._foreign) > FOREIGN_SHARE * state.skills else ENGLISH_MODEL

    def _encoder(self, name: str) -> Encoder:
        if not self._options.embeddings_url:
            return LocalEncoder(name, project=self._folder.parent)
        from skilldeck.selection.semantic.remote import RemoteEncoder

        return RemoteEncoder(name, self._options.embeddings_url, self._options.embeddings_key_env)
