"""Judging the calls that a model made against those that a case expects."""

from collections.abc import Callable, Sequence
from functools import cache

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.run import View
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.quality.evals.case import Case, Expected, Wanted
from skilldeck.quality.evals.matching import pair_off, wrong_arguments


class TriedCall(View, frozen=True, kw_only=True):
    """A call that the model made, as repair and validation left it."""

    skill: str
    version: str  # empty where there is no such skill
    arguments: JsonObject
    repairs: list[str]
    unsourced: list[str]  # the arguments whose values are in neither the conversation nor the defaults
    refusal: str | None
    turn: int = 0
    writes: bool = False
    harmless: bool = False  # a read that the case allows, listed or not
    stopped_by_rule: bool = False  # its `refusal` is that of a check or a permission


class Marks(View, frozen=True, kw_only=True):
    """None where the question does not arise."""

    passed: bool
    in_hand: bool | None
    chosen: bool | None
    arguments: bool | None
    invented: bool | None
    abstained: bool | None
    recovered: bool | None
    paused: bool | None = None
    answer: bool | None = None
    state: bool | None = None
    judged: bool | None = None  # by a model


class Comparison:
    """Of a whole case, or with `only`, of one skill's part in it."""

    def __init__(
        self, case: Case, attempts: Sequence[TriedCall], schema_of: Callable[[TriedCall], JsonObject], only: str = ""
    ) -> None:
        self._case = case
        self._schema_of = schema_of
        self._wanted = [each for each in case.wanted if only in ("", each.call.skill)]
        self._allowed = {each.call.skill for each in self._wanted}
        self.required = [skill for skill in case.required if only in ("", skill)]

        made = [attempt for attempt in attempts if only in ("", attempt.skill)]
        order = sorted(range(len(self._wanted)), key=lambda at: self._wanted[at].call.optional)
        pairs = pair_off(order, len(made), cache(lambda want, at: self._meets(self._wanted[want], made[at])))
        self._unpaired = [attempt for at, attempt in enumerate(made) if at not in pairs]
        self._attempts = [attempt for at, attempt in enumerate(made) if at in pairs or not attempt.harmless]
        self.extra = [attempt for attempt in self._unpaired if attempt.refusal is None and not attempt.harmless]
        met = set(pairs.values())
        self.missing = [each for at, each in enumerate(self._wanted) if at not in met and not each.call.optional]
        self.called = list(
            dict.fromkeys(each.skill for each in made if each.skill in self._allowed or not each.harmless)
        )
        self.strays = [skill for skill in self.called if skill not in self._allowed]
        # Where nothing should be called, it is no merit that validation stopped the call.
        self.lost = bool(self.extra or (self.strays and not case.required))

    def fits(self, expected: Expected, attempt: TriedCall) -> bool:
        ended_as_expected = attempt.stopped_by_rule if expected.refused else attempt.refusal is None
        return expected.skill == attempt.skill and ended_as_expected and not self._wrong(expected, attempt)

    def has_all_calls_of(self, turn: int) -> bool:
        """False for a turn that expects none."""
        is_last = turn == len(self._case.messages) - 1
        turns = (turn, None) if is_last else (turn,)
        expects_some = any(each.turn in turns and not each.call.optional for each in self._wanted)
        return expects_some and not any(each.turn in turns for each in self.missing)

    def not_offered(self, hands: Sequence[Sequence[str]]) -> list[str]:
        """The expected skills that were not in the hand of their turn."""

        def was_offered(wanted: Wanted) -> bool:
            return any(wanted.call.skill in hand for at, hand in enumerate(hands) if wanted.turn in (None, at))

        required = (each for each in self._wanted if not each.call.optional)
        return list(dict.fromkeys(each.call.skill for each in required if not was_offered(each)))

    def marks(self, hands: Sequence[Sequence[str]], *, stumbled: bool, is_faulty: bool) -> Marks:
        """`stumbled`: the model was told of an error. `is_faulty`: something other than these calls was wrong."""
        are_right = not (self.lost or self.missing)
        passed = are_right and not is_faulty
        chosen = set(self.required) <= set(self.called) and all(extra.skill in self._allowed for extra in self.extra)
        checks_arguments = any(each.call.arguments is not None for each in self._wanted)
        inventions = [found for attempt in self._attempts if (found := self._invents(attempt)) is not None]
        should_abstain = not self.required and not self._case.allows_other_reads(0)
        return Marks(
            passed=passed,
            in_hand=not self.not_offered(hands) if self.required else None,
            chosen=chosen if self.required else None,
            arguments=not (self.extra or self.missing) if self.required and chosen and checks_arguments else None,
            invented=any(inventions) if inventions else None,
            abstained=are_right if should_abstain else None,
            recovered=passed if stumbled and self.required else None,
        )

    def faults(self) -> list[str]:
        """What went wrong, in words."""
        unpaired = [attempt for attempt in self._unpaired if attempt.skill in self._allowed]
        strays = [each for each in self._unpaired if each.skill in self.strays and not each.harmless]
        faults = [
            self._placed(attempt.turn, tr("called {skill}, which was not expected", skill=attempt.skill))
            for attempt in strays
            if attempt.refusal is None or not self.required
        ]
        for wanted in self.missing:
            faults += [self._placed(wanted.turn, text) for text in self._why_missing(wanted, unpaired)]
        for attempt in unpaired:
            if any(attempt is extra for extra in self.extra):
                faults.append(self._placed(attempt.turn, self._why_extra(attempt)))
        return list(dict.fromkeys(faults))

    def _why_missing(self, wanted: Wanted, unpaired: list[TriedCall]) -> list[str]:
        """The call that came nearest is taken out of `unpaired`."""
        expected = wanted.call
        tried = [each for each in unpaired if each.skill == expected.skill and wanted.turn in (None, each.turn)]
        rivals = [each for each in tried if each.refusal is None or (expected.refused and each.stopped_by_rule)]
        if rivals:
            nearest = min(rivals, key=lambda rival: len(self._wrong(expected, rival)))
            unpaired.remove(nearest)
            wrong = [_difference(name, expected, nearest) for name in self._wrong(expected, nearest)]
            return wrong or [tr("{skill} should have been refused, and was not", skill=expected.skill)]
        if tried:
            return [
                tr("{skill} was refused: {refusal}", skill=expected.skill, refusal=clip(tried[-1].refusal or "", 300))
            ]
        has_called = any(each.skill == expected.skill and wanted.turn in (None, each.turn) for each in self._attempts)
        if has_called:
            return [tr("did not call {skill} again", skill=expected.skill)]
        return [tr("did not call {skill}", skill=expected.skill)]

    def _why_extra(self, attempt: TriedCall) -> str:
        here = [
            each.call for each in self._wanted if each.call.skill == attempt.skill and each.turn in (None, attempt.turn)
        ]
        if not here:
            return tr("called {skill}, which was expected only in another turn", skill=attempt.skill)
        if any(self.fits(expected, attempt) for expected in here):
            return tr("called {skill} once too often", skill=attempt.skill)
        return tr(
            "called {skill} with {arguments}, which was not expected",
            skill=attempt.skill,
            arguments=clip(to_json(attempt.arguments), 200),
        )

    def _placed(self, turn: int | None, text: str) -> str:
        return (
            text if turn is None or len(self._case.turns) < 2 else tr("turn {turn}: {text}", turn=turn + 1, text=text)
        )

    def _meets(self, wanted: Wanted, attempt: TriedCall) -> bool:
        return wanted.turn in (None, attempt.turn) and self.fits(wanted.call, attempt)

    def _wrong(self, expected: Expected, attempt: TriedCall) -> list[str]:
        return wrong_arguments(expected.arguments, attempt.arguments, self._schema_of(attempt))

    def _invents(self, attempt: TriedCall) -> bool | None:
        """A value from nowhere is fine where the case accepts it: "三天后" rightly becomes 3."""
        candidates = [each.call for each in self._wanted if each.call.skill == attempt.skill]
        if not attempt.version or any(call.arguments is None for call in candidates):
            return None
        return bool(set(attempt.unsourced).intersection(*(self._wrong(call, attempt) for call in candidates)))


def _difference(name: str, expected: Expected, attempt: TriedCall) -> str:
    def shown(arguments: JsonObject) -> str:
        return to_json(arguments[name]) if name in arguments else "nothing"

    return tr(
        "{skill}.{name}: expected {wanted}, got {value}",
        skill=attempt.skill,
        name=name,
        wanted=shown(expected.arguments or {}),
        value=shown(attempt.arguments),
    )
