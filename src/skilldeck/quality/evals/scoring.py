"""Judging the calls that a model made against those that a case expects."""

from collections.abc import Callable, Sequence
from functools import cache

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.run import View
from skilldeck.core.text import clip
from skilldeck.quality.evals.case import Case, Expected
from skilldeck.quality.evals.matching import pair_off, wrong_arguments


class TriedCall(View, frozen=True, kw_only=True):
    """A call that the model made, as repair and validation left it."""

    skill: str
    version: str  # empty where there is no such skill
    arguments: JsonObject
    repairs: list[str]
    unsourced: list[str]  # the arguments whose values are in neither the conversation nor the defaults
    refusal: str | None


class Marks(View, frozen=True, kw_only=True):
    """None where the question does not arise."""

    passed: bool
    in_hand: bool | None
    chosen: bool | None
    arguments: bool | None
    invented: bool | None
    abstained: bool | None
    recovered: bool | None


class Comparison:
    """Of a whole case, or with `only`, of one skill's part in it."""

    def __init__(
        self, case: Case, attempts: Sequence[TriedCall], schema_of: Callable[[TriedCall], JsonObject], only: str = ""
    ) -> None:
        self._schema_of = schema_of
        self._expected = [call for call in case.calls if only in ("", call.skill)]
        self._attempts = [attempt for attempt in attempts if only in ("", attempt.skill)]
        self._allowed = {call.skill for call in self._expected}
        self.required = [skill for skill in case.required if only in ("", skill)]
        self.called = list(dict.fromkeys(attempt.skill for attempt in self._attempts))
        self.strays = [skill for skill in self.called if skill not in self._allowed]

        accepted = [attempt for attempt in self._attempts if attempt.refusal is None]
        order = sorted(range(len(self._expected)), key=lambda at: self._expected[at].optional)
        pairs = pair_off(order, len(accepted), cache(lambda want, at: self._fits(self._expected[want], accepted[at])))
        self.extra = [attempt for at, attempt in enumerate(accepted) if at not in pairs]
        self.missing = [c for at, c in enumerate(self._expected) if at not in pairs.values() and not c.optional]
        # Where nothing should be called, it is no merit that validation stopped the call.
        self.lost = bool(self.extra or (self.strays and not case.required))

    def _fits(self, expected: Expected, attempt: TriedCall) -> bool:
        return expected.skill == attempt.skill and not self._wrong(expected, attempt)

    def marks(self, hand: Sequence[str], *, stumbled: bool, gave_up: bool) -> Marks:
        """`stumbled`: the model was told of an error. `gave_up`: it was still failing when its turns ran out."""
        passed = not (self.lost or self.missing or gave_up)
        chosen = set(self.required) <= set(self.called) and all(extra.skill in self._allowed for extra in self.extra)
        checks_arguments = any(call.arguments is not None for call in self._expected)
        inventions = [found for attempt in self._attempts if (found := self._invents(attempt)) is not None]
        return Marks(
            passed=passed,
            in_hand=set(self.required) <= set(hand) if self.required else None,
            chosen=chosen if self.required else None,
            arguments=not (self.extra or self.missing) if self.required and chosen and checks_arguments else None,
            invented=any(inventions) if inventions else None,
            abstained=None if self.required else passed,
            recovered=passed if stumbled and self.required else None,
        )

    def faults(self) -> list[str]:
        """What went wrong, in words."""
        strays = [skill for skill in self.strays if not self.required or any(e.skill == skill for e in self.extra)]
        faults = [f"called {skill}, which was not expected" for skill in strays]
        extra = [attempt for attempt in self.extra if attempt.skill in self._allowed]
        for expected in self.missing:
            refused = [each.refusal for each in self._attempts if each.skill == expected.skill and each.refusal]
            if rivals := [attempt for attempt in extra if attempt.skill == expected.skill]:
                extra.remove(nearest := min(rivals, key=lambda rival: len(self._wrong(expected, rival))))
                faults += [_difference(name, expected, nearest) for name in self._wrong(expected, nearest)]
            elif refused:
                faults.append(f"{expected.skill} was refused: {clip(refused[-1], 300)}")
            else:
                faults.append(f"did not call {expected.skill}{' again' if expected.skill in self.called else ''}")
        return [*faults, *(f"called {attempt.skill} once too often" for attempt in extra)]

    def _wrong(self, expected: Expected, attempt: TriedCall) -> list[str]:
        return wrong_arguments(expected.arguments, attempt.arguments, self._schema_of(attempt))

    def _invents(self, attempt: TriedCall) -> bool | None:
        """A value from nowhere is fine where the case accepts it: "三天后" rightly becomes 3."""
        candidates = [call for call in self._expected if call.skill == attempt.skill]
        if not attempt.version or any(call.arguments is None for call in candidates):
            return None
        return bool(set(attempt.unsourced).intersection(*(self._wrong(call, attempt) for call in candidates)))


def _difference(name: str, expected: Expected, attempt: TriedCall) -> str:
    def shown(arguments: JsonObject) -> str:
        return to_json(arguments[name]) if name in arguments else "nothing"

    return f"{attempt.skill}.{name}: expected {shown(expected.arguments or {})}, got {shown(attempt.arguments)}"
