"""One run's journal, sorted into what can be the source of a value. It grows with the journal."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from skilldeck.core.effects import Outcome, Prepared
from skilldeck.core.evidence import ValueOrigin
from skilldeck.core.kind_table import KINDS
from skilldeck.engine import keys
from skilldeck.evidence.strangers import UntrustedText
from skilldeck.evidence.text import Text
from skilldeck.store.runs import Step


@dataclass
class EndedCall:
    prepared: Prepared
    outcome: Outcome

    @cached_property
    def arguments(self) -> Text:
        return Text.of_value(self.prepared.arguments)

    @cached_property
    def result(self) -> Text:
        """Empty for an error, which may quote a value that was made up."""
        return Text() if self.outcome.failure else Text.of_value(self.outcome.value)


class CallIndex:
    def __init__(self, run_id: str, steps: Iterable[Step] = ()) -> None:
        self.trusted: list[EndedCall] = []  # whose result is neither a model's words nor another result passed on
        self.untrusted: list[UntrustedText] = []
        self.replies: list[Step] = []  # of the models that its skills asked
        self.answers: list[Any] = []  # of its user, to a skill's question
        self.seen: set[str] = set()
        self._run_id = run_id
        self._prepared: dict[str, Prepared] = {}
        self._marked: set[str] = set()
        self.add(steps)

    def add(self, steps: Iterable[Step]) -> None:
        """In the journal's order. One that it has already is passed over."""
        for step in steps:
            if step.key not in self.seen:
                self.seen.add(step.key)
                self._add(step)

    def _add(self, step: Step) -> None:
        key, result = keys.parent(step.key), step.result
        if step.kind == "prepare":
            self._prepared[key] = result
            if result.untrusted:
                self._marked.add(key)
        elif step.kind == "model" and not keys.is_own_turn(step.key):
            self.replies.append(step)
        elif step.kind == "approve" and result.answer is not None:
            self.answers.append(result.answer)
        elif step.kind in ("invoke", "conclude") and result.is_final:
            self._add_ending(key, self._prepared[key], result)

    def _add_ending(self, key: str, call: Prepared, outcome: Outcome) -> None:
        kind = KINDS[call.kind]
        if self._marked and not self._marked.isdisjoint([key, *keys.ancestors(key)]):
            failure = outcome.failure
            text = Text([failure.message, failure.hint, failure.detail]) if failure else Text.of_value(outcome.value)
            self.untrusted.append(UntrustedText(ValueOrigin("", "", "result", call.skill, self._run_id, key), text))
        elif not kind.interpreted and not kind.internal:
            self.trusted.append(EndedCall(call, outcome))
