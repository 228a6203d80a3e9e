"""The store's numbered format. `formats/N/` holds the SQL that takes format N-1 to N. Once released, it stays."""

import os
import re
from pathlib import Path

from skilldeck.core.errors import SkilldeckError
from skilldeck.store.database import Database

FORMAT = 1
_FORMATS = Path(__file__).parent / "formats"


def migrate(database: Database) -> None:
    if _stored_format(database) == FORMAT:
        return
    with database.transaction(durable=True, exclusive=True):
        stored = _stored_format(database)  # another process may have got here first
        if stored > FORMAT:
            cause = f"This store has format {stored}, and this skilldeck reads formats up to {FORMAT}."
            raise SkilldeckError(cause, "Upgrade skilldeck. Nothing was changed.")
        for number in range(stored + 1, FORMAT + 1):
            for statement in _statements(number):
                database.execute(statement.format_map(database.column_types))
        if stored == 0:
            database.execute("INSERT INTO meta VALUES (0, ?, 0, 0)", (os.urandom(8).hex(),))
        database.execute("UPDATE meta SET format = ?", (FORMAT,))


def table_names() -> list[str]:
    statements = (statement for number in range(1, FORMAT + 1) for statement in _statements(number))
    return [found[1] for statement in statements if (found := re.match(r"CREATE TABLE (\w+)", statement))]


def _stored_format(database: Database) -> int:
    return int(database.query("SELECT format FROM meta")[0][0]) if database.has_table("meta") else 0


def _statements(number: int) -> list[str]:
    script = "\n".join(file.read_text("utf-8") for file in sorted((_FORMATS / str(number)).glob("*.sql")))
    return [statement.strip() for statement in re.sub("--.*", "", script).split(";") if statement.strip()]
