"""Noticing a model that makes one call for ever."""

from collections.abc import Sequence

from skilldeck.core.errors import Failure
from skilldeck.core.messages import ToolCall, ToolResult
from skilldeck.core.translatable import tr

_ALLOWED = 3
_WARNING = Failure(
    "repeated",
    tr(
        "You have made this exact call {allowed} times in a row with the same result, so it was not run again.",
        allowed=_ALLOWED,
    ),
    tr("Use the result that you have, try something else, or answer the user."),
)


class Repeats:
    """Counts turns in a row with the same call and the same result. Polling something that changes is fine."""

    def __init__(self) -> None:
        self._streaks: dict[tuple[str, str], tuple[int, str]] = {}

    def warning(self, call: ToolCall) -> Failure | None:
        return _WARNING if self._streak(call) >= _ALLOWED else None

    def ignores_warning(self, calls: Sequence[ToolCall]) -> bool:
        return bool(calls) and all(self._streak(call) > _ALLOWED for call in calls)

    def note(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        streaks = {}
        for call, result in zip(calls, results, strict=True):
            count, previous = self._streaks.get((call.name, call.arguments), (0, ""))
            unchanged = count >= _ALLOWED or result.content == previous
            streaks[call.name, call.arguments] = (count + 1 if unchanged else 1, result.content)
        self._streaks = streaks

    def _streak(self, call: ToolCall) -> int:
        return self._streaks.get((call.name, call.arguments), (0, ""))[0]
