"""The stored index: an entry for each skill and a packed posting list for each term, kept in step with the registry."""

import os
import sqlite3
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import compress
from pathlib import Path

import msgspec
import Stemmer
from msgspec import json
from msgspec.structs import replace

from skilldeck.core.data import Record, digest, to_json
from skilldeck.core.progress import progress
from skilldeck.core.skill import Skill
from skilldeck.selection.database import connect, transaction
from skilldeck.selection.entry import EmbeddingText, entry_for, hint_impacts
from skilldeck.selection.feed import Feed
from skilldeck.selection.query import shorten

PREFIXES = {"model": "m:", "log": "l:"}  # of the terms of each source of hints
HINTS_KEPT = 50  # the latest of each source, for each skill
# These two bound memory while many skills are indexed.
_PENDING_POSTINGS = 10_000_000
_PENDING_TERMS = 300_000
_HIGH_BYTES = slice(3 if sys.byteorder == "little" else 0, None, 4)
_APPEND = """
INSERT INTO postings (term, numbers, impacts) VALUES (?1, ?2, ?3) ON CONFLICT (term)
DO UPDATE SET numbers = CAST(numbers || ?2 AS BLOB), impacts = CAST(impacts || ?3 AS BLOB)
"""
_SCHEMA = """
PRAGMA cache_size = -32000;
CREATE TABLE IF NOT EXISTS state (one INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS numbers (number INTEGER PRIMARY KEY, skill TEXT UNIQUE, stamp INTEGER);
CREATE INDEX IF NOT EXISTS numbers_by_stamp ON numbers (stamp);
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY, digest TEXT, terms TEXT, headline TEXT, pack TEXT, needs TEXT, summary BLOB
);
CREATE TABLE IF NOT EXISTS hints (number INTEGER, source TEXT, terms TEXT, requests BLOB, UNIQUE (number, source));
CREATE TABLE IF NOT EXISTS postings (term TEXT UNIQUE, numbers BLOB, impacts BLOB);
"""


class IndexState(Record, frozen=True):
    identity: str = ""
    revision: int = 0
    cursor: int = 0
    build: str = ""  # new at each rebuild; within one, a skill keeps its number
    stamp: int = 0  # counts the updates
    entries_stamp: int = 0  # of the last update that changed more than hints
    size: int = 0  # the numbers given out
    skills: int = 0
    hinted: dict[str, int] = {}  # how many skills have hints, by source

    def follows(self, feed: Feed) -> bool:
        return self.revision == feed.revision() and self.identity == _identity(feed)


class StoredEntry(Record, frozen=True):
    skill: str
    terms: str  # joined by spaces, as is the headline
    headline: str
    pack: str


class SkillTexts(Record, frozen=True):
    number: int
    summary: EmbeddingText | None  # None for a removed skill
    hints: dict[str, list[str]]


class Postings:
    """Not for several threads at once."""

    def __init__(self, path: Path) -> None:
        self.connection = connect(path, _SCHEMA)

    def state(self) -> IndexState:
        row = self.connection.execute("SELECT data FROM state").fetchone()
        return json.decode(row[0], type=IndexState) if row else IndexState()

    @contextmanager
    def reading(self, feed: Feed, *, catch_up: bool = True) -> Iterator[IndexState]:
        """A view that no other process changes, and that holds all that the feed held when this was called.

        Without `catch_up`, the feed is asked only if the index was never built.
        """
        with transaction(self.connection):
            state = self.state()
            if (state.build and not catch_up) or state.follows(feed):
                yield state
                return
        self.catch_up(feed)
        with transaction(self.connection):
            yield self.state()

    def catch_up(self, feed: Feed) -> None:
        with transaction(self.connection, write=True):
            state = self.state()  # another process may have done it meanwhile
            if not state.follows(feed):
                _Update(self.connection, state).apply(feed)

    def lists(self, terms: Iterable[str]) -> Iterable[tuple[str, bytes, bytes]]:
        return self._among("SELECT term, numbers, impacts FROM postings WHERE term", terms)

    def completions(self, start: str, limit: int) -> list[str]:
        sql = "SELECT term FROM postings WHERE term > ?1 AND term < ?1 || '{' AND instr(term, '+') = 0 LIMIT ?2"
        return [term for (term,) in self.connection.execute(sql, (start, limit))]

    def numbers_of(self, skills: Iterable[str]) -> list[int]:
        return [number for (number,) in self._among("SELECT number FROM numbers WHERE skill", sorted(skills))]

    def entries(self, numbers: Iterable[int]) -> dict[int, StoredEntry]:
        sql = "SELECT number, skill, terms, headline, pack FROM numbers JOIN entries USING (number) WHERE number"
        return {number: StoredEntry(*entry) for number, *entry in self._among(sql, numbers)}

    def needs(self, skill_id: str) -> list[str]:
        sql = "SELECT needs FROM numbers JOIN entries USING (number) WHERE skill = ?"
        row = self.connection.execute(sql, (skill_id,)).fetchone()
        return row[0].split() if row else []

    def skills_in(self, packed_numbers: bytes) -> list[str]:
        rows = self._among("SELECT skill FROM numbers WHERE number", array("I", packed_numbers))
        return [skill_id for (skill_id,) in rows]

    def hint_terms(self, numbers: Iterable[int]) -> dict[tuple[int, str], str]:
        rows = self._among("SELECT number, source, terms FROM hints WHERE number", numbers)
        return {(number, source): terms for number, source, terms in rows}

    def texts_since(self, stamp: int) -> list[SkillTexts]:
        sql = "SELECT number, summary FROM numbers LEFT JOIN entries USING (number) WHERE stamp > ?"
        found = {}
        for number, stored in self.connection.execute(sql, (stamp,)):
            summary = json.decode(stored, type=EmbeddingText) if stored else None
            found[number] = SkillTexts(number, summary, {})
        for number, source, requests in self._among("SELECT number, source, requests FROM hints WHERE number", found):
            found[number].hints[source] = json.decode(requests)
        return list(found.values())

    def _among(self, sql: str, keys: Iterable[object]) -> sqlite3.Cursor:
        return self.connection.execute(f"{sql} IN (SELECT value FROM json_each(?))", (to_json(list(keys)),))


def _identity(feed: Feed) -> str:
    return f"{feed.identity()} {Stemmer.version()} {sys.byteorder}"


class _Update:
    """One catching up, inside one transaction. Its result is the same as that of a rebuild, but for the numbers."""

    def __init__(self, connection: sqlite3.Connection, state: IndexState) -> None:
        self._execute = connection.execute
        self._state = state
        self._execute_many = connection.executemany
        # Each entry holds an impact in its high byte, and a number in the other three.
        self._added: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
        self._removed: defaultdict[str, set[int]] = defaultdict(set)
        self._pending = 0

    def apply(self, feed: Feed) -> None:
        identity, revision = _identity(feed), feed.revision()  # read first: what lands later is caught next time
        if identity != self._state.identity or revision < self._state.revision:
            for table in ("numbers", "entries", "hints", "postings"):
                self._execute(f"DELETE FROM {table}")
            self._state = IndexState(identity, build=os.urandom(8).hex())
        self._state = replace(self._state, stamp=self._state.stamp + 1)

        requests: dict[tuple[int, str], list[str]] = {}
        with progress("Indexing skills") as advance:
            for skill_id, skill in feed.changed_since(self._state.revision):
                number = self._number(skill_id)
                if self._put_entry(number, skill) and self._state.cursor:
                    # A removed skill keeps its hints, but they are searched only while it is there.
                    sources = self._execute("SELECT source FROM hints WHERE number = ?", (number,))
                    requests |= {(number, source): [] for (source,) in sources}
                advance(1)
        cursor = self._state.cursor
        for position, skill_id, source, request in feed.hints_since(self._state.cursor):
            cursor = position
            latest = requests.setdefault((self._number(skill_id), source), [])
            latest[:] = _latest([*latest, shorten(request)])
        for (number, source), latest in requests.items():
            self._put_hints(number, source, latest)
        self._flush()
        state = replace(self._state, revision=revision, cursor=cursor)
        self._execute("REPLACE INTO state (one, data) VALUES (1, ?)", (json.encode(state),))

    def _number(self, skill_id: str) -> int:
        """The skill's number, which is stamped as changed."""
        size, stamp = self._state.size, self._state.stamp
        sql = (
            "INSERT INTO numbers (number, skill, stamp) VALUES (?1, ?2, ?3)"
            " ON CONFLICT (skill) DO UPDATE SET stamp = ?3 RETURNING number"
        )
        [(number,)] = self._execute(sql, (size, skill_id, stamp))
        if number == size:
            self._state = replace(self._state, size=size + 1, entries_stamp=stamp)
        return int(number)

    def _put_entry(self, number: int, skill: Skill | None) -> bool:
        """Whether the skill came or went."""
        old = self._execute("SELECT digest, terms FROM entries WHERE number = ?", (number,)).fetchone()
        entry = entry_for(skill) if skill else None
        content = digest(msgspec.msgpack.encode(entry))
        if old and old[0] == content:
            return False
        old_terms = old[1] if old else ""
        if entry:
            terms = self._post(number, "", old_terms, entry.impacts)
            row = (number, content, terms, entry.headline, entry.pack, entry.needs, json.encode(entry.summary))
            columns = "number, digest, terms, headline, pack, needs, summary"
            self._execute(f"REPLACE INTO entries ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        else:
            self._post(number, "", old_terms, {})
            self._execute("DELETE FROM entries WHERE number = ?", (number,))
        change = bool(entry) - bool(old)
        self._state = replace(self._state, skills=self._state.skills + change, entries_stamp=self._state.stamp)
        return change != 0

    def _put_hints(self, number: int, source: str, new: list[str]) -> None:
        sql = "SELECT terms, requests FROM hints WHERE number = ? AND source = ?"
        old_terms, old = self._execute(sql, (number, source)).fetchone() or ("", b"[]")
        requests = _latest([*json.decode(old), *new])
        present = self._execute("SELECT 1 FROM entries WHERE number = ?", (number,)).fetchone()
        impacts = hint_impacts(reversed(requests)) if present else {}
        terms = self._post(number, PREFIXES[source], old_terms, impacts)
        sql = "REPLACE INTO hints (number, source, terms, requests) VALUES (?, ?, ?, ?)"
        self._execute(sql, (number, source, terms, json.encode(requests)))
        count = self._state.hinted.get(source, 0) + bool(terms) - bool(old_terms)
        self._state = replace(self._state, hinted={**self._state.hinted, source: count})

    def _post(self, number: int, prefix: str, old_terms: str, impacts: dict[str, int]) -> str:
        if self._pending > _PENDING_POSTINGS or len(self._added) > _PENDING_TERMS:
            self._flush()
        old = old_terms.split()
        for term in old:
            self._removed[prefix + term].add(number)
        added = self._added
        for term, impact in impacts.items():
            added[prefix + term].append(impact << 24 | number)
        self._pending += len(impacts) + 10 * len(old)  # an entry of a set takes that much more room
        return " ".join(impacts)

    def _flush(self) -> None:
        for term, gone in self._removed.items():
            [(packed, impacts)] = self._execute("SELECT numbers, impacts FROM postings WHERE term = ?", (term,))
            numbers = array("I", packed)
            stays = [number not in gone for number in numbers]
            if any(stays):
                row = array("I", compress(numbers, stays)).tobytes(), bytes(compress(impacts, stays)), term
                self._execute("UPDATE postings SET numbers = ?, impacts = ? WHERE term = ?", row)
            else:
                self._execute("DELETE FROM postings WHERE term = ?", (term,))
        self._execute_many(_APPEND, ((term, *_split(self._added[term])) for term in sorted(self._added)))
        self._added.clear()
        self._removed.clear()
        self._pending = 0


def _split(entries: "array[int]") -> tuple[bytearray, bytearray]:
    numbers = bytearray(entries)
    impacts = numbers[_HIGH_BYTES]
    numbers[_HIGH_BYTES] = bytes(len(entries))
    return numbers, impacts


def _latest(requests: list[str]) -> list[str]:
    """Without repeats, oldest first."""
    return list(dict.fromkeys(reversed(requests)))[:HINTS_KEPT][::-1]
