"""Opening a deck's database."""

from contextlib import closing
from pathlib import Path

from skilldeck.core.errors import require_extra
from skilldeck.store.database import Database
from skilldeck.store.format import migrate
from skilldeck.store.sweep import check_stored_secrets


def open_database(home: Path, url: str | None) -> Database:
    """The home's own SQLite file, or the PostgreSQL database at `url`, brought up to the current format."""
    database = _connect(home, url)
    try:
        migrate(database)
        check_stored_secrets(database)
    except BaseException:
        database.close()
        raise
    return database


def open_scratch_database(folder: Path) -> Database:
    """An empty one in memory, so nothing in it reaches a disk. `folder` holds only its lock and its key."""
    from skilldeck.store.sqlite import Sqlite

    database = Sqlite(folder, in_memory=True)
    migrate(database)
    return database


def has_store(home: Path, url: str | None) -> bool:
    """It creates nothing."""
    if not url:
        return (home / "deck.db").exists()
    with closing(_connect(home, url)) as database:
        return database.has_table("meta")


def _connect(home: Path, url: str | None) -> Database:
    if url:
        for module in ("psycopg", "psycopg_pool"):
            require_extra("postgres", module, "A PostgreSQL database")
        from skilldeck.store.postgres import Postgres

        return Postgres(url)
    from skilldeck.store.sqlite import Sqlite

    return Sqlite(home)
