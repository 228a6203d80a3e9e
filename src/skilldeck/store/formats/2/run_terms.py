"""Makes the runs of format 1 searchable."""

from collections import defaultdict
from contextlib import suppress

import msgspec

from skilldeck.core.effects import Prepared
from skilldeck.core.masking import Mask
from skilldeck.core.run import RunHeading
from skilldeck.store import run_terms
from skilldeck.store.database import Database

_PAGE = 500


def migrate(database: Database) -> None:
    masks: defaultdict[str, Mask] = defaultdict(Mask)
    for scope, secret in database.query("SELECT scope, data FROM secrets"):
        masks[scope].add([msgspec.json.decode(secret)])
    after = ""
    sql = "SELECT id, user_id, session_id, spec, ending FROM runs WHERE id > ? ORDER BY id LIMIT ?"
    while runs := database.query(sql, (after, _PAGE)):
        after = runs[-1][0]
        labels = _labels(database, runs[0][0], after)
        rows = []
        for run, user, session, spec, ending in runs:
            mask = masks.get(RunHeading(run, "", "", user, session).scope) or Mask()
            with suppress(msgspec.DecodeError):  # a damaged run must not keep the store shut
                text = run_terms.stored_text(spec, ending, mask)
                rows.append((run, run_terms.joined(text, labels[run])))
        database.execute_many("INSERT INTO run_terms (run, terms) VALUES (?, ?)", rows)


def _labels(database: Database, first: str, last: str) -> dict[str, list[str]]:
    labels: defaultdict[str, list[str]] = defaultdict(list)
    sql = "SELECT run, key, data FROM steps WHERE run BETWEEN ? AND ? AND kind = 'prepare'"
    for run, key, data in database.query(sql, (first, last)):
        with suppress(msgspec.DecodeError):
            labels[run] += run_terms.labels_of(key, msgspec.json.decode(data, type=Prepared))
    return labels
