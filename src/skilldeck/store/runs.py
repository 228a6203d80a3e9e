"""Reading runs and their journals. `claims.py` and `journal.py` write them."""

from typing import Any, NamedTuple, cast, get_args

import msgspec

from skilldeck.core.effects import RESULT_TYPES
from skilldeck.core.errors import NotFound
from skilldeck.core.messages import Usage
from skilldeck.core.question import Lapse
from skilldeck.core.run import Ending, RunHeading, RunSpec, Status
from skilldeck.core.translatable import tr
from skilldeck.store.database import Database, Row, Statement
from skilldeck.store.sealing import unseal
from skilldeck.store.signals import TEMPORAL_OWNER, stop_topic
from skilldeck.store.vault import Vault

UNFINISHED = "status IN ('running', 'paused')"
LISTED_COLUMNS = "COALESCE(heading, spec), status, owner, started, duration, usage, release_name"

_BY_ITS_USER, _BY_AN_OPERATOR = 1, 2  # values of `cancel_requested`
_STEP_COLUMNS = "key, kind, data, started, duration"


class StoredRun(NamedTuple):
    spec: RunSpec
    status: Status
    owner: str | None
    started: float
    duration: float
    usage: Usage
    ending: Ending | None = None
    claim: str | None = None  # the id of the claim on it, while it is running
    is_masked: bool = False  # it holds a secret whose key is lost, so a mask stands in its place
    release: str | None = None

    @property
    def is_over(self) -> bool:
        """Whether resuming it has nothing left to do."""
        has_lapsed = self.ending is not None and self.ending.stop_reason in get_args(Lapse)
        return self.status in ("done", "limit") or has_lapsed


class ListedRun(NamedTuple):
    """A run without its arguments and its output, either of which may be megabytes long."""

    spec: RunHeading
    status: Status
    owner: str | None
    started: float
    duration: float
    usage: Usage
    release: str | None = None


class Step(NamedTuple):
    key: str
    kind: str
    result: Any
    started: float
    duration: float
    is_masked: bool = False  # as in `StoredRun`


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._vault = database.vault

    def get(self, run_id: str, user: str | None = None) -> StoredRun:
        """With `user`, another user's run is as good as missing."""
        sql = (
            "SELECT spec, status, owner, started, duration, usage, ending, claims.id, release_name"
            " FROM runs LEFT JOIN claims ON claims.run = runs.id WHERE runs.id = ?"
        )
        rows = self._database.query(sql, (run_id,)) if run_id.isprintable() else []
        run = _stored_run(rows[0], self._vault) if rows else None
        if run is None or (user is not None and (run.spec.user or "") != user):
            raise NotFound(tr("There is no run {run_id!r}.", run_id=run_id), tr("`skilldeck runs` lists them."))
        return run

    def newest(
        self,
        limit: int,
        *,
        user: str | None = None,
        session: str | None = None,
        status: str | None = None,
        release: str | None = None,
        before: str | None = None,
    ) -> list[ListedRun]:
        conditions, values = run_conditions(user, session, status, release, before)
        sql = f"SELECT {LISTED_COLUMNS} FROM runs WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT ?"
        return [listed_run(row, self._vault) for row in self._database.query(sql, (*values, limit))]

    def newest_with_a_question(self, user: str | None) -> str | None:
        """Answered or not."""
        conditions = {} if user is None else {"user_id = ?": user}
        sql = f"SELECT MAX(run) FROM approvals JOIN runs ON runs.id = run WHERE {' AND '.join(conditions) or '1 = 1'}"
        [(run_id,)] = self._database.query(sql, tuple(conditions.values()))
        return cast(str | None, run_id)

    def is_driven(self, owner: str | None) -> bool:
        """Whether a run with this owner is in the hands of a living process."""
        return owner is not None and (owner == TEMPORAL_OWNER or self._database.is_alive(owner))

    def request_cancel(self, run_id: str, *, by_operator: bool = False) -> None:
        who = _BY_AN_OPERATOR if by_operator else _BY_ITS_USER
        sql = f"UPDATE runs SET cancel_requested = ? WHERE id = ? AND cancel_requested < ? AND {UNFINISHED}"
        self._database.batch([Statement(sql, (who, run_id, who))], announce=[stop_topic(run_id)])

    def cancelled_by_operator(self, run_id: str) -> bool:
        sql = "SELECT 1 FROM runs WHERE id = ? AND cancel_requested = ?"
        return bool(self._database.query(sql, (run_id, _BY_AN_OPERATOR)))

    def step(self, run_id: str, key: str) -> Step | None:
        rows = self._database.query(f"SELECT {_STEP_COLUMNS} FROM steps WHERE run = ? AND key = ?", (run_id, key))
        return _step(rows[0], self._vault) if rows else None

    def replies(self, run_id: str) -> list[Step]:
        sql = f"SELECT {_STEP_COLUMNS} FROM steps WHERE run = ? AND kind = 'model' ORDER BY seq"
        return [_step(row, self._vault) for row in self._database.query(sql, (run_id,))]

    def steps(self, run_id: str, skip: int = 0) -> list[Step]:
        sql = f"SELECT {_STEP_COLUMNS} FROM steps WHERE run = ? ORDER BY seq LIMIT ? OFFSET ?"
        return [_step(row, self._vault) for row in self._database.query(sql, (run_id, 2**62, skip))]


def run_conditions(
    user: str | None, session: str | None, status: str | None, release: str | None, before: str | None
) -> tuple[list[str], list[object]]:
    """For a list of runs, with their values."""
    filters = {"user_id = ?": user, "session_id = ?": session, "status = ?": status, "id < ?": before}
    filters["release_name = ?"] = release
    given = {condition: value for condition, value in filters.items() if value is not None}
    conditions = [*given, "appended_as IS NULL"]
    if status not in (None, "done"):
        conditions.append("status <> 'done'")  # spelt out, so that the partial index is used
    return conditions, list(given.values())


def _stored_run(row: Row, vault: Vault) -> StoredRun:
    spec, status, owner, started, duration, usage, ending, claim, release = row
    opened = unseal(spec, vault, RunSpec)
    return StoredRun(
        opened.value,
        status,
        owner,
        started,
        duration,
        msgspec.json.decode(usage, type=Usage),
        unseal(ending, vault, Ending).value if ending else None,
        claim,
        opened.is_masked,
        release,
    )


def listed_run(row: Row, vault: Vault) -> ListedRun:
    heading, status, owner, started, duration, usage, release = row
    spec = unseal(heading, vault, RunHeading).value
    return ListedRun(spec, status, owner, started, duration, msgspec.json.decode(usage, type=Usage), release)


def _step(row: Row, vault: Vault) -> Step:
    key, kind, data, started, duration = row
    opened = unseal(data, vault, RESULT_TYPES[kind])
    return Step(key, kind, opened.value, started, duration, opened.is_masked)
