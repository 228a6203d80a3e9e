"""Finding runs by their words, their skills and their dates. The library, the command and the server all come here."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.run import RunHeading
from skilldeck.core.translatable import tr
from skilldeck.store import run_terms
from skilldeck.store.database import Database, placeholders
from skilldeck.store.runs import LISTED_COLUMNS, ListedRun, listed_run, run_conditions
from skilldeck.store.store import Store

_LONGEST_TEXT = 200
_NEWEST_READ = 2000  # a common word fills its page from these, and only a rarer one needs the index
_CHECKED_AT_ONCE = 100
_AFTER_ANY_ID = "z"
_ID_AHEAD = 2 * 86_400  # seconds: a run never begins this long after its id was made


class RunSearch(NamedTuple):
    """A run must meet all that is given."""

    text: str | None = None
    user: str | None = None
    session: str | None = None
    skill: str | None = None
    status: str | None = None
    release: str | None = None
    since: float | None = None  # it began then or later
    until: float | None = None  # it began before then
    before: str | None = None  # the id of the last run of the previous page
    sees_inside: bool = True  # whether `skill` may be a step of a workflow


def find_runs(store: Store, search: RunSearch, limit: int) -> list[ListedRun]:
    """Newest first."""
    database = store.database
    phrases = _phrases(search.text or "")
    if [] in phrases and not any(phrases):
        return []  # punctuation alone
    phrases = [words for words in phrases if words]
    terms = [term for words in phrases for word in words for term in run_terms.sought_terms(word)]
    if search.skill:
        terms.append(run_terms.skill_label(search.skill, outer=not search.sees_inside))
    where, values = _where(database, search)
    if not terms:
        sql = f"SELECT {LISTED_COLUMNS} FROM runs WHERE {where} ORDER BY id DESC LIMIT ?"
        return [listed_run(row, database.vault) for row in database.query(sql, (*values, limit))]

    found: list[ListedRun] = []
    for ids in _candidates(database, list(dict.fromkeys(terms)), where, values):
        sql = f"SELECT spec, ending, {LISTED_COLUMNS} FROM runs WHERE id IN ({placeholders(ids)}) ORDER BY id DESC"
        for spec, ending, *listed in database.query(sql, ids):
            run = listed_run(tuple(listed), database.vault)
            if _says(store, run.spec, spec, ending, phrases) and _has_called(store, run, search):
                found.append(run)
            if len(found) >= limit:
                return found[:limit]
    return found


def _phrases(text: str) -> list[list[str]]:
    """What stands between spaces must stand together in the run, as the letters and digits of SO-1002 do."""
    if len(text) > _LONGEST_TEXT:
        raise SkilldeckError(
            tr("The text to search for is over {limit} characters long.", limit=_LONGEST_TEXT), tr("Give a few words.")
        )
    return [run_terms.words_of(part) for part in text.split()]


def _where(database: Database, search: RunSearch) -> tuple[str, list[object]]:
    conditions, values = run_conditions(search.user, search.session, search.status, search.release, search.before)
    # Ids sort by time, so those at the period's ends let each index skip to it.
    # `+ 0` keeps the search itself off the index of dates, where it would have to sort the whole period.
    if search.since is not None:
        conditions += ["started + 0 >= ?", "id >= ?"]
        values += [search.since, _first_id_since(database, search.since)]
    if search.until is not None:
        conditions += ["started + 0 < ?", "id <= ?"]
        values += [search.until, _last_id_until(database, search.until)]
    return " AND ".join(conditions), values


def _first_id_since(database: Database, since: float) -> str:
    """Here and below, `|| ''` keeps the query on the index of dates."""
    sql = """
        SELECT MIN(id || '') FROM runs
        WHERE started >= ? AND started <= (SELECT MIN(started) FROM runs WHERE started >= ?) + ?
    """
    return database.query(sql, (since, since, _ID_AHEAD))[0][0] or _AFTER_ANY_ID


def _last_id_until(database: Database, until: float) -> str:
    sql = """
        SELECT MAX(id || '') FROM runs
        WHERE started < ? AND started >= (SELECT MAX(started) FROM runs WHERE started < ?) - ?
    """
    return database.query(sql, (until, until, _ID_AHEAD))[0][0] or ""


def _candidates(database: Database, terms: list[str], where: str, values: list[object]) -> Iterator[Sequence[str]]:
    """The runs that have all the terms, or are running and so have none yet. Newest first, some at a time."""
    sql = f"""
        SELECT id, status, (SELECT terms FROM run_terms WHERE run = id)
        FROM runs WHERE {where} ORDER BY id DESC LIMIT {_NEWEST_READ}
    """
    newest, wanted = database.query(sql, values), [f" {term} " for term in terms]
    yield from _in_groups([run for run, status, has in newest if status == "running" or _has_all(has or "", wanted)])
    if len(newest) < _NEWEST_READ:
        return
    holding, sought = _holding(database, terms)
    sql = f"""
        WITH holding AS MATERIALIZED ({holding} UNION ALL SELECT run FROM claims)
        SELECT DISTINCT run FROM holding WHERE run < ? AND (SELECT 1 FROM runs WHERE id = run AND {where}) = 1
        ORDER BY run DESC
    """
    yield from _in_groups([run for (run,) in database.query(sql, (*sought, newest[-1][0], *values))])


def _holding(database: Database, terms: list[str]) -> tuple[str, list[str]]:
    if database.dialect == "postgres":
        sql = "SELECT run FROM run_terms WHERE string_to_array(terms, ' ') @> string_to_array(?, ' ')"
        return sql, [" ".join(terms)]
    has_each = " AND ".join(["instr(' ' || terms || ' ', ?)"] * len(terms))
    sql = f"""
        SELECT run FROM term_index JOIN run_terms ON seq = term_index.rowid WHERE term_index MATCH ?
        UNION ALL SELECT run FROM run_terms WHERE seq > (SELECT terms_indexed FROM meta) AND {has_each}
    """
    return sql, [" ".join(f'"{term}"' for term in terms), *(f" {term} " for term in terms)]


def _has_all(terms: str, wanted: list[str]) -> bool:
    padded = f" {terms} "
    return all(term in padded for term in wanted)


def _in_groups(ids: list[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + _CHECKED_AT_ONCE] for start in range(0, len(ids), _CHECKED_AT_ONCE))


def _says(store: Store, heading: RunHeading, spec: str, ending: str | None, phrases: list[list[str]]) -> bool:
    """In its text as it is shown today, so that no search can test a guess at a secret."""
    if not phrases:
        return True
    words = run_terms.words_of(run_terms.stored_text(spec, ending, store.secrets.mask(heading)))
    text = f" {' '.join(words)} "
    return all(_with_boundaries(phrase) in text for phrase in phrases)


def _with_boundaries(words: list[str]) -> str:
    first, last = words[0], words[-1]
    ends_there = last.isascii() and (last.isdigit() or len(last) < run_terms.SHORTEST_BEGINNING)
    opening = " " if first.isascii() else ""
    closing = " " if ends_there else ""
    return opening + " ".join(words) + closing


def _has_called(store: Store, run: ListedRun, search: RunSearch) -> bool:
    """The terms of a run that has stopped have settled this already."""
    if not search.skill or run.status != "running":
        return True
    label = run_terms.skill_label(search.skill, outer=not search.sees_inside)
    calls = [step for step in store.runs.steps(run.spec.id) if step.kind == "prepare"]
    return any(label in run_terms.labels_of(step.key, step.result) for step in calls)
