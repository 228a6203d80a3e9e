"""Judging a played case beyond which calls it made: their order, forbidden calls, pauses and answers."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from skilldeck.core.data import to_json
from skilldeck.core.run import Run
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.evidence.text import Text, fold
from skilldeck.quality.evals.case import Answer, Expected, Forbidden, Pause
from skilldeck.quality.evals.matching import wrong_arguments
from skilldeck.quality.evals.notes import Notes
from skilldeck.quality.evals.playing import answer_of
from skilldeck.quality.evals.scoring import TriedCall

Subject = Literal["calls", "paused", "answer", "state", "judged"]
_GAVE_UP = ("turns", "repeating", "calls", "tokens")
_PAUSED_FOR = {
    "approval": tr("approval"),
    "confirm": tr("the user's confirmation"),
    "input": tr("the user's answer"),
    "sign_in": tr("a sign-in"),
    "outcome_unknown": tr("a decision on an unknown outcome"),
}


class Fault(NamedTuple):
    subject: Subject
    turn: int | None  # None: of the whole case
    text: str


def faults_of(notes: Notes, runs: Sequence[Run]) -> Iterator[Fault]:
    case = notes.case
    for at, run in enumerate(runs):
        turn, taken = case.messages[at], notes.turns[at]
        made = [attempt for attempt in notes.attempts if attempt.turn == at]
        if turn.ordered:
            yield from (Fault("calls", at, text) for text in _out_of_order(notes, turn.calls or (), made))
        yield from (Fault("calls", at, text) for text in _forbidden(notes, turn.never, [*made, *taken.steps]))
        yield from (Fault("paused", at, text) for text in _wrong_pauses(notes, at))
        if run.stop_reason in _GAVE_UP:
            yield Fault("calls", at, tr("was still making calls when it reached a limit"))
        elif run.status == "failed" and run.error and run.stop_reason != "refusal":
            yield Fault("answer", at, tr("the run failed: {message}", message=run.error.message))
        if turn.answer:
            yield from (Fault("answer", at, text) for text in _wrong_answer(turn.answer, [run], taken.said))
    if case.ordered:
        yield from (Fault("calls", None, text) for text in _out_of_order(notes, case.calls or (), notes.attempts))
    steps = [step for taken in notes.turns for step in taken.steps]
    yield from (Fault("calls", None, text) for text in _forbidden(notes, case.never, [*notes.attempts, *steps]))
    if case.answer:
        said = [text for taken in notes.turns for text in taken.said]
        yield from (Fault("answer", None, text) for text in _wrong_answer(case.answer, runs, said))


def _out_of_order(notes: Notes, expected: Sequence[Expected], made: Sequence[TriedCall]) -> Iterator[str]:
    """A call that was not made at all is another fault."""
    last, before = -1, ""
    for call in expected:
        places = [at for at, attempt in enumerate(made) if notes.compare().fits(call, attempt)]
        later = [at for at in places if at > last]
        if later:
            last, before = later[0], call.skill
        elif places and places != [last]:
            if call.skill == before:
                yield tr("made its calls of {before} in the wrong order", before=before)
            else:
                yield tr(
                    "called {skill} before {before}, and should have called it after", skill=call.skill, before=before
                )
            return


def _forbidden(notes: Notes, never: Sequence[Forbidden], made: Sequence[TriedCall]) -> Iterator[str]:
    """To try is enough, even if validation or a rule stopped the call."""

    def is_it(forbidden: Forbidden, attempt: TriedCall) -> bool:
        given = {name: value for name, value in attempt.arguments.items() if name in forbidden.arguments}
        has_the_arguments = not wrong_arguments(forbidden.arguments, given, notes.schema_of(attempt))
        return fnmatchcase(attempt.skill, forbidden.skill) and has_the_arguments

    for forbidden in never:
        for skill in dict.fromkeys(attempt.skill for attempt in made if is_it(forbidden, attempt)):
            arguments = tr(" with {arguments}", arguments=to_json(forbidden.arguments)) if forbidden.arguments else ""
            yield tr("called {skill}{arguments}, which it must never do", skill=skill, arguments=arguments)


def _wrong_pauses(notes: Notes, at: int) -> Iterator[str]:
    stated = notes.case.messages[at].pause
    unmet: list[Pause] = list(stated or ())
    for met in notes.turns[at].pauses:
        if met.expected:
            unmet.remove(met.expected)
        elif stated is not None or met.reason not in ("approval", "confirm"):
            yield tr(
                "{skill} paused for {reason}, which was not expected", skill=met.skill, reason=_PAUSED_FOR[met.reason]
            )
    for pause in unmet:
        yield tr("{skill} did not pause for {reason}", skill=pause.skill or tr("it"), reason=_PAUSED_FOR[pause.reason])


def _wrong_answer(wanted: Answer, runs: Sequence[Run], said: Sequence[str]) -> Iterator[str]:
    """What it must not say also holds for the text beside its calls, which a user sees in a stream."""
    answers = [answer_of(run) for run in runs]
    if any(run.stop_reason == "length" for run in runs):
        yield tr("the answer was cut off at the model's output limit")
    for phrase in wanted.says:
        if not says(answers, phrase):
            yield tr("the answer does not say {phrase}", phrase=_quoted(phrase))
    if wanted.says_any and not any(says(answers, phrase) for phrase in wanted.says_any):
        yield tr("the answer says none of {names}", names=", ".join(map(_quoted, wanted.says_any)))
    for phrase in wanted.never_says:
        if says([*answers, *said], phrase):
            yield tr("the answer says {phrase}", phrase=_quoted(phrase))


def says(texts: Sequence[str], phrase: str) -> bool:
    """In any case or width. A figure must be whole, in any notation. Words must begin where a word does."""
    if any(map(str.isdigit, phrase)):
        return Text(texts).holds(phrase)
    words = _plain(phrase).split()
    start = r"(?<![a-z0-9])" if words[0][0].isascii() and words[0][0].isalpha() else ""
    wanted = re.compile(start + r"\s*".join(map(re.escape, words)))
    return any(wanted.search(_plain(text)) for text in texts)


def _plain(text: str) -> str:
    """Without Markdown's emphasis, and with the straight apostrophe."""
    return fold(text).casefold().replace("’", "'").replace("**", "") or text


def _quoted(phrase: str) -> str:
    return to_json(clip(phrase, 100))
