"""What a replay found. All of its text and values are masked."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from skilldeck.core.messages import Usage
from skilldeck.core.run import View

# "data": a rule's function is unchanged, and decides otherwise now. "results": the model reads a result otherwise.
DifferenceKind = Literal["hand", "calls", "arguments", "rules", "data", "results", "answer"]
# "skipped": its conversation had left the record before. "error": it could not be played, which says nothing.
ReplayStatus = Literal["same", "changed", "left", "skipped", "error"]


class Difference(View, frozen=True, kw_only=True):
    kind: DifferenceKind
    skill: str = ""
    summary: str  # it holds no value, so equal differences of many runs can be counted
    before: Any = None
    after: Any = None
    minor: bool = False  # nothing that the run did depends on it


class ReplayedRun(View, frozen=True, kw_only=True):
    """One message of a conversation."""

    run: str
    user: str | None
    session: str | None
    request: str
    status: ReplayStatus
    reason: str = ""  # why it left its record, was skipped or could not be replayed
    differences: list[Difference] = []
    tokens_before: Usage = Usage()
    tokens_after: Usage = Usage()

    @property
    def matters(self) -> bool:
        return self.status == "left" or any(not difference.minor for difference in self.differences)


class VersionChange(View, frozen=True, kw_only=True):
    skill: str
    before: str
    after: str


class ReplayReport(View, frozen=True, kw_only=True):
    """The tokens are those of the runs that were played to their end. With no model, `tokens_after` is an estimate."""

    model: str | None  # None: the recorded replies were used
    conversations: int
    changed: int  # conversations with any difference, or that left their record
    left: int
    more: bool  # the limit left older conversations out
    differences: dict[str, int]  # by kind: the runs that have one
    versions: list[VersionChange]
    tokens_before: Usage
    tokens_after: Usage
    runs: list[ReplayedRun]

    def __repr__(self) -> str:
        return f"ReplayReport(conversations={self.conversations}, changed={self.changed}, left={self.left})"


def replay_report(
    conversations: Sequence[Sequence[ReplayedRun]], versions: list[VersionChange], model: str | None, *, more: bool
) -> ReplayReport:
    runs = [run for conversation in conversations for run in conversation]
    statuses = [{run.status for run in conversation} for conversation in conversations]
    whole = [run for run in runs if run.status in ("same", "changed")]
    return ReplayReport(
        model=model,
        conversations=len(conversations),
        changed=sum("changed" in each or "left" in each for each in statuses),
        left=sum("left" in each for each in statuses),
        more=more,
        differences=dict(Counter(kind for run in runs for kind in sorted({each.kind for each in run.differences}))),
        versions=versions,
        tokens_before=sum((run.tokens_before for run in whole), Usage()),
        tokens_after=sum((run.tokens_after for run in whole), Usage()),
        runs=runs,
    )
