"""Opening a deck's database."""

from pathlib import Path

from skilldeck.core.errors import require_extra
from skilldeck.store.database import Database
from skilldeck.store.format import migrate
from skilldeck.store.sweep import check_stored_secrets


def open_database(home: Path, url: str | None) -> Database:
    """The home's own SQLite file, or the PostgreSQL database at `url`, brought up to the current format."""
    database: Database
    if url:
        for module in ("psycopg", "psycopg_pool"):
            require_extra("postgres", module, "A PostgreSQL database")
        from skilldeck.store.postgres import Postgres

        database = Postgres(url)
    else:
        from skilldeck.store.sqlite import Sqlite

        database = Sqlite(home)
    try:
        migrate(database)
        check_stored_secrets(database)
    except BaseException:
        database.close()
        raise
    return database
