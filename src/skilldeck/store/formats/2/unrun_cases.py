"""Format 1 scored a case as failed where its skill was disabled or lacked a grant. That is no score, so it goes."""

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.store.database import Database

_CANDIDATES = "SELECT eval, model, position, data FROM eval_trials WHERE data LIKE ?"
_SCORE = "eval = ? AND model = ? AND skill = ? AND version = ?"
_ALL_CASES = "system_prompt"  # the id under which the score over all cases stands


def migrate(database: Database) -> None:
    for eval_id, model, position, data in database.query(_CANDIDATES, ('%"usable":false%',)):
        trial = msgspec.json.decode(data)
        unusable = [part["skill"] for part in trial["skills"] if part["expected"] and not part["usable"]]
        if trial["error"] or not unusable:
            continue
        if not trial["order"]:  # shuffled trials were never in a score
            _take_out_of_scores(database, eval_id, model, trial)
        trial |= {"error": f"{unusable[0]} was disabled, or needed a grant", "could_not_run": True, "faults": []}
        sql = "UPDATE eval_trials SET data = ? WHERE eval = ? AND model = ? AND position = ?"
        database.execute(sql, (to_json(trial), eval_id, model, position))
    database.execute("DELETE FROM eval_scores WHERE cases <= 0")


def _take_out_of_scores(database: Database, eval_id: str, model: str, trial: JsonObject) -> None:
    whole = {"skill": _ALL_CASES, "version": trial["prompt_version"], "marks": trial["marks"]}
    for part in (*trial["skills"], whole):
        database.execute(
            f"UPDATE eval_scores SET cases = cases - 1, passed = passed - ? WHERE {_SCORE}",
            (int(part["marks"]["passed"]), eval_id, model, part["skill"], part["version"]),
        )
