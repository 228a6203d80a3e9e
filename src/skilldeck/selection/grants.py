"""Noticing that the skill for a request is hidden for want of a permission."""

import shlex
from functools import lru_cache

from skilldeck.core.translatable import tr
from skilldeck.selection.builder import CallerSkills
from skilldeck.selection.index import Index
from skilldeck.selection.match import best_of

CONSIDERED = 5


def missing_grants(request: str, skills: CallerSkills, index: Index) -> tuple[str, ...]:
    locked = skills.locked
    matches = index.search(request, CONSIDERED, _with_locked(skills.usable, frozenset(locked)))
    best = best_of(matches)
    wanted = next((match for match in best if match.skill in locked and match.firm), None)
    if wanted is None:
        return ()
    # A usable skill that scores as well is a substitute, unless it answers other words of the request.
    rivals = [match.terms for match in best if match.skill not in locked]
    if rivals and len(wanted.telling.difference(*rivals)) < 2:
        return ()
    flags = " ".join(f"--grant {shlex.quote(grant)}" for grant in locked[wanted.skill])
    return (
        tr(
            "{skill} fits this request, but was not offered because a permission is missing. Add {flags}.",
            skill=wanted.skill,
            flags=flags,
        ),
    )


@lru_cache(maxsize=16)
def _with_locked(usable: frozenset[str], locked: frozenset[str]) -> frozenset[str]:
    return usable | locked
