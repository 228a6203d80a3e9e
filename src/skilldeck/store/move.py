"""Copying a SQLite store into PostgreSQL."""

from skilldeck.core.errors import Conflict
from skilldeck.core.progress import progress
from skilldeck.store.claims import claims_by_owner
from skilldeck.store.database import Database, placeholders
from skilldeck.store.format import table_names
from skilldeck.store.runs import Runs
from skilldeck.store.vault import KEY_FILE, KEY_VARIABLE

_BATCH = 500
_BATCH_OF_FILES = 4
_CONTINUE_NUMBERING = """
    SELECT setval(pg_get_serial_sequence(?, column_name), ?) FROM information_schema.columns
    WHERE table_schema = current_schema() AND table_name = ? AND is_identity = 'YES'
"""


def move_store(source: Database, target: Database) -> dict[str, int]:
    """All or nothing, and the source stays as it is. Returns the number of rows in each table."""
    _require_keys(source, target)
    with source.transaction(), target.transaction(durable=True, exclusive=True):
        if any(map(Runs(source).is_driven, claims_by_owner(source))):
            raise Conflict("A run is in progress in this home.", "Stop what uses the home, then move it.")
        # The built-in pack is all that a look at an empty database leaves in it.
        if target.query("SELECT 1 FROM runs LIMIT 1") or target.query("SELECT 1 FROM audit WHERE actor <> 'skilldeck'"):
            raise Conflict("That database already contains a deck.", "Move into an empty one. Nothing was changed.")
        counts = {table: _count(source, table) for table in table_names()}
        with progress("Moving", sum(counts.values())) as advance:
            for table, count in counts.items():
                target.execute(f"DELETE FROM {table}")
                columns = [name for (name,) in source.query("SELECT name FROM pragma_table_info(?)", (table,))]
                listed = ", ".join(columns)
                after, batch = 0, _BATCH_OF_FILES if table == "files" else _BATCH
                while rows := source.query(
                    f"SELECT rowid, {listed} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT ?", (after, batch)
                ):
                    target.execute_many(
                        f"INSERT INTO {table} ({listed}) VALUES ({placeholders(columns)})", [row[1:] for row in rows]
                    )
                    after = rows[-1][0]
                    advance(len(rows))
                if _count(target, table) != count:
                    raise Conflict(f"The copy of {table} is incomplete.", "Nothing was changed.")
        for table, last in source.query("SELECT name, seq FROM sqlite_sequence WHERE seq > 0"):
            target.query(_CONTINUE_NUMBERING, (table, last, table))
    return counts


def _require_keys(source: Database, target: Database) -> None:
    """A home's key stays behind, so its secrets would be lost to the new store."""
    one_for_each_key = """
        SELECT MIN(digest) FROM secrets GROUP BY substr(digest, 1, 8)
        UNION SELECT MIN(data) FROM sign_ins GROUP BY substr(data, 1, 8)
    """
    for (digest,) in source.query(one_for_each_key):
        if source.vault.has_key_of(digest) and not target.vault.has_key_of(digest):
            fix = f"Set {KEY_VARIABLE} to the text of the home's {KEY_FILE}, here and wherever the deck will run."
            raise Conflict("This home contains secrets, and PostgreSQL needs their key.", f"{fix} Nothing was changed.")


def _count(database: Database, table: str) -> int:
    return int(database.query(f"SELECT COUNT(*) FROM {table}")[0][0])
