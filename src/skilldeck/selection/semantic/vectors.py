"""Vectors stored by content, so that no text is embedded twice: not after a rollback, nor after a rebuild."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Protocol

import numpy as np

from skilldeck.core.data import digest, to_json
from skilldeck.core.errors import ModelError
from skilldeck.core.progress import progress
from skilldeck.selection.database import VECTORS_FILE, VECTORS_SCHEMA, connect, is_damage, transaction
from skilldeck.selection.semantic.bert import Floats

_SAVED_EVERY = 320  # texts, so that an interrupted run keeps its work


class Encoder(Protocol):
    batch: int
    identity: str

    def encode(self, texts: Sequence[str]) -> Floats: ...

    def close(self) -> None: ...


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def embed(encoder: Encoder, texts: Sequence[str]) -> Floats:
    batches = [encoder.encode(texts[start : start + encoder.batch]) for start in range(0, len(texts), encoder.batch)]
    check_widths({batch.shape[1] for batch in batches})
    return unit(np.concatenate(batches))


def check_widths(widths: set[int]) -> None:
    if len(widths) > 1:
        raise ModelError(f"The model's vectors changed in length. Delete {VECTORS_FILE} in the home, and try again.")


def stored_vectors(folder: Path, encoder: Encoder, owners: Mapping[str, str], keep: str | None) -> dict[str, Floats]:
    """The vector of each text in `owners`. With `keep`, those of any other owner than it and "" are deleted first."""
    path = folder / VECTORS_FILE
    try:
        return _vectors(path, encoder, owners, keep)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        path.unlink(missing_ok=True)
        return _vectors(path, encoder, owners, keep)


def _vectors(path: Path, encoder: Encoder, owners: Mapping[str, str], keep: str | None) -> dict[str, Floats]:
    texts = {digest((encoder.identity, text)): text for text in owners}
    with closing(connect(path, VECTORS_SCHEMA)) as connection:
        if keep is not None:
            connection.execute("DELETE FROM vectors WHERE owner NOT IN ('', ?)", (keep,))
        sql = "SELECT key, vector FROM vectors WHERE key IN (SELECT value FROM json_each(?))"
        found: dict[str, bytes] = dict(connection.execute(sql, (to_json(list(texts)),)))
        # Texts of like length share a batch, which saves padding.
        missing = sorted(texts.keys() - found.keys(), key=lambda key: (len(texts[key]), key))
        with progress("Embedding skills", len(missing)) if missing else nullcontext(lambda _: None) as advance:
            for start in range(0, len(missing), _SAVED_EVERY):
                keys = missing[start : start + _SAVED_EVERY]
                vectors = embed(encoder, [texts[key] for key in keys]).astype("<f2")
                found.update(zip(keys, (vector.tobytes() for vector in vectors), strict=True))
                with transaction(connection, write=True):
                    rows = [(key, owners[texts[key]], found[key]) for key in keys]
                    connection.executemany("REPLACE INTO vectors (key, owner, vector) VALUES (?, ?, ?)", rows)
                advance(len(keys))
    return {texts[key]: np.frombuffer(vector, "<f2").astype(np.float32) for key, vector in found.items()}
