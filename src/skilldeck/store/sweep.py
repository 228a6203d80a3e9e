"""Encrypting what was stored before it was known to be a secret, such as the words in which a user gave a password."""

import logging
from collections.abc import Collection, Iterator, Sequence

import msgspec

from skilldeck.core.effects import Prepared
from skilldeck.core.masking import Mask, spellings_of
from skilldeck.core.run import Ending, RunSpec
from skilldeck.engine import keys
from skilldeck.store import run_terms
from skilldeck.store.contents import cells_of
from skilldeck.store.database import Database, Statement
from skilldeck.store.learnt import reset_search
from skilldeck.store.sealing import seal_again, text_of, unseal
from skilldeck.store.secrets import Secrets
from skilldeck.store.vault import HOW_TO_SET, key_id_of

_LATEST_RUNS = 10  # of a session. Older ones are found by their exchanges, which direct calls do not have.
_log = logging.getLogger("skilldeck")

_WITH_FINGERPRINTS = ("writes", "approvals")  # which are digests of a call's arguments
_RUN_DIGESTS = (("idempotency", "request"), ("uncollected", "fingerprint"))  # of a whole request


class Sweep:
    """For the `new` secrets of one session, whose whole `mask` holds them too. It only reads the store."""

    def __init__(self, database: Database, mask: Mask, new: Collection[str]) -> None:
        self._database = database
        self._vault = database.vault
        self._mask = mask
        # Within a record's JSON, each spelling is escaped once more.
        self._sought = Mask(spelling for secret in new for spelling in spellings_of(secret))

    def runs_around(self, spec: RunSpec) -> list[str]:
        """The runs that may hold one of the secrets. The work does not grow with the length of the session."""
        if spec.session is None:
            return [spec.id]
        sql = "SELECT id FROM runs WHERE session_id = ? AND user_id = ? ORDER BY id DESC LIMIT ?"
        latest = [run for (run,) in self._database.query(sql, (spec.session, spec.user or "", _LATEST_RUNS))]
        recalled = "(SELECT first_recalled FROM exchanges WHERE scope = ? ORDER BY seq DESC LIMIT 1)"
        in_view = f"SELECT run, data FROM exchanges WHERE scope = ? AND seq >= {recalled}"
        said_in = self._holding(in_view, spec.scope, spec.scope)
        if said_in:  # perhaps by way of a summary, which stands for older ones
            said_in = self._holding("SELECT run, data FROM exchanges WHERE scope = ?", spec.scope)
        return list(dict.fromkeys([spec.id, *latest, *said_in]))

    def statements(self, runs: Sequence[str]) -> Iterator[Statement]:
        for cell in cells_of(self._database, runs):
            if not self._holds(cell.stored):
                continue
            value = unseal(cell.stored, self._vault, cell.record_type).value
            again = seal_again(cell.stored, value, self._mask, self._vault)
            if again == cell.stored:
                continue
            yield cell.replacement(again)
            if isinstance(value, RunSpec | Ending):
                yield from run_terms.without_secrets(self._database, cell.run, self._mask)
            if isinstance(value, RunSpec):
                yield from self._clearing_request(cell.run)
            elif cell.column.table == "steps" and isinstance(value, Prepared):
                yield from self._concealing_call(cell.run, keys.parent(cell.place), value)

    def _holding(self, sql: str, *parameters: str) -> list[str]:
        return [run for run, stored in self._database.query(sql, parameters) if self._holds(stored)]

    def _holds(self, stored: str) -> bool:
        """Looked for here and not in SQL, since a database may log its statements."""
        return self._sought.finds(text_of(stored, self._vault)[0])

    def _clearing_request(self, run: str) -> Iterator[Statement]:
        for table, column in _RUN_DIGESTS:
            for (plain,) in self._database.query(f"SELECT {column} FROM {table} WHERE run = ?", (run,)):
                yield self._concealing(table, column, run, plain)
        learnt = self._database.query("SELECT request FROM hints WHERE run = ?", (run,))
        if any(self._sought.finds(request) for (request,) in learnt):
            yield Statement("DELETE FROM hints WHERE run = ?", (run,))
            yield reset_search()

    def _concealing_call(self, run: str, call_key: str, call: Prepared) -> Iterator[Statement]:
        if self._mask(call.arguments) == call.arguments:
            return
        for table in _WITH_FINGERPRINTS:
            for key, plain in self._database.query(f"SELECT key, fingerprint FROM {table} WHERE run = ?", (run,)):
                if keys.parent(key) == call_key:
                    yield self._concealing(table, "fingerprint", run, plain)

    def _concealing(self, table: str, column: str, run: str, plain: str) -> Statement:
        sql = f"UPDATE {table} SET {column} = ? WHERE run = ? AND {column} = ?"
        return Statement(sql, (self._vault.conceal(plain), run, plain))


def check_stored_secrets(database: Database) -> None:
    """On opening a store: encrypt the secrets that format 1 left plain, and say so if their key is not here."""
    oldest = database.query("SELECT digest FROM secrets ORDER BY seq LIMIT 1")
    if not oldest:
        return
    [(digest,)], vault = oldest, database.vault
    if key_id_of(digest):
        if not vault.has_key_of(digest):
            lost = "The key of this store's secrets is missing or wrong, so they cannot be read. All else can."
            _log.warning("%s %s", lost, vault.how_to_restore)
    elif vault.can_encrypt:
        _encrypt_plain_secrets(database)
    else:
        _log.warning("This store contains secrets as plain text, and has no key to encrypt them with. %s", HOW_TO_SET)


def _encrypt_plain_secrets(database: Database) -> None:
    """Session by session. The oldest secret goes last, so that the work is taken up again if it is cut short."""
    secrets = Secrets(database)
    for (scope,) in database.query("SELECT scope FROM secrets GROUP BY scope ORDER BY MIN(seq) DESC"):
        with database.transaction(exclusive=True):
            mask = secrets.read(scope).mask
            statements = list(Sweep(database, mask, list(mask)).statements(_all_runs(database, scope)))
            for seq, digest, data in database.query("SELECT seq, digest, data FROM secrets WHERE scope = ?", (scope,)):
                if not key_id_of(digest):
                    columns = secrets.columns(scope, msgspec.json.decode(data))
                    sql = "UPDATE secrets SET digest = ?, data = ? WHERE seq = ?"
                    statements.append(Statement(sql, (columns["digest"], columns["data"], seq)))
            for statement in statements:
                database.execute(statement.sql, statement.parameters)
    database.erase_remains(thoroughly=True)


def _all_runs(database: Database, scope: str) -> list[str]:
    sql = """
        WITH known AS (SELECT run FROM secrets WHERE scope = ? UNION SELECT run FROM exchanges WHERE scope = ?)
        SELECT run FROM known UNION SELECT id FROM runs
        WHERE (session_id, user_id) IN (SELECT session_id, user_id FROM runs JOIN known ON known.run = runs.id)
    """
    return [run for (run,) in database.query(sql, (scope, scope))]
