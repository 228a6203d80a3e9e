"""The ledger behind "never a write twice": a write is entered before it starts, and its outcome when that is known.

These are statements for a run's journal to send, so that each is checked against the run's claim.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from skilldeck.core.data import JsonObject, digest
from skilldeck.engine import keys
from skilldeck.store.database import Row, Statement, insert

State = Literal[
    "started",  # it runs, or ran in a process that has died or lost its run
    "open",  # a preset or workflow that has begun; its steps have entries of their own
    "made",
    "unknown",
    "passed",  # unknown, and a person let a request go on; an equal call for that request still asks
    "withheld",  # unknown, and a person chose not to repeat it; that request may not try again
    "settled",  # nothing happened, or a person let an equal call take its place
]
IN_DOUBT = ("started", "unknown", "passed")

_UNSETTLED = "state IN ('started', 'open', 'unknown', 'passed', 'withheld')"  # spelt as in the partial index
# Whether a step of the preset or workflow in the row `writes` has done anything.
_STEPS_BEGUN = """EXISTS (
    SELECT 1 FROM writes AS step
    WHERE step.run = writes.run AND step.origin = writes.origin AND step.key <> writes.key AND step.state <> 'settled'
)"""
_SELECT = f"""
    SELECT writes.run, key, fingerprint, state, request, origin, claim, writes.owner,
        runs.status, runs.owner, claims.id, claims.queue, CASE WHEN state = 'open' THEN {_STEPS_BEGUN} ELSE 1 = 0 END
    FROM writes LEFT JOIN runs ON runs.id = writes.run LEFT JOIN claims ON claims.run = writes.run
"""
# Only the latest are looked at, so that a write costs the same however long its conversation is.
_MADE_SINCE = f"""{_SELECT}
    WHERE writes.seq IN (SELECT seq FROM writes WHERE {{column}} = ? AND state = 'made' ORDER BY seq DESC LIMIT 20)
        AND writes.run <> ?
        AND (SELECT seq FROM steps WHERE steps.run = writes.run AND steps.key = writes.key)
            > (SELECT MIN(seq) FROM steps WHERE steps.run = ? AND steps.key IN (?, ?, ?))
"""
_LATEST_MADE = "SELECT seq FROM writes WHERE fingerprint = ? AND state = 'made' ORDER BY seq DESC LIMIT 1"
# It leaves out the write's own entry, so that a batch which enters it can be sent again.
_LATEST = """
    SELECT COALESCE(
        (SELECT seq FROM writes WHERE fingerprint = ? AND NOT (run = ? AND key = ?) ORDER BY seq DESC LIMIT 1), 0
    )
"""


class Write(NamedTuple):
    """One that is about to be made."""

    run: str
    key: str  # of the step that will hold its outcome
    subject: str  # equal for all calls of one skill in one conversation
    fingerprint: str  # equal for those of them that have equal values
    request: str  # equal for all writes that serve one message of the user
    origin: str  # equal for all steps of one call to a workflow

    @property
    def name(self) -> str:
        return _name(self.run, self.key)


class Entry(NamedTuple):
    """One that is in the ledger, with the present state of its run."""

    run: str
    key: str
    fingerprint: str
    state: State
    request: str
    origin: str
    claim: str  # under which it began
    owner: str  # the process that began it
    run_status: str | None
    run_owner: str | None
    run_claim: str | None
    run_queue: str | None
    steps_begun: bool  # of an open one

    @property
    def name(self) -> str:
        return _name(self.run, self.key)


class Findings(NamedTuple):
    entries: dict[str, Entry]  # by name
    latest: int  # the newest equal write, so that one which comes after this look is noticed


def subject(scope: str, skill_id: str) -> str:
    return digest([scope, skill_id])


def fingerprint(scope: str, skill_id: str, values: JsonObject) -> str:
    return digest([scope, skill_id, values])


def format_1_fingerprint(scope: str, skill_id: str, arguments: JsonObject) -> str:
    """That of an entry whose run was pruned before format 2, which left nothing to work out a new one from."""
    return digest([scope, skill_id, _with_whole_numbers(arguments)])


def request_and_origin(message_id: str, run_id: str, key: str) -> tuple[str, str]:
    """Those of the step at `key`. A workflow's step that pursues a goal is a request of its own."""
    conversation = keys.conversation_of(key)
    request = _name(run_id, conversation) if conversation else message_id
    return request, _name(run_id, keys.origin(key))


def place_of(name: str) -> tuple[str, str]:
    """The run and the key of an entry."""
    run, _, key = name.partition("/")
    return run, key


def look_up(write: Write, names: Sequence[str], *, with_made: bool) -> list[Statement]:
    """All that bears on a write. `with_made` adds an equal one made for the same request, and those that other
    runs have made since this one took its first step.
    """
    statements = [
        Statement(_LATEST, (write.fingerprint, write.run, write.key)),
        # An entry with no subject is one whose run was pruned before the ledger kept subjects.
        Statement(f"{_SELECT} WHERE subject IN (?, '') AND {_UNSETTLED}", (write.subject,)),
        *(Statement(f"{_SELECT} WHERE writes.run = ? AND key = ?", place_of(name)) for name in (write.name, *names)),
    ]
    if with_made:
        sql = f"{_SELECT} WHERE request = ? AND fingerprint = ? AND state = 'made' AND origin <> ? LIMIT 1"
        statements.append(Statement(sql, (write.request, write.fingerprint, write.origin)))
        for column, value in (("subject", write.subject), ("fingerprint", write.fingerprint)):
            parameters = (value, write.run, write.run, *keys.FIRST_STEPS)
            statements.append(Statement(_MADE_SINCE.format(column=column), parameters))
        # A run that died before its first step has a late one. Run ids sort by time.
        later = f"{_SELECT} WHERE writes.seq = ({_LATEST_MADE}) AND writes.run > ?"
        statements.append(Statement(later, (write.fingerprint, write.run)))
    return statements


def findings(results: Sequence[list[Row]]) -> Findings:
    """From the results of `look_up`."""
    [(latest,)], *found = results
    entries = [Entry(*row) for rows in found for row in rows]
    return Findings({entry.name: entry for entry in entries}, latest)


def enter(write: Write, state: State, claim: str, owner: str, latest: int) -> list[Statement]:
    """The batch is `Unmet` if an equal write was entered after `latest`."""
    row = {**write._asdict(), "state": state, "claim": claim, "owner": owner}
    return [
        Statement(f"SELECT 1 WHERE ({_LATEST}) = ?", (write.fingerprint, write.run, write.key, latest), required=True),
        insert("writes", row, "DO NOTHING"),
    ]


def end(run: str, key: str, state: State) -> Statement:
    """An entry that someone has meanwhile found in doubt stays so, until a person has spoken."""
    return Statement("UPDATE writes SET state = ? WHERE run = ? AND key = ? AND state = 'started'", (state, run, key))


def close(run: str, key: str, *, failed: bool) -> Statement:
    """For a preset or workflow. One that has failed half done is in doubt, until it is resumed or a person speaks."""
    state = f"CASE WHEN {_STEPS_BEGUN} THEN 'unknown' ELSE 'settled' END" if failed else "'made'"
    return Statement(f"UPDATE writes SET state = {state} WHERE run = ? AND key = ?", (run, key))


def decide(name: str, state: State, request: str) -> Statement:
    """Put down a person's word on a write in doubt, as given for `request`. That of a workflow covers its steps."""
    run, key = place_of(name)
    call = keys.parent(key)
    column, value = ("origin", _name(run, call)) if key == keys.conclude(call) else ("key", key)
    sql = f"UPDATE writes SET state = ?, request = ? WHERE run = ? AND {column} = ? AND state IN (?, ?, ?, ?)"
    return Statement(sql, (state, request, run, value, "open", *IN_DOUBT))


def _with_whole_numbers(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_whole_numbers(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value


def _name(run: str, key: str) -> str:
    return f"{run}/{key}"
