"""Ids that hold a slash. It is sent as %2F, but many servers decode that before they choose an operation."""

import re
from collections import defaultdict
from collections.abc import Iterable

_PARAMETER = re.compile(r"\{[^{}]+\}")


class Routes:
    """All the operations of a description, as methods and paths."""

    def __init__(self, routes: Iterable[tuple[str, str]]) -> None:
        self._by_start: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
        for method, path in routes:
            segments = _segments(path)
            for length in range(len(segments)):
                self._by_start[method, *segments[:length]].append(segments)

    def lookalikes(self, method: str, path: str) -> tuple[str, ...]:
        """The paths of other operations that slashes in this one's arguments could spell."""
        own = _segments(path)
        variable = [at for at, segment in enumerate(own) if "{" in segment]
        start, end = own[: variable[0]], own[variable[-1] + 1 :]
        longer = (other for other in self._by_start[method, *start] if len(other) > len(own))
        alike = (other for other in longer if _fits(end, other[len(other) - len(end) :]))
        return tuple(sorted({"/" + "/".join(other) for other in alike}))


def spells_one_of(decoded_path: str, lookalikes: Iterable[str]) -> bool:
    segments = [segment.partition(";")[0] for segment in decoded_path.split("/") if segment]
    return any(_fits(segments, _segments(other)) for other in lookalikes)


def _segments(path: str) -> list[str]:
    return [segment for segment in _PARAMETER.sub("{}", path.partition("#")[0]).split("/") if segment]


def _fits(segments: list[str], template: list[str]) -> bool:
    if len(segments) != len(template):
        return False
    pairs = zip(segments, template, strict=True)
    return all("{" in wanted or given.lower() == wanted.lower() for given, wanted in pairs)
