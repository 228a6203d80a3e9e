"""With learning on, a request that was answered helps to find the skills that answered it.

Anyone can see what search has learnt, by searching. So it never learns a number, a name or the value of an argument,
and any other word only once several users have used it, unless it is on the list of everyday words.
"""

import re
from collections.abc import Collection, Iterable
from functools import partial
from itertools import groupby

from skilldeck.core.data import to_json
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Run
from skilldeck.execution.apparent import all_values
from skilldeck.host.ports import Ports
from skilldeck.selection.related import related
from skilldeck.selection.words import CJK, character_pairs, word_stems, words
from skilldeck.store import learnt
from skilldeck.store.database import Database

USERS_OF_A_COMMON_WORD = 3

_LEARNED_CHARACTERS = 1000
_NAME = re.compile(r"(?<=[^.!?\s])\s+[A-Z]\w*")  # a capital letter, and not at the start of a sentence


async def learn_from(ports: Ports, run: Run) -> None:
    if not ports.settings.selection.learn or run.kind == "call" or run.status != "done":
        return
    skills = {call.skill for call in run.calls if call.ok and call.id and not KINDS[call.kind].internal}
    if skills:
        calls = [call for call in run.calls if not KINDS[call.kind].internal]
        values = [value for call in calls for value in all_values(to_json(call.arguments))[1:]]
        await ports.store.run(partial(learn, ports.store.database, run.id, run.user, run.request, values, skills))


def learn(
    database: Database, run_id: str, user: str | None, request: str, values: Iterable[str], skills: Collection[str]
) -> None:
    """A request with no user is the owner's own, and need not wait for other users."""
    candidates = [word for word in words(_NAME.sub(" ", request[:_LEARNED_CHARACTERS])) if word.isalpha()]
    given = {unit for value in values for word in words(value) for unit in _units(word)}
    allowed = {unit for word in candidates for unit in _units(word)} - given
    rare: set[str] = set()
    if user and (unlisted := {unit for unit in allowed if not related(unit)}):
        others = learnt.other_users_of(database, unlisted, user)
        rare = {unit for unit, count in others.items() if count < USERS_OF_A_COMMON_WORD}
        allowed -= {unit for unit, count in others.items() if count + 1 < USERS_OF_A_COMMON_WORD}
    text = " ".join(piece for word in candidates for piece in _allowed_pieces(word, allowed))
    learnt.learn(database, run_id, user or "", rare, text, skills)


def _units(word: str) -> list[str]:
    """What is counted: a word's stems, or where a script has no spaces, each pair of characters."""
    return character_pairs(word) if CJK.match(word) else list(word_stems(word))


def _allowed_pieces(word: str, allowed: set[str]) -> list[str]:
    if not CJK.match(word):
        return [word] if allowed.issuperset(_units(word)) else []
    stretches = [list(pairs) for is_allowed, pairs in groupby(_units(word), allowed.__contains__) if is_allowed]
    return [pairs[0][0] + "".join(pair[1] for pair in pairs) for pairs in stretches]
