"""A journal, read as what the model said and what came of each call."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from skilldeck.core.effects import Decision, Outcome, Prepared, Recollection, Shown
from skilldeck.core.kind_table import KINDS
from skilldeck.core.messages import Reply
from skilldeck.core.rules import Amendment
from skilldeck.core.run import Ending
from skilldeck.core.selection import Hand
from skilldeck.engine import keys
from skilldeck.store.runs import Step


@dataclass(slots=True, eq=False)
class RecordedCall:
    key: str
    prepared: Prepared
    run_steps: Mapping[str, Step]  # all those of its run
    steps: list[Step] = field(default_factory=list)  # its own, after its preparation

    def step(self, key: str) -> Step | None:
        return self.run_steps.get(key)

    @property
    def outcome(self) -> Outcome | None:
        """None while it waits, and where the run was stopped before it ended."""
        if self.prepared.refusal:
            return Outcome(failure=self.prepared.refusal)
        outcomes = (step.result for step in reversed(self.steps) if isinstance(step.result, Outcome))
        return next((outcome for outcome in outcomes if outcome.is_final), None)

    @property
    def was_denied(self) -> bool:
        return any(isinstance(step.result, Decision) and not step.result.approved for step in self.steps)

    @property
    def amended(self) -> Amendment | None:
        decisions = (step.result for step in self.steps if isinstance(step.result, Decision))
        return next((decision.amended for decision in decisions if decision.amended), None)

    @property
    def waits(self) -> bool:
        """For the user's yes or an approval, which were never given or refused."""
        needed = {keys.confirm(self.key): self.prepared.confirm, keys.approve(self.key): self.prepared.approval}
        needed[keys.confirm_amended(self.key)] = self.prepared.confirm and self.amended is not None
        return any(is_needed and key not in self.run_steps for key, is_needed in needed.items())

    @property
    def is_composite(self) -> bool:
        return KINDS[self.prepared.kind].composite

    @property
    def is_internal(self) -> bool:
        return KINDS[self.prepared.kind].internal

    @property
    def shown(self) -> Shown | None:
        return next((step.result for step in self.steps if step.kind == "shorten"), None)


class Recording:
    """Of one run: the recorded one, or the one that is played."""

    def __init__(self, steps: Iterable[Step], ending: Ending, *, has_answer: bool) -> None:
        self.ending = ending
        self.has_answer = has_answer  # its output is a model's, and not that of a call
        self.steps = {step.key: step for step in steps}
        calls: dict[str, RecordedCall] = {}
        for step in self.steps.values():
            call_key = keys.parent(step.key)
            if step.kind == "prepare":
                calls[call_key] = RecordedCall(call_key, step.result, self.steps)
            elif call_key in calls:
                calls[call_key].steps.append(step)
        self.calls = {key: calls[key] for key in keys.in_call_order(calls)}

    @property
    def is_whole(self) -> bool:
        """False if it waits, or was stopped from outside."""
        ending = self.ending
        return ending.status in ("done", "failed", "limit") and ending.stop_reason not in ("time", "interrupted")

    @property
    def earlier(self) -> Recollection | None:
        step = self.steps.get(keys.RECALL)
        return step.result if step else None

    @property
    def hand(self) -> Hand | None:
        """As it was dealt."""
        step = self.steps.get(keys.SELECT)
        return step.result if step else None

    @property
    def dealt(self) -> list[str]:
        return [dealt.skill for dealt in self.hand.skills] if self.hand else []

    @property
    def additions(self) -> list[Hand]:
        return [step.result for key, step in self.steps.items() if step.kind == "grow" and keys.is_own_growth(key)]

    @property
    def offered(self) -> dict[str, str]:
        """The versions of the skills that were dealt, or joined the hand later."""
        hands = [self.hand, *self.additions] if self.hand else []
        return {dealt.skill: dealt.version for hand in hands for dealt in hand.skills}

    @property
    def replies(self) -> list[Reply]:
        """Of the run's own model."""
        turns = (step.result for key, step in self.steps.items() if step.kind == "model" and keys.is_own_turn(key))
        return [reply for reply in turns if not reply.failure and not reply.handed_off]
