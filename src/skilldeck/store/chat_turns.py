"""The messages that chat clients have sent, as digests, each with the run that served it."""

from collections.abc import Sequence
from typing import NamedTuple

from skilldeck.core.effects import Remember
from skilldeck.core.messages import Message
from skilldeck.store.database import Database, insert, placeholders
from skilldeck.store.departures import CALLER_LEFT
from skilldeck.store.sealing import unseal

_MOST_TURNS = 1000
_SELECT = f"""
    SELECT turn.id, turn.run, said, earlier, answer, turn.session_id, message_id,
        runs.status, runs.started + runs.duration, runs.cancel_requested = {CALLER_LEFT},
        EXISTS (SELECT 1 FROM writes WHERE writes.run = turn.run AND state IN ('started', 'unknown', 'passed')),
        NOT EXISTS (SELECT 1 FROM chat_turns later WHERE later.session_id = turn.session_id AND later.id > turn.id),
        EXISTS (SELECT 1 FROM updates WHERE updates.run = turn.run)
    FROM chat_turns turn LEFT JOIN runs ON runs.id = turn.run
"""


class ChatTurn(NamedTuple):
    id: str  # later turns have greater ones
    run: str
    said: str
    earlier: str
    answer: str
    session: str
    message_id: str
    status: str | None  # None while the run has not begun
    ended: float | None
    caller_left: bool | None
    in_doubt: bool  # it made a write whose outcome is unknown
    is_last: bool  # in its session
    went_on: bool  # its run waited for a person, and went on with no client there to hear of it


class ChatTurns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def saying(self, speaker: str, messages: Sequence[str]) -> list[ChatTurn]:
        """Newest first."""
        sql = f"{_SELECT} WHERE speaker = ? AND said IN ({placeholders(messages)}) ORDER BY turn.id DESC LIMIT ?"
        return [ChatTurn(*row) for row in self._database.query(sql, (speaker, *messages, _MOST_TURNS))]

    def messages_of(self, run_ids: Sequence[str]) -> dict[str, tuple[Message, ...]]:
        """What each run's model read and wrote, calls and results included."""
        if not run_ids:
            return {}
        rows = self._database.query(f"SELECT run, data FROM exchanges WHERE run IN ({placeholders(run_ids)})", run_ids)
        vault = self._database.vault
        return {run: unseal(data, vault, Remember).value.conversation.messages for run, data in rows}

    def add(self, run_id: str, speaker: str, said: str, earlier: str, session: str, message_id: str) -> None:
        row = {
            "id": run_id,
            "run": run_id,
            "speaker": speaker,
            "said": said,
            "earlier": earlier,
            "answer": "",
            "session_id": session,
            "message_id": message_id,
        }
        statement = insert("chat_turns", row, "DO NOTHING")
        self._database.execute(statement.sql, statement.parameters)

    def note_answer(self, run_id: str, answer: str) -> None:
        latest = "SELECT MAX(id) FROM chat_turns WHERE run = ?"
        self._database.execute(f"UPDATE chat_turns SET answer = ? WHERE id = ({latest})", (answer, run_id))

    def pass_to(self, turn_id: str, run_id: str) -> None:
        """For an answer to that run's question. If it is regenerated, the writes of that run count as its own."""
        asked_in = "COALESCE((SELECT MIN(message_id) FROM chat_turns WHERE run = ?), message_id)"
        sql = f"UPDATE chat_turns SET run = ?, message_id = {asked_in} WHERE id = ?"
        self._database.execute(sql, (run_id, run_id, turn_id))

    def remove(self, run_id: str) -> None:
        self._database.execute("DELETE FROM chat_turns WHERE id = ?", (run_id,))
