"""Which recorded runs to replay, grouped into their conversations."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from skilldeck.store.runs import ListedRun, Runs

_PAGE = 500


class Chosen(NamedTuple):
    conversations: list[list[str]]  # the ids of each one's runs. Both lists are oldest first
    more: bool = False  # the limit left some out


def named_runs(runs: Runs, ids: Sequence[str], user: str | None) -> Chosen:
    """Raises `NotFound`."""
    by_scope: dict[str, list[str]] = {}
    for run_id in dict.fromkeys(ids):
        by_scope.setdefault(runs.get(run_id, user).spec.scope, []).append(run_id)
    return Chosen(_oldest_first(by_scope.values()))


def recent_runs(runs: Runs, limit: int | None, since: float | None, user: str | None, session: str | None) -> Chosen:
    """All the runs back to `since`, or as far as they belong to `limit` conversations."""
    by_scope: dict[str, list[str]] = {}
    for run in _newest_first(runs, user, session):
        if since is not None and run.started < since:
            break
        if run.status == "running" or run.spec.kind == "message":
            continue
        if len(by_scope) == limit and run.spec.scope not in by_scope:
            return Chosen(_oldest_first(by_scope.values()), more=True)
        by_scope.setdefault(run.spec.scope, []).append(run.spec.id)
    return Chosen(_oldest_first(by_scope.values()))


def _newest_first(runs: Runs, user: str | None, session: str | None) -> Iterator[ListedRun]:
    before = None
    while page := runs.newest(_PAGE, user=user, session=session, before=before):
        yield from page
        before = page[-1].spec.id


def _oldest_first(conversations: Iterable[list[str]]) -> list[list[str]]:
    return sorted(map(sorted, conversations))  # an id begins with its time
